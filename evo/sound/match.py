"""A match: one search for one target, saved as it goes."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

from evo.errors import UserError
from evo.search.individuals import Individuals
from evo.search.loop import Limits
from evo.sound import results
from evo.sound.matcher import Matcher, axes_for, ready_scorer
from evo.sound.scoring import Scorer
from evo.sound.settings import DAW_RATE, KIND, Settings, Steering
from evo.sound.target import Target
from evo.store import Run, SavedSearch
from evo.synths.instrument import THE_DX7, Choice
from evo.synths.synth import Space

FREE_TO_CHANGE = ("method", "axes", "seed")  # the settings on which no saved score depends
SAVE_EVERY = 0.5  # seconds


def _parent(elites: Individuals | None, space: Space) -> tuple[int, ...]:
    """A run does not record its preset, but shows that it had one: its voices share settings that the space lacks."""
    if not elites:
        return ()
    (best,), inherited = elites.best(1).genomes, space.inherited
    (unaided,) = space.decode(space.encode(best[None]))
    shared = (elites.genomes == best)[:, inherited].all()
    return tuple(best.tolist()) if shared and (unaided != best)[inherited].any() else ()


class Match(Matcher):
    """Make one with `start` or `resume`, and `close` it afterwards."""

    def __init__(self, run: Run, saved: SavedSearch, scorer: Scorer, steering: Steering) -> None:
        super().__init__(scorer, saved, steering)
        self.run, self._id = run, saved.id

    @classmethod
    def start(cls, path: Path, target: Target, settings: Settings, jobs: int, choice: Choice = THE_DX7) -> Self:
        """In a new run file at `path`."""
        instrument = choice.instrument
        settings = replace(settings, synth=instrument.key, velocity=target.velocity or settings.velocity)
        scorer = ready_scorer(target, settings, jobs, instrument)
        with Run.new(path) as run:
            run.add_instrument(instrument)
            lane = run.add_lane(target.name)
            targets = [run.add_target(lane, sample.facts, DAW_RATE, sample.audio) for sample in target.samples]
            search = run.add_search(lane, targets, KIND, asdict(settings), axes_for(scorer), instrument.value_type)
            match = cls(run, run.search(search), scorer, Steering(parent=choice.start))
            if choice.start:
                match._save(match.seed(instrument.patches(choice.start)))
            return match

    @classmethod
    def resume(cls, source: Path, path: Path, jobs: int, **changes: Any) -> Self:
        """Carry on from a run's elites, in a copy at `path` unless that is the run itself."""
        with closing(Run(source)) as run:
            saved = run.search(run.latest_search(KIND))
            target = Target.stored(map(run.target, saved.targets))
            for name, value in changes.items():
                if name not in FREE_TO_CHANGE and value != (was := saved.settings[name]):
                    raise UserError(f"{source} was scored with {name} {was}. For another, match its sound afresh.")
            settings = Settings(**saved.settings | changes)
            scorer = ready_scorer(target, settings, jobs, run.instruments()[settings.synth])
            if path.resolve() != source.resolve():
                run.copy(path)
        run = Run(path)
        run.set_settings(saved.id, asdict(settings))
        return cls(run, run.search(saved.id), scorer, Steering(parent=_parent(saved.elites, scorer.space)))

    def close(self) -> None:
        self.scorer.close()
        self.run.close()

    def generations(self, limits: Limits) -> Generator[None]:
        """Search, pausing after each generation. Closing the iterator stops early, with all saved."""
        return self.reporting(limits, SAVE_EVERY, self._save)

    def _save(self, found: Individuals) -> None:
        elites = self.map.all_elites().serials
        self.run.record(self._id, found, elites, self.map.visits, self.search.evaluations, self.search.seconds)

    def results(self) -> results.Results:
        candidates = results.candidates(self.map)
        patches = self.run.values(self._id, candidates.serials)  # as saved, whatever space they were found in
        found = results.confirm(replace(candidates, genomes=patches), self.map, self.scorer)
        self.run.record_true_errors(self._id, found.confirmed)
        return found
