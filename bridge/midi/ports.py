"""Ports that are there when they can be: each is looked for until it appears, and again when it is unplugged."""

from contextlib import suppress
from typing import Any

import rtmidi

from bridge.midi import system
from bridge.midi.messages import CONTROL, PEDALS, Heard, ending
from bridge.midi.names import find
from bridge.midi.system import VIRTUAL_IN, VIRTUAL_OUT, System
from evo.errors import UserError

ALL_SOUND_OFF, ALL_NOTES_OFF = 120, 123


class Port:
    """With no name, it is our own virtual one."""

    is_output: bool

    def __init__(self, midi: System, wanted: str) -> None:
        self._system, self.wanted = midi, wanted
        self.name = self._api = ""  # of the port that was found
        self._rivals: set[str] = set()  # ports seen beside it, which therefore are not it
        self._client: Any = None
        self._virtual = False
        self.problem = "not opened yet"

    @property
    def label(self) -> str:
        return f"MIDI {'output' if self.is_output else 'input'} {self.name or self.wanted or self._own_name}"

    @property
    def _own_name(self) -> str:
        return VIRTUAL_OUT if self.is_output else VIRTUAL_IN

    def tend(self) -> None:
        """Notice that it has gone, or open it if it has come."""
        try:
            with system.explained(self.name or self.wanted):
                if not self.problem and not self._virtual:
                    names = self._system.names(self._api, self.is_output)
                    self.problem = "unplugged" * (self.name not in names)
                    self._rivals = self._rivals if self.problem else set(names) - {self.name}
                if self.problem:
                    self._open()
                    self.problem = ""
                    self.let_go()
        except UserError as error:
            self.problem = str(error)

    def locate(self) -> tuple[str, str]:
        """The API and the name. Once a port has been found, no other will do."""
        wanted = self.name or self.wanted or self._own_name
        for api in self._system.apis:
            names = [name for name in self._system.names(api, self.is_output) if name not in self._rivals]
            if self._api in ("", api) and (name := find(wanted, names, api, whole=bool(self.name or not self.wanted))):
                return api, name
        if self.name:
            raise UserError(f"{self.label} has gone. It will be taken up again when it returns.")
        there = ", ".join(self._system.all_names(self.is_output)) or "none"
        if not self.wanted:
            cure = f"Install loopMIDI and add a port named {wanted}, or name one of those that exist ({there})."
            raise UserError(f"Windows lets no program make a MIDI port. {cure}")
        raise UserError(f"{self.label} is not there. Plug it in, or name one of those that are ({there}).")

    def _open(self) -> None:
        api = self._system.apis[0]
        if not self.wanted and api != "winmm":
            self._client = system.client(api, self.is_output, self._own_name)
            self._client.open_virtual_port(self._own_name)
            self._virtual = True
            return
        api, name = self.locate()
        self._client = self._client or system.client(api, self.is_output)
        self._client.close_port()
        if name not in (listed := self._system.listed(api, self.is_output)):
            raise UserError(f"{self.label} has gone.")
        self._api, self.name = api, name
        self._client.open_port(listed.index(name), "out" if self.is_output else "in")

    def let_go(self) -> None:
        """Whatever may have been left on while it was away."""

    def close(self) -> None:
        if self._client:
            with suppress(rtmidi.RtMidiError):
                self._client.close_port()
                system.discard(self._client)
        self._client, self.problem = None, "closed"


class Output(Port):
    is_output = True

    def __init__(self, midi: System, wanted: str) -> None:
        super().__init__(midi, wanted)
        self.endings: set[bytes] = set()  # for everything that it has ever held

    def send(self, message: bytes) -> None:
        if self.problem:
            return
        try:
            self._client.send_message(message)
        except rtmidi.RtMidiError as error:
            self.problem = f"{self.label} has failed: {error}"
        if end := ending(message):
            self.endings.add(end)

    def let_go(self) -> None:
        """The synth at the other end may have missed note-offs before we knew that it was unplugged."""
        for message in sorted(self.endings):
            self.send(message)

    def panic(self) -> None:
        self.let_go()
        for channel in range(16):
            for control in (PEDALS[0], ALL_NOTES_OFF, ALL_SOUND_OFF):
                self.send(bytes([CONTROL | channel, control, 0]))


class Input(Port):
    is_output = False
    _polled_at = _heard_at = 0.0

    def poll(self, now: float) -> list[Heard]:
        """The driver times each message from the one before, more finely than we could."""
        heard = []
        while not self.problem and (timed := self._client.get_message()):
            self._heard_at = min(max(self._heard_at + timed[1], self._polled_at), now)
            heard.append(Heard(self.name or self._own_name, bytes(timed[0]), self._heard_at))
        self._polled_at = now
        return heard
