"""The latest MIDI and OSC messages. They are put into words only when somebody looks."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from bridge.daws.packets import decoded
from evo.notes import note_name

KEPT = 200
_KINDS = {0x80: "off", 0x90: "on", 0xA0: "pressure", 0xB0: "cc", 0xC0: "program", 0xD0: "pressure", 0xE0: "bend"}


def _midi(message: bytes) -> str:
    status, *data = message
    if status >= 0xF0 or status < 0x80:
        return f"SysEx of {len(message)} bytes" if status == 0xF0 else message.hex(" ")
    numbers = [note_name(data[0]), *data[1:]] if status < 0xB0 and data else data
    return " ".join(map(str, [f"ch {status % 16 + 1}", _KINDS[status & 0xF0], *numbers]))


def _osc(address: str, values: Sequence[Any]) -> str:
    return " ".join(
        [address[:80], *(f"{value:g}" if isinstance(value, float) else str(value)[:40] for value in values[:8])]
    )


def _packet(datagram: bytes) -> str:
    messages = list(decoded(datagram))
    more = f" and {len(messages) - 1} more" * (len(messages) > 1)
    return _osc(*messages[0]) + more if messages else f"{len(datagram)} unreadable bytes"


class Traffic:
    def __init__(self) -> None:
        self._entries: deque[tuple[Any, ...]] = deque(maxlen=KEPT)
        self.count = 0

    def _add(self, *entry: object) -> None:
        self._entries.append((time.time(), *entry))
        self.count += 1

    def midi(self, way: str, port: str, message: bytes) -> None:
        self._add(f"MIDI {way}", port, _midi, message)

    def osc(self, way: str, port: int, address: str, values: Sequence[Any]) -> None:
        self._add(f"OSC {way}", port, _osc, address, values)

    def packet(self, way: str, port: int, datagram: bytes) -> None:
        self._add(f"OSC {way}", port, _packet, datagram)

    def latest(self, count: int) -> Iterator[tuple[float, str, str]]:
        """Newest first: when, which way, and what."""
        for when, way, port, spell, *content in islice(reversed(self._entries), count):
            yield when, way, spell(*content) + f"  ({port})" * bool(port)
