"""`ecotone serve`"""

import asyncio
import errno
import os
import socket
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from pathlib import Path
from threading import Semaphore, Thread
from typing import TYPE_CHECKING

from bridge import commands, remote
from bridge.config import Config
from bridge.queue import MOST_WAITING
from bridge.searcher import Searcher
from bridge.sets import command_for, place
from evo.errors import UserError
from tui import connecting
from tui.connecting import Wishes, config_path, ending, run_loop, settings

if TYPE_CHECKING:
    from bridge.stage import Stage

MOST_LETTERS = 1 << 20  # of a line that are read at once. Far fewer make it too long for a command.

_printer = ThreadPoolExecutor(1)


def tell(text: str) -> None:
    """On a thread, so that a terminal that has been paused holds up no command."""
    _printer.submit(connecting.tell, text)


class _Script:
    """Standard input. A script's commands wait for each other; typed ones do not, as one may be a panic."""

    def __init__(self, stage: "Stage") -> None:
        self._stage, self._typed, self.failed = stage, os.isatty(0), False
        self._loop, self._lines = asyncio.get_running_loop(), asyncio.Queue[str | list[object]]()
        self._room = Semaphore(MOST_WAITING)  # so that an endless script waits its turn in the pipe

    def _read(self) -> None:
        """Not through sys.stdin, whose lock Python would wait for at exit."""
        while True:
            try:
                with open(0, encoding="utf-8-sig", errors="replace", closefd=False) as stream:
                    while line := stream.readline(MOST_LETTERS):
                        self._room.acquire()
                        self._loop.call_soon_threadsafe(self._lines.put_nowait, line.strip())
                return
            except (OSError, RuntimeError) as error:
                if getattr(error, "errno", 0) != errno.EIO:
                    return
                time.sleep(0.3)  # we are in the background, for now

    async def _obey(self, line: str | list[object]) -> None:
        try:
            if words := commands.split(line) if isinstance(line, str) else line:
                tell(await self._stage.do(words) or "Done." * self._typed)
        except UserError as error:
            self.failed |= not self._typed
            tell(f"ecotone: {error}")

    async def run(self, first: list[list[object]], end: asyncio.Event) -> None:
        for words in first:
            self._lines.put_nowait(words)
        Thread(target=self._read, daemon=True).start()
        while (line := await self._lines.get()) not in ("quit", "exit"):
            self._room.release()
            if self._typed:
                self._stage.work.spawn(self._obey(line))
            elif line[:1] != "#":
                await self._obey(line)
        end.set()


async def _serve(options: Namespace, config: Config, listener: socket.socket) -> int:
    path, source, target = place(options.source, options.out, Path())
    first: list[list[object]] = [["tempo", options.bpm]] * bool(options.bpm)
    loading = [[command_for(target), str(target)]] if target else [["status"]] * bool(source)
    first += map(list, Wishes.given(options, source).around(*loading))
    with ending() as end:
        searcher = Searcher()
        from bridge.stage import opened  # only now, so that the search process starts up meanwhile

        async with (
            aclosing(searcher),
            opened(path, source, searcher, config, config_path(options), tell) as stage,
            remote.listening(stage, listener),
        ):
            tell(f"Listening for OSC on {config.osc.host} port {config.osc.port}, and saving to {path}")
            tell("Type commands here too: 'help' lists them, and 'quit' or Ctrl-C ends.")
            for need in await stage.synths.unasked():
                tell(need.refusal)
            stage.work.spawn((script := _Script(stage)).run(first, end))
            await end.wait()
    tell(stage.reports.farewell())
    return int(script.failed)


def run(options: Namespace) -> int:
    config = settings(options)
    with closing(remote.bind(config.osc)) as listener:
        return run_loop(_serve(options, config, listener))
