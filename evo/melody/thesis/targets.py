"""What the thesis's fitness needs to know of a style: pooled counts and mean Zipf slopes, and no tunes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from evo.melody.thesis.counts import count_events, slopes
from evo.melody.thesis.metrics import Events, from_tonic
from evo.melody.thesis.settings import DEEPEST, METRICS
from evo.melody.tune import Notes, Tune
from evo.search.individuals import Floats

KINDS = 150  # events kept for each metric; the rarer ones add next to nothing to a cosine
CROWD = 10  # from this many tunes on, an event that only one of them has is left out
WINDOWS_A_TUNE = 4  # of each length, at most


@dataclass(frozen=True)
class Targets:
    events: dict[str, list[int]]  # by metric, commonest first
    counts: dict[str, list[int]]  # of those events
    slopes: dict[str, list[float]]  # by metric, for windows of 1, 2, 4... notes, as far as the longest tune goes

    @classmethod
    def learn(cls, tunes: Sequence[Tune]) -> Self:
        melodies = [from_tonic(tune.notes, tune.key.tonic, tune.notes["pitch"].mean()) for tune in tunes]
        rows = np.concatenate([count_events(melody) for melody in melodies])
        events, counts = {}, {}
        for metric, name in enumerate(METRICS):
            events[name], counts[name] = _pool(rows[rows[:, 0] == metric], 2 if len(tunes) >= CROWD else 1)
        return cls(events, counts, dict(zip(METRICS, _mean_slopes(melodies).T.round(3).tolist(), strict=True)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(**data)

    def slope(self, metric: str, notes: int) -> float:
        """Slopes depend on length as much as on style, so this is the one for melodies of so many notes."""
        known = self.slopes[metric]
        return float(np.interp(np.log2(notes), range(len(known)), known))


def _pool(rows: Events, fewest_tunes: int) -> tuple[list[int], list[int]]:
    """The commonest events and their counts, from one metric's rows of `count_events`."""
    events, kinds, tunes = np.unique(rows[:, 1], return_inverse=True, return_counts=True)
    counts = np.bincount(kinds, rows[:, 2]).astype(np.int64)
    order = np.argsort(-counts, kind="stable")
    kept = order[tunes[order] >= fewest_tunes][:KINDS]
    return events[kept].tolist(), counts[kept].tolist()


def _mean_slopes(melodies: Sequence[Notes]) -> Floats:
    """[window length, metric], over windows that are spread evenly through each melody."""
    notes, sizes = np.concatenate(melodies), np.array([len(melody) for melody in melodies])
    firsts, turns = np.cumsum(sizes) - sizes, np.arange(WINDOWS_A_TUNE)[:, None]
    means = []
    for window in 2 ** np.arange(min(DEEPEST + 1, int(sizes.max()).bit_length())):
        windows = np.minimum(sizes // window, WINDOWS_A_TUNE)
        starts = (firsts + turns * (sizes // windows.clip(1)))[turns < windows]
        means.append(slopes(notes, np.column_stack([starts, starts + window]), np.arange(len(METRICS))).mean(axis=0))
    return np.array(means)
