"""The screen of curves, connections and traffic."""

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from tui.app import setup
from tui.app.canvas import Canvas, Line, bars, spread, text
from tui.app.colours import ACCENT, BOLD, COOL, DIM, PLAIN
from tui.app.mapped import facts
from tui.app.page import Page, action, key

if TYPE_CHECKING:
    from bridge.stage import Stage

CURVES = {"error": ("Best error", ".3f"), "coverage": ("Coverage", ".0%"), "qd_score": ("QD-score", ",.0f")}


class CurveView(Canvas):
    """From its lowest to its highest, over the seconds of the search."""

    def draw(self, width: int, height: int, content: tuple[str, Sequence[float], Sequence[float]]) -> Iterator[Line]:
        field, seconds, values = content
        title, spec = CURVES[field]
        yield spread(
            [text(title, BOLD)],
            [text(f"{values[0]:{spec}} → " * (width > 30), DIM), text(f"{values[-1]:{spec}}", ACCENT)]
            if values
            else [],
            width,
        )
        if values:
            curve = np.interp(np.linspace(seconds[0], seconds[-1], width), seconds, values)
            yield from (
                [text(row, COOL)]
                for row in bars(0.1 + 0.9 * (curve - min(values)) / max(np.ptp(values), 1e-9), height - 1)
            )


def _link(name: str, problem: str, state: str = "") -> Line:
    return [text("✗ " if problem else "✓ ", ACCENT if problem else COOL), text(f"{name} "), text(problem or state, DIM)]


def _links(stage: "Stage", osc: tuple[str, str]) -> Iterator[Line]:
    audio = stage.hearing.speaker.status
    yield _link("Audio", audio.problem, f"{audio.device}, {1000 * audio.latency:.0f} ms, {audio.underruns} dropouts")
    yield from (_link(label, problem) for label, problem in stage.player.status.ports.items())
    yield _link("OSC", *osc)
    for lane, wiring in sorted(stage.config.lanes.items()):
        if route := wiring.patches:
            yield _link(f"Lane {lane} to {route}", stage.links.problems.get(lane, "trying"))
    for control, line in stage.config.controls.items():
        yield [text(f"  {control} "), text(line, DIM)]
    if stage.controls.learning:
        yield [text(f"  Move a control for '{stage.controls.learning}'", ACCENT)]


class Monitor(Page):
    page = "monitor"
    BINDINGS: ClassVar[list[BindingType]] = [
        action("r", "set_up('route')", "Route", "Choose the DAW and the device for the lane's patches.", show=True),
        action("n", "set_up('notes')", "Notes out", "Choose the port for the lane's notes.", show=True),
        action("e", "set_up('inputs')", "MIDI in", "Listen to an input, or stop listening.", show=True),
        action("c", "set_up('clock')", "Clock", "Choose the clock to follow, or send one.", show=True),
        action("l", "set_up('learn')", "Learn", "Give a command to a MIDI control.", show=True),
        action("f", "set_up('forget')", "Forget", "Free a learnt control.", show=True),
        key("escape", "learn", "Stop learning"),
        key("d", "check", "Doctor", show=True),
        key("h", "channel", "Channel", show=True, ask=True),
        key("y", "latency", "Latency", show=True, ask=True),
        key("a", "speaker", "Speaker", show=True),
        key("v", "volume", "Volume", show=True, ask=True),
    ]

    def body(self) -> Widget:
        self._curves = {field: CurveView() for field in CURVES}
        self._figures, self._links = Canvas("figures"), Canvas("links")
        self._traffic, self._notices = Canvas(), Canvas()
        curves, logs = (
            Horizontal(*self._curves.values(), id="curves"),
            Horizontal(self._traffic, self._notices, id="logs"),
        )
        return Vertical(curves, self._figures, self._links, logs, id="body")

    def show(self, stage: "Stage") -> None:
        lane, status = stage.desk.lane, stage.player.status
        curve = sounds.curve if (sounds := stage.sounds.shown(lane)) else []
        for field, view in self._curves.items():
            view.show((field, [point.seconds for point in curve], [getattr(point, field) for point in curve]))
        recent = curve[-6:] if stage.sounds.searching(lane) else []
        seconds = recent[-1].seconds - recent[0].seconds if recent else 0
        speed = (recent[-1].evaluations - recent[0].evaluations) / seconds if seconds else 0
        late = "{:.2f} ms, at worst {:.2f}".format(*(1000 * seconds for seconds in status.lateness))
        self._figures.show(
            [
                facts(
                    {
                        "tried": f"{sounds.evaluations if sounds else 0:,}",
                        "a second": f"{speed:,.0f}",
                        "notes late by": late,
                    }
                ),
                facts({"tempo": f"{status.timeline.bpm:.1f}", "clock": status.clock}),
            ]
        )
        links = list(_links(stage, self.ecotone.venue.osc))
        self._links.styles.height = len(links) + 1
        self._links.show(links)

        def stamp(when: float) -> str:
            return time.strftime("%H:%M:%S ", time.localtime(when))

        entries = stage.traffic.latest(self._traffic.room.height)
        log = ([text(stamp(when), DIM), text(f"{way:9}", COOL), text(what, PLAIN)] for when, way, what in entries)
        self._traffic.show([[text("Traffic", BOLD)], *log])
        said = ([text(stamp(when), DIM), text(line)] for when, line in reversed(self.ecotone.lines))
        self._notices.show([[text("Notices", BOLD)], *said])

    def action_set_up(self, what: str) -> None:
        self.ecotone.attempt(lambda stage: getattr(setup, what)(self.ecotone, stage))
