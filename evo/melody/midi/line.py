"""The top voice of a part."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evo.jit import kernel
from evo.melody.metre import EIGHTH, QUARTER, WHOLE
from evo.melody.midi.clock import Clock, Times
from evo.melody.midi.events import END, TICK, UNENDED, VALUE, VELOCITY, Events

SPREAD = 2.5  # ticks between the notes of a played chord: under a thirty-second, and 50 ms at 120 bpm
STEP, DROP = 2, 9  # semitones
MEMORY = WHOLE  # for how long a voice that has fallen silent is still expected back


@dataclass(frozen=True)
class Played:
    """One note at a time, as it was played."""

    onsets: Times
    lengths: Times
    pitches: NDArray[np.int64]
    velocities: NDArray[np.int64]


@kernel
def _top(onsets: Times, ends: Times, pitches: NDArray[np.int64], kept: NDArray[np.bool_]) -> None:
    """Mark the top voice among notes in order of onset, the best of those that start together coming first."""
    top, under = 0, -1  # the latest notes of the melody and of its accompaniment
    kept[0] = True
    for note in range(1, len(onsets)):
        since, overlap, length = onsets[note] - onsets[top], ends[top] - onsets[note], ends[note] - onsets[note]
        fall = pitches[top] - pitches[note]
        chord = since == 0 or (since < SPREAD and overlap > max(since, SPREAD))
        # Legato overlaps a little, and in a quick scale by most of a note.
        held = overlap >= EIGHTH or overlap >= (length if fall <= STEP else length / 2) > 0
        accompanies = (  # in a gap of the melody
            under >= 0
            and onsets[note] - min(ends[top], ends[under]) < MEMORY
            and fall > max(DROP, pitches[note] - pitches[under])
        )
        if since == 0 or (fall > 0 and (chord or held or accompanies)) or (chord and fall == 0):
            if fall % 12 or not chord:  # a doubling is no accompaniment
                under = note
        else:
            kept[top], kept[note] = not chord, True
            top, under = note, top if chord and fall % 12 else under


def top_voice(notes: Events, clock: Clock) -> Played:
    notes = notes[np.lexsort((-notes[:, END], -notes[:, VALUE], notes[:, END] == notes[:, TICK], notes[:, TICK]))]
    onsets, ends = clock(notes[:, TICK]), clock(notes[:, END].clip(0))
    unended = notes[:, END] == UNENDED  # such a note lasts until the next, so that it hides none
    ends[unended] = np.append(onsets, onsets[-1] + QUARTER)[np.searchsorted(onsets, onsets[unended], "right")]
    kept = np.zeros(len(notes), np.bool_)
    _top(onsets, ends, notes[:, VALUE].copy(), kept)
    return Played(onsets[kept], (ends - onsets)[kept], notes[kept, VALUE], notes[kept, VELOCITY])
