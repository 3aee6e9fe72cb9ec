"""The rules that every voice of a space keeps, whichever search made it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.synths.dx7 import tables
from evo.synths.dx7.algorithms import CARRIERS
from evo.synths.dx7.control import ALGORITHM, COARSE, FINE, FIXED, LEVELS, OUTPUT, RIGHT_DEPTH, Values
from evo.synths.dx7.voice import OPERATOR_STARTS

HIGHEST_OPERATOR = 16000  # Hz; well under half of any DAW's rate
# An operator is faded up the keyboard if, two octaves on, it or its sidebands would near the top of the spectrum.
CALM_CARRIER, CALM_MODULATOR = 4000, 500  # Hz, at the target's note
CARRIER_FADE, MODULATOR_FADE = 99, 14  # R SCALE DEPTH for each octave above that


class Rules(NamedTuple):
    nearest: NDArray[np.uint8]  # [parameter, value]: the nearest value that is allowed
    hertz: float  # of the highest key that is played; with 0, no more rules apply
    fades: bool  # voices die away even while they are held
    chorus: bool  # a fixed frequency may only be too low to hear
    sets_scaling: bool  # keyboard scaling is set by rule, and not searched


@helper
def ratio(patch: Values, start: int) -> float:
    """Of the operator whose parameters begin at `start`."""
    return float(tables.COARSE_RATIOS[patch[start + COARSE]] * (1 + patch[start + FINE] / 100))


@helper
def _fill_envelope(patch: Values, start: int) -> None:
    """Take it to the top, so that OUTPUT LEVEL alone says how strong an operator is. The sound hardly changes."""
    levels = start + LEVELS
    room = 99 - max(patch[levels], patch[levels + 1], patch[levels + 2], 1)
    patch[start + OUTPUT] = max(patch[start + OUTPUT] - room, 0)
    patch[levels] += patch[levels] + patch[levels + 1] + patch[levels + 2] == 0
    for stage in range(levels, levels + 3):
        patch[stage] += room * (patch[stage] > 0)


@helper
def _keep_under_nyquist(patch: Values, start: int, carrier: bool, rules: Rules) -> None:
    while patch[start + COARSE] and ratio(patch, start) * rules.hertz > HIGHEST_OPERATOR:
        patch[start + COARSE] -= 1
    if rules.sets_scaling:
        octaves = math.log2(ratio(patch, start) * rules.hertz / (CALM_CARRIER if carrier else CALM_MODULATOR))
        patch[start + RIGHT_DEPTH] = min(max(int(octaves * (CARRIER_FADE if carrier else MODULATOR_FADE)), 0), 99)


@helper
def _allow(patch: Values, rules: Rules) -> None:
    for index in range(len(patch)):
        patch[index] = rules.nearest[index, np.uint8(min(max(patch[index], 0), 99))]


@kernel
def mend(patch: Values, rules: Rules) -> None:
    _allow(patch, rules)
    if not rules.hertz:
        return
    loudest = 0
    for number in range(6):
        start, carrier = OPERATOR_STARTS[number], CARRIERS[patch[ALGORITHM], number]
        patch[start + LEVELS + 2] *= not (carrier and rules.fades)
        _fill_envelope(patch, start)
        loudest = max(loudest, patch[start + OUTPUT] * carrier)
        if not patch[start + FIXED]:
            _keep_under_nyquist(patch, start, carrier, rules)
        elif rules.chorus:
            patch[start + COARSE] = 0
            patch[start + RIGHT_DEPTH] *= not rules.sets_scaling
    for number in range(6):  # the loss ignores level, but quiet voices are gritty
        patch[OPERATOR_STARTS[number] + OUTPUT] += (99 - loudest) * CARRIERS[patch[ALGORITHM], number]
    _allow(patch, rules)  # a lock outranks every rule


@kernel
def mend_all(patches: Values, rules: Rules) -> None:
    for index in range(len(patches)):
        mend(patches[index], rules)
