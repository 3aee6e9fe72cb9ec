"""The front's handle on the player. No call waits for it, and if it dies or hangs another takes its place."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bridge.child import Child
from bridge.midi import take
from bridge.midi.messages import Heard, Loop, MidiSettings, Status, Timeline, boundary
from evo.errors import UserError
from evo.names import unused

HUNG = 30  # seconds with no word from the player. A stalled JACK can hold it for less, and a kill makes that worse.
_RESTARTING = "the player has stopped, and is starting again. Try once more."


class Player:
    """Make it on a running event loop, and `aclose` it afterwards."""

    def __init__(self, takes: Path, settings: MidiSettings, bpm: float, notice: Callable[[str], None]) -> None:
        self.settings, self._notice = settings, notice
        self.status = Status(Timeline(bpm=bpm))
        self.listeners: list[Callable[[Heard], None]] = []
        self.takes: list[Path] = []  # that are finished
        self._folder, self._metre = takes, (4, 4)
        self._loops: dict[int, Loop | None] = {}
        self._muted: dict[int, bool] = {}
        self._endings: dict[str, set[bytes]] = defaultdict(set)
        self._requests = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._closing = self._stopped = False
        self._start()
        self._watch = asyncio.create_task(self._watch_over())

    def _start(self) -> None:
        if self._closing:
            return
        self._quiet_seconds, self._started_at = 0, time.monotonic()
        self._take = unused(self._folder, time.strftime("take-%Y-%m-%d-%H%M%S"), ".mid", take.JOURNAL)
        self._child = Child("bridge.midi.engine", self._receive, urgent=True)
        self._child.send(self._take, self.settings)
        timeline = self.status.timeline
        self._order("tempo", timeline.bpm)  # while the clock is still our own, so that no Link session is changed
        self._order("metre", self._metre)
        self._order("configure", self.settings)
        self._order("cue", dict(self._loops), 1)
        for lane, muted in self._muted.items():
            self._order("mute", lane, muted)
        self._order("resume", timeline if self.playing and not self._stopped else None, dict(self._endings))

    async def _watch_over(self) -> None:
        """It counts its own seconds, so that a front that has been held up does not blame the player."""
        while True:
            await asyncio.sleep(1)
            self._quiet_seconds += 1
            if self._quiet_seconds == HUNG:
                self._child.process.kill()

    def _receive(self, message: Any) -> None:
        self._quiet_seconds = 0
        match message:
            case ("status", status):
                self._tell_of_ports(self.status.ports, status.ports)
                self._stopped &= self.playing  # until the player has confirmed it
                self.status = status
            case ("heard", heard):
                for listener in list(self.listeners):
                    listener(heard)
            case ("reply", request, value):
                if (waiting := self._waiting.get(request)) and not waiting.done():
                    waiting.set_result(value)
                elif isinstance(value, UserError):
                    self._notice(str(value))
            case ("notice", text):
                self._notice(text)
            case ("take", Path() as path):
                self.takes.append(path)
            case None:
                self._ended()

    def _tell_of_ports(self, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        known = {problem.partition(".")[0] for problem in before.values()}  # the list of other ports may change
        for problem in dict.fromkeys(after.values()):
            if problem and problem.partition(".")[0] not in known:
                self._notice(problem)
        for label, problem in after.items():
            if not problem and before.get(label) != "":
                self._notice(f"{label} is {'back' if label in before else 'open'}.")

    def _ended(self) -> None:
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result(UserError(_RESTARTING))
        if not self._closing:
            self._notice("Starting the player again.")
            pause = max(self._started_at + 1 - time.monotonic(), 0)  # in case it can only fail
            asyncio.get_running_loop().call_later(pause, self._start)

    def _order(self, name: str, *arguments: object) -> None:
        self._child.send(None, name, arguments)

    async def _request(self, name: str, *arguments: object) -> Any:
        if self._child.process.returncode is not None:
            raise UserError(_RESTARTING)
        request = next(self._requests)
        self._waiting[request] = asyncio.get_running_loop().create_future()
        self._child.send(request, name, arguments)
        try:
            value = await self._waiting[request]
        finally:
            del self._waiting[request]
        if isinstance(value, UserError):
            raise value
        return value

    @property
    def playing(self) -> bool:
        return self.status.playing

    @property
    def tick(self) -> float:
        return self.status.timeline.tick_at(time.perf_counter()) if self.playing else 0

    async def ready(self) -> Status:
        """Once it has done all that it has been asked so far."""
        status: Status = await self._request("status")
        return status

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
            self._order("cue", loops, quantum)

    def mute(self, lane: int, muted: bool) -> None:
        if muted != self._muted.get(lane, False):
            self._muted[lane] = muted
            self._order("mute", lane, muted)

    def play(self, tick: int = 0) -> None:
        self._stopped = False
        self._order("play", tick)

    def stop(self, *, panic: bool = False) -> None:
        self._stopped = True
        self._order("panic" if panic else "stop")

    async def before(self, quantum: int, lead: float) -> None:
        """Return `lead` seconds before the next multiple of `quantum` ticks that is that far off, or on a stop."""
        lead += self.settings.latency / 1000
        tick = boundary(self.status.timeline.tick_at(time.perf_counter() + lead), quantum)
        while self.playing and tick - self.tick < 2 * quantum:  # unless the song has jumped back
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
        """What has been played so far."""
        await asyncio.sleep(take.SAVE_EVERY + 0.1)
        await asyncio.to_thread(take.export, self._take)
        return self._take if self._take.exists() else None

    async def aclose(self) -> None:
        self._closing = True
        self._watch.cancel()
        await self._child.close(patience=60)  # a take of many hours takes that long to write
