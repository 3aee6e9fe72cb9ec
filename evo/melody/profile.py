"""How a style's features are spread, and how they go together: a Gaussian copula."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from evo.melody.features import NAMES, TOLERANCES
from evo.search.individuals import Floats

LEVELS = 20
FACTORS = 24


@dataclass(frozen=True)
class Profile:
    levels: Floats  # [level, feature]: the middle of each twentieth of the style, from the lowest values up
    loadings: Floats  # [factor, feature]: the main ways in which their ranks vary together

    @classmethod
    def of(cls, features: Floats, weights: Floats) -> Self:
        """From [stretch, feature]."""
        middles = (np.arange(LEVELS) + 0.5) / LEVELS
        levels = np.quantile(features, middles, axis=0, weights=weights, method="inverted_cdf")
        ranks = sum(np.sign(features - level) for level in levels) * 1.0
        ranks = np.sqrt(weights)[:, None] * (ranks - np.average(ranks, axis=0, weights=weights))
        ranks /= np.linalg.norm(ranks, axis=0) + 1e-9
        variances, directions = np.linalg.eigh(ranks.T @ ranks)
        loadings = (directions * np.sqrt(variances.clip(0))).T[-FACTORS:]
        return cls(levels.round(3), loadings.round(2))

    @property
    def spread(self) -> Floats:
        """For each feature, the difference that counts as one unit of error."""
        spread: Floats = np.maximum(self.levels.std(axis=0), TOLERANCES)
        return spread

    def draw(self, count: int, rng: Generator) -> Floats:
        """[count, feature]: the measurements of tunes that the style might have had."""
        apart = np.sqrt((1 - (self.loadings**2).sum(axis=0)).clip(0.01))
        scores = rng.normal(size=(count, FACTORS)) @ self.loadings + rng.normal(size=(count, len(NAMES))) * apart
        ranks = scores.argsort(axis=0).argsort(axis=0)
        return np.take_along_axis(self.levels, (2 * ranks + 1) * LEVELS // (2 * count), axis=0)

    def to_json(self) -> dict[str, Any]:
        return {name: [self.levels[:, i].tolist(), self.loadings[:, i].tolist()] for i, name in enumerate(NAMES)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(*(np.array([data[name][part] for name in NAMES]).T for part in range(2)))
