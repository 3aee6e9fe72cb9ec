"""What passes between the front and the player. Musical time is in whole ticks, so that simultaneous means equal."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

BEAT = 960  # ticks a quarter note
PULSE = BEAT // 24  # between two MIDI clocks
SLOWEST, FASTEST = 20, 999  # bpm, as in Link
MOST_LATENCY = 500  # ms
NO_PORT = "the device in Live"  # of a loop that is played there, and only recorded here

NOTE_OFF, NOTE_ON, CONTROL, PROGRAM, PITCH_BEND = 0x80, 0x90, 0xB0, 0xC0, 0xE0
SYSEX, SONG_POSITION, CLOCK, START, CONTINUE, STOP, ACTIVE_SENSING = 0xF0, 0xF2, 0xF8, 0xFA, 0xFB, 0xFC, 0xFE
TIMING = (SONG_POSITION, CLOCK, START, CONTINUE, STOP)
PEDALS = (64, 66, 69)  # the controllers for sustain, sostenuto and hold

Sync = Literal["internal", "midi", "link"]
Api = Literal["", "alsa", "jack", "core", "winmm"]


class MidiSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    out: str = ""  # the main output; by default, a virtual port
    inputs: tuple[str, ...] = ()  # besides the virtual one
    api: Api = ""
    sync: Sync = "internal"
    send_clock: bool = False
    latency: Annotated[float, Meta(ge=-MOST_LATENCY, le=MOST_LATENCY)] = 0  # ms by which notes go out early


class Event(NamedTuple):
    tick: int
    message: bytes | float  # a number is a new tempo
    length: int = 0  # of a note


@dataclass(frozen=True)
class Loop:
    """It goes round from the start of the song, so that every lane is at the same place in the chords."""

    name: str
    ticks: int
    events: tuple[Event, ...]  # in order, and each before `ticks`
    port: str = ""  # by default, the main output
    rounds: int | None = None  # after which it falls silent
    id: int = field(default_factory=itertools.count(1).__next__, compare=False)  # by which the player reports it

    @property
    def notes(self) -> list[tuple[int, int, int, int]]:
        """The start, length, key and velocity of each."""
        return [(tick, length, on[1], on[2]) for tick, on, length in self.events if length and isinstance(on, bytes)]

    @cached_property
    def endings(self) -> set[bytes]:
        """All that it could take to silence it."""
        messages = {event.message for event in self.events}
        return {end for message in messages if isinstance(message, bytes) and (end := ending(message))}


class Timeline(NamedTuple):
    """A steady tempo, through one known place. Times are from `time.perf_counter`, which all processes share."""

    time: float = 0
    tick: float = 0
    bpm: float = 120

    def time_of(self, tick: float) -> float:
        return self.time + (tick - self.tick) * 60 / (self.bpm * BEAT)

    def tick_at(self, time: float) -> float:
        return self.tick + (time - self.time) * self.bpm * BEAT / 60


class Cued(NamedTuple):
    loop: Loop | None = None
    queued: Loop | None = None
    swap: int | None = None  # the tick at which that takes over


class Heard(NamedTuple):
    port: str
    message: bytes
    time: float


@dataclass(frozen=True)
class Status:
    timeline: Timeline = field(default_factory=Timeline)
    playing: bool = False
    clock: str = ""  # how it is doing, in words
    start: int = 0  # the tick from which it last started
    lanes: dict[int, tuple[int, int, int | None]] = field(default_factory=dict)  # Cued's, with ids or 0 for loops
    sent: tuple[tuple[str, bytes], ...] = ()  # to each port, the latest since the last status
    ports: dict[str, str] = field(default_factory=dict)  # for each, what is wrong with it, if anything
    lateness: tuple[float, float] = (0, 0)  # of recent notes, in seconds: the median and the worst


def ending(message: bytes) -> bytes | None:
    """The message that lets go of what this one holds: a note, a pedal or a bend."""
    kind = message[0] & 0xF0
    if kind == NOTE_ON:
        return bytes([NOTE_OFF | message[0] & 15, message[1], 0])
    if kind == CONTROL and message[1] in PEDALS:
        return message[:2] + b"\0"
    return message[:1] + b"\0\x40" if kind == PITCH_BEND else None


def bar_ticks(count: int, unit: int) -> int:
    return 4 * BEAT * count // unit


def boundary(after: float, quantum: int) -> int:
    """The first multiple that is still to come."""
    return int(after // quantum + 1) * quantum
