"""One host's process, as its parent holds it."""

import os
import pickle
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Timer
from typing import Any

import psutil

from evo import processes
from evo.errors import UserError
from evo.synths.hosted import consent
from evo.synths.instrument import Instrument

LONG_PATIENCE = 60  # seconds to load, or for anything else that has no known pace
MOST_GROWTH = 512 << 20  # bytes, after which a host is replaced

_KILLED = (-9, -15)  # exit statuses
_ZEROED = {"MALLOC_PERTURB_": "255"}  # has glibc clear new memory: some plug-ins read what they never wrote


class PatchError(UserError):
    """The plug-in failed at one request, and may do better with another."""


class CrashError(Exception):
    """The host died by itself."""


class KilledError(Exception):
    """By someone else, and so through no fault of the plug-in's."""


class Handle:
    def __init__(self, instrument: Instrument | None) -> None:
        self.instrument, self.used_at = instrument, time.monotonic()
        self._name, self._hung, self._reloading = instrument.name if instrument else "DawDreamer", False, 0.0
        here = instrument and replace(instrument, plugin=consent.cleared(instrument))
        zeroed = instrument and instrument.cure not in ("reuse", "fork")
        self._process = processes.start("evo.synths.hosted.host", environment=_ZEROED if zeroed else {})
        self._family = [psutil.Process(self._process.pid)]
        try:
            self._reloading = 3 * self.ask("load", (here,), LONG_PATIENCE)  # which any request may have to do
        except PatchError as error:
            raise UserError(f"{self._name} hangs as it is loaded. Check that it opens in a DAW.") from error
        if sys.platform == "win32":  # where a virtual environment's python.exe starts the real one
            self._family += self._family[0].children(recursive=True)
        self._size = self._bytes()

    def _bytes(self) -> int:
        with suppress(psutil.Error):
            return sum(each.memory_info().rss for each in self._family)
        return 0

    @property
    def leaking(self) -> bool:
        return self._bytes() > self._size + MOST_GROWTH

    def _kill(self) -> None:
        with suppress(OSError, psutil.Error):
            if sys.platform != "win32":
                os.killpg(self._process.pid, signal.SIGKILL)
            for each in self._family:
                each.kill()

    def _give_up(self) -> None:
        self._hung = True
        self._kill()

    def ask(self, name: str, arguments: Sequence[Any], patience: float) -> Any:
        """If it raises, the host is closed."""
        assert self._process.stdin
        assert self._process.stdout
        timer = Timer(patience := patience + self._reloading, self._give_up)
        timer.daemon = True
        timer.start()
        try:
            pickle.dump((name, arguments, patience), self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            if isinstance(answer := pickle.load(self._process.stdout), UserError):
                raise answer
            return answer
        except (EOFError, OSError, pickle.UnpicklingError):
            ending = self._process.wait()  # soon, or the timer will see to it
            self.close()
            if self._hung:
                raise PatchError(f"{self._name} hangs on this patch. Choose another.") from None
            raise KilledError if ending in _KILLED else CrashError from None
        except BaseException:
            self.close()
            raise
        finally:
            timer.cancel()
            self.used_at = time.monotonic()

    def close(self) -> None:
        self._kill()
        with suppress(OSError), self._process:
            pass
