"""The tree genotype: grow and full initialisation, subtree crossover and subtree mutation."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evo.jit import helper, kernel
from evo.melody.thesis.genomes import EMPTY, GENE, JOIN, Rows
from evo.melody.thesis.settings import Thesis

DEPTH, HEIGHT, END = range(3)  # a shape has these rows, and a column for each node; END is just past its subtree


@helper
def _grow(tree: Rows, height: int, branching: float, terminals: int, rng: Generator) -> int:
    """Write a random tree of at most this height, and return its size."""
    size, level = 0, height
    waiting = 0  # a bit for each level at which a right child is still to be written
    while True:
        if level and rng.random() < branching:
            tree[size] = JOIN
            level -= 1
            waiting |= 1 << level
        else:
            tree[size] = int(rng.random() * terminals)
            if not waiting:
                return size + 1
            while not waiting >> level & 1:
                level += 1
            waiting ^= 1 << level
        size += 1


@helper
def _survey(tree: Rows, shape: Rows) -> None:
    size = len(tree)
    while tree[size - 1] == EMPTY:
        size -= 1
    for node in range(size - 1, -1, -1):
        if tree[node] == JOIN:
            right = shape[END, node + 1]
            shape[HEIGHT, node] = 1 + max(shape[HEIGHT, node + 1], shape[HEIGHT, right])
            shape[END, node] = shape[END, right]
        else:
            shape[HEIGHT, node], shape[END, node] = 0, node + 1
    shape[DEPTH, 0] = 0
    for node in range(size):
        if tree[node] == JOIN:
            shape[DEPTH, node + 1] = shape[DEPTH, shape[END, node + 1]] = shape[DEPTH, node] + 1


@helper
def _pick(shape: Rows, deepest: int, tallest: int, function_share: float, rng: Generator) -> int:
    """A node within both limits: a function or a terminal by chance, or the other kind if none of that one fits."""
    function = rng.random() < function_share
    while True:
        fitting = 0
        for node in range(shape[END, 0]):
            fitting += _fits(shape, node, deepest, tallest, function)
        if fitting:
            break
        function = not function
    node, skip = -1, int(rng.random() * fitting)
    while skip >= 0:
        node += 1
        skip -= _fits(shape, node, deepest, tallest, function)
    return node


@helper
def _fits(shape: Rows, node: int, deepest: int, tallest: int, function: bool) -> int:
    height = shape[HEIGHT, node]
    return int((shape[DEPTH, node] <= deepest) & (height <= tallest) & ((height > 0) == function))


@helper
def _graft(child: Rows, parent: Rows, start: int, end: int, branch: Rows) -> None:
    """Make `child` the parent with a branch in place of its nodes from `start` to `end`."""
    for node in range(len(branch)):
        child[start + node] = branch[node]
    for node in range(start + len(branch), len(child)):
        source = node + end - start - len(branch)
        child[node] = parent[source] if source < len(parent) else EMPTY


@kernel
def _plant(trees: Rows, depth: int, branching: float, terminals: int, rng: Generator) -> None:
    for row in range(len(trees)):
        _grow(trees[row], depth, branching, terminals, rng)


@kernel
def _cross(children: Rows, parents: Rows, rate: float, depth: int, function_share: float, rng: Generator) -> None:
    hers, his = np.empty((3, parents.shape[1]), GENE), np.empty((3, parents.shape[1]), GENE)
    for row in range(0, len(parents) - 1, 2):
        if rng.random() < rate:
            mother, father = parents[row], parents[row + 1]
            _survey(mother, hers)
            _survey(father, his)
            given = _pick(hers, depth, depth, function_share, rng)
            # One always fits: any node that is as deep as hers, or else any leaf.
            taken = _pick(his, depth - hers[HEIGHT, given], depth - hers[DEPTH, given], function_share, rng)
            _graft(children[row], mother, given, hers[END, given], father[taken : his[END, taken]])
            _graft(children[row + 1], father, taken, his[END, taken], mother[given : hers[END, given]])


@kernel
def _mutate(
    trees: Rows, rate: float, depth: int, function_share: float, branching: float, terminals: int, rng: Generator
) -> None:
    shape, branch = np.empty((3, trees.shape[1]), GENE), np.empty(trees.shape[1], GENE)
    for row in range(len(trees)):
        if rng.random() < rate:
            _survey(trees[row], shape)
            node = _pick(shape, depth, depth, function_share, rng)
            size = _grow(branch, depth - shape[DEPTH, node], branching, terminals, rng)
            _graft(trees[row], trees[row].copy(), node, shape[END, node], branch[:size])


@dataclass(frozen=True)
class TreeBreeder:
    thesis: Thesis

    def random(self, count: int, rng: Generator) -> Rows:
        thesis = self.thesis
        trees = np.full((count, 2 ** (thesis.max_depth + 1) - 1), EMPTY, GENE)
        _plant(trees, thesis.max_depth, float(thesis.branching), thesis.terminals, rng)
        return trees

    def offspring(self, parents: Rows, rng: Generator) -> Rows:
        thesis, children = self.thesis, parents.copy()
        limits = thesis.max_depth, float(thesis.function_share)  # an int would compile the kernels anew
        _cross(children, parents, float(thesis.crossover_rate), *limits, rng)
        _mutate(children, float(thesis.mutation_rate), *limits, float(thesis.branching), thesis.terminals, rng)
        return children
