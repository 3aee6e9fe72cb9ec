"""A search for when an error can be guessed far more cheaply than it can be measured.

Racers climb from random starts, and the worse half is dropped each time that their age doubles: successive halving
(Jamieson and Talwalkar, 2016), with no end fixed beforehand. Builders knock a part out of the best so far, and climb
again from there. Scouts and wanderers carry what is found across the map.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evo.search.individuals import Breeder, Floats, Genomes, Individuals
from evo.search.map import WHOLE_MAP, EliteMap, Region, cell_number, corners, quality, steps_outside, winners
from evo.search.methods import Method

RUNNERS, MAPPERS = 15, 48  # with the champion, a generation is a whole number of vector lanes
LAP = 400  # steps that a runner takes in a generation
STAGE_AGES = (8, 32)  # laps after which guesses become truer, and slower
HEAT = 0.005  # the share by which a step may typically be worse, and still be taken
BUILDERS, BUILDERS_AFTER = 8, 20  # the most of the runners, and the generations before the first
BUILDING = range(4, 20)  # the ages that a builder runs at
SCOUTS, BLIND_SCOUTS = 40, 16  # of the mappers, and so many if an axis cannot be guessed
PARENTS, BROOD = 96, 11  # from which scouts are chosen
EMPTY = 0.4  # what filling a cell is worth, beyond its own QD-score, as a share of a middling elite's


class Climb(NamedTuple):
    start: NDArray[Any]
    steps: int
    stage: int = 0
    heat: float = 0


class Climber(Breeder, Protocol):
    @property
    def sees(self) -> Collection[str]:
        """The axes on which it can guess where a child falls."""

    def climb(self, climbs: Sequence[Climb], mates: Genomes, rng: Generator) -> tuple[Genomes, Floats]:
        """Where each ends, and a guess at its error that compares with others of its stage."""

    def brood(self, parents: Individuals, count: int, mates: Genomes, rng: Generator) -> Individuals:
        """So many children of each, with guesses for errors and descriptors."""

    def ruined(self, genome: NDArray[Any], rng: Generator) -> NDArray[Any]:
        """With a part drawn afresh."""


@dataclass(frozen=True)
class _Runner:
    genome: NDArray[Any]
    age: int = 0
    builds: bool = False

    @property
    def lap(self) -> Climb:
        stage = bisect_left(STAGE_AGES, self.age + 1)
        return Climb(self.genome, LAP, stage, HEAT / (1 + stage))


class Race(Method):
    """With a `parent`, all racers start from it. With a `region`, no one runs, and only that part is mapped."""

    def __init__(
        self,
        climber: Climber,
        elite_map: EliteMap,
        rng: Generator,
        parent: NDArray[Any] | None = None,
        region: Region | None = None,
    ) -> None:
        super().__init__(climber, elite_map, rng)
        self._climber, self._parent, self._focus = climber, parent, region
        self._runners = [self._racer() for _ in range(RUNNERS)]
        self._records: defaultdict[int, list[float]] = defaultdict(list)  # sorted, of all who reached an age
        self._generation = 0

    def _survivors(self, population: Individuals, children: Individuals) -> Individuals:
        return self.map.elites().best()

    def _racer(self) -> _Runner:
        return _Runner(self.breeder.random(1, self.rng)[0] if self._parent is None else self._parent)

    def _goes_on(self, runner: _Runner, cost: float) -> bool:
        if runner.builds:
            return runner.age in BUILDING
        if runner.age < 2 or runner.age.bit_count() > 1:
            return True
        insort(records := self._records[runner.age], cost)
        return bisect_left(records, cost) < len(records) / 2

    def _newcomer(self, place: int, champion: NDArray[Any]) -> _Runner:
        if place >= BUILDERS or self._generation < BUILDERS_AFTER:
            return self._racer()
        elder = max(self._runners[BUILDERS:], key=lambda runner: runner.age * self.rng.random())
        start = champion if self.rng.random() < 0.6 else elder.genome
        return _Runner(self._climber.ruined(start, self.rng), BUILDING.start, builds=True)

    def _run(self, champion: NDArray[Any]) -> Genomes:
        """One lap for everyone. The champion's is always from the best that has truly been measured."""
        laps = [runner.lap for runner in (*self._runners, _Runner(champion, STAGE_AGES[-1]))]
        ends, costs = self._climber.climb(laps, np.array([lap.start for lap in laps]), self.rng)
        self._generation += 1
        for place, runner in enumerate(self._runners):
            older = replace(runner, genome=ends[place], age=runner.age + 1)
            self._runners[place] = older if self._goes_on(older, costs[place]) else self._newcomer(place, champion)
        return ends

    def _breeders(self, elites: Individuals, count: int) -> Individuals:
        """The elites nearest to random cells, which favours those beside empty ones."""
        low, high = corners(self._focus or WHOLE_MAP)
        places = self.rng.uniform(low - 0.5, high + 0.5, (count, 1, 2))
        return elites[np.square(places - self.map.cells(elites.descriptors)).sum(axis=2).argmin(axis=1)]

    def _scouts(self, elites: Individuals) -> Genomes:
        """The children that seem to add most to the map, no two in one cell."""
        children = self._climber.brood(self._breeders(elites, PARENTS), BROOD, elites.genomes, self.rng)
        cells = self.map.cells(children.descriptors)
        inside = steps_outside(self._focus or WHOLE_MAP, cells) == 0
        children, places = children[inside], cell_number(*cells[inside].T)
        held = np.array(self.map.grid(elites))[places]
        worth = np.where(held < 0, -EMPTY * np.median(quality(elites.errors)), quality(held))
        shortfalls = worth - quality(children.errors)
        best, sighted = winners(places, shortfalls), set(self.map.shown) <= set(self._climber.sees)
        return children.genomes[best[np.argsort(shortfalls[best])[: SCOUTS if sighted else BLIND_SCOUTS]]]

    def ask(self) -> Genomes:
        if not (elites := self.population):
            return self.breeder.random(self.size, self.rng)
        scouts = self._scouts(elites)
        wanderers = self.breeder.offspring(self._breeders(elites, MAPPERS - len(scouts)).genomes, self.rng)
        return np.vstack([scouts, wanderers] if self._focus else [self._run(elites.genomes[0]), scouts, wanderers])
