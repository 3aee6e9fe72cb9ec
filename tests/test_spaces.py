import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evo.notes import note_hertz
from evo.synths.dx7 import batch, spaces
from evo.synths.dx7.synth import DX7
from evo.synths.dx7.tables import COARSE_RATIOS
from evo.synths.dx7.voice import DEFAULTS, INDEX, MAXIMA, of_operators
from evo.synths.synth import Note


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


@given(st.sampled_from(list(DX7.spaces)), st.integers(0, 127), st.booleans(), st.integers(0, 1000))
def test_patches_are_valid_and_survive_a_resume(name, key, pitched, seed):
    space = DX7.spaces[name](key, pitched)
    patches = draw(space, 50, seed)
    assert (patches <= MAXIMA).all()
    assert np.array_equal(space.decode(space.encode(patches)), patches)


@pytest.mark.parametrize("key", [36, 60, 84, 108])
def test_no_operator_of_the_full_space_aliases(key):
    patches = draw(spaces.full(key, pitched=True))
    ratios = COARSE_RATIOS[patches[:, of_operators("F COARSE")]] * (1 + patches[:, of_operators("F FINE")] / 100)
    assert (ratios * note_hertz(key)).max() <= 16000


def test_only_an_unpitched_target_gets_voices_that_leave_the_keyboard():
    columns = [*of_operators("MODE"), INDEX["PITCH EG LEVEL 3"]]
    assert (draw(spaces.full(60, pitched=True))[:, columns] == DEFAULTS[columns]).all()
    assert np.ptp(draw(spaces.full(60, pitched=False))[:, columns], axis=0).all()


def test_voices_of_the_full_space_are_loud_and_end():
    notes = batch.render(draw(spaces.full(60, pitched=True), 100), Note(60, 80, 2), 8000, 10 * 8000)
    peaks, ends = np.transpose([(abs(audio).max(), abs(audio[-800:]).max()) for audio in notes])
    assert np.percentile(peaks, 10) > 0.05
    assert ends.max() == 0
