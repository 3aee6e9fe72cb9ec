"""The bytes of a track as a table of events. Libraries are too slow for a folder of songs, and refuse real files."""

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel

Bytes = NDArray[np.uint8]
Events = NDArray[np.int64]
"""A row for each note, change of program or meta event that matters, in the file's own ticks."""

COLUMNS = 6
TRACK, TICK, KIND, VALUE, END, VELOCITY = range(COLUMNS)
START, STOP = VALUE, END  # of a meta event's bytes in the file; VALUE is otherwise a pitch or a program
UNENDED = -1  # the END of a note that has no note-off

# A note's KIND is its channel. That of a change of program is PROGRAM + channel.
CHANNELS, PROGRAM, META = 16, 0xC0, 0x100
NAME, INSTRUMENT, END_OF_TRACK, TEMPO, METRE, KEY = (META + kind for kind in (0x03, 0x04, 0x2F, 0x51, 0x58, 0x59))
OWN = META + 0x7F  # sequencer-specific: a take keeps its patches there


@helper
def _quantity(data: Bytes, at: int, stop: int) -> tuple[int, int]:
    """A number of variable length and the place after it, which is past `stop` if the number is broken."""
    value = 0
    for place in range(at, min(at + 4, stop)):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return 0, stop + 1


@helper
def _put(row: Events, tick: int, kind: int, value: int, end: int, velocity: int) -> None:
    row[TICK], row[KIND], row[VALUE], row[END], row[VELOCITY] = tick, kind, value, end, velocity


@helper
def _release(events: Events, key: Events, tick: int) -> None:
    """Where notes of one pitch overlap, the later one cuts the earlier short and lasts until the last note-off.

    To pair them first in, first out would let one missing note-off upset every later note of that pitch.
    """
    held, latest, earlier = key[0], key[1], key[2]
    if held:
        if events[latest, END] != UNENDED and events[earlier, END] == UNENDED:
            events[earlier, END] = events[latest, TICK]
        events[latest, END] = tick
        key[0] = held - 1


@kernel
def scan(data: Bytes, at: int, stop: int, events: Events, keys: Events, controls: bool) -> tuple[int, int, int]:
    """Fill `events` from data[at:stop] until the track ends, it makes no sense, or they are full.

    `keys` is zeros of shape (CHANNELS, 128, 3). Returns the rows filled, the last tick, and the first byte not read.
    With `controls`, a controller, pressure or bend is a row too, with its status for KIND and its data as a note's.
    """
    rows = tick = running = 0
    while rows < len(events):
        delta, place = _quantity(data, at, stop)
        if place >= stop:
            break
        status = data[place]
        if status < 0x80:
            status = running  # which, against the standard, files carry across meta events and sysex
        else:
            place += 1
        kind, size = status & 0xF0, 0
        if status == 0xFF and place < stop:
            kind = META + data[place]
            size, place = _quantity(data, place + 1, stop)
        elif status == 0xF0 or status == 0xF7:
            size, place = _quantity(data, place, stop)
        elif kind == PROGRAM or kind == 0xD0 or status == 0xF1 or status == 0xF3:
            size = 1
        elif status < 0xF0 or status == 0xF2 or status == 0xFF:
            size = 2
        if not status or place + size > stop or (status < 0xA0 and data[place] >= 0x80):
            break
        at, tick = place + size, tick + delta
        if status < 0xF0:
            running = status

        if status < 0xA0:
            key, velocity = keys[status & 0xF, data[place]], data[place + 1]
            if kind == 0x80 or not velocity:
                _release(events, key, tick)
                continue
            key[0], key[1], key[2] = key[0] + 1, rows, key[1] if key[0] else rows
            _put(events[rows], tick, status & 0xF, data[place], UNENDED, min(velocity, 127))
        elif kind == PROGRAM:
            _put(events[rows], tick, status, data[place], 0, 0)
        elif controls and status < 0xF0:
            _put(events[rows], tick, status, data[place], 0, data[place + size - 1])
        elif kind in (NAME, INSTRUMENT, TEMPO, METRE, KEY, OWN):
            _put(events[rows], tick, kind, place, at, 0)
        elif kind == END_OF_TRACK:
            break
        else:
            continue
        rows += 1
    return rows, tick, at
