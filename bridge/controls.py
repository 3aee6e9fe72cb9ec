"""MIDI learn: knobs, keys, pads and program changes as ways to commands."""

import re
import shlex
from typing import TYPE_CHECKING

from bridge import commands
from bridge.midi.messages import CONTROL, NOTE_OFF, NOTE_ON, PROGRAM, Heard
from evo.errors import UserError
from evo.names import counted

if TYPE_CHECKING:
    from bridge.stage import Stage

_KINDS = {CONTROL: "cc", NOTE_ON: "note", NOTE_OFF: "note", PROGRAM: "program"}
_CONTROL = re.compile(r"(cc|note|program) (1[0-6]|[1-9]) (12[0-7]|1[01]\d|[1-9]?\d)")


def _checked(line: str) -> list[str]:
    """A control can supply only a last number or choice."""
    call = commands.parse(words := commands.split(line))
    needed = call.awaited if call.awaited and not call.awaited.optional else None
    commands.parse([*words, needed.knob(0)] if needed and needed.knob else words).values  # noqa: B018
    return words


def check_controls(controls: dict[str, str]) -> None:
    for control, line in controls.items():
        if not _CONTROL.fullmatch(control):
            raise UserError(f"{control!r} in [controls] is no control. Write a kind, channel and number: 'cc 1 74'.")
        try:
            commands.parse(commands.split(line))
        except UserError as error:
            raise UserError(f"{control!r} in [controls]: {error}") from None


class Controls:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self.learning = ""
        self._down: set[str] = set()

    def learn(self, line: str = "") -> str:
        self.learning = line and shlex.join(_checked(line))
        return f"Move the control for '{self.learning}'." if line else "Not learning."

    def forget(self, line: str) -> str:
        words = commands.split(line)
        freed = [
            control
            for control, its in self._stage.config.controls.items()
            if commands.split(its)[-len(words) :] == words
        ]
        self._stage.configure({("controls", control): None for control in freed})
        return f"Freed {counted(len(freed), 'control')}."

    def hear(self, heard: Heard) -> bool:
        """Whether it came from a control, and so is not music."""
        status, *data = heard.message
        if not (kind := _KINDS.get(status & 0xF0)) or not data:
            return False
        control = f"{kind} {status % 16 + 1} {data[0] & 127}"
        level = 127 if kind == "program" else 0 if status & 0xF0 == NOTE_OFF else data[-1] & 127
        down = level >= (64 if kind == "cc" else 1)
        pressed = down and (kind != "cc" or level == 127 or control not in self._down)  # some pads send no release
        (self._down.add if down else self._down.discard)(control)
        if self.learning and (kind == "cc" or down):
            before = self._stage.config.controls.get(control)
            self._stage.configure({("controls", control): self.learning})
            self._stage.notice(f"{control} now does '{self.learning}'" + f", and not '{before}'" * bool(before) + ".")
            self.learning = ""
        elif line := self._stage.config.controls.get(control):
            self._work(control, commands.split(line), level / 127, pressed)
        return control in self._stage.config.controls

    def _work(self, control: str, words: list[str], share: float, pressed: bool) -> None:
        awaited, turns = commands.parse(words).awaited, control.startswith("cc")
        if awaited and awaited.knob and (not awaited.optional or (turns and awaited.name == "ON")):
            if turns or pressed:  # a key gives its velocity
                self._stage.queue.put([*words, awaited.knob(share)], self._done, knob=control)
        elif pressed:
            self._stage.queue.put(words, self._told)

    def _done(self, result: str | UserError) -> None:
        if isinstance(result, UserError):
            self._told(result)

    def _told(self, result: str | UserError) -> None:
        if result:
            self._stage.notice(str(result))
