"""The live state: lanes, pins, transport and history, joined to the player, the search and the run file.

All of it lives on one event loop, and nothing there waits: slow work is another process's or another thread's.
"""

import asyncio
import inspect
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from bridge import commands, config, loops, marks, sets
from bridge.archive import Archive, Contents
from bridge.audio.speaker import Speaker
from bridge.config import Changes, Config
from bridge.controls import Controls, check_controls
from bridge.daws.daws import Daws, Report
from bridge.drift import Drift
from bridge.exports import Exports
from bridge.hearing import Hearing
from bridge.keeper import Keeper
from bridge.keyboard import Keyboard
from bridge.links import Links
from bridge.max.devices import Devices
from bridge.melodies import Melodies
from bridge.midi.messages import BEAT, Heard, Loop
from bridge.midi.player import Player
from bridge.patches import Patches
from bridge.pictures import Pictures
from bridge.pins import Pins
from bridge.queue import CommandQueue
from bridge.reports import Reports
from bridge.searcher import Searcher
from bridge.sounds import Sounds
from bridge.state import LANES, Desk, Music, Quantum, State
from bridge.synths import Synths
from bridge.traffic import Traffic
from bridge.transport import Transport
from bridge.work import Work
from evo.errors import UserError, explained
from evo.melody.metre import parse_metre

HISTORY = 50  # steps
GESTURE = 1.5  # seconds within which moves of one knob are one step


@dataclass(eq=False)
class Step:
    label: str
    before: Music
    pushes: dict[int, Report] = field(default_factory=dict)  # by lane
    pushing: dict[asyncio.Task[Any], int] = field(default_factory=dict)  # and the lane of each that is under way
    overtook: set[int] = field(default_factory=set)  # the lanes in which an earlier step's patch was never pushed
    time: float = field(default_factory=time.monotonic)

    def pushed(self, lane: int) -> bool:
        return lane in self.pushes or lane in self.pushing.values()


@dataclass
class Notices:
    """Those who are told what happens unasked."""

    log: Callable[[str], None]
    others: list[Callable[[str], None]] = field(default_factory=list)
    _last: tuple[str, float] = "", 0

    def __call__(self, text: str) -> None:
        """A knob that cannot work fails at every step, and is told of once."""
        (said, when), self._last = self._last, (text, time.monotonic())
        if text == said and self._last[1] - when < GESTURE:
            return
        for listener in (self.log, *self.others):
            listener(text)


class Parts(NamedTuple):
    archive: Archive
    player: Player
    searcher: Searcher
    daws: Daws
    speaker: Speaker | None
    notices: Notices
    config_path: Path


class Stage:
    """Make one with `opened`, and drive it with `do`."""

    def __init__(self, parts: Parts, contents: Contents, settings: Config) -> None:
        self.archive, self.player, self.searcher, self.daws, speaker, self.notice, self.config_path = parts
        self.config = settings
        self.music, self.desk = contents.state.music, contents.state.desk
        self.folder = self.archive.path.parent
        self.history: deque[Step] = deque(maxlen=HISTORY)
        self.held_chord = ""
        self.ids = itertools.count(contents.last_id + 1)
        self.work = Work(self._ended)

        self.on_change: Callable[[], None] = lambda: None  # for a screen, which need not then keep looking
        self.traffic = Traffic()
        self.queue = CommandQueue(self.do)
        self.synths, self.patches = Synths(self, contents.instruments), Patches(self)
        self.sounds, self.melodies = Sounds(self, contents.sounds), Melodies(self, contents.loops)
        self.transport, self.pins, self.links = Transport(self), Pins(self), Links(self)
        self.keyboard, self.controls, self.reports = Keyboard(self), Controls(self), Reports(self)
        self.hearing, self.pictures, self.drift = Hearing(self, speaker), Pictures(self), Drift(self)
        self.exports, self.max = Exports(self), Devices(self)
        self.player.listeners.append(self._hear)
        self.player.on_status = self._player_reported
        self.daws.overhear(self.traffic.packet)
        self.show(self.music)
        if settings.midi.sync == "internal":
            self.transport.tempo(self.desk.bpm)
        self.keeper = Keeper(self, contents.last_id + 1)
        self.work.spawn(self.queue.run())

    def _ended(self, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self.notice(explained(error))
        self.on_change()

    def _player_reported(self) -> None:
        for port, message in self.player.status.sent:
            self.traffic.midi("out", port, message)
        self.transport.notice_tempo()
        self.links.notice_ports()
        self.hearing.follow()
        self.on_change()

    def _hear(self, heard: Heard) -> None:
        self.traffic.midi("in", heard.port, heard.message)
        if not self.controls.hear(heard):
            self.keyboard.hear(heard)

    def do(self, words: Sequence[Any]) -> asyncio.Task[str]:
        """Start a command, such as ["lane", 2, "push"]. The task gives a line to show, or raises UserError."""
        return self.work.start(self._do(words))

    async def _do(self, words: Sequence[Any]) -> str:
        try:
            call = commands.parse(words)
            lane = [call.lane or self.desk.lane] * call.command.on_lane
            result = attrgetter(call.command.action)(self)(*lane, *call.values)
            return str((await result if inspect.isawaitable(result) else result) or "")
        except asyncio.CancelledError:
            if self.work.gave_way():
                return "Given up for a later command."
            raise
        except UserError:
            raise
        except Exception as error:  # nothing may stop the show
            raise UserError(explained(error)) from error
        finally:
            self.on_change()

    @property
    def chords(self) -> str:
        return self.held_chord or self.music.chords

    def ticks(self, quantum: Quantum, lanes: Sequence[int] = LANES) -> int:
        """Of the player's. Where several loops change at once, they wait for the longest."""
        frames = [loops.frame_of(melody.frame) for lane in lanes if (melody := self.music.lane(lane).melody)]
        bar = parse_metre(self.music.metre).ticks * loops.SCALE
        loop = max((frame.ticks * loops.SCALE for frame in frames), default=bar)
        return {"now": 1, "beat": BEAT if bar % BEAT == 0 else BEAT // 2, "bar": bar, "loop": loop}[quantum]

    def loop(self, lane: int, music: Music) -> Loop | None:
        if not (melody := music.lane(lane).melody):
            return None
        playing, wiring = loops.playing_of(music, self.held_chord or music.chords), self.config.lane(lane)
        port, channel = wiring.midi_out or self.max.port(lane), wiring.channel or lane
        return loops.for_player(melody, playing, music.lane(lane).octave, port, channel)

    def show(self, music: Music, quantum: Quantum | None = None) -> None:
        """Make it so. If it cannot be played, nothing changes."""
        news = self.player.news({lane: self.loop(lane, music) for lane in LANES})
        self.player.cue(news, ticks := self.ticks(quantum or self.desk.quantum, list(news)))
        self.max.cue(news, ticks)
        metre = parse_metre(music.metre)
        self.player.set_metre(metre.count, metre.unit)
        for lane in LANES:
            self.player.mute(lane, lane in self.desk.muted)
        before, self.music = self.music, music
        self.sounds.steer(before)
        self.follow_patches()

    def follow_patches(self) -> None:
        """For the take and the speaker. A lane's patch also changes by itself, while it is a search's best."""
        for lane in LANES:
            if self.music.lane(lane).melody:
                self.player.mark(lane, marks.mark(self.patches.present(lane)))
        self.hearing.follow()

    def change(self, label: str, music: Music, *, gesture: bool = False, quantum: Quantum | None = None) -> Step:
        """A step that can be undone. Those of a gesture that follow each other closely are one."""
        step, last = Step(label, self.music), self.history[-1] if self.history else None
        self.show(music, quantum)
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

    def forget(self, step: Step) -> None:
        with suppress(ValueError):
            self.history.remove(step)

    async def undo(self) -> str:
        """The music goes back at once, however slow a DAW is."""
        if not self.history:
            raise UserError("there is nothing to undo.")
        step = self.history.pop()
        for lane in LANES:
            if step.before.lane(lane) != self.music.lane(lane):
                self.work.cancel(("compose", lane))
        self.show(step.before)
        return " ".join([f"Undid {step.label}.", *await self.links.take_back(step)])

    def configure(self, changes: Changes) -> None:
        """Now, and in the config file soon."""
        self.config = config.changed(self.config, changes)
        self.keeper.note(changes)
        if self.config.midi != self.player.settings:
            self.player.configure(self.config.midi)
        self.show(self.music)

    @property
    def state(self) -> State:
        return State(self.music, structs.replace(self.desk, bpm=self.transport.bpm))

    async def aclose(self) -> None:
        self.player.stop()
        self.player.listeners.clear()
        self.max.close()
        self.hearing.silence()
        self.player.on_status = self.on_change = lambda: None
        await self.work.aclose()
        if self.hearing.recording:
            with suppress(UserError, OSError):
                await self.hearing.end_recording()
        await self.keeper.aclose()


@asynccontextmanager
async def opened(
    path: Path,
    source: Path | None,
    searcher: Searcher,
    settings: Config,
    config_path: Path,
    log: Callable[[str], None],
    speaker: Speaker | None = None,
) -> AsyncIterator[Stage]:
    """With its run file at `path`: a new one, or else `source` or a copy of it."""
    notices = Notices(log)
    searcher.notice = notices
    async with aclosing(Player(path.parent / "takes", settings.midi, Desk().bpm, notices)) as player:
        check_controls(settings.controls)
        with closing(Daws(settings.daws, player)) as daws:
            archive = Archive(path)
            contents = await archive.open(source)
            sets.remember(path)
            parts = Parts(archive, player, searcher, daws, speaker, notices, config_path)
            async with aclosing(Stage(parts, contents, settings)) as stage:
                await player.recover()
                yield stage
