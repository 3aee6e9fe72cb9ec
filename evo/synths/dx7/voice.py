"""The DX7's parameter table, in the order of the 155-byte voice, under the names that Dexed shows to a DAW."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.synths.synth import Parameter

NAME_LENGTH = 10


@dataclass(frozen=True, kw_only=True)
class Field(Parameter):
    """A parameter, and where it lies in the 128-byte packed voice of a bank."""

    byte: int
    shift: int = 0
    bits: int = 7


_OPERATOR = (
    *(Field(f"EG RATE {stage + 1}", 99, 99, byte=stage) for stage in range(4)),
    *(Field(f"EG LEVEL {stage + 1}", 99, 99 if stage < 3 else 0, byte=4 + stage) for stage in range(4)),
    Field("BREAK POINT", 99, 39, byte=8),
    Field("L SCALE DEPTH", 99, byte=9),
    Field("R SCALE DEPTH", 99, byte=10),
    Field("L KEY SCALE", 3, choice=True, byte=11, bits=2),
    Field("R KEY SCALE", 3, choice=True, byte=11, shift=2, bits=2),
    Field("RATE SCALING", 7, byte=12, bits=3),
    Field("A MOD SENS.", 3, byte=13, bits=2),
    Field("KEY VELOCITY", 7, byte=13, shift=2, bits=3),
    Field("OUTPUT LEVEL", 99, byte=14),
    Field("MODE", 1, choice=True, byte=15, bits=1),
    Field("F COARSE", 31, 1, choice=True, byte=15, shift=1, bits=5),
    Field("F FINE", 99, byte=16),
    Field("OSC DETUNE", 14, 7, byte=12, shift=3, bits=4),
)
_PACKED_OPERATOR_SIZE = 17

PARAMETERS = (
    *(
        replace(field, name=f"OP{6 - place} {field.name}", byte=place * _PACKED_OPERATOR_SIZE + field.byte)
        for place in range(6)
        for field in _OPERATOR
    ),
    *(Field(f"PITCH EG RATE {stage + 1}", 99, 99, byte=102 + stage) for stage in range(4)),
    *(Field(f"PITCH EG LEVEL {stage + 1}", 99, 50, byte=106 + stage) for stage in range(4)),
    Field("ALGORITHM", 31, choice=True, first=1, byte=110, bits=5),
    Field("FEEDBACK", 7, byte=111, bits=3),
    Field("OSC KEY SYNC", 1, 1, choice=True, byte=111, shift=3, bits=1),
    Field("LFO SPEED", 99, 35, byte=112),
    Field("LFO DELAY", 99, byte=113),
    Field("LFO PM DEPTH", 99, byte=114),
    Field("LFO AM DEPTH", 99, byte=115),
    Field("LFO KEY SYNC", 1, 1, choice=True, byte=116, bits=1),
    Field("LFO WAVE", 5, choice=True, byte=116, shift=1, bits=3),
    Field("P MODE SENS.", 7, byte=116, shift=4, bits=3),
    Field("TRANSPOSE", 48, 24, byte=117),
)

INDEX = {field.name: index for index, field in enumerate(PARAMETERS)}
OPERATOR_INDEX = {field.name: index for index, field in enumerate(_OPERATOR)}
OPERATOR_STARTS: NDArray[np.intp] = np.array([INDEX[f"OP{number} EG RATE 1"] for number in range(1, 7)])
MAXIMA = np.array([field.maximum for field in PARAMETERS], np.uint8)
DEFAULTS = np.array([field.default for field in PARAMETERS], np.uint8)


def of_operators(name: str) -> NDArray[np.intp]:
    """Where operators 1 to 6 keep a parameter, such as "F FINE"."""
    return OPERATOR_STARTS + OPERATOR_INDEX[name]


class Voice(NamedTuple):
    name: str
    patch: NDArray[np.uint8]
