"""All that is heard, block by block. Other threads only replace `score` and `audition`, so nothing needs a lock."""

from typing import NamedTuple

from bridge.audio.band import Band
from bridge.audio.messages import Score
from bridge.audio.mixer import LOOKAHEAD, Mixer, Voice
from bridge.audio.rehearsal import Rehearsal
from evo.synths.synth import Audio


class Audition(NamedTuple):
    number: int  # another with the same number is more of the same sound, and carries on from where it is
    audio: Audio


class Monitor:
    def __init__(self, rate: int) -> None:
        self.score = Score()
        self.audition: Audition | None = None
        self.auditions = 0
        self.mixer, self.rehearsal = Mixer(rate), Rehearsal(rate)
        self.band = Band(self.mixer, self.rehearsal.audio)
        self._taken: Audition | None = None
        self._voice: Voice | None = None

    @property
    def busy(self) -> bool:
        """Whether it sounds, or is about to."""
        return self.audition is not self._taken or self.score.playing or self.band.score.playing or self.mixer.sounding

    def _take_audition(self) -> None:
        new, old, voice, frame = self.audition, self._taken, self._voice, self.mixer.frame
        if new is old:
            return
        if voice:
            voice.release(frame)
        if new and old and voice and old.number == new.number:
            self._voice = self.mixer.add(Voice(new.audio, voice.start, rise=frame))
        elif new:
            self._voice = self.mixer.add(Voice(new.audio, frame))
            self.auditions += 1
        self._taken = new

    def block(self, frames: int, heard_at: float) -> Audio:
        self._take_audition()
        self.band.play(self.score, heard_at + LOOKAHEAD / self.mixer.rate, frames)
        return self.mixer.mix(frames)
