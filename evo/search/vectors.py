"""Genomes of numbers between 0 and 1, with Deb's bounded operators for them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Genes = NDArray[np.float32]


def simulated_binary_crossover(mothers: Genes, fathers: Genes, crowding: float, rng: Generator) -> tuple[Genes, Genes]:
    """Move each pair of genes together or apart about their mean. Deb and Agrawal (1995), bounded as in NSGA-II."""
    low, high = np.minimum(mothers, fathers), np.maximum(mothers, fathers)
    gap = np.maximum(high - low, 1e-9)
    chance = rng.random(mothers.shape, np.float32)

    def reach(room: Genes) -> Genes:
        share = chance * (2 - (gap / (gap + 2 * room)) ** (crowding + 1))
        distance: Genes = gap / 2 * np.where(share <= 1, share, 1 / (2 - share)) ** (1 / (crowding + 1))
        return distance

    middle = (low + high) / 2
    lower, upper = (middle - reach(low)).clip(0, 1), (middle + reach(1 - high)).clip(0, 1)
    swapped = rng.random(mothers.shape, np.float32) < 0.5
    return np.where(swapped, upper, lower), np.where(swapped, lower, upper)


def polynomial_mutation(genes: Genes, crowding: float, rng: Generator) -> Genes:
    """Move each gene, mostly by a little and never past a bound. Deb and Goyal (1996), bounded as in NSGA-II."""
    chance = rng.uniform(-1, 1, genes.shape).astype(np.float32)
    beyond = np.where(chance < 0, 1 - genes, genes) ** (crowding + 1)
    distance = 1 - (1 - abs(chance) * (1 - beyond)) ** (1 / (crowding + 1))
    moved: Genes = (genes + np.sign(chance) * distance).clip(0, 1)
    return moved


@dataclass(frozen=True)
class VectorBreeder:
    """The defaults are Masuda and Saito's."""

    size: int
    crossover_rate: float = 0.75  # for each pair, which then crosses half of its genes
    mutation_rate: float = 0.05  # for each gene
    crowding: float = 5  # the higher, the closer children stay to their parents

    def random(self, count: int, rng: Generator) -> Genes:
        return rng.random((count, self.size), np.float32)

    def offspring(self, parents: Genes, rng: Generator) -> Genes:
        children = parents.copy()
        genes = children.reshape(-1)
        pairs = len(parents) // 2
        crossing = np.zeros(parents.shape, np.bool_)
        mating = rng.random((pairs, 1)) < self.crossover_rate
        crossing[: 2 * pairs : 2] = mating & (rng.random((pairs, self.size), np.float32) < 0.5)
        mothers = np.flatnonzero(crossing)
        fathers = mothers + self.size
        genes[mothers], genes[fathers] = simulated_binary_crossover(genes[mothers], genes[fathers], self.crowding, rng)
        mutating = np.flatnonzero(rng.random(len(genes), np.float32) < self.mutation_rate)
        genes[mutating] = polynomial_mutation(genes[mutating], self.crowding, rng)
        return children
