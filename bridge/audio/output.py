"""The stream to the device, and when each of its frames is heard."""

import math
import time
from typing import Any

import numpy as np

from bridge.audio import devices
from bridge.audio.mixer import LOOKAHEAD
from bridge.audio.monitor import Monitor
from bridge.priority import hurry
from evo.errors import UserError
from evo.names import printable

LATENCY = 0.015  # seconds, asked of systems that let us choose
MEMORY = 0.25  # seconds
STALLED = 8  # seconds with no call from the device. JACK may wait 5 for another program.


class FrameClock:
    """A device calls late, by varying amounts, but never early. So the earliest of its recent calls tells its time."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._older = self._newer = math.inf  # the time of frame 0, by each of two spells of calls
        self._spell_ends = -math.inf

    def time_of(self, frame: int, called_at: float) -> float:
        if called_at > self._spell_ends:  # it forgets, since a device drifts, and loses time in an underrun
            self._older, self._newer, self._spell_ends = self._newer, math.inf, called_at + MEMORY
        self._newer = min(self._newer, called_at - frame / self._rate)
        return min(self._older, self._newer) + frame / self._rate


class Output:
    def __init__(self, device: devices.Device) -> None:
        self.name = printable(device["name"])
        self.rate: int = round(device["default_samplerate"])
        self.monitor = Monitor(self.rate)
        self._clock: FrameClock | None = None
        self.underruns = self.auditions = 0
        self.handed_at, self._called_at = 0.0, time.perf_counter()
        with devices.explained(device):
            self._stream = devices.portaudio().RawOutputStream(
                self.rate,
                device=device["index"],
                channels=min(device["max_output_channels"], 2),
                latency=LATENCY,
                callback=self._fill,
            )
            self._delay: float = self._stream.latency
            self._stream.start()

    @classmethod
    def default(cls) -> "Output":
        problems = []
        for device in devices.defaults("output"):
            try:
                return cls(device)
            except UserError as problem:
                problems.append(problem)
        raise problems[0] if problems else UserError("There is no audio device, so no sound. Plug one in to hear it.")

    def _fill(self, buffer: Any, frames: int, _: Any, flags: Any) -> None:
        """It idles with the stream running, since a stop would undo JACK's connections and delay the next note."""
        monitor, self._called_at = self.monitor, time.perf_counter()
        if not monitor.busy:
            buffer[:], self._clock = bytes(len(buffer)), None
            return
        if not self._clock:
            self._clock = FrameClock(self.rate)
            hurry()
        self.underruns += flags.output_underflow
        block = monitor.block(frames, self._clock.time_of(monitor.mixer.frame, self._called_at) + self._delay)
        np.frombuffer(buffer, np.float32).reshape(frames, -1)[:] = block[:, None]
        if monitor.auditions != self.auditions:
            self.handed_at, self.auditions = time.perf_counter(), monitor.auditions

    @property
    def latency(self) -> float:
        return self._delay + LOOKAHEAD / self.rate

    @property
    def gone(self) -> bool:
        return not self._stream.active or time.perf_counter() - self._called_at > STALLED

    def close(self) -> None:
        self._stream.stop()
        self._stream.close()
