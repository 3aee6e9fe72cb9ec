"""A MIDI file as a loop: every track as it was played, with its pedals, bends and tempo changes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bridge.midi.messages import BEAT, FASTEST, NOTE_ON, SLOWEST, Event, Loop
from evo.errors import UserError
from evo.melody.metre import QUARTER, Metre
from evo.melody.midi import bars
from evo.melody.midi.clock import Clock
from evo.melody.midi.events import CHANNELS, END, KIND, META, TICK, TRACK, UNENDED, VALUE, VELOCITY
from evo.melody.midi.song import load
from evo.melody.tune import NOTE
from evo.names import printable

_ONE_DATA_BYTE = (0xC0, 0xD0)


@dataclass(frozen=True)
class Piece:
    loop: Loop
    notes: int
    metre: Metre
    bpm: float
    bars: int
    remarks: tuple[str, ...]


def read_piece(path: Path, *, tempo_changes: bool) -> Piece:
    """It lasts whole bars. Of a file of separate pieces, the first is taken."""
    song = load(path, controls=True)
    rows = song.events[song.events[:, KIND] < META]
    if not (is_note := rows[:, KIND] < CHANNELS).any():
        raise UserError(f"{path} has no notes. Name a MIDI file that has some.")
    track = int(rows[is_note][0, TRACK])
    rows = rows[rows[:, TRACK] == track] if song.independent else rows
    clock, is_note = Clock(song, track), rows[:, KIND] < CHANNELS
    lack, signatures = bars.fill_pickup(bars.signatures(song, track, clock))
    starts = clock(rows[:, TICK]) + lack
    ends = clock(np.where(rows[:, END] == UNENDED, song.end(track), rows[:, END])) + lack
    last = starts[is_note].max()
    span = np.array([(last, ends[is_note].max() - last, 0, 0)], NOTE)
    sections = bars.sections(signatures, span, float(clock(song.end(track))) + lack)

    scale = BEAT // QUARTER
    ticks, starts, ends = sections[-1].end * scale, np.rint(starts * scale), np.rint(ends * scale)
    events = []
    for start, end, (kind, value, level) in zip(starts, ends, rows[:, [KIND, VALUE, VELOCITY]].tolist(), strict=True):
        if kind < CHANNELS:
            events.append(Event(int(start) % ticks, bytes([NOTE_ON | kind, value, level]), max(int(end - start), 1)))
        else:  # a pedal that comes up on the last bar line must not be lost
            message = bytes([kind, value & 127, level & 127][: 3 - (kind & 0xF0 in _ONE_DATA_BYTE)])
            events.append(Event(min(int(start), ticks - 1), message))
    tempi = {round(time + lack * bool(time)) * scale: min(max(bpm, SLOWEST), FASTEST) for time, bpm in clock.tempi}
    if tempo_changes and len(set(tempi.values())) > 1:
        events += [Event(tick, bpm) for tick, bpm in tempi.items() if tick < ticks]
    events.sort(key=lambda event: (event.tick, bool(event.length)))  # a program or a bend is for the notes with it
    loop = Loop(printable(path.stem), ticks, tuple(events))
    remarks: tuple[str, ...] = ("The file is damaged or cut short, so notes may be missing.",) * song.damaged
    remarks += ("Its tracks are separate pieces, so only the first is played.",) * (
        song.independent and len(song.ends) > 1
    )
    return Piece(
        loop, int(is_note.sum()), sections[0].metre, tempi[0], sum(section.bars for section in sections), remarks
    )
