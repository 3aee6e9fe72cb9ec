"""The thesis's metrics, targets and fitness, by known answers and against the plain-Python peer."""

import json
import runpy
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evo.melody.keys import Key
from evo.melody.metre import Metre
from evo.melody.thesis.counts import count_events, zipf
from evo.melody.thesis.evolution import Evolution
from evo.melody.thesis.metrics import BASE
from evo.melody.thesis.settings import DEEPEST, FITNESSES, GENOTYPES, METRICS, Thesis
from evo.melody.thesis.targets import CROWD, Targets
from evo.melody.tune import NOTE, Section, Tune

PEER = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "thesis_peer.py"))


def rng(seed=0):
    return np.random.default_rng(seed)


def melody(pitches, lengths, rests=0):
    notes = np.zeros(len(pitches), NOTE)
    notes["pitch"], notes["length"] = pitches, lengths
    notes["onset"][1:] = np.cumsum(notes["length"] + rests)[:-1]
    return notes


def tune(notes, root="C"):
    return Tune("tune", notes, (Section(0, int(notes["onset"][-1]) // 96 + 1, Metre()),), Key(root), 120)


def tunes(count, notes):
    """In C major, around C5."""
    random, pitches = rng(), np.array(Thesis().midi_pitches)
    draws = [(random.binomial(14, 0.5, notes), random.choice([6, 12, 12, 12, 24], notes)) for _ in range(count)]
    return [tune(melody(pitches[steps], lengths, 12 * (random.random(notes) < 0.1))) for steps, lengths in draws]


def plain(notes):
    return [(onset, length, pitch - 72) for onset, length, pitch, _ in notes.tolist()]


def counted(notes, metric):
    return {event: count for row, event, count in count_events(notes).tolist() if METRICS[row] == metric}


@pytest.mark.parametrize(
    ("metric", "expected"),
    {
        "pitch": {0: 3, 2: 3, 12: 1},
        "chromatic-tone": {0: 4, 2: 3},
        "duration": {12: 5, 24: 2},
        "pitch-duration": {12: 3, 2 * BASE + 12: 1, 2 * BASE + 24: 2, 12 * BASE + 12: 1},
        "chromatic-tone-duration": {12: 4, 2 * BASE + 12: 1, 2 * BASE + 24: 2},
        "pitch-distance": {36: 4},
        "chromatic-tone-distance": {36: 5},
        "melodic-interval": {2: 3, -2: 2, 10: 1},
        "melodic-bigram": {2 * BASE - 2: 2, -2 * BASE + 2: 2, 2 * BASE + 10: 1},
        "melodic-trigram": [1, 1, 2],
        "rhythm": {12: 4, 24: 3},
        "rhythmic-interval": [3, 3],
        "rhythmic-bigram": [2, 3],
        "rhythmic-trigram": [2, 2],
    }.items(),
)
def test_each_metric_on_a_tiny_melody(metric, expected):
    notes = melody([0, 2, 0, 2, 0, 2, 12], [12, 24, 12, 12, 12, 24, 12], rests=np.array([0, 0, 0, 12, 0, 0, 0]))
    counts = counted(notes, metric)
    assert (counts if isinstance(expected, dict) else sorted(counts.values())) == expected


@given(st.lists(st.tuples(st.integers(-14, 14), st.sampled_from([3, 6, 8, 12, 18, 96]), st.integers(0, 1)), min_size=1))
def test_counts_agree_with_the_peers(rows):
    pitches, lengths, rests = np.transpose(rows)
    notes = melody(pitches, lengths, 6 * rests)
    for metric in METRICS:
        theirs = Counter(PEER["EVENTS"][metric](plain(notes)))
        assert list(counted(notes, metric).values()) == list(theirs.values())


@pytest.mark.parametrize(("counts", "slope"), [([], 0), ([9], 0), ([3] * 3, 0), ([3, 12, 4, 6], -1), ([4, 36, 9], -2)])
def test_zipf_known_answers(counts, slope):
    assert zipf(np.array(counts, np.int64)) == pytest.approx(slope)


def test_zipf_is_a_least_squares_line():
    counts = np.array([20, 19, 7, 2, 2, 1])
    logs = np.log(np.arange(1, 7)), np.log(counts)
    assert zipf(counts) == pytest.approx(np.polyfit(*logs, 1)[0])


def test_targets_are_the_same_in_any_key_and_octave():
    (original,) = tunes(1, 40)
    moved = original.notes.copy()
    moved["pitch"] -= 18
    assert Targets.learn([tune(moved, "F#")]) == Targets.learn([original])


def test_target_slopes_are_for_windows_as_long_as_the_melody():
    learnt = tunes(3, 32)
    targets = Targets.learn(learnt)
    for window in (16, 32):
        windows = [plain(one.notes[start : start + window]) for one in learnt for start in range(0, 32, window)]
        expected = np.mean([PEER["slope"](Counter(PEER["EVENTS"]["pitch"](notes))) for notes in windows])
        assert targets.slope("pitch", window) == pytest.approx(expected, abs=1e-3)
    assert targets.slope("pitch", 256) == targets.slope("pitch", 32)


def test_targets_are_small_and_survive_json():
    targets = Targets.learn(tunes(60, 600))
    text = json.dumps(targets.to_json())
    assert len(text) < 25_000
    assert Targets.from_json(json.loads(text)) == targets


def test_targets_keep_nothing_that_is_one_tunes_alone():
    assert 7 in Targets.learn([tune(melody([72] * 50, 7))]).events["duration"]
    assert 7 not in Targets.learn([*tunes(CROWD, 20), tune(melody([72] * 50, 7))]).events["duration"]


@pytest.mark.parametrize("fitness", FITNESSES)
def test_fitness_agrees_with_the_peers(fitness):
    thesis, learnt = Thesis(fitness=fitness, metrics=METRICS, population=100), tunes(3, 48)  # too few to drop a tail
    targets = Targets.learn(learnt)
    if fitness == "zipf":
        theirs = PEER["zipf_fitness"]({metric: targets.slope(metric, thesis.usual_notes) for metric in METRICS})
    else:
        theirs = PEER["distribution_fitness"]([plain(one.notes) for one in learnt], METRICS)
    evolution = Evolution(thesis, targets, rng())
    found = next(evolution.generations())
    assert 1 - found.errors == pytest.approx([theirs(plain(evolution.notes(genome))) for genome in found.genomes])


def test_a_melody_fits_its_own_distribution_and_has_its_place_on_the_map():
    thesis, genome = Thesis(genotype="vector", metrics=METRICS), np.array([28, 33, 38, 29, 17, 28], np.int16)
    notes = melody([72, 74, 76, 72, 67, 72], [6, 12, 24, 12, 12, 6])
    errors, places = Evolution(thesis, Targets.learn([tune(notes)]), rng()).evaluate(genome[None])
    assert errors == pytest.approx([0])
    assert places.tolist() == [[8, 9]]


@pytest.mark.parametrize(("genotype", "fitness"), list(product(GENOTYPES, FITNESSES)))
def test_evolution_improves_fitness_and_repeats_with_its_seed(genotype, fitness):
    thesis, targets = Thesis(genotype=genotype, fitness=fitness, generations=40), Targets.learn(tunes(20, 64))
    evolution = Evolution(thesis, targets, rng())
    first, *_, last = evolution.generations()
    assert evolution.search.evaluations == 40 * 500
    assert evolution.best().errors[0] < 0.6 * first.errors.min()

    higher = Evolution(replace(thesis, pitch_reference=67), targets, rng())
    assert np.array_equal(list(higher.generations())[-1].genomes, last.genomes)
    assert np.array_equal(higher.notes(last.genomes[0])["pitch"], evolution.notes(last.genomes[0])["pitch"] + 7)


@pytest.mark.parametrize("fitness", FITNESSES)
@pytest.mark.parametrize(
    "settings",
    [
        {"pitches": 1, "durations": 1, "max_depth": 1, "population": 2},
        {"function_probability": 0, "genotype": "vector", "population": 3},
        {"pitches": 128, "pitch_reference": 0, "scale": range(12), "max_depth": DEEPEST, "initialisation": "full"},
    ],
)
def test_extreme_settings_and_a_style_of_one_note_still_run(fitness, settings):
    thesis = Thesis(fitness=fitness, metrics=METRICS, generations=2, **settings)
    evolution = Evolution(thesis, Targets.learn([tune(melody([60], 24))]), rng())
    assert all(((found.errors >= 0) & (found.errors <= 1)).all() for found in evolution.generations())
    assert len(evolution.notes(evolution.best().genomes[0]))
