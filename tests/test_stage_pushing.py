"""Pushes from the stage, and their undoing."""

import pytest
from rig import until
from staging import elites, patch, pitches
from standins.midi import Dexed

from evo.errors import UserError
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import INDEX


def test_a_push_reads_back_and_is_undone_and_so_is_a_whole_morph(do, live):
    device = live.tracks[1].devices[0]
    at_first = device.voice
    assert "route live Lead Dexed" in do("devices live")
    assert do("route live lead", "push") == "145 of 145 set."
    assert device.voice == (best := patch(do))

    low, high = (list(pin.patch.values) for pin in do.stage.music.pins.values())
    for share, near in (0, low), (0.49, low), (0.5, high), (1, high):
        do(f"morph {share}")
        until(lambda: device.voice == patch(do))
        assert device.voice[INDEX["ALGORITHM"]] == near[INDEX["ALGORITHM"]]
        level = INDEX["OP2 OUTPUT LEVEL"]
        assert abs(device.voice[level] - (low[level] + share * (high[level] - low[level]))) <= 0.5
    do("undo")
    assert device.voice == patch(do) == best
    do("undo")
    assert device.voice == at_first

    do("autopush on", "select 0 0")
    until(lambda: device.voice == low)
    assert do("play", "recall 2") == "145 of 145 set."
    assert device.voice == high


def test_a_push_waits_for_the_bar_and_undo_calls_it_off(do, live):
    device = live.tracks[1].devices[0]
    at_first = device.voice
    do("route live lead", "tempo 20", "play")
    until(lambda: do.value("position")[0])
    waiting = do.look(lambda stage: stage.do(["push", "bar"]))
    until(lambda: do.stage.work.busy(("push", 1)))
    assert do("undo") == "Undid push in lane 1."
    until(waiting.done)
    assert device.voice == at_first


def test_undo_does_not_wait_for_a_slow_daw_and_can_try_a_push_again(do, live):
    device = live.tracks[1].devices[0]
    at_first = device.voice
    do("route live lead", "push", "select 0 0")
    live.stalled = True
    waiting = do.look(lambda stage: stage.do(["push"]))
    until(lambda: live.queue)
    assert do("chords Am F", "undo") == "Undid chords."
    live.stalled = False
    until(waiting.done)
    do("undo", "undo")
    live.tracks[1].name = "Moved"
    assert "tries it once more" in do("undo")
    live.tracks[1].name = "Lead"
    do("undo")
    assert device.voice == at_first


def test_what_live_cannot_expose_is_said_and_the_search_can_keep_to_the_rest(do, live):
    device = live.tracks[0].devices[0]
    assert "not exposed" in (report := do("route live bass", "push"))
    assert "'fit'" in report
    device["OP1 F COARSE"].value = 7 / 31
    assert "128 exposed" in do("fit")
    (base,) = sysex.read(do.stage.folder / "base-1.syx").voices
    assert base.patch[:128].tolist() == device.voice[:128] == patch(do)[:128]
    until(lambda: len(elites(do)) > 20)
    assert (elites(do).genomes[:, 128:] == base.patch[128:]).all()

    do("clip")
    assert [note[0] for note in live.tracks[0].clips[0].notes] == pitches(do, 1)


def test_voices_go_by_sysex_through_jack_and_two_dexed_lanes_are_warned_of(do, gear):
    assert do("route dexed gear", "push") == "145 of 145 sent."
    until(lambda: gear.messages)
    do("play", "select 0 0")
    until(gear.notes)
    do("push")
    until(lambda: len([message for message in gear.messages if message[0] == 0xF0]) > 5)
    dump, *changes = [message for message in gear.messages if message[0] == 0xF0]
    assert (len(dump), {len(change) for change in changes}) == (163, {7})
    synth = Dexed()
    synth.take(dump)
    assert synth.name.startswith("a ton")
    do("lane 2 route dexed gear")
    do.told("each other's patches")


def test_a_route_is_tried_and_a_mistyped_one_does_not_replace_one_that_works(do):
    assert 'no track "Laed"' in do("route live Laed")
    assert do("route live Lead") == "Live 12.1 answers."
    until(lambda: 1 in do.stage.links.problems)
    with pytest.raises(UserError, match="The route stays live Lead"):
        do("route live Laed")
    assert do("push") == "145 of 145 set."


def test_a_daw_that_returns_gets_the_patch_only_of_a_lane_that_pushes_by_itself(do, live, monkeypatch):
    monkeypatch.setattr("bridge.links.CHECK_EVERY", 0.05)
    do("route live Lead", "autopush on", "lane 2 route live Bass", "lane 2 morph 0 1 2")
    lead = live.tracks[1].devices[0]
    until(lambda: lead.voice == patch(do) and not do.stage.work.busy(("follow", 2)))
    tracks, live.tracks = live.tracks, []
    until(lambda: do.stage.links.problems[1] and do.stage.links.problems[2])
    lead["ALGORITHM"].value = float(patch(do)[INDEX["ALGORITHM"]] < 16)
    live.tracks = tracks
    do.told("Lane 2: Live 12.1 answers. If it has lost the patch, 'push' it")
    until(lambda: lead.voice == patch(do))
