"""One sample of a target, and what a search is charged for sounding unlike it."""

import math

from evo.jit import kernel
from evo.sound.losses import Floats, LogSpectralDistance, Loss, LoudnessError
from evo.sound.settings import Settings
from evo.sound.spectrogram import ENERGY_BLOCK, Analysis
from evo.sound.target import Target
from evo.sound.tuning import cents, tuning_weights
from evo.synths.dx7.glimpse import out_of_tune
from evo.synths.synth import Audio, Note, Synth


@kernel
def _faintness(energies: Floats, audible: float) -> float:
    """From 0 for a sound whose RMS reaches `audible`, to 1 for silence."""
    loudest = 0.0
    for block in range(len(energies)):
        loudest = max(loudest, energies[block])
    return max(1 - math.sqrt(loudest / ENERGY_BLOCK) / audible, 0)


class Comparison:
    """The loss ignores level and hardly hears a few cents, so a search would drift to voices that no one can play."""

    def __init__(self, sample: Target, settings: Settings, synth: Synth) -> None:
        self.note = Note(sample.key, sample.velocity or settings.velocity, sample.hold)
        self.sample, self.rate, self.wanted = sample, settings.rate, sample.at_rate(settings.rate)
        self.own_space = own_space = settings.space == "full" and not synth.dear
        self.lsd, self.keeps_tune = settings.loss == "lsd", own_space and sample.pitched
        self.levelled, self._full_scale = own_space or not self.lsd, synth.full_scale
        touch = min(self.note.velocity / Settings.velocity, 1) ** 2 if own_space else 1
        self.audible = synth.audible * touch * self.levelled
        self._quick = self.loss(self.wanted, self.rate, exact=False)
        self.frames = self._quick.frames
        self._tuning = tuning_weights(self.frames.frequencies, sample.key)
        self._cents = self._cents_of(self.frames.analyse(self.wanted))

    def loss(self, wanted: Audio, rate: int, *, exact: bool) -> Loss:
        if self.lsd:
            return LogSpectralDistance(wanted, rate, None if self.levelled else self._full_scale)
        return LoudnessError(wanted, rate, exact=exact)

    def _cents_of(self, sound: Analysis) -> float:
        power = sound.power[:, : len(self._tuning)]
        return float(cents(self.frames.weights[: len(power)] @ power, self._tuning))

    def faintness(self, sound: Analysis) -> float:
        return _faintness(sound.energies, self.audible) if self.audible else 0

    def __call__(self, sound: Analysis) -> float:
        error = self._quick(sound)
        if self.keeps_tune:
            error *= 1 + out_of_tune(self._cents_of(sound) - self._cents)
        return error + self.faintness(sound) * (3 * error if self.lsd else 1)
