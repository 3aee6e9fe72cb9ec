"""The files that a set leaves as, while it plays on: presets, banks, loops and stems."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bridge import loops
from bridge.archive import Contents
from bridge.state import LANES, Pin, State
from evo.errors import UserError
from evo.melody.keys import parse_key
from evo.melody.midi.writing import write_loop
from evo.names import counted, unused
from evo.synths.dx7 import sysex
from evo.synths.instrument import DX7
from evo.synths.saving import voice_of, write_json

if TYPE_CHECKING:
    from bridge.stage import Stage


class Exports:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage

    async def save(self) -> str:
        await self._stage.keeper.save()
        take = await self._stage.player.export_take()
        return f"Saved {self._stage.archive.path}" + f" and {take}" * bool(take)

    @contextmanager
    def _folder(self, name: str) -> Iterator[Path]:
        """A new one in the set's, which is not left half full."""
        (folder := unused(self._stage.folder, name)).mkdir()
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    async def export(self) -> str:
        music = self._stage.music
        parts = {f"lane-{lane}": self._stage.pins.of_lane(lane) for lane in LANES}
        parts |= {f"pin-{number:03}": pin for number, pin in sorted(music.pins.items())}
        if not any(part.patch or part.melody for part in parts.values()):
            raise UserError("there is nothing to export. 'load' a sound, or 'compose'.")
        playing, bpm = loops.playing_of(music, self._stage.chords), self._stage.transport.bpm

        pinned = [pin.patch for _, pin in sorted(music.pins.items()) if pin.patch]
        voices = [voice_of(patch.name, patch.values) for patch in pinned if patch.synth == DX7.key]

        def write() -> None:
            for name, part in parts.items():
                if part.patch:
                    write_json(self._stage.synths[part.patch.synth], part.patch.values, part.patch.name, folder, name)
                if part.melody:
                    notes, bars, frame = loops.perform(part.melody, playing, music.lane(part.lane).octave)
                    write_loop(folder / f"{name}.mid", notes, bars, frame.metre, parse_key(music.key), bpm)
            for start in range(0, len(voices), sysex.BANK_VOICES):
                unused(folder, "pins", ".syx").write_bytes(sysex.bank(voices[start : start + sysex.BANK_VOICES]))

        with self._folder("export") as folder:
            await asyncio.to_thread(write)
        problems = [await self._render(part, folder, name) for name, part in parts.items()]
        if voices:
            self._stage.notice(f"pins.syx is a bank for Dexed, with {counted(len(voices), 'pinned voice')}.")
        return "\n".join([f"Wrote {folder}", *filter(None, dict.fromkeys(problems))])

    async def _render(self, pin: Pin, folder: Path, name: str) -> str:
        """The files that only its synth can make, or why they are not there."""
        stage, patch = self._stage, pin.patch
        try:
            if patch:
                instrument, note = stage.synths[patch.synth], stage.patches.note(pin.lane)
                await stage.searcher.result("preset", instrument, patch, folder, name)
                await stage.searcher.result("wave", instrument, patch, note, folder / f"{name}.wav")
        except UserError as error:
            return f"Some patches are there only as JSON: {error}"
        return ""

    async def bounce(self, what: str = "loops") -> str:
        stage, music = self._stage, self._stage.music
        if stage.work.busy("bounce"):
            raise UserError("a bounce is still being rendered. Wait for it.")
        for lane in music.lanes:  # so that the search process needs no map
            music = music.with_lane(lane, patch=stage.patches.present(lane))
        contents = Contents(State(music, stage.state.desk), {}, {}, stage.synths.known, 0)
        with stage.work.claim("bounce"), self._folder("bounce") as folder:
            take = await stage.player.export_take() if what == "take" else None
            if what == "take" and not take:
                raise UserError("nothing has been played since the set was opened. 'play' it first.")
            if not (stems := await stage.searcher.result("bounce", contents, take, folder)):
                raise UserError("no loop plays, so there is nothing to bounce. 'compose' one.")
        tempo = f" at {contents.state.desk.bpm:g} bpm" * (not take)
        return f"Wrote {folder}{tempo}: {', '.join(stem.stem for stem in stems)}."
