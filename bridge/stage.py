"""The live state: lanes, pins, transport and history, joined to the player, the search and the run file.

All of it lives on one event loop, and nothing there waits: slow work is another process's or another thread's.
"""

import asyncio
import inspect
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from bridge import commands, config, loops
from bridge.archive import Archive, Contents
from bridge.config import Changes, Config
from bridge.controls import Controls, check_controls
from bridge.daws.daws import Daws, Report
from bridge.keyboard import Keyboard
from bridge.links import Links
from bridge.melodies import Melodies
from bridge.midi import take
from bridge.midi.messages import BEAT, Heard, Loop
from bridge.midi.player import Player
from bridge.pins import Pins
from bridge.queue import CommandQueue
from bridge.reports import Reports
from bridge.searcher import Searcher
from bridge.sounds import Sounds
from bridge.state import LANES, Desk, Music, Quantum, State
from bridge.transport import Transport
from evo.errors import UserError, explained
from evo.melody.metre import QUARTER, parse_metre

HISTORY = 50  # steps
GESTURE = 1.5  # seconds within which moves of one knob are one step
SAVE_EVERY = 0.5  # seconds


@dataclass
class Step:
    label: str
    before: Music
    pushes: dict[int, Report] = field(default_factory=dict)  # by lane
    time: float = field(default_factory=time.monotonic)


class Notices(list[Callable[[str], None]]):
    """Those who are told what happens unasked. The first is the terminal."""

    def __call__(self, text: str) -> None:
        for listener in self:
            listener(text)


class Parts(NamedTuple):
    archive: Archive
    player: Player
    searcher: Searcher
    daws: Daws
    notices: Notices
    config_path: Path


class Stage:
    """Make one with `opened`, and drive it with `do`."""

    def __init__(self, parts: Parts, contents: Contents, settings: Config) -> None:
        self.archive, self.player, self.searcher, self.daws, self.notice, self.config_path = parts
        self.config = settings
        self.music, self.desk = contents.state.music, contents.state.desk
        self.folder = self.archive.path.parent
        self.history: deque[Step] = deque(maxlen=HISTORY)
        self.held_chord = ""
        self.ids = itertools.count(contents.last_id + 1)
        self._first_id = contents.last_id + 1
        self._tasks: set[asyncio.Task[Any]] = set()
        self._claims: dict[Hashable, asyncio.Task[Any]] = {}
        self._unsaved_settings: dict[tuple[str, ...], Any] = {}
        self._saving = asyncio.Lock()

        self.queue = CommandQueue(self.do)
        self.sounds, self.melodies = Sounds(self, contents.sounds), Melodies(self, contents.loops)
        self.transport, self.pins, self.links = Transport(self), Pins(self), Links(self)
        self.keyboard, self.controls, self.reports = Keyboard(self), Controls(self), Reports(self)
        self.player.listeners.append(self._hear)
        self.show(self.music)
        if settings.midi.sync == "internal":
            self.transport.tempo(self.desk.bpm)
        self.spawn(self._keep_saving())
        self.spawn(self.queue.run())

    def _hear(self, heard: Heard) -> None:
        if not self.controls.hear(heard):
            self.keyboard.hear(heard)

    # Commands and other work

    def do(self, words: Sequence[Any]) -> asyncio.Task[str]:
        """Start a command, such as ["lane", 2, "push"]. The task gives a line to show, or raises UserError."""
        return self._started(self._do(words))

    async def _do(self, words: Sequence[Any]) -> str:
        try:
            call = commands.parse(words)
            lane = [call.lane or self.desk.lane] * call.command.on_lane
            result = attrgetter(call.command.action)(self)(*lane, *call.values)
            return str((await result if inspect.isawaitable(result) else result) or "")
        except asyncio.CancelledError:
            return "Given up for a later command."
        except UserError:
            raise
        except Exception as error:  # nothing may stop the show
            raise UserError(explained(error)) from error

    def _started(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def spawn(self, work: Coroutine[Any, Any, Any], key: Hashable = None) -> asyncio.Task[Any]:
        """In the background, in place of any other work under that key. A failure is a notice."""

        def ended(task: asyncio.Task[Any]) -> None:
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.notice(explained(error))

        task = self._started(work)
        task.add_done_callback(ended)
        if key:
            self.cancel(key)
            self._claims[key] = task
        return task

    @contextmanager
    def claim(self, key: Hashable) -> Iterator[None]:
        """Cancel other work under this key, and meanwhile let the present task be cancelled so."""
        self.cancel(key)
        task = asyncio.current_task()
        assert task
        self._claims[key] = task
        try:
            yield
        finally:
            if self._claims.get(key) is task:
                del self._claims[key]

    def cancel(self, key: Hashable) -> bool:
        return key in self._claims and self._claims.pop(key).cancel()

    def busy(self, key: Hashable) -> bool:
        return key in self._claims and not self._claims[key].done()

    # The music

    @property
    def chords(self) -> str:
        return self.held_chord or self.music.chords

    def ticks(self, quantum: Quantum, lanes: Sequence[int] = LANES) -> int:
        """Of the player's. Where several loops change at once, they wait for the longest."""
        frames = [loops.frame_of(melody.frame) for lane in lanes if (melody := self.music.lane(lane).melody)]
        bar = parse_metre(self.music.metre).ticks * BEAT // QUARTER
        loop = max((frame.ticks * BEAT // QUARTER for frame in frames), default=bar)
        return {"now": 1, "beat": BEAT if bar % BEAT == 0 else BEAT // 2, "bar": bar, "loop": loop}[quantum]

    def loop(self, lane: int, music: Music) -> Loop | None:
        if not (melody := music.lane(lane).melody):
            return None
        playing, wiring = loops.playing_of(music, self.held_chord or music.chords), self.config.lane(lane)
        return loops.for_player(melody, playing, wiring.midi_out, wiring.channel or lane)

    def show(self, music: Music, quantum: Quantum | None = None) -> None:
        """Make it so. If it cannot be played, nothing changes."""
        news = self.player.news({lane: self.loop(lane, music) for lane in LANES})
        self.player.cue(news, self.ticks(quantum or self.desk.quantum, list(news)))
        metre = parse_metre(music.metre)
        self.player.set_metre(metre.count, metre.unit)
        for lane in LANES:
            self.player.mute(lane, lane in self.desk.muted)
            if music.lane(lane).sounds != self.music.lane(lane).sounds:
                self.cancel(("search", lane))
        self.music = music

    def change(self, label: str, music: Music, *, gesture: bool = False) -> Step:
        """A step that can be undone."""
        step, last = Step(label, self.music), self.history[-1] if self.history else None
        self.show(music)
        if gesture and last and last.label == label and step.time - last.time < GESTURE:
            last.time = step.time
            return last
        self.history.append(step)
        return step

    def edit(self, lane: int, label: str, *, gesture: bool = False, **changes: Any) -> Step:
        return self.change(f"{label} in lane {lane}", self.music.with_lane(lane, **changes), gesture=gesture)

    def adjust(self, **changes: Any) -> None:
        self.desk = structs.replace(self.desk, **changes)
        self.show(self.music)

    async def undo(self) -> str:
        if self.links.cancel_waiting():
            return "Cancelled the push that was waiting."
        async with self.links.at_rest():
            if not self.history:
                raise UserError("there is nothing to undo.")
            step = self.history.pop()
            for lane in LANES:
                self.cancel(("compose", lane))
                self.cancel(("load", lane))
            self.show(step.before)
            return " ".join([f"Undid {step.label}.", *await self.links.take_back(step)])

    # Keeping it

    def configure(self, changes: Changes) -> None:
        """Now, and in the config file soon."""
        self.config = config.changed(self.config, changes)
        for path, value in changes.items():
            self._unsaved_settings.pop(path, None)  # so that they stay in order
            self._unsaved_settings[path] = value
        if self.config.midi != self.player.settings:
            self.player.configure(self.config.midi)
        self.show(self.music)

    def _forget_unreachable(self) -> None:
        """Maps of this sitting that even undo cannot bring back would only fill the memory and the disk."""
        lanes = [
            lane for music in (self.music, *(step.before for step in self.history)) for lane in music.lanes.values()
        ]
        wanted = {lane.sounds for lane in lanes} | {lane.loops for lane in lanes}
        for maps in (self.sounds.maps, self.melodies.maps):
            for search in set(maps) - wanted:
                del maps[search]
                if search >= self._first_id:
                    self.archive.drop(search)

    @property
    def state(self) -> State:
        return State(self.music, structs.replace(self.desk, bpm=self.transport.bpm))

    async def save(self) -> None:
        async with self._saving:
            self._forget_unreachable()
            await self.archive.save(self.state)
            await self._save_settings()

    async def _save_settings(self) -> None:
        if changes := dict(self._unsaved_settings):
            await asyncio.to_thread(config.save, self.config_path, changes)
            self._unsaved_settings = {
                path: value for path, value in self._unsaved_settings.items() if (path, value) not in changes.items()
            }

    async def _keep_saving(self) -> None:
        problem = ""
        while True:
            await asyncio.sleep(SAVE_EVERY)
            try:
                await self.save()
                if problem:
                    self.notice("All is saved again.")
                problem = ""
            except (UserError, OSError) as error:
                if not problem:
                    self.notice(f"{explained(error)} Changes are kept until they can be saved.")
                problem = explained(error)

    async def aclose(self) -> None:
        self.player.stop()
        self.player.listeners.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.archive.close(self.state)
        await self._save_settings()


@asynccontextmanager
async def opened(
    path: Path, source: Path | None, searcher: Searcher, settings: Config, config_path: Path, log: Callable[[str], None]
) -> AsyncIterator[Stage]:
    """With its run file at `path`: a new one, or else `source` or a copy of it. It closes the searcher."""
    notices, takes = Notices([log]), path.parent / "takes"
    searcher.notice = notices
    async with aclosing(searcher), aclosing(Player(takes, settings.midi, Desk().bpm, notices)) as player:
        check_controls(settings.controls)
        with closing(Daws(settings.daws, player)) as daws:
            archive = Archive(path)
            contents = await archive.open(source)
            parts = Parts(archive, player, searcher, daws, notices, config_path)
            async with aclosing(Stage(parts, contents, settings)) as stage:
                for recovered in await asyncio.to_thread(take.recover, takes):
                    notices(f"Recovered {recovered}")
                yield stage
