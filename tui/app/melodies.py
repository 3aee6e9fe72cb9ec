"""The screen of melodies."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from bridge.midi.messages import Cued
from bridge.state import Melody
from evo.melody.settings import DEFAULT_STYLE, DESCRIPTORS, STYLES
from tui.app.canvas import Canvas, Line, spread, text
from tui.app.colours import ACCENT, BOLD, DIM
from tui.app.dialogs import Picker
from tui.app.map import BEST, Chart, MapView
from tui.app.mapped import COMPILING, MappedPage, arrows, facts
from tui.app.page import action, key
from tui.app.roll import RollView, TreeView, column

if TYPE_CHECKING:
    from bridge.stage import Stage


class Melodies(MappedPage):
    page, descriptors, prefix, select = "melodies", DESCRIPTORS, "loop-", "loop"
    BINDINGS: ClassVar[list[BindingType]] = [
        *arrows("loop-move"),
        action("c", "style", "Compose", "Choose a style, and grow a map of loops in it.", show=True),
        key("n", "next", "Next", show=True),
        key("v", "vary", "Vary", show=True),
        key("l", "like", "Like", show=True),
        key("d", "dislike", "Dislike", show=True),
        key("h", "chords", "Chords", show=True, ask=True),
        key("y", "key", "Key", show=True, ask=True),
        key("b", "bars", "Bars", show=True, ask=True),
        key("a", "amount", "Amount", show=True, ask=True),
        key("e", "keep", "Keep", show=True, ask=True),
        key("r", "capture", "Capture", show=True),
        key("w", "clip", "Write clip", show=True),
        action("x", "axes", "Axes", "Choose the map's axes.", show=True),
        key("f", "follow", "Follow keys"),
        key("g", "swing", "Swing", ask=True),
        action("minus", "octave(-1)", "Octave down", "Play the lane's loops an octave lower."),
        action("plus,equals_sign", "octave(1)", "Octave up", "Play them an octave higher."),
        key("delete,backspace", "clear", "Clear"),
    ]

    def body(self) -> Widget:
        self._map, self._notes, self._title = MapView(), Canvas("notes"), Canvas("title")
        self._roll, self._tree, self._wishes = RollView(), TreeView(), Canvas("wishes")
        right = Vertical(self._title, self._roll, self._tree, self._wishes, id="right")
        return Horizontal(Vertical(self._map, self._notes, id="left"), right, id="body")

    def pinned(self, stage: "Stage") -> Mapping[int, Melody | None]:
        return {number: pin.melody for number, pin in stage.music.pins.items()}

    def _chart(self, stage: "Stage") -> Chart:
        lane = stage.desk.lane
        words = self.words(stage.music.lane(lane).loop_axes)
        if not (found := stage.melodies.shown(lane)):
            waiting = "Composing" if stage.melodies.composing(lane) else "c composes, or drop a MIDI file"
            return Chart(*words, waiting=COMPILING if stage.searcher.compiling else waiting)
        best = found.map.cell_of(found.loops.descriptors[0])
        marks = ({best: BEST} if best else {}) | self.pin_marks(stage, found.map)
        return Chart(*words, found.map.grid(found.map.elites()), stage.melodies.cell(lane), marks)

    def _wish_lines(self, stage: "Stage", bars: int | None) -> list[Line]:
        state = stage.music.lane(stage.desk.lane)
        style = Path(state.style).stem or ("the phrase's" if state.phrase else DEFAULT_STYLE)
        chords = (stage.chords or "none") + " (following)" * stage.desk.following
        octave = {"octave": f"{state.octave:+}"} if state.octave else {}
        return [
            facts({"style": style, "bars": bars or "-", "swing": f"{stage.music.swing:.0f}"}),
            facts({"key": stage.music.key, "chords": chords}),
            facts({"amount": f"{state.amount:.2g}", "keep": str(state.keep) or "nothing"} | octave),
            facts(
                {
                    "liked": len(state.liked),
                    "disliked": len(state.disliked),
                    "on the": stage.desk.quantum.replace("now", "spot"),
                }
            ),
        ]

    def show(self, stage: "Stage") -> None:
        lane, player = stage.desk.lane, stage.player
        melody, score = stage.music.lane(lane).melody, stage.melodies.score(lane)
        queued = player.cued.get(lane, Cued()).swap is not None
        self._map.show(self._chart(stage))
        doing = [text(" composing" * stage.melodies.composing(lane), DIM), text(" queued" * queued, ACCENT)]
        self._title.show([spread([text(melody.name if melody else "No loop", BOLD)], doing, self._title.room.width)])
        moving = score and player.playing and player.tick >= 0
        self._roll.show(
            (score, column(player.tick % score.beats[-1], score, self._roll.room.width) if score and moving else None)
        )
        self._tree.show(score)
        self._wishes.show(self._wish_lines(stage, score.bars if score else None))
        self._notes.show([[text(f"  Lighter fits the style.  {BEST} best  1 pin", DIM)], *self.pin_lines(stage)])

    def action_octave(self, step: int) -> None:
        if stage := self.ecotone.stage:
            self.ecotone.do("octave", stage.music.lane(stage.desk.lane).octave + step)

    def action_style(self) -> None:
        def chosen(style: str | None) -> None:
            if style in STYLES:
                self.ecotone.do("compose", style)
            elif style:
                self.ecotone.browse("A MIDI file", style)

        own = [("Vary a MIDI file of mine…", "phrase"), ("Learn a style from a MIDI file of mine…", "compose")]
        self.ecotone.push_screen(Picker("Compose in", [*((style, style) for style in STYLES), *own]), chosen)
