"""Bars, from a file's time signatures."""

import math

from evo.melody.metre import SIXTEENTH, WHOLE, Metre
from evo.melody.midi.clock import Clock
from evo.melody.midi.events import METRE, TICK
from evo.melody.midi.song import Song
from evo.melody.tune import Notes, Section

Changes = list[tuple[int, Metre]]
"""In order, the first at tick 0."""

FINEST = 32  # the shortest unit of a metre that is a whole number of ticks
GRAIN = WHOLE // FINEST
SLIVER = SIXTEENTH  # by which the last note may overhang its bar
SILENT_BARS = 4  # the most that the end of a clip may add


def signatures(song: Song, track: int, clock: Clock) -> Changes:
    events = song.meta(METRE, track)
    metres = {0: Metre()}
    for time, content in zip(clock(events[:, TICK]).tolist(), map(song.content, events), strict=True):
        if len(content) >= 2 and content[0] and 1 << content[1] <= FINEST:
            metres[GRAIN * round(time / GRAIN)] = Metre(content[0], 1 << content[1])
    return list(metres.items())


def fill_pickup(changes: Changes) -> tuple[int, Changes]:
    """The ticks that a short first bar lacks, and the changes once it has them.

    Such a bar has a signature of its own, or the first full bar states the signature again.
    """
    if len(changes) < 2:
        return 0, changes
    (_, first), (start, metre) = changes[:2]
    alternating = len(changes) > 2 and changes[2] == (start + metre.ticks, first) and first != metre
    if start > first.ticks or start >= metre.ticks or alternating:
        return 0, changes
    lack = metre.ticks - start
    return lack, [(0, metre), *((time + lack, later) for time, later in changes[2:])]


def _cover(changes: Changes, end: int) -> list[Section]:
    """Whole bars up to `end` or just past it. A bar that a change cuts short takes a metre of that length."""
    changes = [change for index, change in enumerate(changes) if not index or change[1] != changes[index - 1][1]]
    sections: list[Section] = []
    for (start, metre), stop in zip(changes, [*(time for time, _ in changes[1:]), math.inf], strict=True):
        if start >= end:
            break
        bars = metre.bars_for(end - start)
        if start + bars * metre.ticks <= stop:
            return [*sections, Section(start, bars, metre)]
        bars, rest = divmod(int(stop) - start, metre.ticks)
        if bars:
            sections.append(Section(start, bars, metre))
        if rest and start + bars * metre.ticks < end:
            common = math.gcd(rest // GRAIN, FINEST // 4)
            sections.append(Section(int(stop) - rest, 1, Metre(rest // GRAIN // common, FINEST // common)))
    return sections


def sections(changes: Changes, notes: Notes, end_of_track: float) -> tuple[Section, ...]:
    onset, length = int(notes["onset"][-1]), int(notes["length"][-1])
    sounding = _cover(changes, onset + max(length - SLIVER, 1))
    last, end = sounding[-1], round(end_of_track)
    if last.end < end <= last.end + SILENT_BARS * last.metre.ticks and (clip := _cover(changes, end))[-1].end == end:
        return tuple(clip)
    return tuple(sounding)
