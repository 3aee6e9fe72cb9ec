"""Ableton Live, through the AbletonOSC remote script."""

import asyncio
from collections.abc import Sequence

from bridge.daws import clips
from bridge.daws.abletonosc import TICK, ask, exchange
from bridge.daws.adapter import ClipNote, Shared, Timing, Written
from bridge.daws.device import Control, Device, Place, Reading, Values
from bridge.daws.host import Host, OverOsc
from bridge.daws.packets import encoded, is_number
from bridge.daws.route import Connection, Route
from evo.names import printable

BATCH = 160  # datagrams to a tick: a socket's buffer may hold as few as 256
_COLUMNS = [f"/live/device/get/parameters/{column}" for column in ("name", "min", "max", "is_quantized", "value")]


def _places(names: Sequence[object]) -> list[Place]:
    return [Place(name, number) for number, name in enumerate(names) if isinstance(name, str)]


class Live(OverOsc, Host):
    product, usual_ports, in_flight = "Live", (11000, 11001), 8
    silence_advice = (
        "Start Live, choose AbletonOSC (of February 2025 or later) as a Control Surface, close any open menu, "
        "and quit other programs that hold its port, such as TouchOSC."
    )

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        self._writing, self._clipping = asyncio.Lock(), asyncio.Lock()

    async def greet(self) -> str:
        version = await ask(self.link, "/live/application/get/version")
        return f"Live {printable('.'.join(map(str, version)))[:20]} answers"

    async def tracks(self) -> list[Place]:
        return _places(await ask(self.link, "/live/song/get/track_names"))

    async def devices(self, track: Place) -> list[Place]:
        address = "/live/track/get/devices/name"
        answers = (await exchange(self.link, [encoded(address, track.number)])).every(address, track.number)
        return _places(answers[-1]) if answers else []  # the track may have been deleted

    async def readings(self, track: Place, device: Place) -> list[Reading]:
        indexes = track.number, device.number
        replies = await exchange(self.link, [encoded(address, *indexes) for address in _COLUMNS])
        columns = [replies.to(address, *indexes) for address in _COLUMNS]
        if len(set(map(len, columns))) > 1:
            raise replies.failure("/live/device/get/parameters")
        return [
            (Control(name, number, low, high, stepped=bool(stepped)), value)
            for number, (name, low, high, stepped, value) in enumerate(zip(*columns, strict=True))
            if isinstance(name, str) and all(map(is_number, (low, high, value)))
        ]

    def lead(self, count: int) -> float:
        return 2 * TICK

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        # The call that sets many goes by position from 0, where it would switch the device off.
        address, indexes = "/live/device/set/parameter/value", (device.track.number, device.place.number)
        orders = [encoded(address, *indexes, control.number, float(value)) for control, value in changes.items()]
        errors = []
        async with self._writing:
            for start in range(0, len(orders), BATCH):
                errors += (await exchange(self.link, orders[start : start + BATCH])).errors
        faults = [f"Live refused {len(errors)} ({errors[0]})"] if errors else []
        if any(control.name == "Device On" and not value for control, value in device.values.items()):
            faults.append("the device is switched off")
        return Written(changes, faults)

    async def write_clip(self, route: Route, notes: Sequence[ClipNote], beats: float, name: str) -> str:
        async with self._clipping:  # or two would find the same slot free
            return await clips.write(self.link, await self.track(route), notes, beats, name)
