"""What there is to render: a set's loops, or a take, as notes in seconds with the patch of each."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridge import loops, marks
from bridge.archive import Contents
from bridge.maps import patch_of
from bridge.midi.messages import BEAT, Loop
from bridge.state import Melody, Patch
from evo.errors import UserError
from evo.melody.metre import QUARTER
from evo.melody.midi.clock import Clock, Times
from evo.melody.midi.events import CHANNELS, END, KIND, NAME, OWN, TICK, TRACK, UNENDED, VALUE, VELOCITY, Events
from evo.melody.midi.song import Song, load
from evo.synths.synth import Note

MOST_NOTES = 1_000_000


class Played(NamedTuple):
    time: float
    note: Note
    patch: Patch | None  # with none, a plain voice


class Group(NamedTuple):
    """Stems that belong together. They keep their balance, and end together."""

    stems: dict[str, list[Played]]  # by the name of each one's file
    seconds: float  # without the tails
    bpm: float  # for plug-ins that keep time
    mixed: bool = False


def _patch(contents: Contents, lane: int) -> Patch | None:
    return patch_of(contents.state.music.lane(lane), contents.sounds)


def _round_and_round(loop: Loop, ticks: int, patch: Patch | None, tick_seconds: float) -> list[Played]:
    if len(loop.events) * ticks // loop.ticks > MOST_NOTES:
        raise UserError(
            f"that is over {MOST_NOTES:,} notes. Repeat less, or give the loops lengths that fit each other."
        )
    return [
        Played((origin + tick) * tick_seconds, Note(key, velocity, length * tick_seconds), patch)
        for origin in range(0, ticks, loop.ticks)
        for tick, length, key, velocity in loop.notes
    ]


def kept(contents: Contents, bpm: float | None, repeat: int, *, each_loop: bool) -> Iterator[Group]:
    """The lanes together, until they all come round at once. Then each pin, and `each_loop` that a search chose."""
    music, desk = contents.state.music, contents.state.desk
    playing, tick_seconds = loops.playing_of(music, music.chords), 60 / (bpm or desk.bpm) / BEAT

    def part(lane: int, melody: Melody, patch: Patch | None = None) -> tuple[Loop, Patch | None]:
        return loops.for_player(melody, playing, music.lane(lane).octave, "", 1), patch or _patch(contents, lane)

    def group(parts: dict[str, tuple[Loop, Patch | None]], *, mixed: bool = False) -> Group:
        ticks = repeat * math.lcm(*(loop.ticks for loop, _ in parts.values()))
        stems = {name: _round_and_round(loop, ticks, patch, tick_seconds) for name, (loop, patch) in parts.items()}
        return Group(stems, ticks * tick_seconds, bpm or desk.bpm, mixed)

    if lanes := {
        f"lane-{number}": part(number, lane.melody)
        for number, lane in sorted(music.lanes.items())
        if lane.melody and number not in desk.muted
    }:
        yield group(lanes, mixed=True)
    for number, pin in sorted(music.pins.items()):
        if melody := pin.melody or music.lane(pin.lane).melody:
            yield group({f"pin-{number:03}": part(pin.lane, melody, pin.patch)})
    for found in contents.loops.values() if each_loop else ():
        for place in range(len(found.loops)):
            yield group({f"loop-{place + 1:02}": part(1, loops.melody(found, found.loops[place:]))})


def _main_tempo(song: Song, track: int) -> float:
    clock = Clock(song, track)
    return clock.bpm(0, max(float(clock(song.end(track))), 1))


def _seconds(song: Song, track: int, ticks: Events, bpm: float | None) -> Times:
    """Another tempo scales every change of tempo with it."""
    clock = Clock(song, track)
    starts, bpms = np.array(clock.tempi).T
    paces = 60 / QUARTER / bpms * (_main_tempo(song, track) / bpm if bpm else 1)
    places = clock(ticks)
    spells = np.searchsorted(starts, places, "right") - 1
    return np.asarray(
        np.append(0, np.cumsum(np.diff(starts) * paces[:-1]))[spells] + (places - starts[spells]) * paces[spells]
    )


def _changes(song: Song, events: Events, contents: Contents) -> list[tuple[int, Patch | None]]:
    changes = []
    for event in events[events[:, KIND] == OWN]:
        if (data := song.content(event)).startswith(marks.OURS):
            patch = marks.marked(data, song.path)
            if patch and not ((instrument := contents.instruments.get(patch.synth)) and instrument.takes(patch.values)):
                raise UserError(
                    f"{song.path} was played on a synth that this run does not have. Name the take's own run."
                )
            changes.append((int(event[TICK]), patch))
    return changes


def _lane_of(song: Song, events: Events) -> int | None:
    names: Sequence[bytes] = [song.content(event) for event in events[events[:, KIND] == NAME]]
    return next((int(found[1]) for name in names if (found := re.fullmatch(rb"Lane ([1-8])", name))), None)


def performance(path: Path, contents: Contents, bpm: float | None) -> Group:
    """A stem for each track. Notes that no patch was recorded for have their lane's, or else the chosen lane's."""
    song, stems, seconds = load(path), dict[str, list[Played]](), 0.0
    for track in np.unique(song.events[song.events[:, KIND] < CHANNELS, TRACK]).tolist():
        events = song.events[song.events[:, TRACK] == track]
        notes, lane = events[events[:, KIND] < CHANNELS], _lane_of(song, events)
        changes = [(-1, _patch(contents, lane or contents.state.desk.lane)), *_changes(song, events, contents)]
        ticks = np.array([notes[:, TICK], np.where(notes[:, END] == UNENDED, song.end(track), notes[:, END])])
        starts, ends = _seconds(song, track, ticks, bpm).tolist()
        rows = zip(starts, ends, notes[:, [TICK, VALUE, VELOCITY]].tolist(), strict=True)
        stems[f"lane-{lane}" if lane and f"lane-{lane}" not in stems else f"track-{track + 1}"] = [
            Played(
                start,
                Note(key, velocity, end - start),
                changes[bisect_right(changes, tick, key=lambda change: change[0]) - 1][1],
            )
            for start, end, (tick, key, velocity) in rows
        ]
        seconds = max(seconds, *ends)
    if not stems:
        raise UserError(f"{path} has no notes. Name a MIDI file that has some.")
    return Group(stems, seconds, bpm or _main_tempo(song, track), mixed=True)
