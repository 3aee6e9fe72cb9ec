"""Genomes as rows, and the notes that they stand for.

A row lists a tree's nodes in prefix order, then EMPTY to its end. A leaf is pitch * durations + duration.
Concatenation keeps the leaves in order, so a vector is just a row with no functions.
"""

import numpy as np
from numpy.typing import NDArray

from evo.jit import kernel
from evo.melody.thesis.settings import Thesis
from evo.melody.tune import NOTE, Notes
from evo.search.individuals import Indices

GENE = np.int16
Rows = NDArray[np.int16]
JOIN, EMPTY = -1, -2
VELOCITY = 80


def terminals(thesis: Thesis) -> Notes:
    """The note that each leaf stands for."""
    lengths = thesis.note_lengths
    return np.array([(0, length, pitch, VELOCITY) for pitch in thesis.midi_pitches for length in lengths], NOTE)


@kernel
def parse(genomes: Rows, terminals: Notes) -> tuple[Notes, Indices]:
    """The notes of all genomes, each from tick 0, and [genome, 2]: where its notes start and end among them."""
    notes, spans = np.empty(genomes.size, NOTE), np.empty((len(genomes), 2), np.intp)
    count = 0
    for row in range(len(genomes)):
        spans[row, 0], onset = count, 0
        for gene in genomes[row]:
            if gene >= 0:
                notes[count] = terminals[gene]
                notes[count]["onset"] = onset
                onset += terminals[gene]["length"]
                count += 1
        spans[row, 1] = count
    return notes[:count], spans
