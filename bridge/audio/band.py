"""Starts and ends the loops' notes, each on its own frame. It reads no clock, and never waits for a note."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from bridge.audio.cues import Cue, cues, loop_at
from bridge.audio.messages import Part, Score
from bridge.audio.mixer import Mixer, Voice
from bridge.midi.messages import BEAT, Timeline
from bridge.midi.sequencer import TOO_LATE
from evo.synths.synth import Audio

POLYPHONY = 16  # of a lane, as on a DX7
SLIP = 0.1  # seconds by which a timeline may move, and not have jumped
STALE = 0.5  # seconds that news of a tempo may take to come


@dataclass
class _Lane:
    part: Part
    next: int  # the first tick not yet looked at. It is in ticks so that no wobble can double a note or skip one.
    waiting: list[Cue] = field(default_factory=list)  # due, but not yet rendered
    voices: list[tuple[int, Voice]] = field(default_factory=list)  # each with the tick that it began on

    def release(self, frame: int, before: float = math.inf) -> None:
        self.waiting = [cue for cue in self.waiting if cue.tick >= before]
        for tick, voice in self.voices:
            if tick < before:
                voice.release(frame)


def _jumped(old: Timeline, new: Timeline, now: float) -> bool:
    allowed = (SLIP * new.bpm + STALE * abs(new.bpm - old.bpm)) * BEAT / 60
    return abs(new.tick_at(now) - old.tick_at(now)) > allowed


class Band:
    def __init__(self, mixer: Mixer, rendered: Callable[[int, Cue], Audio | None]) -> None:
        self._mixer, self._rendered = mixer, rendered
        self.score = Score()
        self._lanes: dict[int, _Lane] = {}
        self.notes = self.missed = 0

    def _follow(self, score: Score, now: float) -> None:
        old, self.score, frame = self.score, score, self._mixer.frame
        afresh = not (old.playing and score.playing) or _jumped(old.timeline, score.timeline, now)
        for number in [number for number in self._lanes if afresh or number not in score.parts]:
            self._lanes.pop(number).release(frame)
        # News of a start or a swap may come just after the event. Its first note is then better late than lost.
        recent, present = (math.ceil(score.timeline.tick_at(time)) for time in (now - TOO_LATE, now))
        for number, part in score.parts.items() if score.playing else ():
            if not (lane := self._lanes.get(number)):
                lane = self._lanes[number] = _Lane(part, recent if afresh else present)
            elif loop_at(part, lane.next - 1) != loop_at(lane.part, lane.next - 1):
                lane.release(frame)
                if part.swap is not None:
                    lane.next = min(lane.next, max(part.swap, recent))
            lane.part, lane.next = part, max(lane.next, score.start)

    def _frame_of(self, tick: int, now: float) -> int:
        return self._mixer.frame + max(round((self.score.timeline.time_of(tick) - now) * self._mixer.rate), 0)

    def _start_notes(self, number: int, lane: _Lane, now: float) -> None:
        due, lane.waiting = lane.waiting, []
        for cue in due:
            if now - self.score.timeline.time_of(cue.tick) > TOO_LATE:
                self.missed += 1
            elif (audio := self._rendered(number, cue)) is None:
                lane.waiting.append(cue)
            else:
                self.notes += 1
                frame = self._frame_of(cue.tick, now)
                lane.voices = [(tick, voice) for tick, voice in lane.voices if self._mixer.end_of(voice) > frame]
                lane.voices.append((cue.tick, self._mixer.add(Voice(audio, frame))))
                if len(lane.voices) > POLYPHONY:
                    lane.voices.pop(0)[1].release(frame)

    def play(self, score: Score, now: float, frames: int) -> None:
        """Give the mixer all that belongs in its next block, which will be heard at `now`."""
        if score is not self.score:
            self._follow(score, now)
        for number, lane in self._lanes.items():
            start, end = lane.next, math.ceil(score.timeline.tick_at(now + frames / self._mixer.rate))
            lane.waiting += cues(lane.part, start, end)
            lane.next = max(start, end)
            self._start_notes(number, lane, now)
            if (swap := lane.part.swap) is not None and start <= swap < end:
                lane.release(self._frame_of(swap, now), before=swap)
