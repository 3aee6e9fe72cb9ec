"""Synths at the end of a MIDI port, and the map of control changes that reaches any of them."""

from collections.abc import Hashable, Sequence
from typing import ClassVar

import mido

from bridge.daws.adapter import Adapter, Shared, Timing, Written
from bridge.daws.device import Control, Device, Values
from bridge.daws.matching import listed, plain
from bridge.daws.route import Connection, Route
from evo.errors import UserError
from evo.names import counted, printable
from evo.synths.synth import Parameter

BYTE_SECONDS = 10 / 31250  # on a MIDI cable


class OverMidi(Adapter):
    """A route's track is the port."""

    usual_gap_ms: ClassVar[float]
    clash_advice = "Give each lane its own port, or a connection with its own channel."
    blind = True

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        self.gap = (self.usual_gap_ms if connection.gap_ms is None else connection.gap_ms) / 1000
        self.channel = connection.channel - 1

    def identity(self, route: Route) -> Hashable:
        return type(self), route.track.casefold(), self.channel

    async def routes(self) -> list[Route]:
        return [Route(self.name, port) for port in await self.midi.outputs()]

    async def reach(self, route: Route, cargo: str) -> str:
        if route.track:
            await self.midi.send(route.track, [])
        return f"sends {cargo} to {printable(route.track) or 'a MIDI port'}; nothing can be confirmed"

    def lead(self, count: int) -> float:
        return 0.01 + count * self.gap


class Controllers(OverMidi):
    settings = ("controllers", "channel", "gap_ms")
    usual_gap_ms = 1  # as fast as a cable goes

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        table, numbers = f"[daws.{printable(name)}]", list(connection.controllers.values())
        if not numbers:
            raise UserError(f'{table} maps no controllers. Add some, as in controllers = {{ "FEEDBACK" = 20 }}.')
        if doubled := [label for label, number in connection.controllers.items() if numbers.count(number) > 1]:
            raise UserError(f"{table} has parameters that share a controller: {listed(doubled)}. Give each its own.")

    async def check(self, route: Route) -> str:
        return await self.reach(route, counted(len(self.connection.controllers), "controller"))

    async def find(self, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False) -> Device:
        mapped, known = self.connection.controllers, {plain(parameter.name) for parameter in parameters}
        if strangers := [name for name in mapped if plain(name) not in known]:
            examples = listed([parameter.name for parameter in parameters], 3)
            raise UserError(f"{self.name} maps what the synth lacks: {listed(strangers)}. Its names are {examples}.")
        return Device(route, [Control(name, mapped[name], 0, 127, stepped=True, scaled=True) for name in mapped])

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        messages = [
            bytes(mido.Message("control_change", channel=self.channel, control=control.number, value=int(value)).bin())
            for control, value in changes.items()
        ]
        if messages:
            await self.midi.send(device.route.track, messages, self.gap)
        return Written(changes)
