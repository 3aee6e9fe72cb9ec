"""Where a sound lies on the map, and how far the map reaches."""

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.notes import note_hertz
from evo.search.map import Axis
from evo.sound.spectrogram import ENERGY_BLOCK, Analysis, Frames, Power, decibels
from evo.synths.synth import Audio

Floats = NDArray[np.float32]

SMALLEST_POWER = 1e-10  # librosa's, for flatness
ATTACK_ENERGY = 0.5  # the attack ends 3 dB under the peak
DECAY_ENERGY = 0.01  # the decay ends 20 dB under it

SILENCE = 0.0, 0.0, 0.0, 0.0, 0.0
PAPER_AXES = (Axis("centroid", 300, 4500), Axis("flatness", -85, -30))


@helper
def _timing(energies: Floats) -> tuple[float, float]:
    """The attack and the decay, in blocks."""
    peak = np.float32(0)
    for energy in energies:
        peak = max(peak, energy)
    risen, fallen = 0, len(energies) - 1
    while energies[risen] < ATTACK_ENERGY * peak:
        risen += 1
    while energies[fallen] < DECAY_ENERGY * peak:
        fallen -= 1
    before = energies[risen - 1] if risen else 0.0
    attack = risen + (ATTACK_ENERGY * peak - before) / (energies[risen] - before)
    return attack, fallen + 1 - attack


@kernel
def _describe(
    power: Power, weights: Floats, frequencies: Floats, off_harmonic: Floats, energies: Floats, block_seconds: float
) -> tuple[float, float, float, float, float]:
    bins = power.shape[1]
    centroid = flatness = inharmonicity = all_weight = 0.0
    for frame in range(len(power)):
        total = magnitude = moment = level = stray = np.float32(0)
        for index in range(bins):
            value = power[frame, index]
            value = value if value > np.float32(SMALLEST_POWER) else np.float32(SMALLEST_POWER)
            total += value
            magnitude += np.sqrt(value)
            moment += np.sqrt(value) * frequencies[index]
            level += decibels(value)
            stray += value * off_harmonic[index]
        weight = weights[frame] * np.sqrt(total - (power[frame, 0] + power[frame, bins - 1]) / 2)  # as the frame's RMS
        centroid += weight * moment / magnitude
        flatness += weight * (level / bins - decibels(total / np.float32(bins)))
        inharmonicity += weight * stray / total
        all_weight += weight
    if not len(energies):
        return SILENCE
    attack, decay = _timing(energies)
    return (
        centroid / all_weight,
        flatness / all_weight,
        attack * block_seconds,
        decay * block_seconds,
        inharmonicity / all_weight,
    )


class Describer:
    """Gives the values of `settings.DESCRIPTORS`, in that order. Silence gives zeros."""

    def __init__(self, frames: Frames, key: int) -> None:
        self._frames, self._frequencies = frames, frames.frequencies
        fundamental = note_hertz(key)
        away = abs(self._frequencies - fundamental * np.maximum(np.rint(self._frequencies / fundamental), 1))
        leakage = min(1.5 * self._frequencies[1], fundamental / 4)  # the window smears a true harmonic this far
        self._off_harmonic = ((away - leakage) / (fundamental / 2 - leakage)).clip(0, 1).astype(np.float32)

    def __call__(self, sound: Analysis) -> tuple[float, ...]:
        block_seconds = ENERGY_BLOCK / self._frames.rate
        return _describe(
            sound.power, self._frames.weights, self._frequencies, self._off_harmonic, sound.energies, block_seconds
        )

    def place_target(self, target: Audio) -> tuple[float, ...]:
        """At 12 bits, like the DX7: a recording with an empty top octave would lie where no voice can."""
        step = np.abs(target).max() / 2048
        return self(self._frames.analyse(np.rint(target / step) * step))


def fitted_axes(target: tuple[float, ...], fundamental: float) -> tuple[Axis, ...]:
    """Ranges with the target well inside, which spend few cells on what no sound can reach."""
    centroid, flatness, attack, decay, inharmonicity = target
    centroid = max(centroid, 20)
    darkest = min(max(centroid / 3, fundamental), centroid / 1.4)
    return (
        Axis("centroid", darkest, min(centroid * 4, max(14000, centroid * 1.4)), logarithmic=True),
        Axis("flatness", min(max(flatness - 25, -75), flatness - 8), max(min(flatness + 30, -2), flatness + 6)),
        Axis("attack", min(attack / 3, 0.003), max(attack * 3, 0.5), logarithmic=True),
        Axis("decay", decay / 10, min(decay * 10, max(4, decay * 1.5)), logarithmic=True),
        Axis("inharmonicity", min(inharmonicity - 0.1, 0), max(inharmonicity + 0.2, 0.6)),
    )
