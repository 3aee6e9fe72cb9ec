"""The search for one target, and the ways in which a musician can steer it. It knows no file."""

import time
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from evo.notes import note_hertz
from evo.search.individuals import Individuals
from evo.search.loop import Limits, Search
from evo.search.map import Axis, EliteMap
from evo.search.methods import METHODS, Focus
from evo.search.vectors import VectorBreeder
from evo.sound.descriptors import PAPER_AXES, fitted_axes
from evo.sound.scoring import Scorer
from evo.sound.settings import UNSTEERED, Settings, Steering
from evo.sound.target import Target
from evo.store import SavedSearch
from evo.synths.dx7.synth import DX7
from evo.synths.synth import Patches, Space

SYNTHS = {"dx7": DX7}


def _space(scorer: Scorer) -> Space:
    return scorer.synth.spaces[scorer.settings.space](scorer.target.key, scorer.target.pitched)


def ready_scorer(target: Target, settings: Settings, jobs: int) -> Scorer:
    """With its kernels loaded, so that no compiling counts as searching."""
    scorer = Scorer(SYNTHS[settings.synth], target, settings, jobs)
    space = _space(scorer)
    scorer.estimate(space.decode(np.ones((1, space.size), np.float32)))
    return scorer


def axes_for(scorer: Scorer) -> tuple[Axis, ...]:
    target = scorer.target
    axes = fitted_axes(scorer.target_descriptors, note_hertz(target.key) if target.pitched else 0)
    return PAPER_AXES + axes[len(PAPER_AXES) :] if scorer.settings.space.startswith("paper") else axes


class Matcher:
    def __init__(self, scorer: Scorer, saved: SavedSearch, steering: Steering = UNSTEERED) -> None:
        self.scorer, self.target, self.settings = scorer, scorer.target, scorer.settings
        self.space = _space(scorer)
        self.map = EliteMap(saved.axes, self.settings.axes)
        breeder, rng = VectorBreeder(self.space.size), np.random.default_rng([self.settings.seed, saved.evaluations])
        if steering.focus:
            self.search = Search(Focus(breeder, self.map, rng, steering.focus), saved.evaluations, saved.seconds)
        else:
            self.search = Search(
                METHODS[self.settings.method](breeder, self.map, rng), saved.evaluations, saved.seconds
            )
        # Children inherit what no gene spells, such as a parent's keyboard scaling.
        inherited = {index: value for index, value in enumerate(steering.parent) if index not in self.space.searched}
        self._held = inherited | dict(steering.locks)
        if saved.elites:
            self._adopt(saved.elites)
            self.map.visits[:] = saved.visits

    def _holding(self, patches: Patches) -> Patches:
        patches[:, list(self._held)] = list(self._held.values())
        return patches

    def _decode(self, genes: NDArray[np.float32]) -> Patches:
        return self._holding(self.space.decode(genes))

    def _adopt(self, found: Individuals) -> None:
        spelt = replace(found, genomes=self.space.encode(found.genomes))
        self.map.add(spelt)
        self.search.method.tell(spelt)

    def seed(self, patches: Patches) -> Individuals:
        """Start from these, and not from random ones. They enter the map exactly, whatever genes can spell."""
        patches = self._holding(patches.copy())
        found = Individuals(self.search.evaluations + np.arange(len(patches)), patches, *self.scorer.estimate(patches))
        self._adopt(found)
        self.search.evaluations += len(found)
        return found

    def reporting(self, limits: Limits, every: float, report: Callable[[Individuals], None]) -> Generator[None]:
        """Search, pausing after each generation. Closing the iterator stops early, with all reported.

        `report` is given the new individuals every so many seconds, with patches for genomes.
        """
        batches: list[Individuals] = []

        def flush() -> None:
            if batches:
                found = reduce(add, batches)
                batches.clear()
                report(replace(found, genomes=self._decode(found.genomes)))

        reported_at = -every
        try:
            for found in self.search.generations(lambda genes: self.scorer.estimate(self._decode(genes)), limits):
                batches.append(found)
                if time.monotonic() - reported_at >= every:
                    reported_at = time.monotonic()
                    flush()
                yield
        finally:
            flush()
