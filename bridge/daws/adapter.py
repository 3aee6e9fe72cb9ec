"""What each way of reaching a synth implements. Comparing, reporting and undoing are done once, elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar

from bridge.daws.device import Device, Values
from bridge.daws.route import Connection, MidiPorts, Route
from bridge.daws.sockets import Sockets
from bridge.max.wire import Peer
from evo.errors import UserError
from evo.synths.synth import Parameter

ClipNote = tuple[float, float, int, int]  # start and length in beats, pitch, velocity


class Timing(Enum):
    NOW = auto()
    ON_THE_BAR = auto()
    GLIDING = auto()


@dataclass
class Written:
    sent: Values
    faults: list[str] = field(default_factory=list)  # why the device may not sound like the patch, its values aside


@dataclass
class Shared:
    """What all connections share."""

    midi: MidiPorts
    sockets: Sockets = field(default_factory=Sockets)
    max_devices: dict[int, Peer] = field(default_factory=dict)  # by lane; they call the stage, which lists them here


class Adapter(ABC):
    settings: ClassVar[tuple[str, ...]]  # the fields of a connection that it heeds
    clash_advice = "Give each lane a device of its own."  # when two lanes have routes to one
    blind = False  # nothing can be read from it

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        self.name, self.connection, self.midi = name, connection, shared.midi

    @abstractmethod
    def identity(self, route: Route) -> Hashable:
        """Equal for routes that lead to one device."""

    @abstractmethod
    async def check(self, route: Route) -> str: ...

    @abstractmethod
    async def routes(self) -> list[Route]: ...

    @abstractmethod
    async def find(self, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False) -> Device:
        """With `exactly`, a part of a track's or a device's name will not do."""

    @abstractmethod
    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        """There may be no changes. An adapter may send more than these, or hold some back and say why."""

    async def read(self, device: Device) -> Values:
        return {}

    async def moved(self, device: Device) -> bool:
        """Whether its numbers now lead somewhere else."""
        return False

    def lead(self, count: int) -> float:
        """The seconds that `moved`, and then a write of so many changes, take to land."""
        return 0.01

    async def write_clip(self, route: Route, notes: Sequence[ClipNote], beats: float, name: str) -> str:
        raise UserError(f"Only Live takes clips. Export the melody as a MIDI file, and drag that into {self.name}.")
