"""The search for slow evaluations, on a cheap problem that has the same shape."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from evo.search.frugal import Frugal
from evo.search.loop import Limits, Search
from evo.search.map import Axis, EliteMap
from evo.search.surrogate import Surrogate
from evo.search.vectors import AnchoredBreeder

GENES = 12


def searched(guided, seed):
    rng, elite_map = np.random.default_rng(seed), EliteMap([Axis("a", 0, 1), Axis("b", 0, 1)], ["a", "b"])
    mixing, goal = rng.standard_normal((GENES, 20)) * (np.arange(GENES) < 7)[:, None], rng.random(GENES)
    method = Frugal(AnchoredBreeder(np.full(GENES, 0.5, np.float32)), elite_map, rng, size=16, guided=guided)

    def evaluate(genes):
        misfits = np.float32(np.tanh((genes - goal) @ mixing) / 20)
        method.learn(genes, errors := abs(misfits).sum(axis=1, dtype=float), misfits)
        return errors, genes[:, -2:]

    for _ in Search(method).generations(evaluate, Limits(evaluations=480)):
        pass
    return elite_map.best_error, len(elite_map.elites())


def test_the_surrogate_gets_further_on_the_same_evaluations():
    guided, unguided = (np.mean([searched(guided, seed) for seed in range(3)], axis=0) for guided in (True, False))
    assert guided[0] < 0.6 * unguided[0]
    assert guided[1] > 0.9 * unguided[1]


def test_a_surrogate_learns_which_genes_matter_and_takes_repeats_and_constants():
    rng, surrogate = np.random.default_rng(0), Surrogate(GENES)
    known, new = rng.random((2, 80, GENES))
    for _ in range(30):
        surrogate.fit(known, np.sin(6 * known[:, :1]))
    assert abs(surrogate(new) - np.sin(6 * new[:, :1])).mean() < 0.03
    surrogate.fit(known[[0] * 5], np.ones((5, 1)))
    assert (surrogate(new) == 1).all()


@given(arrays(np.float32, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.floats(0, 1, width=32)))
def test_children_are_genes_and_their_parents_are_left_alone(parents):
    before, rng, breeder = parents.copy(), np.random.default_rng(0), AnchoredBreeder(parents[0])
    for children in breeder.offspring(parents, rng), breeder.random(len(parents), rng):
        assert (children.shape, children.dtype) == (parents.shape, np.float32)
        assert 0 <= children.min() <= children.max() <= 1
    assert (parents == before).all()
