"""Bitwig Studio, through DrivenByMoss's OSC extension.

That reaches the remote control pages of the selected track's first instrument, one page at a time.
"""

import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from bridge.daws.adapter import Timing, Written
from bridge.daws.device import Control, Device, Place, Values
from bridge.daws.host import OverOsc
from bridge.daws.matching import pick
from bridge.daws.osc import LONGEST_WAIT, OscLink, Talk
from bridge.daws.packets import encoded, is_number
from bridge.daws.route import Route
from evo.errors import UserError
from evo.names import printable
from evo.synths.synth import Parameter

RESOLUTIONS = 128, 1024, 16384
SETTLING_SECONDS = 0.06  # names and values may come a little after the selection that they belong to
_TOPIC = re.compile(
    rb"/update\0|/(track/\w+|master|primary(/(page|param)/\d+)?)/(exists|name|selected|value|volume|pan)\0"
)


@dataclass
class View:
    """What the extension has said at each address. It tells everything once, and from then on the changes."""

    link: OscLink
    talk: Talk
    said: dict[str, Any] = field(default_factory=dict)

    async def _follow(self, seconds: float) -> bool:
        messages = await self.talk.hear(seconds, _TOPIC)
        self.said |= {address: arguments[0] for address, arguments in messages if arguments}
        return bool(messages)

    async def until(self, order: bytes, done: Callable[[], object]) -> None:
        self.talk.send([order])
        deadline = time.monotonic() + LONGEST_WAIT * self.link.patience
        while not (done() and self.said.get("/update") == 0):  # each batch of news ends so
            if time.monotonic() > deadline or not await self._follow(self.link.patience):
                raise self.link.silence()
        # Meters and automation never fall quiet, so this waits a fixed time.
        deadline = time.monotonic() + SETTLING_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            await self._follow(left)

    def places(self, bank: str) -> list[Place]:
        places: list[Place] = []
        number = 1
        while (exists := self.said.get(f"{bank}/{number}/exists")) is not None:
            if exists and isinstance(name := self.said.get(f"{bank}/{number}/name"), str):
                places.append(Place(name, number))
            number += 1
        return places

    async def _select(self, address: str, sign: str, value: object) -> None:
        if self.said.get(sign) != value:  # selecting a group again would fold it
            await self.until(encoded(address, 1), lambda: self.said.get(sign) == value)

    async def turn_to(self, page: int) -> None:
        await self._select(f"/primary/page/{page}/select", f"/primary/page/{page}/selected", 1)

    @property
    def instruments(self) -> list[Place]:
        return [Place(str(self.said.get("/primary/name")), 1)] if self.said.get("/primary/exists") else []

    async def instrument(self, route: Route, *, exactly: bool) -> Route:
        track = pick(route.track, self.places("/track"), "track", "Bitwig's track bank", exactly=exactly)
        await self._select(f"/track/{track.number}/select", "/track/selected/name", track.name)
        place = pick(route.device, self.instruments, "instrument", f'Track "{printable(track.name)}"', exactly=exactly)
        return Route(route.daw, track.name, place.name)


class Bitwig(OverOsc):
    settings = (*OverOsc.settings, "resolution")
    product, usual_ports = "Bitwig", (8000, 9000)
    silence_advice = (
        "Start Bitwig, add DrivenByMoss's Open Sound Control under Settings > Controllers with these ports, "
        "and pin no track to it."
    )

    @asynccontextmanager
    async def _view(self) -> AsyncIterator[View]:
        async with self.link.talk() as talk:
            view = View(self.link, talk)
            await view.until(encoded("/refresh"), lambda: {"/master/exists", "/primary/exists"} <= view.said.keys())
            yield view

    def _resolution(self, view: View) -> int:
        """With the wrong one, every value would be wrong and yet read back right. Faders and pans give it away."""
        levels = [value for address, value in view.said.items() if address.endswith(("/volume", "/pan", "/value"))]
        highest = max(filter(is_number, levels), default=0)
        likely = next((steps for steps in RESOLUTIONS if highest < steps), RESOLUTIONS[-1])
        if self.connection.resolution not in (None, likely) and highest:
            raise UserError(f"Bitwig's value resolution is {likely}. Correct or remove resolution for {self.name}.")
        return self.connection.resolution or likely

    async def check(self, route: Route) -> str:
        async with self._view() as view:
            if route.track:
                pick(route.track, view.places("/track"), "track", "Bitwig's track bank")
            return f"Bitwig answers, with a resolution of {self._resolution(view)}"

    async def routes(self) -> list[Route]:
        """With no devices, as each track would have to be selected to learn its instrument's name."""
        async with self._view() as view:
            return [Route(self.name, track.name) for track in view.places("/track")]

    async def find(self, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False) -> Device:
        async with self._view() as view:
            device = Device(await view.instrument(route, exactly=exactly), [])
            highest = self._resolution(view) - 1
            for page in view.places("/primary/page"):
                await view.turn_to(page.number)
                for name, slot in view.places("/primary/param"):
                    device.controls.append(control := Control(name, page.number, 0, highest, stepped=True, scaled=True))
                    if is_number(value := view.said.get(f"/primary/param/{slot}/value")):
                        device.values[control] = value
            return device

    async def read(self, device: Device) -> Values:
        return (await self.find(device.route, (), exactly=True)).values

    def lead(self, count: int) -> float:
        return 0.4 + 0.1 * count / 8

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        """The user may select something else at any time, so each name is found again just before it is set."""
        sent: Values = {}
        if changes:
            async with self._view() as view:
                await view.instrument(device.route, exactly=True)
                pages = {page.number for page in view.places("/primary/page")}
                for page in sorted(pages & {each.number for each in changes}):
                    await view.turn_to(page)
                    slots = dict(view.places("/primary/param"))
                    here = {each: changes[each] for each in changes if each.number == page and each.name in slots}
                    orders = (encoded(f"/primary/param/{slots[each.name]}/value", round(here[each])) for each in here)
                    view.talk.send(orders)
                    sent |= here
        return Written(sent, [] if len(sent) == len(changes) else ["its pages changed during the push"])
