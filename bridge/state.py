"""A set as it stands. It never changes in place, so that undo is a list of earlier ones, and it is saved as JSON."""

from typing import Literal

from msgspec import Struct, structs

from evo.melody.locks import NO_LOCKS, Locks
from evo.melody.settings import DEFAULT_AMOUNT, DEFAULT_AXES
from evo.sound.settings import Settings

LANES = range(1, 9)
MOST_PINS = 128

Quantum = Literal["now", "beat", "bar", "loop"]


class Patch(Struct, frozen=True):
    name: str
    values: tuple[int, ...]
    descriptors: tuple[float, ...] = ()  # which place it on a map, if it came from one
    synth: str = Settings.synth  # an instrument's key


class Melody(Struct, frozen=True):
    """A loop that needs no map to be played."""

    name: str
    frame: str  # JSON
    tree: bytes
    range: tuple[int, int] | None = None
    gate: float = 1
    descriptors: tuple[float, ...] = ()


class Phrase(Struct, frozen=True):
    """Notes to vary, or to lean towards or away from."""

    name: str
    notes: tuple[tuple[int, int, int, int], ...]
    bars: int
    metre: str
    key: str
    follows: Literal["key", "root", "chord"] = "key"


class Lane(Struct, frozen=True):
    source: str = ""  # the file that its target was taken from
    synth: str = Settings.synth  # that its map, its locks and its parent are of
    sounds: int = 0  # the id of its map of patches
    sound_axes: tuple[str, ...] = tuple(Settings.axes)
    patch: Patch | None = None  # until one is chosen, the map's best
    locks: dict[str, int] = {}
    parent: tuple[int, ...] = ()
    focus: tuple[int, int, int, int] | None = None

    loops: int = 0  # the id of its map of loops
    loop_axes: tuple[str, ...] = DEFAULT_AXES
    melody: Melody | None = None
    style: str = ""  # by default, the phrase's own or the usual one
    bars: int | None = None
    phrase: Phrase | None = None
    amount: float = DEFAULT_AMOUNT
    keep: Locks = NO_LOCKS
    liked: tuple[Phrase, ...] = ()
    disliked: tuple[Phrase, ...] = ()
    octave: int = 0  # by which its loops, and those of its pins, are moved


class Pin(Struct, frozen=True):
    lane: int
    patch: Patch | None
    melody: Melody | None


class Music(Struct, frozen=True):
    """All that undo restores."""

    lanes: dict[int, Lane] = {}
    pins: dict[int, Pin] = {}  # the latest last
    key: str = "C major"
    chords: str = ""
    metre: str = "4/4"
    swing: float = 50
    swing_unit: int = 8

    def lane(self, number: int) -> Lane:
        return self.lanes.get(number) or Lane()

    @property
    def patches(self) -> list[Patch]:
        """Those that were chosen or pinned."""
        every = [*(lane.patch for lane in self.lanes.values()), *(pin.patch for pin in self.pins.values())]
        return list(filter(None, every))

    def with_lane(self, number: int, **changes: object) -> "Music":
        return structs.replace(self, lanes=self.lanes | {number: structs.replace(self.lane(number), **changes)})


class Desk(Struct, frozen=True):
    """How the set is being played, which undo leaves alone."""

    lane: int = 1
    bpm: float = 120
    quantum: Quantum = "bar"
    following: bool = False  # whether the chord is what a keyboard holds
    muted: frozenset[int] = frozenset()
    pushing: frozenset[int] = frozenset()  # the lanes whose every change of patch is pushed
    drifting: dict[int, int] = {}  # by lane, the bars between its moves
    speakers: dict[int, bool] = {}  # by lane, whether it is heard here; by default, if it goes nowhere else
    volume: float = 0.8
    view: str = ""  # the app's screen


class State(Struct, frozen=True):
    music: Music = Music()
    desk: Desk = Desk()
