"""Matching every sound in a folder, over as many sittings as that takes."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from evo.errors import UserError, explained
from evo.files import digest
from evo.names import counted, file_name, unused
from evo.sound import recording
from evo.store import RUN_FILE
from evo.studio import banks, table, terms
from evo.studio.cluster import Cluster
from evo.studio.ledger import LEDGER, Ledger
from evo.studio.options import Options, refuse
from evo.studio.progress import Progress
from evo.studio.sound import SAMPLES, Job, read_target
from evo.studio.table import Row
from evo.studio.tasks import Runner, Task, run_here
from evo.studio.watcher import Stopped, Watcher
from evo.synths.hosted.pool import PatchError

UNFINISHED = ".unfinished"  # where everything is written, until it is whole
MOST_SOUNDS = 100_000
FINE_FROM = 5000  # evaluations; after fewer, encoding a fine page would take a large share of each sound's time


@dataclass(frozen=True)
class Library:
    folder: Path
    rows: list[Row]  # one a sound, in order of name
    table: Path
    banks: list[Path]

    @property
    def skipped(self) -> list[Row]:
        return [row for row in self.rows if row.status == "skipped"]


def _in_order(sound: str) -> list[str | int]:
    """Piano 2 comes before piano 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", sound.casefold()))]


def _sounds(source: Path, watcher: Watcher) -> list[str]:
    """Their paths within the folder. Hidden subfolders are left out, and so are Ecotone's own."""
    found: list[Path] = []
    for folder, subfolders, files in os.walk(source, onerror=watcher.skipped):
        own = RUN_FILE in files or LEDGER in files
        subfolders[:] = [name for name in sorted(subfolders) if not (own or name.startswith("."))]
        with suppress(UserError):
            found += [] if own else recording.audio_files(Path(folder))
        if len(found) > MOST_SOUNDS:
            raise UserError(f"{source} has more than {MOST_SOUNDS:,} sounds. Name a smaller folder.")
    paths = found or recording.audio_files(source)  # which says that there are none
    return sorted((path.relative_to(source).as_posix() for path in paths), key=_in_order)


def _folder_name(sound: str) -> str:
    """Such as "Kicks-808" for Kicks/808.wav."""
    path = PurePosixPath(sound)
    return "-".join(map(file_name, filter(None, (path.parent.name, path.stem))))


class _Sitting:
    def __init__(self, source: Path, ledger: Ledger, job: Job, options: Options, watcher: Watcher) -> None:
        self.source, self.ledger, self.job, self.options, self.watcher = source, ledger, job, options, watcher
        self.scratch = ledger.folder / UNFINISHED
        self.unmatched: dict[str, Row] = {}
        self.present: set[str] = set()

    def survey(self, sounds: list[str]) -> Progress:
        """Find which sounds are new, or have changed since they were matched."""
        finished, self.present = self.ledger.finished(), set(sounds)
        with self.watcher.status_line() as show:
            for number, sound in enumerate(sounds, 1):
                show(f"Checking {number:,} of {len(sounds):,}")
                with suppress(OSError):  # it is named when its turn comes
                    if sound in finished and finished[sound][0] == digest(self.source / sound):
                        continue
                self.unmatched[sound] = Row(sound, "waiting")
        return Progress(len(sounds), len(sounds) - len(self.unmatched))

    def _skip(self, sound: str, error: Exception, progress: Progress) -> None:
        problem = explained(error)
        self.unmatched[sound] = Row(sound, "skipped", problem=problem)
        progress.skip()
        self.watcher.remark(f"Skipped: {problem if str(self.source / sound) in problem else f'{sound}: {problem}'}")

    def _tasks(self, progress: Progress) -> Iterator[Task]:
        """Each sound is read only when it is asked for."""
        for sound in list(self.unmatched):
            try:
                target, mark = read_target(self.source / sound, self.options, self.watcher), digest(self.source / sound)
            except Exception as error:  # no one file may end a night's work
                self._skip(sound, error, progress)
            else:
                home = self.ledger.claim(sound, mark, _folder_name(sound))
                yield Task(sound, mark, target, self.scratch / home.name)

    def _keep(self, task: Task, *, whole: bool) -> Path:
        self.ledger.discard(home := self.ledger.folder / task.folder.name)
        if home.exists():
            home = self.ledger.claim(task.sound, task.digest, home.name)
        self.ledger.place(task.folder, home, draft=not whole)
        return home

    def match(self, run: Runner, progress: Progress) -> None:
        watcher = progress.shown_to(self.watcher)
        with closing(run(self.job, self._tasks(progress), watcher)) as outcomes:
            for task, error in outcomes:
                if error is None:
                    row = table.read_row(task.sound, self._keep(task, whole=True))[0]
                    del self.unmatched[task.sound]
                    progress.advance()
                    self.watcher.say(f"{progress} {task.sound}: {row.note}, error {row.error:.3f}")
                    for line in task.target.remarks:
                        self.watcher.say(f"  {line}")
                elif isinstance(error, Stopped):
                    self.watcher.say(f"{task.sound} was stopped early. So far: {self._keep(task, whole=False)}")
                    raise error
                elif isinstance(error, UserError | OSError) and not isinstance(error, PatchError):
                    raise error  # such as a full disk, which would be every sound's fault
                else:
                    self._skip(task.sound, error, progress)

    def _publish(self, written: Path) -> Path:
        self.ledger.place(written, path := unused(self.ledger.folder, written.stem, written.suffix), draft=True)
        if path.name != written.name:
            self.watcher.remark(f"{written.name} has been changed or is open, so it stays. The new one is {path.name}.")
        return path

    def conclude(self) -> Library:
        """Write the table and the banks afresh, from what the subfolders hold now, of sounds that are still there."""
        rows, voices = dict(self.unmatched), {}
        for sound, (_, folder) in self.ledger.finished().items():
            if sound in self.present and sound not in rows:
                try:
                    rows[sound], voices[sound] = table.read_row(sound, folder)
                except UserError as error:
                    self.watcher.skipped(error)
                    rows[sound] = Row(sound, "skipped", problem=str(error))
        (scratch := self.scratch / ".summary").mkdir(parents=True)
        voices = {sound: voices[sound] for sound in sorted(voices, key=_in_order)}
        places = banks.write(self.job.choice.instrument, voices, scratch)
        for path in filter(Path.is_file, self.ledger.drafts()):
            with suppress(PermissionError):  # Windows keeps a table that is open in a spreadsheet
                self.ledger.discard(path)
        published = {pack: self._publish(pack) for pack in dict.fromkeys(place.bank for place in places.values())}
        for sound, (pack, slot, voice) in places.items():
            rows[sound] = replace(rows[sound], bank=published[pack].name, slot=slot, voice=voice)
        ordered = [rows[sound] for sound in sorted(rows, key=_in_order)]
        return Library(self.ledger.folder, ordered, self._publish(table.write(ordered, scratch)), [*published.values()])


@contextmanager
def _cleared(scratch: Path) -> Iterator[None]:
    """Before, since the last sitting may have been killed, and after."""
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _report(library: Library, watcher: Watcher) -> None:
    for line in table.lines(library.rows):
        watcher.say(line)
    matched = sum(row.status == "matched" for row in library.rows)
    watcher.say(f"Matched {matched:,} of {len(library.rows):,} sounds")
    packs = [path.name for path in library.banks]
    names = [library.table.name, *(packs if len(packs) < 3 else [f"{packs[0]} to {packs[-1]}"])]
    watcher.say(f"Wrote {library.folder}: {', '.join(names)}, and a subfolder for each match")
    if waiting := len(library.rows) - matched - len(library.skipped):
        watcher.say(f"{counted(waiting, 'sound')} to go. The same command carries on.")


def match_library(source: Path, options: Options, watcher: Watcher) -> Library:
    if (source / LEDGER).exists():
        raise UserError(f"{source} holds results. To carry on, name its folder of sounds, with --out {source}.")
    refuse(options, SAMPLES, "is for one voice that matches several files. Name the first of those, not a folder.")
    sounds, job = _sounds(source, watcher), replace(Job.of(options, watcher), fine_from=FINE_FROM)
    folder, address = terms.home(source, job, options), options.get("cluster")
    with nullcontext() if address is None else closing(Cluster(address, options["allow"])) as cluster:
        if cluster:
            cluster.check(job)
        with closing(Ledger(folder)) as ledger, _cleared(folder / UNFINISHED):
            sitting = _Sitting(source, ledger, terms.agree(ledger, source, job, options), options, watcher)
            progress = sitting.survey(sounds)
            done = f", of which {progress.done:,} matched before" * bool(progress.done)
            watcher.say(f"{counted(len(sounds), 'sound')}{done}, into {folder} with seed {sitting.job.settings.seed}")
            try:
                sitting.match(cluster.run if cluster else run_here, progress)
            except KeyboardInterrupt:
                _report(sitting.conclude(), watcher)
                raise
            _report(library := sitting.conclude(), watcher)
            return library
