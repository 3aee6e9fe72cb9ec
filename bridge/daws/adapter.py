"""What each way of reaching a synth implements. Comparing, reporting and undoing are done once, elsewhere."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from bridge.daws.device import Control, Device, Place, Values
from bridge.daws.matching import listed, pair, pick
from bridge.daws.osc import Link, Sockets
from bridge.daws.route import Connection, MidiPorts, Route
from evo.errors import UserError
from evo.names import printable
from evo.synths.synth import Parameter

ClipNote = tuple[float, float, int, int]  # start and length in beats, pitch, velocity


@dataclass
class Means:
    """What all connections share."""

    midi: MidiPorts
    sockets: Sockets = field(default_factory=Sockets)


class Adapter(ABC):
    settings: ClassVar[tuple[str, ...]]  # the fields of a connection that it heeds
    apart = "Give each lane a device of its own."
    blind = False  # nothing can be read from it

    def __init__(self, name: str, connection: Connection, means: Means) -> None:
        self.name, self.connection, self.midi = name, connection, means.midi

    @abstractmethod
    def identity(self, route: Route) -> Hashable:
        """Equal for routes that lead to one device."""

    @abstractmethod
    async def check(self, route: Route) -> str: ...

    @abstractmethod
    async def routes(self) -> list[Route]: ...

    @abstractmethod
    async def find(self, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False) -> Device: ...

    @abstractmethod
    async def write(self, device: Device, changes: Values, *, title: str, gliding: bool) -> list[str]:
        """Return any reasons, beyond its values, for which the device may not sound like the patch."""

    async def read(self, device: Device) -> Values:
        return {}

    async def moved(self, device: Device) -> bool:
        return False

    def lead(self, count: int) -> float:
        """The seconds that so many changes take to land."""
        return 0.01

    @property
    def wants_everything(self) -> bool:
        """Whether a whole patch would now be better than its changes."""
        return False

    async def write_clip(self, route: Route, notes: Sequence[ClipNote], beats: float, name: str) -> str:
        raise UserError(f"Only Live takes clips. Export the melody as a MIDI file, and drag that into {self.name}.")


class Host(Adapter):
    """A DAW that tells over OSC what tracks and devices it has."""

    settings: ClassVar[tuple[str, ...]] = ("host", "port", "reply_port", "timeout")
    product: ClassVar[str]
    usual_ports: ClassVar[tuple[int, int]]  # where it listens, and where it replies
    cures: ClassVar[str]  # for silence
    may_reply_to_sender = False

    def __init__(self, name: str, connection: Connection, means: Means) -> None:
        super().__init__(name, connection, means)
        ports = connection.port or self.usual_ports[0], connection.reply_port or self.usual_ports[1]
        self.link = Link(
            means.sockets,
            connection.host,
            *ports,
            peer=self.product,
            cures=self.cures,
            patience=connection.timeout,
            may_reply_to_sender=self.may_reply_to_sender,
        )

    @abstractmethod
    async def tracks(self) -> list[Place]: ...

    @abstractmethod
    async def devices(self, track: Place) -> list[Place]: ...

    @abstractmethod
    async def controls(self, track: Place, device: Place) -> tuple[list[Control], Values]: ...

    def identity(self, route: Route) -> Hashable:
        return self.link.host, self.link.port, route.track, route.device

    async def routes(self) -> list[Route]:
        tracks = await self.tracks()
        chains = zip(tracks, await asyncio.gather(*map(self.devices, tracks)), strict=True)
        return [Route(self.name, track.name, device.name) for track, chain in chains for device in chain]

    async def track(self, route: Route, *, exactly: bool = False) -> Place:
        return pick(route.track, await self.tracks(), "track", self.product, exactly=exactly)

    async def candidates(self, route: Route, *, exactly: bool = False) -> tuple[Place, list[Place]]:
        track = await self.track(route, exactly=exactly)
        chain = await self.devices(track)
        if route.device or not chain:
            chain = [pick(route.device, chain, "device", f'Track "{printable(track.name)}"', exactly=exactly)]
        return track, chain

    async def find(self, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False) -> Device:
        track, chain = await self.candidates(route, exactly=exactly)
        contents = await asyncio.gather(*(self.controls(track, place) for place in chain))
        scores = [len(pair(parameters, controls).controls) for controls, _ in contents]
        best = [index for index, score in enumerate(scores) if score == max(scores)]
        if len(best) > 1:
            names = listed([chain[index].name for index in best], 12)
            raise UserError(f'No one device on "{printable(track.name)}" fits the synth best. Name one of: {names}.')
        place, (controls, values) = chain[best[0]], contents[best[0]]
        return Device(Route(self.name, track.name, place.name), controls, values, track, place)

    async def read(self, device: Device) -> Values:
        return (await self.controls(device.track, device.place))[1]

    async def moved(self, device: Device) -> bool:
        tracks, chain = await asyncio.gather(self.tracks(), self.devices(device.track))
        return device.track not in tracks or device.place not in chain
