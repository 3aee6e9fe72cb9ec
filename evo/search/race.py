"""A search for when an error can be guessed far more cheaply than it can be measured.

Racers climb from random starts, and the worse half is dropped each time that their age doubles: successive halving
(Jamieson and Talwalkar, 2016), with no end fixed beforehand. Scouts carry what they find across the map.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evo.search.individuals import Breeder, Floats, Genomes, Individuals
from evo.search.map import SIDE, EliteMap, Region, winners
from evo.search.methods import Method

RACERS, SCOUTS, WANDERERS = 15, 40, 8  # with the champion, a generation is a whole number of vector lanes
LAP = 400  # steps that a racer takes in a generation
STAGE_AGES = (8, 32)  # laps after which a racer's guesses become truer, and dearer
HEAT = 0.005
PARENTS, BROOD = 96, 11  # from which the scouts are chosen
EMPTY = 0.4  # what filling a cell is worth, beyond its own QD-score, as a share of a middling elite's


class Climb(NamedTuple):
    start: NDArray[Any]
    steps: int = 0
    stage: int = 0
    heat: float = 0


class Climber(Breeder, Protocol):
    def climb(self, climbs: Sequence[Climb], mates: Genomes, rng: Generator) -> tuple[Genomes, Floats]:
        """Where each ends, and a guess at its error that compares with others of its stage."""

    def brood(self, parents: Individuals, count: int, mates: Genomes, rng: Generator) -> Individuals:
        """So many children of each, with guesses for errors and descriptors."""


@dataclass
class _Racer:
    genome: NDArray[Any]
    age: int = 0

    @property
    def lap(self) -> Climb:
        stage = bisect_left(STAGE_AGES, self.age + 1)
        return Climb(self.genome, LAP, stage, HEAT / (1 + stage))


class Race(Method):
    """With a `parent`, all racers start from it. With a `region`, there are only scouts, and they stay inside."""

    def __init__(
        self,
        climber: Climber,
        elite_map: EliteMap,
        rng: Generator,
        parent: NDArray[Any] | None = None,
        region: Region | None = None,
    ) -> None:
        super().__init__(climber, elite_map, rng)
        self._climber, self._parent, self._region = climber, parent, region
        self._racers: list[_Racer] = []
        self._records: defaultdict[int, list[float]] = defaultdict(list)  # sorted, of all who reached an age

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        return self.map.elites().best()

    def _newcomer(self) -> _Racer:
        return _Racer(self.breeder.random(1, self.rng)[0] if self._parent is None else self._parent)

    def _judged(self, racer: _Racer, cost: float) -> _Racer:
        """Itself, or whoever takes its place."""
        if racer.age < 2 or racer.age.bit_count() > 1:
            return racer
        insort(records := self._records[racer.age], cost)
        return racer if bisect_left(records, cost) < len(records) / 2 else self._newcomer()

    def _breeders(self, elites: Individuals, count: int) -> Individuals:
        """The elites nearest to random cells, which favours those beside empty ones."""
        corners = np.reshape(self._region or (0, 0, SIDE - 1, SIDE - 1), (2, 2))
        places = self.rng.uniform(corners.min(axis=0), corners.max(axis=0) + 1, (count, 1, 2))
        return elites[np.square(places - 0.5 - self.map.cells(elites.descriptors)).sum(axis=2).argmin(axis=1)]

    def _scouts(self, elites: Individuals) -> Genomes:
        """The children that seem to add most to the map."""
        parents = self._breeders(elites, PARENTS)
        children = self._climber.brood(parents, BROOD, elites.genomes, self.rng)
        held = np.array(self.map.grid(elites)).reshape(SIDE, SIDE)
        worth = np.where(held < 0, -EMPTY / max(np.median(elites.errors), 1e-3), 1 / np.maximum(held, 1e-3))
        across, up = self.map.cells(children.descriptors).T
        gains = 1 / np.maximum(children.errors, 1e-3) - worth[up, across]
        best = winners(up * SIDE + across, -gains)
        return children.genomes[best[np.argsort(-gains[best])[:SCOUTS]]]

    def ask(self) -> Genomes:
        if not (elites := self.population):
            return self.breeder.random(self.size, self.rng)
        scouts = self._scouts(elites)
        wanderers = self.breeder.offspring(self._breeders(elites, SCOUTS + WANDERERS - len(scouts)).genomes, self.rng)
        if self._region:
            return np.vstack([scouts, wanderers])
        self._racers = self._racers or [self._newcomer() for _ in range(RACERS)]
        racers = [*self._racers, _Racer(elites.genomes[0], STAGE_AGES[-1])]
        mates = np.array([racer.genome for racer in racers])
        ends, costs = self._climber.climb([racer.lap for racer in racers], mates, self.rng)
        self._racers = [
            self._judged(_Racer(end, racer.age + 1), cost)
            for racer, end, cost in zip(self._racers, ends, costs.tolist(), strict=False)
        ]
        return np.vstack([ends, scouts, wanderers])
