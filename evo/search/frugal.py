"""A search for when evaluations are slow: it breeds many, and tries only those that a surrogate finds promising."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evo.search.individuals import Floats, Genomes, Individuals
from evo.search.map import EliteMap, cell_number, cells_at
from evo.search.methods import Method
from evo.search.surrogate import Surrogate
from evo.search.vectors import AnchoredBreeder, Genes

SIZE = 32
MAPPERS = 0.2  # the share of a generation that fills the map, while the rest climb
OPENING = 5  # generations at random
KEPT, LEADERS = 1000, 16  # the population, and those of it that climbers start from
NICHE = 0.22  # how far apart leaders' genes are at first
NARROWING = 1500  # the evaluations in which that falls to 1/e
STALLED, PROGRESS = 400, 0.03  # after so many evaluations with less gain than this, it starts afresh
BEST_KNOWN, LATEST_KNOWN, ELITES_KNOWN = 150, 100, 150  # from which the surrogates learn
BROOD = 12  # children that are guessed at for each that is tried
ROUNDS = 3  # in which the best of a climber's brood breeds again


class Frugal(Method):
    """Besides being told of them, it must `learn` how each child missed.

    The error is a sum of the sizes of misfits. Each of those changes more smoothly than their sum, so they are guessed.
    """

    def __init__(
        self, breeder: AnchoredBreeder, elite_map: EliteMap, rng: Generator, *, size: int, guided: bool
    ) -> None:
        super().__init__(breeder, elite_map, rng, size=size)
        self._vary, self._guided = breeder.offspring, guided
        self._misfits, self._remainders, self._places = (Surrogate(len(breeder.usual)) for _ in range(3))
        self._start_afresh()

    def _start_afresh(self) -> None:
        """The map keeps what was found."""
        self._known: list[tuple[float, Genes, NDArray[np.float32]]] = []
        self.population, self._random_left = None, OPENING
        self._told, self._record, self._recorded_at = 0, math.inf, 0

    def learn(self, genes: Genes, errors: Floats, misfits: NDArray[np.float32]) -> None:
        known = [*self._known, *zip(errors.tolist(), genes, misfits, strict=True)]
        self._known = sorted(known[:-LATEST_KNOWN], key=lambda one: one[0])[:BEST_KNOWN] + known[-LATEST_KNOWN:]

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        if not population and self._random_left == OPENING:  # it was given patches to start from
            self._random_left = 0
        self._told += len(children)
        if children.errors.min() < self._record * (1 - PROGRESS):
            self._record, self._recorded_at = children.errors.min(), self._told
        return (population + children).best(KEPT)

    def _leaders(self, genes: Genes) -> Genes:
        """The best of each niche, so that no early find takes over."""
        free, chosen = np.ones(len(genes), np.bool_), list[int]()
        while len(chosen) < LEADERS and free.any():
            chosen.append(int(free.argmax()))
            free &= abs(genes - genes[chosen[-1]]).mean(axis=1) > NICHE * math.exp(-self._told / NARROWING)
        return genes[chosen]

    def _screened(self, parents: Genes, mates: Genes, cost: Callable[[Genes], Floats], rounds: int) -> Genes:
        for turn in range(rounds):
            brood = self._vary(parents.repeat(BROOD, axis=0), self.rng, mates)
            if turn:
                brood[::BROOD] = parents
            parents = brood[np.arange(len(parents)) * BROOD + cost(brood).reshape(-1, BROOD).argmin(axis=1)]
        return parents

    def _error_guesser(self) -> Callable[[Genes], Floats]:
        errors, genes, misfits = map(np.array, zip(*self._known, strict=True))
        self._misfits.fit(genes, misfits)
        self._remainders.fit(genes, (errors - abs(misfits).sum(axis=1))[:, None])
        return lambda genes: abs(self._misfits(genes)).sum(axis=1) + self._remainders(genes)[:, 0]

    def _shortfall_guesser(self, elites: Individuals) -> Callable[[Genes], Floats]:
        """By how much a child would fail to take the cell that it falls in."""
        some, held = elites[self.rng.permutation(len(elites))[:ELITES_KNOWN]], np.array(self.map.grid(elites))
        held = np.log1p(np.where(held < 0, elites.errors.max(), held))
        self._places.fit(some.genomes, np.column_stack([self.map.places(some.descriptors), np.log1p(some.errors)]))

        def shortfall(genes: Genes) -> Floats:
            guesses = self._places(genes)
            return np.asarray(guesses[:, 2] - held[cell_number(*cells_at(guesses[:, :2]).T)])

        return shortfall

    def ask(self) -> Genomes:
        if self._told - self._recorded_at > STALLED:
            self._start_afresh()
        if self._random_left or not self.population:
            self._random_left = max(self._random_left - 1, 0)
            return self.breeder.random(self.size, self.rng)
        elites, leaders = self.map.elites(), self._leaders(self.population.genomes)
        mappers = self.rng.choice(elites.genomes, math.ceil(MAPPERS * self.size))
        climbers = leaders[(self.rng.random(self.size - len(mappers)) ** 2 * len(leaders)).astype(np.intp)]
        mates = np.vstack([leaders, self.rng.choice(self.population.genomes[:200], len(leaders))])
        if not self._guided or len(self._known) < self.size:
            return np.vstack([self._vary(climbers, self.rng, mates), self._vary(mappers, self.rng, elites.genomes)])
        return np.vstack(
            [
                self._screened(climbers, mates, self._error_guesser(), ROUNDS),
                self._screened(mappers, elites.genomes, self._shortfall_guesser(elites), 1),
            ]
        )
