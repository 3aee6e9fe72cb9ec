"""One recording from an audio input."""

from typing import Any

import numpy as np

from bridge.audio import devices
from bridge.audio.messages import LONGEST_RECORDING
from evo.errors import UserError
from evo.synths.synth import Audio

METER = 0.1  # seconds that the level looks back over


class Recorder:
    def __init__(self, name: str) -> None:
        inputs = devices.inputs()
        if not inputs:
            raise UserError("There is no audio input. Plug one in and start Ecotone again, or choose a file.")
        if name and name not in inputs:
            raise UserError(f"There is no audio input {name!r}. Choose one of: {', '.join(inputs)}.")
        device = inputs[name or next(iter(inputs))]
        self._rate = round(device["default_samplerate"])
        self._tape, self._length = np.zeros(LONGEST_RECORDING * self._rate, np.float32), 0
        with devices.explained(device):
            channels = min(device["max_input_channels"], 2)
            self._stream = devices.portaudio().InputStream(
                self._rate, device=device["index"], channels=channels, callback=self._keep
            )
            self._stream.start()

    def _keep(self, channels: Audio, frames: int, *_: Any) -> None:
        room = self._tape[self._length : self._length + frames]
        room[:] = channels[: len(room)].mean(axis=1)
        self._length += len(room)
        if self._length == len(self._tape):
            raise devices.portaudio().CallbackStop

    @property
    def running(self) -> bool:
        return bool(self._stream.active)

    @property
    def level(self) -> float:
        latest = self._tape[: self._length][-round(METER * self._rate) :]
        return min(float(abs(latest).max(initial=0)), 1) if self.running else 0

    def finish(self) -> tuple[Audio, int]:
        self._stream.stop()
        self._stream.close()
        return self._tape[: self._length], self._rate
