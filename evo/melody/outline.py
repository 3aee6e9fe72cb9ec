"""A tree in words, such as (answer (join [1 2] [3]) (join = [5,]))."""

from typing import NamedTuple

import numpy as np

from evo.melody.line import TONIC
from evo.melody.tree import COUNT, DEGREE, FUNCTION, OWN, RAISED, SHIFT, Form, Tree, find_sources


def _leaf(beat: Tree) -> str:
    """Degrees from 1 for the tonic, with ' and , for the octaves above and below."""
    words = []
    for note in beat[1 : 1 + beat[0, COUNT]].tolist():
        octave, step = divmod(note[DEGREE] - TONIC, 7)
        words.append("#" * note[RAISED] + str(step + 1) + "'" * octave + "," * -octave)
    return f"[{' '.join(words)}]"


def _function(node: Tree) -> str:
    name = ("join", "transpose" if node[SHIFT] else "repeat", "rhythm", "answer")[node[FUNCTION]]
    return f"{name}{node[SHIFT]:+d}" if node[SHIFT] else name


class Branch(NamedTuple):
    """It spans some beats. An = stands for those that a function above them has copied."""

    word: str
    first: int
    end: int
    halves: tuple["Branch", ...] = ()

    def __str__(self) -> str:
        return f"({self.word} {self.halves[0]} {self.halves[1]})" if self.halves else self.word


def branches(tree: Tree, form: Form) -> Branch:
    sources = np.empty((len(tree), 2), np.int64)
    find_sources(tree, form, sources)
    splits = {(form.firsts[node], form.ends[node]): int(node) for node in form.nodes}

    def branch(first: int, end: int) -> Branch:
        if (sources[first:end, 1] != OWN).all():
            return Branch("=", first, end)
        if end - first == 1:
            return Branch(_leaf(tree[first]), first, end)
        node = splits[first, end]
        name = _function(tree[node, 0]) if node in sources[node:end] else "join"
        return Branch(name, first, end, (branch(first, node), branch(node, end)))

    return branch(0, len(tree))


def outline(tree: Tree, form: Form) -> str:
    return str(branches(tree, form))
