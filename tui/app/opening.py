"""Files that are dropped on the app or chosen in it, each taken for what it is."""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from bridge import sets
from evo.melody.settings import MIDI_SUFFIXES
from evo.synths.dx7 import sysex
from tui.app.dialogs import Picker
from tui.app.files import Browser

if TYPE_CHECKING:
    from tui.app.app import Ecotone


def _suffixes(command: str) -> tuple[str, ...]:
    from evo.sound.recording import SUFFIXES

    return {"load": SUFFIXES, "voice": (".syx",), "open": (".ecotone",)}.get(command, MIDI_SUFFIXES)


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
    app.turn_to("sounds" if command in ("load", "voice") else "melodies")
    if command == "voice":
        await _voice(app, path)
    else:
        app.do(command, str(path))


async def browse(app: "Ecotone", question: str, command: str) -> None:
    if path := await app.answer(Browser(question, _suffixes(command))):
        await take(app, path, command)


def _recent() -> list[tuple[str, Path | str]]:
    def changed(path: Path) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))

    return [(f"{changed(path)}  {path.parent.name}  ({path.parent.parent})", path) for path in sets.recent()]


async def recent(app: "Ecotone") -> None:
    match await app.answer(
        Picker("Open a set", [*await asyncio.to_thread(_recent), ("Another…", "browse"), ("A new one", "new")])
    ):
        case "browse":
            await browse(app, "A run", "open")
        case "new":
            await app.change_set(None)
        case Path() as path:
            await app.change_set(path)
