"""Short-time spectra at chosen moments, and the level between them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.sound.settings import DAW_RATE
from evo.synths.synth import Audio

Power = NDArray[np.float32]
"""[frame, bin], unnormalised. It stops where the sound does: frames beyond its end are silent."""

ENERGY_BLOCK = 64  # samples
FFT_LANES = 4  # SciPy transforms this many frames at once, and any left over one by one


@helper
def decibels(power: np.float32) -> np.float32:
    """10 log10, to within 0.001 dB. Unlike the standard library's, it vectorises."""
    bits = np.float32(power).view(np.int32)
    x = np.int32(bits & 0x007FFFFF | 0x3F800000).view(np.float32) - np.float32(1.5)
    mantissa = np.float32(1.760839) + x * (
        np.float32(2.892787) + x * (np.float32(-0.961333) + x * (np.float32(0.467944) + x * np.float32(-0.245688)))
    )
    return np.float32(np.int32((bits >> 23) - 127)) * np.float32(3.0103) + mantissa


@kernel
def _block_energies(audio: Audio) -> NDArray[np.float32]:
    energies = np.zeros(-(-len(audio) // ENERGY_BLOCK), np.float32)
    whole = len(audio) // ENERGY_BLOCK
    for block in range(whole):
        total = np.float32(0)
        for time in range(ENERGY_BLOCK):
            total += audio[np.uint64(block * ENERGY_BLOCK + time)] ** 2
        energies[block] = total
    for time in range(whole * ENERGY_BLOCK, len(audio)):
        energies[whole] += audio[time] ** 2
    sounding = len(energies)
    while sounding and energies[sounding - 1] == 0:
        sounding -= 1
    return energies[:sounding]


@kernel
def _cut(audio: Audio, starts: NDArray[np.int64], window: NDArray[np.float32]) -> NDArray[np.float32]:
    count = len(starts)
    frames = np.empty((-(-count // FFT_LANES) * FFT_LANES, len(window)), np.float32)
    frames[count:] = 0
    for index in range(count):
        start, frame = starts[index], frames[index]
        first, last = max(-start, 0), min(len(audio) - start, len(window))
        frame[:first] = 0
        frame[last:] = 0
        for time in range(np.uint64(first), np.uint64(last)):
            frame[time] = window[time] * audio[np.uint64(start + np.int64(time))]
    return frames


@kernel
def _real_power(halves: NDArray[np.float32], turns: NDArray[np.float32]) -> Power:
    """The power spectra of real frames, from complex transforms of half the size with odd samples as imaginary parts.

    That is about a tenth faster than SciPy's real transform. `turns` has the cosine and sine of each bin's angle.
    """
    size = halves.shape[1] // 2
    power = np.empty((len(halves), size + 1), np.float32)
    for frame in range(len(halves)):
        parts, row = halves[frame], power[frame]
        row[0], row[size] = (parts[0] + parts[1]) ** 2, (parts[0] - parts[1]) ** 2
        for index in range(1, size):
            real, imaginary = parts[np.uint64(2 * index)], parts[np.uint64(2 * index + 1)]
            real_back, imaginary_back = parts[np.uint64(2 * (size - index))], parts[np.uint64(2 * (size - index) + 1)]
            odd_real, odd_imaginary = imaginary + imaginary_back, real_back - real
            cosine, sine = turns[0, index], turns[1, index]
            x = real + real_back + cosine * odd_real + sine * odd_imaginary
            y = imaginary - imaginary_back + cosine * odd_imaginary - sine * odd_real
            row[index] = (x * x + y * y) * np.float32(0.25)
    return power


@dataclass(frozen=True)
class Analysis:
    """What the loss and the descriptors share."""

    audio: Audio
    energies: NDArray[np.float32]  # of each ENERGY_BLOCK, up to the last that sounds
    power: Power


@dataclass(frozen=True)
class Frames:
    """Hann windows centred on multiples of a hop, with zeros beyond the sound, as in `librosa.stft`."""

    rate: int
    window: NDArray[np.float32]
    starts: NDArray[np.int64]
    weights: NDArray[np.float32]  # how many hops each frame stands for

    @classmethod
    def spread(cls, samples: int, rate: int, size: int, overlap: int, most: int | None = None) -> Self:
        """`size` is at DAW_RATE. With `most`, frames thin out after the attack, where sounds change more slowly."""
        size = overlap * scipy.fft.next_fast_len(round(size * rate / DAW_RATE / overlap), real=True)
        hop = size // overlap
        total = 1 + samples // hop
        count = min(most or total, total)
        hops = np.arange(count) + np.rint((total - count) * np.linspace(0, 1, count) ** 2).astype(np.int64)
        borders = np.concatenate([[-0.5], (hops[1:] + hops[:-1]) / 2, [total - 0.5]])
        return replace(cls.at(hops * hop, rate, size), weights=np.diff(borders).astype(np.float32))

    @classmethod
    def at(cls, centres: NDArray[np.int64], rate: int, size: int) -> Self:
        window = np.hanning(size + 1)[:-1].astype(np.float32)
        return cls(rate, window, centres - size // 2, np.ones(len(centres), np.float32))

    @property
    def frequencies(self) -> NDArray[np.float32]:
        return np.fft.rfftfreq(len(self.window), 1 / self.rate).astype(np.float32)

    @cached_property
    def _turns(self) -> NDArray[np.float32]:
        angles = np.linspace(0, np.pi, len(self.window) // 2 + 1)
        return np.array([np.cos(angles), np.sin(angles)], np.float32)

    def power(self, audio: Audio, energies: NDArray[np.float32]) -> Power:
        starts = self.starts[: self.starts.searchsorted(len(energies) * ENERGY_BLOCK)]
        halves = scipy.fft.fft(_cut(audio, starts, self.window).view(np.complex64), overwrite_x=True)
        return _real_power(halves[: len(starts)].view(np.float32), self._turns)

    def analyse(self, audio: Audio) -> Analysis:
        energies = _block_energies(audio)
        return Analysis(audio, energies, self.power(audio, energies))
