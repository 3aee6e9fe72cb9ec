"""The thesis's method beside plain DEAP, and its trees beside vectors: python benchmarks/thesis.py TUNE_FOLDER

Speeds are in evaluations a CPU second, on one core, for the whole search loop once compiled.
"""

import argparse
import random
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import thesis_peer
from common import heading, row, verdict
from scipy.stats import mannwhitneyu

from evo.melody.midi.reading import read_tunes
from evo.melody.thesis.evolution import Evolution
from evo.melody.thesis.metrics import from_tonic
from evo.melody.thesis.settings import FITNESSES, INITIALISATIONS, Thesis
from evo.melody.thesis.targets import Targets

MUTATION_RATES = (0.1, 0.3, 1.0)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tunes", type=Path)
parser.add_argument("--rounds", type=int, default=3, help="of timing")
parser.add_argument("--seeds", type=int, default=10, help="for each genotype")
parser.add_argument("--generations", type=int, default=100, help="for each genotype")
options = parser.parse_args()

tunes = read_tunes(options.tunes, None, print)
targets = Targets.learn(tunes)


def ours(thesis: Thesis, seed: int) -> tuple[float, float]:
    """The best fitness, and the mean length of the melodies scored."""
    evolution = Evolution(thesis, targets, np.random.default_rng(seed))
    notes = sum(np.count_nonzero(found.genomes >= 0) for found in evolution.generations())
    return 1 - evolution.map.best_error, notes / evolution.search.evaluations


def peer(thesis: Thesis):
    """Its targets are worked out here, off the clock."""
    if thesis.fitness == "zipf":
        fitness = thesis_peer.zipf_fitness({name: targets.slope(name, thesis.usual_notes) for name in thesis.metrics})
    else:
        melodies = [from_tonic(tune.notes, tune.key.tonic, tune.notes["pitch"].mean()) for tune in tunes]
        plain = [melody[["onset", "length", "pitch"]].tolist() for melody in melodies]
        fitness = thesis_peer.distribution_fitness(plain, thesis.metrics)

    def run(thesis: Thesis, seed: int) -> tuple[float, float]:
        random.seed(seed)
        pitches = [pitch - 72 for pitch in thesis.midi_pitches]  # from the tonic in the middle
        shape = {"depth": thesis.max_depth, "branching": thesis.branching}
        budget = {"size": thesis.population, "generations": thesis.generations}
        return thesis_peer.search(fitness, pitches, thesis.note_lengths, **shape, **budget)

    return run


def timed(run, thesis: Thesis, seed: int) -> tuple[float, float, float]:
    started = time.process_time()
    found = run(thesis, seed)
    return thesis.population * thesis.generations / (time.process_time() - started), *found


heading("Fitness", "Trees", "Peer", "Ecotone", "Median ratio", "Lowest", "Notes: peer, ours", "Fitness: peer, ours")
met = []
for fitness, initialisation in product(FITNESSES, INITIALISATIONS):
    thesis = Thesis(fitness=fitness, initialisation=initialisation, generations=30)
    ours(replace(thesis, generations=2), 0)  # compiles
    runs = peer(thesis), ours  # in turn, so that a busy machine slows both sides of a ratio
    results = np.array([[timed(run, thesis, seed) for run in runs] for seed in range(options.rounds)])
    ratios = results[:, 1, 0] / results[:, 0, 0]
    speeds, scores, notes = np.median(results, axis=0).T
    pairs = "{:.0f}, {:.0f}".format(*notes), "{:.3f}, {:.3f}".format(*scores)
    row(fitness, initialisation, *map(round, speeds), np.median(ratios), min(ratios), *pairs)
    met.append(np.median(ratios) >= 10)


def tuned(thesis: Thesis) -> tuple[np.ndarray, str]:
    """Errors at the mutation rate that does best on three other seeds, so that neither genotype is handicapped."""
    candidates = [replace(thesis, mutation_rate=rate) for rate in MUTATION_RATES]
    chosen = max(candidates, key=lambda one: sum(ours(one, options.seeds + seed)[0] for seed in range(3)))
    scores, notes = np.transpose([ours(chosen, seed) for seed in range(options.seeds)])
    errors = 1 - scores
    spread = f"{np.median(errors):.4f}, {errors.min():.4f} to {errors.max():.4f}"
    return errors, f"{spread} ({notes.mean():.0f}, {chosen.mutation_rate})"


# Longer melodies match a distribution more easily. Vectors are as long as new trees are on average, so only with
# full trees, whose length cannot change, does the comparison show the genotype alone.
print(f"\nBest error, median and range of {options.seeds} seeds (mean notes, mutation rate):")
heading("Fitness", "Initialisation", "Tree", "Vector", "Mann-Whitney p")
for fitness, initialisation in product(FITNESSES, INITIALISATIONS):
    thesis = Thesis(fitness=fitness, initialisation=initialisation, generations=options.generations)
    errors, summaries = zip(tuned(thesis), tuned(replace(thesis, genotype="vector")), strict=True)
    row(fitness, initialisation, *summaries, mannwhitneyu(*errors).pvalue)
verdict(met)
