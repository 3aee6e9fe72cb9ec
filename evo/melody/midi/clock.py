"""From a file's own ticks to ours, and its tempo."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evo.melody.metre import QUARTER
from evo.melody.midi.events import START, STOP, TEMPO, TICK
from evo.melody.midi.song import Song

Times = NDArray[np.float64]
"""In ticks of QUARTER, not yet rounded."""

USUAL_BPM, SLOWEST, FASTEST = 120.0, 4, 1000


def longest_lasting(starts: ArrayLike, values: ArrayLike, first: float, last: float) -> int:
    """The index of the value that holds for longest between two times, each holding until the next starts."""
    spans = np.diff(np.append(starts, np.inf).clip(first, last))
    _, indices, kinds = np.unique(values, return_index=True, return_inverse=True)
    return int(indices[np.bincount(kinds, spans).argmax()])


class Clock:
    def __init__(self, song: Song, track: int) -> None:
        events = song.meta(TEMPO, track)
        events = events[events[:, STOP] - events[:, START] >= 3]
        digits = np.frombuffer(song.data, np.uint8)[events[:, START, None] + np.arange(3)]
        bpms = 60e6 / np.maximum(digits @ np.array([1 << 16, 1 << 8, 1]), 1)
        sane = (bpms >= SLOWEST) & (bpms <= FASTEST)
        self._changes = np.append(0, events[sane, TICK])
        self._bpms = np.append(USUAL_BPM, bpms[sane])
        # SMPTE ticks are fractions of a second, so that their worth in beats follows the tempo.
        self._rates = QUARTER / song.division * (self._bpms / 60 if song.smpte else np.ones(len(self._bpms)))
        self._starts = np.append(0, np.cumsum(np.diff(self._changes) * self._rates[:-1]))

    def __call__(self, ticks: ArrayLike) -> Times:
        index = np.searchsorted(self._changes, ticks, "right") - 1
        return np.asarray(self._starts[index] + (ticks - self._changes[index]) * self._rates[index])

    def bpm(self, first: float, last: float) -> float:
        """The tempo that lasts for most beats between two of our times."""
        return round(float(self._bpms[longest_lasting(self._starts, self._bpms, first, last)]), 2)

    @property
    def tempi(self) -> list[tuple[float, float]]:
        """When each starts, in our time."""
        return list(zip(self._starts.tolist(), self._bpms.tolist(), strict=True))
