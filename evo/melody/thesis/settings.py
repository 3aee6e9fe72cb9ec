"""The choices that define a run of the thesis's method. Quick to import, so that a command line can list them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from evo.errors import UserError
from evo.melody.keys import MODES
from evo.melody.metre import LONGEST_BAR, WHOLE

GENOTYPES = ("tree", "vector")
INITIALISATIONS = ("grow", "full")
FITNESSES = ("zipf", "distribution")
METRICS = (
    *("pitch", "chromatic-tone", "duration", "pitch-duration", "chromatic-tone-duration"),
    *("pitch-distance", "chromatic-tone-distance"),
    *("melodic-interval", "melodic-bigram", "melodic-trigram"),
    *("rhythm", "rhythmic-interval", "rhythmic-bigram", "rhythmic-trigram"),
)

RESOLUTIONS = tuple(parts for parts in range(1, WHOLE + 1) if WHOLE % parts == 0)
DEEPEST = 8
DEFAULT_DURATIONS, DEFAULT_RESOLUTION = 4, 16
DEFAULT_FUNCTION_PROBABILITY = 0.9  # the only default that is Jensen's

_CHOICES = {"genotype": GENOTYPES, "initialisation": INITIALISATIONS, "fitness": FITNESSES, "resolution": RESOLUTIONS}
_RANGES = {
    "pitches": (1, 128),
    "durations": (1, 64),
    "max_depth": (1, DEEPEST),
    "function_probability": (0, 1),
    "terminal_probability": (0, 1),
    "pitch_reference": (0, 127),
    "population": (2, 100_000),
    "generations": (1, 1_000_000),
    "crossover_rate": (0, 1),
    "mutation_rate": (0, 1),
}


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise UserError(otherwise)


def _ticks(duration: str) -> int:
    try:
        # Decimals go through float(), since Fraction would work out "1e999999999" in full.
        ticks = WHOLE * Fraction(duration if "/" in duration else float(duration))
    except (ValueError, ArithmeticError):
        ticks = Fraction(0)
    _require(
        ticks.denominator == 1 and 0 < ticks <= LONGEST_BAR,
        f"--duration-map cannot have {duration!r}. Give multiples of 1/{WHOLE} of a whole note, "
        f"up to {LONGEST_BAR // WHOLE}, such as 1/8,3/16,1/12.",
    )
    return int(ticks)


@dataclass(frozen=True, kw_only=True)
class Thesis:
    """A field that is None follows from the others, or else has the DEFAULT_ of its name."""

    genotype: str = "tree"
    pitches: int = 15
    durations: int | None = None
    max_depth: int = 6
    initialisation: str = "grow"
    function_probability: float | None = None
    terminal_probability: float | None = None

    pitch_reference: int = 60  # the lowest pitch, and the tonic
    scale: Sequence[int] = MODES["major"][0]
    resolution: int | None = None
    duration_map: Sequence[str] = ()  # in whole notes, such as "3/16"

    fitness: str = "distribution"
    metrics: Sequence[str] = (
        *("pitch", "chromatic-tone", "duration", "pitch-duration"),
        *("melodic-interval", "melodic-bigram", "rhythmic-interval", "rhythmic-bigram"),
    )
    population: int = 500
    generations: int = 200  # with the first, random one
    crossover_rate: float = 0.9  # for each pair
    mutation_rate: float = 0.1  # for each child

    def __post_init__(self) -> None:
        # JSON gives lists back.
        object.__setattr__(self, "scale", tuple(self.scale))
        object.__setattr__(self, "duration_map", tuple(map(str, self.duration_map)))
        object.__setattr__(self, "metrics", tuple(dict.fromkeys(self.metrics)))
        self._check_each()
        self._check_together()

    def _check_each(self) -> None:
        for name, choices in _CHOICES.items():
            value, listed = getattr(self, name), ", ".join(map(str, choices))
            _require(value is None or value in choices, f"--{name} cannot be {value!r}. Choose one of {listed}.")
        for name, (low, high) in _RANGES.items():
            value, option = getattr(self, name), "--" + name.replace("_", "-")
            _require(value is None or low <= value <= high, f"{option} cannot be {value}. Give {low} to {high}.")
        for metric in self.metrics or ("",):
            _require(metric in METRICS, f"{metric!r} is not a metric. Choose from {', '.join(METRICS)}.")
        _require(
            self.scale and set(self.scale) <= set(range(12)),
            f"--scale cannot be {list(self.scale)}. Give semitones from 0 to 11, such as 0,2,4,7,9.",
        )

    def _check_together(self) -> None:
        _require(
            self.terminal_probability is None or math.isclose(self.function_share + self.terminal_probability, 1),
            "--function-probability and --terminal-probability do not add up to 1. Give one, and the other follows.",
        )
        _require(
            max(self.midi_pitches) <= 127,
            f"The highest pitch would be {max(self.midi_pitches)}, and MIDI ends at 127. "
            "Lower --pitches or --pitch-reference.",
        )
        _require(
            not (self.duration_map and self.resolution), "--resolution and --duration-map both set durations. Give one."
        )
        _require(
            len(self.duration_map) <= _RANGES["durations"][1],
            f"--duration-map is too long. Give at most {_RANGES['durations'][1]} durations.",
        )
        _require(
            len(self.note_lengths) >= (self.durations or 0),
            f"--durations is {self.durations}, but --duration-map has {len(self.duration_map)}. Leave --durations out.",
        )
        _require(
            max(self.note_lengths) <= LONGEST_BAR,
            f"The longest note would last over {LONGEST_BAR // WHOLE} whole notes. "
            "Lower --durations or raise --resolution.",
        )

    @property
    def function_share(self) -> float:
        """The function probability, whichever of the two was given."""
        if self.function_probability is not None:
            return self.function_probability
        return DEFAULT_FUNCTION_PROBABILITY if self.terminal_probability is None else 1 - self.terminal_probability

    @property
    def branching(self) -> float:
        """The chance that a new node above the deepest level is a function."""
        return 1.0 if self.initialisation == "full" else self.function_share

    @property
    def usual_notes(self) -> int:
        """In a new tree, on average. Vectors and the windows of Zipf targets are as long."""
        leaves = 1.0
        for _ in range(self.max_depth):
            leaves = 2 * leaves * self.branching + 1 - self.branching
        return round(leaves)

    @property
    def midi_pitches(self) -> list[int]:
        """For each pitch of the genotype."""
        steps = len(self.scale)
        return [self.pitch_reference + 12 * (p // steps) + self.scale[p % steps] for p in range(self.pitches)]

    @property
    def note_lengths(self) -> list[int]:
        """In ticks, for each duration of the genotype."""
        if self.duration_map:
            return [_ticks(duration) for duration in self.duration_map][: self.durations]
        shortest = WHOLE // (self.resolution or DEFAULT_RESOLUTION)
        return [shortest << d for d in range(self.durations or DEFAULT_DURATIONS)]

    @property
    def terminals(self) -> int:
        """How many different notes there are."""
        return self.pitches * len(self.note_lengths)
