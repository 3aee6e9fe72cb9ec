"""The computer's MIDI APIs, through python-rtmidi. mido's own ports make a new client for every listing."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import rtmidi

from bridge.midi.messages import ACTIVE_SENSING
from evo.errors import UserError

SONG_SELECT = 0xF3  # a short message with a number in it
VIRTUAL_OUT, VIRTUAL_IN = "Ecotone", "Ecotone In"
_OURS = "Ecotone link"  # clients that only reach other ports, and that nobody should choose
_NO_API = (
    "no MIDI system is running. Start JACK or PipeWire, or load ALSA's sequencer with 'sudo modprobe snd-seq'."
    if sys.platform == "linux"
    else "the system's MIDI service does not answer. Restart it, or the computer."
)


class ServerGoneError(Exception):
    """JACK has stopped. Its library crashes if the old clients are closed, so only a new process can carry on."""


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except rtmidi.RtMidiError as error:
        raise UserError(f"MIDI port {name!r} cannot be used ({error}). Close whatever else has it open.") from error


def client(api: str, output: bool, name: str = _OURS) -> Any:
    number = rtmidi.get_compiled_api_by_name(api)
    if output:
        return rtmidi.MidiOut(number, name)
    # No callback: it would make the driver's thread, which on JACK is the DAW's too, wait for Python.
    made = rtmidi.MidiIn(number, name, queue_size_limit=8192)
    made.ignore_types(sysex=False, timing=False, active_sense=False)
    return made


def discard(made: Any) -> None:
    """libjack deadlocks if a client closes while it is being told that another has."""
    made.delete()
    time.sleep(0.02)


class System:
    def __init__(self, only: str = "") -> None:
        self._only = only
        self._listers: dict[str, tuple[Any, Any]] = {}  # for each API that works, an input and an output
        self._echoes_missed = 0
        self.look_for_apis()

    def look_for_apis(self) -> None:
        for api in map(rtmidi.get_api_name, rtmidi.get_compiled_api()):
            if api not in self._listers and self._only in ("", api):
                with suppress(rtmidi.RtMidiError):
                    self._listers[api] = client(api, False), client(api, True)
                    if api == "jack":
                        self._join_echo(*self._listers[api])

    @property
    def apis(self) -> list[str]:
        if not self._listers:
            chosen = f"the MIDI API {self._only!r} is not running. Start it, or choose another."
            raise UserError(chosen if self._only else _NO_API)
        return list(self._listers)

    def listed(self, api: str, output: bool) -> list[str]:
        """In the order by which they are opened."""
        with suppress(rtmidi.RtMidiError):  # one went while they were being listed
            return list(self._listers[api][output].get_ports())
        return list(self._listers[api][output].get_ports())

    def names(self, api: str, output: bool) -> list[str]:
        """Not our own input, to which notes would come straight back."""
        return [
            name for name in self.listed(api, output) if not name.startswith((_OURS, VIRTUAL_IN) if output else _OURS)
        ]

    def all_names(self, output: bool) -> list[str]:
        """To choose from. Our own output would feed every note back in."""
        names = [name for api in self.apis for name in self.names(api, output)]
        return [name for name in names if output or not re.match(rf"{VIRTUAL_OUT}(:|$| \d)", name)]

    def drain(self) -> None:
        """Wait for what was sent to arrive. JACK drops it if its port closes first, however slow the server is."""
        time.sleep(0.05)
        if "jack" in self._listers:
            listener, caller = self._listers["jack"]
            deadline = time.monotonic() + 1.5
            for cycle in range(4):
                caller.send_message(call := [SONG_SELECT, cycle])
                while (listener.get_message() or [None])[0] != call and time.monotonic() < deadline:
                    time.sleep(0.002)

    def close(self) -> None:
        for listers in self._listers.values():
            for lister in listers:
                discard(lister)

    def _join_echo(self, listener: Any, caller: Any) -> None:
        before = set(caller.get_ports())
        listener.open_virtual_port("echo")
        ports = caller.get_ports()
        self._echo = next(name for name in ports if name not in before and name.startswith(_OURS))
        caller.open_port(ports.index(self._echo), "call")

    def check(self) -> None:
        """A dead JACK still lists its ports and takes messages, so we call ourselves through it."""
        if "jack" not in self._listers:
            return
        listener, caller = self._listers["jack"]
        self._echoes_missed = 0 if list(iter(listener.get_message, None)) else self._echoes_missed + 1
        if self._echoes_missed < 100:  # a full buffer would block
            caller.send_message([ACTIVE_SENSING])
        if self._echoes_missed % 40 == 4:  # it may only be busy, or a patchbay may have parted the two
            with suppress(rtmidi.RtMidiError):
                newcomer = client("jack", True)
                if self._echo in newcomer.get_ports():
                    discard(newcomer)
                    return
            raise ServerGoneError
