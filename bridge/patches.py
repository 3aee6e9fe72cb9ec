"""A lane's patch: choosing it on the map or from a file, and editing it."""

import asyncio
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bridge.daws.matching import listed
from bridge.maps import patch_of
from bridge.state import LANES, Patch
from evo.errors import UserError
from evo.names import counted
from evo.search.map import SIDE, STEPS
from evo.synths.dx7 import sysex
from evo.synths.instrument import Instrument
from evo.synths.synth import Note

if TYPE_CHECKING:
    from bridge.stage import Stage

APART = 4  # cells


def _spaced(name: str) -> str:
    return " ".join(name.upper().replace("_", " ").split())


def named(part: str, instrument: Instrument) -> list[str]:
    """The parameter of this name, or else all that hold these words, such as "op1" or "eg rate"."""
    every, words = instrument.index, _spaced(part)
    exact = [part] if part in every else [name for name in every if _spaced(name) == words]
    if not (names := exact or [name for name in every if f" {words}" in f" {_spaced(name)}"]):
        if instrument.plugin:
            raise UserError(
                f"no parameter is called {part!r}. Those of {instrument.name} are {listed(list(every), 8)}."
            )
        raise UserError(
            f"no parameter is called {words!r}. They have Dexed's names, such as ALGORITHM or OP1 F COARSE."
        )
    return names


class Patches:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self._cursors: dict[int, tuple[float, float]] = {}
        self._recent: dict[int, deque[Patch]] = {lane: deque(maxlen=7) for lane in LANES}  # that `next` has left

    def present(self, lane: int) -> Patch | None:
        return patch_of(self._stage.music.lane(lane), self._stage.sounds.maps)

    def patch(self, lane: int) -> Patch:
        if not (patch := self.present(lane)):
            raise UserError(f"lane {lane} has no patch. 'load' a sound to match, or take a 'voice' from a file.")
        return patch

    def note(self, lane: int) -> Note:
        """That shows a patch off: the target's, if there is one."""
        sounds = self._stage.sounds.shown(lane)
        return Note(sounds.facts["key"], sounds.settings.velocity, sounds.facts["hold"]) if sounds else Note(60, 80, 1)

    def choose(self, lane: int, label: str, patch: Patch | None, *, gliding: bool = False) -> str:
        step = self._stage.edit(lane, label, gesture=gliding or label == "select", patch=patch)
        self._stage.links.follow(lane, step, gliding=gliding)
        if not (gliding and self._stage.player.playing):  # the loop is already playing it
            self._stage.hearing.audition(lane)
        return self.patch(lane).name

    def locks(self, lane: int, patch: Patch) -> dict[str, int]:
        """Those that apply to it."""
        state = self._stage.music.lane(lane)
        return state.locks if patch.synth == state.synth else {}

    def cell(self, lane: int) -> tuple[int, int] | None:
        """Where the patch is on the map, if it came from one."""
        sounds, patch = self._stage.sounds.shown(lane), self.present(lane)
        return sounds.map.cell_of(patch.descriptors) if sounds and patch else None

    def select(self, lane: int, across: float, up: float) -> str:
        sounds = self._stage.sounds.map(lane)
        patch = sounds.patch(sounds.map.nearest(across, up))
        self._cursors[lane] = across, up
        return self.choose(lane, "select", patch)

    def _sweep(self, lane: int, across: float, up: float) -> str:
        """A knob passes through a cell in many steps."""
        sounds = self._stage.sounds.map(lane)
        self._cursors[lane], patch = (across, up), sounds.patch(sounds.map.nearest(across, up))
        return patch.name if patch == self._stage.music.lane(lane).patch else self.select(lane, across, up)

    def move(self, lane: int, way: str) -> str:
        sounds = self._stage.sounds.map(lane)
        one = sounds.map.neighbour(self.cell(lane) or (SIDE // 2, SIDE // 2), STEPS[way])
        self._cursors.pop(lane, None)
        name = self.choose(lane, "select", sounds.patch(one) if one else self.patch(lane))
        return name if one else f"{name}, with nothing further {way}" + " yet" * self._stage.sounds.searching(lane)

    def next(self, lane: int) -> str:
        """The best of those that lie apart from the patch, from the lane's pins, and from the last few that it gave."""
        sounds, recent = self._stage.sounds.map(lane), self._recent[lane]
        recent.append(self.patch(lane))
        pinned = [pin.patch for pin in self._stage.music.pins.values() if pin.lane == lane and pin.patch]
        known = [cell for patch in (*recent, *pinned) if (cell := sounds.map.cell_of(patch.descriptors))]
        elites = sounds.elites()
        steps = abs(sounds.map.cells(elites.descriptors)[:, None] - np.reshape(known, (-1, 2))).sum(axis=2)
        place = steps.min(axis=1, initial=APART).argmax()
        self._cursors.pop(lane, None)
        return self.choose(lane, "select", sounds.patch(elites[place : place + 1]))

    def _cursor(self, lane: int) -> tuple[float, float]:
        """Two knobs keep their own places, even over empty cells."""
        return self._cursors.get(lane) or self.cell(lane) or (SIDE / 2, SIDE / 2)

    def across(self, lane: int, share: float) -> str:
        return self._sweep(lane, share * (SIDE - 1), self._cursor(lane)[1])

    def up(self, lane: int, share: float) -> str:
        return self._sweep(lane, self._cursor(lane)[0], share * (SIDE - 1))

    def best(self, lane: int) -> str:
        self._stage.sounds.map(lane)
        self._cursors.pop(lane, None)
        return self.choose(lane, "best", None)

    async def voice(self, lane: int, path: Path, number: int = 1) -> str:
        voices = (await asyncio.to_thread(sysex.read, path)).voices
        if number > len(voices):
            raise UserError(f"{path} has {counted(len(voices), 'voice')}. 'ecotone voices' lists them.")
        name, values = voices[number - 1]
        return self.choose(lane, "voice", Patch(name, tuple(values.tolist())))

    def set(self, lane: int, part: str, value: float) -> str:
        patch = self.patch(lane)
        if len(names := named(part, instrument := self._stage.synths[patch.synth])) > 1:
            raise UserError(f"{part!r} could be {names[0]}, {names[1]} or others. Give a whole name.")
        parameter = instrument.parameters[index := instrument.index[names[0]]]
        first, last = parameter.first, parameter.first + parameter.maximum
        value = value if isinstance(value, int) else first + round(value * parameter.maximum)
        if not first <= value <= last:
            raise UserError(f"{names[0]} runs from {first} to {last}.")
        values = (*patch.values[:index], value - first, *patch.values[index + 1 :])
        if names[0] in (locks := self.locks(lane, patch)):
            raise UserError(f"{names[0]} is locked at {locks[names[0]] + first}. Unlock it first.")
        edited = Patch(patch.name.removesuffix("*") + "*", values, patch.descriptors, patch.synth)
        self.choose(lane, f"set {names[0]}", edited, gliding=True)
        return f"{names[0]} {value}"
