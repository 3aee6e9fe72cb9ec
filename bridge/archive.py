"""A set's run file, on a thread of its own. What the disk cannot take waits in memory, in order, until it can."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from bridge import loops
from bridge.maps import SoundMap, Write
from bridge.state import LANES, Desk, Music, State
from evo.errors import UserError
from evo.files import spare_path
from evo.melody.collection import KIND as MELODY
from evo.melody.collection import Collection
from evo.melody.settings import STYLES
from evo.sound.settings import KIND as SOUND
from evo.store import RUN_FILE, Run
from evo.synths.instrument import Instrument

Result = TypeVar("Result")


@dataclass(frozen=True)
class Contents:
    state: State
    sounds: dict[int, SoundMap]
    loops: dict[int, Collection]
    instruments: dict[str, Instrument]
    last_id: int


def _adopted(run: Run) -> State:
    """What `ecotone match` or `ecotone melody` found, as lane 1."""
    latest, music, desk = {kind: search for search, kind in run.kinds().items()}, Music(), Desk()
    if latest and not {SOUND, MELODY} & set(latest):
        raise UserError(f"{run.path} holds the thesis's melodies, which have no map. Use 'ecotone play' on its files.")
    if MELODY in latest:
        found = Collection.read(run, latest[MELODY])
        frame, playing = found.performer.frame, found.performer.playing
        music = Music({}, {}, playing.key, playing.chords, str(frame.metre), playing.swing, playing.swing_unit)
        lane = {"loop_axes": found.map.shown, "style": found.style * (found.style in STYLES), "bars": frame.bars}
        music = music.with_lane(1, loops=latest[MELODY], melody=loops.melody(found, found.loops[:1]), **lane)
        desk = Desk(bpm=playing.bpm)
    if SOUND in latest:
        settings = run.search(latest[SOUND]).settings
        music = music.with_lane(1, sounds=latest[SOUND], sound_axes=tuple(settings["axes"]), synth=settings["synth"])
    return State(music, desk)


def _check(music: Music, instruments: Mapping[str, Instrument]) -> None:
    if any(lane.synth not in instruments for lane in music.lanes.values()) or not all(
        patch.synth in instruments and instruments[patch.synth].takes(patch.values) for patch in music.patches
    ):
        raise msgspec.ValidationError("a patch does not fit its synth")


def read(run: Run) -> Contents:
    try:
        state = msgspec.convert(json.loads(saved), State, str_keys=True) if (saved := run.state()) else _adopted(run)
        _check(state.music, instruments := run.instruments())
    except (msgspec.ValidationError, json.JSONDecodeError) as error:
        raise UserError(f"{run.path} is damaged ({error}). Use another copy.") from error
    kinds, lanes = run.kinds(), state.music.lanes.values()
    sounds = {lane.sounds: SoundMap.read(run, lane.sounds, instruments) for lane in lanes if lane.sounds in kinds}
    found = [lane.loops for lane in lanes if lane.loops in kinds and run.search(lane.loops).elites]
    loops.warm_up(state.music)
    last_id = max([run.last_id(), *(lane.loops for lane in lanes)])
    return Contents(state, sounds, {search: Collection.read(run, search) for search in found}, instruments, last_id)


class Archive:
    """`open` it, and `close` it afterwards."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._thread = ThreadPoolExecutor(1)
        self._writes: deque[Write] = deque()
        self._saved: State | None = None

    async def _on_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def open(self, source: Path | None = None) -> Contents:
        """A new run, unless there is a source. That is copied first, if it is another file."""

        def opened() -> Contents:
            if not source:
                with Run.new(self.path) as self._run:
                    return read(self._run)
            self._run = Run(source)
            try:
                contents = read(self._run)
                if source.resolve() != self.path.resolve():
                    self._move(self.path)
                self._run.check_writable()
            except BaseException:
                self._run.close()
                raise
            return contents

        return await self._on_thread(opened)

    def _move(self, path: Path) -> None:
        with closing(self._run):
            self._run.copy(path)
        self._run, self.path = Run(path), path

    def put(self, write: Write) -> None:
        self._writes.append(write)

    def drop(self, search: int) -> None:
        self.put(lambda run: run.drop_search(search))

    def _write(self, state: State) -> None:
        """The state comes last, so that it names no map that is not there."""
        if self._saved is None:
            for lane in LANES:
                self._run.add_lane(f"Lane {lane}", lane=lane)
        while self._writes:
            self._writes[0](self._run)
            self._writes.popleft()
        if state != self._saved:
            # Not msgspec's own encoder, which refuses the name of a file that is not UTF-8.
            self._run.set_state(json.dumps(msgspec.to_builtins(state, str_keys=True)))
            self._saved = state

    async def save(self, state: State) -> None:
        if self._writes or state != self._saved:
            await self._on_thread(lambda: self._write(state))

    async def close(self, state: State) -> None:
        """If its disk is full, the run moves to the temporary folder, and `path` says where."""

        def closed() -> None:
            try:
                self._write(state)
            except UserError:
                self._move(spare_path(RUN_FILE))
                self._write(state)
            finally:
                self._run.close()

        await self._on_thread(closed)
        self._thread.shutdown()
