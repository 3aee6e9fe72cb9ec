"""Genetic operators for trees. Every child is whole bars, agrees with its own functions, and obeys the locks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evo.jit import helper, kernel
from evo.melody.growth import Soil, below, grow_notes, grow_rhythm
from evo.melody.line import TONIC, Ints
from evo.melody.tree import (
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
    find_sources,
    within_degrees,
)

SLOTS = 6  # notes that a beat has room for, unless a phrase needs more
REGROW, NEW_RHYTHM, NEW_PITCHES, NEW_FUNCTION, NUDGE, TRANSPOSE, CROSS, SOW = range(8)
_OPERATORS = np.repeat(np.arange(SOW), [3, 3, 5, 3, 3, 2, 1])  # each as often as it is to be used
_SHIFTS = np.array([0, 0, 0, 0, 0, 0, -1, -1, -1, 1, 1, -2, 2, 3, -3, 4])


@helper
def _choose_function(tree: Tree, form: Form, node: int, chance: float, rng: Generator) -> None:
    size = form.ends[node] - node
    function = JOIN if rng.random() >= chance else REPEAT if rng.random() < 0.55 else RHYTHM
    kept = size if rng.random() < 0.4 else 1 + below(size, rng)
    tree[node, 0, FUNCTION] = function
    tree[node, 0, SHIFT] = _SHIFTS[below(len(_SHIFTS), rng)] if function == REPEAT else 0
    tree[node, 0, KEPT] = kept if rng.random() < 0.85 else -kept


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


@kernel
def _vary(tree: Tree, mate: Tree, operator: int, form: Form, sources: Ints, soil: Soil, rng: Generator) -> None:
    find_sources(tree, form, sources)
    first, end = (0, len(tree)) if operator == SOW else _choose_subtree(form, sources, rng)
    if operator == CROSS:
        _graft(tree, mate, form, first, end)
    elif operator == NEW_FUNCTION and len(form.nodes):
        node = form.nodes[int(len(form.nodes) * rng.random() ** 2)]
        _choose_function(tree, form, node, 0.75, rng)
        first, end = node, node
    elif operator in (REGROW, SOW):
        for node in range(first + 1, end):
            _choose_function(tree, form, node, 0.1 if form.ends[node] - node < 3 else 0.4, rng)
    elif operator in (NUDGE, TRANSPOSE):
        shift = (1 + (rng.random() < 0.3)) * (1 if rng.random() < 0.5 else -1)
        chosen = 1 + below(tree[first, 0, COUNT], rng)
        for beat in range(first, end):
            for slot in range(1, tree[beat, 0, COUNT] + 1):
                if form.pitch_free[beat] and (operator == TRANSPOSE or (beat == first and slot == chosen)):
                    tree[beat, slot, DEGREE] = within_degrees(tree[beat, slot, DEGREE] + shift)
                    tree[beat, slot, RAISED] = 0
    find_sources(tree, form, sources)
    new_rhythm, new_pitches = operator in (REGROW, NEW_RHYTHM, SOW), operator in (REGROW, NEW_PITCHES, SOW)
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
            trees = self._varied(trees, np.full(count, SOW), rng)
        else:
            trees = self.offspring(np.repeat(self.phrase[None], count, axis=0), rng)
        trees[:, 0, 0, IDEAL] = np.arange(count)
        return trees

    def offspring(self, parents: Tree, rng: Generator) -> Tree:
        return self._varied(parents, rng.choice(_OPERATORS, len(parents)), rng)
