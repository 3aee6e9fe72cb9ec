"""What the screens of sounds and of melodies share: a map, its marks and its axes."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from evo.search.map import STEPS
from tui.app.canvas import Line, text
from tui.app.colours import ACCENT, BOLD, DIM
from tui.app.dialogs import Picker
from tui.app.map import Cell, MapView
from tui.app.page import Page, key

if TYPE_CHECKING:
    from bridge.stage import Stage
    from bridge.state import Melody, Patch
    from evo.search.map import EliteMap

COMPILING = "Compiling, this first time only"


def arrows(command: str) -> list[Binding]:
    return [key(way, f"{command} {way}", "Move") for way in STEPS]


def facts(pairs: Mapping[str, object]) -> Line:
    return [part for name, value in pairs.items() for part in (text(f"{name} ", DIM), text(f"{value}  "))]


class MappedPage(Page):
    AUTO_FOCUS = "MapView"
    descriptors: ClassVar[Mapping[str, tuple[str, str, str]]]
    prefix: ClassVar[str]  # of its commands
    select: ClassVar[str]

    def words(self, axes: Sequence[str]) -> tuple[tuple[str, str], tuple[str, str]]:
        return self.descriptors[axes[0]][1:], self.descriptors[axes[1]][1:]

    def pinned(self, stage: "Stage") -> Mapping[int, "Patch | Melody | None"]:
        raise NotImplementedError

    def pin_marks(self, stage: "Stage", elite_map: "EliteMap") -> dict[Cell, str]:
        own = {
            number: part
            for number, part in self.pinned(stage).items()
            if stage.music.pins[number].lane == stage.desk.lane
        }
        cells = {number: elite_map.cell_of(part.descriptors) for number, part in own.items() if part}
        return {cell: str(number) if number < 100 else "+" for number, cell in cells.items() if cell}

    def pin_lines(self, stage: "Stage") -> list[Line]:
        lines = [
            [text(f"  {number:<3}", ACCENT), text(f"lane {stage.music.pins[number].lane}  ", DIM), text(part.name)]
            for number, part in sorted(self.pinned(stage).items())
            if part
        ]
        return [
            [],
            [text("  Pins", BOLD)],
            *(
                lines
                or [
                    [text("  k pins, and 1 to 9 bring a pin back.", DIM)],
                    [text("  ^e exports them, with a bank.", DIM)],
                ]
            ),
        ]

    def on_map_view_pointed(self, event: MapView.Pointed) -> None:
        self.ecotone.do(self.select, *event.cell)

    def action_axes(self) -> None:
        choices = [
            ("{} to {}, and {} to {}".format(*across, *up) + f" ({', '.join(pair)})", " ".join(pair))
            for pair in (pair[::-1] for pair in combinations(self.descriptors, 2))
            for across, up in [self.words(pair)]
        ]
        self.ecotone.do_answered(Picker("Across, and up", choices), f"{self.prefix}axes")
