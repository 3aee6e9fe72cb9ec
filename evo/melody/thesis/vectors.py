"""The vector genotype, which the thesis compares trees with. The excerpt gives no operators, so these are the usual."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evo.melody.thesis.genomes import GENE, Rows
from evo.melody.thesis.settings import Thesis


@dataclass(frozen=True)
class NoteVectorBreeder:
    """Crossover swaps the notes between two points, and mutation replaces one note."""

    thesis: Thesis

    def random(self, count: int, rng: Generator) -> Rows:
        return rng.integers(self.thesis.terminals, size=(count, self.thesis.usual_notes), dtype=GENE)

    def offspring(self, parents: Rows, rng: Generator) -> Rows:
        children = parents.copy()
        count, notes = parents.shape
        mothers = 2 * np.flatnonzero(rng.random(count // 2) < self.thesis.crossover_rate)
        first, second = rng.integers(notes + 1, size=(2, len(mothers), 1))
        between = (np.arange(notes) < first) != (np.arange(notes) < second)
        children[mothers] = np.where(between, parents[mothers + 1], parents[mothers])
        children[mothers + 1] = np.where(between, parents[mothers], parents[mothers + 1])

        mutants = np.flatnonzero(rng.random(count) < self.thesis.mutation_rate)
        places = rng.integers(notes, size=len(mutants))
        children[mutants, places] = rng.integers(self.thesis.terminals, size=len(mutants))
        return children
