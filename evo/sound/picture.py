"""A sound to look at."""

import numpy as np

from evo.sound.settings import DAW_RATE, HIGHEST_HERTZ, LOWEST_HERTZ
from evo.sound.spectrogram import Frames
from evo.synths.synth import Audio

RANGE_DB = 70
ENVELOPE = 256  # points


def spectrogram(audio: Audio) -> Audio:
    """[band, time], from 0 for silence to 1 for its loudest, with bands at even steps of pitch."""
    frames = Frames.spread(len(audio), DAW_RATE, 4096 if len(audio) > DAW_RATE else 1024, overlap=8)
    power = frames.analyse(audio).power
    edges = frames.frequencies.searchsorted(np.geomspace(LOWEST_HERTZ, HIGHEST_HERTZ, 120))
    rows = np.maximum.reduceat(power, edges, axis=1)
    rows = np.pad(rows, ((0, len(frames.starts) - len(rows)), (0, 0))) + 1e-20
    levels: Audio = 10 * np.log10(rows.T / max(rows.max(), 1e-10))
    return (1 + levels / RANGE_DB).clip(0)


def picture(audio: Audio) -> tuple[Audio, Audio]:
    """Its spectrogram and its envelope, each up to 1."""
    peaks = np.maximum.reduceat(np.abs(audio), np.linspace(0, len(audio), ENVELOPE, endpoint=False, dtype=np.intp))
    return spectrogram(audio), (peaks / max(peaks.max(), 1e-9)).astype(np.float32)
