"""The DX7's climbs towards a target, on every core."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from threading import local
from typing import Any, cast

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evo.notes import note_hertz
from evo.search.individuals import Floats, Individuals
from evo.search.race import Climb
from evo.sound.comparison import Comparison
from evo.sound.losses import LSD_SIZE, RESOLUTIONS
from evo.sound.scoring import Scorer
from evo.sound.settings import DESCRIPTORS
from evo.sound.views import ViewCutter
from evo.synths.dx7 import climbing, glimpse
from evo.synths.dx7.spaces import VoiceSpace
from evo.synths.dx7.voice import of_operators
from evo.synths.synth import Patches

Stage = Sequence[tuple[int, int, int]]
"""For each resolution: the FFT size, the bands, and how many views."""

FIRST_BANDS = 80
FIRST_HERTZ = 180  # the lowest note whose harmonics 1,024 samples can part
_PARTIALS, _ATTACKS = RESOLUTIONS
TRUST = 0.3  # how much of a glimpsed gain is real
_SEEN = "centroid", "flatness"
_CENTROID, _FLATNESS = map(list(DESCRIPTORS).index, _SEEN)
_TONES = np.column_stack([of_operators(name) for name in ("OUTPUT LEVEL", "MODE", "F COARSE", "F FINE", "OSC DETUNE")])
_own = local()


def _workspace() -> glimpse.Workspace:
    """This thread's."""
    if not hasattr(_own, "workspace"):
        _own.workspace = glimpse.workspace()
    return cast(glimpse.Workspace, _own.workspace)


def _stages(sample: Comparison) -> list[Stage]:
    """From a glance to nearly the whole loss."""
    if sample.lsd:
        return [[(LSD_SIZE, 0, 1)], [(2 * LSD_SIZE, 0, 1)], [(2 * LSD_SIZE, 0, 3)]]
    size = 1024 << min(max(math.ceil(math.log2(FIRST_HERTZ / note_hertz(sample.note.key))), 0), 2)
    return [[(size, FIRST_BANDS, 1)], [(1024, FIRST_BANDS, 2), (*_PARTIALS, 1)], [(*_ATTACKS, 4), (*_PARTIALS, 2)]]


class VoiceClimber:
    sees = _SEEN

    def __init__(self, scorer: Scorer, space: VoiceSpace, held: Mapping[int, int]) -> None:
        self._scorer, self._space = scorer, space
        self._rules, self._palette = space.rules(held), space.palette(held, scorer.traits.partials)
        self._cutter = cache(ViewCutter)
        self._views, self._spans = np.empty(0, glimpse.VIEW), list[tuple[int, int]]()
        rng = np.random.default_rng(0)
        start = self.random(1, rng)
        self.climb([Climb(start[0], 1)], start, rng)  # so that loading the kernels does not count as searching
        self.offspring(start, rng)

    def _cut(self, sample: Comparison, stage: int) -> list[NDArray[np.void]]:
        traits = self._scorer.traits
        smooth = stage < 2 and not (traits.tremolo or traits.beats)
        cutters = ((self._cutter(sample, size, bands), count) for size, bands, count in _stages(sample)[stage])
        return [view for cutter, count in cutters for view in cutter.views(count, smooth=smooth)]

    def _span(self, stage: int) -> tuple[int, int]:
        """Its first and last view, with the samples taking turns. They are cut when first needed."""
        while (number := len(self._spans)) <= stage:
            views = list(chain(*zip(*(self._cut(sample, number) for sample in self._scorer.samples), strict=True)))
            self._spans.append((len(self._views), len(self._views) + len(views) - 1))
            self._views = np.concatenate([self._views, *views], dtype=glimpse.VIEW)
        return self._spans[stage]

    def random(self, count: int, rng: Generator) -> Patches:
        return self._space.decode(rng.random((count, self._space.size), np.float32))

    def ruined(self, genome: Patches, rng: Generator) -> Patches:
        """Up to three operators keep only their envelopes."""
        ruin, parts = genome.copy(), rng.choice(_TONES, rng.integers(1, 4), replace=False)
        ruin[parts] = self.random(1, rng)[0, parts]
        return ruin

    def _share_out(self, kernel: Callable[..., None], own: Sequence[NDArray[Any]], mates: Patches) -> None:
        """In more shares than there are cores, so that none is left waiting for long."""
        common = mates.astype(np.int64), self._palette, self._rules, self._views

        def work(*share: NDArray[Any]) -> None:
            kernel(*share, *common, _workspace())

        count = min(8 * self._scorer.jobs, len(own[0]))
        list(self._scorer.threads.map(work, *(np.array_split(array, count) for array in own)))

    def climb(self, climbs: Sequence[Climb], mates: Patches, rng: Generator) -> tuple[Patches, Floats]:
        rows = [(rng.integers(2**31), climb.steps, *self._span(climb.stage), climb.heat, 0) for climb in climbs]
        patches, plans = np.array([climb.start for climb in climbs], np.int64), np.array(rows, climbing.CLIMB)
        self._share_out(climbing.climb, (patches, plans), mates)
        return patches.astype(np.uint8), plans["cost"]

    def brood(self, parents: Individuals, count: int, mates: Patches, rng: Generator) -> Individuals:
        """A glimpse is trusted only for how a child differs from its parent."""
        families = parents.genomes.astype(np.int64)[:, None].repeat(1 + count, axis=1)
        guesses = np.empty((*families.shape[:2], 3))
        self._share_out(climbing.brood, (families, guesses, rng.integers(2**31, size=len(parents))), mates)
        error, centroid, flatness = (guesses[:, 1:] - guesses[:, :1]).reshape(-1, 3).T
        children = parents[np.arange(len(parents)).repeat(count)]
        children.descriptors[:, _CENTROID] *= np.exp(centroid)
        children.descriptors[:, _FLATNESS] += flatness
        genomes = families[:, 1:].reshape(len(children), -1).astype(np.uint8)
        return replace(children, genomes=genomes, errors=children.errors + np.maximum(error, error * TRUST))

    def offspring(self, parents: Patches, rng: Generator) -> Patches:
        unscored = Individuals(
            np.arange(len(parents)), parents, np.zeros(len(parents)), np.zeros((len(parents), 2), np.float32)
        )
        return self.brood(unscored, 1, parents, rng).genomes
