"""What all the loops of one search have in common: their length, and the phrase that they vary, if any."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evo.errors import UserError
from evo.melody.harmony import Follows
from evo.melody.line import Pulse, pulse_of
from evo.melody.locks import NO_LOCKS, Locks
from evo.melody.metre import Metre, parse_metre
from evo.melody.tree import Form, form_of
from evo.melody.tune import NOTE, Notes
from evo.names import counted


@dataclass(frozen=True)
class Frame:
    metre: Metre
    bars: int
    compass: tuple[int, int, int]  # the MIDI pitches of the lowest note, the tonic and the highest, in the first key
    follows: Follows = "key"
    phrase: Notes | None = None
    locks: Locks = NO_LOCKS

    def __post_init__(self) -> None:
        if max(self.locks.bars, default=0) > self.bars:
            raise UserError(f"bar {max(self.locks.bars)} cannot be locked, as the loop has {self.bars}.")
        if not (self.form.rhythm_free | self.form.pitch_free).any():
            raise UserError("everything is locked, so nothing can vary. Lock less.")

    def __str__(self) -> str:
        return f"{counted(self.bars, 'bar')} of {self.metre}"

    @property
    def pulse(self) -> Pulse:
        return pulse_of(self.metre)

    @property
    def ticks(self) -> int:
        return self.bars * self.metre.ticks

    @cached_property
    def form(self) -> Form:
        form = form_of(self.pulse, self.bars)
        if self.phrase is not None:
            starts, onsets = form.starts[:-1], self.phrase["onset"]
            locked = np.isin(starts // self.metre.ticks + 1, self.locks.bars)
            spans = (onsets[:, None] < form.starts[1:]) & ((onsets + self.phrase["length"])[:, None] > starts)
            locked |= spans[(spans & locked).any(axis=1)].any(axis=0)  # a tie over its bar line belongs to it, whole
            form.rhythm_free[:] = ~locked & (not self.locks.rhythm)
            form.pitch_free[:] = ~locked & (not self.locks.pitches)
            for start in starts[locked][::-1]:  # a free note may be held into a locked bar only as far as it was
                held = (onsets + self.phrase["length"])[onsets < start].max(initial=start)
                form.stops[(starts < start) & ~locked] = held
        return form

    def to_json(self) -> dict[str, Any]:
        return {
            "metre": str(self.metre),
            "bars": self.bars,
            "compass": self.compass,
            "follows": self.follows,
            "phrase": None if self.phrase is None else self.phrase.tolist(),
            "locks": vars(self.locks),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        phrase = data["phrase"] and np.array(list(map(tuple, data["phrase"])), NOTE)
        locks = Locks(**data["locks"] | {"bars": tuple(data["locks"]["bars"])})
        return cls(parse_metre(data["metre"]), data["bars"], tuple(data["compass"]), data["follows"], phrase, locks)
