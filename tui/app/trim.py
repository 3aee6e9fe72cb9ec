"""Choosing the part of a recording to match, on its waveform."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from textual import events
from textual.binding import Binding, BindingType
from textual.widget import Widget

from evo.synths.synth import Audio
from tui.app.canvas import Canvas, Line, bars, resized, spread, text
from tui.app.colours import ACCENT, CHOSEN, COOL, DIM, RULE
from tui.app.dialogs import Dialog

SHORTEST = 0.01  # seconds


class Cut(NamedTuple):
    edges: tuple[float, float]  # in seconds
    moving: int  # which of them
    window: tuple[float, float]


class Waveform(Canvas):
    def __init__(self, audio: Audio, rate: int) -> None:
        super().__init__()
        self._levels, self._rate = np.abs(audio) / max(float(np.abs(audio).max()), 1e-9), rate

    def draw(self, width: int, height: int, content: Cut) -> Iterator[Line]:
        first, last = content.window
        levels = self._levels[int(first * self._rate) :][: max(int((last - first) * self._rate), 1)]
        left, right = (round((edge - first) / (last - first) * width) for edge in content.edges)
        left = min(max(left, 0), width - 1)
        right = max(right, left + 1)
        for row in bars(resized(levels, width) ** 0.6, height - 2):
            yield [text(row[:left], RULE), text(row[left:right], COOL), text(row[right:], RULE)]
        yield [text(" " * left + "▲" + "─" * (right - left - 2) + "▲" * (right - left > 1), ACCENT)]
        start, end = (
            text(f" {name} {edge:.2f} s ", CHOSEN if index == content.moving else DIM)
            for index, (name, edge) in enumerate(zip(("From", "to"), content.edges, strict=True))
        )
        yield spread([start, end], [text(f"showing {first:.2f} to {last:.2f} s", DIM)], width)


class Trim(Dialog):
    """Answers with the start and the length."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, f"move({columns})") for key, columns in {"left": -1, "right": 1}.items()),
        *(Binding(key, f"move({columns})") for key, columns in {"shift+left": -8, "shift+right": 8}.items()),
        Binding("tab,up,down", "other_edge"),
        Binding("z", "zoom"),
        Binding("space", "hear"),
        Binding("enter", "done"),
    ]

    def __init__(self, name: str, audio: Audio, rate: int, play: Callable[[Audio, int], None]) -> None:
        keys = "← → or a click moves an edge, and Tab takes the other. z zooms. Space plays. Enter matches."
        super().__init__(f"Trim {name}", keys)
        self._audio, self._rate, self._play, self._whole = audio, rate, play, (0.0, len(audio) / rate)
        self._waveform, self._cut = Waveform(audio, rate), Cut(self._whole, 0, self._whole)

    def parts(self) -> Sequence[Widget]:
        return [self._waveform]

    def on_mount(self) -> None:
        self._show(self._cut)

    def _show(self, cut: Cut) -> None:
        self._cut = cut
        self._waveform.show(cut)

    @property
    def _column(self) -> float:
        return (self._cut.window[1] - self._cut.window[0]) / max(self._waveform.room.width, 1)

    def _put(self, time: float, moving: int) -> None:
        (start, end), time = self._cut.edges, min(max(time, self._cut.window[0]), self._cut.window[1])
        edges = (start, max(time, start + SHORTEST)) if moving else (max(min(time, end - SHORTEST), 0), end)
        self._show(self._cut._replace(edges=edges, moving=moving))

    def action_move(self, columns: int) -> None:
        self._put(self._cut.edges[self._cut.moving] + columns * self._column, self._cut.moving)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self._waveform):
            time = self._cut.window[0] + offset.x * self._column
            self._put(time, int(time > sum(self._cut.edges) / 2))

    def action_other_edge(self) -> None:
        self._show(self._cut._replace(moving=1 - self._cut.moving))

    def action_zoom(self) -> None:
        (start, end), zoomed = self._cut.edges, self._cut.window != self._whole
        around = max(start - (end - start) / 4, 0), min(end + (end - start) / 4, self._whole[1])
        self._show(self._cut._replace(window=self._whole if zoomed else around))

    def action_hear(self) -> None:
        start, end = (int(edge * self._rate) for edge in self._cut.edges)
        self._play(self._audio[start:end], self._rate)

    def action_done(self) -> None:
        start, end = self._cut.edges
        self.action_answer((start, max(end - start, SHORTEST)))
