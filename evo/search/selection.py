"""Choosing among individuals: tournaments, NSGA-II's order (Deb et al., 2002) for two costs, and a varied few."""

from bisect import bisect_left
from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from evo.search.individuals import Floats, Indices


def tournaments(entrants: int, count: int, rng: Generator) -> Indices:
    """The winners of binary tournaments among entrants that are sorted best first. All enter equally often."""
    draws = np.concatenate([rng.permutation(entrants) for _ in range(-(-2 * count // entrants))])
    winners: Indices = draws[: 2 * count].reshape(count, 2).min(axis=1)
    return winners


def pareto_fronts(first: Floats, second: Floats) -> Indices:
    """0 for points that no other beats on both costs, 1 for those that only these beat, and so on."""
    order = np.lexsort((second, first))
    tails: list[tuple[float, float]] = []  # each front's latest point, which has its lowest second cost
    fronts = []
    for point in zip(second[order].tolist(), first[order].tolist(), strict=True):
        front = bisect_left(tails, point)
        tails[front : front + 1] = [point]
        fronts.append(front)
    return np.array(fronts)[np.argsort(order)]


def crowding_distances(first: Floats, second: Floats, fronts: Indices) -> Floats:
    """How far apart each point's two neighbours on its front are. Infinite at the ends of a front."""
    order = np.lexsort((first, fronts))
    costs, sorted_fronts = np.column_stack([first, second])[order], fronts[order]
    starts, ends = np.searchsorted(sorted_fronts, sorted_fronts), np.searchsorted(sorted_fronts, sorted_fronts, "right")
    spans = np.maximum(abs(costs[ends - 1] - costs[starts]), 1e-30)
    places = np.arange(len(order))
    inner = places[(places > starts) & (places < ends - 1)]
    distances = np.full(len(order), np.inf)
    distances[order[inner]] = (abs(costs[inner + 1] - costs[inner - 1]) / spans[inner]).sum(axis=1)
    return distances


def nsga2_order(first: Floats, second: Floats) -> Indices:
    """Best first: by front, and within a front the least crowded."""
    fronts = pareto_fronts(first, second)
    return np.lexsort((-crowding_distances(first, second, fronts), fronts))


def different(gaps: Callable[[int], Floats], count: int, bar: float, first: Iterable[int] = (0,)) -> Indices:
    """`first`, then the earliest that are `bar` or more from those before. The bar drops if there are too few.

    `gaps` says how far each individual is from a given one.
    """
    chosen = list(first)
    nearest = np.min([gaps(index) for index in chosen], axis=0)
    while len(chosen) < count and nearest.max() > 0:
        while nearest.max() < bar:
            bar *= 0.8
        chosen.append(int(np.argmax(nearest >= bar)))
        nearest = np.minimum(nearest, gaps(chosen[-1]))
    return np.sort(chosen)
