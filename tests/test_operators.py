"""Variation and selection, against DEAP's."""

import random

import numpy as np
import pytest
from deap import base, tools
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import ks_2samp

from evo.search.selection import nsga2_order, pareto_fronts, tournaments
from evo.search.vectors import VectorBreeder

DRAWS = 20_000


def rng(seed=0):
    return np.random.default_rng(seed)


@given(arrays(np.float32, (7, 5), elements=st.floats(0, 1, width=32)), st.integers(0, 1000))
def test_children_stay_in_bounds_and_leave_their_parents_alone(parents, seed):
    before = parents.copy()
    children = VectorBreeder(5, crossover_rate=1, mutation_rate=0.5).offspring(parents, rng(seed))
    assert children.shape == parents.shape
    assert ((children >= 0) & (children <= 1)).all()
    assert np.array_equal(parents, before)


@pytest.mark.parametrize("pair", [(0.25, 0.5), (0.96875, 0.0625)])
def test_children_are_distributed_as_deaps(pair):
    random.seed(0)
    theirs = []
    for _ in range(DRAWS):
        mates = [pair[0]], [pair[1]]
        if random.random() < 0.75:
            tools.cxSimulatedBinaryBounded(*mates, 5, 0, 1)
        theirs.append([tools.mutPolynomialBounded(mate, 5, 0, 1, 0.05)[0][0] for mate in mates])
    ours = VectorBreeder(1).offspring(np.tile(np.float32(pair), DRAWS)[:, None], rng()).reshape(-1, 2)
    assert ks_2samp(ours, theirs).statistic.max() < 0.02


@pytest.mark.parametrize("gene", [0.0625, 0.5, 0.875])
def test_mutation_is_distributed_as_deaps(gene):
    random.seed(0)
    (theirs,) = tools.mutPolynomialBounded([gene] * DRAWS, 5, 0, 1, 1)
    ours = VectorBreeder(1, crossover_rate=0, mutation_rate=1).offspring(np.full((DRAWS, 1), gene, np.float32), rng())
    assert ks_2samp(ours[:, 0], theirs).statistic < 0.02


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
def test_a_front_is_one_past_the_worst_front_that_beats_it(points):
    fronts = pareto_fronts(*np.array(points, float).T)
    for point, front in zip(points, fronts, strict=True):
        beaten_by = [f for p, f in zip(points, fronts, strict=True) if p != point and all(np.less_equal(p, point))]
        assert front == max(beaten_by, default=-1) + 1


@pytest.mark.parametrize("seed", range(5))
def test_the_survivors_are_deaps(seed):
    class Costs(base.Fitness):
        weights = (-1, -1)

    class Point:
        def __init__(self, index, costs):
            self.index, self.fitness = index, Costs(tuple(costs))

    costs = rng(seed).random((400, 2)) * [30, 0.1]
    theirs = tools.selNSGA2([Point(*entry) for entry in enumerate(costs)], 200)
    ours = nsga2_order(*costs.T)[:200]
    assert len(set(ours) ^ {point.index for point in theirs}) <= 2  # the two ends of a front tie


def test_the_best_wins_both_its_tournaments_and_the_worst_none():
    wins = np.bincount(tournaments(200, 200, rng()), minlength=200)
    assert (wins[0], wins[-1], wins.sum()) == (2, 0, 200)
