"""A tree in words, such as (answer (join [1 2] [3]) (join = [5,]))."""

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


def outline(tree: Tree, form: Form) -> str:
    """An = stands for beats that a function above them has copied."""
    sources = np.empty((len(tree), 2), np.int64)
    find_sources(tree, form, sources)
    splits = {(form.firsts[node], form.ends[node]): node for node in form.nodes}

    def words(first: int, end: int) -> str:
        if (sources[first:end, 1] != OWN).all():
            return "="
        if end - first == 1:
            return _leaf(tree[first])
        node = splits[first, end]
        name = _function(tree[node, 0]) if node in sources[node:end] else "join"
        return f"({name} {words(first, node)} {words(node, end)})"

    return words(0, len(tree))
