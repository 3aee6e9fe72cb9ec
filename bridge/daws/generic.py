"""Any program that takes OSC, such as SuperCollider, Pure Data or Max, through an address template."""

import asyncio
import os
import re
import socket
from collections.abc import Hashable, Sequence
from functools import lru_cache

from bridge.daws.adapter import Adapter, Shared, Timing, Written
from bridge.daws.device import Control, Device, Values
from bridge.daws.packets import bundled, encoded
from bridge.daws.route import Connection, Route
from bridge.daws.sockets import resolved
from evo.errors import UserError
from evo.names import printable
from evo.synths.synth import Parameter

SUPERCOLLIDER_PORT = 57120
BURST, PAUSE = 64, 0.002  # datagrams, and the seconds after them in which a receiver can empty its buffer
_TEMPLATE = re.compile(r"/(?:[\w/.:+-]|\{(?:track|device|name|index)\})+", re.ASCII)


@lru_cache(4096)
def slug(name: str) -> str:
    """A name without the characters that mean something in an address."""
    return re.sub(r"\W+", "_", name.lower()).strip("_")[:80]


class Generic(Adapter):
    settings = ("host", "port", "address", "values", "bundles")
    clash_advice = "Give each lane its own track name, and put {track} in the connection's address."
    blind = True

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        self.port = connection.port or SUPERCOLLIDER_PORT
        self.where = f"{printable(connection.host)}:{self.port}"
        if not _TEMPLATE.fullmatch(connection.address):
            raise UserError(
                f"The address of [daws.{printable(name)}] is no OSC address. Start it with /, and make it of letters, "
                "digits, {track}, {device}, {name} and {index}."
            )

    def _template(self, route: Route) -> str:
        address = self.connection.address.replace("{track}", slug(route.track)).replace("{device}", slug(route.device))
        return "/" + "/".join(filter(None, address.split("/")))

    def identity(self, route: Route) -> Hashable:
        return self.where, self._template(route)

    async def check(self, route: Route) -> str:
        await resolved(self.connection.host)
        return f"sends {self._template(route)} to {self.where}; nothing can be confirmed"

    async def routes(self) -> list[Route]:
        return [Route(self.name)]

    async def find(self, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False) -> Device:
        whole = self.connection.values == "integer"
        controls = [
            Control(parameter.name, index, high=parameter.maximum if whole else 1, stepped=whole)
            for index, parameter in enumerate(parameters)
        ]
        names = {slug(parameter.name) for parameter in parameters}
        if len(names) < len(parameters) and "{index}" not in self.connection.address:
            raise UserError(f"Two parameters would share an address. Put {{index}} in the address of {self.name}.")
        return Device(route, controls)

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        template, messages = self._template(device.route), []
        for control, value in changes.items():
            address = template.replace("{name}", slug(control.name)).replace("{index}", str(control.number))
            label = [slug(control.name)] if address == template else []
            messages.append(encoded(address, *label, int(value) if control.stepped else float(value)))
        await self._send(list(bundled(messages)) if self.connection.bundles else messages)
        return Written(changes)

    async def _send(self, datagrams: Sequence[bytes]) -> None:
        """From a connected socket, which the system tells when nothing listens on this computer."""
        host = await resolved(self.connection.host)
        try:
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
                sender.setblocking(False)
                sender.connect((host, self.port))
                for count, datagram in enumerate(datagrams):
                    if count and count % BURST == 0:
                        await asyncio.sleep(PAUSE)
                    await asyncio.get_running_loop().sock_sendall(sender, datagram)
                if code := sender.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                    raise OSError(code, os.strerror(code))
        except OSError as error:
            raise UserError(
                f"Nothing takes OSC at {self.where} ({error.strerror}). Start the receiver, or set the port."
            ) from None
