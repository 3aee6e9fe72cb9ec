"""The stage's tasks. Work may be done under a key, so that newer work of the same kind takes its place."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet


class Work:
    def __init__(self, ended: Callable[[BaseException | None], None]) -> None:
        self._ended = ended
        self._tasks: set[asyncio.Task[Any]] = set()
        self._claims: dict[Hashable, asyncio.Task[Any]] = {}
        self._replaced: WeakSet[asyncio.Task[Any]] = WeakSet()

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """For a caller who will take its result."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def spawn(self, work: Coroutine[Any, Any, Any], key: Hashable = None) -> asyncio.Task[Any]:
        """In the background."""
        task = self.start(work)
        task.add_done_callback(lambda _: self._ended(None if task.cancelled() else task.exception()))
        if key:
            self.cancel(key)
            self._claims[key] = task
        return task

    @contextmanager
    def claim(self, key: Hashable) -> Iterator[Callable[[], None]]:
        """The present task is under this key until the end, or until it calls what it is given."""
        self.cancel(key)
        task = asyncio.current_task()
        assert task
        self._claims[key] = task

        def release() -> None:
            if self._claims.get(key) is task:
                del self._claims[key]

        try:
            yield release
        finally:
            release()

    def cancel(self, key: Hashable) -> bool:
        if task := self._claims.pop(key, None):
            self._replaced.add(task)
        return bool(task and task.cancel())

    def busy(self, key: Hashable) -> bool:
        return key in self._claims and not self._claims[key].done()

    def gave_way(self) -> bool:
        """Whether the present task was cancelled for other work, and not because all is ending."""
        task = asyncio.current_task()
        return bool(task and (task in self._replaced or not task.cancelling()))

    async def aclose(self) -> None:
        self._replaced.clear()
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
