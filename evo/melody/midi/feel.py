"""What stands between playing and the file's grid as a whole: a tempo of its own, a lag, or swing."""

import numpy as np

from evo.melody.metre import EIGHTH, QUARTER, SIXTEENTH
from evo.melody.midi.clock import Times

PULSES = np.array([EIGHTH, SIXTEENTH, QUARTER // 3, QUARTER // 6, QUARTER // 8])
ENOUGH = 12  # notes from which to judge


def _phases(onsets: Times) -> np.ndarray[tuple[int], np.dtype[np.complex128]]:
    """For each pulse, the mean of the onsets as points on a circle. Its size is 1 if they all keep to it."""
    return np.exp(2j * np.pi * onsets / PULSES[:, None]).mean(axis=1)  # type: ignore[no-any-return]


def follows_grid(onsets: Times) -> bool:
    chance = 1.7 / np.sqrt(len(onsets))
    return len(onsets) < ENOUGH or bool(np.abs(_phases(onsets)).max() > max(0.25, chance))


def lag(onsets: Times) -> float:
    """By how many ticks the playing is behind the beat throughout."""
    phase = _phases(onsets)[1]
    return float(np.angle(phase)) * SIXTEENTH / (2 * np.pi) if len(onsets) >= ENOUGH and abs(phase) > 0.5 else 0


def own_pace(onsets: Times) -> tuple[float, float] | None:
    """A factor and then an offset that bring steady playing to the grid, with its first note at tick 0."""
    times = onsets - onsets[0]
    size = 1 << int(16 * times[-1] + 64).bit_length()
    if size > 1 << 21:  # nobody keeps time for so long without a click
        return None
    spectrum = np.fft.rfft(np.bincount(np.rint(2 * times).astype(np.int64)), size) / len(times)
    low, high = size // (2 * 34), size // (2 * 4)  # pulses of 4 to 34 ticks, at two samples a tick
    strength = np.abs(spectrum[low:high])
    if strength.max() < max(0.6, 3 / np.sqrt(len(times))):
        return None
    # The slowest pulse that does about as well as any, as its multiples fit too.
    slowest = int(np.argmax(strength > 0.9 * strength.max()))
    peak = low + slowest + int(strength[slowest : slowest + 16].argmax())
    pulse = size / (2 * peak)
    written = SIXTEENTH * 2 ** max(round(np.log2(pulse / SIXTEENTH)), 0)
    factor = written / pulse
    return factor, float(np.angle(spectrum[peak]) * written / (2 * np.pi) - factor * onsets[0])


def swing(onsets: Times) -> tuple[int, float] | None:
    """The length of a swung pair of notes, and how far through it the second comes."""
    for pair in (QUARTER, EIGHTH):
        phases = onsets / pair % 1
        between = phases[(phases > 0.2) & (phases < 0.85)]
        if len(between) >= 4 and np.mean((between > 0.5) & (between < 0.75)) >= 0.8:
            late = float(np.median(between))
            if 0.54 < late < 0.71:
                return pair, late
    return None


def straighten(times: Times, pair: int, late: float) -> Times:
    pairs, phases = np.divmod(times / pair, 1)
    return np.asarray(pair * (pairs + np.interp(phases, (0, late, 1), (0, 0.5, 1))))
