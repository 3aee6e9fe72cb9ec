"""Files that are dropped on the app or chosen in it, each taken for what it is."""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from bridge import sets
from evo.melody.settings import MIDI_SUFFIXES
from evo.synths.dx7 import sysex
from evo.synths.instrument import PRESET_SUFFIXES
from tui.app.dialogs import Choices, Confirm, Picker
from tui.app.files import Browser

if TYPE_CHECKING:
    from bridge.stage import Stage
    from tui.app.app import Ecotone


def _suffixes(command: str) -> tuple[str, ...]:
    from evo.sound.recording import SUFFIXES

    kinds = {"load": SUFFIXES, "voice": (".syx",), "preset": PRESET_SUFFIXES, "open": (".ecotone",)}
    return kinds.get(command, MIDI_SUFFIXES)


async def _voice(app: "Ecotone", path: Path) -> None:
    voices = (await asyncio.to_thread(sysex.read, path)).voices
    choices = [(f"{number:3} {voice.name}", number) for number, voice in enumerate(voices, 1)]
    if number := await app.answer(Picker(path.name, choices)) if len(voices) > 1 else 1:
        app.do("voice", str(path), number)


async def take(app: "Ecotone", path: Path, command: str = "") -> None:
    if sets.is_run(path):
        await app.change_set(path)
        return
    command = command or sets.command_for(path)
    app.turn_to("sounds" if command in ("load", "voice", "preset") else "melodies")
    if command == "voice":
        await _voice(app, path)
    else:
        app.do(command, str(path))


async def browse(app: "Ecotone", question: str, command: str) -> None:
    if path := await app.answer(Browser(question, _suffixes(command))):
        await take(app, path, command)


def _synths() -> Choices:
    from evo.synths.hosted.installed import installed

    plugins = sorted(installed(), key=lambda plugin: plugin.name.casefold())
    choices = [("DX7, for Dexed", "dx7"), ("analog, built in", "analog")]
    return choices + [(f"{plugin.name}  ({plugin.format})", plugin.uri or plugin.path) for plugin in plugins]


async def synth(app: "Ecotone") -> None:
    if name := await app.choose("Match with", asyncio.to_thread(_synths)):
        app.do("synth", name)


async def ask_about_plugins(app: "Ecotone", stage: "Stage") -> None:
    if plugins := await stage.synths.unasked():
        lines = ["This set needs plug-ins that you have not used here:", *map(str, plugins)]
        if await app.answer(
            Confirm("\n".join(lines), "A plug-in can do all that a program can. y loads them; n browses.")
        ):
            app.do("allow")


def _recent() -> Choices:
    def changed(path: Path) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))

    known = [(f"{changed(path)}  {path.parent.name}  ({path.parent.parent})", path) for path in sets.recent()]
    return [*known, ("Another…", "browse"), ("A new one", "new")]


async def recent(app: "Ecotone") -> None:
    match await app.choose("Open a set", asyncio.to_thread(_recent)):
        case "browse":
            await browse(app, "A run", "open")
        case "new":
            await app.change_set(None)
        case Path() as path:
            await app.change_set(path)
