"""Playing a tree: its key, chords, range and feel, which may all change at any time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evo.errors import UserError
from evo.melody.chords import Chord, key_of, parse_chords, transposed
from evo.melody.frame import Frame
from evo.melody.harmony import Harmony
from evo.melody.keys import parse_key
from evo.melody.line import BEAT, LINE, USUAL_HEIGHT, Line, tonic_near
from evo.melody.metre import EIGHTH, QUARTER, SIXTEENTH
from evo.melody.tree import Tree, read_out
from evo.melody.tune import FINE, NOTE, Notes
from evo.search.individuals import Floats

_ACCENTS = np.array([14, 9, 4, -4, -9])  # of velocity, for each weight of place in the bar
_VELOCITY = 84


@dataclass(frozen=True)
class Playing:
    key: str = "C major"
    chords: str = ""
    range: tuple[int, int] | None = None
    bpm: float = 120
    swing: float = 50  # per cent of a pair that its first note takes
    swing_unit: int = 8
    gate: float = 1  # the share of its length for which a note sounds

    def changed(self, **changes: Any) -> Self:
        """A new key takes the chords with it. New chords bring their own key, if they do not fit this one."""
        key = parse_key(self.key)
        if "key" in changes:
            changes.setdefault("chords", transposed(self.chords, key, parse_key(changes["key"])))
        elif "chords" in changes:
            changes["key"] = str(key_of(parse_chords(changes["chords"]), key))
        return replace(self, **changes)


def _chords_by_beat(text: str, frame: Frame) -> list[Chord | None]:
    """Too few bars of chords go round again. Twice or four times too many go two or four to the bar."""
    bars, beats = parse_chords(text) or ((None,),), len(frame.pulse.roles)
    if len(bars) > frame.bars:
        each, over = divmod(len(bars), frame.bars)
        if over or "|" in text:
            raise UserError(
                f"{len(bars)} bars of chords do not fit a loop of {frame.bars}. Group them, as in 'Am F | C'."
            )
        bars = tuple(sum(bars[start : start + each], ()) for start in range(0, len(bars), each))
    if (most := max(map(len, bars))) > beats:
        raise UserError(f"a bar has {most} chords, but {frame.metre} has {beats} beat(s). Give at most one a beat.")
    return [bar[beat * len(bar) // beats] for bar in (bars * frame.bars)[: frame.bars] for beat in range(beats)]


@dataclass(frozen=True)
class Performer:
    frame: Frame
    playing: Playing

    def __post_init__(self) -> None:
        _chords_by_beat(self.playing.chords, self.frame)  # refuse chords that do not fit before any work is done

    @cached_property
    def harmony(self) -> Harmony:
        frame, key = self.frame, parse_key(self.playing.key)
        shift = (key.tonic - frame.compass[1] + 5) % 12 - 5
        low, tonic, high = (pitch + shift for pitch in frame.compass)
        low, high = self.playing.range or (max(low, 0), min(high, 127))
        if self.playing.range and frame.form.pitch_free.all():
            height = USUAL_HEIGHT if frame.phrase is None else frame.phrase["pitch"].mean() - frame.compass[1]
            tonic = tonic_near(key, (low + high) / 2, height)
        chords = _chords_by_beat(self.playing.chords, frame)
        free = frame.form.pitch_free | (frame.follows != "key")  # a lock on a bass line holds its degrees of the chord
        return Harmony(key, tonic, chords, low, high, frame.follows, frame.pulse, free)

    def line(self, tree: Tree) -> Line:
        """As written: on the grid, with no feel."""
        line = np.empty(tree.shape[0] * tree.shape[1], LINE)
        return line[: read_out(tree, self.frame.form, self.harmony.pitches, line)]

    def notes(self, tree: Tree) -> Notes:
        """As played, in FINE ticks."""
        line = self.line(tree)
        notes = np.empty(len(line), NOTE)
        starts, ends = self._swung(line, np.array([line["onset"], line["onset"] + line["length"]])) * FINE / QUARTER
        notes["onset"] = starts.round()
        notes["length"] = np.maximum((starts + (ends - starts) * self.playing.gate).round() - notes["onset"], 1)
        notes["pitch"], notes["velocity"] = line["pitch"], self._velocities(line)
        return notes

    def _swung(self, line: Line, ticks: Floats) -> Floats:
        """Time is stretched within each pair, but not in a beat of triplets, nor eighths in a dotted beat."""
        starts = self.frame.form.starts
        half = EIGHTH if self.playing.swing_unit == 8 else SIXTEENTH
        beats = starts.searchsorted(ticks, "right") - 1
        uneven = np.diff(starts, append=starts[-1]) % (2 * half) > 0
        uneven[beats[0][line["onset"] % (SIXTEENTH // 2) > 0]] = True
        within = (ticks - starts[beats]) % (2 * half)
        delay = (half - abs(within - half)) * (self.playing.swing / 50 - 1)
        swung: Floats = ticks + np.where(uneven[beats], 0, delay)
        return swung

    def _velocities(self, line: Line) -> Floats:
        """Louder on strong beats, on notes held across a beat, and towards the top of the line."""
        frame, pulse = self.frame, self.frame.pulse
        ticks, pitches = line["onset"] % pulse.bar, line["pitch"]
        pushed = (pulse.weight_at[ticks] > BEAT) & (ticks + line["length"] > pulse.starts[pulse.beat_at[ticks] + 1])
        velocities: Floats = _ACCENTS[pulse.weight_at[ticks]] + 10 * pushed + (pitches - pitches.mean()).clip(-9, 9)
        if (phrase := frame.phrase) is None:
            return np.round(_VELOCITY + velocities)
        nearest = phrase[phrase["onset"].searchsorted(line["onset"]).clip(0, len(phrase) - 1)]
        as_played = np.isin(line["onset"] // pulse.bar + 1, frame.locks.bars) | (np.ptp(phrase["velocity"]) > 0)
        velocities[:] = (phrase["velocity"].mean() + velocities - velocities.mean()).round().clip(1, 127)
        np.copyto(velocities, nearest["velocity"], where=as_played & (nearest["onset"] == line["onset"]))
        return velocities
