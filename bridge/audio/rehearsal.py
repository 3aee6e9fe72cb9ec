"""Renders the loops' notes before they are due, on any thread but the device's."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from statistics import median_low
from typing import NamedTuple

import numpy as np

from bridge.audio import sounds
from bridge.audio.cues import Cue, cues, loop_at
from bridge.audio.messages import Part, Patch, Score
from bridge.midi.messages import BEAT
from bridge.midi.sequencer import TOO_LATE
from bridge.state import LANES
from evo.synths.hosted.pool import PatchError
from evo.synths.instrument import DX7, Instrument
from evo.synths.synth import Audio, Note

AHEAD = 0.5  # seconds before its time that a note is first rendered
SOON = 0.1  # and again, if its patch has changed; any earlier, and a morph would have it rendered many times over
WOBBLE = 0.01  # a tempo that moves by less than this share changes no note's length, and so spoils no cache
MOST_BYTES = 48 << 20
REST = 2  # seconds before a plug-in that would not load is tried again
USUAL_VELOCITY, LONGEST_TRIAL = 100, 2  # of the note by which a patch's loudness is judged; in seconds


class Recipe(NamedTuple):
    patch: Patch
    note: Note
    typical: Note  # of its loop. The gain is this note's, so that the loop keeps its accents.
    instrument: Instrument = DX7


def typical_note(keys: Iterable[int], longest: float) -> Note:
    """By which a patch is levelled for a line of notes."""
    return Note(median_low(keys), USUAL_VELOCITY, min(longest, LONGEST_TRIAL))


@lru_cache(maxsize=64)
def loudness_gain(patch: Patch, note: Note, rate: int, instrument: Instrument) -> float:
    return sounds.matching_gain(sounds.played(patch, note, rate, note.hold + sounds.MOMENT, instrument), rate)


def _rendered(recipe: Recipe, rate: int) -> Audio:
    patch, note, typical, instrument = recipe
    gain = loudness_gain(patch, typical, rate, instrument)
    return sounds.levelled(sounds.played(patch, note, rate, None, instrument), rate, gain)


class Cache:
    """It forgets the notes that have gone unused for longest."""

    def __init__(self, rate: int, most_bytes: int = MOST_BYTES) -> None:
        self._rate, self._most_bytes = rate, most_bytes
        self._notes: OrderedDict[Recipe, Audio] = OrderedDict()
        self.bytes = 0
        self._threads = ThreadPoolExecutor(len(LANES))
        self._orders: dict[Instrument, tuple[Recipe, Future[Audio]]] = {}
        self._resting: dict[Instrument, float] = {}  # until when, after a failure

    @staticmethod
    def _size(audio: Audio) -> int:
        return audio.nbytes + 2048  # a silent note has a recipe too

    def _keep(self, recipe: Recipe, audio: Audio) -> Audio:
        self._notes[recipe] = audio
        self.bytes += self._size(audio)
        while self.bytes > self._most_bytes:
            self.bytes -= self._size(self._notes.popitem(last=False)[1])
        return audio

    def __getitem__(self, recipe: Recipe) -> Audio:
        if recipe not in self._notes:
            return self._keep(recipe, _rendered(recipe, self._rate))
        self._notes.move_to_end(recipe)
        return self._notes[recipe]

    def _collect(self, instrument: Instrument) -> None:
        recipe, order = self._orders.pop(instrument)
        if isinstance(order.exception(), PatchError):
            self._keep(recipe, np.zeros(0, np.float32))
        elif order.exception():
            self._resting[instrument] = time.monotonic() + REST
        self._keep(recipe, order.result())

    def awaits(self, recipe: Recipe) -> bool:
        return recipe.instrument in self._orders and self._orders[recipe.instrument][0] == recipe

    def if_ready(self, recipe: Recipe, arrived: Callable[[], None]) -> Audio | None:
        """A plug-in is not waited for, since it may be slow or hang. Each works on one note at a time."""
        instrument = recipe.instrument
        if instrument in self._orders and self._orders[instrument][1].done():
            self._collect(instrument)
        if recipe in self._notes or not instrument.plugin:
            return self[recipe]
        if instrument not in self._orders and time.monotonic() > self._resting.get(instrument, 0):
            self._orders[instrument] = recipe, (order := self._threads.submit(_rendered, recipe, self._rate))
            order.add_done_callback(lambda _: arrived())
        return None


class Rehearsal:
    def __init__(self, rate: int) -> None:
        self._cache = Cache(rate)
        self.instruments = {DX7.key: DX7}
        self._ready: dict[tuple[int, Cue], tuple[Recipe, Audio]] = {}
        self._ordered: dict[tuple[int, Cue], Recipe] = {}
        self._bpm = 0.0

    def audio(self, lane: int, cue: Cue) -> Audio | None:
        """For the device's thread. It has the lane's last patch until its new one is ready."""
        ready = self._ready.get((lane, cue))
        return ready[1] if ready else None

    def _seconds(self, ticks: int) -> float:
        return ticks * 60 / (self._bpm * BEAT)

    def _wanted(self, part: Part, cue: Cue) -> tuple[Patch, Note]:
        return part.patch or sounds.PLAIN, Note(cue.key, cue.velocity, self._seconds(cue.length))

    def _typical(self, part: Part, cue: Cue) -> Note:
        loop = loop_at(part, cue.tick)
        assert loop
        _, lengths, keys, _ = zip(*loop.notes, strict=True)
        return typical_note(keys, self._seconds(max(lengths)))

    def prepare(self, score: Score, now: float, arrived: Callable[[], None] = lambda: None) -> bool:
        """Make the most pressing note ready, and say whether there was one. `now` is when the next block is heard."""
        if not math.isclose(score.timeline.bpm, self._bpm, rel_tol=WOBBLE):
            self._bpm = score.timeline.bpm
        first, present, soon, last = (int(score.timeline.tick_at(now + wait)) for wait in (-TOO_LATE, 0, SOON, AHEAD))
        parts = score.parts if score.playing else {}
        coming = [(lane, cue) for lane, part in parts.items() for cue in cues(part, max(first, score.start), last)]
        self._ready = ready = {place: self._ready[place] for place in coming if place in self._ready}
        self._ordered = {place: self._ordered[place] for place in coming if place in self._ordered}

        def urgency(place: tuple[int, Cue]) -> tuple[bool, bool, int]:
            """A note that may go unheard comes before one that may have the wrong patch."""
            slow = parts[place[0]].synth != DX7.key
            return place in ready if slow else place[1].tick > soon, place in ready, place[1].tick

        for lane, cue in sorted(coming, key=urgency):
            had, part = ready.get((lane, cue)), parts[lane]
            if not had or (present <= cue.tick <= soon and had[0][:2] != self._wanted(part, cue)):
                recipe = self._ordered.pop((lane, cue), None)  # or a morph would outrun a slow plug-in for ever
                recipe = recipe or Recipe(
                    *self._wanted(part, cue), self._typical(part, cue), self.instruments[part.synth]
                )
                if (audio := self._cache.if_ready(recipe, arrived)) is not None:
                    ready[lane, cue] = recipe, audio
                    return True
                if self._cache.awaits(recipe):
                    self._ordered[lane, cue] = recipe
        return False
