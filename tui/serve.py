"""`ecotone serve`"""

import asyncio
import os
import socket
import sys
from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from bridge import commands, remote
from bridge.config import Config
from bridge.searcher import Searcher
from evo.errors import UserError
from evo.names import output_folder
from evo.store import RUN_FILE
from tui.connecting import config_path, ending, settings, tell

if TYPE_CHECKING:
    from bridge.stage import Stage


async def _obey(stage: "Stage", line: str | list[object]) -> None:
    try:
        if words := commands.split(line) if isinstance(line, str) else line:
            tell(await stage.do(words))
    except UserError as error:
        tell(f"ecotone: {error}")


async def _read_lines(stage: "Stage", first: list[list[object]], end: asyncio.Event) -> None:
    """A script's commands wait for each other. Typed ones do not, since the next may be a panic."""
    loop, lines, typed = asyncio.get_running_loop(), asyncio.Queue[str | list[object]](), os.isatty(0)

    def read() -> None:
        # Not through sys.stdin, whose lock Python would wait for at exit.
        with suppress(OSError, RuntimeError), open(0, encoding="utf-8-sig", errors="replace", closefd=False) as stream:
            for line in stream:
                loop.call_soon_threadsafe(lines.put_nowait, line.strip())

    for words in first:
        lines.put_nowait(words)
    if not (typed and sys.platform != "win32" and os.tcgetpgrp(0) != os.getpgrp()):  # or the shell would stop us
        Thread(target=read, daemon=True).start()
    while (line := await lines.get()) not in ("quit", "exit"):
        if typed:
            stage.spawn(_obey(stage, line))
        elif line[:1] != "#":
            await _obey(stage, line)
    end.set()


def _places(options: Namespace) -> tuple[Path, Path | None, Path | None]:
    """The run file to use, the run to reopen, and the sound to match."""
    source: Path | None = options.source
    if source and (source / RUN_FILE).is_file():
        source /= RUN_FILE
    if source and not source.is_file():
        raise UserError(f"{source} is not a sound, a run file or a set's folder. Check the path.")
    if source and source.suffix == ".ecotone":
        in_place = not options.out or options.out.resolve() == source.resolve().parent
        return source if in_place else output_folder(options.out, "", "") / RUN_FILE, source, None
    return output_folder(options.out, source.stem if source else "ecotone", "set") / RUN_FILE, None, source


async def _serve(options: Namespace, config: Config, listener: socket.socket) -> None:
    path, source, target = _places(options)
    first: list[list[object]] = [["tempo", options.bpm]] * bool(options.bpm)
    first += [["load", str(target)]] if target else [["status"]] * bool(source)
    with ending() as end:
        searcher = Searcher()
        from bridge.stage import opened  # only now, so that the search process starts up meanwhile

        async with (
            opened(path, source, searcher, config, config_path(options), tell) as stage,
            remote.listening(stage, listener),
        ):
            tell(f"Listening for OSC on {config.osc.host} port {config.osc.port}, and saving to {path}")
            tell("Type commands here too: 'help' lists them, and 'quit' or Ctrl-C ends.")
            stage.spawn(_read_lines(stage, first, end))
            await end.wait()
    tell(f"Saved {stage.archive.path}")
    for take in stage.player.takes:
        tell(f"The take is {take}")


def run(options: Namespace) -> int:
    config = settings(options)
    with closing(remote.bind(config.osc)) as listener:
        asyncio.run(_serve(options, config, listener))
    return 0
