"""The two fitness functions, from 0 to 1. The excerpt stops before them, so both formulas are reconstructed."""

import math
from collections.abc import Callable

import numpy as np

from evo.melody.thesis.counts import projections, slopes, table_of
from evo.melody.thesis.settings import METRICS, Thesis
from evo.melody.thesis.targets import Targets
from evo.melody.tune import Notes
from evo.search.individuals import Floats, Indices

TOLERANCE = 0.25  # the standard deviation of the Gaussian around a target slope

Fitness = Callable[[Notes, Indices], Floats]
"""For each [start, end) span of some notes, whose pitches are counted from the tonic."""


def _rows(thesis: Thesis) -> Indices:
    return np.array([METRICS.index(metric) for metric in thesis.metrics])


def zipf_fitness(thesis: Thesis, targets: Targets) -> Fitness:
    """The mean over the metrics of a Gaussian around the target's slope."""
    metrics = _rows(thesis)
    wanted = np.array([targets.slope(metric, thesis.usual_notes) for metric in thesis.metrics])
    return lambda notes, spans: np.exp(-0.5 * ((slopes(notes, spans, metrics) - wanted) / TOLERANCE) ** 2).mean(axis=1)


def distribution_fitness(thesis: Thesis, targets: Targets) -> Fitness:
    """The mean over the metrics of the cosine similarity between a melody's counts and the target's."""
    metrics = _rows(thesis)
    pools = [np.array([targets.events[metric], targets.counts[metric]], np.int64) for metric in thesis.metrics]
    most = max(len(events) for events, _ in pools)
    tables = np.array([table_of(events, counts, most) for events, counts in pools])
    norms = np.array([math.hypot(*counts) or 1 for _, counts in pools])
    return lambda notes, spans: (projections(notes, spans, metrics, tables) / norms).mean(axis=1)
