"""Genetic operators. Each changes a tree in place, and leaves it agreeing with its own functions."""

import numpy as np
from numpy.random import Generator

from evo.jit import helper, kernel
from evo.melody.growth import LoopOdds, below, grow_notes, grow_rhythm
from evo.melody.line import Ints
from evo.melody.metre import EIGHTH, SIXTEENTH
from evo.melody.tree import (
    ANSWER,
    COUNT,
    DEGREE,
    FUNCTION,
    IDEAL,
    JOIN,
    KEPT,
    LENGTH,
    OWN,
    RAISED,
    REPEAT,
    RHYTHM,
    SHIFT,
    TICK,
    Form,
    Tree,
    copied_beats,
    find_sources,
    within_degrees,
)
from evo.search.individuals import Floats

REGROW, NEW_RHYTHM, NEW_PITCHES, NEW_FUNCTION, NUDGE, TRANSPOSE, DISPLACE, ECHO, CLOSE, CROSS, GROW_ALL = range(11)
OPERATORS = np.repeat(np.arange(GROW_ALL), [2, 3, 5, 2, 3, 2, 1, 3, 2, 1])  # each as often as it is to be used
_SHIFTS = np.array([-1, -1, -1, 1, 1, -2, 2, 3, -3, 4])


@helper
def _choose_function(tree: Tree, form: Form, node: int, plan: Floats, rng: Generator) -> None:
    """Near to the plan: left to selection alone, a repeat is soon lost, since free notes fit any ideal better."""
    size, rhythm, notes = form.ends[node] - node, plan[node, 0], plan[node, 1] + 0.5 * (rng.random() - 0.5)
    function, shift, kept = JOIN, 0, size if rng.random() < 0.6 else 1 + below(size, rng)
    if notes * size > max(0.5, 0.2 * size):
        function, kept = ANSWER if rng.random() < rhythm else REPEAT, min(int(notes * size + 0.5), size)
    elif rng.random() < rhythm:
        function = RHYTHM
        if rng.random() < 0.3:
            function, shift = ANSWER, _SHIFTS[below(len(_SHIFTS), rng)]
    tree[node, 0, FUNCTION], tree[node, 0, SHIFT] = function, shift
    tree[node, 0, KEPT] = kept if rng.random() < 0.8 else -kept


@helper
def _choose_subtree(form: Form, sources: Ints, rng: Generator) -> tuple[int, int]:
    """Its first beat and the one after its last. Small ones are likelier, and so are those with notes of their own."""
    first = end = 0
    for _ in range(4):
        beat = below(len(sources), rng)
        first, end = (form.firsts[beat], form.ends[beat]) if rng.random() < 0.6 else (beat, beat + 1)
        if sources[beat, 1] == OWN and (form.rhythm_free[beat] or form.pitch_free[beat]):
            break
    return first, end


@helper
def _copy_row(row: Tree, source: Tree) -> None:
    for column in range(4):  # a slice would be slower, and slow to compile
        row[column] = source[column]


@helper
def graft(tree: Tree, donor: Tree, form: Form, first: int, end: int) -> None:
    for beat in range(first, end):
        for row in range(tree.shape[1]):
            for column in range(4):
                if row or column == COUNT or beat > first:  # the first beat's node belongs to an ancestor
                    tree[beat, row, column] = donor[beat, row, column]


@helper
def _shift(tree: Tree, form: Form, first: int, end: int, only: int, rng: Generator) -> None:
    """Move notes by a degree or two: those in one slot, or with 0, all."""
    shift = (1 + (rng.random() < 0.3)) * (1 if rng.random() < 0.5 else -1)
    for beat in range(first, end):
        for slot in range(1, tree[beat, 0, COUNT] + 1):
            if form.pitch_free[beat] and only in (0, slot):
                tree[beat, slot, DEGREE] = within_degrees(tree[beat, slot, DEGREE] + shift)
                tree[beat, slot, RAISED] = 0


@helper
def _displace(tree: Tree, form: Form, beat: int, in_bar: int, rng: Generator) -> None:
    """Move one note elsewhere in its bar: the one change of rhythm that is sure to suit locked pitches."""
    other = beat - beat % in_bar + below(in_bar, rng)
    grain = EIGHTH if rng.random() < 0.7 else SIXTEENTH
    tick = grain * below((form.starts[other + 1] - form.starts[other]) // grain, rng)
    free = form.rhythm_free[beat] and form.rhythm_free[other]
    if not (free and tree[beat, 0, COUNT] and tree[other, 0, COUNT] + 1 < tree.shape[1]):
        return
    for slot in range(1, tree[other, 0, COUNT] + 1):
        if tree[other, slot, TICK] == tick or tree[other, slot, TICK] % SIXTEENTH:
            return
    moved = 1 + below(tree[beat, 0, COUNT], rng)
    degree = tree[beat, moved, DEGREE]
    for slot in range(moved, tree[beat, 0, COUNT]):
        _copy_row(tree[beat, slot], tree[beat, slot + 1])
    tree[beat, 0, COUNT] -= 1
    tree[other, 0, COUNT] += 1
    slot = tree[other, 0, COUNT]
    while slot > 1 and tree[other, slot - 1, TICK] > tick:
        _copy_row(tree[other, slot], tree[other, slot - 1])
        slot -= 1
    note = tree[other, slot]
    note[TICK], note[DEGREE], note[RAISED], note[LENGTH] = tick, degree, 0, 0


@helper
def _echo(tree: Tree, form: Form, first: int, end: int, in_bar: int, rng: Generator) -> None:
    """Take a motif from elsewhere in the loop, which no function can, at its own pitch or another."""
    step = in_bar if rng.random() < 0.5 else 1
    lag = step * (1 + below(len(tree) // step - 1, rng))
    shift = _SHIFTS[below(len(_SHIFTS), rng)] if rng.random() < 0.5 else 0
    for beat in range(first, min(end + below(2, rng), len(tree))):
        source = (beat + lag) % len(tree)
        fits = form.starts[source + 1] - form.starts[source] == form.starts[beat + 1] - form.starts[beat]
        if fits and form.rhythm_free[beat] and form.pitch_free[beat]:
            tree[beat, 0, COUNT] = tree[source, 0, COUNT]
            for slot in range(1, tree[beat, 0, COUNT] + 1):
                _copy_row(tree[beat, slot], tree[source, slot])
                tree[beat, slot, DEGREE] = within_degrees(tree[beat, slot, DEGREE] + shift)
                tree[beat, slot, RAISED] *= shift == 0


@helper
def _close(tree: Tree, form: Form, end: int, in_bar: int, rng: Generator) -> tuple[int, int]:
    """Hold a note to the end of a phrase, or to its pickup, whatever functions said. Returns that note's beats."""
    if len(form.nodes) and rng.random() < 0.75:
        end = len(tree) if rng.random() < 0.6 else form.nodes[0]
    first = max(end - 2 - below(in_bar - 1, rng), 0)
    for node in form.nodes:
        if form.ends[node] == end and tree[node, 0, FUNCTION] != JOIN:
            start, stop = copied_beats(tree, form, node)
            tree[node, 0, KEPT] = min(stop, first) - node
            if start > node or first <= node:
                tree[node, 0, FUNCTION] = JOIN
            elif tree[node, 0, FUNCTION] == ANSWER:
                tree[node, 0, FUNCTION] = REPEAT
    for beat in range(first, end - below(2, rng)):
        if form.rhythm_free[beat]:
            tree[beat, 0, COUNT] = min(tree[beat, 0, COUNT], beat == first)
    return first, first + 1


@kernel
def vary(tree: Tree, mate: Tree, operator: int, form: Form, sources: Ints, odds: LoopOdds, rng: Generator) -> None:
    plan = odds.plans[tree[0, 0, IDEAL]]
    find_sources(tree, form, sources)
    first, end = (0, len(tree)) if operator == GROW_ALL else _choose_subtree(form, sources, rng)
    if operator == CROSS:
        graft(tree, mate, form, first, end)
    elif operator == NEW_FUNCTION and len(form.nodes):
        node = form.nodes[int(len(form.nodes) * rng.random() ** 2)]
        _choose_function(tree, form, node, plan, rng)
        first, end = node, node
    elif operator in (REGROW, GROW_ALL):
        for node in range(first + 1, end):
            _choose_function(tree, form, node, plan, rng)
    elif operator == DISPLACE:
        _displace(tree, form, first, len(odds.rhythm), rng)
    elif operator == ECHO:
        _echo(tree, form, first, end, len(odds.rhythm), rng)
    elif operator == CLOSE:
        first, end = _close(tree, form, end, len(odds.rhythm), rng)
    elif operator == NUDGE:
        _shift(tree, form, first, first + 1, 1 + below(tree[first, 0, COUNT], rng), rng)
    elif operator == TRANSPOSE:
        _shift(tree, form, first, end, 0, rng)
    find_sources(tree, form, sources)
    new_rhythm = operator in (REGROW, NEW_RHYTHM, GROW_ALL)
    new_pitches = operator in (REGROW, NEW_PITCHES, CLOSE, GROW_ALL)
    grow_rhythm(tree, form, sources, odds, first, end if new_rhythm else first, rng)
    grow_notes(tree, form, sources, odds, (first, end * new_rhythm), (first, end * new_pitches), rng)
