"""What the four screens share: the header, the status line, the footer, and the keys that work on all."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import Widget

from bridge import commands
from bridge.state import LANES
from tui.app.canvas import Canvas, Line, bars, spread, text
from tui.app.colours import ACCENT, BOLD, CHOSEN, DIM

if TYPE_CHECKING:
    from bridge.stage import Stage
    from tui.app.app import Ecotone

PAGES = {"sounds": "s", "melodies": "m", "perform": "p", "monitor": "o"}
KEY = Style(underline=True, bold=True)
WIDE = 130  # columns


def key(keys: str, line: str, label: str, *, show: bool = False, ask: bool = False) -> Binding:
    """For a command. With `ask`, what it needs is asked for first."""
    purpose = commands.parse(line.split()).command.purpose
    return Binding(keys, f"app.{'ask' if ask else 'do'}({line!r})", label, show, tooltip=purpose)


def action(keys: str, name: str, label: str, purpose: str, *, show: bool = False) -> Binding:
    """For what only the app can do, or what takes a choice from a list."""
    return Binding(keys, name, label, show, tooltip=purpose)


class Tabs(Canvas):
    def on_click(self, event: events.Click) -> None:
        x = event.x
        for name in PAGES:
            if (x := x - len(name) - 2) < 0:
                return cast("Page", self.screen).action_page(name)
        return None


class Footer(Canvas):
    """As many of the keys as fit. A click presses one."""

    _keys: tuple[tuple[int, str], ...] = ()  # each with the column at which it ends

    def draw(self, width: int, height: int, content: Sequence[Binding]) -> Iterator[Line]:
        line, self._keys = [text(" ")], ()
        for binding in content:
            line += [text(self.app.get_key_display(binding), ACCENT), text(f" {binding.description}  ")]
            if (end := Segment.get_line_length(line)) - 2 > width:
                del line[-2:]
                break
            self._keys += ((end, binding.key),)
        yield line

    def on_click(self, event: events.Click) -> None:
        if key := next((key for end, key in self._keys if event.x < end), None):
            self.app.simulate_key(key)


class Page(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("exclamation_mark,f12", "app.panic", "Panic", key_display="!", tooltip="Stop, and silence everything."),
        action("question_mark", "app.help", "Help", "List the keys and the commands.", show=True),
        key("space", "play-stop", "Play", show=True),
        *(action(letter, f"page('{name}')", name.title(), f"Go to {name.title()}.") for name, letter in PAGES.items()),
        action("left_square_bracket", "lane(-1)", "Previous lane", "Choose the lane before."),
        action("right_square_bracket", "lane(1)", "Next lane", "Choose the lane after."),
        key("k", "pin", "Pin"),
        *(key(str(number), f"recall {number}", "Recall") for number in range(1, 10)),
        action("comma", "morph(-0.05)", "Morph back", "Towards the first of the lane's last two pins."),
        action("full_stop", "morph(0.05)", "Morph on", "Towards the second."),
        key("z", "mute", "Mute"),
        key("t", "tempo", "Tempo", ask=True),
        action("i", "quantum", "Quantise", "Have changes wait for the beat, the bar, the loop's end, or nothing."),
        key("u,ctrl+z", "undo", "Undo"),
        key("ctrl+e", "export", "Export"),
        key("ctrl+r", "bounce", "Bounce"),
        action("ctrl+o", "app.recent", "Open", "Open a recent set, or another."),
        action("colon", "app.type", "Command", "Type any command."),
        action("q,ctrl+c", "app.quit", "Quit", "All is saved already.", show=True),
    ]
    page: ClassVar[str]

    @property
    def ecotone(self) -> "Ecotone":
        return cast("Ecotone", self.app)

    def body(self) -> Widget:
        raise NotImplementedError

    def show(self, stage: "Stage") -> None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self._tabs, self._status, self._footer = Tabs("header"), Canvas("status"), Footer("footer")
        yield from (self._tabs, self.body(), self._status, self._footer)

    def on_screen_resume(self) -> None:
        self.on_descendant_focus()
        self.ecotone.changed()

    def on_descendant_focus(self) -> None:
        self.set_class(bool(self.focused and self.focused.id == "parameters"), "-editing")
        shown = {
            active.binding.description: active.binding
            for active in self.active_bindings.values()
            if active.binding.show
        }
        places = {"Panic": -2, "Help": -1, "Quit": 1}
        self._footer.show(sorted(shown.values(), key=lambda binding: places.get(binding.description, 0)))

    def on_canvas_resized(self) -> None:
        self.ecotone.changed()

    def on_resize(self) -> None:
        self.set_class(self.size.width >= WIDE and self.size.height >= 44, "-wide")
        self.ecotone.changed()

    def _facts(self, stage: "Stage") -> Iterator[str]:
        bar, beat = stage.reports.position()
        if stage.searcher.compiling:
            yield "compiling"
        if self.size.width >= 100:
            yield f"{stage.music.key}  {stage.music.metre}"
        yield f"{stage.transport.bpm:g} bpm"
        if stage.hearing.recording:
            audio = stage.hearing.speaker.status
            yield f"● REC {bars(np.array([audio.level**0.5]), 1)[0] if audio.recording else 'full'}"
        if bar or not stage.hearing.recording:
            yield f"▶ {bar}.{beat}" if bar else "■"

    def update(self) -> None:
        stage, width = self.ecotone.stage, self.size.width
        line = []
        for name, letter in PAGES.items():
            title, place, style = f" {name.title()} ", name.index(letter) + 1, CHOSEN if name == self.page else DIM
            line += [text(title[:place], style), text(title[place], style + KEY), text(title[place + 1 :], style)]
        facts = []
        if stage:
            lane, sounds = stage.desk.lane, stage.sounds.shown(stage.desk.lane)
            line += [text(f" Lane {lane}", ACCENT), text(" muted" * (lane in stage.desk.muted), DIM)]
            line += [text(f" {sounds.facts['name']}" if sounds else "", BOLD)]
            facts = [text(f" {'  '.join(self._facts(stage))} ")]
            self.show(stage)
        self._tabs.show([spread(line, facts, width)])
        self._status.show([[text(f" {self.ecotone.said}", DIM, width)]])

    def action_page(self, name: str) -> None:
        self.ecotone.turn_to(name)

    def action_lane(self, step: int) -> None:
        if stage := self.ecotone.stage:
            self.ecotone.do("lane", LANES[(LANES.index(stage.desk.lane) + step) % len(LANES)])

    def action_morph(self, step: float) -> None:
        if stage := self.ecotone.stage:
            self.ecotone.do("morph", min(max(stage.pins.shares.get(stage.desk.lane, 1) + step, 0), 1))

    def action_quantum(self) -> None:
        if stage := self.ecotone.stage:
            self.ecotone.do(
                "quantise", {"bar": "loop", "loop": "now", "now": "beat", "beat": "bar"}[stage.desk.quantum]
            )
