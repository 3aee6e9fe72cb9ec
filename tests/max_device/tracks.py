"""Putting the device on a track, and looking at what it sets and plays."""

from pathlib import Path

import mido
from rig import until
from standins import dexed
from standins.maxforlive import ECOTONE, device

from bridge.max.steps import STEP
from evo.synths.dx7.voice import PARAMETERS

BAR, BAR_MS = 1920, 2000  # in Max's ticks, and at 120 bpm
LOOP = 2 * BAR
FM = device("FM", knobs=dexed().knobs)


def leave(live, do):
    live("close")
    until(lambda: " to max" not in do("stop", "status"))


def linked(live, *devices, name="Bass", lane=1, **options):
    track = live.track(name, *(devices or (ECOTONE, FM)), lane=lane, **options)
    track.shows(f"Lane {lane}: linked")
    return track


def knobs(track, place=1):
    return {knob["name"]: knob for knob in track.look("track")["devices"][place]["parameters"]}


def voice(track):
    values = knobs(track)
    return [round(values[each.name]["value"] * each.maximum) for each in PARAMETERS]


def patch(do):
    return do.value("lane/1/patch")[1:]


def exported(do):
    """The lane's loop by another way than the device's: each note's start, pitch, velocity and length."""
    file, tick, notes, held = mido.MidiFile(Path(do("export").removeprefix("Wrote "), "lane-1.mid")), 0, [], {}
    for message in mido.merge_tracks(file.tracks):
        tick += message.time * 480 // file.ticks_per_beat
        if message.type == "note_on" and message.velocity:
            notes.append(held.setdefault(message.note, [tick, message.note, message.velocity]))
        elif message.type in ("note_on", "note_off"):
            note = held.pop(message.note)
            note.append(tick - note[0])
    return [tuple(note) for note in notes]


def looped(notes, start, end):
    rounds = [(first + tick, *rest[:2]) for first in range(0, end, LOOP) for tick, *rest in notes]
    return [note for note in rounds if start <= note[0] < end]


def onsets(notes):
    """The scheduler runs every 64 samples, so a note is up to that late."""
    return [(tick // STEP * STEP, pitch, velocity) for tick, pitch, velocity in notes if velocity]


def sounding(notes):
    return [pitch for pitch, velocity in {pitch: velocity for _, pitch, velocity in notes}.items() if velocity]


def play_until(live, tick, bpm=120):
    live("pass", (tick - live("ticksNow")) * 125 / bpm - 4)


def new_loop(track, change):
    before = track.look("rows")
    change()
    until(lambda: set(track.look("rows")) - set(before))
