"""Choosing what to show and export, by the true engine's scores."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from evo.search.individuals import Floats, Individuals
from evo.search.map import Axis, EliteMap, Metrics, cell_number, winners
from evo.search.selection import different
from evo.sound.scoring import Scorer

SELECTION = 32
RUNNERS_UP = 32  # the best from the other grids, which an estimate's error may have kept out of the shown one
CLEARLY_DIFFERENT = 0.15  # on the scale of the loudness error
BEST = "Best match"
CONTRASTS = {"Purer": ("flatness", -1), "Noisier": ("flatness", 1), "Brighter": ("centroid", 1)}


@dataclass(frozen=True)
class Results:
    """All individuals here have true errors and patches for genomes, and come best first."""

    confirmed: Individuals
    elites: Individuals
    selection: Individuals  # good and clearly different
    highlights: dict[str, int]  # where the best match, and those of the CONTRASTS that exist, are in the selection
    metrics: Metrics


def _gaps(outlines: NDArray[np.float32], index: int) -> Floats:
    """How far each sound is from one of them."""
    gaps: Floats = 2 * abs(outlines - outlines[index]).sum(axis=1) / ((outlines + outlines[index]).sum(axis=1) + 1e-20)
    return gaps


def _highlights(elites: Individuals, outlines: NDArray[np.float32], axes: tuple[Axis, ...]) -> dict[str, int]:
    """The best elite, and for each contrast the best that lies at least half as far that way as the map reaches."""
    picks = {BEST: 0}
    for label, (name, direction) in CONTRASTS.items():
        column = [axis.name for axis in axes].index(name)
        values = elites.descriptors[:, column]
        places = axes[column].place(values)
        apart = np.all([_gaps(outlines, pick) >= CLEARLY_DIFFERENT for pick in picks.values()], axis=0)
        allowed = np.flatnonzero(apart & (direction * values > direction * values[0]))
        if len(allowed):
            beyond = direction * (places[allowed] - places[0])
            picks[label] = int(allowed[np.argmax(beyond >= beyond.max() / 2)])
    return picks


def candidates(elite_map: EliteMap) -> Individuals:
    """Those that were placed with silence are too faint to offer, unless all are."""
    everyone = (elite_map.elites() + elite_map.all_elites().best(RUNNERS_UP)).distinct()
    return everyone[np.flatnonzero(everyone.descriptors.any(axis=1))] or everyone


def confirm(candidates: Individuals, elite_map: EliteMap, scorer: Scorer) -> Results:
    """The candidates have patches for genomes."""
    errors, outlines = scorer.confirm(candidates.genomes)
    order = np.argsort(errors, kind="stable")
    if outlines.any():
        order = order[outlines[order].any(axis=1)]  # silence is no use to anyone, however it scores
    confirmed, outlines = replace(candidates, errors=errors)[order], outlines[order]
    elites = np.sort(winners(cell_number(*elite_map.cells(confirmed.descriptors).T), confirmed.errors))
    picks = {
        label: elites[pick] for label, pick in _highlights(confirmed[elites], outlines[elites], elite_map.axes).items()
    }
    selection = different(partial(_gaps, outlines), SELECTION, CLEARLY_DIFFERENT, picks.values())
    highlights = {label: selection.tolist().index(pick) for label, pick in picks.items()}
    return Results(
        confirmed, confirmed[elites], confirmed[selection], highlights, elite_map.metrics(confirmed.errors[elites])
    )
