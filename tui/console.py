"""Plain lines on a terminal. Results go to standard output, and all else to standard error."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import TextIO

from evo.errors import explained
from evo.names import printable
from evo.studio.watcher import Watcher

INTERRUPTED = 130  # the exit status that shells expect after Ctrl-C
REDRAW_SECONDS = 0.1


def _plain(text: str, stream: TextIO) -> str:
    """Names come from users, and must not be able to steer the terminal or to break its encoding."""
    encoding = stream.encoding or "utf-8"
    return printable(text).encode(encoding, "replace").decode(encoding)


def say(text: str) -> None:
    print(_plain(text, sys.stdout), flush=True)


def remark(text: str) -> None:
    print(_plain(text, sys.stderr), file=sys.stderr, flush=True)


def say_compiling() -> None:
    remark("Compiling for this computer. Each part does so once, in up to half a minute.")


def complain(error: Exception) -> None:
    remark(f"ecotone: {explained(error)}")


def _agrees(question: str) -> bool:
    if not os.isatty(0):
        return False
    remark(f"{question} (y/n)")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def libraries_muted() -> Iterator[None]:
    """Drop what C libraries print to standard error, as the MP3 decoder does at every flaw."""
    usual = os.dup(2)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(usual, 2)
        os.close(usual)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A function that shows progress on one line, if there is a terminal to show it on."""
    width = shutil.get_terminal_size().columns - 1
    drawn_at = 0.0

    def show(text: str) -> None:
        nonlocal drawn_at
        if sys.stderr.isatty() and time.monotonic() - drawn_at >= REDRAW_SECONDS:
            drawn_at = time.monotonic()
            print(f"\r{_plain(text, sys.stderr):{width}.{width}}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if drawn_at:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def stop_request() -> Iterator[Event]:
    """Ctrl-C or a request to terminate sets the event, so that what was found can still be written."""
    stop = Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


TERMINAL = Watcher(say, remark, _agrees, status_line, stop_request, libraries_muted)
