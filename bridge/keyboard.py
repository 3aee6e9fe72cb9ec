"""What a musician plays in: chords to follow, and phrases to capture after the event."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.midi.messages import BEAT, NOTE_OFF, NOTE_ON, Heard, Timeline
from bridge.midi.take import Take
from evo.errors import UserError
from evo.melody.chords import chord_held
from evo.melody.keys import parse_key
from evo.melody.metre import MOST_BARS, parse_metre
from evo.names import counted, unused

if TYPE_CHECKING:
    from bridge.stage import Stage

SPREAD = 0.025  # seconds over which the fingers of one chord land
GRACE = 0.15  # seconds after a beat or bar line in which a chord was still meant for it
REST = 1.5  # bars of silence that part one phrase from the next
EARLY = BEAT // 6  # by which a note may come before the bar that it belongs to


@dataclass
class _Played:
    pitch: int
    velocity: int
    start: float
    tick: float | None  # in the song, if it was playing
    bpm: float
    end: float | None = None

    def ticks_until(self, time: float) -> float:
        return Timeline(self.start, 0, self.bpm).tick_at(time)

    def ticks_before(self, later: "_Played") -> float:
        """By the song's own count, which knows of every change of tempo, unless it stopped or jumped in between."""
        timed = self.ticks_until(later.start)
        if self.tick is None or later.tick is None or abs(later.tick - self.tick - timed) > max(timed / 4, BEAT / 2):
            return timed
        return later.tick - self.tick


def _bars_for(first: int, last: int, bar: int) -> int:
    """For notes that start between these ticks. A pickup or a last note may share a bar with the loop's other end."""
    touched = (last + EARLY) // bar - (first + EARLY) // bar + 1
    needed = touched - (touched > 2 and last - first < (touched - 1) * bar - EARLY)
    return min(1 << (needed - 1).bit_length(), MOST_BARS)


class Keyboard:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self._played: deque[_Played] = deque(maxlen=2000)
        self._held: dict[int, _Played] = {}

    def hear(self, heard: Heard) -> None:
        stage, (status, *data) = self._stage, heard.message
        if status & 0xF0 not in (NOTE_ON, NOTE_OFF) or len(data) != 2:
            return
        pitch, velocity = data[0] & 127, data[1] & 127 if status & 0xF0 == NOTE_ON else 0
        if before := self._held.pop(pitch, None):
            before.end = heard.time
        if velocity:
            timeline = stage.player.status.timeline
            tick = timeline.tick_at(heard.time) if stage.player.playing else None
            self._held[pitch] = _Played(pitch, velocity, heard.time, tick, timeline.bpm)
            self._played.append(self._held[pitch])
        # Lifting a chord's fingers one by one changes nothing, but lifting the last chord's from this one does.
        if stage.desk.following and (velocity or len(self._held) >= 3) and not stage.work.busy("chord"):
            stage.work.spawn(self._settle(), "chord")

    async def _settle(self) -> None:
        await asyncio.sleep(SPREAD)
        stage = self._stage
        if self._held and stage.desk.following:
            stage.held_chord = chord_held(self._held, parse_key(stage.music.key))
            since = stage.player.tick % stage.ticks(stage.desk.quantum) * 60 / (BEAT * stage.transport.bpm)
            stage.show(stage.music, "now" if since < GRACE else None)

    def forget(self) -> None:
        """After a panic or a pulled cable, no key counts as held, as a note-off may have been lost."""
        for note in self._held.values():
            note.end = time.perf_counter()
        self._held.clear()

    def follow(self, on: bool | None = None) -> str:
        self._stage.held_chord = ""
        self._stage.adjust(following=not self._stage.desk.following if on is None else on)
        return "Chords follow the keyboard." if self._stage.desk.following else "Chords are as written."

    def _last_phrase(self, bars: int | None) -> list[tuple[int, int, _Played]]:
        """Each note's start and end in ticks: of the song if it was playing, or else from the first."""
        now, bar, last = time.perf_counter(), self._stage.ticks("bar"), self._played[-1]
        place = last.tick or 0
        spans: list[tuple[int, int, _Played]] = []
        for note in reversed(self._played):
            place -= note.ticks_before(spans[-1][2]) if spans else 0
            start, end = round(place), round(place + note.ticks_until(note.end or now))
            too_old = (last.tick or 0) - start >= (bars or MOST_BARS) * bar - EARLY
            if too_old or (not bars and spans and spans[-1][0] - end > REST * bar):
                break
            spans.append((start, max(end, start + 1), note))
        origin = spans[-1][0] * (last.tick is None)
        return [(start - origin, end - origin, note) for start, end, note in reversed(spans)]

    async def capture(self, lane: int, bars: int | None = None) -> str:
        if not self._played:
            raise UserError("nothing has been played in. Send notes to 'Ecotone In', or name a port with 'midi-in'.")
        stage, bar, spans = self._stage, self._stage.ticks("bar"), self._last_phrase(bars)
        if in_time := spans[-1][2].tick is not None:  # it comes round where it was played, over the same chords
            bars = bars or _bars_for(spans[0][0], spans[-1][0], bar)
            length = bars * bar
            starts = [max((start + EARLY) % length - EARLY, 0) for start, _, _ in spans]
            spans = [
                (new, min(new + end - start, length), note)
                for new, (start, end, note) in zip(starts, spans, strict=True)
            ]
        path = await asyncio.to_thread(self._write, spans)
        stage.notice(f"Captured {counted(len(spans), 'note')}.")
        return await stage.melodies.phrase(lane, path, bars if in_time else None, played_along=True)

    def _write(self, spans: list[tuple[int, int, _Played]]) -> Path:
        """As it was played, so that nothing is lost, and so that it is read as any phrase is."""
        take, metre = (
            Take(unused(self._stage.folder / "phrases", "phrase", ".mid")),
            parse_metre(self._stage.music.metre),
        )
        take.conduct(spans[-1][2].bpm, (metre.count, metre.unit), 0)
        ons = [(start, bytes([NOTE_ON, note.pitch, note.velocity])) for start, _, note in spans]
        for tick, message in sorted(ons + [(end, bytes([NOTE_OFF, note.pitch, 0])) for _, end, note in spans]):
            take.add(1, message, tick)
        return take.close() or take.path
