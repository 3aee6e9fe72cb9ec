"""Which DX7 voices a search may try."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evo.notes import note_hertz
from evo.synths.dx7 import tables
from evo.synths.dx7.algorithms import CARRIERS
from evo.synths.dx7.voice import DEFAULTS, INDEX, MAXIMA, of_operators
from evo.synths.synth import Patches

Curve = Sequence[int]
"""A parameter's values at even steps of its gene. Repeats make a value likelier, and let it be hit exactly."""

RESOLUTION = 1024
HIGHEST_OPERATOR = 16000  # Hz; well under half of any DAW's rate

_ENVELOPE = [f"EG {kind} {stage}" for kind in ("RATE", "LEVEL") for stage in (1, 2, 3)]
_OUTPUT, _FIXED, _COARSE, _FINE = map(of_operators, ("OUTPUT LEVEL", "MODE", "F COARSE", "F FINE"))
_PEAKS = np.column_stack([of_operators(f"EG LEVEL {stage}") for stage in (1, 2, 3)])


class VoiceSpace:
    """One gene for each curve. Other parameters are `fixed`, or at their defaults."""

    def __init__(
        self, curves: Mapping[str, Curve], fixed: Mapping[str, int], mend: Callable[[Patches], None] | None = None
    ) -> None:
        self.size = len(curves)
        self._mend = mend
        self._base = DEFAULTS.copy()
        self._base[[INDEX[name] for name in fixed]] = list(fixed.values())
        self.searched = [INDEX[name] for name in curves]
        genes = (np.arange(RESOLUTION) + 0.5) / RESOLUTION
        values = [np.interp(genes, np.linspace(0, 1, len(curve)), curve) for curve in curves.values()]
        self._values = np.rint(values).astype(np.uint8)

    def decode(self, genes: NDArray[np.float32]) -> Patches:
        patches = np.tile(self._base, (len(genes), 1))
        steps = np.minimum(genes * RESOLUTION, RESOLUTION - 1).astype(np.intp)
        patches[:, self.searched] = self._values.take(steps + RESOLUTION * np.arange(self.size))
        if self._mend:
            self._mend(patches)
        return patches

    def encode(self, patches: Patches) -> NDArray[np.float32]:
        """The middle of the genes that give each value. Curves must not fall."""
        middles = [
            np.searchsorted(values, column) + np.searchsorted(values, column, "right")
            for values, column in zip(self._values, patches[:, self.searched].T, strict=True)
        ]
        return np.array(middles, np.float32).T / np.float32(2 * RESOLUTION)


def _for_operators(count: int, settings: Mapping[str, Curve]) -> dict[str, Curve]:
    return {f"OP{number} {name}": curve for number in range(1, count + 1) for name, curve in settings.items()}


def paper(operators: int) -> VoiceSpace:
    """Masuda and Saito's 30 parameters for three operators, or 61 for six, on algorithm 5."""
    names = [*_ENVELOPE, "F COARSE", "F FINE", "OSC DETUNE", "OUTPUT LEVEL"]
    curves = _for_operators(operators, {name: (0, MAXIMA[INDEX[f"OP1 {name}"]]) for name in names})
    return VoiceSpace(curves | ({"FEEDBACK": (0, 7)} if operators == 6 else {}), {"ALGORITHM": 4})


def _make_loud(patches: Patches) -> None:
    """Raise the carriers together until one is at full level. The loss ignores level, but quiet voices are gritty."""
    carriers = CARRIERS[patches[:, INDEX["ALGORITHM"]]]
    levels = patches[:, _OUTPUT]
    room = 99 - (levels * carriers).max(axis=1, keepdims=True)
    patches[:, _OUTPUT] = levels + room * carriers


def _fill_envelopes(patches: Patches) -> None:
    """Take each envelope's highest stage to the top, so that OUTPUT LEVEL alone says how strong an operator is."""
    peaks = patches[:, _PEAKS]
    np.put_along_axis(peaks, peaks.argmax(axis=2)[..., None], 99, axis=2)
    patches[:, _PEAKS] = peaks


def _keep_under_nyquist(patches: Patches, key: int) -> None:
    highest_ratio = HIGHEST_OPERATOR / note_hertz(key)
    limits = np.searchsorted(tables.COARSE_RATIOS, highest_ratio / (1 + patches[:, _FINE] / 100), "right") - 1
    coarse = patches[:, _COARSE]
    patches[:, _COARSE] = np.where(patches[:, _FIXED], coarse, np.minimum(coarse, limits.clip(0)))


def full(key: int, pitched: bool) -> VoiceSpace:
    """Every algorithm and all that shapes one note, with likely settings given the most room.

    Keyboard scaling is left flat, since one note says nothing about it, and every voice ends after note-off.
    """
    operator: dict[str, Curve] = {
        "EG RATE 1": (20, 60, 80, 99, 99),
        "EG RATE 2": (0, 30, 45, 60, 99),
        "EG RATE 3": (0, 25, 40, 55, 99),
        "EG RATE 4": (35, 50, 65, 99),
        "EG LEVEL 1": (0, 90, 99, 99, 99),
        "EG LEVEL 2": (0, 70, 85, 95, 99),
        "EG LEVEL 3": (0, 0, 65, 85, 99),
        "OUTPUT LEVEL": (0, 55, 68, 78, 88, 99),
        "F COARSE": (0, 1, 1, 1, 2, 3, 4, 6, 9, 14, 31),
        "F FINE": (0, 0, 0, 0, 0, 99) if pitched else (0, 99),
        "OSC DETUNE": (0, 7, 7, 14),
        "A MOD SENS.": (0, 0, 0, 0, 3),
    }
    curves: dict[str, Curve] = {
        "ALGORITHM": (0, 31),
        "FEEDBACK": (0, 7),
        "LFO SPEED": (0, 30, 40, 99),
        "LFO DELAY": (0, 0, 99),
        "LFO PM DEPTH": (0, 0, 0, 0, 40) if pitched else (0, 0, 0, 0, 99),
        "LFO AM DEPTH": (0, 0, 0, 99),
        "PITCH EG RATE 1": (60, 99),
        "PITCH EG LEVEL 4": (30, 50, 50, 50, 50, 50, 99),  # where a note starts
        "LFO WAVE": (0, 4),  # sample and hold would not repeat in a DAW
    }
    fixed = {"P MODE SENS.": 3, "PITCH EG RATE 4": 0} | {f"OP{number} KEY VELOCITY": 2 for number in range(1, 7)}
    if not pitched:  # a voice for a pitched sound has to follow the keyboard, and stay in tune
        operator["MODE"] = (0, 0, 1)
        curves |= {f"PITCH EG RATE {stage}": (0, 70, 99) for stage in (1, 2, 3, 4)}
        curves |= {f"PITCH EG LEVEL {stage}": (0, 50, 50, 50, 99) for stage in (1, 2, 3, 4)}

    def mend(patches: Patches) -> None:
        _make_loud(patches)
        _fill_envelopes(patches)
        _keep_under_nyquist(patches, key)

    return VoiceSpace(_for_operators(6, operator) | curves, fixed, mend)
