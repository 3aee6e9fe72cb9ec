"""Measures of what a musician needs from a match, apart from a low error."""

from collections.abc import Sequence
from pathlib import Path

import librosa
import numpy as np
from matplotlib.figure import Figure

from evo.notes import note_hertz
from evo.sound.match import Match
from evo.sound.pitch import find_pitch
from evo.sound.results import Results
from evo.sound.settings import DAW_RATE
from evo.sound.target import Target
from evo.synths.dx7 import reference
from evo.synths.synth import Audio, Note, Patches


def _play(patch: Patches, key: int, velocity: int = 80, hold: float = 1.5, seconds: float = 2) -> Audio:
    return next(reference.render(patch[None], Note(key, velocity, hold), DAW_RATE, int(seconds * DAW_RATE)))


def _cents_off(audio: Audio, key: int) -> float:
    """From the key, in any octave. A sound with no pitch is as far off as can be."""
    pitch = find_pitch(audio, DAW_RATE)
    return abs((100 * (pitch.note - key) + pitch.cents + 600) % 1200 - 600) if pitch.pitched else 600.0


def _harmonics(audio: Audio, key: int) -> np.ndarray:
    """The shares of the amplitude in bands a harmonic wide, up to the sixteenth, and in all above."""
    power, hertz = abs(np.fft.rfft(audio)) ** 2, np.fft.rfftfreq(len(audio), 1 / DAW_RATE)
    bands = np.sqrt(np.bincount(np.rint(hertz / note_hertz(key)).astype(int).clip(1, 17), power, 18))
    return bands / bands.sum()


def _folded(patch: Patches, key: int) -> float:
    """The share of the power that is aliasing: what moves when the rate does."""
    spectra = []
    for rate in (DAW_RATE, 48000):
        audio = next(reference.render(patch[None], Note(key, 80, 1), rate, rate))
        power = (abs(np.fft.rfft(audio * np.hanning(rate)))[:16000] ** 2).reshape(-1, 100).sum(axis=1)
        spectra.append(power / power.sum())
    return float(abs(spectra[0] - spectra[1]).sum() / 2)


def playability(target: Target, patch: Patches) -> dict[str, float]:
    """The worst of each over two octaves either way, within the piano's range."""
    keys = [key for key in range(target.key - 24, target.key + 25, 12) if 21 <= key <= 108]
    notes, home = {key: _play(patch, key) for key in keys}, _play(patch, target.key)
    ending = np.flatnonzero(abs(_play(patch, target.key, hold=0.5, seconds=15)) > 1e-3 * abs(home).max())[-1]
    return {
        "Cents off": max(_cents_off(audio, key) for key, audio in notes.items()) if target.pitched else np.nan,
        "Level, dB": max(abs(20 * np.log10(audio.std() / home.std())) for audio in notes.values()).item(),
        "Harmonics moved": max(
            float(abs(_harmonics(audio, key) - _harmonics(home, target.key)).sum() / 2) for key, audio in notes.items()
        ),
        "Aliasing": _folded(patch, keys[-1]),
        "Velocity, dB": float(20 * np.log10(_play(patch, target.key, 127).std() / _play(patch, target.key, 20).std())),
        "Tail, s": max(ending / DAW_RATE - 0.5, 0.0),
        "Peak": float(abs(_play(patch, target.key, hold=target.hold, seconds=4)).max()),
    }


def _envelope(audio: Audio) -> np.ndarray:
    levels = librosa.feature.rms(y=audio, frame_length=4096, hop_length=2048)[0]
    return levels / np.linalg.norm(levels)


def browsing(match: Match, results: Results) -> dict[str, float]:
    """Of the worse half of the map: the shares within 20 cents, and with an envelope at a cosine of 0.9."""
    target, far = match.target, results.elites.genomes[len(results.elites) // 2 :: 4]
    notes = list(map(match.scorer.play, far))
    outlines = match.scorer.confirm(results.selection.genomes)[1]
    gaps = 2 * abs(outlines[:, None] - outlines).sum(axis=2) / (outlines[:, None] + outlines).sum(axis=2)
    return {
        "Coverage": results.metrics.coverage,
        "Far cells in tune": float(np.mean([_cents_off(audio, target.key) < 20 for audio in notes])),
        "With its envelope": float(np.mean([_envelope(audio) @ _envelope(target.audio) > 0.9 for audio in notes])),
        "Bank's least gap": float(gaps[np.triu_indices(len(gaps), 1)].min()),
    }


def spectrograms(pairs: Sequence[tuple[float, str, Audio, Audio]], path: Path) -> None:
    figure = Figure((12, 2.2 * len(pairs)), layout="tight")
    for (error, name, *sounds), panels in zip(pairs, figure.subplots(len(pairs), 2, squeeze=False), strict=True):
        bands = [librosa.feature.melspectrogram(y=audio, sr=DAW_RATE, n_fft=4096, fmax=16000) for audio in sounds]
        for panel, power, title in zip(panels, bands, (name, f"error {error:.3f}"), strict=True):
            panel.imshow(
                librosa.power_to_db(power, ref=bands[0].max()), vmin=-60, vmax=0, origin="lower", aspect="auto"
            )
            panel.set(title=title, xticks=[], yticks=[])
    figure.savefig(path, dpi=80)
