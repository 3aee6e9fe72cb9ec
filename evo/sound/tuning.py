"""How sharp or flat a spectrum lies of a note's harmonics."""

import numpy as np
from numpy.typing import NDArray

from evo.notes import note_hertz

Floats = NDArray[np.float32]

HARMONICS = 8
FEWEST_BINS = 4  # from one harmonic to the next, or the window would blur them together


def tuning_weights(frequencies: Floats, key: int) -> Floats:
    """[bin, 2]. Power summed by the first, over power summed by the second, is cents. There may be no bins."""
    ratios = frequencies / note_hertz(key)
    ratios = ratios[(ratios < HARMONICS + 0.5) & (ratios[1] * FEWEST_BINS <= 1)]
    harmonics = np.maximum(np.rint(ratios), 1)
    near = (abs(ratios - harmonics) < 0.45) / harmonics**2
    return np.column_stack([near * (ratios / harmonics - 1) * (1200 / np.log(2)), near]).astype(np.float32)


def cents(power: Floats, weights: Floats) -> Floats:
    """Of one spectrum, or of each."""
    lean, near = np.einsum("...k,kc->c...", power[..., : len(weights)], weights)
    return np.asarray(lean / (near + np.float32(1e-20)))


def low_share(power: Floats, weights: Floats) -> float:
    """The share of a spectrum that lies in the low harmonics."""
    return float(power[: len(weights)] @ weights[:, 1] / (power.sum() + 1e-20)) + 1e-6
