"""Sounds in, blocks out. It counts frames, and knows no clock."""

import math
from dataclasses import dataclass

import numpy as np

from bridge.audio.sounds import fade
from evo.synths.synth import Audio

FADE = 0.008  # seconds in which a sound that is cut short dies away
GLIDE = 0.05  # seconds in which the volume can cross its whole range
CEILING = 0.95
LOOKAHEAD = 64  # frames
RECOVERY = 2.0  # nepers a second (17 dB), so that the limiter does not follow a bass note's cycles


@dataclass(eq=False)
class Voice:
    audio: Audio
    start: int  # the frame of its first sample
    rise: float = -math.inf  # the frames at which it begins to fade in
    fall: float = math.inf  # and out

    def release(self, frame: int) -> None:
        self.fall = min(self.fall, frame)


class Limiter:
    """Its output is `LOOKAHEAD` frames late, which gives the gain time to come down smoothly before a peak."""

    def __init__(self, rate: int) -> None:
        self._slope = RECOVERY / rate
        self._held = np.zeros(LOOKAHEAD, np.float32)
        self._cuts = np.zeros(LOOKAHEAD)  # in nepers

    def __call__(self, block: Audio) -> Audio:
        joined = np.concatenate([self._held, block])
        late, self._held = joined[: len(block)], joined[len(block) :]
        sizes = abs(block)
        if sizes.max() <= CEILING and not self._cuts.any():
            return late
        needed = np.log(np.maximum(sizes, CEILING) / CEILING, dtype=float)
        needed += (needed > 0) * self._slope * LOOKAHEAD  # which it will have recovered by when the peak comes out
        recovered = self._slope * np.arange(1, len(block) + 1)
        cuts = np.maximum.accumulate(np.maximum(needed + recovered, self._cuts[-1])) - recovered
        cuts = np.concatenate([self._cuts, cuts])
        self._cuts, sums = cuts[len(block) :], np.cumsum(cuts)
        late *= np.exp((sums[: len(block)] - sums[LOOKAHEAD:]) / LOOKAHEAD)
        return late


class Mixer:
    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.frame = 0  # the first of the next block
        self.volume = self._gain = 1.0
        self._voices: list[Voice] = []
        self._limiter = Limiter(rate)
        self._fade = round(FADE * rate)
        self._quiet_from = 0

    @property
    def sounding(self) -> bool:
        return bool(self._voices) or self.frame < self._quiet_from

    def add(self, voice: Voice) -> Voice:
        if not self.sounding:
            self._gain = self.volume
        self._voices.append(voice)
        return voice

    def end_of(self, voice: Voice) -> int:
        return int(min(voice.start + len(voice.audio), voice.fall + self._fade))

    def _share(self, voice: Voice, first: int, last: int) -> Audio:
        audio = voice.audio[first - voice.start : last - voice.start]
        if last > voice.fall:
            audio = audio * self._fading(first - voice.fall, len(audio))
        if first < voice.rise + self._fade:
            audio = audio * (1 - self._fading(first - voice.rise, len(audio)))
        return audio

    def _fading(self, since: float, frames: int) -> Audio:
        return fade((np.arange(frames, dtype=np.float32) + since) / self._fade)

    def _at_volume(self, block: Audio) -> Audio:
        if self._gain == (volume := self.volume):
            return block * np.float32(volume)
        reach = np.arange(1, len(block) + 1) / (GLIDE * self.rate)
        gains = np.clip(volume, self._gain - reach, self._gain + reach)
        self._gain = float(gains[-1])
        return np.asarray(block * gains, np.float32)

    def mix(self, frames: int) -> Audio:
        start, self.frame = self.frame, self.frame + frames
        block = np.zeros(frames, np.float32)
        for voice in self._voices:
            first, last = max(voice.start, start), min(self.end_of(voice), self.frame)
            if first < last:
                block[first - start : last - start] += self._share(voice, first, last)
            self._quiet_from = self.frame + LOOKAHEAD
        self._voices = [voice for voice in self._voices if self.end_of(voice) > self.frame]
        return self._at_volume(self._limiter(block))
