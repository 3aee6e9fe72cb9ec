"""The thesis's settings, genotypes and operators."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evo.errors import UserError
from evo.melody.thesis.genomes import EMPTY, GENE, JOIN, parse, terminals
from evo.melody.thesis.settings import DEEPEST, INITIALISATIONS, Thesis
from evo.melody.thesis.trees import TreeBreeder
from evo.melody.thesis.vectors import NoteVectorBreeder

SHAPES = st.fixed_dictionaries(
    {
        "max_depth": st.integers(1, DEEPEST),
        "initialisation": st.sampled_from(INITIALISATIONS),
        "function_probability": st.sampled_from([0, 0.5, 0.9, 1]),
    }
)
SEEDS = st.integers(0, 1000)


def rng(seed=0):
    return np.random.default_rng(seed)


def leaf_depths(row):
    """Fails unless the row is one whole tree, and then EMPTY."""
    waiting, depths, genes = [0], [], iter(row.tolist())
    while waiting:
        depth, gene = waiting.pop(), next(genes)
        if gene == JOIN:
            waiting += [depth + 1] * 2
        else:
            assert gene >= 0
            depths.append(depth)
    assert set(genes) <= {EMPTY}
    return depths


def test_figure_3_1():
    thesis = Thesis(resolution=16, pitch_reference=60, scale=range(12), durations=4)
    a, b, c, d = (pitch * 4 + duration for pitch, duration in [(0, 2), (2, 1), (4, 1), (5, 0)])
    notes, _ = parse(np.array([[JOIN, JOIN, a, b, JOIN, c, d, EMPTY]], GENE), terminals(thesis))
    # A quarter C, eighths D and E, and a sixteenth F.
    assert notes[["onset", "length", "pitch"]].tolist() == [(0, 24, 60), (24, 12, 62), (36, 12, 64), (48, 6, 65)]


def test_a_scale_goes_on_into_the_next_octave():
    assert Thesis(pitches=7, pitch_reference=57, scale=(0, 3, 5, 7, 10)).midi_pitches == [57, 60, 62, 64, 67, 69, 72]


def test_durations_come_from_the_resolution_or_the_map():
    assert Thesis(resolution=16).note_lengths == [6, 12, 24, 48]
    assert Thesis(resolution=12, durations=2).note_lengths == [8, 16]
    assert Thesis(duration_map=["1/12", "3/16", "0.5"]).note_lengths == [8, 18, 48]
    assert Thesis(duration_map=["1/12", "3/16", "0.5"], durations=2).note_lengths == [8, 18]


def test_either_probability_sets_the_other():
    assert Thesis().function_share == 0.9
    assert Thesis(terminal_probability=0.25).function_share == 0.75
    assert Thesis(function_probability=0.7, terminal_probability=0.3).function_share == 0.7


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_depth": DEEPEST + 1}, "--max-depth"),
        ({"pitches": 0}, "--pitches"),
        ({"pitch_reference": 110}, "MIDI ends at 127"),
        ({"scale": ()}, "--scale"),
        ({"scale": (0, 12)}, "--scale"),
        ({"resolution": 64}, "--resolution"),
        ({"durations": 8}, "longest note"),
        *(({"duration_map": [text]}, "multiples of 1/96") for text in ("1/5", "1/0", "0", "5", "x", "nan", "1e999")),
        ({"duration_map": ["1/4"] * 65}, "too long"),
        ({"duration_map": ["1/4"], "resolution": 8}, "Give one"),
        ({"duration_map": ["1/4"], "durations": 2}, "--durations"),
        ({"function_probability": 0.5, "terminal_probability": 0.1}, "add up to 1"),
        ({"function_probability": float("nan")}, "--function-probability"),
        ({"metrics": ["pitch", "groove"]}, "'groove' is not a metric"),
        ({"metrics": []}, "not a metric"),
        ({"genotype": "graph"}, "tree, vector"),
        ({"population": 1}, "--population"),
    ],
)
def test_bad_settings_are_refused_in_one_line(settings, cause):
    with pytest.raises(UserError, match=rf"\A.*{cause}.*\Z"):
        Thesis(**settings)


def test_settings_survive_json():
    thesis = Thesis(duration_map=["1/8", "3/16"], terminal_probability=0.2)
    assert Thesis(**json.loads(json.dumps(asdict(thesis)))) == thesis


def test_settings_import_nothing_slow():
    code = "import sys, evo.melody.thesis.settings; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_full_trees_have_every_leaf_at_the_maximum_depth():
    for tree in TreeBreeder(Thesis(initialisation="full", max_depth=4)).random(5, rng()):
        assert leaf_depths(tree) == [4] * 16


@pytest.mark.parametrize("probability", [0.6, 0.9])
def test_grown_trees_follow_the_function_probability(probability):
    thesis = Thesis(function_probability=probability)
    trees = TreeBreeder(thesis).random(5000, rng())
    assert np.mean(trees[:, 0] == JOIN) == pytest.approx(probability, abs=0.02)
    assert (trees >= 0).sum(axis=1).mean() == pytest.approx(thesis.usual_notes, abs=1)
    assert set(trees[trees >= 0].tolist()) == set(range(thesis.terminals))


@given(SHAPES, SEEDS)
def test_children_are_whole_trees_within_the_maximum_depth(shape, seed):
    thesis, random = Thesis(**shape, crossover_rate=1, mutation_rate=0.5), rng(seed)
    breeder = TreeBreeder(thesis)
    trees = breeder.random(7, random)
    for _ in range(5):
        parents = random.permutation(trees)
        before = parents.copy()
        trees = breeder.offspring(parents, random)
        assert np.array_equal(parents, before)
        assert trees.shape == parents.shape
        assert trees.max() < thesis.terminals
        assert all(max(leaf_depths(tree)) <= thesis.max_depth for tree in trees)


@given(SHAPES, st.sampled_from([TreeBreeder, NoteVectorBreeder]), SEEDS)
def test_crossover_conserves_each_pairs_notes(shape, kind, seed):
    breeder, random = kind(Thesis(**shape, crossover_rate=1, mutation_rate=0)), rng(seed)
    parents = breeder.random(10, random)
    children = breeder.offspring(parents, random)
    assert np.array_equal(np.sort(children.reshape(5, -1)), np.sort(parents.reshape(5, -1)))


@pytest.mark.parametrize(("settings", "share"), [({}, 0.9), ({"terminal_probability": 0.6}, 0.4)])
@pytest.mark.parametrize("crossing", [0, 1])
def test_operators_choose_functions_as_often_as_asked(settings, share, crossing):
    rates = {"crossover_rate": crossing, "mutation_rate": 1 - crossing}
    breeder = TreeBreeder(Thesis(**settings, **rates, initialisation="full", pitches=36, durations=7))
    parents = breeder.random(6000, rng())
    changed = np.sum(breeder.offspring(parents, rng(1)) != parents, axis=1)
    assert np.mean(changed > 1) == pytest.approx(share, abs=0.025)


def test_vectors_are_as_long_as_new_trees_and_mutate_a_note_at_a_time():
    breeder = NoteVectorBreeder(Thesis(initialisation="full", crossover_rate=0, mutation_rate=1))
    parents = breeder.random(101, rng())
    changed = np.sum(breeder.offspring(parents, rng(1)) != parents, axis=1)
    assert parents.shape == (101, 64)
    assert changed.max() == 1
    assert changed.mean() > 0.9
