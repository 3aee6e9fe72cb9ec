"""Where a lane's patches go, and what the adapters need from the rest of the bridge."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct


class Route(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    daw: str  # the name of a connection
    track: str = ""  # for a connection over MIDI, the port
    device: str = ""


class MidiPorts(Protocol):
    """The player owns every MIDI port. An empty name is the main output. A port that is absent raises UserError."""

    @property
    def playing(self) -> bool: ...

    async def outputs(self) -> list[str]: ...

    async def send(self, port: str, messages: Sequence[bytes], gap: float = 0) -> None:
        """Return once the last has gone out. They go `gap` seconds apart, between the notes."""

    async def ask(self, port: str, request: bytes, reply_port: str, prefix: bytes, seconds: float) -> bytes | None:
        """The first SysEx on an input that starts with `prefix` after `request` has gone out, if one comes in time."""
