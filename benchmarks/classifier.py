"""How easily a classifier tells eight-bar loops from real tunes by contour, repetition, rhythm and endings.

The features were chosen without sight of the generator's fitness. Tune the generator on them and they prove nothing.
"""

from collections.abc import Hashable, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BEAT, BAR, BARS = 4, 16, 8  # sixteenths in a beat and in a bar; bars in a melody
END = BAR * BARS
MAJOR = np.array([0, 2, 4, 5, 7, 9, 11])

Melody = Sequence[tuple[float, float, int]]  # onset and length in sixteenths, MIDI pitch
Features = dict[str, float]


class Clue(NamedTuple):
    feature: str
    auc: float
    loops: float
    tunes: float


def mean(values: Sequence[float] | np.ndarray) -> float:
    """Zero for no values, so that even a melody of one note has every feature."""
    return float(np.mean(values)) if len(values) else 0.0


def recurring(items: Sequence[Hashable], size: int) -> float:
    """The share of runs of `size` items that were heard before."""
    runs = [tuple(items[i : i + size]) for i in range(len(items) - size + 1)]
    return 1 - len(set(runs)) / len(runs) if runs else 0.0


def overlap(a: set, b: set) -> float:
    return len(a & b) / max(1, len(a | b))


def sounding(onsets: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The index of the latest note at each time; the first note stands in before it starts."""
    return np.maximum(0, np.searchsorted(onsets, times, "right") - 1)


def contour(onsets: np.ndarray, pitches: np.ndarray) -> Features:
    intervals = np.diff(pitches)
    moves = intervals[intervals != 0]
    turns = moves[1:] * moves[:-1] < 0
    line = pitches[sounding(onsets, np.arange(END))]
    levels = line.reshape(BARS, BAR).mean(axis=1)
    classes = np.bincount(pitches.astype(int) % 12, minlength=12)
    return {
        "spread of pitch": line.std(),
        "mean interval": mean(abs(intervals)),
        "rising moves": mean(moves > 0),
        "changes of direction": mean(turns),
        "leaps followed by a turn": mean(turns[abs(moves[:-1]) > 4]),
        "tritones and sevenths": mean(np.isin(abs(intervals), (6, 10, 11))),
        "drift from bar to bar": mean(abs(np.diff(levels))),
        "middle above the ends": levels[2:6].mean() - levels[[0, 1, 6, 7]].mean(),
        "notes outside the best scale": 1 - max(np.roll(classes, key)[MAJOR].sum() for key in range(12)) / len(pitches),
        "entropy of pitch classes": entropy(classes, base=2),
    }


def repetition(onsets: np.ndarray, pitches: np.ndarray) -> Features:
    intervals = np.diff(pitches)
    notes = [{(t % BAR, p) for t, p in zip(onsets, pitches, strict=True) if t // BAR == bar} for bar in range(BARS)]
    rhythms = [{t for t, _ in bar} for bar in notes]
    return {
        "three intervals recurring": recurring(intervals, 3),
        "six directions recurring": recurring(np.sign(intervals), 6),
        "four gaps recurring": recurring(np.diff(onsets).round(1), 4),
        "notes shared two bars apart": mean(list(map(overlap, notes, notes[2:]))),
        "notes shared four bars apart": mean(list(map(overlap, notes, notes[4:]))),
        "notes shared an odd number of bars apart": mean([overlap(a, b) for a in notes[::2] for b in notes[1::2]]),
        "rhythm shared by neighbouring bars": mean([overlap(a, b) for a, b in pairwise(rhythms)]),
        "rhythm shared four bars apart": mean(list(map(overlap, rhythms, rhythms[4:]))),
        "notes shared by the closest two bars": max(overlap(a, b) for a, b in combinations(notes, 2)),
    }


def rhythm(onsets: np.ndarray, lengths: np.ndarray, pitches: np.ndarray) -> Features:
    gaps = np.diff(onsets, append=END).round(1)
    counts = np.bincount((onsets // BAR).astype(int), minlength=BARS)
    return {
        "notes a bar": counts.mean(),
        "unevenness of bars": counts.std() / counts.mean(),
        "entropy of gaps": entropy(np.unique(gaps, return_counts=True)[1], base=2),
        "strong beats with an onset": mean(np.isin(np.arange(0, END, 2 * BEAT), onsets)),
        "off-beats held over a beat": mean((onsets % BEAT > 0) & (onsets % BEAT + gaps > BEAT + 0.1)),
        # Only gaps of an eighth or more: shorter ones are articulation, which is no part of the tune.
        "time in rests": (gaps - lengths)[gaps - lengths >= 2].sum() / END,
        "leaps after short notes": mean(abs(np.diff(pitches))[gaps[:-1] <= np.median(gaps)] > 2),
    }


def endings(onsets: np.ndarray, pitches: np.ndarray) -> Features:
    gaps = np.diff(onsets, append=END)
    bars = onsets // BAR
    # The longest note of the last bar, since a tune's very last one is often the pickup to its ninth bar.
    half, close = (
        max(np.flatnonzero(bars == bars[last]), key=lambda note: (gaps[note], note))
        for last in sounding(onsets, np.array([END / 2, END]) - 0.01)
    )
    return {
        "length of the close": np.log2(gaps[close] / np.median(gaps)),
        "length of the half close": np.log2(gaps[half] / np.median(gaps)),
        "height of the close": pitches[close] - pitches.mean(),
        "interval into the close": abs(pitches[close] - pitches[max(0, close - 1)]),
        "notes in the close's triad": max(
            mean(np.isin((pitches - pitches[close]) % 12, (0, third, 7))) for third in (3, 4)
        ),
        "half close above the close": pitches[half] - pitches[close],
        "notes in the last bar": mean(bars == BARS - 1),
        "last note to first": abs(pitches[-1] - pitches[0]),
    }


def features(melody: Melody) -> Features:
    """Of the first eight bars, in any key. A note is cut at their end, as it would be in a loop."""
    onsets, lengths, pitches = np.array([note for note in melody if note[0] < END], float).T
    lengths = np.minimum(lengths, END - onsets)
    return (
        contour(onsets, pitches)
        | repetition(onsets, pitches)
        | rhythm(onsets, lengths, pitches)
        | endings(onsets, pitches)
    )


def compare(loops: Sequence[Melody], tunes: Sequence[Melody], seed: int = 0) -> tuple[float, list[Clue]]:
    """The better of two classifiers' cross-validated AUCs, and each feature's own with its medians, highest first."""
    rows = [features(melody) for melody in (*loops, *tunes)]
    table = np.array([list(row.values()) for row in rows])
    is_loop = np.arange(len(rows)) < len(loops)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=seed)
    # The regression sees a shifted average; the forest also sees loops that are all too close to the average.
    models = (
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        RandomForestClassifier(min_samples_leaf=2, random_state=seed),
    )
    auc = max(cross_val_score(model, table, is_loop, cv=folds, scoring="roc_auc").mean() for model in models)
    clues = [
        Clue(name, 0.5 + abs(roc_auc_score(is_loop, column) - 0.5), *map(np.median, np.split(column, [len(loops)])))
        for name, column in zip(rows[0], table.T, strict=True)
    ]
    return float(auc), sorted(clues, key=lambda clue: -clue.auc)
