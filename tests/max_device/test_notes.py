"""Loops on Live's grid, and Ecotone in Live's time."""

import pytest
from rig import until

from bridge.max.steps import BREATH, STEP
from max_device.tracks import BAR, BAR_MS, LOOP, exported, linked, looped, new_loop, onsets, play_until, sounding


@pytest.mark.parametrize("bpm", [120, 999])
def test_loops_play_on_lives_grid_while_the_script_is_held_up(do, live, bpm):
    track, notes = linked(live), exported(do)
    until(lambda: track.look("rows"))
    live.song(tempo=bpm)
    live("pass", 50)
    live.song(is_playing=1)
    play_until(live, 2 * LOOP, bpm)
    played, late = track.notes(), 0.011 * bpm
    expected = looped(notes, 0, 2 * LOOP)
    assert [note[1:] for note in onsets(played)] == [note[1:] for note in expected]
    assert all(
        -STEP / 2 <= at - due[0] <= late for at, due in zip([it[0] for it in played if it[2]], expected, strict=True)
    )
    ends = [tick for tick, _, velocity in played if not velocity][: len(notes)]
    assert ends == pytest.approx([start + length - BREATH for start, _, _, length in notes], abs=2 * late)


def test_a_new_loop_takes_over_on_the_bar_and_a_stop_or_a_jump_leaves_no_note_on(do, live):
    track, old = linked(live), exported(do)
    until(lambda: track.look("rows"))
    live("pass", 50)
    live.song(is_playing=1)
    play_until(live, BAR // 4)
    new_loop(track, lambda: track.press("Next"))
    new = exported(do)
    play_until(live, 2 * LOOP)
    assert old != new
    assert onsets(played := track.notes()) == looped(old, 0, BAR) + looped(new, BAR, 2 * LOOP)
    until(lambda: len(track.look("rows")) == len(new))

    live.song(ticks=new[1][0])
    live("pass", 10)
    assert onsets(jumped := track.notes()) == [new[1][:3]]
    assert sounding(played + jumped) == [new[1][1]]
    live.song(is_playing=0)
    live("pass", 25)
    assert not sounding(jumped + track.notes())

    live.song(ticks=0, is_playing=1)
    live("pass", 10)
    assert sounding(started := track.notes())
    track.speak("live.thisdevice", 1, 0)  # it is switched off
    live("pass", 3)
    assert not sounding(started + track.notes())
    live("pass", 2000)
    assert not track.notes()


def test_a_loop_that_was_lost_on_the_way_is_sent_again(do, live):
    track = linked(live)
    until(lambda: track.look("rows"))
    track.deafen(True)
    do("next", "status")
    live("pass", 50)
    new_loop(track, lambda: track.deafen(False))


@pytest.mark.parametrize(("order", "word", "back"), [("mute", "muted", "mute"), ("panic", "stopped", "play")])
def test_ecotone_can_silence_it_at_once(do, live, order, word, back):
    track = linked(live)
    until(lambda: track.look("rows"))
    live("pass", 50)
    live.song(is_playing=1)
    live("pass", 10)
    assert sounding(started := track.notes())
    until(lambda: do.value("playing") == [1])
    do(order)
    track.shows(word)
    live("pass", 3)
    assert not sounding(started + track.notes())
    live("pass", BAR_MS)
    assert not track.notes()
    do(back)
    until(lambda: word not in track.text)
    live("pass", BAR_MS)
    assert track.notes()


def test_ecotone_follows_lives_tempo_metre_scale_and_place(do, live):
    track = linked(live)
    live.song(tempo=96.5, signature_numerator=3, scale_mode=1, root_note=10, scale_intervals=[0, 2, 3, 5, 7, 9, 10])
    until(lambda: "3/4 at 96.5 bpm (internal), in Bb dorian" in do("status"))
    assert [do("tempo 60"), do("play")] == ["The tempo follows Live. Change it there.", "It plays whenever Live does."]
    live.song(ticks=40 * 3 * 480, is_playing=1)
    until(lambda: do("status").startswith("Playing bar 41: 3/4 at 96.5 bpm (following Live)"))
    live.song(is_playing=0, scale_intervals=[0, 2, 4, 6, 8, 10])
    track.shows("none of Ecotone's modes")
    until(lambda: do("status").startswith("Stopped"))

    track.turn("Scale", 0)
    do("key E minor")
    live.song(tempo=100, scale_intervals=[0, 2, 4, 5, 7, 9, 11])
    assert "E minor" in until(lambda: "100 bpm" in (status := do("status")) and status)
