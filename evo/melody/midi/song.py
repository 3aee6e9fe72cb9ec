"""A standard MIDI file, bare or in a RIFF wrapper, taken apart into its events."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evo.errors import UserError
from evo.melody.midi.events import CHANNELS, COLUMNS, KIND, START, STOP, TICK, TRACK, Events, scan

MOST_MEGABYTES = 128  # a RIFF file may carry its instruments' samples
MOST_EVENTS = 1_000_000
MOST_CHUNKS = 4096
FRAME_RATES = {24: 24.0, 25: 25.0, 29: 30_000 / 1001, 30: 30.0}


@dataclass(frozen=True)
class Song:
    path: Path
    data: bytes
    events: Events  # track by track, each in order of time
    ends: tuple[int, ...]  # the last tick of each track
    division: float  # ticks a quarter, or a second if `smpte`
    smpte: bool
    independent: bool  # type 2, whose tracks are pieces of their own
    damaged: bool

    def meta(self, kind: int, track: int) -> Events:
        """The events of a kind that govern a track, in order of time."""
        events: Events = self.events[self.events[:, KIND] == kind]
        if self.independent:
            events = events[events[:, TRACK] == track]
        return events[np.argsort(events[:, TICK], kind="stable")]

    def content(self, event: Events) -> bytes:
        return self.data[event[START] : event[STOP]]

    def end(self, track: int) -> int:
        return self.ends[track] if self.independent else max(self.ends)


def _chunks(path: Path, data: bytes, at: int) -> Iterator[tuple[int, int]]:
    """Where each track starts and claims to stop. Files get lengths wrong, so a track is sought if none follows."""
    for _ in range(MOST_CHUNKS):
        name, start, size = data[at : at + 4], at + 8, int.from_bytes(data[at + 4 : at + 8])
        if name == b"MTrk":
            yield start, start + size
        if name.isalnum() and (start + size == len(data) or data[start + size : start + size + 4].isalnum()):
            at = start + size
        elif (at := data.find(b"MTrk", at + 1)) < 0:
            return
    raise UserError(f"{path} has more than {MOST_CHUNKS:,} tracks. Export only the melody.")


def _division(path: Path, division: int) -> float:
    ticks = FRAME_RATES.get(-(division >> 8), 0) * (division & 0xFF) if division < 0 else division
    if not ticks:
        raise UserError(f"{path} is damaged: its header gives no valid unit of time. Export it again.")
    return ticks


def _contents(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():  # a pipe would never answer
            raise UserError(f"{path} is not a file. Name a MIDI file.")
        if path.stat().st_size > MOST_MEGABYTES << 20:
            raise UserError(f"{path} is larger than {MOST_MEGABYTES} MB. Export only the melody, as a MIDI file.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check its name and permissions.") from error


def load(path: Path, *, controls: bool = False) -> Song:
    data = _contents(path)
    header = data.find(b"MThd", 0, 4096)  # RIFF and MacBinary put a header of their own first
    if header < 0 or len(data) < header + 14:
        raise UserError(f"{path} is {'not a MIDI file' if data else 'empty'}. Export it as a standard MIDI file.")
    form, declared, division = struct.unpack_from(">HHh", data, header + 8)
    ticks = _division(path, division)

    array = np.frombuffer(data, np.uint8)
    events = np.empty((min(len(data) // 2, MOST_EVENTS + 1), COLUMNS), np.int64)  # none is under two bytes
    ends: list[int] = []
    rows, reached, damaged = 0, 0, False
    for start, stop in _chunks(path, data, header):
        if start < reached:  # within a track that overran
            continue
        keys = np.zeros((CHANNELS, 128, 3), np.int64)
        count, end, reached = scan(array, start, min(stop, len(data)), events[rows:], keys, controls)
        events[rows : rows + count, TRACK] = len(ends)
        rows += count
        ends.append(end)
        if rows == len(events):
            raise UserError(f"{path} has more than {MOST_EVENTS:,} notes and other events. Export only the melody.")
        if data.endswith(b"\xff\x2f\0", start, reached):
            damaged = damaged or (not data.startswith(b"MTrk", reached) and bool(array[reached:stop].any()))
        else:  # with no end-of-track, it must at least stop where it says, and where a track can
            damaged = damaged or reached != stop or stop > len(data) or data[stop : stop + 4] not in (b"MTrk", b"")
    damaged |= len(ends) < declared
    return Song(path, data, events[:rows], tuple(ends), ticks, division < 0, form == 2, damaged)
