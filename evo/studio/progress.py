"""How far a library has come, and how long the rest will take."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from evo.studio.watcher import Tell, Watcher, ignore


def spelt(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if seconds >= 100 else f"{max(round(seconds), 1)} s"


class Progress:
    def __init__(self, total: int, done: int) -> None:
        self.total, self.done = total, done
        self._timed = 0  # sounds that were matched in this sitting
        self._began = self._latest = time.monotonic()

    def skip(self) -> None:
        self.done += 1

    def advance(self) -> None:
        self.done, self._timed, self._latest = self.done + 1, self._timed + 1, time.monotonic()

    def __str__(self) -> str:
        count = f"{self.done:,} of {self.total:,}"
        if not self._timed or self.done == self.total:
            return f"[{count}]"
        each = (self._latest - self._began) / self._timed
        return f"[{count}, {spelt((self.total - self.done) * each - min(time.monotonic() - self._latest, each))} left]"

    def shown_to(self, watcher: Watcher) -> Watcher:
        """For the sounds' own jobs, which say nothing, and whose status follows the library's."""

        @contextmanager
        def status_line() -> Iterator[Tell]:
            with watcher.status_line() as show:
                yield lambda text: show(f"{self} {text}")

        return replace(watcher, say=ignore, status_line=status_line)
