"""A map of patches as the front holds it: filled by the search process, and saved as it fills."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from bridge.state import Lane, Patch
from evo.search.individuals import Individuals
from evo.search.map import EliteMap
from evo.sound.settings import KIND, Settings
from evo.store import Run, SavedSearch
from evo.synths.instrument import Instrument
from evo.synths.synth import Audio, Patches

Write = Callable[[Run], object]
Sample = tuple[dict[str, Any], Audio]
CURVE = 512  # points, after which every other one goes


class Progress(NamedTuple):
    evaluations: int
    seconds: float
    error: float
    coverage: float
    qd_score: float


class Task(NamedTuple):
    """What it takes to score a patch."""

    facts: dict[str, Any]
    audio: Audio
    settings: Settings
    instrument: Instrument
    others: tuple[Sample, ...] = ()


@dataclass
class SoundMap:
    id: int
    target: int
    facts: dict[str, Any]
    audio: Audio
    settings: Settings
    instrument: Instrument
    map: EliteMap
    evaluations: int = 0
    seconds: float = 0
    true_errors: dict[int, float] = field(default_factory=dict)  # by serial
    others: dict[int, Sample] = field(default_factory=dict)  # more of the target's instrument, by their ids
    seeds: Patches | None = None  # that its search has yet to start from
    stand_in: Patch | None = None  # what its lane plays until it has a patch
    curve: list[Progress] = field(default_factory=list)
    _elites: tuple[object, Individuals] | None = None

    @classmethod
    def read(cls, run: Run, search: int, instruments: Mapping[str, Instrument]) -> Self:
        saved = run.search(search)
        target, settings = saved.targets[0], Settings(**saved.settings)
        facts, audio = run.target(target)
        rest = (
            saved.evaluations,
            saved.seconds,
            run.true_errors(search),
            {other: run.target(other) for other in saved.targets[1:]},
        )
        return cls(search, target, facts, audio, settings, instruments[settings.synth], saved.map(), *rest)

    def afresh(self, search: int, instrument: Instrument, seeds: Patches | None) -> Self:
        """An empty map for the same target."""
        empty, settings = EliteMap(self.map.axes, self.map.shown), replace(self.settings, seed=Settings().seed)
        if instrument != self.instrument:
            settings = replace(settings, synth=instrument.key, space=Settings.space)
        return type(self)(
            search, self.target, self.facts, self.audio, settings, instrument, empty, others=self.others, seeds=seeds
        )

    @property
    def task(self) -> Task:
        return Task(self.facts, self.audio, self.settings, self.instrument, tuple(self.others.values()))

    def saved(self) -> SavedSearch:
        settings = asdict(replace(self.settings, axes=self.map.shown))
        counts = self.evaluations, self.seconds, self.map.visits.copy()
        return SavedSearch(
            self.id, [self.target, *self.others], settings, self.map.axes, *counts, self.map.all_elites() or None
        )

    def opening(self, lane: int) -> Write:
        about = [self.target, *self.others], KIND, asdict(self.settings), self.map.axes, self.instrument.value_type
        return lambda run: run.add_search(lane, *about, search=self.id)

    def add(self, found: Individuals, visits: Any, evaluations: int, seconds: float) -> Write:
        if found:
            self.map.add(found)
        self.map.visits[:], self.evaluations, self.seconds, self.seeds = visits, evaluations, seconds, None
        metrics = self.map.metrics(errors := self.elites().errors)
        self.curve = self.curve[:: 1 + (len(self.curve) >= CURVE)]
        self.curve.append(Progress(evaluations, seconds, float(errors[0]), metrics.coverage, metrics.qd_score))
        elites = self.map.all_elites().serials
        return lambda run: run.record(self.id, found, elites, visits, evaluations, seconds)

    def confirm(self, confirmed: Individuals) -> Write:
        self.true_errors |= zip(confirmed.serials.tolist(), confirmed.errors.tolist(), strict=True)
        return lambda run: run.record_true_errors(self.id, confirmed)

    def elites(self) -> Individuals:
        """Best first, with the true errors as far as they are known."""
        version = self.evaluations, len(self.true_errors), self.map.shown
        if not self._elites or self._elites[0] != version:
            elites = self.map.elites()
            errors = list(map(self.true_errors.get, elites.serials.tolist(), elites.errors.tolist()))
            self._elites = version, replace(elites, errors=np.array(errors)).best()
        return self._elites[1]

    @property
    def best(self) -> Patch:
        return self.patch(self.elites()[:1])

    def error_of(self, patch: Patch) -> float | None:
        """If it holds a cell."""
        if patch.synth != self.instrument.key or not (elites := self.elites()):
            return None
        same = elites.errors[(elites.genomes == patch.values).all(axis=1)]
        return float(same[0]) if len(same) else None

    def patch(self, one: Individuals) -> Patch:
        across, up = self.map.cells(one.descriptors)[0]
        values, place = tuple(one.genomes[0].tolist()), tuple(one.descriptors[0].tolist())
        return Patch(f"{self.facts['name']} {across},{up}", values, place, self.instrument.key)


def map_of(lane: Lane, maps: Mapping[int, SoundMap]) -> SoundMap | None:
    """On the lane's axes."""
    if sounds := maps.get(lane.sounds):
        sounds.map.shown = lane.sound_axes
    return sounds


def patch_of(lane: Lane, maps: Mapping[int, SoundMap]) -> Patch | None:
    """The one that was chosen, or else its map's best."""
    if lane.patch or not (sounds := map_of(lane, maps)):
        return lane.patch
    return sounds.best if sounds.evaluations else sounds.stand_in
