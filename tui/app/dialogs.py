"""Questions: a line to type, one of a list, or yes or no. Escape answers None."""

import asyncio
from collections.abc import Sequence
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from evo.names import printable

MOST_LISTED = 500  # typing narrows a longer list

Choices = Sequence[tuple[str, Any]]
"""Labels, with their values."""


def plain(words: str) -> Text:
    """Not markup, whatever is in it."""
    return Text("\n".join(map(printable, words.split("\n"))))


class Field(Input):
    def __init__(self, value: str = "") -> None:
        super().__init__(printable(value), compact=True)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """Panic works here too."""
        return character != "!" and super().check_consume_key(key, character)


class Dialog(ModalScreen[Any]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "answer(None)", "Cancel", priority=True)]

    def __init__(self, question: str, hint: str = "") -> None:
        super().__init__()
        self._question, self._hint = question, hint
        self.ready = asyncio.Event()  # for keys

    def parts(self) -> Sequence[Widget]:
        return ()

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            yield Static(plain(self._question), id="question")
            yield from self.parts()
            yield Static(plain(self._hint), id="hint")

    def on_screen_resume(self) -> None:
        self.call_later(self.ready.set)

    def action_answer(self, answer: object) -> None:
        if self.is_active:  # and not answered already, by a key that came just before
            self.dismiss(answer)
            for widget in self.walk_children(Widget, with_self=True):
                widget.refresh()  # which drops its drawn lines: Textual would keep those of a thousand closed widgets


class Confirm(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "answer(True)"), Binding("n", "answer(None)")]


class Prompt(Dialog):
    def __init__(self, question: str, hint: str = "", value: str = "") -> None:
        super().__init__(question, hint)
        self.input = Field(value)

    def parts(self) -> Sequence[Widget]:
        return [self.input]

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_answer(event.value)


class Picker(Dialog):
    """Answers with the value of the label that is chosen. Typing narrows the list."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"go('{way}')")
        for key, way in {"up": "cursor_up", "down": "cursor_down", "pageup": "page_up", "pagedown": "page_down"}.items()
    ]

    def __init__(self, question: str, choices: Choices | None, hint: str = "") -> None:
        """With no choices yet, it waits for an `offer`."""
        super().__init__(question, hint or "Type to narrow. Enter chooses, and Esc goes back.")
        self.choices, self._listed = list(choices or ()), list(choices or ())
        self._waiting, self._entered = choices is None, False
        self.input, self.list = Field(), OptionList(compact=True)
        self.list.can_focus = False
        self.input.placeholder = "Looking…" * self._waiting

    def parts(self) -> Sequence[Widget]:
        return [self.input, self.list]

    def on_mount(self) -> None:
        self.narrow("")

    def offer(self, choices: Choices) -> None:
        self.choices, self._waiting, self.input.placeholder = list(choices), False, ""
        if self.is_mounted:
            self.narrow(self.input.value)
            if self._entered:
                self.list.action_select()

    def narrow(self, typed: str) -> None:
        words = typed.casefold().split()
        self._listed = [choice for choice in self.choices if all(word in choice[0].casefold() for word in words)]
        self.list.set_options(plain(label) for label, _ in self._listed[:MOST_LISTED])
        self.list.highlighted = 0 if self._listed else None

    def chosen(self, value: Any) -> None:
        self.action_answer(value)

    def on_input_changed(self, event: Input.Changed) -> None:
        self.narrow(event.value)

    def on_input_submitted(self) -> None:
        self._entered = self._waiting
        self.list.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.chosen(self._listed[event.option_index][1])

    def action_go(self, way: str) -> None:
        getattr(self.list, f"action_{way}")()
