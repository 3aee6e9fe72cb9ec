"""A process that takes orders and answers requests. If it dies or hangs, another takes its place."""

import asyncio
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from bridge.child import Child
from evo.errors import UserError


class Supervised(ABC):
    """Make it on a running event loop, and `aclose` it afterwards.

    The process is sent (request, name, arguments), and answers ("reply", request, value); an order's request is None.
    It may send ("notice", text), and must send something more often than every `hung` seconds.
    """

    def __init__(self, module: str, name: str, notice: Callable[[str], None], *, hung: int, patience: float) -> None:
        self._module, self._notice, self._hung, self._patience = module, notice, hung, patience
        self._restarting = f"{name} has stopped, and is starting again. Try once more."
        self._requests = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._closing = False
        self._start()
        self._watch = asyncio.create_task(self._watch_over())

    @abstractmethod
    def _brief(self) -> None:
        """Tell a new process all that it must know."""

    @abstractmethod
    def _hear(self, message: tuple[Any, ...]) -> None:
        """Anything but a reply or a notice."""

    @abstractmethod
    def _lost(self) -> None:
        """The process has ended unasked, and another will start."""

    def _start(self) -> None:
        if not self._closing:
            self._quiet_seconds, self._started_at = 0, time.monotonic()
            self._child = Child(self._module, self._receive, urgent=True)
            self._brief()

    async def _watch_over(self) -> None:
        """It counts its own seconds, so that a front that has been held up does not blame the process."""
        while True:
            await asyncio.sleep(1)
            self._quiet_seconds += 1
            if self._quiet_seconds == self._hung:
                self._child.process.kill()

    def _receive(self, message: Any) -> None:
        self._quiet_seconds = 0
        match message:
            case ("reply", request, value):
                if (waiting := self._waiting.get(request)) and not waiting.done():
                    waiting.set_result(value)
                elif isinstance(value, UserError):
                    self._notice(str(value))
            case ("notice", text):
                self._notice(text)
            case None:
                self._ended()
            case _:
                self._hear(message)

    def _ended(self) -> None:
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result(UserError(self._restarting))
        if not self._closing:
            self._lost()
            pause = max(self._started_at + 1 - time.monotonic(), 0)  # in case it can only fail
            asyncio.get_running_loop().call_later(pause, self._start)

    def _order(self, name: str, *arguments: object) -> None:
        self._child.send(None, name, arguments)

    async def _request(self, name: str, *arguments: object) -> Any:
        if self._child.process.returncode is not None:
            raise UserError(self._restarting)
        request = next(self._requests)
        self._waiting[request] = asyncio.get_running_loop().create_future()
        self._child.send(request, name, arguments)
        try:
            value = await self._waiting[request]
        finally:
            del self._waiting[request]
        if isinstance(value, UserError):
            raise value
        return value

    async def aclose(self) -> None:
        self._closing = True
        self._watch.cancel()
        await self._child.close(self._patience)
