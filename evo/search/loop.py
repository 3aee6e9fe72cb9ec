"""Running a method until it is time to stop."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evo.search.individuals import Floats, Genomes, Individuals
from evo.search.methods import Method

Evaluate = Callable[[Genomes], tuple[Floats, NDArray[np.float32]]]
"""From genomes to their errors and descriptors."""

IMPROVEMENT = 0.01  # the share by which the best error must fall to count as progress
ASKS = 20  # in a row that give nothing untried, after which a search ends


@dataclass(frozen=True)
class Limits:
    """The first one reached ends a search."""

    seconds: float = math.inf
    evaluations: float = math.inf
    patience: float = math.inf  # evaluations with no progress


class Search:
    """Counts carry on from earlier sittings; limits apply to each sitting afresh."""

    def __init__(self, method: Method, evaluations: int = 0, seconds: float = 0) -> None:
        self.method, self.evaluations, self.seconds = method, evaluations, seconds

    def generations(
        self, evaluate: Evaluate, limits: Limits, untried: Callable[[Genomes], Genomes] = lambda genomes: genomes
    ) -> Iterator[Individuals]:
        """It also ends once the method has nothing `untried` to offer."""
        started, seconds_before = time.perf_counter(), self.seconds
        last = max(self.evaluations + limits.evaluations, 1)
        record, recorded_at = self.method.map.best_error, self.evaluations
        while not self.evaluations or (  # a map needs at least one individual
            self.evaluations < last
            and self.seconds - seconds_before < limits.seconds
            and self.evaluations - recorded_at < limits.patience
        ):
            if (genomes := next(filter(len, (untried(self.method.ask()) for _ in range(ASKS))), None)) is None:
                return
            genomes = genomes[: int(min(len(genomes), last - self.evaluations))]
            found = Individuals(self.evaluations + np.arange(len(genomes)), genomes, *evaluate(genomes))
            self.method.map.add(found)
            self.method.tell(found)
            self.evaluations += len(found)
            self.seconds = seconds_before + time.perf_counter() - started
            if self.method.map.best_error < record * (1 - IMPROVEMENT):
                record, recorded_at = self.method.map.best_error, self.evaluations
            yield found
