"""Which note a sound plays, and how far out of tune it is: its partials vote for a fundamental."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evo.notes import note_hertz

Floats = NDArray[np.floating]

LOWEST, MIDDLE_C, HIGHEST = 21, 60, 108
FRAME_SECONDS = 0.185  # parts the harmonics of the lowest note, and spans a cycle of vibrato
MOST_PARTIALS = 40
PITCHED_SHARE = 0.2  # of the power must stand clear of the noise, on harmonics


@dataclass(frozen=True)
class Pitch:
    """A MIDI note, and how many cents sharp of it the sound is."""

    note: int
    cents: float
    pitched: bool


def find_pitch(audio: NDArray[np.float32], rate: int, note: int | None = None) -> Pitch:
    """The pitch of mono audio. A given `note` is kept; its tuning is 0 unless the sound plays it in some octave."""
    hertz, magnitudes, lobe = _spectra(audio, rate)
    # Averaging magnitudes, not powers, favours what rings on over the thump of the attack.
    power = magnitudes.mean(axis=0) ** 2
    partials, powers = _partials(hertz, power, lobe)
    fundamental = _fundamental(partials, powers)
    if powers @ _fit(partials / fundamental) <= PITCHED_SHARE * power.sum():
        return Pitch(_resonance(hertz, power, lobe) if note is None else note, 0.0, pitched=False)
    exact = 69 + 12 * float(np.log2(_tuned(fundamental, hertz, magnitudes, lobe) / note_hertz(69)))
    note = round(exact) if note is None else note
    cents = 100 * ((exact - note + 6) % 12 - 6)
    # A sound near a quarter tone may fairly be named by either neighbour.
    return Pitch(note, min(max(cents, -50.0), 50.0) if abs(cents) < 60 else 0.0, pitched=True)


def partials_of(audio: NDArray[np.float32], rate: int) -> tuple[Floats, Floats]:
    """The frequency and power of each."""
    hertz, magnitudes, lobe = _spectra(audio, rate)
    return _partials(hertz, magnitudes.mean(axis=0) ** 2, lobe)


def _spectra(audio: NDArray[np.float32], rate: int) -> tuple[Floats, Floats, float]:
    """Frequencies, their magnitudes in each frame, and the hertz by which the window spreads a sine to either side."""
    frame = round(FRAME_SECONDS * rate)
    size = min(len(audio), frame)
    lead = size // 4 if len(audio) > size else 0  # or the window would hide a brief sound
    frames = sliding_window_view(np.pad(audio / np.abs(audio).max(), (lead, 0)), size)[:: frame // 4]
    window = np.hanning(size).astype(np.float32)
    frames = (frames - np.average(frames, axis=1, weights=window, keepdims=True)) * window
    points = 2 << frame.bit_length()
    return np.fft.rfftfreq(points, 1 / rate), np.abs(scipy.fft.rfft(frames, points)), 2 * rate / size


def _band(hertz: Floats, centre: float, reach: float) -> slice:
    return slice(*np.searchsorted(hertz, [centre - reach, centre + reach]))


def _partials(hertz: Floats, power: Floats, lobe: float) -> tuple[Floats, Floats]:
    """Frequency of each strong peak, and the power by which it stands clear of the noise around it."""
    peaks = power * ((power >= np.roll(power, 1)) & (power >= np.roll(power, -1)) & (hertz > max(24, lobe)))
    found = []
    for _ in range(MOST_PARTIALS):
        if peaks.max() <= 1e-5 * power.max():
            break
        centre = hertz[peaks.argmax()]
        reach = max(lobe, 0.03 * centre)  # vibrato and chorus split a partial: take it whole
        band = _band(hertz, centre, reach)
        noise = np.quantile(power[_band(hertz, centre, max(4 * lobe, 0.2 * centre))], 0.3)
        own = np.minimum(power[band], peaks.max())  # anything higher is the skirt of a stronger neighbour
        clear = np.maximum(np.sqrt(own) - 3 * np.sqrt(noise), 0) ** 2
        if clear.any():
            found.append((np.average(hertz[band], weights=clear), clear.sum()))
        peaks[_band(hertz, centre, 1.5 * reach)] = 0
    partials, powers = np.reshape(found, (-1, 2)).T
    return partials, powers


def _harmonic(ratios: Floats) -> Floats:
    return np.maximum(ratios.round(), 1)


def _fit(ratios: Floats) -> Floats:
    """1 on a harmonic, 0 between two. Higher ones get more room, for stiff strings."""
    return np.exp(-0.5 * ((ratios - _harmonic(ratios)) / (0.045 * np.sqrt(_harmonic(ratios)))) ** 2)


def _fundamental(partials: Floats, powers: Floats) -> float:
    """Partials vote, by loudness, for the pitches they are harmonics of and against those above them."""
    candidates = note_hertz(LOWEST) * 2 ** (np.arange(-0.5, HIGHEST - LOWEST + 0.5, 0.05) / 12)
    ratios = partials / candidates[:, None]
    support = _fit(ratios) / np.sqrt(_harmonic(ratios))  # high harmonics count less, or subharmonics would tie
    votes = support - 0.5 * (ratios < 0.75)
    winner = float(candidates[np.argmax(votes @ powers**0.3)])
    return 2 * winner if _is_sub_octave(partials / winner, powers) else winner


def _is_sub_octave(ratios: Floats, powers: Floats) -> bool:
    """A lone sine under a stronger tone is a sub-oscillator: a true fundamental has odd harmonics too."""
    harmonics, on_them = _harmonic(ratios), powers * _fit(ratios)
    odd = on_them[(harmonics > 1) & (harmonics % 2 == 1)].sum()
    return bool(on_them[harmonics == 1].sum() < on_them[harmonics == 2].sum() and odd < 1e-3 * powers.sum())


def _peaks(hertz: Floats, magnitudes: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """The frequencies and powers of each frame's strong peaks. `librosa.piptrack` takes over a second to import."""
    roots = np.sqrt(np.sqrt(magnitudes))  # on this scale a Hann window's peak is a parabola
    before, at, after = roots[:, :-2], roots[:, 1:-1], roots[:, 2:]
    strong = (at > roots.max(axis=1, keepdims=True) / 2) & (low <= hertz[1:-1]) & (hertz[1:-1] < high)
    frames, bins = np.nonzero(strong & (at > before) & (at >= after))
    rise, fall = at[frames, bins] - before[frames, bins], at[frames, bins] - after[frames, bins]
    shift = (rise - fall) / (2 * (rise + fall))
    return (bins + 1 + shift) * hertz[1], (at[frames, bins] + (rise - fall) * shift / 4) ** 8


def _tuned(fundamental: float, hertz: Floats, magnitudes: Floats, lobe: float) -> float:
    """The mean over time of the peaks near the harmonics, chiefly the low ones, which averages vibrato."""
    magnitudes = magnitudes[len(magnitudes) > 2 :]  # the first frame has the attack in it, which pulls low peaks
    hertz, power = _peaks(hertz, magnitudes, fundamental / 2, 16 * fundamental)
    for _ in range(4):
        harmonic = _harmonic(hertz / fundamental)
        near = np.abs(hertz - harmonic * fundamental) < np.minimum(np.maximum(0.07 * hertz, lobe), 0.4 * fundamental)
        if near.any():
            fundamental = float(np.average(hertz / harmonic, weights=near * power / harmonic**3))
    return fundamental


def _resonance(hertz: Floats, power: Floats, lobe: float) -> int:
    """The note of the hump in a drum's spectrum, or middle C if there is none."""
    centres = list(map(note_hertz, range(LOWEST, HIGHEST + 1)))
    humps = np.array([power[_band(hertz, centre, max(lobe / 2, centre / 6))].mean() for centre in centres])
    centre = centres[humps.argmax()]
    below, above = power[hertz < centre / 2].mean(), power[_band(hertz, 5 * centre, 2 * centre)].mean()
    return LOWEST + int(humps.argmax()) if humps.max() > max(2 * below, 30 * above) else MIDDLE_C
