"""map.png: the map of loops, beside piano rolls of the first that were written."""

from pathlib import Path

from matplotlib.axes import Axes

from evo.melody.collection import Collection
from evo.melody.frame import Frame
from evo.melody.line import Line
from evo.melody.settings import DESCRIPTORS
from evo.notes import note_name
from evo.search.figure import draw_grid, halves, position, save

ROLLS = 8
_BADGE = {"boxstyle": "circle,pad=0.2", "facecolor": "white"}


def _draw_roll(plot: Axes, line: Line, frame: Frame) -> None:
    starts, bar = line["onset"], frame.metre.ticks
    low, high = int(line["pitch"].min()), int(line["pitch"].max())
    plot.vlines(range(bar, frame.ticks, bar), low - 2, high + 2, color="0.8", linewidth=1)
    plot.hlines(
        line["pitch"], starts, starts + line["length"] - min(frame.ticks / 400, 2), color="#31688e", linewidth=3
    )
    plot.set(xlim=(0, frame.ticks), ylim=(low - 2, high + 2), xticks=[])
    plot.set_yticks([low, high], [note_name(low), note_name(high)], fontsize=8)


def draw_map(found: Collection, path: Path) -> None:
    figure, left, right = halves()
    frame, playing, shown = found.performer.frame, found.performer.playing, found.loops[:ROLLS]
    grid = draw_grid(left, found.map, found.map.elites(), DESCRIPTORS, "distance from the style")
    rolls = right.subplots(max(len(shown), 4))
    for number, (roll, tree, descriptors) in enumerate(zip(rolls, shown.genomes, shown.descriptors, strict=False), 1):
        grid.text(*position(found.map, descriptors), str(number), ha="center", va="center", bbox=_BADGE)
        _draw_roll(roll, found.performer.line(tree), frame)
        roll.set_ylabel(str(number), rotation=0)
    for roll in rolls[len(shown) :]:
        roll.set_axis_off()
    save(figure, found.style, f"{frame} in {playing.key}", path)
