"""REAPER, through an OSC control surface with the default patterns.

REAPER has no getters. It tells a surface about what is in the surface's view, and only what has changed. But it forgets
what it last said at an address when the surface sends to it, so a message with no arguments asks for it again.
"""

import re
import time
from collections.abc import Sequence
from typing import Any

from bridge.daws.adapter import Timing, Written
from bridge.daws.device import Control, Device, Place, Reading, Values
from bridge.daws.host import Host, OverOsc
from bridge.daws.osc import LONGEST_WAIT
from bridge.daws.packets import bundled, encoded, is_number

MOST_TRACKS, MOST_EFFECTS, MOST_PARAMETERS = 1000, 16, 256
QUIET_SECONDS = 0.05  # after which no fresher answer is on its way
_TOPIC = re.compile(rb"/(track|fx)[^\0]*/(name|value|number/str)\0")

# One bank is widened at a time. REAPER describes every parameter of every effect of every track in view, at 100 kB/s.
_NARROW = [encoded(f"/device/{bank}/count", 0) for bank in ("fxparam", "fxinstparam", "track", "fx", "send", "receive")]


def _select(track: int, effect: int = 1) -> list[bytes]:
    """For this surface alone: the selection on the screen stays."""
    return [encoded("/device/track/select", track), encoded("/device/fx/select", effect)]


def _places(names: Sequence[object]) -> list[Place]:
    return [Place(name, number) for number, name in enumerate(names, 1) if name and isinstance(name, str)]


class Reaper(OverOsc, Host):
    product, usual_ports, keeps_order = "REAPER", (8000, 9000), True
    silence_advice = (
        "Start REAPER, and under Preferences > Control/OSC/web add an OSC surface "
        "in the mode Configure device IP+local port, with these ports."
    )

    async def _look(self, selection: list[bytes], addresses: list[str], prompt: list[bytes]) -> list[Any]:
        """What REAPER says at some addresses, once `prompt` brings them into view."""
        heard: dict[str, Any] = {}
        wanted, patience = set(addresses), self.link.patience
        async with self.link.talk() as talk:
            talk.send(bundled([*_NARROW, *selection, *map(encoded, addresses), *prompt]))
            start = latest = time.monotonic()
            while (now := time.monotonic()) < start + LONGEST_WAIT * patience:
                wait = latest + (patience if len(heard) < len(wanted) else QUIET_SECONDS) - now
                if wait <= 0 or not (messages := await talk.hear(wait, _TOPIC)):
                    break
                for address, arguments in messages:
                    # A value counts only after its name. On its own it is automation, or the stale echo of a write.
                    if not address.endswith("/value"):
                        latest = time.monotonic()
                    elif address.replace("/value", "/name") not in heard:
                        continue
                    if address in wanted and arguments:
                        heard[address] = arguments[0]
            if len(heard) < len(wanted):
                raise self.link.silence()
        return [heard[address] for address in addresses]

    async def _count(self) -> int:
        """Tracks that do not exist have names too, but a selection past the end stops at the last that does."""
        [number] = await self._look([], ["/track/number/str"], _select(MOST_TRACKS))
        return min(int(number), MOST_TRACKS) if re.fullmatch(r"\d{1,9}", str(number)) else 0

    async def greet(self) -> str:
        await self._count()
        return "REAPER answers"

    async def tracks(self) -> list[Place]:
        count = await self._count()
        names = [f"/track/{number + 1}/name" for number in range(count)]
        return _places(await self._look([], names, [encoded("/device/track/count", count)]))

    async def devices(self, track: Place) -> list[Place]:
        names = [f"/fx/{number + 1}/name" for number in range(MOST_EFFECTS)]
        return _places(await self._look(_select(track.number), names, [encoded("/device/fx/count", MOST_EFFECTS)]))

    async def readings(self, track: Place, device: Place) -> list[Reading]:
        addresses = [f"/fxparam/{number + 1}/{part}" for number in range(MOST_PARAMETERS) for part in ("name", "value")]
        prompt = [encoded("/device/fxparam/count", MOST_PARAMETERS)]
        said = await self._look(_select(track.number, device.number), addresses, prompt)
        names, values = said[::2], [value if is_number(value) else None for value in said[1::2]]
        return [(Control(name, number), values[number - 1]) for name, number in _places(names)]

    async def moved(self, device: Device) -> bool:
        selection = _select(device.track.number, device.place.number)
        track, number, effect = await self._look(selection, ["/track/name", "/track/number/str", "/fx/name"], selection)
        return (track, number, effect) != (device.track.name, str(device.track.number), device.place.name)

    def lead(self, count: int) -> float:
        return 0.07 + QUIET_SECONDS

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        effect = f"/track/{device.track.number}/fx/{device.place.number}"
        orders = [encoded(f"{effect}/fxparam/{each.number}/value", float(value)) for each, value in changes.items()]
        async with self.link.talk() as talk:
            talk.send(bundled(orders))
        return Written(changes)
