"""Signals and voices for tests, and the losses spelt out with librosa."""

from functools import cache

import librosa
import numpy as np
from scipy.sparse import csr_array

from evo.synths.dx7.voice import DEFAULTS, INDEX, MAXIMA

RATE = 44100


def tone(hertz=261.63, seconds=1.0, rate=RATE, decay=3.0, partials=(1, 0.5, 0.3)):
    time = np.arange(round(seconds * rate)) / rate
    wave = sum(level * np.sin(2 * np.pi * hertz * number * time) for number, level in enumerate(partials, 1))
    return (0.4 * wave * np.exp(-decay * time)).astype(np.float32)


def noise(seconds=1.0, rate=RATE, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, round(seconds * rate)).astype(np.float32)


def patch(settings=(), base=DEFAULTS):
    values = base.copy()
    for name, value in dict(settings).items():
        values[INDEX[name]] = value
    return values


def random_patches(count, seed=0):
    return np.random.default_rng(seed).integers(0, MAXIMA, (count, len(MAXIMA)), np.uint8, endpoint=True)


@cache
def _mel_filters(size, bands):
    """Sparse, since a dense product keeps every core busy."""
    return csr_array(librosa.filters.mel(sr=RATE, n_fft=size, n_mels=bands, fmin=30, fmax=16000, norm=None))


def loudness_error(wanted, heard):
    heard = heard * np.linalg.norm(wanted) / (np.linalg.norm(heard) + 1e-10)
    errors = []
    for size, bands in (4096, 128), (1024, 48):
        powers = abs(librosa.stft(np.stack([wanted, heard]), n_fft=size)) ** 2
        both = np.array([_mel_filters(size, bands) @ power for power in powers])
        floor = both[0].max() / 1e6
        target, other = (both + floor) ** 0.25 - floor**0.25
        errors.append(abs(target - other).sum() / target.sum())
    return np.mean(errors)


def log_spectral_distance(wanted, heard):
    """For audio at 22,050 Hz."""
    target, other = 10 * np.log10(abs(librosa.stft(np.stack([wanted, heard]), n_fft=2048, hop_length=1024)) ** 2 + 1e-5)
    return np.linalg.norm(target - other) / target.shape[1]
