"""What is measured of a loop, and of each stretch of a style's tunes."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evo.melody.idiom import Odds
from evo.search.individuals import Floats

# For each: the least difference that matters, and its weight in the error. Most are shares of the notes or bars.
_RHYTHM = {
    "density": (0.06, 8),  # notes a quarter
    "syncopation": (0.04, 1),
    "downbeats": (0.06, 2),
    "beats": (0.05, 1),
    "offbeats": (0.04, 1),
    "finer": (0.02, 1),
    "triplets": (0.02, 1),
    "sixteenths": (0.03, 0.5),
    "eighths": (0.05, 0.5),
    "quarters": (0.05, 0.5),
    "dotted": (0.03, 1),
    "even_pace": (0.05, 1),
    "pace_changes": (0.04, 1),
    "note_values": (0.1, 2),  # their entropy
    "longest": (0.15, 1),
    "silence": (0.03, 1),
    "rests": (0.03, 1),
    "empty_bars": (0.04, 1),
    "unevenness": (0.04, 1),
    "rhythm_surprise": (0.1, 1),
}
_CONTOUR = {
    "range": (1, 3),  # semitones
    "spread": (0.25, 2),
    "centre": (0.7, 0.5),
    "pitches": (0.8, 1),
    "classes": (0.6, 1),
    "commonest": (0.04, 1),
    "unisons": (0.04, 1.5),
    "semitones": (0.04, 1),
    "tones": (0.04, 1),
    "thirds": (0.04, 1),
    "fourths": (0.03, 1),
    "tritones": (0.01, 1),
    "leaps": (0.015, 1),
    "mean_interval": (0.2, 1),
    "widest": (1, 1),
    "rising": (0.04, 1),
    "turns": (0.04, 1.5),
    "returns": (0.04, 1),
    "runs": (0.04, 1),
    "recoveries": (0.15, 0.7),
    "longest_run": (0.8, 0.7),
    "contour": (0.15, 1),
    "arch": (0.15, 1),
    "wander": (0.1, 1),
    "peak_place": (0.15, 0.5),
    "peak_share": (0.03, 0.7),
    "quick_leaps": (0.2, 0.7),
    "step_surprise": (0.08, 2),
    "turn_surprise": (0.08, 3),
    "tone_surprise": (0.04, 1),
    "harmony": (0.03, 2),
}
LAGS = {"half": 0.5, "one": 1, "two": 2, "four": 4, "eight": 8}  # in bars
_FORM = {
    "repetition": (0.04, 3),  # four-note figures that came before, at any pitch
    "short_echoes": (0.04, 1),
    "long_echoes": (0.04, 1),
    "same_rhythms": (0.07, 2),
    "same_shapes": (0.07, 2),
    "same_bars": (0.07, 2),
    **{f"{what}_{lag}": (0.06, 1.2) for what in ("rhythm", "notes") for lag in LAGS},
    "entry": (0.2, 1),
    "first_height": (1, 0.5),
    "last_height": (1, 1),
    "last_interval": (1, 1),
    "last_leap": (0.7, 1),
    "last_length": (0.2, 1.5),
    "last_gap": (0.2, 1),
    "last_weight": (0.5, 1),
    "last_bar": (0.1, 2),
    # A close is the longest note of the last bar, since a pickup may follow it. A half close ends the first half.
    **{f"{close}_length": (0.2, 3) for close in ("close", "half_close")},
    **{f"{close}_height": (1, 1) for close in ("close", "half_close")},
}
AT_HOME = {  # these assume that no chords say otherwise
    "triad": (0.05, 0.7),
    "starts_home": (0.4, 0.7),
    "ends_home": (0.4, 1),
    "ends_on_tonic": (0.4, 0.5),
    "closes_on_tonic": (0.4, 1.5),
    "half_closes_on_tonic": (0.4, 0.7),
    "ends_on_commonest": (0.05, 0.5),
}
FEATURES = _RHYTHM | _CONTOUR | _FORM | AT_HOME
NAMES = list(FEATURES)
TOLERANCES, WEIGHTS = np.array(list(FEATURES.values())).T
RECORD = np.dtype([(name, np.float64) for name in NAMES])
Record = Any


class Surprises(NamedTuple):
    """Minus the logarithm of some Odds."""

    rhythm: Floats
    step: Floats
    turn: Floats
    tone: Floats

    @classmethod
    def of(cls, odds: Odds) -> Self:
        return cls(*(-np.log(getattr(odds, name) + 1e-4) for name in cls._fields))


def table(records: NDArray[Any]) -> Floats:
    """[loop, feature], sharing their memory."""
    return records.view(np.float64).reshape(len(records), len(NAMES))
