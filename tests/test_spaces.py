import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evo.notes import note_hertz
from evo.synths.dx7 import batch, mending, moves, spaces
from evo.synths.dx7.algorithms import CARRIERS
from evo.synths.dx7.synth import DX7
from evo.synths.dx7.tables import COARSE_RATIOS
from evo.synths.dx7.voice import DEFAULTS, INDEX, MAXIMA, of_operators
from evo.synths.synth import Note, Traits

TRAITS = st.builds(
    Traits,
    keys=st.lists(st.integers(0, 127), min_size=1, max_size=2).map(tuple),
    velocities=st.sampled_from([(80,), (30, 120)]),
    pitched=st.booleans(),
    vibrato=st.sampled_from([0, 3, 10]),
    vibrato_cents=st.floats(5, 400),
    tremolo=st.sampled_from([0, 2, 20]),
    beats=st.booleans(),
    glides=st.booleans(),
    fades=st.booleans(),
    release=st.sampled_from([0, 7, 3000]),
)


def draw(space, count=500, seed=0):
    genes = np.random.default_rng(seed).uniform(-0.05, 1.05, (count, space.size)).clip(0, 1)
    return space.decode(genes.astype(np.float32))


@pytest.mark.parametrize(("operators", "size"), [(3, 30), (6, 61)])
def test_the_papers_spaces_span_their_parameters_and_no_others(operators, size):
    patches = draw(spaces.paper(operators))
    varied = np.ptp(patches, axis=0) > 0
    assert varied.sum() == size
    assert np.array_equal(np.ptp(patches, axis=0)[varied], MAXIMA[varied])
    assert np.flatnonzero(~varied & (patches[0] != DEFAULTS)).tolist() == [INDEX["ALGORITHM"]]
    assert patches[0, INDEX["ALGORITHM"]] == 4
    assert not patches[:, of_operators("OUTPUT LEVEL")[operators:]].any()


@given(st.sampled_from(list(DX7.spaces)), TRAITS, st.integers(0, 1000))
def test_patches_are_valid_and_survive_a_resume(name, traits, seed):
    space = DX7.spaces[name](traits)
    patches = draw(space, 50, seed)
    assert (patches <= MAXIMA).all()
    assert np.array_equal(space.decode(space.encode(patches)), patches)


@pytest.mark.parametrize("key", [36, 60, 84, 108])
def test_no_operator_of_the_full_space_aliases(key):
    patches = draw(spaces.full(Traits(keys=(key,))))
    ratios = COARSE_RATIOS[patches[:, of_operators("F COARSE")]] * (1 + patches[:, of_operators("F FINE")] / 100)
    assert (ratios * note_hertz(key)).max() <= 16000


def test_only_an_unpitched_target_gets_voices_that_leave_the_keyboard():
    columns = [*of_operators("MODE"), INDEX["PITCH EG LEVEL 3"]]
    assert (draw(spaces.full(Traits()))[:, columns] == DEFAULTS[columns]).all()
    assert np.ptp(draw(spaces.full(Traits(pitched=False)))[:, columns], axis=0).all()


def test_voices_of_the_full_space_are_loud_and_end():
    notes = batch.render(draw(spaces.full(Traits()), 100), Note(60, 80, 2), 8000, 10 * 8000)
    peaks, ends = np.transpose([(abs(audio).max(), abs(audio[-800:]).max()) for audio in notes])
    assert np.percentile(peaks, 10) > 0.05
    assert ends.max() == 0


@given(st.sampled_from(list(DX7.spaces)), TRAITS, st.integers(0, 1000))
def test_a_mended_move_stays_in_its_space_and_keeps_its_locks(name, traits, seed):
    space, locks = DX7.spaces[name](traits), {INDEX["OP2 F COARSE"]: 7, INDEX["OP1 EG RATE 4"]: 3}
    rules, palette = space.rules(locks), space.palette(locks, (1, 2.76, 40))
    parent, mate = draw(space, 2, seed).astype(np.int64)
    fixed = sorted(set(range(len(MAXIMA))) - {*space.searched, *locks, *of_operators("R SCALE DEPTH")})
    child = parent.copy()
    for _ in range(40):
        moves.move(child, child.copy(), mate, palette)
        mending.mend(child, rules)
        assert ((child >= 0) & (child <= MAXIMA)).all()
        assert child[list(locks)].tolist() == list(locks.values())
        assert np.array_equal(child[fixed], parent[fixed])
    assert not np.array_equal(child, parent)


def test_the_nearest_rewirings_keep_most_carriers():
    after = np.take_along_axis(CARRIERS[:, None], moves._PLACES[:, :3], axis=2)
    assert (after != CARRIERS[moves._REWIRED[:, :3]]).sum(axis=2).max() <= 1


def test_a_chorus_may_use_only_fixed_frequencies_that_are_too_low_to_hear():
    patches = draw(spaces.full(Traits(beats=True)))
    fixed = patches[:, of_operators("MODE")] == 1
    assert fixed.any()
    assert not patches[:, of_operators("F COARSE")][fixed].any()


@pytest.mark.parametrize(("key", "pitched", "whole"), [(24, True, True), (24, False, False), (36, True, False)])
def test_a_bass_too_low_for_its_tuning_to_be_heard_has_only_whole_ratios(key, pitched, whole):
    patches = draw(spaces.full(Traits(keys=(key,), pitched=pitched)))
    assert patches[:, of_operators("F FINE")].any() != whole
