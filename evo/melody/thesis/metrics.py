"""The events that the 14 metrics count, each as one integer. They are reconstructed from Manaris's Zipf work."""

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.melody.thesis.settings import METRICS
from evo.melody.tune import Notes

Events = NDArray[np.int64]

# In the order of METRICS.
PITCH, TONE, DURATION, PITCH_DURATION, TONE_DURATION, PITCH_DISTANCE, TONE_DISTANCE = range(7)
MELODIC_INTERVAL, MELODIC_BIGRAM, MELODIC_TRIGRAM = range(7, 10)
RHYTHM, RHYTHMIC_INTERVAL, RHYTHMIC_BIGRAM, RHYTHMIC_TRIGRAM = range(10, 14)
ALL = len(METRICS)

BASE = 1 << 17  # an event of several parts has them as digits; three still fit a JSON number exactly


def from_tonic(notes: Notes, tonic: int, middle: float) -> Notes:
    """With pitches counted from the tonic nearest to `middle`, so that melodies in any key and octave compare."""
    moved = notes.copy()
    moved["pitch"] -= tonic + 12 * int((middle - tonic + 6) // 12)
    return moved


@helper
def _ratio(earlier: int, later: int) -> int:
    """A digit that equal ratios share."""
    return min(earlier, later) * (BASE // 4) // max(earlier, later) * 2 + (later > earlier)


@helper
def _chain(events: Events, sizes: Events, intervals: int, count: int) -> None:
    """Fill the two rows after a row of intervals with its bigrams and trigrams."""
    for order in range(3):
        sizes[intervals + order] = max(count - order, 0)
    for order in range(1, 3):
        for i in range(count - order):
            events[intervals + order, i] = events[intervals + order - 1, i] * BASE + events[intervals, i + order]


@helper
def _distances(events: Events, sizes: Events, notes: Notes, of: int, into: int, latest: Events) -> None:
    for i in range(len(notes)):
        latest[events[of, i] & 255] = -1
    count = 0
    for i in range(len(notes)):
        kind, onset = events[of, i] & 255, notes[i]["onset"]
        events[into, count] = onset - latest[kind]
        count += latest[kind] >= 0
        latest[kind] = onset
    sizes[into] = count


@kernel
def list_events(notes: Notes, events: Events, sizes: Events) -> None:
    """Write each metric's events in its row of `events`, and how many they are in `sizes`."""
    count = len(notes)
    for i in range(count):
        pitch, length = notes[i]["pitch"], notes[i]["length"]
        events[PITCH, i], events[TONE, i], events[DURATION, i] = pitch, pitch % 12, length
        events[PITCH_DURATION, i], events[TONE_DURATION, i] = pitch * BASE + length, pitch % 12 * BASE + length
        events[RHYTHM, i] = notes[i + 1]["onset"] - notes[i]["onset"] if i + 1 < count else length
    for i in range(count - 1):
        events[MELODIC_INTERVAL, i] = events[PITCH, i + 1] - events[PITCH, i]
        events[RHYTHMIC_INTERVAL, i] = _ratio(events[RHYTHM, i], events[RHYTHM, i + 1])
    for metric in range(ALL):
        sizes[metric] = count
    latest = np.empty(256, np.int64)  # onsets, by pitch; there is room for those under the tonic to wrap round
    for of, into in ((PITCH, PITCH_DISTANCE), (TONE, TONE_DISTANCE)):
        _distances(events, sizes, notes, of, into, latest)
    for intervals in (MELODIC_INTERVAL, RHYTHMIC_INTERVAL):
        _chain(events, sizes, intervals, count - 1)
