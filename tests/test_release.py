import numpy as np
import pytest

from evo.sound.release import find_hold

pytestmark = pytest.mark.filterwarnings("error")

RATE = 44100
T = np.arange(4 * RATE) / RATE
HELD = {
    "steady": np.ones_like(T),
    "slow decay": 10 ** (-10 * T / 20),
    "fast decay to a sustain": 0.1 + np.exp(-T / 0.05),
    "swell": 0.05 + T / 4,
    "tremolo": 1 + 0.4 * np.sin(2 * np.pi * 6 * T),
    "beating": np.abs(1 + 0.6 * np.exp(2j * np.pi * 0.9 * T)),
}


def sound(envelope, hertz=220):
    return (envelope * np.sin(2 * np.pi * hertz * T)).astype(np.float32)


def damped(hold, db_per_second=200):
    return 10 ** (-db_per_second * np.maximum(T - hold, 0) / 20)


@pytest.mark.parametrize("shape", HELD)
@pytest.mark.parametrize("hold", [0.4, 1.37, 3.0])
def test_finds_the_knee(shape, hold):
    assert find_hold(sound(HELD[shape] * damped(hold)), RATE) == pytest.approx(hold, abs=0.05)


@pytest.mark.parametrize("release", [T < 2, damped(2, 15), np.clip(3 - T, 0, 1)], ids=["gate", "slow", "linear"])
def test_finds_releases_of_any_shape(release):
    assert find_hold(sound(release), RATE) == pytest.approx(2, abs=0.05)


def test_the_cycles_of_a_sub_bass_are_not_a_tremolo():
    assert find_hold(sound(damped(1), hertz=30), RATE) == pytest.approx(1, abs=0.05)


def test_hiss_and_reverb_do_not_hide_the_knee():
    hiss = np.random.default_rng(0).normal(0, 0.002, len(T)).astype(np.float32)
    audio = sound(HELD["slow decay"] * (damped(1) + 0.1 * damped(1, 10))) + hiss
    assert find_hold(audio, RATE) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("gain", [1e-30, 1e30])
def test_level_does_not_matter(gain):
    assert find_hold(sound(gain * damped(1)), RATE) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("shape", HELD)
def test_a_sound_still_sounding_has_no_release(shape):
    assert find_hold(sound(HELD[shape]), RATE) == 4


def test_ending_in_the_trough_of_a_beat_is_no_release():
    assert find_hold(sound(np.abs(1 + 0.95 * np.exp(2j * np.pi * 0.875 * T))), RATE) == 4


@pytest.mark.parametrize("db_per_second", [20, 60, 600])
@pytest.mark.parametrize("shape", [1, np.minimum(T / 0.04, 1), HELD["tremolo"]], ids=["struck", "soft", "tremolo"])
def test_a_sound_that_dies_away_has_no_release(shape, db_per_second):
    assert find_hold(sound(shape * damped(0, db_per_second)), RATE) == 4


@pytest.mark.parametrize("samples", [220, 2647, 3000, RATE])
def test_a_click_has_no_release(samples):
    assert find_hold(np.eye(1, samples, dtype=np.float32)[0], RATE) == samples / RATE
