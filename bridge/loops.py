"""A lane's melody in its other forms: as a tree from a map, as a phrase to vary, and as what the player loops."""

import json
import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bridge.midi.messages import BEAT, NOTE_ON, Event, Loop
from bridge.state import Melody, Music, Phrase
from evo.melody.chords import parse_chords, spelt
from evo.melody.collection import Collection
from evo.melody.frame import Frame
from evo.melody.keys import parse_key
from evo.melody.metre import QUARTER, parse_metre
from evo.melody.outline import Branch, branches
from evo.melody.performance import Performer, Playing
from evo.melody.tree import Tree
from evo.melody.tune import FINE, NOTE, Notes, Section, Tune
from evo.names import printable
from evo.search.individuals import Individuals

SCALE = BEAT // QUARTER  # the player's ticks to one of a melody's


class Performance(NamedTuple):
    notes: Notes  # in FINE ticks
    bars: int
    frame: Frame


def melody(found: Collection, one: Individuals) -> Melody:
    (across, up), playing = found.map.cells(one.descriptors)[0], found.performer.playing
    frame, tree = json.dumps(found.performer.frame.to_json()), one.genomes[0].astype("<i2").tobytes()
    span = playing.range and (playing.range[0], playing.range[1])
    return Melody(
        f"{printable(found.style)} {across},{up}", frame, tree, span, playing.gate, tuple(one.descriptors[0].tolist())
    )


@lru_cache(64)
def frame_of(text: str) -> Frame:
    return Frame.from_json(json.loads(text))


def tree_of(chosen: Melody) -> Tree:
    return np.frombuffer(chosen.tree, "<i2").reshape(len(frame_of(chosen.frame).form.stops), -1, 4).copy()


@lru_cache(16)
def branches_of(chosen: Melody) -> Branch:
    return branches(tree_of(chosen), frame_of(chosen.frame).form)


def playing_of(music: Music, chords: str) -> Playing:
    return Playing(music.key, chords, swing=music.swing, swing_unit=music.swing_unit)


def chords_for(chords: str, bars: int, first: int = 0) -> str:
    """Those of some bars of the song."""
    given = parse_chords(chords)
    return spelt(given[bar % len(given)] for bar in range(first, first + bars)) if given else ""


@lru_cache(256)
def _performer(frame: str, playing: Playing) -> Performer:
    """Loops from one map share it, and with it the table of pitches."""
    return Performer(frame_of(frame), playing)


def perform(chosen: Melody, playing: Playing, octave: int = 0) -> Performance:
    """It goes round until it ends where the chords do, so that all lanes are on the same one."""
    frame, tree = frame_of(chosen.frame), tree_of(chosen)
    bars, rounds = math.lcm(frame.bars, len(parse_chords(playing.chords)) or 1), []
    for first in range(0, bars, frame.bars):
        chords = chords_for(playing.chords, frame.bars, first)
        performer = _performer(chosen.frame, replace(playing, chords=chords, range=chosen.range, gate=chosen.gate))
        notes = performer.notes(tree)
        notes["onset"] += first * frame.metre.ticks * FINE // QUARTER
        rounds.append(notes)
    notes = np.concatenate(rounds)
    octaves, classes = np.divmod(notes["pitch"], 12)
    notes["pitch"] = 12 * np.clip(octaves + octave, 0, (127 - classes) // 12) + classes
    return Performance(notes, bars, frame)


@lru_cache(64)
def for_player(chosen: Melody, playing: Playing, octave: int, port: str, channel: int) -> Loop:
    notes, bars, frame = perform(chosen, playing, octave)
    events = tuple(
        Event(onset * BEAT // FINE, bytes([NOTE_ON | channel - 1, pitch, velocity]), length * BEAT // FINE)
        for onset, length, pitch, velocity in notes.tolist()
    )
    return Loop(chosen.name, bars * frame.metre.ticks * SCALE, events, port)


def warm_up(music: Music) -> None:
    """The first loop to be played loads a kernel, or compiles it. Do that on another thread than the stage's."""
    melodies = [lane.melody for lane in music.lanes.values()] + [pin.melody for pin in music.pins.values()]
    if chosen := next(filter(None, melodies), None):
        perform(chosen, playing_of(music, ""))
        branches_of(chosen)


def phrase_of(chosen: Melody, music: Music, chords: str) -> Phrase:
    """As it is heard. A line that moves with the chords is taken as it would be with none, so that it still can."""
    frame = frame_of(chosen.frame)
    playing = Playing(music.key, chords_for(chords, frame.bars) * (frame.follows == "key"), chosen.range)
    line = Performer(frame, playing).line(tree_of(chosen))
    notes = tuple((onset, length, pitch, 84) for onset, length, pitch in line[["onset", "length", "pitch"]].tolist())
    return Phrase(chosen.name.rpartition(" ")[0], notes, frame.bars, str(frame.metre), music.key, frame.follows)


def tune_of(phrase: Phrase) -> Tune:
    section = Section(0, phrase.bars, parse_metre(phrase.metre))
    return Tune(phrase.name, np.array(list(phrase.notes), NOTE), (section,), parse_key(phrase.key), 120)
