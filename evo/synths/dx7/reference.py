"""Dexed's own engine, through dexed-py: the truth that the batch engine follows."""

import math
from collections.abc import Iterator
from functools import cache

import dexed
import numpy as np
import soxr
from numpy.typing import NDArray

from evo.synths.dx7.tables import DC_BLOCKER, PLUGIN_GAIN
from evo.synths.dx7.voice import NAME_LENGTH
from evo.synths.synth import Audio, Note, Patches

LOWEST_RATE = 16385  # below this, Dexed's frequency table overflows and notes are wrong or silent
_STRETCH = 8192  # samples filtered at once: few enough that powers of the pole stay in range


@cache
def _decay(rate: int) -> NDArray[np.float64]:
    """Powers of the DC blocker's pole, from the first."""
    return (1 - DC_BLOCKER / rate) ** np.arange(1.0, _STRETCH + 1)


def _as_plugin(audio: Audio, rate: int) -> None:
    """The plug-in's gain and DC blocker, which dexed-py leaves out.

    wet[n] = pole * wet[n - 1] + step[n] is a running sum once each step is divided by pole ** n. So it needs neither
    numba nor SciPy, which the audio process has no time to load.
    """
    audio[1:] = np.diff(audio)
    before = 0.0
    for start in range(0, len(audio), _STRETCH):
        steps = audio[start : start + _STRETCH]
        decay = _decay(rate)[: len(steps)]
        wet = (np.cumsum(steps / decay) + before) * decay
        wet[abs(wet) < 1e-12] = 0  # no denormals
        steps[:], before = wet * PLUGIN_GAIN, wet[-1]


def render(patches: Patches, note: Note, rate: int, samples: int) -> Iterator[Audio]:
    """One note of each patch, as the Dexed plug-in plays it."""
    seconds = samples / rate + 0.01
    own_rate = rate * math.ceil(LOWEST_RATE / rate)
    for patch in patches:
        synth = dexed.DexedSynth(own_rate)  # a new one, so that no LFO carries on from the last voice
        synth.load_patch(dexed.Patch.from_sysex(patch.tobytes() + b" " * NAME_LENGTH))
        audio = synth.render(note.key, note.velocity, min(note.hold, seconds), seconds)
        _as_plugin(audio, own_rate)
        yield (audio if own_rate == rate else soxr.resample(audio, own_rate, rate))[:samples]
