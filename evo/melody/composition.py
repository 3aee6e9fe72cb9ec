"""One search for loops."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evo.errors import UserError
from evo.melody import ideals
from evo.melody.breeding import TreeBreeder
from evo.melody.brief import Brief
from evo.melody.collection import Collection
from evo.melody.features import AT_HOME, NAMES, WEIGHTS, Surprises, table
from evo.melody.fitness import Goal, quotes_of, score
from evo.melody.growth import loop_odds
from evo.melody.line import LINE, pulse_of
from evo.melody.passages import Passage, passage_of
from evo.melody.performance import Performer
from evo.melody.settings import DEFAULT_AXES, DEFAULT_COUNT
from evo.melody.tree import Tree
from evo.melody.variety import different_loops
from evo.search.individuals import Floats, Individuals
from evo.search.loop import Limits, Search
from evo.search.map import EliteMap
from evo.search.methods import Crowding

LINEAGES = 64  # that aim at the style, unless more loops are wanted
EXPLORERS = 48
OFF_STYLE = 0.1  # added to an explorer's error
GENERATIONS = 250  # for each bar, within the limits below
FEWEST, MOST = 1000, 2000
LIKED_SHARE = 0.5  # what the liked loops' counts weigh, against the whole style's


class Composition:
    def __init__(self, brief: Brief, seed: int, count: int = DEFAULT_COUNT, axes: Sequence[str] = DEFAULT_AXES) -> None:
        self.brief, self.seed, self.count = brief, seed, count
        frame, rng = brief.frame, np.random.default_rng(seed)
        # A line that moves with the chords is judged as it would be over one.
        judged = brief.playing if frame.follows == "key" else replace(brief.playing, chords="")
        self.performer, plain = Performer(frame, brief.playing), Performer(frame, judged)
        harmony = plain.harmony
        liked, disliked = ([passage_of(tune) for tune in tunes] for tunes in (brief.liked, brief.disliked))
        idiom = deepcopy(brief.style.idiom)
        weight = LIKED_SHARE * idiom.register.sum() / max(sum(len(passage.line) for passage in liked), 1)
        for passage in liked:
            idiom.count(passage.line, pulse_of(passage.metre), passage.minor, weight)

        surprises = Surprises.of(brief.style.idiom.odds(harmony.key.minor))
        profile = brief.style.profile(frame.bars)
        self._lineages = max(LINEAGES, count * 3 // 2)
        towards, away = (ideals.openings(passages, frame.bars, surprises) for passages in (liked, disliked))
        aims = ideals.to_taste(profile, self._lineages, towards, away, rng)
        phrase = np.empty(0, LINE)
        if brief.phrase is not None:
            phrase = plain.line(brief.phrase)
            own = ideals.openings([Passage(phrase, frame.metre, frame.bars, harmony.key.minor)], frame.bars, surprises)
            aims = ideals.around(own, aims, brief.amount, rng)
        self.map = EliteMap(ideals.fitted_axes(aims, frame.metre), axes)
        shown = [self.map.axes[column] for column in self.map.columns]
        aims = np.vstack([aims, ideals.explorers(aims, EXPLORERS, shown, frame.metre, rng)])

        weights = WEIGHTS * ~(np.isin(NAMES, list(AT_HOME)) & any(harmony.chords))
        free = np.array([frame.form.rhythm_free.any(), frame.form.pitch_free.any()])
        self._goal = Goal(
            ideals=aims,
            handicaps=np.repeat([0, OFF_STYLE], [self._lineages, EXPLORERS]),
            units=profile.spread,
            weights=weights / weights.sum(),
            surprises=surprises,
            pitches=harmony.pitches,
            in_chord=harmony.in_chord,
            quotes=np.union1d(brief.style.quotes, quotes_of(passage.line for passage in liked + disliked)),
            phrase=phrase,
            changes=brief.amount * free * rng.uniform([0.2, 0.75], [0.7, 1], (len(aims), 2)),
        )
        odds = loop_odds(idiom.odds(harmony.key.minor), frame.pulse, harmony.preference, ideals.plans(aims, frame))
        breeder = TreeBreeder(frame.form, odds, brief.phrase)
        self._evaluate(breeder.random(1, rng))  # so that no compiling counts as searching
        self.search = Search(Crowding(breeder, self.map, rng, size=len(aims)))

    def _evaluate(self, trees: Tree) -> tuple[Floats, NDArray[np.float32]]:
        frame = self.brief.frame
        errors, records = score(trees, frame.form, frame.pulse, self._goal)
        return errors, ideals.descriptors(table(records), frame.metre)

    def generations(self, limits: Limits | None = None) -> Iterator[Individuals]:
        """The map can be read between any two."""
        usual = Limits(evaluations=min(max(GENERATIONS * self.brief.frame.bars, FEWEST), MOST) * len(self._goal.ideals))
        return self.search.generations(self._evaluate, limits or usual)

    def _champions(self) -> Individuals:
        """The best of each degree of repetition come first. By error alone, those with the fewest motifs would."""
        population = self.search.method.population
        assert population is not None, "there must have been a generation"
        errors, aims = population.errors[: self._lineages], self._goal.ideals[:, NAMES.index("repetition")]
        places = np.empty(len(errors))
        for rivals in np.array_split(aims[: len(errors)].argsort(kind="stable"), self.count):
            places[rivals] = errors[rivals].argsort().argsort()
        return population[np.lexsort((errors, places))]

    def results(self) -> Collection:
        champions, performer = self._champions(), self.performer
        # The map's other elites come in only if a short or locked loop leaves too few different champions.
        candidates = champions + self.map.all_elites().best()
        candidates = candidates[np.isfinite(candidates.errors)]
        if not candidates:
            raise UserError("no variation was found. Lock less, allow a wider range, or name a --style.")
        picks = different_loops(map(performer.line, candidates.genomes), len(champions), self.count)
        style, loops, search = self.brief.style.name, candidates[picks].best(), self.search
        return Collection(style, performer, self.seed, self.map, loops, search.evaluations, search.seconds)
