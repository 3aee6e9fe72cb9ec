"""Scored genomes, in bulk."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Genomes = NDArray[Any]
"""One genome along each index of the first axis: rows of numbers, or objects such as trees."""

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Breeder(Protocol):
    """All that a search method knows about a kind of genome."""

    def random(self, count: int, rng: Generator) -> Genomes: ...

    def offspring(self, parents: Genomes, rng: Generator) -> Genomes:
        """As many children as parents. Neighbours are mates."""


@dataclass(frozen=True)
class Individuals:
    serials: Indices  # the order of birth, from 0
    genomes: Genomes
    errors: Floats
    descriptors: NDArray[np.float32]  # [individual, descriptor]

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.serials, self.genomes, self.errors, self.descriptors

    def __len__(self) -> int:
        return len(self.serials)

    def __getitem__(self, which: slice | Indices | NDArray[np.bool_]) -> Self:
        return type(self)(*(column[which] for column in self._columns()))

    def __setitem__(self, which: Indices, others: Self) -> None:
        for column, values in zip(self._columns(), others._columns(), strict=True):
            column[which] = values

    def __add__(self, others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self._columns(), others._columns(), strict=True)))

    def best(self, count: int | None = None) -> Self:
        """Lowest error first; the elder wins a tie."""
        return self[np.lexsort((self.serials, self.errors))[:count]]

    def distinct(self) -> Self:
        return self[np.unique(self.serials, return_index=True)[1]]
