"""Breeding a generation of trees. Every child is whole bars, and obeys the locks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evo.jit import kernel
from evo.melody.growth import LoopOdds
from evo.melody.line import TONIC, Ints
from evo.melody.operators import GROW_ALL, OPERATORS, graft, vary
from evo.melody.tree import COUNT, DEGREE, IDEAL, RAISED, Form, Tree

SLOTS = 6  # notes that a beat has room for, unless a phrase needs more


@kernel
def _restore_pitches(tree: Tree, parent: Tree, form: Form, in_bar: int) -> bool:
    """Where pitches are locked, give each bar the parent's in their order. Fails if a bar has gained or lost notes."""
    for start in range(0, len(tree), in_bar):
        surplus = loose = 0
        for beat in range(start, start + in_bar):
            loose += form.rhythm_free[beat] and not form.pitch_free[beat]
            surplus += tree[beat, 0, COUNT] - parent[beat, 0, COUNT]
        if not loose:
            continue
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
def _breed(children: Tree, parents: Tree, operators: Ints, form: Form, odds: LoopOdds, rng: Generator) -> None:
    """The children start as copies of the parents."""
    sources = np.empty((parents.shape[1], 2), np.int64)
    for index in range(len(parents)):
        child, parent = children[index], parents[index]
        for _ in range(8):
            vary(child, parents[min(index ^ 1, len(parents) - 1)], operators[index], form, sources, odds, rng)
            if _restore_pitches(child, parent, form, len(odds.rhythm)):
                break
            graft(child, parent, form, 0, len(child))


@dataclass(frozen=True)
class TreeBreeder:
    form: Form
    odds: LoopOdds
    phrase: Tree | None = None  # if given, every lineage starts from it

    def _varied(self, parents: Tree, operators: Ints, rng: Generator) -> Tree:
        children = parents.copy()
        _breed(children, parents, operators, self.form, self.odds, rng)
        return children

    def random(self, count: int, rng: Generator) -> Tree:
        """The nth is judged by the nth ideal."""
        if self.phrase is None:
            trees = np.zeros((count, len(self.form.stops), 1 + SLOTS, 4), np.int16)
            trees[:, :, 1:, DEGREE] = TONIC
        else:
            trees = np.repeat(self.phrase[None], count, axis=0)
        trees[:, 0, 0, IDEAL] = np.arange(count)
        return self._varied(trees, np.full(count, GROW_ALL), rng) if self.phrase is None else self.offspring(trees, rng)

    def offspring(self, parents: Tree, rng: Generator) -> Tree:
        return self._varied(parents, rng.choice(OPERATORS, len(parents)), rng)
