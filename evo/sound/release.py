"""When the key was let go: the knee after which a sound's level falls much faster than before."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

STEP_SECONDS = 0.005
SHORTEST_HOLD_SECONDS = 0.06  # an earlier knee is the top of an attack
FLOOR_DB = -70
LEAST_BEND_DB = 5
FALL_DB = 9  # the start of a release, over which its speed is measured
SPEED_UP = 2  # how many times faster than the held note a release falls


def find_hold(audio: NDArray[np.float32], rate: int) -> float:
    """Seconds from the onset to the release; the sound's length if it dies away by itself or is still sounding."""
    length = len(audio) / rate
    if length <= SHORTEST_HOLD_SECONDS:
        return length
    step = round(STEP_SECONDS * rate)
    level = _level(audio, step)
    # The loudest that the sound will ever be again: tremolo and beating leave no dips in it.
    ceiling = np.maximum.accumulate(level[::-1])[::-1]
    bend, knee = _greatest_bend(ceiling)
    if bend < LEAST_BEND_DB:
        return length
    knee = _corner(level, ceiling, knee)
    hold = knee * step / rate
    return hold if hold >= SHORTEST_HOLD_SECONDS and _is_release(level, ceiling, knee) else length


def _level(audio: NDArray[np.float32], step: int) -> Floats:
    """Decibels under the peak at each step, smoothed over a cycle of the lowest note."""
    power = np.square(audio[: len(audio) // step * step], dtype=np.float64).reshape(-1, step).mean(axis=1)
    power = np.convolve(np.pad(power, 6, mode="reflect"), np.hanning(13), "valid")
    return 10 * np.log10(power / (power.max() or 1) + 10 ** (FLOOR_DB / 10))


def _bulge(curve: Floats) -> Floats:
    """Height above the straight line between the curve's ends."""
    return curve - np.linspace(curve[0], curve[-1], len(curve))


def _greatest_bend(ceiling: Floats) -> tuple[float, int]:
    """Height and step of the greatest bulge. Several ends are tried, as a tail of reverb or hiss would hide it."""
    ends = np.searchsorted(-ceiling, -ceiling[-1] * np.linspace(0.25, 0.98, 8))
    bulges = (_bulge(ceiling[: end + 1]) for end in ends)
    return max((float(bulge.max()), int(bulge.argmax())) for bulge in bulges)


def _fallen(ceiling: Floats, knee: int) -> int:
    """The step by which the sound has lost FALL_DB since the knee, or all that it ever loses."""
    return max(knee, int(np.searchsorted(-ceiling, min(FALL_DB - ceiling[knee], -ceiling[-1]))))


def _decay(ceiling: Floats, knee: int) -> float:
    """Decibels lost a step while held. Only the second half counts, to skip a fast decay to the sustain."""
    return float(ceiling[knee // 2] - ceiling[knee]) / max(1, knee - knee // 2)


def _corner(level: Floats, ceiling: Floats, knee: int) -> int:
    """The knee, placed exactly. In amplitude, unlike in decibels, linear fades start with a corner too."""
    fallen = _fallen(ceiling, knee)
    start = max(0, knee - 4 * (fallen - knee))
    decay = min(_decay(ceiling, max(start, knee // 2)), 1)  # undone, so that the held part lies flat
    amplitude = 10 ** ((level + decay * np.arange(len(level))) / 20)
    knee = start + int(_bulge(amplitude[start : fallen + 1]).argmax())
    for _ in range(3):  # that may be the last crest of a tremolo, with the true corner just after it
        bulge = _bulge(amplitude[knee : _fallen(ceiling, knee) + 1])
        if bulge.max() > 0.04 * amplitude[knee]:
            knee += int(bulge.argmax())
    return knee


def _is_release(level: Floats, ceiling: Floats, knee: int) -> bool:
    fallen = _fallen(ceiling, knee)
    faster = ceiling[knee] - ceiling[fallen] > SPEED_UP * _decay(ceiling, knee) * (fallen - knee)
    held = knee > fallen - knee  # otherwise it is a soft attack, then a decay
    deepest_dip = level[min(knee // 2, int(level.argmax())) : knee].min()
    ended = ceiling[-1] < max(deepest_dip - 6, FLOOR_DB + 10)  # otherwise it was cut off in the trough of a beat
    return bool(faster and held and ended)
