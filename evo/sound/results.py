"""Choosing what to show and export, by the true engine's scores."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evo.search.individuals import Indices, Individuals
from evo.search.map import SIDE, EliteMap, Metrics, winners
from evo.sound.scoring import Scorer

SELECTION = 32
RUNNERS_UP = 32  # the best from the other grids, which an estimate's error may have kept out of the shown one
CLEARLY_DIFFERENT = 0.15  # on the scale of the loudness error


@dataclass(frozen=True)
class Results:
    """All individuals here have true errors and patches for genomes, and come best first."""

    confirmed: Individuals
    elites: Individuals
    selection: Individuals  # good and clearly different
    metrics: Metrics


def different(outlines: NDArray[np.float32], count: int) -> Indices:
    """The first `count` sounds that each stand apart from those before. The bar drops until there are enough."""
    nearest = np.full(len(outlines), np.inf)
    chosen: list[int] = []
    bar = CLEARLY_DIFFERENT
    sizes = outlines.sum(axis=1)
    while len(chosen) < count and nearest.max() > 0:
        while nearest.max() < bar:
            bar *= 0.8
        chosen.append(int(np.argmax(nearest >= bar)))
        gaps = np.abs(outlines - outlines[chosen[-1]]).sum(axis=1)
        nearest = np.minimum(nearest, 2 * gaps / (sizes + sizes[chosen[-1]] + 1e-20))
    return np.sort(chosen)


def candidates(elite_map: EliteMap) -> Individuals:
    return (elite_map.elites() + elite_map.all_elites().best(RUNNERS_UP)).distinct()


def confirm(candidates: Individuals, elite_map: EliteMap, scorer: Scorer) -> Results:
    """The candidates have patches for genomes."""
    errors, outlines = scorer.confirm(candidates.genomes)
    order = np.argsort(errors, kind="stable")
    confirmed = replace(candidates, errors=errors)[order]
    across, up = elite_map.cells(confirmed.descriptors).T
    elites = confirmed[winners(across * SIDE + up, confirmed.errors)].best()
    selection = confirmed[different(outlines[order], SELECTION)]
    return Results(confirmed, elites, selection, elite_map.metrics(elites.errors))
