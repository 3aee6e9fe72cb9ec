"""MIDI files built byte by byte, so that they can be as odd as real ones."""

import struct

import numpy as np

from evo.melody.keys import Key
from evo.melody.metre import QUARTER, Metre
from evo.melody.tune import NOTE, Section, Tune

PPQ = 480
END = b"\xff\x2f\0"
STEPS = (0, 2, 4, 5, 7, 5, 4, 2, 4, 7, 9, 7, 5, 4, 2, 0)


def quantity(number):
    digits = [number & 0x7F]
    while number := number >> 7:
        digits.append(number & 0x7F | 0x80)
    return bytes(reversed(digits))


def meta(kind, content, time=0):
    return [(time, bytes([0xFF, kind]) + quantity(len(content)) + bytes(content))]


def name(text):
    return meta(0x03, text.encode() if isinstance(text, str) else text)


def tempo(bpm, time=0):
    return meta(0x51, round(60e6 / bpm).to_bytes(3), time)


def metre(count, unit, time=0):
    return meta(0x58, [count, unit.bit_length() - 1, 24, 8], time)


def signature(sharps, minor=False, time=0):
    return meta(0x59, struct.pack("bB", sharps, minor), time)


def played(notes, channel=0):
    """Events for notes of (onset, length, pitch)."""
    return [
        event
        for onset, length, pitch in notes
        for event in ((onset, bytes([0x90 | channel, pitch, 90])), (onset + length, bytes([0x80 | channel, pitch, 0])))
    ]


def chunk(content, kind=b"MTrk"):
    return kind + len(content).to_bytes(4) + content


def track(events, end=0, ppq=PPQ):
    """From events of (time, bytes), with times in ticks of QUARTER."""
    events = sorted(events, key=lambda event: round(event[0] * ppq / QUARTER))
    content, now = [], 0
    for time, message in [*events, (max([end, *(time for time, _ in events)]), END)]:
        tick = round(time * ppq / QUARTER)
        content.append(quantity(tick - now) + message)
        now = tick
    return chunk(b"".join(content))


def smf(*tracks, form=1, division=PPQ):
    """From chunks, or lists of events."""
    chunks = [item if isinstance(item, bytes) else track(item) for item in tracks]
    count = sum(item.startswith(b"MTrk") for item in chunks)
    return chunk(struct.pack(">HHh", form, count, division), b"MThd") + b"".join(chunks)


def melody(lengths=(QUARTER,) * 16, tonic=60, start=0):
    """A legato line in a major key."""
    notes = []
    for index, length in enumerate(lengths):
        notes.append((start, length, tonic + STEPS[index % len(STEPS)]))
        start += length
    return notes


def saved(folder, data, file="tune.mid"):
    path = folder / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def heard(tune):
    return [note[:3] for note in tune.notes.tolist()]


def tune_of(notes, bars=4, metre=None, key=None):
    """A Tune from notes of (onset, length, pitch), with no file."""
    table = np.array([(*note, 90) for note in notes], NOTE)
    return Tune("tune", table, (Section(0, bars, metre or Metre()),), key or Key(), 120)
