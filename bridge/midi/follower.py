"""Following MIDI clock: its phase as well as its tempo, and not its jitter."""

import math
from collections import deque
from collections.abc import Sequence

from bridge.midi.clock import Clock
from bridge.midi.messages import CLOCK, CONTINUE, FASTEST, PULSE, SLOWEST, SONG_POSITION, START, STOP, Heard, Timeline
from evo.errors import UserError

WINDOWS = (6, 12, 18, 24, 36, 48, 72, 96, 144, 192)  # pulses
CONFIDENCE = 2.5  # standard errors
SILENCE = 0.3  # seconds with no pulse, which even the slowest tempo does not leave


def fit(times: Sequence[float], noise: float) -> tuple[float, float]:
    """When the latest pulse was meant, and the time between pulses, from their times with the latest first.

    A line is fitted to the longest window that agrees with all the shorter ones (Goldenshluger and Nemirovski's
    intersection of confidence intervals). So a steady tempo is averaged over two bars, and a changing one over less.
    """
    total = moment = 0.0
    low, high, best = -math.inf, math.inf, (times[0], 0.0)
    for count, time in enumerate(times, 1):
        total += time - times[0]
        moment += (time - times[0]) * (count - 1)
        if count in WINDOWS or count == len(times):
            period = (total * (count - 1) / 2 - moment) * 12 / (count**3 - count)
            meant = total / count + period * (count - 1) / 2
            margin = CONFIDENCE * noise * math.sqrt((4 * count - 2) / (count * count + count))
            low, high = max(low, meant - margin), min(high, meant + margin)
            if low > high:
                break
            best = times[0] + meant, period
    return best


class MidiClock(Clock):
    """If pulses cease with no Stop, as when a cable is pulled, it runs on at their last tempo."""

    attention = 0.002

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._source = ""
        self._heard_at = -math.inf
        self._silent = True
        self._times: deque[float] = deque(maxlen=WINDOWS[-1])
        self._bends: deque[float] = deque(maxlen=96)  # by how much each gap between pulses differs from the last
        self._doubted: float | None = None
        self._next = 0  # the tick of the next pulse
        self._rolling = False  # the leader's transport, which may run while we are stopped
        self._starting = False

    def __str__(self) -> str:
        if self._silent:
            return "MIDI clock lost, so running on at its last tempo" if self.running else "waiting for MIDI clock"
        return f"MIDI clock from {self._source}" + ", waiting for it to start" * (not self._rolling)

    def play(self, when: float, tick: int) -> None:
        """Only the leader knows where the song is, so this joins it, or waits for it."""
        if self._rolling and not self._starting:
            self.resume(self.timeline, when)

    def resume(self, timeline: Timeline, now: float) -> None:
        super().resume(timeline, now)
        self._rolling = True

    def set_tempo(self, when: float, bpm: float) -> None:
        raise UserError("the tempo follows MIDI clock. Change it where that comes from, or sync to the internal clock.")

    def update(self, now: float) -> None:
        self._silent = now - self._heard_at > SILENCE

    def hear(self, heard: Heard) -> None:
        """Where several inputs send clock, the last to start is followed."""
        kind = heard.message[0]
        if heard.port != self._source:
            if kind in (CLOCK, STOP) and (self._rolling or heard.time - self._heard_at <= SILENCE) and self._source:
                return
            self._source = heard.port
            self._times.clear()
        if kind == CLOCK:
            self._pulse(heard.time)
        elif kind == STOP:
            self._rolling = self._starting = self.running = False
        elif kind in (START, CONTINUE):
            self._next *= kind == CONTINUE
            self._rolling = self._starting = True
            self.running = False
        elif kind == SONG_POSITION and len(heard.message) == 3:
            position = heard.message[2] << 7 | heard.message[1]
            in_pulses = heard.port.lower().startswith("ardour") and position % 24 == 0  # Ardour 7's, always on a beat
            self._next = position * PULSE * (1 if in_pulses else 6)
            self._starting = self._rolling and (self._starting or self.running)

    def _pulse(self, time: float) -> None:
        if self._starting or time - self._heard_at > SILENCE:  # pulses may have begun afresh, out of step with the old
            self._times.clear()
            if self._rolling and not self._starting:
                self._next = round(self.timeline.tick_at(time) / PULSE) * PULSE
        self._heard_at, self._silent = time, False
        meant, period = self._smoothed(time)
        bpm = min(max(60 / (24 * period), SLOWEST), FASTEST) if period > 0 else self.timeline.bpm
        self.timeline = Timeline(meant, self._next, bpm)
        if self._starting:
            self._starting = False
            self._run(self.timeline, self._next)
        self._next += PULSE * self._rolling

    def _smoothed(self, time: float) -> tuple[float, float]:
        """The period is 0 until there are enough pulses to tell."""
        times = self._times
        noise = max(sum(self._bends) / max(len(self._bends), 1) / 2, 1e-5)  # its standard deviation, near enough
        expected = self.timeline.time_of(self.timeline.tick + PULSE)
        stray = len(times) >= WINDOWS[1] and abs(time - expected) > 4 * noise
        if stray and self._doubted is None:  # one pulse that was held up is no change of tempo, but two are
            self._doubted, time = time, expected
        elif stray and self._doubted is not None:
            times[0], self._doubted = self._doubted, time
        else:
            self._doubted = None
        times.appendleft(time)
        if len(times) >= 3:
            self._bends.append(abs(times[0] - 2 * times[1] + times[2]))
        return fit(times, noise) if len(times) >= 4 else (time, 0)
