"""A melody as the kernels see it: notes with their scale degrees, against the pulse of a bar."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.melody.keys import Key
from evo.melody.metre import EIGHTH, Metre
from evo.melody.tune import Notes

Ints = NDArray[np.int64]

TONIC, DEGREES = 35, 77  # a degree counts scale steps from five octaves under the tonic, so that it can index
USUAL_HEIGHT = 4  # semitones by which most melodies lie above their tonic
LINE = np.dtype([("onset", np.int64), ("length", np.int64), ("pitch", np.int64), ("degree", np.int64)])
Line = NDArray[Any]
"""Of type LINE, in order, and one at a time."""

DOWNBEAT, STRONG, BEAT, OFFBEAT, FINER = range(5)  # how much weight a place in the bar has
LAST_BEAT = 3  # as a beat's role; the other roles are the first three weights


class Pulse(NamedTuple):
    bar: int  # ticks
    starts: Ints  # of each beat in a bar, and then the bar's end
    roles: Ints  # of each beat
    beat_at: Ints  # for each tick of a bar
    weight_at: Ints


@cache
def pulse_of(metre: Metre) -> Pulse:
    beats = len(metre.beats)
    starts = np.cumsum([0, *metre.beats], dtype=np.int64)
    beat_at = np.repeat(np.arange(beats, dtype=np.int64), metre.beats)
    weight_at = np.where(np.arange(metre.ticks) % EIGHTH, FINER, OFFBEAT).astype(np.int64)
    weight_at[starts[:-1]] = BEAT
    if beats > 3 or (beats == 2 and metre.unit >= 8):
        weight_at[starts[(beats + 1) // 2]] = STRONG
    weight_at[0] = DOWNBEAT
    roles = weight_at[starts[:-1]]
    if beats > 1:
        roles[-1] = LAST_BEAT
    return Pulse(metre.ticks, starts, roles, beat_at, weight_at)


def scale_pitches(scale: tuple[int, ...] | list[int], tonic: int) -> Ints:
    """For every degree, given the tonic's MIDI pitch."""
    octaves, steps = np.divmod(np.arange(DEGREES) - TONIC, 7)
    pitches: Ints = tonic + 12 * octaves + np.array(scale, np.int64)[steps]
    return pitches


def tonic_near(key: Key, centre: float, height: float = USUAL_HEIGHT) -> int:
    """The MIDI pitch of the tonic for a melody that is to lie around `centre`, and lies `height` above its tonic."""
    return key.tonic + 12 * round((centre - height - key.tonic) / 12)


def line_of(notes: Notes, key: Key, tonic: int) -> Line:
    """A note outside the scale has the degree below it."""
    line = np.empty(len(notes), LINE)
    for name in ("onset", "length", "pitch"):
        line[name] = notes[name]
    line["degree"] = (scale_pitches(key.scale, tonic).searchsorted(notes["pitch"], "right") - 1).clip(0)
    return line
