"""Strong feedback on a loud operator, in Dexed's integer arithmetic.

It is chaotic, which is how a DX7 makes noise: the smallest rounding difference gives another noise altogether. So that
one operator of such a voice is taken out of the vector lanes, and computed from Mark I's own tables.
"""

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper
from evo.synths.dx7.tables import BLOCK

CHAOS = 800  # feedback times amplitude, in phase steps; under it, the operator settles into a waveform

_NEGATIVE = 1 << 15
_angles = (np.arange(4096) + 0.5) * (2 * np.pi / 4096)
LOG_SINE = (np.rint(-1024 * np.log2(abs(np.sin(_angles)))) + _NEGATIVE * (_angles > np.pi)).astype(np.uint16)
"""By phase step: attenuation, plus a sign."""

_attenuations = np.arange(_NEGATIVE)
_sizes = np.rint(4096 * 2 ** ((1023 - _attenuations % 1024) / 1024)).astype(np.int64) >> _attenuations // 1024
VALUES = np.concatenate([_sizes, -_sizes - 1]).astype(np.int16)
"""By attenuation plus sign."""

STATE = np.dtype(
    [(name, np.int64) for name in ("lane", "feedback", "phase", "step", "attenuation", "slope", "last", "before")]
)


@helper
def fill_block(operators: NDArray[np.void], outputs: NDArray[np.float32]) -> None:
    """`outputs` is [time, lane]. Operators take turns at each sample, so that one works while another waits."""
    for time in range(BLOCK):
        for index in range(len(operators)):
            operator = operators[index]
            operator["attenuation"] += operator["slope"]
            place = (operator["phase"] + (operator["last"] + operator["before"]) * operator["feedback"]) >> 20
            value = VALUES[np.uint16(LOG_SINE[place & 4095] + operator["attenuation"])]
            operator["before"], operator["last"] = operator["last"], value
            operator["phase"] += operator["step"]
            outputs[time, np.uint64(operator["lane"])] = value
