"""A match: one search for one target, saved as it goes."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any, Self

import numpy as np

from evo.errors import UserError
from evo.notes import note_hertz
from evo.search.individuals import Individuals
from evo.search.loop import Limits, Search
from evo.search.map import EliteMap
from evo.search.methods import METHODS
from evo.search.vectors import VectorBreeder
from evo.sound import results
from evo.sound.descriptors import PAPER_AXES, fitted_axes
from evo.sound.scoring import Scorer
from evo.sound.settings import DAW_RATE, Settings
from evo.sound.target import Target
from evo.store import Run, SavedSearch
from evo.synths.dx7.synth import DX7
from evo.synths.synth import Space

SYNTHS = {"dx7": DX7}
KIND = "sound"
FREE_TO_CHANGE = ("method", "axes", "seed")  # the settings on which no saved score depends
SAVE_EVERY = 0.5  # seconds


def _space(scorer: Scorer) -> Space:
    return scorer.synth.spaces[scorer.settings.space](scorer.target.key, scorer.target.pitched)


def _ready_scorer(target: Target, settings: Settings, jobs: int) -> Scorer:
    """With its kernels loaded, so that no compiling counts as searching."""
    scorer = Scorer(SYNTHS[settings.synth], target, settings, jobs)
    space = _space(scorer)
    scorer.estimate(space.decode(np.ones((1, space.size), np.float32)))
    return scorer


class Match:
    """Make one with `start` or `resume`, and `close` it afterwards."""

    def __init__(self, run: Run, saved: SavedSearch, scorer: Scorer) -> None:
        self.run, self.scorer, self.target, self.settings = run, scorer, scorer.target, scorer.settings
        self.space = _space(scorer)
        self.map = EliteMap(saved.axes, self.settings.axes)
        rng = np.random.default_rng([self.settings.seed, saved.evaluations])
        method = METHODS[self.settings.method](VectorBreeder(self.space.size), self.map, rng)
        self.search = Search(method, saved.evaluations, saved.seconds)
        self._id = saved.id
        if saved.elites:
            elites = replace(saved.elites, genomes=self.space.encode(saved.elites.genomes))
            self.map.add(elites)
            self.map.visits[:] = saved.visits
            method.tell(elites)

    @classmethod
    def start(cls, path: Path, target: Target, settings: Settings, jobs: int) -> Self:
        """In a new run file at `path`."""
        scorer = _ready_scorer(target, settings, jobs)
        axes = fitted_axes(scorer.target_descriptors, note_hertz(target.key) if target.pitched else 0)
        if settings.space.startswith("paper"):
            axes = PAPER_AXES + axes[len(PAPER_AXES) :]
        facts = {name: value for name, value in vars(target).items() if name not in ("audio", "remarks")}
        with Run.new(path) as run:
            lane = run.add_lane(target.name)
            target_id = run.add_target(lane, facts, DAW_RATE, target.audio)
            search = run.add_search(lane, [target_id], KIND, asdict(settings), axes, np.dtype(np.uint8))
            return cls(run, run.search(search), scorer)

    @classmethod
    def resume(cls, source: Path, path: Path, jobs: int, **changes: Any) -> Self:
        """Carry on from a run's elites, in a copy at `path` unless that is the run itself."""
        with closing(Run(source)) as run:
            saved = run.search(run.latest_search(KIND))
            facts, audio = run.target(saved.targets[0])
            for name, value in changes.items():
                if name not in FREE_TO_CHANGE and value != (was := saved.settings[name]):
                    raise UserError(f"{source} was scored with {name} {was}. For another, match its sound afresh.")
            settings = Settings(**saved.settings | changes)
            scorer = _ready_scorer(Target(audio=audio, **facts), settings, jobs)
            if path.resolve() != source.resolve():
                run.copy(path)
        run = Run(path)
        run.set_settings(saved.id, asdict(settings))
        return cls(run, run.search(saved.id), scorer)

    def close(self) -> None:
        self.scorer.close()
        self.run.close()

    def generations(self, limits: Limits) -> Generator[None]:
        """Search, pausing after each generation. Closing the iterator stops early, with all saved."""
        unsaved: list[Individuals] = []
        saved_at = -SAVE_EVERY
        try:
            for found in self.search.generations(lambda genes: self.scorer.estimate(self.space.decode(genes)), limits):
                unsaved.append(found)
                if time.monotonic() - saved_at >= SAVE_EVERY:
                    saved_at = time.monotonic()
                    self._save(unsaved)
                yield
        finally:
            self._save(unsaved)

    def _save(self, unsaved: list[Individuals]) -> None:
        if unsaved:
            found = reduce(add, unsaved)
            unsaved.clear()
            found = replace(found, genomes=self.space.decode(found.genomes))
            self.run.record(self._id, found, self.map, self.search.evaluations, self.search.seconds)

    def results(self) -> results.Results:
        candidates = results.candidates(self.map)
        patches = self.run.values(self._id, candidates.serials)  # as saved, whatever space they were found in
        found = results.confirm(replace(candidates, genomes=patches), self.map, self.scorer)
        self.run.record_true_errors(self._id, found.confirmed)
        return found
