"""What DAWs have in common: answering over OSC, and listing their tracks and devices."""

import asyncio
from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import ClassVar

from bridge.daws.adapter import Adapter, Shared
from bridge.daws.device import Control, Device, Place, Reading, Values
from bridge.daws.matching import listed, pair, pick
from bridge.daws.osc import OscLink
from bridge.daws.route import Connection, Route
from evo.errors import UserError
from evo.names import printable
from evo.synths.synth import Parameter


class OverOsc(Adapter):
    settings: ClassVar[tuple[str, ...]] = ("host", "port", "reply_port", "timeout")
    product: ClassVar[str]
    usual_ports: ClassVar[tuple[int, int]]  # where it listens, and where it replies
    silence_advice: ClassVar[str]
    in_flight: ClassVar[int] = 1  # questions at a time
    may_reply_to_sender: ClassVar[bool] = False

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        ports = connection.port or self.usual_ports[0], connection.reply_port or self.usual_ports[1]
        self.link = OscLink(
            shared.sockets,
            connection.host,
            *ports,
            peer=self.product,
            silence_advice=self.silence_advice,
            patience=connection.timeout,
            turns=asyncio.Semaphore(self.in_flight),
            may_reply_to_sender=self.may_reply_to_sender,
        )

    def identity(self, route: Route) -> Hashable:
        return self.link.host, self.link.port, route.track, route.device


class Host(Adapter):
    """A DAW that tells of any track or device without changing what its user has selected."""

    product: ClassVar[str]
    keeps_order: ClassVar[bool] = False  # it lists a plug-in's parameters as the plug-in does, not as a user chose them

    @abstractmethod
    async def greet(self) -> str: ...

    @abstractmethod
    async def tracks(self) -> list[Place]: ...

    @abstractmethod
    async def devices(self, track: Place) -> list[Place]: ...

    @abstractmethod
    async def readings(self, track: Place, device: Place) -> list[Reading]: ...

    async def _controls(self, track: Place, device: Place) -> tuple[list[Control], Values]:
        """Where their order tells them apart, namesakes are numbered as a plug-in's own table has them."""
        controls, values, seen = [], {}, Counter[str]()
        for control, value in await self.readings(track, device):
            seen[control.name] += 1
            if self.keeps_order and seen[control.name] > 1:
                control = replace(control, name=f"{control.name} ({seen[control.name]})")
            controls.append(control)
            if value is not None:
                values[control] = value
        return controls, values

    async def check(self, route: Route) -> str:
        greeting = await self.greet()
        if route.track:
            await self.candidates(route)
        return greeting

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
        contents = await asyncio.gather(*(self._controls(track, place) for place in chain))
        scores = [len(pair(parameters, controls).controls) for controls, _ in contents]
        best = [index for index, score in enumerate(scores) if score == max(scores)]
        if len(best) > 1:
            names = listed([chain[index].name for index in best], 12)
            raise UserError(f'No one device on "{printable(track.name)}" fits the synth best. Name one of: {names}.')
        place, (controls, values) = chain[best[0]], contents[best[0]]
        return Device(Route(self.name, track.name, place.name), controls, values, track, place)

    async def read(self, device: Device) -> Values:
        return (await self._controls(device.track, device.place))[1]

    async def moved(self, device: Device) -> bool:
        tracks, chain = await asyncio.gather(self.tracks(), self.devices(device.track))
        return device.track not in tracks or device.place not in chain
