"""Styles written as rules. Each rule makes up examples in the metre asked for, and the style is learnt from those."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

import numpy as np
from numpy.random import Generator

from evo.melody.harmony import Follows
from evo.melody.keys import Key
from evo.melody.line import TONIC, pulse_of, scale_pitches
from evo.melody.metre import EIGHTH, MOST_BARS, QUARTER, SIXTEENTH, Metre
from evo.melody.style import Style
from evo.melody.tune import NOTE, Section, Tune

EXAMPLES = 60
Figure = list[tuple[int, int]]  # onsets, with degrees above the chord's root


def _bass(metre: Metre, rng: Generator) -> list[Figure]:
    """A riff that starts on the root and keeps near it. Every fourth bar leads back by step."""
    weights = pulse_of(metre).weight_at[::SIXTEENTH]
    feels = np.array(
        [[1, 1, 1, 0.1, 0], [1, 1, 1, 1, 0], [1, 0.8, 0.3, 0.6, 0], [1, 0.6, 0.4, 0.5, 0.3], [1, 1, 0.1, 0.3, 0]]
    )
    onsets = SIXTEENTH * np.flatnonzero(rng.random(len(weights)) < rng.choice(feels)[weights])
    degrees = rng.choice([7, 4, -3, 2, -1], len(onsets), p=[0.3, 0.3, 0.15, 0.1, 0.15])
    degrees[(rng.random(len(onsets)) < rng.uniform(0.3, 0.7)) | (onsets == 0)] = 0
    riff = list(zip(onsets.tolist(), degrees.tolist(), strict=True))
    side, lead = rng.choice([-1, 1]), metre.ticks - QUARTER
    turnaround = [note for note in riff if note[0] < lead] + [(lead, 2 * side * (lead > 0)), (lead + EIGHTH, side)]
    return [riff, riff, riff, turnaround]


def _arpeggio(metre: Metre, rng: Generator) -> list[Figure]:
    """The chord's notes at an even pace: up, down, up and down, or against a pedal note. Each bar starts afresh."""
    rungs = [0, 2, 4, 7, 9, 11][rng.choice([0, 0, 1]) :][: rng.integers(3, 6)]
    pedal = [degree for rung in rungs[1:] for degree in (rungs[0], rung)]
    figure = [rungs, rungs[::-1], rungs + rungs[-2:0:-1], pedal][rng.integers(4)]
    paces = [EIGHTH, SIXTEENTH] * 2 + [QUARTER // 3] * (set(metre.beats) == {QUARTER})
    return [list(zip(range(0, metre.ticks, rng.choice(paces)), cycle(figure)))]


RULES: dict[str, tuple[Callable[[Metre, Generator], list[Figure]], Follows, tuple[int, int, int]]] = {
    "bass": (_bass, "root", (28, 40, 57)),
    "arpeggio": (_arpeggio, "chord", (48, 64, 91)),
}


def _example(bars: list[Figure], key: Key, metre: Metre) -> Tune:
    timed = [(n * metre.ticks + onset, degree) for n in range(MOST_BARS) for onset, degree in bars[n % len(bars)]]
    onsets, degrees = np.array(timed).T
    notes = np.zeros(len(onsets), NOTE)
    notes["onset"], notes["length"] = onsets, np.diff(onsets, append=MOST_BARS * metre.ticks)
    notes["pitch"] = scale_pitches(key.scale, 60 + key.tonic)[TONIC + degrees]
    return Tune("", notes, (Section(0, MOST_BARS, metre),), key, 120)


def ruled_style(name: str, metre: Metre) -> Style:
    rule, follows, compass = RULES[name]
    rng = np.random.default_rng(0)
    examples = [_example(rule(metre, rng), Key("C", ("major", "minor")[n % 2]), metre) for n in range(EXAMPLES)]
    return replace(Style.learn(name, examples, tonic=60), follows=follows, compass=compass).open_to_quoting()
