"""How far a sound is from the target. The search uses a quick form of a loss, and results its exact form."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from evo.jit import kernel
from evo.sound.settings import HIGHEST_HERTZ, LOWEST_HERTZ
from evo.sound.spectrogram import Analysis, Frames, Power, decibels
from evo.synths.synth import Audio

Floats = NDArray[np.float32]

LSD_FLOOR = 1e-5
LSD_SIZE = 2048  # at 22,050 Hz
LSD_TOP = 11025  # Hz

LOUDNESS_FLOOR = 1e-6  # what lies 60 dB under the target's loudest band hardly counts
RESOLUTIONS = ((4096, 128), (1024, 48))  # FFT size and mel bands: one for partials, and one for attacks
QUICK_FRAMES = (40, 80)
MISFIT_SPANS, MISFIT_BANDS = 10, 16


class Loss(Protocol):
    frames: Frames

    def __call__(self, sound: Analysis) -> float:
        """The error of a sound that `frames` analysed."""


@kernel
def _squared_distance(wanted: Floats, power: Power, scale: np.float32) -> float:
    total = 0.0
    for frame in range(len(power)):
        subtotal = np.float32(0)
        for index in range(wanted.shape[1]):
            subtotal += (decibels(power[frame, index] * scale + np.float32(LSD_FLOOR)) - wanted[frame, index]) ** 2
        total += float(subtotal)
    return total


class LogSpectralDistance:
    """Masuda and Saito's loss, on the scale of their Table 1 at any rate.

    The root of the summed squares of dB differences, over all frames and the bins up to 11,025 Hz, divided by the
    number of frames. With a `full_scale`, levels are as the synth gives them, but for its headroom. Without, sounds
    are brought to the target's RMS.
    """

    def __init__(self, target: Audio, rate: int, full_scale: float | None) -> None:
        self.frames = Frames.spread(len(target), rate, 2 * LSD_SIZE, overlap=2)
        scale = (LSD_SIZE / len(self.frames.window)) ** 2
        sound = self.frames.analyse(target)
        self._scale, self._full_scale, self._energy = scale, full_scale, float(sound.energies.sum())
        power = sound.power[:, self.frames.frequencies <= LSD_TOP].astype(np.float64)
        power = np.pad(power, ((0, len(self.frames.starts) - len(power)), (0, 0)))
        levels = 10 * np.log10(power * scale + LSD_FLOOR)
        self._wanted = np.ascontiguousarray(levels, np.float32)
        from_silence = np.sum((levels - 10 * np.log10(LSD_FLOOR)) ** 2, axis=1)
        self._silent_from = np.append(np.cumsum(from_silence[::-1])[::-1], 0).tolist()

    def __call__(self, sound: Analysis) -> float:
        gain = self._full_scale**-2 if self._full_scale else self._energy / (float(sound.energies.sum()) + 1e-20)
        total = _squared_distance(self._wanted, sound.power, np.float32(self._scale * gain))
        total += self._silent_from[len(sound.power)]
        return float(total**0.5 / len(self._wanted))


class _Bank(NamedTuple):
    filters: Floats  # [band, bin]
    edges: NDArray[np.uint64]  # [band, 2]: the bins between which each filter is not zero
    weights: Floats  # [frame]
    floor: float
    energy: float  # the target's


@kernel
def _loudness(bank: _Bank, power: Power, energies: Floats) -> Floats:
    bands = np.zeros((len(bank.weights), len(bank.filters)), np.float32)
    energy = np.float32(1e-20)
    for block in range(len(energies)):
        energy += energies[block]
    scale, floor = np.float32(bank.energy) / energy, np.float32(bank.floor)
    for frame in range(len(power)):
        for band in range(len(bank.filters)):
            total = np.float32(0)
            for index in range(bank.edges[band, 0], bank.edges[band, 1]):
                total += bank.filters[band, index] * power[frame, index]
            bands[frame, band] = total
        for band in range(len(bank.filters)):
            loudness = np.sqrt(np.sqrt(bands[frame, band] * scale + floor)) - np.sqrt(np.sqrt(floor))
            bands[frame, band] = loudness * bank.weights[frame]
    return bands


@kernel
def _loudness_gap(bank: _Bank, power: Power, energies: Floats, wanted: Floats) -> float:
    heard = _loudness(bank, power, energies)
    gap = total = np.float32(0)
    for frame in range(len(wanted)):
        for band in range(wanted.shape[1]):
            gap += abs(wanted[frame, band] - heard[frame, band])
            total += wanted[frame, band]
    return float(gap / total)


def mel_filters(frequencies: NDArray[np.floating], bands: int) -> Floats:
    """[band, bin]: triangles on Slaney's scale, as librosa's, which takes a second to import."""
    knee, step = 15, np.log(6.4) / 27  # even steps of hertz up to 1 kHz, which is mel 15, and of pitch above
    mels = np.linspace(LOWEST_HERTZ * knee / 1000, knee + np.log(HIGHEST_HERTZ / 1000) / step, bands + 2)
    edges = 1000 * np.where(mels < knee, mels / knee, np.exp(step * (mels - knee)))
    return np.array([np.interp(frequencies, edges[band : band + 3], [0, 1, 0]) for band in range(bands)], np.float32)


def band_edges(filters: Floats) -> NDArray[np.uint64]:
    lowest, widths = (filters > 0).argmax(axis=1), (filters > 0).sum(axis=1)
    return np.column_stack([lowest, lowest + widths]).astype(np.uint64)


class MelLoudness:
    """The fourth root of power in mel bands, at the target's overall level."""

    def __init__(self, target: Audio, frames: Frames, bands: int) -> None:
        self.frames = frames
        filters = mel_filters(frames.frequencies, bands)
        sound = frames.analyse(target)
        floor = LOUDNESS_FLOOR * float(np.einsum("fk,bk->fb", sound.power, filters).max())
        self._bank = _Bank(filters, band_edges(filters), frames.weights, floor, float(sound.energies.sum()))
        self._wanted = self(sound)

    def __call__(self, sound: Analysis) -> Floats:
        """[frame, band]"""
        return _loudness(self._bank, sound.power, sound.energies)

    def misfits(self, sound: Analysis) -> Floats:
        """What is surplus or missing, in a few spans of time and of pitch, as shares of the target's whole."""
        gaps = (self(sound) - self._wanted) / self._wanted.sum()
        spans = np.add.reduceat(gaps, np.arange(0, len(gaps), math.ceil(len(gaps) / MISFIT_SPANS)))
        return np.asarray(spans.reshape(len(spans), MISFIT_BANDS, -1).sum(axis=2).ravel())

    def error(self, power: Power, energies: Floats) -> float:
        return _loudness_gap(self._bank, power, energies, self._wanted)


class LoudnessError:
    """Loudness that is missing or surplus, band by band, at equal RMS. Identical sounds give 0, and silence 1."""

    def __init__(self, target: Audio, rate: int, *, exact: bool) -> None:
        self._partials, self._attacks = (
            MelLoudness(target, Frames.spread(len(target), rate, size, 4, None if exact else most), bands)
            for (size, bands), most in zip(RESOLUTIONS, QUICK_FRAMES, strict=True)
        )
        self.frames = self._partials.frames

    def __call__(self, sound: Analysis) -> float:
        closer = self._attacks.frames.power(sound.audio, sound.energies)
        return (self._partials.error(sound.power, sound.energies) + self._attacks.error(closer, sound.energies)) / 2
