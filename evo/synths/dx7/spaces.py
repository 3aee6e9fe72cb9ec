"""Which DX7 voices a search may try."""

import math
import re
from collections.abc import Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from evo.notes import note_hertz
from evo.synths.dx7 import tables
from evo.synths.dx7.mending import Rules, mend_all
from evo.synths.dx7.moves import Palette
from evo.synths.dx7.voice import DEFAULTS, INDEX, MAXIMA, PARAMETERS, of_operators
from evo.synths.synth import Patches, Traits

Curve = Sequence[int] | Set[int]
"""A parameter's values at even steps of its gene, where repeats make a value likelier. A set has none in between."""

RESOLUTION = 1024
TRIANGLE, SINE = 0, 4
CENTS_A_STEP = 1.56  # of LFO PM DEPTH, at a sensitivity of 3
LOWEST_RESOLVED = 29  # F1. Under it the losses blur harmonics together, and would let a bass go out of tune.

_ENVELOPE = [f"EG {kind} {stage}" for kind in ("RATE", "LEVEL") for stage in (1, 2, 3)]
_OWN_MOVES = {"ALGORITHM", "EG RATE 4", "OUTPUT LEVEL", "F COARSE", "F FINE", "OSC DETUNE", *_ENVELOPE}


def _spread(curve: Curve) -> NDArray[np.floating]:
    genes = (np.arange(RESOLUTION) + 0.5) / RESOLUTION
    if isinstance(curve, Set):
        return np.array(sorted(curve), float)[(genes * len(curve)).astype(np.intp)]
    return np.asarray(np.interp(genes, np.linspace(0, 1, len(curve)), curve)).round()


class VoiceSpace:
    """One gene for each curve. Other parameters are `fixed`, or at their defaults. With `traits`, voices are mended."""

    def __init__(self, curves: Mapping[str, Curve], fixed: Mapping[str, int], traits: Traits | None = None) -> None:
        self.size, self.searched, self._traits = len(curves), [INDEX[name] for name in curves], traits
        self._values = DEFAULTS[:, None].repeat(RESOLUTION, axis=1)
        self._values[[INDEX[name] for name in fixed]] = np.array(list(fixed.values()))[:, None]
        self._values[self.searched] = list(map(_spread, curves.values()))
        self._rules = self.rules({})
        # Operators change places, and a modulator's way of ending would keep a carrier sounding for ever.
        own = {*self.searched, *of_operators("EG RATE 4"), *of_operators("EG LEVEL 4")} if traits else self.searched
        self.inherited = [index for index in range(len(DEFAULTS)) if index not in own]

    def _holding(self, held: Mapping[int, int]) -> NDArray[np.uint8]:
        values = self._values.copy()
        values[list(held)] = np.array(list(held.values()))[:, None]
        return values

    def rules(self, held: Mapping[int, int]) -> Rules:
        """`held` has values by their place in the parameter table."""
        traits, allowed = self._traits, np.zeros((len(DEFAULTS), 100), np.bool_)
        np.put_along_axis(allowed, self._holding(held), True, axis=1)
        depths = [index for index in of_operators("R SCALE DEPTH") if index not in (*self.searched, *held)]
        sets_scaling = bool(traits and traits.pitched and depths)
        allowed[depths] |= sets_scaling
        distances = abs(np.arange(100)[:, None] - np.arange(100)).astype(np.uint8)
        nearest = np.where(allowed[:, None], distances, np.uint8(255)).argmin(axis=2).astype(np.uint8)
        if not traits:
            return Rules(nearest, hertz=0.0, fades=False, chorus=False, sets_scaling=False)
        return Rules(nearest, note_hertz(max(traits.keys)), traits.fades, traits.pitched and traits.beats, sets_scaling)

    def palette(self, held: Mapping[int, int], partials: Sequence[float]) -> Palette:
        names = {index: re.sub(r"OP. ", "", PARAMETERS[index].name) for index in self.searched if index not in held}
        others = [index for index, name in names.items() if name not in _OWN_MOVES]
        return Palette(self._holding(held), np.array(others, np.intp), np.array(partials, np.float64))

    def decode(self, genes: NDArray[np.float32]) -> Patches:
        patches = np.tile(self._values[:, 0].astype(np.int64), (len(genes), 1))
        steps = np.minimum(genes * RESOLUTION, RESOLUTION - 1).astype(np.intp)
        patches[:, self.searched] = self._values.take(steps + RESOLUTION * np.array(self.searched))
        mend_all(patches, self._rules)
        return patches.astype(np.uint8)

    def encode(self, patches: Patches) -> NDArray[np.float32]:
        """The middle of the genes that give each value. Curves must not fall."""
        middles = [
            np.searchsorted(values, column) + np.searchsorted(values, column, "right")
            for values, column in zip(self._values[self.searched], patches[:, self.searched].T, strict=True)
        ]
        return np.array(middles, np.float32).T / np.float32(2 * RESOLUTION)


def _for_operators(count: int, settings: Mapping[str, Curve]) -> dict[str, Curve]:
    return {f"OP{number} {name}": curve for number in range(1, count + 1) for name, curve in settings.items()}


def paper(operators: int) -> VoiceSpace:
    """Masuda and Saito's 30 parameters for three operators, or 61 for six, on algorithm 5."""
    names = [*_ENVELOPE, "F COARSE", "F FINE", "OSC DETUNE", "OUTPUT LEVEL"]
    curves = _for_operators(operators, {name: (0, MAXIMA[INDEX[f"OP1 {name}"]]) for name in names})
    return VoiceSpace(curves | ({"FEEDBACK": (0, 7)} if operators == 6 else {}), {"ALGORITHM": 4})


def _release_rate(decibels_a_second: float) -> int:
    """From 35, at which a voice ends within ten seconds."""
    return min(max(round(45 + 6.25 * math.log2(decibels_a_second / 32)), 35), 99)


def _lfo(traits: Traits) -> dict[str, Curve]:
    if not (hertz := traits.vibrato or traits.tremolo):
        return {}
    speed, depth = int(abs(tables.LFO_HERTZ - hertz).argmin()), traits.vibrato_cents / CENTS_A_STEP
    return {
        "LFO SPEED": set(range(speed - 2, speed + 3)),
        "LFO DELAY": (0, 0, 70),
        "LFO WAVE": {TRIANGLE, SINE},  # the others click
        **({"LFO PM DEPTH": [min(math.ceil(share * depth), 99) for share in (0.7, 1.5)]} if traits.vibrato else {}),
        **({"LFO AM DEPTH": (0, 99), **_for_operators(6, {"A MOD SENS.": (0, 3)})} if traits.tremolo else {}),
    }


def _pitch_envelope(traits: Traits) -> dict[str, Curve]:
    if not traits.pitched:
        stages = {"RATE": (0, 70, 99), "LEVEL": (0, 50, 50, 50, 99)}
        return {f"PITCH EG {kind} {stage}": curve for kind, curve in stages.items() for stage in (1, 2, 3, 4)}
    if not traits.glides:
        return {}
    glide: dict[str, Curve] = {"PITCH EG LEVEL 1": (34, 48, 50, 52, 66), "PITCH EG RATE 2": (5, 40, 99)}
    # A note starts from level 4 at once, but also drifts back there as it ends, which only a drum can afford.
    return glide | ({"PITCH EG LEVEL 4": (50, 50, 60, 99), "PITCH EG RATE 1": (60, 99)} if traits.fades else {})


def full(traits: Traits) -> VoiceSpace:
    """Every algorithm, and all that the target gives a reason to search, with likely settings given the most room."""
    operator: dict[str, Curve] = {
        "EG RATE 1": (20, 60, 80, 99, 99),
        "EG RATE 2": (0, 30, 45, 60, 99),
        "EG RATE 3": (0, 25, 40, 55, 99),
        "EG LEVEL 1": (0, 90, 99, 99, 99),
        "EG LEVEL 2": (0, 70, 85, 95, 99),
        "EG LEVEL 3": (0, 0, 65, 85, 99),
        "OUTPUT LEVEL": (0, 55, 68, 78, 88, 99),
        "F COARSE": (0, 1, 1, 1, 2, 3, 4, 6, 9, 14, 31),
        "F FINE": (0, 0, 0, 0, 0, 99) if traits.pitched else (0, 99),
        "OSC DETUNE": (0, 7, 7, 14),
    }
    middle = (min(traits.keys) + max(traits.keys)) // 2
    each = {"KEY VELOCITY": 2, "BREAK POINT": min(max(middle - 17, 0), 99)}  # Dexed's break point 0 is at key 17
    if traits.release:
        each["EG RATE 4"] = _release_rate(traits.release)
    else:
        operator["EG RATE 4"] = (35, 50, 65, 99)
    if traits.pitched and min(traits.keys) < LOWEST_RESOLVED:
        operator["F FINE"] = {0}
    if not traits.pitched:
        operator["MODE"] = (0, 0, 1)
    elif traits.beats:  # mending keeps these under 10 Hz, so that the voice follows the keyboard
        operator["MODE"] = (0, 0, 0, 1)
    if len(set(traits.velocities)) > 1:
        operator["KEY VELOCITY"] = (1, 2, 3, 7)
    if len(set(traits.keys)) > 1:
        operator["RATE SCALING"] = (0, 0, 2, 7)
        for side in "LR":
            operator |= {f"{side} SCALE DEPTH": (0, 0, 15, 50), f"{side} KEY SCALE": {0, 3}}  # straight down, or up
    curves = _for_operators(6, operator) | {"ALGORITHM": (0, 31), "FEEDBACK": (0, 7)}
    fixed = {f"OP{number} {name}": value for number in range(1, 7) for name, value in each.items()}
    fixed |= {"P MODE SENS.": 3, "PITCH EG RATE 4": 0}
    return VoiceSpace(curves | _lfo(traits) | _pitch_envelope(traits), fixed, traits)
