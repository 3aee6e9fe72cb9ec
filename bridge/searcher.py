"""The front's handle on the search process, which is started again whenever it is needed and has died."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from bridge.child import Child
from evo.errors import UserError


class SearcherEndedError(UserError):
    pass


class Searcher:
    def __init__(self) -> None:
        self.notice: Callable[[str], None] = lambda _: None
        self.compiling, self._compiled = False, False
        self._numbers = itertools.count()
        self._jobs: dict[int, asyncio.Queue[Any]] = {}
        self._child: Child | None = None
        self._running()

    def _running(self) -> Child:
        self._child = self._child or Child("bridge.jobs", self._receive, urgent=False)
        return self._child

    def _receive(self, message: Any) -> None:
        match message:
            case None:
                self._child, self.compiling = None, False
                for results in self._jobs.values():
                    results.put_nowait(SearcherEndedError("The search process has ended. What it found is kept."))
            case (None, compiling):
                if not self._compiled:
                    self.notice("Compiling for this computer. That is done only once, and takes up to a minute.")
                self.compiling, self._compiled = compiling, True
            case (number, value) if number in self._jobs:
                self._jobs[number].put_nowait(value)

    async def run(self, name: str, *arguments: object) -> AsyncGenerator[Any]:
        """What a method of `jobs.Job` sends. Closing the iterator cancels the job.

        If the process ends before the job has sent anything, another is given it.
        """
        for last_try in False, True:
            try:
                async with aclosing(self._run(name, arguments)) as values:
                    async for value in values:
                        last_try = True
                        yield value
                return
            except SearcherEndedError:
                if last_try:
                    raise

    async def _run(self, name: str, arguments: tuple[object, ...]) -> AsyncGenerator[Any]:
        number, child = next(self._numbers), self._running()
        self._jobs[number] = asyncio.Queue()
        child.send(number, name, arguments)
        try:
            while (value := await self._jobs[number].get()) is not None:
                if isinstance(value, UserError):
                    raise value
                yield value
        finally:
            del self._jobs[number]
            child.send(number, "", ())

    async def result(self, name: str, *arguments: object) -> Any:
        async with aclosing(self.run(name, *arguments)) as results:
            return await anext(results)

    async def aclose(self) -> None:
        if self._child:
            await self._child.close(patience=0)
