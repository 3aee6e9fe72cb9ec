"""The map, of patches or of loops."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message

from evo.search.map import SIDE, Region, cell_number, steps_outside
from tui.app.canvas import Canvas, Line, text
from tui.app.colours import DIM, FAINT, GROUND, MATCH, PLAIN, RULE

MARGIN = 2
TARGET, BEST = "◎", "★"
_SHADES = "░▒▓█"

Cell = tuple[int, int]


@dataclass(frozen=True)
class Chart:
    across: tuple[str, str]  # the words for each end
    up: tuple[str, str]
    errors: tuple[float, ...] = ()  # row by row from the bottom left, with -1 for an empty cell
    cursor: Cell | None = None
    marks: Mapping[Cell, str] = field(default_factory=dict)
    focus: Region | None = None
    waiting: str = ""  # to say while it is empty


@cache
def _cell(level: int, mark: str, width: int, *, cursor: bool, first: bool, grey: bool) -> Segment:
    """One line of it, of which the first bears the mark."""
    if cursor:
        return Segment(
            (mark or "[]" if first else "").center(width), Style(color="#000000", bgcolor="#ffffff", bold=True)
        )
    ink = Style(
        color=GROUND if level >= len(MATCH) // 2 else "#ffffff", bgcolor=MATCH[level] if level >= 0 else None, bold=True
    )
    if mark and first:
        return Segment(mark.center(width), ink)
    if level < 0:
        return Segment("·"[:first].ljust(width), RULE)
    return Segment(_SHADES[level * len(_SHADES) // len(MATCH)] * width, PLAIN) if grey else Segment(" " * width, ink)


def _levels(chart: Chart) -> list[int]:
    """By rank, so that every map uses the whole scale. Outside a focus, all is darker."""
    errors = np.array(chart.errors or [-1] * SIDE**2)
    filled = np.sort(errors[errors >= 0])
    shares = (1 - filled.searchsorted(errors) / max(len(filled), 1)) ** 1.5
    if chart.focus:
        up, across = np.divmod(np.arange(SIDE**2), SIDE)
        shares = np.where(steps_outside(chart.focus, np.column_stack([across, up])), 0, 0.3 + 0.7 * shares)
    return list(np.where(errors >= 0, (shares * (len(MATCH) - 1)).round(), -1).astype(int).tolist())


class MapView(Canvas, can_focus=True):
    @dataclass
    class Pointed(Message):
        cell: Cell

    _scale = 1  # lines to a cell
    _pointed: Cell | None = None

    def draw(self, width: int, height: int, content: Chart) -> Iterator[Line]:
        self._scale = scale = max(min((height - 1) // SIDE, (width - MARGIN) // (2 * SIDE)), 1)
        levels, (low, high), rows = _levels(content), content.up, SIDE * scale
        grey = self.app.no_color
        label = f"{high}{'↑':^{max(rows - len(low) - len(high), 1)}}{low}"
        for y in range(rows):
            up, line = SIDE - 1 - y // scale, [text(label[y], DIM, MARGIN)]
            if content.waiting and not content.errors and y == rows // 2:
                yield [*line, text(content.waiting.center(2 * rows), Style(color=FAINT, italic=True))]
                continue
            for across in range(SIDE):
                mark, cursor = content.marks.get((across, up), ""), (across, up) == content.cursor
                level = levels[cell_number(across, up)]
                line.append(_cell(level, mark, 2 * scale, cursor=cursor, first=y % scale == 0, grey=grey))
            yield line
        low, high = content.across
        yield [text(f"{'':{MARGIN}}{low}{'→':^{2 * rows - len(low) - len(high)}}{high}", DIM)]

    def _point(self, event: events.MouseEvent) -> None:
        x, y = event.get_content_offset_capture(self)
        cell = (x - MARGIN) // (2 * self._scale), SIDE - 1 - y // self._scale
        if cell != self._pointed and 0 <= min(cell) <= max(cell) < SIDE:
            self._pointed = cell
            self.post_message(self.Pointed(cell))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pointed = None
        self._point(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self._point(event)
