"""What a musician asks for, and the brief for a search that follows from it once the gaps are filled."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evo.melody.chords import Bar, key_of, parse_chords
from evo.melody.frame import Frame
from evo.melody.harmony import Follows
from evo.melody.keys import Key, parse_key
from evo.melody.line import tonic_near
from evo.melody.locks import NO_LOCKS, Locks
from evo.melody.metre import MOST_BARS, Metre
from evo.melody.performance import Playing
from evo.melody.phrase import tree_of
from evo.melody.settings import DEFAULT_AMOUNT, DEFAULT_BARS
from evo.melody.style import Style
from evo.melody.tree import Tree
from evo.melody.tune import Notes, Section, Tune

ELBOW_ROOM = 3  # semitones beyond a style's compass, since a loop may be in another key than its tunes
LEAST_REACH = 10  # either side of its middle


@dataclass(frozen=True)
class Wishes:
    """Whatever is None comes from the phrase, the chords or the style."""

    bars: int | None = None
    metre: Metre | None = None
    playing: Mapping[str, Any] = field(default_factory=dict)  # those of Playing's fields that were asked for
    phrase: Tune | None = None
    follows: Follows = "key"  # of the phrase: a bass line that was written over one chord goes on moving with them
    amount: float = DEFAULT_AMOUNT
    locks: Locks = NO_LOCKS
    liked: tuple[Tune, ...] = ()
    disliked: tuple[Tune, ...] = ()

    @property
    def chords(self) -> tuple[Bar, ...]:
        return parse_chords(self.playing.get("chords", ""))

    @property
    def likely_metre(self) -> Metre:
        """Unless a style says otherwise."""
        return self.metre or (self.phrase.metre if self.phrase and self.phrase.metre.playable else Metre())


@dataclass(frozen=True)
class Brief:
    style: Style
    frame: Frame
    playing: Playing
    phrase: Tree | None = None
    amount: float = DEFAULT_AMOUNT
    liked: tuple[Tune, ...] = ()
    disliked: tuple[Tune, ...] = ()
    remarks: tuple[str, ...] = ()


def _with_room(low: int, middle: int, high: int) -> tuple[int, int]:
    return min(low - ELBOW_ROOM, middle - LEAST_REACH), max(high + ELBOW_ROOM, middle + LEAST_REACH)


def _asked_key(wishes: Wishes) -> Key | None:
    if "key" in wishes.playing:
        return parse_key(wishes.playing["key"])
    return key_of(wishes.chords)


def _afresh(style: Style, wishes: Wishes) -> Brief:
    chords = len(wishes.chords)
    bars = wishes.bars or (min(chords, MOST_BARS) if chords and DEFAULT_BARS % chords else DEFAULT_BARS)
    low, middle, high = style.compass
    low, high = _with_room(low, middle, high) if style.follows == "key" else (low, high)
    key = _asked_key(wishes) or style.key
    frame = Frame(wishes.metre or style.metre, bars, (low, tonic_near(key, middle), high), style.follows)
    return Brief(style, frame, Playing(**{"bpm": style.bpm, **wishes.playing, "key": str(key)}))


def _start(tune: Tune, metre: Metre, bars: int | None) -> int:
    """Empty bars before the first note are a count-in, unless the file is a loop's length with them."""
    length = tune.sections[-1].end / metre.ticks
    if length == bars or (length in (2, 4, 8, 16) and length <= (bars or MOST_BARS)):
        return 0
    first = int(tune.notes["onset"][0])
    opening = next(section for section in tune.sections if section.end > first)
    return first - (first - opening.start) % opening.metre.ticks % metre.ticks


def laid_out(tune: Tune, wishes: Wishes, remarks: list[str]) -> tuple[Notes, Section]:
    """In one metre. A phrase shorter than the bars asked for goes round again."""
    metre = wishes.likely_metre
    notes = tune.notes.copy()
    start = _start(tune, metre, wishes.bars)
    notes["onset"] -= start
    whole = metre.bars_for(tune.sections[-1].end - start)
    bars = wishes.bars or min(max(whole, len(wishes.chords)), MOST_BARS)
    end = bars * metre.ticks
    if start:
        remarks.append("The phrase is taken from the bar of its first note.")
    if any(section.metre != metre for section in tune.sections if start < section.end and section.start < start + end):
        remarks.append(f"The phrase keeps its timing, but is barred in {metre} throughout.")
    if left_out := np.sum(notes["onset"] >= end):
        remarks.append(f"Only the first {bars} of the phrase's {whole} bars are varied; {left_out:,} notes come later.")
    notes["length"] = np.minimum(notes["length"], whole * metre.ticks - notes["onset"])
    rounds = np.arange(math.ceil(bars / whole)).repeat(len(notes))
    notes = np.resize(notes, len(rounds))
    notes["onset"] += rounds * whole * metre.ticks
    notes = notes[notes["onset"] < end]
    notes["length"] = np.minimum(notes["length"], end - notes["onset"])
    return notes, Section(0, bars, metre)


def _foreign(notes: Notes, key: Key) -> float:
    """The share of the time that is spent outside the key."""
    return float(np.average(~np.isin(notes["pitch"] % 12, list(key.classes)), weights=notes["length"]))


def _keys(notes: Notes, tune: Tune, wishes: Wishes, remarks: list[str]) -> tuple[Key, Key]:
    """The key that a phrase is in, and the one to play it in. Chords alone never transpose what was played."""
    own, key = tune.key, _asked_key(wishes) or tune.key
    if "key" not in wishes.playing:
        if _foreign(notes, key) <= _foreign(notes, own) + 0.1:
            return key, key
        if len(key.classes - own.classes) > 1:
            remarks.append(f"The chords are in {key} and the phrase in {own}, so notes will bend. --key would move it.")
        return own, own
    if key.classes == own.classes or (tune.key_estimated and not _foreign(notes, key)):
        remarks += [f"The phrase's notes fit {key}, so it is not moved."] * (key != own)
        return key, key
    remarks.append(f"The phrase is moved from {own} to {key}. If it is not in {own}, give --from-key.")
    return own, key


def _varying(tune: Tune, style: Style | None, wishes: Wishes) -> Brief:
    remarks: list[str] = []
    notes, section = laid_out(tune, wishes, remarks)
    own, key = _keys(notes, tune, wishes, remarks)
    pitches = notes["pitch"]
    low, high = _with_room(int(pitches.min()), round(pitches.mean()), int(pitches.max()))
    compass = low, tonic_near(own, pitches.mean()), high
    frame = Frame(section.metre, section.bars, compass, wishes.follows, notes, wishes.locks)
    style = style or Style.learn(tune.name, [Tune(tune.name, notes, (section,), own, tune.bpm)]).open_to_quoting()
    feel = {"bpm": tune.bpm, "swing": tune.swing, "swing_unit": tune.swing_unit}
    playing = Playing(**{**feel, **wishes.playing, "key": str(key)})
    return Brief(style, frame, playing, tree_of(notes, own, frame), wishes.amount, remarks=tuple(remarks))


def brief_for(style: Style | None, wishes: Wishes) -> Brief:
    """With no style, a phrase is varied in its own."""
    if wishes.phrase:
        brief = _varying(wishes.phrase, style, wishes)
    else:
        assert style, "there must be a style or a phrase"
        brief = _afresh(style, wishes)
    return replace(brief, liked=wishes.liked, disliked=wishes.disliked)
