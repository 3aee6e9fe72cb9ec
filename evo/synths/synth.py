"""What a synth tells the rest of Ecotone about itself.

A patch is one value for each parameter, in the table's order. Patches travel as the rows of an array.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from evo.errors import UserError

Audio = NDArray[np.float32]
Patches = NDArray[Any]


@dataclass(frozen=True)
class Parameter:
    name: str
    maximum: int  # every range starts at 0
    default: int = 0
    choice: bool = False  # values are alternatives, so that one between two others means nothing
    first: int = 0  # the number that the synth shows for 0
    scaled: bool = False  # its range is ours, and stands for whatever range a DAW shows


@dataclass(frozen=True)
class Note:
    key: int
    velocity: int
    hold: float  # seconds from note-on to note-off

    def __post_init__(self) -> None:
        if not (0 <= self.key <= 127 and 1 <= self.velocity <= 127 and self.hold >= 0):
            raise UserError(f"{self} cannot be played: keys run from 0 to 127, and velocities from 1 to 127.")


@dataclass(frozen=True)
class Traits:
    """What is known of a target before any search, and so what its patches need."""

    keys: tuple[int, ...] = (60,)  # one for each sample
    velocities: tuple[int, ...] = (80,)
    pitched: bool = True
    partials: tuple[float, ...] = (1,)  # as ratios to the first key's pitch, and the strong ones many times over
    vibrato: float = 0  # Hz, if it has any
    vibrato_cents: float = 0  # to either side
    tremolo: float = 0  # Hz
    beats: bool = False  # its partials swell and sink regularly, as in a chorus
    glides: bool = False  # into its pitch
    fades: bool = False  # away, while its key is still down
    release: float = 0  # dB a second at which to end, if no sample shows how it ends


class Engine(Protocol):
    def __call__(self, patches: Patches, note: Note, rate: int, samples: int) -> Iterator[Audio]:
        """One note of each patch, in order. Each is valid until the next is asked for, and may then be overwritten."""


class Space(Protocol):
    """The patches that a search may try, each encoded as genes between 0 and 1."""

    @property
    def size(self) -> int: ...

    @property
    def inherited(self) -> Sequence[int]:
        """The parameters that children take from a patch that is bred, such as its keyboard scaling."""

    def decode(self, genes: NDArray[np.float32]) -> Patches: ...

    def encode(self, patches: Patches) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Synth:
    parameters: tuple[Parameter, ...]
    spaces: Mapping[str, Callable[[Traits], Space]]
    sketch: Engine  # fast, for searching
    quickest_order: Callable[[Patches], NDArray[np.intp]]  # in which to give patches to `sketch`
    play: Engine  # what the DAW will play
    full_scale: float  # the peak of a plain, loud note
    audible: float  # the RMS that a patch should reach
    slow: bool = False  # it renders one patch at a time, so it pays to choose them with care


def between(parameters: Sequence[Parameter], first: Sequence[int], second: Sequence[int], share: float) -> list[int]:
    """A morph. Choices switch at the midpoint."""
    return [
        (end if share >= 0.5 else start) if parameter.choice else round(start + (end - start) * share)
        for parameter, start, end in zip(parameters, first, second, strict=True)
    ]


def named(parameters: Sequence[Parameter], patch: Patches | Sequence[int]) -> dict[str, float]:
    """A plug-in's values are from 0 to 1, as any host would set them."""
    return {
        parameter.name: int(value) / parameter.maximum if parameter.scaled else int(value)
        for parameter, value in zip(parameters, patch, strict=True)
    }
