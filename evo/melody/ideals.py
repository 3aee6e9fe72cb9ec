"""What each lineage aims at. An ideal is the features of a tune that the style might have had.

One target for all would breed the style's average, which is like none of its tunes. Ideals are spread as its tunes are.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from evo.melody.features import LAGS, NAMES, TOLERANCES, WEIGHTS, Surprises, table
from evo.melody.frame import Frame
from evo.melody.metre import QUARTER, Metre
from evo.melody.passages import Passage, stretches
from evo.melody.profile import Profile
from evo.melody.settings import DESCRIPTORS
from evo.search.individuals import Floats
from evo.search.map import SIDE, Axis

COLUMNS = [NAMES.index(name) for name in DESCRIPTORS]
REACH = 1.3  # loops fall short of their ideals on every side, so these spread so much wider than the style does
PULL = 0.7  # how far an ideal moves towards a liked loop


def openings(passages: Sequence[Passage], bars: int, surprises: Surprises) -> Floats:
    """[passage, feature]"""
    return np.array([table(stretches(passage, bars, surprises))[0] for passage in passages])


def _gaps(ideals: Floats, others: Floats, profile: Profile) -> Floats:
    """[ideal, other]"""
    gaps: Floats = abs(ideals[:, None] - others) / profile.spread @ WEIGHTS
    return gaps


def to_taste(profile: Profile, count: int, liked: Floats, disliked: Floats, rng: Generator) -> Floats:
    """The style's ideals, moved towards what was liked. Of each few, the one least like anything disliked stays."""
    tries = 4 if len(disliked) else 1
    middle = profile.levels.mean(axis=0)
    ideals: Floats = middle + REACH * (profile.draw(count * tries, rng) - middle)
    if len(liked):
        ideals += PULL * (liked[rng.integers(len(liked), size=len(ideals))] - ideals)
    if len(disliked):
        # Less the distance from the middle, or the oddest ideals would win whatever was disliked.
        gaps = _gaps(ideals, disliked, profile).min(axis=1) - _gaps(ideals, middle, profile)[:, 0]
        ideals = ideals[gaps.reshape(count, tries).argmax(axis=1) + tries * np.arange(count)]
    return ideals


def around(phrase: Floats, ideals: Floats, amount: float, rng: Generator) -> Floats:
    """From a phrase's features towards a style's ideals, and a little to every side."""
    near: Floats = phrase + amount * (ideals - phrase + rng.normal(size=ideals.shape) * TOLERANCES)
    return near


def plans(ideals: Floats, frame: Frame) -> Floats:
    """For LoopOdds: each ideal's echoes at the distance between a node's halves, less what chance would give."""
    form = frame.form
    rhythm, notes = (ideals[:, [NAMES.index(f"{what}_{lag}") for lag in LAGS]] for what in ("rhythm", "notes"))
    chance = np.where(rhythm > 0, rhythm, 1).min(axis=1, keepdims=True).clip(max=0.9) - 0.02
    shares = np.stack([(rhythm - chance) / (1 - chance), (notes - 0.1) / 0.9], axis=2)
    bars = (form.starts[:-1] - form.starts[form.firsts]) / frame.metre.ticks
    planned = shares[:, np.searchsorted(list(LAGS.values()), np.where(bars < 1, 0, bars))]
    planned[:, bars < 0.5] = 0.1, 0
    return np.ascontiguousarray(planned)


def _units(metre: Metre) -> Floats:
    return np.array([metre.ticks / QUARTER if name == "density" else 1 for name in DESCRIPTORS])


def descriptors(features: Floats, metre: Metre) -> np.ndarray:
    return (features[:, COLUMNS] * _units(metre)).astype(np.float32)


def fitted_axes(ideals: Floats, metre: Metre) -> tuple[Axis, ...]:
    """Somewhat wider than the ideals reach. Range has a whole number of semitones to the cell."""
    reached = descriptors(ideals, metre)
    density, widest, syncopation, *_ = reached.max(axis=0).tolist()
    sparsest = float(reached[:, 0].min())
    ends = {
        "density": (max(sparsest / 2, 0), 1.4 * density),
        "range": (0.5, 0.5 + SIDE * (1 + (widest > SIDE + 4))),
        "syncopation": (0, min(max(1.4 * syncopation, 0.3), 1)),
        "contour": (-1, 1),
        "repetition": (0, 1),
    }
    return tuple(Axis(name, *ends[name]) for name in DESCRIPTORS)


def explorers(ideals: Floats, count: int, axes: Sequence[Axis], metre: Metre, rng: Generator) -> Floats:
    """Ideals all over these axes, each otherwise like the nearest of the style's. They fill the map's edges."""
    which = [list(DESCRIPTORS).index(axis.name) for axis in axes]
    places = (np.array([rng.permutation(count) for _ in axes]).T + 0.5) / count
    known = np.column_stack([axis.place(descriptors(ideals, metre)[:, i]) for axis, i in zip(axes, which, strict=True)])
    scattered: Floats = ideals[abs(places[:, None] - known).sum(axis=2).argmin(axis=1)]
    for axis, index, place in zip(axes, which, places.T, strict=True):
        scattered[:, COLUMNS[index]] = (axis.low + place * (axis.high - axis.low)) / _units(metre)[index]
    return scattered
