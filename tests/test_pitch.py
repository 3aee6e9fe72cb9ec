import numpy as np
import pytest

from evo.sound.pitch import Pitch, find_pitch

pytestmark = pytest.mark.filterwarnings("error")

RATE = 44100
SAW = {k: 1 / k for k in range(1, 13)}
TIMBRES = {
    "sine": {1: 1},
    "saw": SAW,
    "square": {k: 1 / k for k in range(1, 13, 2)},
    "weak fundamental": SAW | {1: 0.05},
    "missing fundamental": SAW | {1: 0},
    "stiff string": {k * np.sqrt(1 + 4e-4 * (k * k - 1)): 1 / k for k in range(1, 13)},
    "marimba": {1: 1, 3.93: 0.8, 9.2: 0.5},
    "glockenspiel": {1: 1, 2.756: 0.8, 5.404: 0.5},
}


def tone(note, partials=SAW, seconds=0.6, bend=lambda t: 0 * t):
    """`partials` maps frequency ratios to amplitudes; `bend` maps seconds to semitones."""
    t = np.arange(round(seconds * RATE)) / RATE
    hertz = 440 * 2 ** ((note + bend(t) - 69) / 12)
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    return sum(a * np.sin(k * phase) for k, a in partials.items() if k * hertz.max() < RATE / 2).astype(np.float32)


def noise(seconds, slope=0.0):
    size = round(seconds * RATE)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=size))
    return np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** slope, size).astype(np.float32)


def close_to(note, cents=0, within=4):
    return Pitch(note, pytest.approx(cents, abs=within), pitched=True)


@pytest.mark.parametrize("timbre", TIMBRES)
@pytest.mark.parametrize(("note", "cents"), [(23, 0), (40, -35), (66, 12), (93, 44)])
def test_finds_note_and_tuning(timbre, note, cents):
    assert find_pitch(tone(note + cents / 100, TIMBRES[timbre]), RATE) == close_to(note, cents)


@pytest.mark.parametrize("note", [21, 108])
def test_reaches_both_ends_of_the_piano(note):
    assert find_pitch(tone(note), RATE) == close_to(note)


@pytest.mark.parametrize("note", [45, 81])
def test_averages_vibrato(note):
    audio = tone(note + 0.2, seconds=2, bend=lambda t: 0.7 * np.sin(2 * np.pi * 5.5 * t))
    assert find_pitch(audio, RATE) == close_to(note, 20, within=5)


def test_hears_through_noise_hum_and_offset():
    audio = tone(64.1) + 0.5 * noise(0.6) + 0.1 * tone(31.35, {1: 1, 3: 0.5}) + 2
    assert find_pitch(audio, RATE) == close_to(64, 10)


@pytest.mark.parametrize(("note", "seconds"), [(48, 0.05), (88, 0.005)])
def test_a_few_cycles_are_enough(note, seconds):
    assert find_pitch(tone(note, seconds=seconds), RATE) == close_to(note, within=10)


@pytest.mark.parametrize("gain", [1e-30, 1e30])
def test_level_does_not_matter(gain):
    assert find_pitch(tone(50.25) * np.float32(gain), RATE) == close_to(50, 25)


@pytest.mark.parametrize(("given", "cents"), [(57, 20), (45, 20), (117, 20), (58, 0), (62, 0), (0, 0)])
def test_a_given_note_is_kept_and_tuned_if_it_is_there_in_any_octave(given, cents):
    assert find_pitch(tone(57.2), RATE, given) == close_to(given, cents)


def test_a_quarter_tone_may_be_named_by_either_neighbour():
    assert find_pitch(tone(57.47), RATE, 58).cents == -50


@pytest.mark.parametrize("slope", [-1.0, 0.0, 0.5, 1.0])
def test_noise_of_any_colour_is_played_from_middle_c(slope):
    assert find_pitch(noise(1, slope), RATE) == Pitch(60, 0, pitched=False)


@pytest.mark.parametrize("audio", [np.eye(1, 220)[0], np.eye(1, RATE)[0], np.ones(220)], ids=["click", "padded", "dc"])
def test_clicks_are_unpitched(audio):
    assert find_pitch(audio.astype(np.float32), RATE) == Pitch(60, 0, pitched=False)


def test_an_unpitched_sound_keeps_a_given_note():
    assert find_pitch(noise(0.3), RATE, 38) == Pitch(38, 0, pitched=False)


@pytest.mark.parametrize("note", [33, 45])
def test_a_kick_is_played_from_near_its_resonance(note):
    sweep = tone(note, {1: 1}, 0.4, bend=lambda t: 24 * np.exp(-t / 0.015))
    audio = sweep * np.exp(-20 * np.arange(len(sweep), dtype=np.float32) / RATE)
    assert find_pitch(audio, RATE).note == pytest.approx(note, abs=3)


def test_a_noisy_drum_is_unpitched_but_played_from_near_its_resonance():
    hertz = np.fft.rfftfreq(RATE, 1 / RATE)
    audio = np.fft.irfft(np.fft.rfft(noise(1)) * np.exp(-(((hertz - 220) / 80) ** 2))).astype(np.float32)
    assert find_pitch(audio, RATE) == Pitch(pytest.approx(57, abs=3), 0, pitched=False)
