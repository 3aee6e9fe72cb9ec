"""Losses and descriptors, against librosa and on signals with known answers."""

import librosa
import numpy as np
import pytest
import soxr
from sounds import RATE, log_spectral_distance, loudness_error, noise, tone

from evo.sound.descriptors import Describer, fitted_axes
from evo.sound.losses import LogSpectralDistance, LoudnessError
from evo.sound.settings import DESCRIPTORS
from evo.sound.spectrogram import Frames
from evo.synths.dx7 import batch, spaces
from evo.synths.synth import Note, Traits

TARGET = tone(seconds=2)
OTHERS = {
    "another tone": tone(330, 2, decay=1),
    "noise": noise(2),
    "over early": np.pad(tone(seconds=0.5), (0, 66150)),
    "silence": np.zeros_like(TARGET),
}


def score(loss, audio):
    return loss(loss.frames.analyse(audio))


def describe(audio, rate=RATE):
    frames = Frames.spread(len(audio), rate, 4096, 2)
    return dict(zip(DESCRIPTORS, Describer(frames, 60)(frames.analyse(audio)), strict=True))


@pytest.mark.parametrize("samples", [1, 300, 2048, 30001])
def test_the_spectrogram_is_librosas(samples):
    audio = noise()[:samples]
    padded = np.pad(audio, (0, 2048))  # librosa warns of short input
    expected = abs(librosa.stft(padded, n_fft=2048, hop_length=1024)).T[: 1 + samples // 1024] ** 2
    np.testing.assert_allclose(Frames.spread(samples, 22050, 4096, 2).analyse(audio).power, expected, 1e-3, 1e-4)


@pytest.mark.parametrize("other", OTHERS)
def test_losses_follow_their_formulas(other):
    audio = OTHERS[other]
    assert score(LoudnessError(TARGET, RATE, exact=True), audio) == pytest.approx(loudness_error(TARGET, audio), 1e-3)
    halves = soxr.resample(TARGET, RATE, 22050), soxr.resample(audio, RATE, 22050)
    expected = log_spectral_distance(*halves)
    assert score(LogSpectralDistance(halves[0], 22050, 1), halves[1]) == pytest.approx(expected, 1e-3)
    assert score(LogSpectralDistance(TARGET, RATE, 1 / 8), audio / 8) == pytest.approx(expected, 0.04)


def test_loudness_ignores_level():
    assert score(LoudnessError(TARGET, RATE, exact=False), TARGET / 50) < 1e-4


@pytest.mark.parametrize(("rate", "tolerance"), [(44100, 0.01), (48000, 0.02)])
def test_the_quick_loudness_tracks_the_exact_one(rate, tolerance):
    space, target = spaces.full(Traits()), tone(seconds=4, decay=1)
    patches = space.decode(np.random.default_rng(0).random((40, space.size), np.float32))
    quick, exact = (
        [score(loss, audio) for audio in batch.render(patches, Note(60, 80, 3), loss.frames.rate, 4 * loss.frames.rate)]
        for loss in (
            LoudnessError(soxr.resample(target, RATE, rate), rate, exact=False),
            LoudnessError(target, RATE, exact=True),
        )
    )
    assert np.median(abs(np.divide(quick, exact) - 1)) < tolerance


@pytest.mark.parametrize("audio", [tone() + noise() / 1000, noise(), np.pad(tone() + noise() / 10, (0, 9000))])
def test_centroid_and_flatness_are_librosas_weighted_by_rms(audio):
    magnitudes = abs(librosa.stft(audio, n_fft=2048, hop_length=1024))
    rms = librosa.feature.rms(S=magnitudes)
    found = describe(audio, 22050)
    centroid = np.average(librosa.feature.spectral_centroid(S=magnitudes, sr=22050), weights=rms)
    flatness = np.average(10 * np.log10(librosa.feature.spectral_flatness(S=magnitudes)), weights=rms)
    assert found["centroid"] == pytest.approx(centroid, rel=1e-3)
    assert found["flatness"] == pytest.approx(flatness, abs=0.01)


@pytest.mark.parametrize("rise", [0.01, 0.1, 1.0])
def test_attack_is_the_time_to_half_power(rise):
    audio = tone(2000, 2, decay=0) * np.minimum(np.arange(2 * RATE, dtype=np.float32) / (rise * RATE), 1)
    assert describe(audio)["attack"] == pytest.approx(rise / 2**0.5, rel=0.1, abs=0.0015)


@pytest.mark.parametrize("decay", [2, 20])
def test_decay_is_the_time_to_fall_20_db(decay):
    assert describe(tone(2000, 2, decay=decay))["decay"] == pytest.approx(np.log(10) / decay, rel=0.05)


def test_inharmonicity_is_the_power_between_the_notes_harmonics():
    between = tone(261.63 * 2.5, partials=[1])
    found = [describe(audio)["inharmonicity"] for audio in (tone(), tone(partials=[1]) + between, between)]
    assert found == pytest.approx([0, 0.5, 1], abs=0.06)


@pytest.mark.parametrize(
    ("audio", "fundamental"),
    [(tone(31, partials=[1]), 31), (np.diff(noise(0.1), 3), 0), (noise(4), 0), (tone(4186, 0.01), 4186), (tone(), 262)],
    ids=["sub-bass", "hi-hat", "white noise", "blip", "tone"],
)
def test_a_target_is_well_inside_its_map(audio, fundamental):
    target = Describer(Frames.spread(len(audio), RATE, 4096, 4), 60).place_target(audio)
    axes = fitted_axes(target, fundamental)
    assert [axis.name for axis in axes] == list(DESCRIPTORS)
    for axis, value in zip(axes, target, strict=True):
        assert 0.1 < axis.place(np.float32([value]))[0] < 0.9, axis
