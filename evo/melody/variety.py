"""Choosing loops that are clearly different from one another."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from evo.melody.line import Line
from evo.search.individuals import Floats, Indices
from evo.search.selection import different

CLEARLY_DIFFERENT = 0.7  # the share of their notes and figures that two loops do not have in common


def _traits(line: Line) -> set[tuple[int, ...]]:
    """Each note in its place, and each figure of four notes wherever it is and at whatever pitch."""
    onsets, pitches = line["onset"], line["pitch"]
    moves = (np.diff(onsets) * 256 + np.diff(pitches)).tolist()
    return {*zip(onsets.tolist(), pitches.tolist(), strict=True), *zip(moves, moves[1:], moves[2:], strict=False)}


def _choose(loops: list[set[tuple[int, ...]]], count: int) -> Indices:
    columns: dict[tuple[int, ...], int] = {}
    indices = [columns.setdefault(trait, len(columns)) for traits in loops for trait in traits]
    sizes = np.array([len(traits) for traits in loops])
    has = csr_array((np.ones(len(indices)), indices, np.cumsum([0, *sizes])))

    def gaps(index: int) -> Floats:
        apart: Floats = 1 - 2 * (has @ has[[index]].toarray()[0]) / (sizes + sizes[index])
        return apart

    return different(gaps, count, CLEARLY_DIFFERENT)


def different_loops(lines: Iterable[Line], preferred: int, count: int) -> Indices:
    """The earliest that stand apart: from the first `preferred`, if those are enough. No two are the same."""
    traits = map(_traits, lines)
    loops = list(islice(traits, preferred))
    picks = _choose(loops, count)
    return picks if len(picks) == count else _choose([*loops, *traits], count)
