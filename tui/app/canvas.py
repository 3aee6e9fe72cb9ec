"""A widget that is drawn cell by cell, and the marks that several such widgets make."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import Monochrome
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from evo.names import printable
from tui.app.colours import PLAIN

Line = list[Segment]
_EIGHTHS = " ▁▂▃▄▅▆▇█"


class Canvas(Widget):
    """`show` it what `draw` takes. Only lines that have changed go to the terminal."""

    ALLOW_SELECT = False

    class Resized(Message):
        """What it is shown may depend on its room."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._content: list[Any] = []  # empty until it is shown some
        self._drawn: list[Line] = []
        self._strips: dict[int, Strip] = {}
        self.room = Size()  # as `size`, which Textual works out anew each time

    def draw(self, width: int, height: int, content: Any) -> Iterable[Line]:
        """Unless a subclass knows better, the content is lines."""
        return list(content)

    def show(self, content: Any) -> None:
        if [content] != self._content:
            self._content = [content]
            self.redraw()

    def redraw(self) -> None:
        (width, height), before = self.room, self._drawn
        visible = self._content and width > 4 and height
        self._drawn = list(islice(self.draw(width, height, *self._content), height)) if visible else []
        changed = [y for y in range(height) if before[y : y + 1] != self._drawn[y : y + 1]]
        for y in changed:
            self._strips.pop(y, None)
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def on_resize(self) -> None:
        self.room, self._drawn, self._strips = self.size, [], {}
        self.redraw()
        self.post_message(self.Resized())

    @cached_property
    def _ground(self) -> Style:
        return self.rich_style

    def _strip(self, y: int) -> Strip:
        line = self._drawn[y] if y < len(self._drawn) else []
        strip = Strip(Segment.adjust_line_length(line, self.room.width), self.room.width).apply_style(self._ground)
        return strip.apply_filter(Monochrome(), Color(0, 0, 0)) if self.app.no_color else strip

    def render_lines(self, crop: Region) -> list[Strip]:
        """With no borders or padding to add, this is several times quicker than Textual's own."""
        for y in crop.line_range:
            if y not in self._strips:
                self._strips[y] = self._strip(y)
        return [self._strips[y].crop_extend(crop.x, crop.right, self._ground) for y in crop.line_range]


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
