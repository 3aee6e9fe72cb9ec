"""The UDP ports on which DAWs reply."""

import asyncio
import ipaddress
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from evo.errors import UserError
from evo.names import printable

Overhear = Callable[[str, int, bytes], None]
"""Told of each datagram: "in" or "out", the other end's port, and its bytes."""


async def resolved(host: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.IPv4Address(host))
    try:
        lookup = asyncio.get_running_loop().getaddrinfo(host, None, family=socket.AF_INET)
        return str((await asyncio.wait_for(lookup, 5))[0][4][0])
    except (OSError, ValueError):
        raise UserError(f'The host "{printable(host)}" cannot be found. Give its IPv4 address.') from None


class Socket(asyncio.DatagramProtocol):
    transport: asyncio.DatagramTransport

    def __init__(self, overhear: Overhear) -> None:
        self._overhear = overhear
        self.inboxes: dict[asyncio.Queue[bytes], str] = {}  # each with the host that it listens to
        self.closed = asyncio.Event()

    def datagram_received(self, data: bytes, addr: tuple[str | Any, int]) -> None:
        self._overhear("in", addr[1], data)
        for inbox, host in self.inboxes.items():
            if (addr[0] == host or (_local(host) and _local(addr[0]))) and not inbox.full():
                inbox.put_nowait(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


def _local(host: str) -> bool:
    return host.startswith("127.")


class Sockets:
    """DAWs reply to fixed ports, some to the same one. A port is held only while an answer is awaited."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, int], Socket] = {}
        self._opening = asyncio.Lock()
        self.overhear: Overhear = lambda *_: None

    async def bound(self, host: str, port: int) -> Socket:
        address = "127.0.0.1" if _local(host) else "0.0.0.0", port
        async with self._opening:
            if (old := self._open.get(address)) and not old.transport.is_closing():
                return old
            if old:
                await old.closed.wait()
            listener = partial(Socket, self.overhear)
            transport, new = await asyncio.get_running_loop().create_datagram_endpoint(listener, local_addr=address)
            with suppress(OSError):  # Ardour describes a plug-in in a burst, with a datagram for each parameter
                transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
            new.transport, self._open[address] = transport, new
            return new

    def close(self) -> None:
        while self._open:
            with suppress(RuntimeError):  # the loop has gone already
                self._open.popitem()[1].transport.abort()
