"""One sample of a target, and what a search is charged for sounding unlike it."""

import math

import numpy as np

from evo.jit import kernel
from evo.sound.losses import Floats, LogSpectralDistance, Loss, LoudnessError
from evo.sound.settings import Settings
from evo.sound.spectrogram import ENERGY_BLOCK, Analysis
from evo.sound.target import Target
from evo.sound.tuning import cents, low_share, tuning_weights
from evo.synths.dx7.penalty import penalty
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
        # Whether tuning and envelope are charged for. The paper's spaces keep the paper's loss.
        self.strict = settings.space == "full" and not synth.slow
        self.lsd, self._full_scale = settings.loss == "lsd", synth.full_scale
        self.levelled = self.strict or not self.lsd  # sounds are compared at equal RMS
        softness = min(self.note.velocity / Settings.velocity, 1) ** 2 if self.strict else 1
        self.audible = synth.audible * softness * self.levelled
        self._quick = self.loss(self.wanted, self.rate, exact=False)
        self.frames = self._quick.frames
        self._tuning = tuning_weights(self.frames.frequencies, sample.key)[: None if sample.pitched else 0]
        self._cents, self._low_share, self._envelope = self._tuning_and_envelope(self.frames.analyse(self.wanted))

    def loss(self, wanted: Audio, rate: int, *, exact: bool) -> Loss:
        if self.lsd:
            return LogSpectralDistance(wanted, rate, None if self.levelled else self._full_scale)
        return LoudnessError(wanted, rate, exact=exact)

    def _tuning_and_envelope(self, sound: Analysis) -> tuple[float, float, Floats]:
        weights = self.frames.weights[: len(sound.power)]
        spectrum, energies = np.einsum("f,fk->k", weights, sound.power), weights * np.einsum("fk->f", sound.power)
        envelope = np.sqrt(energies / (energies.sum() + 1e-20))
        return float(cents(spectrum, self._tuning)), low_share(spectrum, self._tuning), envelope

    def faintness(self, sound: Analysis) -> float:
        return _faintness(sound.energies, self.audible) if self.audible else 0

    def __call__(self, sound: Analysis) -> float:
        error = self._quick(sound)
        if self.strict:
            off, share, envelope = self._tuning_and_envelope(sound)
            cosine = envelope[: len(self._envelope)] @ self._envelope[: len(envelope)]
            error *= 1 + penalty(off - self._cents, share / self._low_share, float(cosine))
        return error + self.faintness(sound) * (3 * error if self.lsd else 1)
