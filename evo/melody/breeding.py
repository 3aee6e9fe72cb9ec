"""Genetic operators for trees. Every child is whole bars, agrees with its own functions, and obeys the locks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evo.jit import helper, kernel
from evo.melody.growth import Soil, below, grow_notes, grow_rhythm
from evo.melody.line import TONIC, Ints
from evo.melody.tree import (
    ANSWER,
    COUNT,
    DEGREE,
    FUNCTION,
    IDEAL,
    JOIN,
    KEPT,
    OWN,
    RAISED,
    REPEAT,
    RHYTHM,
    SHIFT,
    Form,
    Tree,
    copied_beats,
    find_sources,
    within_degrees,
)
from evo.search.individuals import Floats

SLOTS = 6  # notes that a beat has room for, unless a phrase needs more
REGROW, NEW_RHYTHM, NEW_PITCHES, NEW_FUNCTION, NUDGE, TRANSPOSE, ECHO, CLOSE, CROSS, SOW = range(10)
_OPERATORS = np.repeat(np.arange(SOW), [2, 3, 5, 2, 3, 2, 3, 2, 1])  # each as often as it is to be used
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
def _graft(tree: Tree, donor: Tree, form: Form, first: int, end: int) -> None:
    for beat in range(first, end):
        for row in range(tree.shape[1]):
            for column in range(4):
                if row or column == COUNT or beat > first:  # the first beat's node belongs to an ancestor
                    tree[beat, row, column] = donor[beat, row, column]


@helper
def _echo(tree: Tree, form: Form, first: int, end: int, in_bar: int, rng: Generator) -> None:
    """Take a motif from elsewhere in the loop, which no function can, at its own pitch or another."""
    step = in_bar if rng.random() < 0.5 else 1
    lag = step * (1 + below(len(tree) // step - 1, rng))
    shift = _SHIFTS[below(len(_SHIFTS), rng)] if rng.random() < 0.5 else 0
    for beat in range(first, min(end + below(2, rng), len(tree))):
        if form.rhythm_free[beat] and form.pitch_free[beat]:
            source = (beat + lag) % len(tree)
            tree[beat, 0, COUNT] = tree[source, 0, COUNT]
            for slot in range(1, tree[beat, 0, COUNT] + 1):
                for column in range(4):
                    tree[beat, slot, column] = tree[source, slot, column]
                tree[beat, slot, DEGREE] = within_degrees(tree[beat, slot, DEGREE] + shift)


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
def _vary(tree: Tree, mate: Tree, operator: int, form: Form, sources: Ints, soil: Soil, rng: Generator) -> None:
    plan = soil.plans[tree[0, 0, IDEAL]]
    find_sources(tree, form, sources)
    first, end = (0, len(tree)) if operator == SOW else _choose_subtree(form, sources, rng)
    if operator == CROSS:
        _graft(tree, mate, form, first, end)
    elif operator == NEW_FUNCTION and len(form.nodes):
        node = form.nodes[int(len(form.nodes) * rng.random() ** 2)]
        _choose_function(tree, form, node, plan, rng)
        first, end = node, node
    elif operator in (REGROW, SOW):
        for node in range(first + 1, end):
            _choose_function(tree, form, node, plan, rng)
    elif operator == ECHO:
        _echo(tree, form, first, end, len(soil.rhythm), rng)
    elif operator == CLOSE:
        first, end = _close(tree, form, end, len(soil.rhythm), rng)
    elif operator in (NUDGE, TRANSPOSE):
        shift = (1 + (rng.random() < 0.3)) * (1 if rng.random() < 0.5 else -1)
        chosen = 1 + below(tree[first, 0, COUNT], rng)
        for beat in range(first, end):
            for slot in range(1, tree[beat, 0, COUNT] + 1):
                if form.pitch_free[beat] and (operator == TRANSPOSE or (beat == first and slot == chosen)):
                    tree[beat, slot, DEGREE] = within_degrees(tree[beat, slot, DEGREE] + shift)
                    tree[beat, slot, RAISED] = 0
    find_sources(tree, form, sources)
    new_rhythm, new_pitches = operator in (REGROW, NEW_RHYTHM, SOW), operator in (REGROW, NEW_PITCHES, CLOSE, SOW)
    grow_rhythm(tree, form, sources, soil, first, end if new_rhythm else first, rng)
    grow_notes(tree, form, sources, soil, (first, end * new_rhythm), (first, end * new_pitches), rng)


@kernel
def _restore_pitches(tree: Tree, parent: Tree, form: Form, in_bar: int) -> bool:
    """Where pitches are locked, give each bar the parent's in their order. Fails if a bar has gained or lost notes."""
    for start in range(0, len(tree), in_bar):
        if form.pitch_free[start]:
            continue
        surplus = 0
        for beat in range(start, start + in_bar):
            surplus += tree[beat, 0, COUNT] - parent[beat, 0, COUNT]
        if surplus:
            return False
        source, like = start, 0
        for beat in range(start, start + in_bar):
            for slot in range(1, tree[beat, 0, COUNT] + 1):
                like += 1
                while like > parent[source, 0, COUNT]:
                    source, like = source + 1, 1
                tree[beat, slot, DEGREE] = parent[source, like, DEGREE]
                tree[beat, slot, RAISED] = parent[source, like, RAISED]
    return True


@kernel
def _breed(children: Tree, parents: Tree, operators: Ints, form: Form, soil: Soil, rng: Generator) -> None:
    """The children start as copies of the parents."""
    sources = np.empty((parents.shape[1], 2), np.int64)
    for index in range(len(parents)):
        child, parent = children[index], parents[index]
        for _ in range(8):
            _vary(child, parents[min(index ^ 1, len(parents) - 1)], operators[index], form, sources, soil, rng)
            if _restore_pitches(child, parent, form, len(soil.rhythm)):
                break
            _graft(child, parent, form, 0, len(child))


@dataclass(frozen=True)
class TreeBreeder:
    form: Form
    soil: Soil
    phrase: Tree | None = None  # if given, every lineage starts from it

    def _varied(self, parents: Tree, operators: Ints, rng: Generator) -> Tree:
        children = parents.copy()
        _breed(children, parents, operators, self.form, self.soil, rng)
        return children

    def random(self, count: int, rng: Generator) -> Tree:
        """The nth is judged by the nth ideal."""
        if self.phrase is None:
            trees = np.zeros((count, len(self.form.stops), 1 + SLOTS, 4), np.int16)
            trees[:, :, 1:, DEGREE] = TONIC
        else:
            trees = np.repeat(self.phrase[None], count, axis=0)
        trees[:, 0, 0, IDEAL] = np.arange(count)
        return self._varied(trees, np.full(count, SOW), rng) if self.phrase is None else self.offspring(trees, rng)

    def offspring(self, parents: Tree, rng: Generator) -> Tree:
        return self._varied(parents, rng.choice(_OPERATORS, len(parents)), rng)
