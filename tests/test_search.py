"""The methods, the map and the limits, on a toy problem."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from evo.search import methods
from evo.search.individuals import Individuals
from evo.search.loop import Limits, Search
from evo.search.map import Axis, EliteMap
from evo.search.methods import METHODS
from evo.search.selection import different
from evo.search.vectors import VectorBreeder
from evo.sound import settings

AXES = Axis("a", 0, 1), Axis("b", 0, 1), Axis("c", 0.01, 1, logarithmic=True)


def bowl(genes):
    """Its descriptors are means, so chance alone stays near the middle of the map."""
    descriptors = genes.reshape(len(genes), 3, -1).mean(axis=2)
    return np.square(genes - 0.3, dtype=float).sum(axis=1), descriptors


def start(name, breeder=None):
    return Search(METHODS[name](breeder or VectorBreeder(18), EliteMap(AXES, "ab"), np.random.default_rng(0)))


def finish(search, evaluate=bowl, **limits):
    generations = list(search.generations(evaluate, Limits(**limits)))
    return sum(generations[1:], generations[0])


def metrics(search):
    return search.method.map.metrics(search.method.map.elites().errors)


def test_the_command_line_offers_every_method():
    assert tuple(METHODS) == settings.METHODS[1:-1]


@pytest.mark.parametrize("name", METHODS)
def test_every_method_beats_chance_and_never_loses_its_best(name):
    search = start(name)
    for _ in search.generations(bowl, Limits(evaluations=10_000)):
        assert search.method.population.errors.min() == search.method.map.best_error
    assert search.method.map.best_error < bowl(np.random.default_rng(0).random((10_000, 18)))[0].min() * 0.75


def test_novelty_explores_as_the_paper_found():
    searches = [start(name) for name in ("ga", "ns-gc", "ns-lc")]
    for search in searches:
        finish(search, evaluations=12_000)
        assert len(search.method.population) == 200
    ga, ns_gc, ns_lc = map(metrics, searches)
    assert ga.coverage < ns_gc.coverage
    assert ga.uniformity < ns_gc.uniformity < ns_lc.uniformity


def test_the_novelty_archive_stops_growing(monkeypatch):
    monkeypatch.setattr(methods, "ARCHIVE_SIZE", 22)
    search = start("ns-gc")
    sizes = [len(search.method._archive) for _ in search.generations(bowl, Limits(evaluations=1200))]
    assert sizes == [5, 10, 15, 20, 22, 22]


@pytest.mark.parametrize("name", METHODS)
def test_genomes_may_be_objects(name):
    class Words:
        def random(self, count, rng):
            return np.full(count, "", object)

        def offspring(self, parents, rng):
            return parents + rng.choice(np.array(["x", "y"], object), len(parents))

    def evaluate(words):
        counts = np.array([[word.count("x"), word.count("y"), len(word)] for word in words], np.float32)
        return 1 / (1 + counts[:, 0].astype(float)), counts / 10

    search = start(name, Words())
    finish(search, evaluate, evaluations=1600)
    assert search.method.map.elites().best().genomes[0].count("x") >= 5


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("count", [1, 2, 17, 450])
def test_exactly_the_evaluations_asked_for_in_each_sitting(name, count):
    search = start(name)
    found = finish(search, evaluations=count) + finish(search, evaluations=count)
    assert found.serials.tolist() == list(range(2 * count))


def test_stops_on_time(monkeypatch):
    clock = iter(range(100))
    monkeypatch.setattr("time.perf_counter", lambda: next(clock))
    search = start("ga")
    assert len(finish(search, seconds=3)) == 600
    assert search.seconds == 3


def test_stops_when_it_no_longer_improves():
    errors = iter([9, 8, 7, 6.99, 6.98, 6.97, 1])
    found = finish(start("ga"), lambda genes: (np.full(len(genes), next(errors), float), genes[:, :3]), patience=600)
    assert len(found) == 6 * 200


def test_every_individual_counts_on_every_pair_of_axes():
    search = start("ns-gc")
    everyone, elite_map = finish(search, evaluations=3000), search.method.map
    for pair in [*combinations("abc", 2), ("c", "a")]:
        elite_map.shown = pair
        best = {}
        for cell, error in zip(map(tuple, elite_map.cells(everyone.descriptors)), everyone.errors, strict=True):
            best[cell] = min(error, best.get(cell, np.inf))
        elites = elite_map.elites()
        assert dict(zip(map(tuple, elite_map.cells(elites.descriptors)), elites.errors, strict=True)) == best
        assert np.array_equal(elites.genomes, everyone.genomes[elites.serials])


def test_metrics_follow_the_papers_formulas():
    elite_map = EliteMap(AXES, "ab")
    assert len(elite_map.elites()) == len(elite_map.all_elites()) == 0
    descriptors = np.float32([[0, 0, 1], [-5, 0.04, 1], [0.5, 0.5, 1], [1, 7, 1]])
    elite_map.add(Individuals(np.arange(4), np.zeros(4), np.array([4, 2, 0.5, 10]), descriptors))
    found = elite_map.metrics(elite_map.elites().errors)
    assert elite_map.cells(descriptors).tolist() == [[0, 0], [0, 0], [10, 10], [19, 19]]
    assert (found.coverage, found.qd_score) == pytest.approx((3 / 400, 1 / 2 + 2 + 1 / 10))
    assert found.uniformity == pytest.approx(1 - jensenshannon([2, 1, 1] + [0] * 397, [1] * 400, base=2) ** 2)


def test_a_selection_prefers_the_earliest_but_skips_near_copies():
    places = np.array([0, 0.01, 1, 1, 2, 0.1])
    assert different(lambda index: abs(places - places[index]), 3, 0.15).tolist() == [0, 2, 4]
    assert different(lambda index: abs(places - places[index]), 32, 0.15).tolist() == [0, 1, 2, 4, 5]
