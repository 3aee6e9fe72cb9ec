"""A sound to match when the user has brought none."""

import numpy as np

from evo.sound.recording import Recording
from evo.sound.settings import DAW_RATE


def struck_string() -> Recording:
    """Middle C, damped after two seconds. It is additive, not FM, so no DX7 voice gives it exactly."""
    time = np.arange(int(2.5 * DAW_RATE)) / DAW_RATE
    audio = np.zeros_like(time)
    for harmonic in range(1, 15):
        strength = abs(np.sin(np.pi * harmonic / 7.5)) / harmonic**1.6  # struck near one end
        audio += strength * np.exp(-time * (0.5 + 0.45 * harmonic)) * np.sin(2 * np.pi * 261.63 * harmonic * time)
    audio *= np.minimum(time / 0.003, 1) * np.exp(-18 * np.maximum(time - 2, 0))
    return Recording((0.7 * audio / np.abs(audio).max()).astype(np.float32), DAW_RATE)
