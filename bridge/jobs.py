"""The search process: slow work at low priority, each job on a thread. It keeps nothing, so its death costs little."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

import numpy as np

from bridge.child import Channel, parent
from bridge.maps import Task
from bridge.priority import give_way
from bridge.state import Patch
from evo.errors import UserError, explained
from evo.search.individuals import Individuals
from evo.search.loop import Limits
from evo.sound.settings import DAW_RATE, Settings, Steering
from evo.store import SavedSearch
from evo.synths.instrument import DX7, Instrument, Plugin
from evo.synths.synth import Audio, Note, Patches

if TYPE_CHECKING:
    from bridge.archive import Contents
    from evo.melody.brief import Wishes
    from evo.sound.scoring import Scorer

REPORT_EVERY = 0.3  # seconds
FIRST_LOOPS = 0.8  # seconds of searching after which a map of loops is worth playing
CONFIRMED_AT_ONCE = 32
RELEASE = 1.5  # seconds after the note, in an exported sound


def _played(instrument: Instrument, patch: tuple[int, ...], note: Note, samples: int) -> Audio:
    from bridge.audio.sounds import rendered

    return rendered(instrument, patch, [(0, note)], DAW_RATE, samples)


class Job:
    """Its public methods are the kinds of job. Each imports what it needs, so that none waits for another's."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self.cancelled = False

    def _scorer(self, task: Task) -> "Scorer":
        from evo.jit import CORES
        from evo.sound.matcher import ready_scorer
        from evo.sound.target import Target

        return ready_scorer(
            Target.stored([(task.facts, task.audio), *task.others]), task.settings, CORES, task.instrument
        )

    def target(self, path: Path | None, start: float, length: float) -> None:
        from evo.sound import demo, recording
        from evo.sound.matcher import axes_for
        from evo.sound.target import prepare

        target = prepare(
            path.stem if path else "demo", recording.read(path, start, length) if path else demo.struck_string()
        )
        with closing(self._scorer(Task(target.facts, target.audio, Settings(), DX7))) as scorer:
            self._send((target.facts, target.audio, axes_for(scorer), " ".join([f"{target}.", *target.remarks])))

    def match(
        self,
        task: Task,
        saved: SavedSearch,
        steering: Steering,
        seeds: Patches | None,
        limits: Limits,
    ) -> None:
        """Sends the new holders of cells, the visits, and the counts so far."""
        from evo.sound.matcher import Matcher

        def report(found: Individuals) -> None:
            holders = found[np.isin(found.serials, matcher.map.all_elites().serials)]
            self._send((holders, matcher.map.visits.copy(), matcher.search.evaluations, matcher.search.seconds))

        with closing(self._scorer(task._replace(settings=Settings(**saved.settings)))) as scorer:
            matcher = Matcher(scorer, saved, steering)
            if seeds is not None:
                report(matcher.seed(seeds))
            for _ in matcher.reporting(limits, REPORT_EVERY, report):
                if self.cancelled:
                    return

    def confirm(self, task: Task, elites: Individuals) -> None:
        """Sends them back with their true errors."""
        with closing(self._scorer(task)) as scorer:
            for start in range(0, len(elites), CONFIRMED_AT_ONCE):
                if not self.cancelled:
                    some = elites[start : start + CONFIRMED_AT_ONCE]
                    self._send(replace(some, errors=scorer.confirm(some.genomes)[0]))

    def portrait(self, task: Task) -> None:
        """A target's picture and descriptors."""
        from evo.sound.picture import picture

        with closing(self._scorer(task._replace(instrument=DX7))) as scorer:  # which needs no plug-in
            self._send((picture(task.audio), scorer.target_descriptors))

    def picture(self, instrument: Instrument, patch: tuple[int, ...], note: Note, samples: int) -> None:
        from evo.sound.picture import picture

        self._send(picture(_played(instrument, patch, note, samples)))

    def preset(self, instrument: Instrument, patch: Patch, folder: Path, stem: str) -> None:
        from evo.synths.saving import write_preset

        self._send(write_preset(instrument, patch.values, patch.name, folder, stem))

    def wave(self, instrument: Instrument, patch: Patch, note: Note, path: Path) -> None:
        from evo.sound.recording import write_wav

        audio = _played(instrument, patch.values, note, round((note.hold + RELEASE) * DAW_RATE))
        write_wav(path, audio * (0.7 / max(float(np.abs(audio).max()), 1e-3)), DAW_RATE)
        self._send(True)

    def bounce(self, contents: "Contents", take: Path | None, folder: Path) -> None:
        """Sends the files."""
        from bridge.bounce import mixing, parts

        groups = [parts.performance(take, contents, None)] if take else parts.kept(contents, None, 1, each_loop=False)
        self._send(mixing.bounce([*groups], contents.instruments, folder, DAW_RATE, loop=False, tell=self._go_on))

    def _go_on(self, _progress: str) -> None:
        if self.cancelled:
            raise UserError("given up")

    def choose(self, asked: str | Plugin, preset: Path | None) -> None:
        """Sends lines of progress, and then the choice."""
        from evo.synths.choosing import choose

        def progress(line: str) -> None:
            self._go_on(line)
            self._send(line)

        self._send(choose(asked, preset, anywhere=False, progress=progress))

    def opening(self, path: Path) -> None:
        from evo.sound.recording import opening

        self._send(opening(path))

    def phrase(self, path: Path) -> None:
        from evo.melody.midi.reading import read_tune

        self._send(read_tune(path))

    def compose(self, style: str, wishes: "Wishes", axes: tuple[str, ...], seed: int) -> None:
        """Sends a first collection to play, and then the finished one."""
        from evo.melody.brief import brief_for
        from evo.melody.composition import Composition
        from evo.melody.library import find_source

        learnt = find_source(style, None, lambda _: None).style(wishes.likely_metre) if style else None
        composition = Composition(brief_for(learnt, wishes), seed, axes=axes)
        shown = False
        for _ in composition.generations():
            if self.cancelled:
                return
            if not shown and (shown := composition.search.seconds >= FIRST_LOOPS):
                self._send(deepcopy(composition.results()))
        self._send(composition.results())


def _tell_of_compiling(front: Channel, compiling: Event) -> None:
    from evo.jit import wait_for_compiler

    while compiling.wait():
        front.send(None, True)
        while compiling.is_set():
            compiling.clear()
            wait_for_compiler()
            time.sleep(0.5)  # for the next kernel
        front.send(None, False)


def main() -> None:
    inbox, front = parent()
    give_way()
    from evo.jit import on_compile

    import_module("evo.sound.matcher")
    jobs: dict[int, Job] = {}

    def work(number: int, name: str, arguments: tuple[Any, ...]) -> None:
        try:
            getattr(jobs[number], name)(*arguments)
            front.send(number, None)
        except Exception as error:
            front.send(number, UserError(explained(error)))
        finally:
            del jobs[number]

    Thread(target=_tell_of_compiling, args=(front, compiling := Event()), daemon=True).start()
    with on_compile(compiling.set, once=False):
        for number, name, arguments in iter(inbox.get, None):
            if name:
                jobs[number] = Job(partial(front.send, number))
                Thread(target=work, args=(number, name, arguments), daemon=True).start()
            elif job := jobs.get(number):
                job.cancelled = True
    os._exit(0)  # without waiting for kernels, or for a compiler


if __name__ == "__main__":
    main()
