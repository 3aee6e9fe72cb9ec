"""Search methods, behind one ask/tell interface.

GA, NS-GC and NS-LC, and every figure below, are from Masuda and Saito, "Quality Diversity for Synthesizer Sound
Matching" (DAFx 2021). MAP-Elites is from Mouret and Clune (2015).
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from evo.search.individuals import Breeder, Floats, Genomes, Individuals
from evo.search.map import EliteMap, Region, steps_outside
from evo.search.selection import nsga2_order, tournaments

POPULATION = 200
ELITES = 10
NEIGHBOURS = 15
ARCHIVED_EACH_GENERATION = 5
ARCHIVE_SIZE = 1000  # what the paper's 200 generations reach; without a limit, a long search would slow down


class Method(ABC):
    """`ask` for genomes, score them, add them to the map, and `tell` the result.

    A method may be told individuals that it did not ask for. That is how a saved run resumes.
    """

    def __init__(self, breeder: Breeder, elite_map: EliteMap, rng: Generator, *, size: int = POPULATION) -> None:
        self.breeder, self.map, self.rng, self.size = breeder, elite_map, rng, size
        self.population: Individuals | None = None

    def ask(self) -> Genomes:
        if self.population is None:
            return self.breeder.random(self.size, self.rng)
        return self.breeder.offspring(self._parents(self.population), self.rng)

    def tell(self, children: Individuals) -> None:
        self.population = self._survivors(self.population or children[:0], children)

    def _parents(self, population: Individuals) -> Genomes:
        return population.genomes[tournaments(len(population), self.size, self.rng)]

    @abstractmethod
    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        """The next population, fittest first."""


class GeneticAlgorithm(Method):
    """Error alone. Children replace all of their parents but the elites."""

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        return (population[:ELITES] + children).best(self.size)


class NoveltySearch(Method):
    """NS-GC: NSGA-II on error, and on the mean distance across the map to the nearest neighbours."""

    _archive: Floats = np.empty((0, 3))  # rows of place and error

    def _cost(self, errors: Floats, neighbours_errors: Floats) -> Floats:
        return errors

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        from scipy.spatial import KDTree  # a third of a second, which those who only hold a map need not wait for

        everyone = population + children
        if len(everyone) == 1:
            return everyone
        rows = np.column_stack([self.map.places(everyone.descriptors), everyone.errors])
        known = np.vstack([rows, self._archive])
        nearest = range(2, min(NEIGHBOURS + 1, len(known)) + 1)  # the first is oneself
        tree = KDTree(known[:, :2], balanced_tree=False, compact_nodes=False)
        distances, neighbours = tree.query(rows[:, :2], list(nearest))
        self._remember(rows[len(population) :])

        order = nsga2_order(self._cost(everyone.errors, known[neighbours, 2]), -distances.mean(axis=1))
        elite = np.zeros(len(everyone), np.bool_)
        elite[np.argsort(everyone.errors, kind="stable")[:ELITES]] = True
        others_so_far = np.cumsum(~elite[order])
        return everyone[order[elite[order] | (others_so_far <= self.size - ELITES)]]

    def _remember(self, rows: Floats) -> None:
        chosen = rows[self.rng.permutation(len(rows))[:ARCHIVED_EACH_GENERATION]]
        surplus = max(len(self._archive) + len(chosen) - ARCHIVE_SIZE, 0)
        kept = np.delete(self._archive, self.rng.choice(len(self._archive), surplus, replace=False), axis=0)
        self._archive = np.vstack([kept, chosen])


class LocalCompetition(NoveltySearch):
    """NS-LC: in place of error, how many of its neighbours an individual beats."""

    def _cost(self, errors: Floats, neighbours_errors: Floats) -> Floats:
        beaten: Floats = np.sum(neighbours_errors > errors[:, None], axis=1, dtype=np.float64)
        return -beaten


class MapElites(Method):
    """The map is the population, and each of its cells is as likely to breed."""

    def _parents(self, population: Individuals) -> Genomes:
        return population.genomes[self.rng.integers(len(population), size=self.size)]

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        return self.map.elites()


class Focus(MapElites):
    """Only the elites of a region breed, or while it has few, those nearest to it."""

    def __init__(
        self, breeder: Breeder, elite_map: EliteMap, rng: Generator, region: Region, *, size: int = POPULATION
    ) -> None:
        super().__init__(breeder, elite_map, rng, size=size)
        self._region = region

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        elites = self.map.elites()
        outside = steps_outside(self._region, self.map.cells(elites.descriptors))
        return elites[outside <= np.sort(outside)[:ELITES][-1]]


class Crowding(Method):
    """Deterministic crowding (Mahfoud, 1992): a child competes with its own parent alone, so no lineage takes over."""

    def _parents(self, population: Individuals) -> Genomes:
        return population.genomes

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        """Each lineage keeps its place."""
        if not population:
            return children[np.arange(len(children))]  # a copy, since it will be changed in place
        better = np.flatnonzero(children.errors <= population.errors[: len(children)])
        population[better] = children[better]
        return population


METHODS: dict[str, type[Method]] = {
    "ga": GeneticAlgorithm,
    "ns-gc": NoveltySearch,
    "ns-lc": LocalCompetition,
    "map-elites": MapElites,
}
