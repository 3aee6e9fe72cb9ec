"""What stands between playing and the file's grid as a whole: a tempo of its own, a lag, or swing."""

import cmath
import math

import numpy as np

from evo.melody.metre import EIGHTH, QUARTER, SIXTEENTH
from evo.melody.midi.clock import Times

PULSES = (EIGHTH, SIXTEENTH, QUARTER // 3, QUARTER // 6, QUARTER // 8)
ENOUGH = 12  # notes from which to judge
LONGEST_STEADY = 1000 * QUARTER  # nobody keeps time for longer without a click


def _phase(onsets: Times, pulse: int) -> complex:
    """The mean of the onsets as points on a circle that turns once a pulse. Its size is 1 if they all keep to it."""
    angles = (2 * np.pi / pulse * (onsets % pulse)).astype(np.float32)
    return complex(np.cos(angles).sum(), np.sin(angles).sum()) / len(onsets)


def _tightness(onsets: Times) -> float:
    return max(abs(_phase(onsets, pulse)) for pulse in PULSES) if len(onsets) >= ENOUGH else 1


def follows_grid(onsets: Times) -> bool:
    chance = 1.7 / math.sqrt(max(len(onsets), ENOUGH))
    return _tightness(onsets) > max(0.25, chance)


def lag(onsets: Times) -> float:
    """By how many ticks the playing is behind the beat throughout."""
    phase = _phase(onsets, SIXTEENTH)
    return cmath.phase(phase) * SIXTEENTH / math.tau if len(onsets) >= ENOUGH and abs(phase) > 0.5 else 0


def own_pace(onsets: Times) -> tuple[float, float] | None:
    """If the playing is steady at another tempo, a factor and then an offset that bring it to the grid from tick 0."""
    times = onsets - onsets[0]
    needed = max(0.6, 2.8 / math.sqrt(len(times)), _tightness(onsets) + 0.25)  # more than chance, or the grid, gives
    if needed > 1 or times[-1] > LONGEST_STEADY:
        return None
    size = 1 << int(16 * times[-1] + 64).bit_length()
    spectrum = np.fft.rfft(np.bincount(np.rint(2 * times).astype(np.int64)), size) / len(times)
    low, high = size // (2 * 34), size // (2 * 4)  # pulses of 4 to 34 ticks, at two samples a tick
    strength = np.abs(spectrum[low:high])
    if strength.max() < needed:
        return None
    # The slowest pulse that does about as well as any, as its fractions fit too.
    slowest = int(np.argmax(strength > 0.9 * strength.max()))
    peak = low + slowest + int(strength[slowest : slowest + 16].argmax())
    pulse = size / (2 * peak)
    written = SIXTEENTH * 2 ** max(round(math.log2(pulse / SIXTEENTH)), 0)
    factor = written / pulse
    return factor, cmath.phase(spectrum[peak]) * written / math.tau - factor * onsets[0]


def swing(onsets: Times) -> tuple[int, float] | None:
    """The length of a swung pair of notes, and how far through it the second comes."""
    for pair in (QUARTER, EIGHTH):
        phases = (onsets / pair + 0.15) % 1 - 0.15
        firsts, seconds = phases[phases <= 0.2], phases[phases > 0.2]
        if len(firsts) and len(seconds) >= 4 and np.mean((seconds > 0.5) & (seconds < 0.75)) >= 0.8:
            late = float(np.median(seconds))
            if 0.55 < late - np.median(firsts) < 0.71:  # for playing that is late throughout does not swing
                return pair, late
    return None


def straighten(times: Times, pair: int, late: float) -> Times:
    pairs, phases = np.divmod(times / pair, 1)
    return np.asarray(pair * (pairs + np.interp(phases, (0, late, 1), (0, 0.5, 1))))
