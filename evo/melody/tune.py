"""A melody in notes: what is read from a MIDI file, and what is written to one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evo.melody.keys import Key
from evo.melody.metre import Metre

FINE = 480  # ticks a quarter, for notes that have been given swing and gate
NOTE = np.dtype([("onset", np.int32), ("length", np.int32), ("pitch", np.int32), ("velocity", np.int32)])
Notes = NDArray[Any]
"""Of type NOTE, in order, and one at a time. Times are in ticks of metre.QUARTER, from a bar line."""


@dataclass(frozen=True)
class Section:
    """Whole bars in one metre."""

    start: int
    bars: int
    metre: Metre

    @property
    def end(self) -> int:
        return self.start + self.bars * self.metre.ticks


@dataclass(frozen=True)
class Tune:
    name: str
    notes: Notes  # at least one
    sections: tuple[Section, ...]  # end to end from tick 0, and past the last onset
    key: Key
    bpm: float  # quarters a minute
    remarks: tuple[str, ...] = ()  # for the user: which track it was, and all that was left out or changed
    swing: float = 50  # that was taken out of its notes, in per cent
    swing_unit: int = 8
    key_estimated: bool = False
    damaged: bool = False

    @property
    def metre(self) -> Metre:
        """The one that lasts longest."""
        metres = dict.fromkeys(section.metre for section in self.sections)
        return max(metres, key=lambda metre: sum(s.end - s.start for s in self.sections if s.metre == metre))
