"""A loop's error: how far it is from its ideal, plus what it costs in clashes, copying and change from a phrase."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.melody.features import RECORD, Surprises, table
from evo.melody.line import LINE, STRONG, Ints, Line, Pulse
from evo.melody.measuring import measure
from evo.melody.repetition import mix, move
from evo.melody.tree import IDEAL, Form, Tree, read_out
from evo.search.individuals import Floats

QUOTE, LOOSE_QUOTE = 9, 11  # notes in a row that count as copied: with their rhythm, and in any


class Goal(NamedTuple):
    ideals: Floats  # [ideal, feature]
    handicaps: Floats  # [ideal]
    units: Floats  # [feature]
    weights: Floats  # [feature], summing to 1
    surprises: Surprises
    pitches: Ints  # harmony's table
    in_chord: NDArray[np.bool_]
    quotes: Ints  # sorted hashes of runs that must not be copied, and then one above them all
    phrase: Line  # empty if there is none
    changes: Floats  # [ideal, 2]: how much of the phrase's rhythm, and of its pitches, are to differ


@kernel
def _runs(line: Line) -> Ints:
    """A hash of each run of notes that could be a quote, in any key. Scales and trills, of two moves, are none."""
    moves, codes, count = np.empty(len(line), np.int64), np.empty(2 * len(line), np.int64), 0
    for size in (QUOTE, LOOSE_QUOTE):
        for note in range(1, len(line)):
            moves[note] = move(line, note) if size == QUOTE else line[note].pitch - line[note - 1].pitch + 128
        for start in range(len(line) - size + 1):
            code = kinds = 0
            for note in range(start + 1, start + size):
                code = mix(code, moves[note])
                kinds |= 1 << (moves[note] + (moves[note] >> 8) * 5 & 31)  # a bit for each different move
            kinds &= kinds - 1  # clears one bit, as does the test below
            codes[count] = code
            count += kinds & (kinds - 1) != 0
    return codes[:count]


def quotes_of(lines: Iterable[Line]) -> Ints:
    return np.unique(np.concatenate([*map(_runs, lines), [np.iinfo(np.int64).max]]))


@kernel
def _quoted(line: Line, quotes: Ints) -> int:
    count = 0
    for code in _runs(line):
        count += quotes[np.searchsorted(quotes, code)] == code
    return count


@helper
def _clashes(line: Line, form: Form, pulse: Pulse, in_chord: NDArray[np.bool_]) -> float:
    """How much sounds against the chord as beats fall. A passing note struck on a weak beat costs little."""
    cost, index = 0.0, 0
    for beat in range(len(in_chord)):
        now = form.starts[beat]
        while index + 1 < len(line) and line[index + 1].onset <= now:
            index += 1
        note = line[index]
        if note.onset <= now < note.onset + note.length and not in_chord[beat, note.pitch % 12]:
            cost += 2 if pulse.weight_at[now % pulse.bar] <= STRONG else 0.1 if note.onset == now else 1
    return cost / len(in_chord)


@kernel
def changes(line: Line, phrase: Line, form: Form) -> tuple[float, float]:
    """The share of onsets that only one of them has, and of notes unlike the phrase's at that time. Locks apart."""
    shared = onsets = notes = altered = index = beat = 0
    for note in phrase:
        while form.starts[beat + 1] <= note.onset:
            beat += 1
        onsets += form.rhythm_free[beat]
    beat = 0
    for note in line:
        while form.starts[beat + 1] <= note.onset:
            beat += 1
        while index + 1 < len(phrase) and phrase[index + 1].onset <= note.onset:
            index += 1
        if form.rhythm_free[beat]:
            shared += phrase[index].onset == note.onset
            onsets += phrase[index].onset != note.onset
        if form.pitch_free[beat]:
            notes += 1
            altered += phrase[index].pitch != note.pitch
    return (onsets - shared) / max(onsets, 1), altered / max(notes, 1)


@kernel
def _score(
    trees: Tree, form: Form, pulse: Pulse, goal: Goal, records: NDArray[Any], features: Floats, errors: Floats
) -> None:
    """`records` and `features` are two views of the same zeros."""
    room, bars = np.empty(trees.shape[1] * trees.shape[2], LINE), form.starts[-1] // pulse.bar
    ideals, units, weights = goal.ideals, goal.units, goal.weights
    for index in range(len(trees)):
        line, ideal = room[: read_out(trees[index], form, goal.pitches, room)], trees[index, 0, 0, IDEAL]
        if not len(line):
            errors[index] = math.inf
            continue
        measure(line, pulse, bars, goal.surprises, records[index])
        error = 0.0
        for feature in range(len(units)):
            distance = (features[index, feature] - ideals[ideal, feature]) / units[feature]
            error += weights[feature] * (math.sqrt(1 + distance * distance) - 1)  # no one feature can outweigh the rest
        error += goal.handicaps[ideal] + _clashes(line, form, pulse, goal.in_chord)
        error += 0.02 * max(abs(line[0].pitch - line[len(line) - 1].pitch) - 12, 0)  # it has to go round
        if len(goal.quotes) > 1:
            error += 0.1 * _quoted(line, goal.quotes)
        if len(goal.phrase):
            rhythm, pitches = changes(line, goal.phrase, form)
            error += 3 * (abs(rhythm - goal.changes[ideal, 0]) + abs(pitches - goal.changes[ideal, 1]))
            error = error if rhythm + pitches else math.inf
        errors[index] = error


def score(trees: Tree, form: Form, pulse: Pulse, goal: Goal) -> tuple[Floats, NDArray[Any]]:
    """Errors, and a RECORD of features for each. Silence and the unchanged phrase have an infinite error."""
    errors, records = np.empty(len(trees)), np.zeros(len(trees), RECORD)
    _score(trees, form, pulse, goal, records, table(records), errors)
    return errors, records
