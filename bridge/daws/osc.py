"""Talking over UDP to a program that may be absent, slow or restarted."""

import asyncio
import itertools
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from bridge.daws.packets import Message, decoded
from bridge.daws.sockets import Overhear, Socket, Sockets, resolved
from evo.errors import UserError
from evo.names import printable

BACKLOG = 8192  # datagrams
BINDING_PAUSES = 0, 0.1, 0.3  # another Ecotone holds the port only for a moment
LONGEST_WAIT = 8  # times the patience, however much else a peer says
_tokens = itertools.count(time.time_ns() // 1000 % 2**30)  # so that an earlier process's answers are stale too


class SilenceError(UserError):
    """No answer came. What was sent may still arrive."""


@dataclass
class Talk:
    """One caller's turn with a peer."""

    transport: asyncio.DatagramTransport
    destination: tuple[str, int]
    overhear: Overhear
    inbox: asyncio.Queue[bytes] = field(default_factory=lambda: asyncio.Queue(BACKLOG))

    def send(self, datagrams: Iterable[bytes]) -> None:
        for datagram in () if self.transport.is_closing() else datagrams:
            self.transport.sendto(datagram, self.destination)
            self.overhear("out", self.destination[1], datagram)

    async def hear(self, seconds: float, topic: re.Pattern[bytes] | None = None) -> list[Message]:
        """The next datagram's messages on a topic, or none if so many seconds pass without one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    await asyncio.sleep(0)  # a full inbox must not starve the loop
                    if messages := list(decoded(await self.inbox.get(), topic)):
                        return messages
        return []


@dataclass
class OscLink:
    sockets: Sockets
    host: str
    port: int
    reply_port: int
    peer: str
    silence_advice: str
    patience: float
    turns: asyncio.Semaphore
    may_reply_to_sender: bool = False
    _silences: int = 0
    _crowded_out: bool = False

    @asynccontextmanager
    async def talk(self) -> AsyncIterator[Talk]:
        """Callers who were queueing when a peer fell silent give up too, so that nothing piles up in it."""
        silences = self._silences
        async with self.turns:
            if self._silences != silences:
                raise self.silence()
            try:
                async with self._listening() as talk:
                    yield talk
            except SilenceError:
                self._silences += 1
                raise

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[Talk]:
        host = await resolved(self.host)
        bound, borrowed = await self._socket(host)
        self._crowded_out = not borrowed
        talk = Talk(bound.transport, (host, self.port), self.sockets.overhear)
        bound.inboxes[talk.inbox] = host
        try:
            yield talk
        finally:
            del bound.inboxes[talk.inbox]
            if borrowed and not bound.inboxes:
                bound.transport.close()

    async def _socket(self, host: str) -> tuple[Socket, bool]:
        """One to listen on, and whether it has the reply port."""
        for pause in BINDING_PAUSES:
            await asyncio.sleep(pause)
            with suppress(OSError):
                return await self.sockets.bound(host, self.reply_port), True
            if self.may_reply_to_sender:
                # This one stays open, since Ardour keeps a control surface for each port that it has heard from.
                return await self.sockets.bound(host, 0), False
        raise UserError(self._taken)

    @property
    def _taken(self) -> str:
        return (
            f"UDP port {self.reply_port}, to which {self.peer} replies, is taken. "
            "Close the program that holds it, such as another OSC controller, and try again."
        )

    def silence(self) -> SilenceError:
        where = f"{self.peer} does not answer from {printable(self.host)}:{self.port} to port {self.reply_port}."
        return SilenceError(f"{where} {self.silence_advice}" + f" {self._taken}" * self._crowded_out)

    async def exchange(
        self, datagrams: Iterable[bytes], marker: Callable[[int], bytes], marks: Callable[[Message, int], bool]
    ) -> list[Message]:
        """All that a peer says to these datagrams, if it answers in order.

        Replies carry no id. So the datagrams go between two questions whose answers repeat a number, and whatever
        comes before the first of those answers is stale, or another caller's.
        """
        opening, closing = next(_tokens), next(_tokens)
        replies: list[Message] | None = None
        async with self.talk() as talk:
            deadline = time.monotonic() + LONGEST_WAIT * self.patience
            talk.send([marker(opening), *datagrams, marker(closing)])
            while time.monotonic() < deadline and (messages := await talk.hear(self.patience)):
                for message in messages:
                    if replies is None:
                        replies = [] if marks(message, opening) else None
                    elif marks(message, closing):
                        return replies
                    else:
                        replies.append(message)
            raise self.silence()
