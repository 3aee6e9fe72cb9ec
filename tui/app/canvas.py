"""A widget that is drawn cell by cell, and the marks that several such widgets make."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from evo.names import printable
from tui.app.colours import PLAIN

Line = list[Segment]
_EIGHTHS = " ▁▂▃▄▅▆▇█"


class Canvas(Widget):
    """`show` it what `draw` takes. Only lines that have changed go to the terminal."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._shown: tuple[Any, ...] | None = None
        self._drawn: list[Line] = []
        self._strips: dict[int, Strip] = {}

    def draw(self, width: int, height: int, content: Any) -> Iterable[Line]:
        """Unless a subclass knows better, the content is lines."""
        return list(content)

    def show(self, content: Any) -> None:
        if (content, self.size) == self._shown:
            return
        self._shown, (width, height), before = (content, self.size), self.size, self._drawn
        self._drawn = list(islice(self.draw(width, height, content), height)) if width > 4 and height else []
        for y in range(height):
            if before[y : y + 1] != self._drawn[y : y + 1]:
                self._strips.pop(y, None)
                self.refresh(Region(0, y, width, 1))

    def redraw(self) -> None:
        if self._shown:
            content, self._shown = self._shown[0], None
            self.show(content)

    def on_resize(self) -> None:
        self._strips.clear()
        self.redraw()

    def render_line(self, y: int) -> Strip:
        if y not in self._strips:
            strip = Strip(self._drawn[y] if y < len(self._drawn) else []).adjust_cell_length(self.size.width)
            self._strips[y] = strip.apply_style(self.rich_style)
        return self._strips[y]


def text(words: str, style: Style = PLAIN, width: int | None = None) -> Segment:
    """Whatever is in it stays text. It is padded or cut to a width, if one is given."""
    words = printable(words)
    if width is not None:
        words = (
            set_cell_size(words, width - 1) + "…"
            if cell_len(words) > width > 0
            else set_cell_size(words, max(width, 0))
        )
    return Segment(words, style)


def fitted(name: str, width: int) -> str:
    """A long name keeps its last word, which tells it from its relatives."""
    start, _, end = name.rpartition(" ")
    return f"{start[: width - len(end) - 1]}…{end}" if len(name) > width > len(end) else name


def spread(left: Line, right: Line, width: int) -> Line:
    """At the two ends of a line. The left gives way."""
    return [*Segment.adjust_line_length(left, max(width - Segment.get_line_length(right), 0), PLAIN), *right]


@cache
def _pair(upper: str, lower: str) -> tuple[str, Style]:
    return (" ", Style(bgcolor=upper)) if upper == lower else ("▀", Style(color=upper, bgcolor=lower))


def pixels(image: NDArray[Any], palette: Sequence[str]) -> Iterator[Line]:
    """Two rows of indices into the palette make a line."""
    for upper, lower in zip(image[::2].tolist(), image[1::2].tolist(), strict=True):
        runs = (
            (_pair(palette[a], palette[b]), len(list(run))) for (a, b), run in groupby(zip(upper, lower, strict=True))
        )
        yield [Segment(mark * length, style) for (mark, style), length in runs]


def resized(values: NDArray[Any], size: int, axis: int = 0) -> NDArray[Any]:
    """Each new place takes the greatest of the old ones, so that no peak is lost."""
    return np.maximum.reduceat(values, np.linspace(0, values.shape[axis], size, endpoint=False, dtype=np.intp), axis)


def bars(shares: NDArray[Any], height: int) -> list[str]:
    """A column for each share from 0 to 1, as rows from the top."""
    eighths = np.ceil(shares * 8 * height - 0.2).astype(np.intp)
    return ["".join(_EIGHTHS[level] for level in (eighths - 8 * row).clip(0, 8)) for row in reversed(range(height))]
