"""Ardour, through its OSC control surface, whose settings are left as they are."""

from collections.abc import Iterable
from typing import Any

from bridge.daws.adapter import Timing, Written
from bridge.daws.device import Control, Device, Place, Reading, Values
from bridge.daws.host import Host, OverOsc
from bridge.daws.packets import Message, bundled, encoded, is_number

INTEGER, TOGGLE, INPUT = 2, 64, 128  # a parameter's flags
_REPLY = "#reply", "/reply"  # as the surface is set
_WITH_PLUG_INS = "AT", "MT", "B", "MB", "FB", "MA"  # tracks and buses: asking a VCA puts an error in Ardour's log


def _marker(token: int) -> bytes:
    """Ardour answers any query of a current value with its path."""
    return encoded(f"/ecotone/{token}/#current_value")


def _marks(message: Message, token: int) -> bool:
    return message.address in _REPLY and message.arguments[:1] == (f"/ecotone/{token}",)


def _reading(fields: tuple[Any, ...]) -> Reading | None:
    match fields:
        case [_, _, int(number), str(name), int(flags), _, low, high, *_, value]:
            if flags & INPUT and all(map(is_number, (low, high, value))):
                return Control(name, number, low, high, stepped=bool(flags & (INTEGER | TOGGLE))), value
    return None


class Ardour(OverOsc, Host):
    product, usual_ports, may_reply_to_sender = "Ardour", (3819, 8000), True
    keeps_order = True
    silence_advice = "Open a session, and tick Open Sound Control under Preferences > Control Surfaces."

    async def _exchange(self, datagrams: Iterable[bytes], *addresses: str) -> list[tuple[Any, ...]]:
        replies = await self.link.exchange(datagrams, _marker, _marks)
        return [arguments for address, arguments in replies if address in addresses]

    async def greet(self) -> str:
        await self._exchange([])
        return "Ardour answers"

    async def tracks(self) -> list[Place]:
        places = []
        for strip in await self._exchange([encoded("/strip/list")], *_REPLY):
            match strip:
                case [kind, str(name), _, _, _, _, int(number), *_] if kind in _WITH_PLUG_INS:
                    places.append(Place(name, number))
        return places

    async def devices(self, track: Place) -> list[Place]:
        address = "/strip/plugin/list"
        return [
            Place(name, number)
            for fields in await self._exchange([encoded(address, track.number)], address)
            for number, name in zip(fields[1::3], fields[2::3], strict=False)  # the third says whether it is active
            if isinstance(number, int) and isinstance(name, str)
        ]

    async def readings(self, track: Place, device: Place) -> list[Reading]:
        address = "/strip/plugin/descriptor"
        described = await self._exchange([encoded(address, track.number, device.number)], address)
        return list(filter(None, map(_reading, described)))

    def lead(self, count: int) -> float:
        return 0.03  # a value takes effect at the next audio period

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        address, indexes = "/strip/plugin/parameter", (device.track.number, device.place.number)
        orders = [encoded(address, *indexes, control.number, float(value)) for control, value in changes.items()]
        await self._exchange(bundled(orders))
        return Written(changes)
