"""Kernels that measure how a line repeats itself."""

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.melody.features import Record
from evo.melody.line import Line


@helper
def mix(code: int, value: int) -> int:
    """One more value in a running hash."""
    return (code * 1_000_003 + value + 977) & 0xFF_FFFF_FFFF


@helper
def move(line: Line, note: int) -> int:
    """How a note is reached, in pitch and time, whatever the key."""
    return int((line[note].onset - line[note - 1].onset) * 256 + line[note].pitch - line[note - 1].pitch)


@kernel
def _agreement(line: Line, lag: int, end: int) -> tuple[float, float]:
    """The shares of onsets, and of notes, that come again `lag` ticks later."""
    if lag >= end:
        return 0, 0
    onsets = notes = involved = later = 0
    for note in line:
        involved += int(note.onset + lag < end) + int(note.onset >= lag)
        while later < len(line) - 1 and line[later].onset < note.onset + lag:
            later += 1
        if line[later].onset == note.onset + lag:
            onsets += 1
            notes += line[later].pitch == note.pitch
    return 2 * onsets / max(involved, 1), 2 * notes / max(involved, 1)


@kernel
def _repeats(codes: NDArray[np.int64], size: int) -> float:
    """The share of stretches of `size` codes that came before."""
    seen = np.zeros(128, np.int64)  # a bit for each hash: quicker than a set, and seldom wrong
    repeats = 0
    for start in range(len(codes) - size + 1):
        code = 0
        for index in range(start, start + size):
            code = mix(code, codes[index])
        word, bit = divmod(code % 8191, 64)
        repeats += seen[word] >> bit & 1
        seen[word] |= 1 << bit
    return repeats / max(len(codes) - size + 1, 1)


@kernel
def measure_repetition(line: Line, bar: int, bars: int, out: Record) -> None:
    moves, steps = np.empty(len(line) - 1, np.int64), np.empty(len(line) - 1, np.int64)
    rhythms, shapes, wholes = np.zeros(bars, np.int64), np.zeros(bars, np.int64), np.zeros(bars, np.int64)
    for index in range(len(line)):
        note = line[index]
        which, tick = note.onset // bar, note.onset % bar
        if index:
            moves[index - 1], steps[index - 1] = move(line, index), note.pitch - line[index - 1].pitch
        step = note.degree - line[index - 1].degree if rhythms[which] else 0
        rhythms[which] = mix(rhythms[which], tick)
        shapes[which] = mix(shapes[which], tick * 256 + step)
        wholes[which] = mix(wholes[which], tick * 256 + note.pitch)
    out.repetition = _repeats(moves, 3)
    out.short_echoes, out.long_echoes = _repeats(steps, 2), _repeats(steps, 6)
    out.same_rhythms, out.same_shapes, out.same_bars = _repeats(rhythms, 1), _repeats(shapes, 1), _repeats(wholes, 1)
    out.rhythm_half, out.notes_half = _agreement(line, bar // 2, bars * bar)
    out.rhythm_one, out.notes_one = _agreement(line, bar, bars * bar)
    out.rhythm_two, out.notes_two = _agreement(line, 2 * bar, bars * bar)
    out.rhythm_four, out.notes_four = _agreement(line, 4 * bar, bars * bar)
    out.rhythm_eight, out.notes_eight = _agreement(line, 8 * bar, bars * bar)
