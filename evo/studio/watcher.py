"""How a job reaches whoever is waiting for it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from threading import Event

from evo.errors import explained

Tell = Callable[[str], None]


class Stopped(KeyboardInterrupt):
    """Ctrl-C ended a search, and what it had found has been written."""


def ignore(_: str) -> None:
    pass


@dataclass(frozen=True)
class Watcher:
    """As it comes, it shows nothing and agrees to nothing."""

    say: Tell = ignore
    remark: Tell = ignore  # of what went wrong
    agrees: Callable[[str], bool] = lambda _: False
    status_line: Callable[[], AbstractContextManager[Tell]] = lambda: nullcontext(ignore)
    stop_request: Callable[[], AbstractContextManager[Event]] = lambda: nullcontext(Event())
    libraries_muted: Callable[[], AbstractContextManager[None]] = nullcontext

    def skipped(self, error: Exception) -> None:
        self.remark(f"Skipped: {explained(error)}")
