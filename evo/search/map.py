"""The map: the best individual in each cell of a grid over two descriptors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from evo.search.individuals import Floats, Indices, Individuals

SIDE = 20
CELLS = SIDE * SIDE

STEPS = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}

Region = tuple[int, int, int, int]
"""The cells at two opposite corners, each across and then up."""
WHOLE_MAP: Region = 0, 0, SIDE - 1, SIDE - 1

Steps = TypeVar("Steps", int, Indices)


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    logarithmic: bool = False

    def place(self, values: NDArray[np.float32]) -> Floats:
        """From 0 at `low` to 1 at `high`. What lies beyond goes to the edge."""
        inside: Floats = values.astype(np.float64).clip(self.low, self.high)
        if self.logarithmic:
            return np.log(inside / self.low) / float(np.log(self.high / self.low))
        return (inside - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Metrics:
    """As Masuda and Saito define them, in section 5.2."""

    coverage: float  # the share of cells that were reached
    uniformity: float  # 1 - the Jensen-Shannon divergence, in bits, of all individuals' cells from an even spread
    qd_score: float  # the sum over cells of 1 / error


def cells_at(places: NDArray[np.floating]) -> Indices:
    """From positions between 0 and 1. What lies beyond goes to the edge."""
    return (places * SIDE).astype(np.intp).clip(0, SIDE - 1)


def cell_number(across: Steps, up: Steps) -> Steps:
    """Where a cell is in a `grid`."""
    return up * SIDE + across


def corners(region: Region) -> Indices:
    """Its bottom left cell, and its top right."""
    return np.sort([region[:2], region[2:]], axis=0)


def steps_outside(region: Region, cells: Indices) -> Indices:
    """How far each cell is from a region: 0 inside it."""
    return np.asarray(abs(cells - cells.clip(*corners(region))).sum(axis=1))


def _entropy(shares: Floats) -> float:
    shares = shares[shares > 0]
    return -float(np.sum(shares * np.log2(shares)))


def quality(errors: Floats) -> Floats:
    """What each adds to the QD-score."""
    return 1 / np.maximum(errors, 1e-3)


def winners(cells: Indices, errors: Floats) -> Indices:
    """For each cell that occurs, in order, the index of its lowest error. The earlier wins a tie."""
    order = np.lexsort((errors, cells))
    return order[np.diff(cells[order], prepend=-1) > 0]


class EliteMap:
    """Keeps a grid for every pair of axes, so that `shown` can change at any time with no new search."""

    def __init__(self, axes: Sequence[Axis], shown: Sequence[str]) -> None:
        self.axes = tuple(axes)
        self.shown = tuple(shown)
        self._pairs = list(combinations(range(len(axes)), 2))
        self.visits = np.zeros((len(self._pairs), CELLS), np.int64)
        self._errors = np.full(self.visits.size, np.inf)
        self._holders = Individuals(
            np.empty(0, np.intp), np.empty(0), np.empty(0), np.empty((0, len(axes)), np.float32)
        )
        self._rows = np.full(self.visits.size, -1)  # each cell's holder, who is kept once however many cells it holds

    @property
    def columns(self) -> list[int]:
        """Where the shown axes are among an individual's descriptors."""
        return [[axis.name for axis in self.axes].index(name) for name in self.shown]

    @property
    def shown_axes(self) -> list[Axis]:
        return [self.axes[column] for column in self.columns]

    @property
    def _grid(self) -> int:
        return self._pairs.index((min(self.columns), max(self.columns)))

    @property
    def best_error(self) -> float:
        return float(self._errors.min())

    def _all_places(self, descriptors: NDArray[np.float32]) -> Floats:
        return np.column_stack([axis.place(values) for axis, values in zip(self.axes, descriptors.T, strict=True)])

    def places(self, descriptors: NDArray[np.float32]) -> Floats:
        """[individual, 2]: positions on the shown axes, from 0 to 1."""
        return self._all_places(descriptors)[:, self.columns]

    def cells(self, descriptors: NDArray[np.float32]) -> Indices:
        """[individual, 2]: cells on the shown axes."""
        return cells_at(self.places(descriptors))

    def entries(self, found: Individuals) -> Iterator[dict[str, Any]]:
        """Each one's cell, error and descriptors, for JSON."""
        names = [axis.name for axis in self.axes]
        for cell, error, values in zip(self.cells(found.descriptors), found.errors, found.descriptors, strict=True):
            descriptors = dict(zip(names, values.tolist(), strict=True))
            yield {"cell": cell.tolist(), "error": float(error), "descriptors": descriptors}

    def add(self, found: Individuals) -> None:
        steps = cells_at(self._all_places(found.descriptors))[:, self._pairs]  # [individual, grid, 2]
        slots = (np.arange(len(self._pairs)) * CELLS + steps[..., 0] * SIDE + steps[..., 1]).ravel()
        self.visits += np.bincount(slots, minlength=self.visits.size).reshape(self.visits.shape)
        errors = found.errors.repeat(len(self._pairs))
        better = np.flatnonzero(errors < self._errors[slots])
        if not len(better):
            return
        better = better[winners(slots[better], errors[better])]
        self._errors[slots[better]] = errors[better]
        self._rows[slots[better]] = len(self._holders) + better // len(self._pairs)
        filled, everyone = self._rows >= 0, self._holders + found if self._holders else found
        holding = np.bincount(self._rows[filled], minlength=len(everyone)) > 0
        self._holders, self._rows[filled] = everyone[holding], (holding.cumsum() - 1)[self._rows[filled]]

    def elites(self) -> Individuals:
        """The holder of each filled cell on the shown axes."""
        rows = self._rows.reshape(-1, CELLS)[self._grid]
        return self._holders[rows[rows >= 0]]

    def nearest(self, across: float, up: float) -> Individuals:
        """The elite of a cell, or if it is empty, of the nearest that is not."""
        elites = self.elites()
        return elites[np.lexsort((elites.errors, np.hypot(*(self.cells(elites.descriptors) - [across, up]).T)))[:1]]

    def cell_of(self, descriptors: Sequence[float]) -> tuple[int, int] | None:
        if not len(descriptors):
            return None
        across, up = self.cells(np.array([descriptors], np.float32))[0].tolist()
        return across, up

    def neighbour(self, cell: tuple[int, int], step: tuple[int, int]) -> Individuals:
        """The next elite that way, as straight ahead as may be. At the edge there is none."""
        elites = self.elites()
        offsets = self.cells(elites.descriptors) - cell
        ahead, aside = offsets @ step, abs(offsets @ [step[1], step[0]])
        order = np.lexsort((elites.errors, ahead + 2 * aside))
        return elites[order[ahead[order] > 0][:1]]

    def all_elites(self) -> Individuals:
        """Everyone who holds a cell for some pair of axes."""
        return self._holders.distinct()

    def grid(self, elites: Individuals) -> tuple[float, ...]:
        """Each cell's error, or -1, row by row from the bottom left."""
        errors = np.full(CELLS, -1.0)
        errors[cell_number(*self.cells(elites.descriptors).T)] = elites.errors.round(4)
        return tuple(errors.tolist())

    def metrics(self, errors: Floats) -> Metrics:
        """For the shown axes, given the errors of their elites."""
        visits = self.visits[self._grid]
        spread, even = visits / visits.sum(), np.full(CELLS, 1 / CELLS)
        divergence = _entropy((spread + even) / 2) - (_entropy(spread) + _entropy(even)) / 2
        return Metrics(len(errors) / CELLS, 1 - divergence, float(quality(errors).sum()))
