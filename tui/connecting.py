"""What the commands that reach outside have in common."""

import asyncio
import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bridge import config
from bridge.config import Config
from tui.console import say

_SETTINGS = {
    "midi_out": ("midi", "out"),
    "midi_in": ("midi", "inputs"),
    "midi_api": ("midi", "api"),
    "sync": ("midi", "sync"),
    "send_clock": ("midi", "send_clock"),
    "latency": ("midi", "latency"),
    "osc_host": ("osc", "host"),
    "osc_port": ("osc", "port"),
}


def config_path(options: Namespace) -> Path:
    path: Path = options.config or config.usual_path()
    return path


def settings(options: Namespace) -> Config:
    """The config file's, but for the options that were given. Those are not saved."""
    given: config.Changes = {
        key: value for name, key in _SETTINGS.items() if (value := getattr(options, name, None)) is not None
    }
    return config.changed(config.read(config_path(options)), given)


def tell(text: str) -> None:
    """The music must go on, and end tidily, when there is no longer a terminal to tell."""
    with suppress(OSError):
        for line in filter(None, text.split("\n")):
            say(line)


@contextmanager
def ending() -> Iterator[asyncio.Event]:
    """Set by Ctrl-C, a request to terminate, or the terminal's closing."""
    loop, end = asyncio.get_running_loop(), asyncio.Event()
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    heeded = [number for number in numbers if number != getattr(signal, "SIGHUP", 0) or not _ignored(number)]
    before = {number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(end.set)) for number in heeded}
    try:
        yield end
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _ignored(number: int) -> bool:
    """As under nohup."""
    return signal.getsignal(number) == signal.SIG_IGN
