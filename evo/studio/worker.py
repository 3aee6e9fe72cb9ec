"""What a Dask worker does for a library. It shares no disk with the user, so a sound's files go back as bytes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evo.errors import UserError, explained
from evo.sound.target import Target
from evo.studio import synths
from evo.studio.sound import Job
from evo.studio.watcher import Watcher
from evo.synths.hosted.pool import PatchError


@cache
def release() -> str:
    """A digest of the code on which a match depends, since many commits share one version number."""
    root = Path(__file__).parents[1]
    sources = sorted(root.rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()


def check(job: Job, wanted: str, allow: bool) -> None:
    """A plug-in needs consent on each computer that loads it."""
    if release() != wanted:
        raise UserError("it has another release of Ecotone. Install the same one everywhere.")
    synths.clear([job.choice.instrument], allow, Watcher())


@contextmanager
def _signed(worker: Any) -> Iterator[None]:
    """So that the user knows which computer to mend."""
    try:
        yield
    except PatchError:
        raise
    except (UserError, OSError) as error:
        raise UserError(f"worker {worker.address}: {explained(error)}") from None


def match(job: Job, target: Target, wanted: str, allow: bool) -> dict[str, bytes]:
    """Dask gives a task to each of a worker's threads, so a task takes one core unless told otherwise."""
    worker = import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def still_wanted(_: str) -> None:
        if task.state == "cancelled":  # Dask cannot stop a thread
            raise UserError("the match was cancelled.")

    with _signed(worker), TemporaryDirectory(dir=worker.local_directory) as name:
        check(job, wanted, allow)
        folder, watcher = Path(name), Watcher(status_line=lambda: nullcontext(still_wanted))
        replace(job, jobs=job.jobs or 1).run(target, folder, watcher)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
