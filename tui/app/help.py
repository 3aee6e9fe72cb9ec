"""Help and the palette, both made from the keys and from the table of commands."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from bridge import commands
from tui.app.colours import ACCENT, BOLD, DIM
from tui.app.dialogs import Dialog
from tui.app.page import Page
from tui.app.parameters import ParametersView

if TYPE_CHECKING:
    from tui.app.app import Ecotone


def keys_of(owner: type[Widget]) -> list[Binding]:
    return [binding for binding in vars(owner)["BINDINGS"] if isinstance(binding, Binding)]


def _table(title: str, rows: Sequence[tuple[str, str, str]]) -> Table:
    table = Table(title=Text(title, BOLD), title_justify="left", box=None, show_header=False, padding=(0, 2, 0, 0))
    for style in ACCENT, BOLD, DIM:
        table.add_column(style=style)
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _key_rows(app: "Ecotone", owner: type[Widget]) -> list[tuple[str, str, str]]:
    """Keys that do the same share a row."""
    rows: dict[str, tuple[list[str], str]] = {}
    for binding in keys_of(owner):
        shown = app.get_key_display(binding.with_key(binding.key.split(",")[0], binding.key_display))
        rows.setdefault(binding.description, ([], binding.tooltip))[0].append(shown)
    return [
        (f"{keys[0]} to {keys[-1]}" if len(keys) > 4 else " ".join(keys), label, purpose)
        for label, (keys, purpose) in rows.items()
    ]


def manual(app: "Ecotone", page: type[Page]) -> Iterator[RenderableType]:
    yield _table(page.page.title(), _key_rows(app, page))
    if page.page == "sounds":
        yield _table("In the parameters", _key_rows(app, ParametersView))
    yield _table("On every screen", [*_key_rows(app, Page), ("^p", "Palette", "Find any key or command.")])
    for group, entries in commands.GROUPS.items():
        yield _table(f"Commands: {group}", [(command.usage, "", command.purpose) for command in entries])


def with_keys(line: str, pages: Iterable[type[Page]]) -> str:
    """Where a message names a command in quotes, add the key for it."""
    if "'" not in line:
        return line
    keys = {
        binding.description.lower(): f" ({binding.key} in {page.page.title()})"
        for page in reversed(list(pages))
        for binding in keys_of(page)
    }
    return re.sub(r"'([a-z]+)'", lambda quoted: quoted[0] + keys.get(quoted[1], ""), line)


class Reading(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark,enter", "answer(None)")]

    def __init__(self, title: str, parts: Sequence[RenderableType]) -> None:
        super().__init__(title, "↑ ↓ scroll. Esc goes back.")
        self._parts = parts

    def parts(self) -> Sequence[Widget]:
        return [VerticalScroll(*map(Static, self._parts))]
