"""The search for one target, and the ways in which a musician can steer it. It knows no file."""

import time
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from evo.notes import note_hertz
from evo.search import frugal
from evo.search.individuals import Floats, Individuals
from evo.search.loop import Limits, Search
from evo.search.map import Axis, EliteMap
from evo.search.methods import METHODS, POPULATION, Focus, Method
from evo.search.race import Race
from evo.search.vectors import AnchoredBreeder, VectorBreeder
from evo.sound.climber import VoiceClimber
from evo.sound.descriptors import PAPER_AXES, fitted_axes
from evo.sound.scoring import Scorer
from evo.sound.settings import DAW_RATE, UNSTEERED, Settings, Steering
from evo.sound.target import Target
from evo.store import SavedSearch
from evo.synths.dx7.spaces import VoiceSpace
from evo.synths.instrument import DX7, Instrument
from evo.synths.synth import Patches

LONGEST_GENERATION = 4  # seconds of rendering, beyond which generations are made smaller


def ready_scorer(target: Target, settings: Settings, jobs: int, instrument: Instrument = DX7) -> Scorer:
    """With its kernels loaded and its hosts started, so that neither counts as searching."""
    scorer = Scorer(instrument, target, settings, jobs)
    voice = scorer.space.decode(np.ones((1, scorer.space.size), np.float32))
    scorer.estimate(instrument.patches(*[instrument.defaults] * jobs) if scorer.synth.slow else voice)
    return scorer


def axes_for(scorer: Scorer) -> tuple[Axis, ...]:
    target = scorer.target
    axes = fitted_axes(scorer.target_descriptors, note_hertz(target.key) if target.pitched else 0)
    return PAPER_AXES + axes[len(PAPER_AXES) :] if scorer.settings.space.startswith("paper") else axes


class Matcher:
    def __init__(self, scorer: Scorer, saved: SavedSearch, steering: Steering = UNSTEERED) -> None:
        self.scorer, self.target, self.settings = scorer, scorer.target, scorer.settings
        self.space = scorer.space
        self.map = EliteMap(saved.axes, self.settings.axes)
        rng = np.random.default_rng([self.settings.seed, saved.evaluations])
        self._hide_faint = not steering.locks  # locks may leave no voice loud
        self._tried: set[int] = set()
        inherited = {index: steering.parent[index] for index in self.space.inherited} if steering.parent else {}
        self._held = inherited | dict(steering.locks)
        self.search = Search(self._method(steering, rng), saved.evaluations, saved.seconds)
        self._has_genes = not isinstance(self.search.method, Race)  # a race's genomes are patches
        if saved.elites:
            self._adopt(saved.elites)
            self.map.visits[:] = saved.visits

    def _method(self, steering: Steering, rng: np.random.Generator) -> Method:
        scorer, breeder, size = self.scorer, VectorBreeder(self.space.size), POPULATION
        if isinstance(self.space, VoiceSpace) and self.settings.method not in METHODS:
            parent = scorer.instrument.patches(steering.parent)[0] if steering.parent else None
            return Race(VoiceClimber(scorer, self.space, self._held), self.map, rng, parent, steering.focus)
        if scorer.synth.slow:
            affordable = LONGEST_GENERATION * DAW_RATE / (scorer.instrument.pace * len(self.target.audio) + 1)
            size = min(max(int(affordable), scorer.jobs, 4), frugal.SIZE)  # no host is left idle
        if steering.focus:
            return Focus(breeder, self.map, rng, steering.focus, size=size)
        if scorer.synth.slow and self.settings.method not in METHODS:
            (usual,) = self.space.encode(scorer.instrument.patches(steering.parent or scorer.instrument.defaults))
            return frugal.Frugal(
                AnchoredBreeder(usual), self.map, rng, size=size, guided=self.settings.method == "auto"
            )
        return METHODS[self.settings.method](breeder, self.map, rng)

    def _mark_tried(self, patches: Patches) -> list[int]:
        """Returns the places of those that had not come up before."""
        places = {hash(patch.tobytes()): place for place, patch in enumerate(patches)}
        firsts = sorted(place for mark, place in places.items() if mark not in self._tried)
        self._tried.update(places)
        return firsts

    def _untried(self, genes: NDArray[np.float32]) -> NDArray[np.float32]:
        return genes[self._mark_tried(self._decode(genes))] if self.scorer.synth.slow else genes

    def _holding(self, patches: Patches) -> Patches:
        patches[:, list(self._held)] = list(self._held.values())
        return patches

    def _decode(self, genes: NDArray[np.float32]) -> Patches:
        return self._holding(self.space.decode(genes) if self._has_genes else genes.copy())

    def _scores(self, genes: NDArray[np.float32]) -> tuple[Floats, NDArray[np.float32]]:
        if not isinstance(method := self.search.method, frugal.Frugal):
            return self.scorer.estimate(self._decode(genes), hide_faint=self._hide_faint)
        errors, descriptors, misfits = self.scorer.examine(self._decode(genes))
        method.learn(genes, errors, misfits)
        return errors, descriptors

    def _adopt(self, found: Individuals) -> None:
        if self.scorer.synth.slow:
            self._mark_tried(found.genomes)
        encoded = replace(found, genomes=self.space.encode(found.genomes)) if self._has_genes else found
        self.map.add(encoded)
        self.search.method.tell(encoded)

    def seed(self, patches: Patches) -> Individuals:
        """Start from these, and not from random ones. They enter the map exactly, even if no genes decode to them."""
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
            for found in self.search.generations(self._scores, limits, self._untried):
                batches.append(found)
                if time.monotonic() - reported_at >= every:
                    reported_at = time.monotonic()
                    flush()
                yield
        finally:
            flush()
