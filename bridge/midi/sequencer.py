"""Which message is due when. It reads no clock and opens no port, and it knows every note that it has left on."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bridge.midi.clock import Clock
from bridge.midi.messages import CLOCK, CONTINUE, PULSE, SONG_POSITION, START, STOP, Loop, boundary, ending

TOO_LATE = 0.15  # seconds; after a longer hold-up, notes are left out, and not played in a heap
CLOCK_LANE = -1

Send = Callable[[int, str, bytes, int], None]
"""A lane, a port, a message, and the tick at which it was due."""


class _Held(NamedTuple):
    until: float
    lane: int


@dataclass
class _Lane:
    loop: Loop | None = None
    muted: bool = False
    sent: int = 0  # the next event, counting on from one round of the loop to the next
    swap: float = math.inf  # the tick at which `queued` takes over
    queued: Loop | None = None

    def seek(self, tick: int) -> None:
        if self.loop:
            rounds, within = divmod(max(tick, 0), self.loop.ticks)
            self.sent = rounds * len(self.loop.events) + bisect_left(self.loop.events, within, key=lambda at: at.tick)

    @property
    def report(self) -> tuple[int, int, int | None]:
        swap = None if self.swap == math.inf else int(self.swap)
        return self.loop.id if self.loop else 0, self.queued.id if self.queued else 0, swap

    def take_over(self, tick: int) -> None:
        self.loop, self.queued, self.swap = self.queued, None, math.inf
        self.seek(tick)

    @property
    def next(self) -> float:
        if not self.loop or not self.loop.events:
            return math.inf
        rounds, index = divmod(self.sent, len(self.loop.events))
        return (
            math.inf
            if rounds >= (self.loop.rounds or math.inf)
            else rounds * self.loop.ticks + self.loop.events[index].tick
        )


class Sequencer:
    def __init__(self, clock: Clock, send: Send) -> None:
        self.clock, self._send = clock, send
        self.latency = 0.0
        self.leading = False  # whether to send MIDI clock
        self.lanes: dict[int, _Lane] = {}
        self.playing, self.start = False, 0
        self.lateness: deque[float] = deque(maxlen=128)
        self._held: dict[tuple[str, bytes], _Held] = {}  # by port, and the message that ends it
        self._ended: set[tuple[str, bytes]] = set()  # the same, of what has been let go
        self._done = -1  # the last tick at which anything was sent
        self._reached = 0  # where it was when last advanced, since the clock may have jumped
        self._pulse = math.inf  # the tick of the next MIDI clock
        self._announcement: list[bytes] = []  # that goes just before it

    def position(self, now: float) -> int:
        return max(int(self.clock.timeline.tick_at(now + self.latency)), self._done)

    def cue(self, loops: Mapping[int, Loop | None], quantum: int, now: float) -> None:
        """All take over together, at the next multiple of `quantum` ticks."""
        for number, loop in loops.items():
            lane = self.lanes.setdefault(number, _Lane())
            lane.queued, lane.swap = loop, boundary(self.position(now), quantum)
            if not self.playing:
                lane.take_over(0)

    def mute(self, number: int, muted: bool, now: float) -> None:
        self.lanes.setdefault(number, _Lane()).muted = muted
        if muted:
            self.release(self.position(now), number)

    def release(self, tick: int, lane: int | None = None) -> None:
        for held in [held for held, (_, owner) in self._held.items() if lane in (None, owner)]:
            self._end(held, tick)

    def _end(self, held: tuple[str, bytes], tick: int) -> None:
        self._send(self._held.pop(held).lane, *held, tick)
        self._ended.add(held)

    def forsaken(self) -> list[tuple[str, bytes]]:
        """The ports and endings of what has been played and will not come round again. Each is given once.

        A dropout can lose a note-off. A key that is played again is mended by its next, but these need one more.
        """
        loops = [lane.loop for lane in self.lanes.values() if self.playing and lane.loop and not lane.muted]
        gone = {
            (port, end)
            for port, end in self._ended - self._held.keys()
            if not any(port == loop.port and end in loop.endings for loop in loops)
        }
        self._ended -= gone
        return sorted(gone)

    def halt(self) -> None:
        """Fall silent. It starts again when the clock gives a cue."""
        self.release(max(self._reached, self._done))
        if self._pulse < math.inf:
            self._send(CLOCK_LANE, "", bytes([STOP]), self._done)
        self.playing, self._pulse = False, math.inf
        for lane in self.lanes.values():
            if lane.swap < math.inf:
                lane.take_over(0)

    def _start(self, tick: int) -> None:
        self.playing, self.start, self._done, self._reached = True, tick, tick - 1, tick
        for lane in self.lanes.values():
            lane.seek(tick)
        if self.leading:
            sixteenths = -(-max(tick, 0) // (6 * PULSE))
            self._pulse = sixteenths * 6 * PULSE
            position = bytes([SONG_POSITION, sixteenths & 127, sixteenths >> 7 & 127])
            self._announcement = [position, bytes([CONTINUE])] if sixteenths else [bytes([START])]

    def follow_transport(self) -> int | None:
        """The tick that it has just started from, if it has."""
        cue, self.clock.cue = self.clock.cue, None
        if self.playing and (cue is not None or not self.clock.running):
            self.halt()
        if cue is None or not self.clock.running:
            return None
        self._start(cue)
        return cue

    def advance(self, now: float) -> float:
        """Send all that is due, and return when the next is."""
        while self.playing:
            timeline = self.clock.timeline
            first = min(self._held, key=self._held.__getitem__, default=None)
            tick = self._held[first].until if first else math.inf
            for lane in self.lanes.values():
                tick = min(tick, lane.swap, lane.next)
            due, pulse_due = timeline.time_of(tick) - self.latency, timeline.time_of(self._pulse)
            if min(due, pulse_due) > now:
                self._reached = self.position(now)
                return min(due, pulse_due)
            if pulse_due <= due:
                self._send_pulse()
            elif first and self._held[first].until == tick:  # before anything starts, or a mono synth would glide
                self._end(first, int(tick))
            else:
                self._step(int(tick), now - due)
        return math.inf

    def _send_pulse(self) -> None:
        for message in (*self._announcement, bytes([CLOCK])):
            self._send(CLOCK_LANE, "", message, int(self._pulse))
        self._announcement, self._pulse = [], self._pulse + PULSE

    def _step(self, tick: int, late: float) -> None:
        self._done = max(self._done, tick)
        for number, lane in self.lanes.items():
            if lane.swap == tick:
                self.release(tick, number)
                lane.take_over(tick)
            while lane.loop and lane.next == tick:
                _, message, length = lane.loop.events[lane.sent % len(lane.loop.events)]
                lane.sent += 1
                if not isinstance(message, bytes):
                    self.clock.set_tempo(self.clock.timeline.time_of(tick), message)
                elif not lane.muted and (not length or late < TOO_LATE + max(self.latency, 0)):
                    self._play(number, lane.loop.port, message, tick, length)
                    self.lateness.append(late)

    def _play(self, lane: int, port: str, message: bytes, tick: int, length: int) -> None:
        if end := ending(message):
            if length and (port, end) in self._held:  # synths that count note-ons need as many note-offs
                self._end((port, end), tick)
            self._held[port, end] = _Held(tick + length if length else math.inf, lane)
        self._send(lane, port, message, tick)
