"""Handing a library's sounds to the workers of a Dask cluster."""

import logging
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

from evo.errors import UserError
from evo.names import counted
from evo.studio import worker
from evo.studio.sound import Job
from evo.studio.tasks import Outcomes, Task
from evo.studio.watcher import Watcher
from evo.synths.hosted.pool import PatchError

PATIENCE = 10  # seconds, for the scheduler to answer
POLL = 0.2  # seconds
AHEAD = 2  # tasks in hand for each of the cluster's threads, which bounds memory whatever the library's size


def _is_plain(name: str) -> bool:
    """It stays inside its folder on every system."""
    parts = name.split("/")
    return all(re.fullmatch(r"\w([\w.+-]*\w)?", part) and not PureWindowsPath(part).is_reserved() for part in parts)


def unpack(files: Mapping[str, bytes], folder: Path) -> None:
    for name in files:
        if not _is_plain(name):
            raise UserError(f"a worker sent a file named {name!r}, which no match has. Check what the workers run.")
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)


class Cluster:
    """`close` it afterwards, which cancels what is left."""

    def __init__(self, address: str, allow: bool) -> None:
        try:
            self._dask = import_module("distributed")
        except ImportError:
            raise UserError("--cluster needs Dask. Install Ecotone again with its extra, as '.[cluster]'.") from None
        self._address, self._allow = address, allow
        if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d+", address):  # given none, Dask would start a cluster
            raise UserError(f"{address!r} is not a scheduler's address, such as tcp://studio.local:8786.")
        for name in ("distributed", "distributed.client"):  # they log, with tracebacks, what they also raise
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            with warnings.catch_warnings(action="ignore"):  # a table of every package whose version differs
                self._client = self._dask.Client(address, timeout=PATIENCE, set_as_default=False)
        except Exception as error:
            cure = "Check the address, and that 'dask scheduler' is running there"
            raise UserError(f"no Dask scheduler answers at {address} ({str(error).rstrip('.')}). {cure}.") from None

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not isinstance(error, OSError | CancelledError) and self._client.status == "running":
                raise
            raise UserError(f"the cluster at {self._address} was lost. The same command carries on.") from error

    def check(self, job: Job) -> None:
        """Refuse at once a cluster that could not do the job. A worker that joins later checks itself."""
        with self._connected():
            try:
                self._client.run_on_scheduler(worker.release)
                faults = self._client.run(worker.check, job, worker.release(), self._allow, on_error="return")
            except (ImportError, AttributeError) as error:
                faults = {self._address: error}
        for address, fault in faults.items():
            if isinstance(fault, UserError):
                raise UserError(f"worker {address}: {fault}")
            if fault and not isinstance(fault, OSError):  # one that has just died is no matter
                raise UserError(f"{address} cannot run Ecotone: {fault}. Install this release wherever Dask runs.")

    def _collect(self, future: Any, folder: Path) -> Exception | None:
        with self._connected():
            if isinstance(error := future.exception(), self._dask.KilledWorker):
                return PatchError("every worker that tried it died. Match it alone to see why.")
            if isinstance(error, Exception):
                return error
            files = future.result()
        future.release()
        unpack(files, folder)
        return None

    def _threads(self) -> list[int]:
        """Of each worker."""
        with self._connected():
            return list(self._client.nthreads().values())

    def _submit(self, job: Job, task: Task) -> Any:
        with self._connected():
            return self._client.submit(worker.match, job, task.target, worker.release(), self._allow, pure=False)

    def run(self, job: Job, tasks: Iterator[Task], watcher: Watcher) -> Outcomes:
        """The scheduler gives a dead worker's sounds to the others."""
        running: dict[Any, Task] = {}
        while True:
            if not (threads := self._threads()):
                watcher.remark(f"Waiting for a worker to join {self._address}.")
            room = max(AHEAD * max(sum(threads), 1) - len(running), 0)
            running |= {self._submit(job, task): task for task in islice(tasks, room)}
            if not running:
                return
            with watcher.status_line() as show:
                while not (ended := [future for future in running if future.done()]) and threads == self._threads():
                    show(f"On {counted(len(threads), 'worker')}. Ctrl-C stops, and keeps the sounds that are finished.")
                    time.sleep(POLL)
            for future in ended:
                task = running.pop(future)
                yield task, self._collect(future, task.folder)
