"""What a target calls for in a voice: vibrato, tremolo, a glide, and how to end."""

import math

import numpy as np
from numpy.typing import NDArray

from evo.notes import note_hertz
from evo.sound.losses import MelLoudness
from evo.sound.pitch import partials_of
from evo.sound.settings import DAW_RATE
from evo.sound.spectrogram import Frames
from evo.sound.target import Target
from evo.sound.tuning import cents, tuning_weights
from evo.synths.synth import Traits

Floats = NDArray[np.floating]

HOP = 441  # samples: a hundredth of a second
FRAME_RATE = DAW_RATE // HOP
ATTACK = 10  # frames, which say nothing of how a sound goes on
FADED_DB = 30
USUAL_RELEASE = 200  # dB a second
VIBRATO, TREMOLO = (3, 10), (2, 20)  # Hz
LEAST_VIBRATO, LEAST_GLIDE = 5, 25  # cents
LEAST_TREMOLO, LEAST_BEATS = 0.1, 0.07  # of the loudness
TICKETS = 256  # that a target's partials share, by strength


def _wavering(curves: Floats, degree: int) -> Floats:
    """What is left of each when its trend is taken away."""
    trends = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(curves)), degree)
    return np.asarray(curves - trends @ np.linalg.lstsq(trends, curves)[0])


def _wobble(curve: Floats, low: float, high: float, share: float) -> tuple[float, float]:
    """The rate and depth of a regular swing that makes up such a share of all the wavering, or zeros."""
    seconds, window = len(curve) / FRAME_RATE, np.sqrt(np.hanning(len(curve)))
    if seconds * high < 4:
        return 0, 0
    wavering = _wavering(curve, degree=2 + int(1.5 * seconds))
    hertz = np.fft.rfftfreq(4096, 1 / FRAME_RATE)
    power = abs(np.fft.rfft(wavering * window, 4096)) ** 2 / (window @ window) / len(hertz)
    rate = float(hertz[power.argmax()])
    own = power[abs(hertz - rate) < max(0.12 * rate, 1 / seconds)].sum()
    regular = max(low, 3 / seconds) <= rate <= high and own >= share * power.sum()
    return (rate, math.sqrt(2 * own)) if regular else (0, 0)


def _beats(bands: Floats) -> bool:
    """Whether bands of loudness, [frame, band], swell and sink by much, and each in a pattern that repeats."""
    if len(bands) < FRAME_RATE:
        return False
    swell = _wavering(bands, degree=4)
    echoes = np.fft.irfft(np.square(abs(np.fft.rfft(swell, 2 * len(swell), axis=0))), axis=0)[: 2 * len(swell) // 3]
    again = (echoes * (np.minimum.accumulate(echoes) < 0)).max(axis=0)  # once each has swung the other way
    return bool(abs(swell).sum() >= LEAST_BEATS * bands.sum() and again.sum() >= 0.3 * echoes[0].sum())


def _ratios(target: Target) -> tuple[float, ...]:
    """Its partials, of which the loud are listed more often."""
    hertz, powers = partials_of(target.audio, DAW_RATE)
    if not len(hertz):
        return (1,)
    ratios, shares = hertz / note_hertz(target.key), np.cumsum(powers**0.25) / np.sum(powers**0.25)
    ratios = np.where(abs(ratios - ratios.round()) < 0.004 * ratios, ratios.round(), ratios)
    return tuple(ratios[shares.searchsorted(np.arange(TICKETS) / TICKETS)].tolist())


def traits_of(target: Target, velocity: int) -> Traits:
    """Of the first sample, but for the keys and velocities of all."""
    size, count = min(2 * round(3 * DAW_RATE / note_hertz(target.key)), 16384), 1 + len(target.audio) // HOP
    frames = Frames.at(np.arange(count) * HOP, DAW_RATE, max(1 << size.bit_length(), 512))
    sound = frames.analyse(target.audio)
    energy = sound.power.sum(axis=1)
    peak, faded = int(energy.argmax()), int(np.flatnonzero(energy >= energy.max() / 10 ** (FADED_DB / 10))[-1])
    held = min(round(target.hold * FRAME_RATE), count - 1)
    steady = slice(ATTACK, min(held, faded))

    pitch = cents(sound.power, tuning_weights(frames.frequencies, target.key)).clip(-300, 300) * target.pitched
    vibrato, depth = _wobble(pitch[steady], *VIBRATO, share=0.5)
    bands = MelLoudness(target.audio, frames, bands=48)(sound)
    loudness = bands.sum(axis=1)
    tremolo, swing = _wobble(np.log(loudness[steady] + 1e-3 * loudness.max()), *TREMOLO, share=0.35)
    start = pitch[2:8]

    fades = faded < held - 2
    falling = FADED_DB * FRAME_RATE / max(faded - peak, 1) if fades else USUAL_RELEASE
    released = any(sample.hold < len(sample.audio) / DAW_RATE - 0.01 for sample in target.samples)
    return Traits(
        keys=tuple(sample.key for sample in target.samples),
        velocities=tuple(sample.velocity or velocity for sample in target.samples),
        pitched=target.pitched,
        partials=_ratios(target),
        vibrato=vibrato if depth >= LEAST_VIBRATO else 0,
        vibrato_cents=depth if depth >= LEAST_VIBRATO else 0,
        tremolo=tremolo if swing >= LEAST_TREMOLO else 0,
        beats=_beats(bands[steady]),
        glides=bool(len(start) and abs(np.median(start)) >= LEAST_GLIDE + depth),
        fades=fades,
        release=0 if released else falling,
    )
