"""A library's sounds as work to hand out, and doing that work on this computer."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from evo.sound.target import Target
from evo.studio.sound import Job
from evo.studio.watcher import Stopped, Watcher


@dataclass(frozen=True)
class Task:
    sound: str  # its path within the library
    digest: str
    target: Target
    folder: Path  # for its files


Outcomes = Generator[tuple[Task, Exception | Stopped | None]]
"""Each task as it ends, with what went wrong."""

Runner = Callable[[Job, Iterator[Task], Watcher], Outcomes]


def run_here(job: Job, tasks: Iterator[Task], watcher: Watcher) -> Outcomes:
    for task in tasks:
        try:
            job.run(task.target, task.folder, watcher)
        except (Exception, Stopped) as error:
            yield task, error
        else:
            yield task, None
