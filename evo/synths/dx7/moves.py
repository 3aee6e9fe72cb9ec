"""Changes to a voice, of the kinds that a DX7 programmer would try. What they leave may need mending."""

import math
from enum import IntEnum, auto
from itertools import permutations
from typing import NamedTuple

import dexed
import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.synths.dx7 import tables
from evo.synths.dx7.algorithms import CARRIERS
from evo.synths.dx7.control import ALGORITHM, COARSE, DETUNE, FINE, LEVELS, OUTPUT, RATES, Values
from evo.synths.dx7.mending import ratio
from evo.synths.dx7.voice import OPERATOR_INDEX, OPERATOR_STARTS

WIDTH, ENVELOPE = len(OPERATOR_INDEX), 8  # parameters of an operator, and those of them that come first
REWIRINGS = 96


class Move(IntEnum):
    LEVEL = auto()
    TWO_LEVELS = auto()
    PEAK = auto()
    STAGE = auto()
    STAGES = auto()
    ENVELOPE = auto()
    COARSE = auto()
    RATIO = auto()
    PARTIAL = auto()
    NEW_PARTIAL = auto()
    FINE = auto()
    HARMONIC = auto()
    DETUNE = auto()
    OPERATOR = auto()
    SWAP = auto()
    GRAFT = auto()
    REWIRE = auto()
    OTHER = auto()


# Each has about as many tickets as it earned, in error saved for time spent.
_TICKETS = {Move.LEVEL: 6, Move.STAGE: 8, Move.STAGES: 4, Move.NEW_PARTIAL: 5, Move.FINE: 2, Move.SWAP: 1}
_LOTTERY = np.array([move for move in Move if move != Move.OTHER for _ in range(_TICKETS.get(move, 3))])


class Palette(NamedTuple):
    """What moves draw on."""

    values: NDArray[np.uint8]  # [parameter, ticket]
    others: NDArray[np.intp]  # searched parameters that have no move of their own
    partials: NDArray[np.float64]  # the target's, as ratios, and the strong ones more often


def _rewirings() -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """[algorithm, rank]: the algorithms that change the fewest connections, and whose place each operator takes."""
    algorithms, orders = [dexed.algorithms[number] for number in range(32)], np.array(list(permutations(range(6))))
    wires = np.array([algorithm.mod_matrix for algorithm in algorithms]) + CARRIERS[:, None] * np.eye(6)
    loops = 0.75 * np.eye(6)[[algorithm.feedback_edge[1] for algorithm in algorithms]]
    reordered = np.dstack([wires[:, orders[..., None], orders[:, None]].reshape(32, -1, 36), loops[:, orders]])
    sizes = np.square(reordered[:, 0]).sum(axis=1)
    changes = (sizes - 2 * reordered @ reordered[:, 0].T).reshape(32, -1)  # but for a constant in each row
    ranked = np.argsort((16 * changes).astype(np.int16), kind="stable")[:, 1 : 1 + REWIRINGS]
    return ranked % 32, orders[ranked // 32]


_REWIRED, _PLACES = _rewirings()


@kernel
def pick(count: int) -> int:
    return int(np.random.random() * count)


@kernel
def _step(reach: float) -> int:
    """Of either sign, and of any size from 1 to `reach`. Small ones are likelier."""
    return int((reach + 1) ** np.random.random()) * (2 * pick(2) - 1)


@kernel
def copy(source: Values, start: int, patch: Values, to: int, count: int) -> None:
    for index in range(count):
        patch[to + index] = source[start + index]


@kernel
def _redraw(patch: Values, values: NDArray[np.uint8], start: int, count: int) -> None:
    for index in range(start, start + count):
        patch[index] = values[index, pick(values.shape[1])]


@kernel
def _vary(patch: Values, values: NDArray[np.uint8], index: int) -> None:
    if pick(4):
        patch[index] += _step((values[index, -1] - values[index, 0]) / 4)
    else:
        _redraw(patch, values, index, 1)


@kernel
def _tune(patch: Values, start: int, wanted: float) -> None:
    nearest = math.inf
    for coarse in range(len(tables.COARSE_RATIOS)):
        fine = min(max(round(100 * (wanted / tables.COARSE_RATIOS[coarse] - 1)), 0), 99)
        miss = abs(tables.COARSE_RATIOS[coarse] * (1 + fine / 100) - wanted) + 1e-3 * (fine > 0)
        if miss < nearest:
            nearest, patch[start + COARSE], patch[start + FINE] = miss, coarse, fine


@helper
def _stages(patch: Values, one: int, stage: int) -> None:
    """Move one stage of the modulators, of the carriers or of all: together, or to the same place."""
    step, who, alike = _step(16), pick(3), pick(2)
    value = patch[one + stage] + step
    for number in range(6):
        if who in (2, int(CARRIERS[patch[ALGORITHM], number])):
            index = OPERATOR_STARTS[number] + stage
            patch[index] = value if alike else patch[index] + step


@helper
def _peak(patch: Values, one: int) -> None:
    """Change how strongly an operator starts, but not how it goes on."""
    step = _step(12)
    patch[one + OUTPUT] += step
    if pick(2):
        patch[one + LEVELS + 1] -= step
        patch[one + LEVELS + 2] -= step
    else:
        patch[one + RATES + 1 + pick(2)] += int(1.5 * step * np.random.random())


@helper
def _rewire(patch: Values, parent: Values) -> None:
    rank = pick(1 + pick(REWIRINGS))
    patch[ALGORITHM] = _REWIRED[parent[ALGORITHM], rank]
    for number in range(6):
        copy(parent, OPERATOR_STARTS[_PLACES[parent[ALGORITHM], rank, number]], patch, OPERATOR_STARTS[number], WIDTH)


@kernel
def move(patch: Values, parent: Values, mate: Values, palette: Palette) -> None:
    """Change `patch`, which began as a copy of `parent`."""
    values, others, partials = palette
    ticket, number, stage = pick(len(_LOTTERY) + min(len(others), 12)), pick(6), pick(ENVELOPE - 1)
    kind = _LOTTERY[ticket] if ticket < len(_LOTTERY) else Move.OTHER.value
    one, other = OPERATOR_STARTS[number], OPERATOR_STARTS[(number + 1 + pick(5)) % 6]
    if kind == Move.LEVEL:
        patch[one + OUTPUT] += _step(16)
    elif kind == Move.TWO_LEVELS:
        patch[one + OUTPUT] += _step(6)
        patch[other + OUTPUT] += _step(6)
    elif kind == Move.PEAK:
        _peak(patch, one)
    elif kind == Move.STAGE:
        _vary(patch, values, one + stage)
    elif kind == Move.STAGES:
        _stages(patch, one, stage)
    elif kind == Move.ENVELOPE:
        copy(parent, other, patch, one, ENVELOPE)
    elif kind == Move.COARSE:
        patch[one + COARSE] += _step(4)
    elif kind == Move.RATIO:
        _redraw(patch, values, one + COARSE, 2)
    elif kind == Move.PARTIAL:
        _tune(patch, one, partials[pick(len(partials))])
    elif kind == Move.NEW_PARTIAL:
        copy(parent, other, patch, one, ENVELOPE)
        _tune(patch, one, partials[pick(len(partials))])
        patch[one + OUTPUT] = 50 + pick(45)
    elif kind == Move.FINE:
        _tune(patch, one, ratio(patch, one) * (1 + 0.003 * _step(60)))
    elif kind == Move.HARMONIC:
        _tune(patch, one, np.rint(ratio(patch, one)))
    elif kind == Move.DETUNE:
        patch[one + DETUNE] += _step(8)
    elif kind == Move.OPERATOR:
        _redraw(patch, values, one, WIDTH)
        copy(parent, other, patch, one, ENVELOPE * pick(2))
    elif kind == Move.SWAP:
        copy(parent, other, patch, one, WIDTH)
        copy(parent, one, patch, other, WIDTH)
    elif kind == Move.GRAFT:
        copy(mate, one if pick(2) else other, patch, one, WIDTH if pick(2) else ENVELOPE)
    elif kind == Move.OTHER:
        _vary(patch, values, others[pick(len(others))])
    elif values[ALGORITHM, 0] < values[ALGORITHM, -1]:
        _rewire(patch, parent)
