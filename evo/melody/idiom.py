"""A style's habits from one beat or note to the next: pooled counts, and the odds that follow from them."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from evo.melody.line import BEAT, DEGREES, STRONG, TONIC, Ints, Line, Pulse
from evo.melody.metre import DOTTED_QUARTER, QUARTER, SIXTEENTH
from evo.search.individuals import Floats

# A beat's pattern has a bit for each of its sixteenths, or is TRIPLETS plus a bit for each of its thirds.
TRIPLETS, PATTERNS = 64, 72
THIRD = QUARTER // 3
ONSET_BITS = np.array([1 << tick // SIXTEENTH for tick in range(DOTTED_QUARTER)])
ONSET_BITS[[THIRD, 2 * THIRD]] = 2 * TRIPLETS, 4 * TRIPLETS
PATTERN_OF_BITS = np.array([bits if bits < 128 else TRIPLETS + (bits >> 6) + (bits & 1) for bits in range(512)]) % 128
PATTERN_OF_BITS = PATTERN_OF_BITS.clip(0, PATTERNS - 1)  # bit 6 alone never occurs

LEAP = 9  # the widest step, in degrees. Tables are indexed by the step plus this.
STEPS = 2 * LEAP + 1
HEADINGS = np.sign(np.arange(STEPS) - LEAP) + 1  # of each step: down, level or up
GAPS = 17  # times between onsets, in sixteenths; the last stands for all longer ones


class Odds(NamedTuple):
    """Each sums to 1 along its last axis."""

    rhythm: Floats  # [dotted beat, role, pattern before, pattern]
    length: Floats  # [gap to the next onset, length in sixteenths or 0 for legato]
    step: Floats  # [degree in the octave, step]
    turn: Floats  # [heading of the step before that, step before, step]
    pace: Floats  # [gap from the last onset, step]
    tone: Floats  # [strong, weak or no beat, degree in the octave]
    register: Floats  # [degree]


def _smoothed(counts: Floats, prior: Floats, strength: float = 3) -> Floats:
    """Shares along the last axis, as if `strength` more events had followed the prior."""
    prior = prior / prior.sum(axis=-1, keepdims=True)
    shares: Floats = (counts + strength * prior) / (counts.sum(axis=-1, keepdims=True) + strength)
    return shares


def _likely_patterns(counts: Floats) -> Floats:
    """[dotted beat, pattern], from how often beats, eighths and sixteenths sound, which suits any metre."""
    struck = np.arange(TRIPLETS)[:, None] >> np.arange(6) & 1
    exists = np.array([[1, 1, 1, 1, 0, 0], [1] * 6])
    hits, chances = (counts[:, :TRIPLETS] @ struck).sum(axis=0), counts.sum(axis=1) @ exists
    beat = (hits[0] + 0.9) / (chances[0] + 1)
    eighth = (hits[2::2].sum() + 0.8) / (chances[2::2].sum() + 2)
    sixteenth = (hits[1::2].sum() + 0.05) / (chances[1::2].sum() + 4)
    rates = np.array(
        [[beat, sixteenth, eighth, sixteenth, 0, 0], [beat, sixteenth, eighth, sixteenth, eighth, sixteenth]]
    )
    rates[1, 4] **= 0.5  # long-short is the plain way to halve a dotted beat
    odds = np.zeros((2, PATTERNS))
    odds[:, :TRIPLETS] = np.where(struck, rates[:, None], 1 - rates[:, None]).prod(axis=2)
    return odds + 1e-9


@dataclass(frozen=True)
class Idiom:
    """Counts, with the axes of Odds. `step` and `tone` have one more in front, for major and minor tunes."""

    rhythm: Floats
    length: Floats
    step: Floats
    turn: Floats
    pace: Floats
    tone: Floats
    register: Floats

    @classmethod
    def empty(cls) -> Self:
        shapes = (2, 4, PATTERNS, PATTERNS), (GAPS, GAPS), (2, 7, STEPS), (3, STEPS, STEPS), (GAPS, STEPS), (2, 3, 7)
        return cls(*(np.zeros(shape) for shape in (*shapes, (DEGREES,))))

    def count(self, line: Line, pulse: Pulse, minor: bool, weight: float = 1) -> None:
        bars, ticks = np.divmod(line["onset"], pulse.bar)
        beats = bars * len(pulse.roles) + pulse.beat_at[ticks]
        bits = np.zeros(beats[-1] + 1, np.int64)
        np.bitwise_or.at(bits, beats, ONSET_BITS[ticks - pulse.starts[pulse.beat_at[ticks]]])
        sung = np.flatnonzero(np.isin(np.arange(len(bits)) // len(pulse.roles), bars))[1:]  # not a long silence
        patterns, in_bar = PATTERN_OF_BITS[bits], sung % len(pulse.roles)
        dotted = np.diff(pulse.starts)[in_bar] // DOTTED_QUARTER
        np.add.at(self.rhythm, (dotted, pulse.roles[in_bar], patterns[sung - 1], patterns[sung]), weight)

        gaps, lengths = np.diff(line["onset"]), line["length"][:-1]
        spaces = np.minimum(gaps // SIXTEENTH, GAPS - 1)
        np.add.at(self.length, (spaces, np.where(lengths < gaps, (lengths // SIXTEENTH).clip(1, GAPS - 1), 0)), weight)

        degrees = line["degree"]
        steps = np.diff(degrees).clip(-LEAP, LEAP) + LEAP
        np.add.at(self.step[int(minor)], (degrees[:-1] % 7, steps), weight)
        np.add.at(self.turn, (HEADINGS[steps[:-2]], steps[1:-1], steps[2:]), weight)
        np.add.at(self.pace, (spaces, steps), weight)
        np.add.at(self.tone[int(minor)], (pulse.weight_at[ticks].clip(STRONG, BEAT + 1) - STRONG, degrees % 7), weight)
        np.add.at(self.register, degrees, weight)

    def odds(self, minor: bool) -> Odds:
        """Where counts are few, they lean on simpler counts, and in the end on small steps and plain rhythms."""
        counts = self.rhythm
        pattern = _smoothed(counts.sum(axis=(1, 2)), _likely_patterns(counts.sum(axis=(1, 2))), 1)[:, None, None]
        by_role = _smoothed(counts.sum(axis=2, keepdims=True), pattern)
        by_before = _smoothed(counts.sum(axis=1, keepdims=True), pattern)

        step = _smoothed(self.step.sum(axis=(0, 1)), 0.4 ** abs(abs(np.arange(STEPS) - LEAP) - 0.9), 1)
        own, other, shift = int(minor), int(not minor), 2 if minor else -2  # the relative key has the same notes
        steps = self.step[own] + 0.3 * np.roll(self.step[other], shift, axis=0)
        tones = self.tone[own] + 0.15 * (self.tone[other] + np.roll(self.tone[other], shift, axis=1))
        return Odds(
            rhythm=_smoothed(counts, by_role * by_before / pattern),
            length=_smoothed(self.length, np.eye(GAPS)[0], 0.5),
            step=_smoothed(steps, step),
            turn=_smoothed(self.turn, _smoothed(self.turn.sum(axis=0), step), 10),
            pace=_smoothed(self.pace, step, 20),
            tone=_smoothed(tones, np.ones(7)),
            register=_smoothed(self.register, np.exp(-(((np.arange(DEGREES) - TONIC - 2) / 5) ** 2)) + 1e-6),
        )

    def to_json(self) -> dict[str, Any]:
        """For each table, the flat indices that have counts, and those counts."""
        tables = {field.name: getattr(self, field.name).ravel() for field in fields(self)}
        return {name: [t.nonzero()[0].tolist(), t[t > 0].astype(int).tolist()] for name, t in tables.items()}

    @classmethod
    def from_json(cls, data: dict[str, tuple[Ints, Floats]]) -> Self:
        idiom = cls.empty()
        for name, (indices, counts) in data.items():
            getattr(idiom, name).put(indices, counts)
        return idiom
