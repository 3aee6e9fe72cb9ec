"""All that was played: a journal that outlives any crash, and the MIDI file made from it.

A line of the journal is a tick, a lane and a message in hexadecimal. A meta message stands as it would in a file.
"""

import os
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock

from mido import Message, MetaMessage, MidiFile, MidiTrack, bpm2tempo

from bridge.midi.messages import BEAT, NOTE_OFF, NOTE_ON, bar_ticks, ending
from evo.files import replacing, spare_path

SAVE_EVERY = 0.25  # seconds
JOURNAL = ".journal"
CONDUCTOR = -1  # the lane of tempo and metre
META = 0xFF


class Take:
    """Silences between a stop and a start are left out, and every note keeps its place in the bar."""

    def __init__(self, path: Path) -> None:
        self.path, self._journal = path, path.with_suffix(JOURNAL)
        self._lines: deque[str] = deque()  # that are not on disk yet
        self._saving, self._saved = Lock(), 0
        self._shift = self._end = 0
        self._bpm, self._metre = 0.0, (0, 0)
        self.marks: dict[int, bytes] = {}  # by lane, a meta message to go before its next note

    def start(self, tick: int, bar: int) -> None:
        self._shift = -((tick - self._end) // bar) * bar

    def add(self, lane: int, message: bytes, tick: int) -> None:
        self._end = max(self._end, tick + self._shift)
        if message[0] & 0xF0 == NOTE_ON and lane in self.marks:
            self._lines.append(f"{self._end} {lane} {self.marks.pop(lane).hex()}\n")
        self._lines.append(f"{self._end} {lane} {message.hex()}\n")

    def conduct(self, bpm: float, metre: tuple[int, int], tick: int) -> None:
        """Call it before each note."""
        if abs(bpm - self._bpm) > 0.002 * bpm:  # less is the wobble of a followed clock
            self._bpm = bpm
            self.add(CONDUCTOR, bytes(MetaMessage("set_tempo", tempo=bpm2tempo(bpm)).bytes()), tick)
        if metre != self._metre:
            self._metre, bar = metre, bar_ticks(*metre)
            signature = MetaMessage("time_signature", numerator=metre[0], denominator=metre[1])
            self._lines.append(f"{self._end // bar * bar} {CONDUCTOR} {bytes(signature.bytes()).hex()}\n")

    def save(self) -> None:
        """For any thread. If the disk is full, nothing is lost, and the next call tries again."""
        with self._saving:
            if lines := list(self._lines.copy()):
                self._journal.parent.mkdir(parents=True, exist_ok=True)
                with self._journal.open("ab") as file:
                    file.truncate(self._saved)
                    written = file.write("".join(lines).encode())
                    file.flush()
                    os.fsync(file.fileno())
                self._saved += written
                for _ in lines:
                    self._lines.popleft()

    def close(self) -> Path | None:
        """Where the MIDI file is, if anything was played. With the disk full, that is in the temporary folder."""
        with self._saving:
            saved = b""
            with suppress(OSError):
                saved = self._journal.read_bytes()[: self._saved]
            if not (journal := saved + "".join(self._lines).encode()):
                return None
            self._lines.clear()
            try:
                _write(journal, self.path)
            except OSError:
                return _write(journal, spare_path(self.path.name))
            self._journal.unlink(missing_ok=True)
            return self.path


def _entries(journal: bytes) -> Iterator[tuple[int, int, bytes]]:
    for line in journal.split(b"\n")[:-1]:  # a crash may have cut the last short
        with suppress(ValueError):
            tick, lane, message = line.decode().split()
            yield int(tick), int(lane), bytes.fromhex(message)


def _track(name: str, events: list[tuple[int, bytes]], end: int) -> MidiTrack:
    """Notes that a crash left on end with the take."""
    sounding: set[bytes | None] = set()
    for _, message in events:
        if message[0] & 0xF0 == NOTE_ON:
            sounding.add(ending(message))
        elif message[0] & 0xF0 == NOTE_OFF:
            sounding.discard(message)
    track, before = MidiTrack([MetaMessage("track_name", name=name)]), 0
    for tick, message in [*sorted(events, key=lambda event: event[0]), *((end, off) for off in filter(None, sounding))]:
        track.append((MetaMessage if message[0] == META else Message).from_bytes(list(message)))
        track[-1].time, before = tick - before, tick
    return track


def _write(journal: bytes, path: Path) -> Path:
    lanes, end = defaultdict(list), 0
    for tick, lane, message in _entries(journal):
        lanes[lane].append((tick, message))
        end = max(end, tick)
    tracks = [_track(path.stem if lane < 0 else f"Lane {lane}", lanes[lane], end + 1) for lane in sorted(lanes)]
    with replacing(path) as draft:
        MidiFile(type=1, ticks_per_beat=BEAT, tracks=tracks).save(draft)
    return path


def export(path: Path) -> bool:
    """Bring a take's MIDI file up to date with its journal, if it has one that is newer."""
    journal = path.with_suffix(JOURNAL)
    with suppress(FileNotFoundError):
        if not path.exists() or path.stat().st_mtime < journal.stat().st_mtime:
            return bool(_write(journal.read_bytes(), path))
    return False


def recover(folder: Path) -> list[Path]:
    """After a power cut or a killed player. The journals stay, since one may belong to a player that still runs."""
    return [path for journal in sorted(folder.glob(f"*{JOURNAL}")) if export(path := journal.with_suffix(".mid"))]
