"""A sound made ready to match: trimmed, brought to pitch, and with the note that would play it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import soxr

from evo.errors import UserError
from evo.names import printable
from evo.notes import note_name
from evo.sound.pitch import find_pitch
from evo.sound.recording import SECONDS, Recording, onset
from evo.sound.release import find_hold
from evo.sound.settings import DAW_RATE, HIGHEST_HERTZ
from evo.synths.synth import Audio

SHORTEST = 0.005  # seconds


@dataclass(frozen=True)
class Target:
    name: str
    audio: Audio  # mono at DAW_RATE, from the onset
    key: int
    pitched: bool
    cents: int  # how sharp the recording was
    hold: float
    remarks: tuple[str, ...] = ()
    velocity: int = 0  # if it is not the search's own
    others: tuple["Target", ...] = ()  # more samples of its instrument, for the same voice to match

    @classmethod
    def stored(cls, samples: Iterable[tuple[dict[str, Any], Audio]]) -> "Target":
        """From the facts and the audio of each."""
        first, *others = (cls(audio=audio, **facts) for facts, audio in samples)
        return replace(first, others=tuple(others))

    @property
    def samples(self) -> tuple["Target", ...]:
        return self, *self.others

    @property
    def facts(self) -> dict[str, Any]:
        """What a run file keeps beside the audio."""
        names = "name", "key", "pitched", "cents", "hold", *["velocity"] * bool(self.velocity)
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        note = f"{note_name(self.key)} (MIDI {self.key})"
        pitch = f"{note}, {self.cents:+d} cents" if self.pitched else f"unpitched, played from {note}"
        return f"{self.name}: {pitch}, held for {self.hold:.2f} s" + f", velocity {self.velocity}" * bool(self.velocity)

    def at_rate(self, rate: int) -> Audio:
        return _resample(self.audio, DAW_RATE, rate)


def _resample(audio: Audio, rate: int, new_rate: int) -> Audio:
    resampled: Audio = audio if rate == new_rate else soxr.resample(audio, rate, new_rate)
    return resampled


def _from_onset(recording: Recording, cents: int = 0) -> Audio:
    """Taking more samples of a sharp sound, and playing them at the usual rate, brings it down to pitch."""
    audio = _resample(recording.audio, recording.rate, round(DAW_RATE * 2 ** (cents / 1200)))
    return audio[onset(audio) :] if len(audio) else audio


def _too_high(audio: Audio) -> bool:
    power = abs(np.fft.rfft(audio)) ** 2
    return bool(power[np.fft.rfftfreq(len(audio), 1 / DAW_RATE) > HIGHEST_HERTZ].sum() > 0.9 * power.sum())


def prepare(name: str, recording: Recording, key: int | None = None, hold: float | None = None) -> Target:
    """`key` and `hold` overrule what is found."""
    most = int(SECONDS * DAW_RATE)
    audio = _from_onset(recording)
    if len(audio) < SHORTEST * DAW_RATE:
        raise UserError(f"The sound in {name} lasts under {1000 * SHORTEST:.0f} ms. Choose a longer one.")
    remarks = recording.remarks
    if len(audio) > most + 0.01 * DAW_RATE:
        begin = recording.start + onset(recording.audio) / recording.rate
        remarks += (
            f"Using the first {SECONDS:.0f} s after the onset at {begin:.2f} s; --start or a trim picks another part.",
        )

    peak = float(np.abs(audio).max())
    gain = np.float32(1 / peak if peak > 2 else 1)  # floats that were saved on an integer scale
    pitch = find_pitch(gain * audio[:most], DAW_RATE, key)
    cents = round(pitch.cents)
    audio = gain * _from_onset(recording, cents)[:most]
    if _too_high(audio):
        remarks += (f"Nearly all of it lies above {HIGHEST_HERTZ // 1000} kHz, and only what is below is matched.",)
    if hold is None:
        hold = round(find_hold(audio, DAW_RATE), 3)
    return Target(printable(name), audio, pitch.note, pitch.pitched, cents, hold, remarks)
