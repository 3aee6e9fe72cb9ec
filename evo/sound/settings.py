"""The choices that define a match. Quick to import, so that a command line can list them."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

KIND = "sound"  # of search, in a run file
DAW_RATE = 44100
LOWEST_HERTZ, HIGHEST_HERTZ = 30, 16000  # between which sounds are compared
DEFAULT_SECONDS = 20
DEFAULT_PATIENCE = 20_000
PAPER_EVALUATIONS = 40_000

BUILT_IN = ("dx7", "analog", "analogue")  # synths
PAPER_METHODS = ("ga", "ns-gc", "ns-lc")
METHODS = ("auto", *PAPER_METHODS, "map-elites", "unguided")
SPACES = ("full", "paper-3op", "paper-6op")
LOSSES = ("loudness", "lsd")
ERROR_SCALE = "0 is identical, 1 as far off as silence"  # of the loudness error
DESCRIPTORS = {  # the unit, and what the low and the high end sound like
    "centroid": ("Hz", "dark", "bright"),
    "flatness": ("dB", "pure", "noisy"),
    "attack": ("s", "sharp", "soft"),
    "decay": ("s", "short", "long"),
    "inharmonicity": ("0 to 1", "harmonic", "clangorous"),
}


@dataclass(frozen=True)
class Settings:
    synth: str = "dx7"  # an instrument's key
    method: str = "auto"
    space: str = "full"
    loss: str = "loudness"
    axes: Sequence[str] = ("flatness", "centroid")  # across, and up
    rate: int = DAW_RATE
    velocity: int = 80
    seed: int = field(default_factory=lambda: secrets.randbelow(1_000_000))


@dataclass(frozen=True)
class Steering:
    locks: Mapping[int, int] = field(default_factory=dict)  # values, by their place in the parameter table
    parent: Sequence[int] = ()  # the patch that is being bred from
    focus: tuple[int, int, int, int] | None = None  # a region of the map


UNSTEERED = Steering()


def default_limits(method: str) -> dict[str, float]:
    if method in PAPER_METHODS:
        return {"evaluations": PAPER_EVALUATIONS}
    return {"seconds": DEFAULT_SECONDS, "patience": DEFAULT_PATIENCE}
