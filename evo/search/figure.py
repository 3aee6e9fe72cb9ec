"""Drawing a map, of sounds or of loops."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import NDArray

from evo.search.individuals import Individuals
from evo.search.map import SIDE, Axis, EliteMap

BOTTOM, TOP = 0.07, 0.91  # margins are set by hand, since a layout engine would draw everything twice


def _edges(axis: Axis) -> np.ndarray:
    return (np.geomspace if axis.logarithmic else np.linspace)(axis.low, axis.high, SIDE + 1)


def halves() -> tuple[Figure, SubFigure, SubFigure]:
    """A figure, with room for a map on the left and for some of its elites on the right."""
    figure = Figure(figsize=(13, 7.5))
    columns = figure.add_gridspec(1, 2, width_ratios=(3, 2))
    left, right = figure.add_subfigure(columns[0]), figure.add_subfigure(columns[1])
    right.subplots_adjust(0.13, BOTTOM, 0.96, TOP, hspace=0.3)
    return figure, left, right


def draw_grid(
    part: SubFigure, elite_map: EliteMap, elites: Individuals, words: Mapping[str, tuple[str, str, str]], error: str
) -> Axes:
    """`words` gives each axis its unit, and names for its low and high ends."""
    plot = part.add_axes((0.11, BOTTOM, 0.7, TOP - BOTTOM))
    grid = np.full((SIDE, SIDE), np.nan)
    across, up = elite_map.cells(elites.descriptors).T
    grid[up, across] = elites.errors
    ends = float(elites.errors.min()) + 1e-4, float(np.quantile(elites.errors, 0.9)) + 2e-4
    mesh = plot.pcolormesh(*map(_edges, elite_map.shown_axes), grid, cmap="viridis_r", norm=LogNorm(*ends))
    legend = f"{error} (lighter is closer; white was not reached)"
    bar = part.add_axes((0.85, BOTTOM, 0.04, TOP - BOTTOM))
    part.colorbar(mesh, bar, extend="max", label=legend, ticks=np.geomspace(*ends, 6), format="%.3g").minorticks_off()
    sides = zip(elite_map.shown_axes, (plot.xaxis, plot.yaxis), (plot.set_xscale, plot.set_yscale), strict=True)
    for axis, side, set_scale in sides:
        unit, low, high = words[axis.name]
        side.set_label_text(f"{low}  ←  {axis.name} ({unit})  →  {high}")
        if axis.logarithmic:
            set_scale("log")
            side.set_major_locator(LogLocator(subs=(1, 2, 5)))
            side.set_major_formatter("{x:g}")
            side.set_minor_locator(NullLocator())
    return plot


def position(elite_map: EliteMap, descriptors: NDArray[np.float32]) -> tuple[float, float]:
    """Where to mark one individual."""
    shown = zip(descriptors[elite_map.columns].tolist(), elite_map.shown_axes, strict=True)
    x, y = (min(max(value, axis.low), axis.high) for value, axis in shown)
    return x, y


def save(figure: Figure, name: str, facts: str, path: Path) -> None:
    figure.suptitle(f"{name[:80]}: {facts}", y=0.99, parse_math=False)
    with warnings.catch_warnings(action="ignore"):  # the font may lack letters of the name
        figure.savefig(path, dpi=100, pil_kwargs={"compress_level": 2})
