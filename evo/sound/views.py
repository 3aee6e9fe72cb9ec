"""Choosing the frames of a target at which voices are glimpsed."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evo.lanes import LANES
from evo.sound.comparison import Comparison
from evo.sound.losses import LOUDNESS_FLOOR, LSD_FLOOR, LSD_SIZE, LSD_TOP, band_edges, mel_filters
from evo.sound.settings import DAW_RATE
from evo.sound.spectrogram import ENERGY_BLOCK, Frames
from evo.sound.tuning import cents, low_share, tuning_weights
from evo.synths.dx7 import glimpse
from evo.synths.dx7.tables import BLOCK

Floats = NDArray[np.floating]

# Frames are spent where the sound is loud, where it changes, early on, and everywhere.
ATTENTION = 0.5, 0.2, 0.15, 0.15


class ViewCutter:
    """A sample's whole spectrogram at one resolution, from which views are cut. `size` is at DAW_RATE."""

    def __init__(self, sample: Comparison, size: int, bands: int) -> None:
        size = min(max(1 << round(math.log2(size * sample.rate / DAW_RATE)), glimpse.SMALLEST), glimpse.LARGEST)
        self._sample, self._hop = sample, max(size // 4, 2 * BLOCK)
        self._frames = Frames.at(np.arange(1 + len(sample.wanted) // self._hop) * self._hop, sample.rate, size)
        sound, hertz = self._frames.analyse(sample.wanted), self._frames.frequencies[:-1]
        self._power = np.pad(sound.power[:, :-1], ((0, len(self._frames.starts) - len(sound.power)), (0, 0)))
        self._power[:, : glimpse.LOWEST_BIN] = 0
        self._faint = float(sound.energies.max()) / ENERGY_BLOCK / sample.audible**2 if sample.audible else math.inf
        self._tuning = tuning_weights(hertz, sample.note.key)[: None if sample.sample.pitched else 0]
        self._gains: Floats
        if sample.lsd:
            bins = np.flatnonzero(hertz <= LSD_TOP)[glimpse.LOWEST_BIN :]
            self._edges = np.column_stack([bins, bins + 1]).astype(np.uint64)
            self._gains = np.ones(len(bins), np.float32)
            self._floor = LSD_FLOOR * (size / LSD_SIZE) ** 2
            self._levels = 10 * np.log10(self._power[:, bins] + self._floor)
            self._mass = (self._levels - 10 * math.log10(self._floor)).sum(axis=1)
        else:
            filters = mel_filters(hertz, bands) * (np.arange(len(hertz)) >= glimpse.LOWEST_BIN)
            filters = filters[filters.any(axis=1)]
            self._edges, self._gains = band_edges(filters), filters[filters > 0]
            banded = np.einsum("fk,bk->fb", self._power, filters)
            self._floor = LOUDNESS_FLOOR * float(banded.max()) + 1e-30
            self._levels = (banded + self._floor) ** 0.25
            self._mass = (self._levels - self._floor**0.25).clip(0).sum(axis=1)

    def _borders(self, spans: int) -> Floats:
        """In frames, of spans that deserve equal attention."""
        mass, rate = self._mass, self._sample.rate
        reach = max(round(0.03 * rate / self._hop), 1)
        around = np.pad(mass, reach, mode="edge")
        early = 1 / (np.arange(len(mass)) * self._hop / rate + 0.08)
        claims = mass, abs(around[2 * reach :] - around[: -2 * reach]), early, np.ones(len(mass))
        attention = np.cumsum(np.dot(ATTENTION, [claim / (claim.sum() + 1e-30) for claim in claims]))
        return np.interp(np.linspace(0, attention[-1], spans + 1), [0, *attention], np.arange(len(mass) + 1))

    def views(self, count: int, *, smooth: bool) -> Iterator[NDArray[np.void]]:
        """Each spans the sound, and their errors add up to about the whole error.

        If `smooth`, a frame stands for the middle of those around it, and not for its own accidents.
        """
        borders, sample = self._borders(count * LANES), self._sample
        weights = np.diff(borders)
        middles = (borders[:-1] + weights / 2).astype(np.intp)
        reaches = np.minimum(middles - borders[:-1], borders[1:] - 1 - middles).clip(0).astype(np.intp) * smooth
        spans = [slice(middle - reach, middle + reach + 1) for middle, reach in zip(middles, reaches, strict=True)]
        wanted = np.array([np.median(self._levels[span], axis=0) for span in spans])
        spectra = np.array([self._power[span].mean(axis=0) for span in spans])
        weights /= weights.sum() if sample.lsd else weights @ self._mass[middles] + 1e-30
        for number in range(count):
            own = np.arange(LANES) * count + (number + np.arange(LANES)) % count
            spectrum = weights[own] @ spectra[own]
            yield glimpse.view(
                sample.note,
                sample.rate,
                self._frames.starts[middles[own]],
                self._frames.window,
                lsd=sample.lsd,
                edges=self._edges,
                gains=self._gains,
                tuning=self._tuning,
                weights=weights[None, own],
                wanted=wanted[own].T,
                floor=self._floor,
                energy=spectrum.sum() * sample.levelled,
                cents=cents(spectrum, self._tuning),
                faint=self._faint,
                strict=sample.strict,
                low_share=low_share(spectrum, self._tuning),
                envelope=np.sqrt(spectra[None, own].sum(axis=2) / (spectrum.sum() + 1e-30)),
            )
