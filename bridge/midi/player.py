"""The front's handle on the player. No call waits for it, and if it dies or hangs another takes its place."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bridge.midi import take
from bridge.midi.messages import BEAT, Cued, Heard, Loop, MidiSettings, Status, Timeline, boundary
from bridge.supervised import Supervised
from evo.names import unused

HUNG = 30  # seconds with no word from the player. A stalled JACK can hold it for less, and a kill makes that worse.
LONGEST_TAKE = 60  # seconds that one of many hours may take to write


class Player(Supervised):
    def __init__(self, takes: Path, settings: MidiSettings, bpm: float, notice: Callable[[str], None]) -> None:
        self.settings = settings
        self.status = Status(Timeline(bpm=bpm))
        self.cued: dict[int, Cued] = {}  # what each lane really plays, as of that status
        self.on_status: Callable[[], None] = lambda: None
        self.listeners: list[Callable[[Heard], None]] = []
        self.takes: list[Path] = []  # that are finished
        self._unfinished: list[Path] = []  # the takes of players that died
        self._folder, self._metre = takes, (4, 4)
        self._loops: dict[int, Loop | None] = {}
        self._by_id: dict[int, Loop] = {}
        self._muted: dict[int, bool] = {}
        self._marks: dict[int, bytes] = {}
        self._endings: dict[str, set[bytes]] = defaultdict(set)
        self._stopped = False
        super().__init__("bridge.midi.engine", "the player", notice, hung=HUNG, patience=LONGEST_TAKE)

    def _brief(self) -> None:
        self._take = unused(self._folder, time.strftime("take-%Y-%m-%d-%H%M%S"), ".mid", take.JOURNAL)
        self._child.send(self._take, self.settings)
        timeline = self.status.timeline
        self._order("tempo", timeline.bpm)  # while the clock is still our own, so that no Link session is changed
        self._order("metre", self._metre)
        self._order("configure", self.settings)
        self._order("cue", dict(self._loops), 1)
        for lane, muted in self._muted.items():
            self._order("mute", lane, muted)
        for lane, mark in self._marks.items():
            self._order("mark", lane, mark)
        self._order("resume", timeline if self.playing and not self._stopped else None, dict(self._endings))

    def _hear(self, message: tuple[Any, ...]) -> None:
        match message:
            case ("status", status):
                self._tell_of_ports(self.status.ports, status.ports)
                self._stopped &= self.playing  # until the player has confirmed it
                self._take_in(status)
            case ("heard", heard):
                for listener in list(self.listeners):
                    listener(heard)
            case ("take", Path() as path):
                self.takes.append(path)

    def _take_in(self, status: Status) -> None:
        if status == self.status:
            return
        self.status, known = status, self._by_id
        self.cued = {
            lane: Cued(known.get(now), known.get(then), swap) for lane, (now, then, swap) in status.lanes.items()
        }
        if len(known) > 256:  # the latest may still be on their way to it
            used = {number for lane in status.lanes.values() for number in lane[:2]}
            self._by_id = {number: known[number] for number in known if number in used} | dict([*known.items()][-128:])
        self.on_status()

    def _tell_of_ports(self, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        known = {problem.partition(".")[0] for problem in before.values()}  # the list of other ports may change
        for problem in dict.fromkeys(after.values()):
            if problem and problem.partition(".")[0] not in known:
                self._notice(problem)
        for label, problem in after.items():
            if not problem and before.get(label) != "":
                self._notice(f"{label} is {'back' if label in before else 'open'}.")

    def _lost(self) -> None:
        self._notice("Starting the player again. If a DAW listens to the port Ecotone, connect it again.")
        self._unfinished.append(self._take)

    @property
    def playing(self) -> bool:
        return self.status.playing

    @property
    def tick(self) -> float:
        return self.status.timeline.tick_at(time.perf_counter()) if self.playing else 0

    async def ready(self) -> Status:
        """Once it has done all that it has been asked so far."""
        self._hear(("status", await self._request("status")))
        return self.status

    def configure(self, settings: MidiSettings) -> None:
        self.settings = settings
        self._order("configure", settings)

    def set_metre(self, count: int, unit: int) -> None:
        if (count, unit) != self._metre:
            self._metre = count, unit
            self._order("metre", self._metre)

    def set_tempo(self, bpm: float) -> None:
        self._order("tempo", bpm)

    def news(self, loops: Mapping[int, Loop | None]) -> dict[int, Loop | None]:
        """Those that it has not been given. To give one again would cut its notes short."""
        return {lane: loop for lane, loop in loops.items() if loop != self._loops.get(lane)}

    def cue(self, loops: Mapping[int, Loop | None], quantum: int = 1) -> None:
        """They take over at the next multiple of `quantum` ticks."""
        if loops:
            self._loops |= loops
            for loop in filter(None, loops.values()):
                self._endings[loop.port] |= loop.endings
                self._by_id.pop(loop.id, None)
                self._by_id[loop.id] = loop
            self._order("cue", loops, quantum)

    def mute(self, lane: int, muted: bool) -> None:
        if muted != self._muted.get(lane, False):
            self._muted[lane] = muted
            self._order("mute", lane, muted)

    def mark(self, lane: int, mark: bytes) -> None:
        """A meta message for the take, before the lane's next note."""
        if mark != self._marks.get(lane):
            self._marks[lane] = mark
            self._order("mark", lane, mark)

    def play(self, tick: int = 0) -> None:
        self._stopped = False
        self._order("play", tick)

    def follow(self, leader: Timeline) -> None:
        self._stopped = False
        self._order("follow", leader)

    def stop(self) -> None:
        self._stopped = True
        self._order("stop")

    async def panic(self) -> None:
        self.stop()
        await self._request("panic")

    def coming(self, quantum: int, lead: float = 0) -> int:
        """The next multiple of so many ticks that is `lead` seconds or more from being played, or 0 if stopped."""
        if not self.playing:
            return 0
        return boundary(
            self.status.timeline.tick_at(time.perf_counter() + lead + self.settings.latency / 1000), quantum
        )

    async def until(self, tick: int, lead: float) -> None:
        """Return `lead` seconds before a tick is played, or once the song has stopped or jumped."""
        start, lead = self.status.start, lead + self.settings.latency / 1000
        ahead = tick - self.tick + BEAT
        while self.playing and self.status.start == start and tick - self.tick < ahead:
            if (wait := self.status.timeline.time_of(tick) - lead - time.perf_counter()) <= 0:
                return
            await asyncio.sleep(min(wait, 0.05))

    async def outputs(self) -> list[str]:
        return list(await self._request("ports", True))

    async def inputs(self) -> list[str]:
        return list(await self._request("ports", False))

    async def send(self, port: str, messages: Sequence[bytes], gap: float = 0) -> None:
        await self._request("send", port, list(messages), gap)

    async def ask(self, port: str, request: bytes, reply_port: str, prefix: bytes, seconds: float) -> bytes | None:
        source = await self._request("listen", reply_port)
        replies: asyncio.Queue[bytes] = asyncio.Queue()

        def listener(heard: Heard) -> None:
            if heard.port == source and heard.message.startswith(prefix):
                replies.put_nowait(heard.message)

        self.listeners.append(listener)
        try:
            await self.send(port, [request])
            with suppress(TimeoutError):
                return await asyncio.wait_for(replies.get(), seconds)
            return None
        finally:
            self.listeners.remove(listener)

    async def export_take(self) -> Path | None:
        """The latest take, as far as it has been played."""
        await asyncio.sleep(take.SAVE_EVERY + 0.1)
        for path in [self._take, *reversed(self._unfinished)]:
            await asyncio.to_thread(take.export, path)
            if path.exists():
                return path
        return None

    async def recover(self) -> None:
        """The takes that a crash left. A full disk must not stop the music, and the next start tries again."""
        with suppress(OSError):
            for path in await asyncio.to_thread(take.recover, self._folder):
                self._notice(f"Recovered {path}")

    async def aclose(self) -> None:
        await super().aclose()
        for path in self._unfinished:
            with suppress(OSError):
                if await asyncio.to_thread(take.export, path):
                    self.takes.insert(0, path)
