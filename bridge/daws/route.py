"""Where a lane's patches go, and what the adapters need from the rest of the bridge."""

import shlex
from collections.abc import Sequence
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct


class Route(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    daw: str  # the name of a connection
    track: str = ""  # for a connection over MIDI, the port
    device: str = ""

    def __str__(self) -> str:
        """As the command takes it."""
        return shlex.join(filter(None, (self.daw, self.track, self.device)))


class Connection(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table `[daws.NAME]` of the config file. What is left out is as is usual for its kind."""

    kind: str = ""  # the table's name if empty

    # Over OSC
    host: Annotated[str, Meta(min_length=1, max_length=253)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    reply_port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    timeout: Annotated[float, Meta(gt=0, le=60)] = 2.0  # seconds of silence after which a question is given up
    address: Annotated[str, Meta(max_length=200)] = "/patch/{track}/{device}/{name}"
    values: Literal["integer", "unit"] = "integer"  # as in the synth's table, or from 0 to 1
    bundles: bool = True
    resolution: Literal[128, 1024, 16384] | None = None

    # Over MIDI
    channel: Annotated[int, Meta(ge=1, le=16)] = 1
    reply_input: str = ""
    gap_ms: Annotated[float, Meta(ge=0, le=1000)] | None = None
    controllers: dict[str, Annotated[int, Meta(ge=0, le=119)]] = {}  # those above are commands, such as all notes off


class MidiPorts(Protocol):
    """The player owns every MIDI port. An empty name is the main output. A port that is absent raises UserError."""

    @property
    def playing(self) -> bool: ...

    async def outputs(self) -> list[str]: ...

    async def send(self, port: str, messages: Sequence[bytes], gap: float = 0) -> None:
        """Return once the last has gone out. They go `gap` seconds apart, between the notes."""

    async def ask(self, port: str, request: bytes, reply_port: str, prefix: bytes, seconds: float) -> bytes | None:
        """The first SysEx on an input that starts with `prefix` after `request` has gone out, if one comes in time."""
