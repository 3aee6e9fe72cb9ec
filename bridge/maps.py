"""A map of patches as the front holds it: filled by the search process, and saved as it fills."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from bridge.state import Patch
from evo.search.individuals import Individuals
from evo.search.map import EliteMap
from evo.sound.settings import KIND, Settings
from evo.store import Run, SavedSearch
from evo.synths.synth import Audio, Patches

Write = Callable[[Run], object]


@dataclass
class SoundMap:
    id: int
    target: int
    facts: dict[str, Any]
    audio: Audio
    settings: Settings
    map: EliteMap
    evaluations: int = 0
    seconds: float = 0
    true_errors: dict[int, float] = field(default_factory=dict)  # by serial
    seeds: Patches | None = None  # that its search has yet to start from

    @classmethod
    def read(cls, run: Run, search: int) -> Self:
        saved = run.search(search)
        target, settings = saved.targets[0], Settings(**saved.settings)
        facts, audio = run.target(target)
        counts = saved.evaluations, saved.seconds, run.true_errors(search)
        return cls(search, target, facts, audio, settings, saved.map(), *counts)

    def afresh(self, search: int, seeds: Patches) -> Self:
        """An empty map for the same target."""
        empty, settings = EliteMap(self.map.axes, self.map.shown), replace(self.settings, seed=Settings().seed)
        return type(self)(search, self.target, self.facts, self.audio, settings, empty, seeds=seeds)

    def saved(self) -> SavedSearch:
        settings = asdict(replace(self.settings, axes=self.map.shown))
        counts = self.evaluations, self.seconds, self.map.visits.copy()
        return SavedSearch(self.id, [self.target], settings, self.map.axes, *counts, self.map.all_elites() or None)

    def opening(self, lane: int) -> Write:
        about = [self.target], KIND, asdict(self.settings), self.map.axes, np.dtype(np.uint8)
        return lambda run: run.add_search(lane, *about, search=self.id)

    def add(self, found: Individuals, visits: Any, evaluations: int, seconds: float) -> Write:
        if found:
            self.map.add(found)
        self.map.visits[:], self.evaluations, self.seconds, self.seeds = visits, evaluations, seconds, None
        as_it_is = deepcopy(self.map)
        return lambda run: run.record(self.id, found, as_it_is, evaluations, seconds)

    def confirm(self, confirmed: Individuals) -> Write:
        self.true_errors |= zip(confirmed.serials.tolist(), confirmed.errors.tolist(), strict=True)
        return lambda run: run.record_true_errors(self.id, confirmed)

    def elites(self) -> Individuals:
        """Best first, with the errors of Dexed's engine as far as they are known."""
        elites = self.map.elites()
        errors = list(map(self.true_errors.get, elites.serials.tolist(), elites.errors.tolist()))
        return replace(elites, errors=np.array(errors)).best()

    def patch(self, one: Individuals) -> Patch:
        across, up = self.map.cells(one.descriptors)[0]
        return Patch(f"{self.facts['name']} {across},{up}", tuple(one.genomes[0].tolist()), int(one.serials[0]))
