"""The notes that a lane plays between two places in the song."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from bridge.audio.messages import Part
from bridge.midi.messages import Loop


class Cue(NamedTuple):
    tick: int  # of the song
    key: int
    velocity: int
    length: int


def loop_at(part: Part, tick: int) -> Loop | None:
    return part.queued if part.swap is not None and tick >= part.swap else part.loop


def notes_of(loop: Loop | None, start: int, end: int) -> Iterator[Cue]:
    if loop is None:
        return
    rounds = min(math.ceil(end / loop.ticks), loop.rounds or math.inf)
    for origin in range(max(start, 0) // loop.ticks * loop.ticks, int(rounds) * loop.ticks, loop.ticks):
        first, last = (bisect_left(loop.events, tick - origin, key=attrgetter("tick")) for tick in (start, end))
        for tick, message, length in loop.events[first:last]:
            if length and isinstance(message, bytes):
                yield Cue(origin + tick, message[1], message[2], length)


def cues(part: Part, start: int, end: int) -> Iterator[Cue]:
    """From `start` until just before `end`."""
    swap = end if part.swap is None else part.swap
    yield from notes_of(part.loop, start, min(end, swap))
    yield from notes_of(part.queued, max(start, swap), end)
