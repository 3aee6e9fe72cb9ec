"""What belongs to the whole set: the clock, the key and the chords."""

from collections import deque
from statistics import median
from typing import TYPE_CHECKING

from msgspec import structs

from bridge import loops
from bridge.midi.messages import FASTEST, SLOWEST, Sync
from bridge.state import LANES, Quantum
from evo.errors import UserError
from evo.melody.chords import on_one_line, parse_chords
from evo.melody.keys import Key, parse_key
from evo.melody.metre import MOST_BARS, Metre

if TYPE_CHECKING:
    from bridge.stage import Stage

READINGS = 15  # of a followed tempo, which take four seconds


def switched(lanes: frozenset[int], lane: int, on: bool | None) -> frozenset[int]:
    """None turns it over."""
    return lanes ^ {lane} if on is None else lanes | {lane} if on else lanes - {lane}


class Transport:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self._heard: deque[float] = deque(maxlen=READINGS)  # the tempi of a MIDI clock

    def notice_tempo(self) -> None:
        if self._stage.config.midi.sync == "midi":
            self._heard.append(self._stage.player.status.timeline.bpm)
        else:
            self._heard.clear()

    @property
    def bpm(self) -> float:
        """That is shown, saved and bounced at. A MIDI clock wobbles, and its leader is mostly set to a whole number."""
        if self._stage.config.midi.sync == "internal":
            return self._stage.desk.bpm
        if not self._heard:
            return round(self._stage.player.status.timeline.bpm, 2)
        usual = median(self._heard)
        return round(usual) if abs(usual - round(usual)) < 0.2 else round(usual, 1)

    def play(self, bar: int = 1) -> str:
        self._stage.max.rest(False)
        if self._stage.max.leading:
            return "It plays whenever Live does."
        self._stage.player.play((bar - 1) * self._stage.ticks("bar"))
        if not any(lane.melody for lane in self._stage.music.lanes.values()):
            if any(map(self._stage.melodies.composing, LANES)):
                return "A loop is on its way."
            return "No lane has a loop yet. 'compose' makes some."
        return "It plays whenever the MIDI clock runs." * (self._stage.config.midi.sync == "midi")

    def toggle(self) -> str:
        if not self._stage.player.playing:
            return self.play()
        self.stop()
        return ""

    def stop(self) -> None:
        self._stage.max.rest(True)
        self._stage.player.stop()

    async def panic(self) -> None:
        self._stage.max.rest(True)
        self._stage.keyboard.forget()
        self._stage.hearing.silence()
        await self._stage.player.panic()

    def tempo(self, bpm: float) -> str:
        if self._stage.max.leading:
            return "The tempo follows Live. Change it there."
        if self._stage.config.midi.sync == "midi":
            raise UserError("the tempo follows MIDI clock. Change it where that comes from, or 'sync internal'.")
        self._stage.adjust(bpm=min(max(bpm, SLOWEST), FASTEST))
        self._stage.player.set_tempo(self._stage.desk.bpm)
        return ""

    def sync(self, source: Sync) -> None:
        self._stage.adjust(bpm=self.bpm)
        self._stage.configure({("midi", "sync"): source})
        if source == "internal":
            self.tempo(self.bpm)

    def send_clock(self, on: bool | None = None) -> str:
        self._stage.configure({("midi", "send_clock"): not self._stage.config.midi.send_clock if on is None else on})
        return "On." if self._stage.config.midi.send_clock else "Off."

    def latency(self, milliseconds: float) -> None:
        self._stage.configure({("midi", "latency"): milliseconds})

    def quantise(self, quantum: Quantum) -> str:
        self._stage.adjust(quantum=quantum)
        return "Changes take over " + {"now": "at once.", "loop": "at the loop's end."}.get(
            quantum, f"on the next {quantum}."
        )

    def lane(self, number: int) -> None:
        self._stage.adjust(lane=number)

    def mute(self, lane: int, on: bool | None = None) -> str:
        self._stage.adjust(muted=switched(self._stage.desk.muted, lane, on))
        return f"Lane {lane} is {'muted' if lane in self._stage.desk.muted else 'not muted'}."

    def _harmonise(self, **change: str) -> str:
        music = self._stage.music
        playing = loops.playing_of(music, music.chords).changed(**change)
        self._stage.change(max(change), structs.replace(music, key=playing.key, chords=playing.chords))
        return f"{playing.key}: {playing.chords or 'no chords'}"

    def key(self, key: Key) -> str:
        """Chords that are moved to the relative key are already in it."""
        music = self._stage.music
        return self._harmonise(
            key=str(key), **{"chords": music.chords} if key.classes == parse_key(music.key).classes else {}
        )

    def chords(self, chords: str = "") -> str:
        if len(parse_chords(chords := on_one_line(chords))) > MOST_BARS:
            raise UserError(f"those are more than {MOST_BARS} bars of chords. Group them, as in 'Am F | C G'.")
        return self._harmonise(chords=chords)

    def metre(self, metre: Metre) -> None:
        self._stage.change("metre", structs.replace(self._stage.music, metre=str(metre)))

    def swing(self, percent: float) -> None:
        self._stage.change("swing", structs.replace(self._stage.music, swing=percent), gesture=True)
