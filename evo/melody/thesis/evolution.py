"""A run of the thesis's method: a genotype and a fitness, in a genetic algorithm that fills a map."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evo.melody.metre import WHOLE
from evo.melody.thesis.fitness import distribution_fitness, zipf_fitness
from evo.melody.thesis.genomes import Rows, parse, terminals
from evo.melody.thesis.metrics import from_tonic
from evo.melody.thesis.settings import Thesis
from evo.melody.thesis.targets import Targets
from evo.melody.thesis.trees import TreeBreeder
from evo.melody.thesis.vectors import NoteVectorBreeder
from evo.melody.tune import Notes
from evo.search.individuals import Floats, Individuals
from evo.search.loop import Limits, Search
from evo.search.map import Axis, EliteMap
from evo.search.methods import GeneticAlgorithm


def axes(thesis: Thesis) -> tuple[Axis, Axis]:
    """Notes in a bar of 4/4, and semitones. They span what the settings allow, and are never empty."""
    lengths, pitches = thesis.note_lengths, thesis.midi_pitches
    sparsest = WHOLE / max(lengths)
    return (
        Axis("density", sparsest, max(WHOLE / min(lengths), 2 * sparsest), logarithmic=True),
        Axis("range", 0, max(max(pitches) - min(pitches), 1)),
    )


class Evolution:
    def __init__(self, thesis: Thesis, targets: Targets, rng: Generator) -> None:
        self.thesis = thesis
        self._terminals = terminals(thesis)
        self._measured = from_tonic(self._terminals, thesis.pitch_reference, self._terminals["pitch"].mean())
        self._fitness = (zipf_fitness if thesis.fitness == "zipf" else distribution_fitness)(thesis, targets)
        breeder = TreeBreeder(thesis) if thesis.genotype == "tree" else NoteVectorBreeder(thesis)
        self.map = EliteMap(axes(thesis), ("density", "range"))
        self.search = Search(GeneticAlgorithm(breeder, self.map, rng, size=thesis.population))

    def evaluate(self, genomes: Rows) -> tuple[Floats, NDArray[np.float32]]:
        """Errors, which are 1 - fitness, and places on the axes."""
        notes, spans = parse(genomes, self._measured)
        starts, ends = spans.T
        last = notes[ends - 1]
        density = WHOLE * (ends - starts) / (last["onset"] + last["length"])
        pitches = notes["pitch"].copy()  # reductions are much quicker over a plain array
        extent = np.maximum.reduceat(pitches, starts) - np.minimum.reduceat(pitches, starts)
        errors = (1 - self._fitness(notes, spans)).clip(0)  # a cosine may round to just over 1
        return errors, np.column_stack([density, extent]).astype(np.float32)

    def generations(self, limits: Limits | None = None) -> Iterator[Individuals]:
        """As many as the settings say, unless there are other limits."""
        usual = Limits(evaluations=self.thesis.population * self.thesis.generations)
        return self.search.generations(self.evaluate, limits or usual)

    def notes(self, genome: Rows) -> Notes:
        """End to end from tick 0, with no regard for bars."""
        return parse(genome[None], self._terminals)[0]

    def best(self) -> Individuals:
        return self.map.elites().best(1)
