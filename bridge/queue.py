"""Commands from outside, taken in order but no faster than the stage can bear. Stop and panic never wait."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from bridge import commands
from evo.errors import UserError

URGENT = ("stop", "panic")
MOST_WAITING = 512
MOST_COSTLY = 30  # in any three seconds
MOST_RUNNING = 64

Reply = Callable[[str | UserError], None]


class _Waiting(NamedTuple):
    words: Sequence[Any]
    reply: Reply
    knob: Hashable


class CommandQueue:
    def __init__(self, do: Callable[[Sequence[Any]], asyncio.Task[str]]) -> None:
        self._do = do
        self._waiting: deque[_Waiting] = deque(maxlen=MOST_WAITING)  # the oldest give way
        self._arrived = asyncio.Event()
        self._costly: deque[float] = deque(maxlen=MOST_COSTLY)
        self._running = 0

    def put(self, words: Sequence[Any], reply: Reply, knob: Hashable = None) -> None:
        """Of the moves of one `knob` that wait side by side, only the last is made."""
        try:
            command = commands.parse(words).command
            if command.name in URGENT:
                kept = [
                    entry for entry in self._waiting if not commands.parse(entry.words).command.name.startswith("play")
                ]
                self._waiting = deque(kept, MOST_WAITING)
                return self._start(words, reply)
            if command.costly:
                if len(self._costly) == MOST_COSTLY and time.monotonic() - self._costly[0] < 3:
                    raise UserError(f"{command.name} and its kind are taken at most ten times a second. Send fewer.")
                self._costly.append(time.monotonic())
        except UserError as error:
            return reply(error)
        if knob and self._waiting and self._waiting[-1].knob == knob:
            self._waiting.pop()
        self._waiting.append(_Waiting(words, reply, knob))
        self._arrived.set()
        return None

    def _start(self, words: Sequence[Any], reply: Reply) -> None:
        def ended(task: asyncio.Task[str]) -> None:
            self._running -= 1
            if not task.cancelled():
                reply(error if isinstance(error := task.exception(), UserError) else task.result())

        self._running += 1
        self._do(words).add_done_callback(ended)

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            self._arrived.clear()
            while self._waiting:
                words, reply, _ = self._waiting.popleft()
                if self._running >= MOST_RUNNING:
                    reply(UserError("too many commands are still waiting for a DAW or a search. Send fewer."))
                    continue
                started = time.perf_counter()
                self._start(words, reply)
                await asyncio.sleep(0)
                if (spent := time.perf_counter() - started) > 0.001:  # leave as long for all else
                    await asyncio.sleep(min(spent, 0.05))
