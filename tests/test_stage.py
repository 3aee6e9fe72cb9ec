"""The stage with its real processes, on a real JACK server."""

import json
import os
import shutil
import time
from itertools import combinations
from pathlib import Path

import mido
import numpy as np
import pytest
from gear import Gear
from rig import until
from staging import elites, events, patch, pitches

from evo.errors import UserError
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import INDEX, of_operators
from tui.cli import main


def settled(do):
    until(lambda: not do.value("lane/1/searching")[0], 60)


def test_lanes_play_on_their_channels_and_follow_keys_chords_and_mutes(do, gear, tmp_path):
    do("chords C F", "play")
    until(lambda: len(gear.notes(0)) > len(pitches(do, 1)) and len(gear.notes(1)) > len(pitches(do, 2)))
    assert [gear.notes(lane - 1)[: len(pitches(do, lane))] for lane in (1, 2)] == [pitches(do, 1), pitches(do, 2)]
    assert [pitch % 12 for pitch in pitches(do, 2)[:: len(pitches(do, 2)) // 2]] == [0, 5]

    assert do("key F# major") == "F# major: F# B"
    until(lambda: gear.notes(1)[-1] % 12 == 6)
    do("lane 2 mute")
    until(lambda: all(channel == 0 for channel, _ in gear.sounding))
    with pytest.raises(UserError, match="at most one a beat"):
        do("chords | C D E F G |")
    assert do.value("chords") == ("F# B",)
    do("stop")
    until(lambda: not gear.sounding)
    take = mido.MidiFile(do("save").split(" and ")[-1])
    assert [message.note for message in take.tracks[2] if message.type == "note_on"] == gear.notes(1)


def test_a_keyboard_gives_the_chord_and_a_phrase_to_vary(do, gear):
    do("follow on", "quantise beat", "play")
    gear.send([0x90, 52, 90], [0x90, 56, 90], [0x90, 59, 90])
    until(lambda: do.value("chords") == ("E",) and gear.notes(1) and gear.notes(1)[-1] % 12 == 4)
    gear.send([0x80, 52, 0], [0x90, 56, 0], [0x80, 59, 0])
    do("follow off", "stop")
    time.sleep(0.9)
    for pitch in 60, 64, 67, 72:
        gear.send([0x90, pitch, 90])
        time.sleep(0.125)
        gear.send([0x80, pitch, 0])
    assert "Varying 4 notes" in do("lane 3 keep pitches", "lane 3 capture")
    assert set(pitches(do, 3)) <= {60, 64, 67, 72}
    assert (do.stage.folder / "phrases/phrase.mid").exists()


def test_varying_keeps_what_is_locked_and_a_bass_line_still_follows_chords(do):
    do("lane 2", "chords C F")
    before = events(do, 2)
    do("keep rhythm", "vary 1")
    assert [event.tick for event in events(do, 2)] == [event.tick for event in before]
    do("keep pitches", "vary", "chords G")
    assert pitches(do, 2)[0] % 12 == 7
    with pytest.raises(UserError, match="everything is locked"):
        do("keep rhythm pitches", "vary")

    do("lane 1")
    tune, first_map = events(do, 1), do.stage.music.lane(1).loops
    do("like")
    assert (events(do, 1), do.stage.music.lane(1).loops != first_map) == (tune, True)
    do("dislike")
    assert events(do, 1) != tune
    assert len({do("loop 0 0"), do("loop 19 19")}) == 2


def test_locks_focus_and_breeding_steer_the_search_and_can_be_undone(do):
    first_map, chosen = do.value("lane/1/map"), patch(do)
    assert do("lock algorithm", "lock op1") == "22 parameters locked."
    do("search 0.2")
    settled(do)
    locked = [INDEX["ALGORITHM"], INDEX["OP1 F COARSE"], INDEX["OP1 OUTPUT LEVEL"]]
    assert len(elites(do)) > 20
    assert (elites(do).genomes[:, locked] == np.array(chosen)[locked]).all()

    do("unlock", "set 'op2 rate scaling' 5", "breed", "search 0.1")
    settled(do)
    assert (elites(do).genomes[:, INDEX["OP2 RATE SCALING"]] == 5).all()
    assert np.mean(elites(do).genomes[:, of_operators("F COARSE")] == np.array(chosen)[of_operators("F COARSE")]) > 0.4

    do(*["undo"] * 5)
    assert (do.value("lane/1/map"), do.value("lane/1/locks")) == (first_map, ())

    def share_of_visits(top):
        before = do.look(lambda stage: stage.sounds.shown(1).map.visits[0].copy())
        do(f"focus 0 {14 * top} 19 {14 * top + 5}", "search 0.3")
        settled(do)
        visits = (do.look(lambda stage: stage.sounds.shown(1).map.visits[0]) - before).reshape(20, 20)
        return visits[10:].sum() / visits.sum()

    assert share_of_visits(top=True) > 0.6 > 0.4 > share_of_visits(top=False)


def test_the_music_and_the_search_go_on_when_the_search_process_is_killed(do, gear):
    before = do.value("lane/1/search")[0]
    do("play", "search 60")
    until(lambda: do.value("lane/1/search")[0] > before)
    composing = do.look(lambda stage: stage.do(["lane", 3, "compose"]))
    for _ in range(2):
        until(lambda: do.stage.melodies.composing(3) or composing.done())
        do.stage.searcher._child.process.kill()
        do.told("Starting it again")
        do.notices.clear()
        before, notes = do.value("lane/1/search")[0], len(gear.notes())
        until(lambda: do.value("lane/1/search")[0] > before and len(gear.notes()) > notes and composing.done(), 60)  # noqa: B023
    do("pause")
    assert (do.value("lane/1/searching"), composing.exception()) == ((0,), None)


def test_a_file_whose_name_is_not_utf_8_does_not_stop_the_set_being_saved(do, made, tmp_path):
    path = shutil.copy(made.with_name("a tone.wav"), tmp_path / os.fsdecode(b"fl\xfbte.wav"))
    do(f"load {path}", "pause", "save")
    assert json.loads(do.wait(do.stage.archive._on_thread(do.stage.archive._run.state)))["music"]["lanes"]["1"][
        "source"
    ] == str(path)


def test_a_later_choice_outlasts_a_map_that_was_still_growing(do):
    varying = do.look(lambda stage: stage.do(["vary"]))
    chosen = do("loop 0 0")
    until(varying.done, 60)
    assert do.stage.music.lane(1).melody.name == chosen


def test_a_lane_drifts_to_neighbours_and_one_undo_brings_it_back(do):
    before, cells = patch(do), set()
    do("drift 1", "play")
    until(lambda: cells.add(do.value("lane/1/cell") + do.value("lane/1/loop-cell")) or len(cells) > 3)
    do("chords Dm G")
    until(lambda: cells.add(do.value("lane/1/cell") + do.value("lane/1/loop-cell")) or len(cells) > 5)
    do("drift 0")
    drifted = patch(do)
    assert (do("undo"), patch(do)) == ("Undid chords.", drifted)
    do("undo")
    assert patch(do) == before


def test_pins_export_and_a_full_disk_only_delays_saving(do, monkeypatch):
    folder = Path(do("export").removeprefix("Wrote "))
    voices = sysex.read(folder / "pins.syx").voices[:2]
    assert [tuple(voice.patch) for voice in voices] == [pin.patch.values for pin in do.stage.music.pins.values()]
    assert [message.note for message in mido.MidiFile(folder / "lane-2.mid") if message.type == "note_on"] == pitches(
        do, 2
    )

    def limit(pages):
        do.stage.archive.put(lambda run: run._database.execute(f"PRAGMA max_page_count = {pages}"))

    limit(1)
    do("lane 3 compose folk 1")
    do.told("Changes are kept until")
    do.stage.archive._writes.appendleft(lambda run: run._database.execute("PRAGMA max_page_count = 1000000"))
    do.told("All is saved again")


def test_a_set_is_bounced_while_it_plays_as_it_would_be_afterwards(do, gear, made, tmp_path):
    with pytest.raises(UserError, match="nothing has been played"):
        do("bounce take")
    assert do("play", "bounce").endswith("bounce at 480 bpm: lane-1, lane-2, mix, pin-001, pin-002.")
    assert main(["bounce", str(made), "--out", str(tmp_path / "closed")]) == 0
    assert (tmp_path / "bounce/mix.wav").read_bytes() == (tmp_path / "closed/mix.wav").read_bytes()
    until(lambda: gear.notes(0) and gear.notes(1))
    assert do("stop", "bounce take").endswith("bounce-2: lane-1, lane-2, mix.")


def test_a_lane_and_its_pins_move_by_octaves(do):
    written = np.array(pitches(do, 1))
    do("octave -2")
    assert pitches(do, 1) == list(written - 24)
    pinned = mido.MidiFile(Path(do("pin 9", "export").removeprefix("Wrote "), "pin-009.mid"))
    assert [message.note for message in pinned if message.type == "note_on"] == pitches(do, 1)
    do("undo", "undo")
    assert pitches(do, 1) == list(written)


def test_variations_differ_and_a_pin_that_is_no_variation_is_pointed_out(do):
    assert "the same" not in do("select 0 0", "pin")
    assert do("pin").endswith("the same as pin 3")
    do("breed", "pause")
    cells = [do("next-patch") and do.value("lane/1/cell") for _ in range(3)]
    assert min(np.abs(np.subtract(*pair)).sum() for pair in combinations(cells, 2)) >= 2
    assert any("nothing further left" in do("move left") for _ in range(20))


def test_keys_that_were_down_when_their_cable_was_pulled_are_let_go(do):
    with Gear("keys") as keys:
        do("midi-in gear keys:out", "follow on")
        do.told("keys:out is open")
        keys.send([0x90, 61, 90])
        until(lambda: do.value("chords") != ("",))
    do.told("keys:out has gone")
    assert not do.stage.keyboard._held
