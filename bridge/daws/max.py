"""Ableton Live, through Ecotone's own Max for Live device. A route's track is the lane that the device is set to."""

import asyncio
import time
from collections.abc import Hashable, Sequence
from typing import Any

from bridge.daws.adapter import ClipNote, Shared, Timing, Written
from bridge.daws.device import Control, Device, Place, Reading, Values
from bridge.daws.host import Host
from bridge.daws.matching import listed, pick
from bridge.daws.packets import is_number
from bridge.daws.route import Connection, Route
from bridge.max.wire import Atom
from bridge.state import LANES
from evo.errors import UserError
from evo.names import counted, printable

PACE = 0.5  # seconds between pushes to a device, so that a sweep with autopush leaves few steps in Live's undo history
_LANES = set(map(str, LANES))


def _rows(values: Sequence[Any], width: int) -> list[Sequence[Any]]:
    """Each is a name, and then numbers."""
    rows = [values[start : start + width] for start in range(0, len(values) - width + 1, width)]
    return [row for row in rows if isinstance(row[0], str) and all(map(is_number, row[1:]))]


class Max(Host):
    product, settings = "Max for Live", ("timeout",)
    clash_advice = "Give each lane a device of its own, or take its route away."

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        self._devices = shared.max_devices
        self._free_at: dict[int, float] = {}

    def identity(self, route: Route) -> Hashable:
        return Max, route.track, route.device

    async def _ask(self, track: Place, *question: Atom) -> Sequence[Any]:
        if not (peer := self._devices.get(track.number)):
            raise UserError(f"No device in Live is set to lane {track.number}. Add one, or choose that lane in one.")
        return await peer.ask(self.connection.timeout, *question)

    async def check(self, route: Route) -> str:
        if not route.track:
            return await self.greet()
        return f"its device in Live reaches {listed([place.name for place in (await self.candidates(route))[1]])}"

    async def greet(self) -> str:
        return f"{counted(len(await self.tracks()), 'device')} in Live"

    async def tracks(self) -> list[Place]:
        if not self._devices:
            raise UserError("No device in Live has called this stage. 'ecotone max' installs it; put it on a track.")
        return [Place(str(lane), lane) for lane in sorted(self._devices)]

    async def devices(self, track: Place) -> list[Place]:
        return [Place(name, int(number)) for name, number in _rows(await self._ask(track, "instruments"), 2)]

    async def track(self, route: Route, *, exactly: bool = False) -> Place:
        return Place(route.track, int(route.track)) if route.track in _LANES else await super().track(route)

    async def candidates(self, route: Route, *, exactly: bool = False) -> tuple[Place, list[Place]]:
        if not (chain := await self.devices(track := await self.track(route))):
            raise UserError(f"No instrument follows the device of lane {track.name}. Put one after it on its track.")
        owner = f"The track of lane {track.name}"
        return track, [pick(route.device, chain, "instrument", owner, exactly=exactly)] if route.device else chain

    async def readings(self, track: Place, device: Place) -> list[Reading]:
        rows = _rows(await self._ask(track, "parameters", device.number), 6)
        return [(Control(name, int(key), low, high, bool(stepped)), now) for name, key, low, high, stepped, now in rows]

    def lead(self, count: int) -> float:
        return 0.1

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        if changes:
            if timing is Timing.NOW:
                await asyncio.sleep(self._free_at.get(device.track.number, 0) - time.monotonic())
                self._free_at[device.track.number] = time.monotonic() + PACE
            pairs = [atom for control, value in changes.items() for atom in (control.number, float(value))]
            await self._ask(device.track, "set", device.place.number, int(timing is Timing.GLIDING), *pairs)
        return Written(changes)

    async def write_clip(self, route: Route, notes: Sequence[ClipNote], beats: float, name: str) -> str:
        values = [value for note in notes for value in note]
        answer = await self._ask(await self.track(route), "clip", printable(name)[:100], float(beats), *values)
        for track, slot, arrived in _rows(answer, 3):
            return f'{arrived:,.0f} of {counted(len(notes), "note")} in slot {slot:.0f} of "{printable(track)}"'
        raise UserError("The device did not say where it put the clip. Look at its track.")
