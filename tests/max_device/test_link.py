"""How the device and Ecotone find each other, and whom each heeds."""

import socket

import mido
import pytest
from rig import until
from standins.maxforlive import ECOTONE, live_with_max

from bridge.daws.packets import encoded
from bridge.max.wire import ADDRESS
from evo.errors import UserError
from max_device.tracks import BAR_MS, FM, LOOP, exported, knobs, leave, linked, looped, onsets, patch, play_until, voice


def test_it_may_start_first_loops_on_alone_and_links_again(serve, gear):
    serve.kill()
    with live_with_max(serve.port) as live:
        track = live.track("Bass", ECOTONE, FM)
        track.shows("Ecotone does not answer")
        serve.start()
        track.shows("Lane 1: linked")
        notes, rows = exported(serve), until(lambda: track.look("rows"))
        live("pass", 50)
        live.song(is_playing=1)
        take = until(lambda: serve("save").partition(" and ")[2])
        assert {message.note for message in mido.MidiFile(take) if message.type == "note_on"} & {it[1] for it in notes}
        assert not gear.notes()  # or an armed track would play each twice

        serve.kill()
        play_until(live, 2 * LOOP)
        assert onsets(track.notes()) == looped(notes, 0, 2 * LOOP)

        serve.start()
        until(lambda: serve.value("lane/1/route")[0])
        assert serve("push").startswith("145 of 145 set")
        assert (voice(track), track.look("rows")) == (patch(serve), rows)

        serve("panic")
        track.shows("stopped")
        serve.kill()
        live.song(is_playing=0)
        track.shows("Ecotone does not answer")
        track.notes()
        live.song(ticks=0, is_playing=1)
        live("pass", BAR_MS)
        assert track.notes()  # a panic lasts only until Live is stopped, with Ecotone or without
        serve.start()
        track.shows("Lane 1: linked")
        leave(live, serve)


def test_it_links_passes_midi_through_and_shows_the_map(do, live):
    track = linked(live, name="808")
    track.shows(f"Patch: {do.value('lane/1/patch')[0]}", "Loop: bass", "Pushes to: max 1")
    track.turn("midiin", 0x90, 60, 100, 0xE0, 0, 80)
    assert track.look("passed") == [0x90, 60, 100, 0xE0, 0, 80]
    assert do("devices max") == "route max 1 FM"

    panel, errors, (across, up) = track.look("panel"), do.value("lane/1/map"), do.value("lane/1/cell")
    cells = panel["fills"][1:]
    assert [ink[1] > 0.5 for _, ink in cells] == [error >= 0 for error in errors]
    assert cells[errors.index(min(filter(lambda error: error >= 0, errors)))][1][3] == 1
    assert panel["frame"] == cells[20 * up + across][0]
    assert cells[0][0][1] > cells[-1][0][1]
    assert "patches" not in (do("save") and (do.folder / "config.toml").read_text())


def test_the_controls_give_commands_to_their_own_lane(do, live):
    first, second = linked(live), linked(live, name="Lead", lane=2)
    corner = do("select 19 19")
    assert do("select 0 0") != corner
    first.turn("Map X", 1)
    first.turn("Map Y", 1)
    until(lambda: do.value("lane/1/patch")[0] == corner)
    second.turn("Amount", 0.25)
    until(lambda: do.value("lane/2/amount") == [0.25])
    assert do.value("lane/1/amount") != [0.25]
    second.press("Like")
    second.shows("lane 2 has no loop")
    assert "no loop" not in first.text


@pytest.mark.parametrize("live", [{"version": 11}], indirect=True)
def test_a_lane_has_one_device_and_the_next_takes_over_when_it_falls_silent(do, live):
    first, second = linked(live), live.track("Copy", ECOTONE, FM)
    second.shows('The device on "Bass" has lane 1')
    second.press("Push")
    second.turn("Lane", 1)
    second.shows("Lane 2: linked")
    assert second.look("writes") == 0
    second.turn("Lane", 0)
    second.shows("Not in use")
    first.delete()
    second.shows("Lane 1: linked")
    until(lambda: second.look("rows"))


def test_it_heeds_only_its_own_token(live):
    track = linked(live)
    until(lambda: track.look("rows"))
    rows, token, instrument = track.look("rows"), track.look("token"), track.look("track")["devices"][1]
    order = 1, 0, 1, "ask", 1, "set", instrument["id"], 0, knobs(track)["Cutoff"]["id"]
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.connect(("127.0.0.1", track.look("port")))
        for wrong in (token[:-1], token.upper(), 0):
            sender.send(encoded(ADDRESS, wrong, *order, 0.25))
            sender.send(encoded(ADDRESS, wrong, 1, 0, 1, "loop", 5, 96, 1, 0, 60, 100, 10))
        sender.send(encoded("notifydeleted"))
        sender.send(encoded(ADDRESS, token, *order, 0.5))
    until(lambda: knobs(track)["Cutoff"]["value"] == 0.5)
    assert (track.look("writes"), track.look("rows")) == (1, rows)


def test_ecotone_shrugs_off_what_no_device_would_say(do):
    hello = [1, 30000, 1, 0, 0, 0, 0, 120, 4, 4, 0, 0, "Track", "-"]
    nonsense = [[], ["hello"], ["hello", 99], ["do", "mute"], ["answer"], ["bye"]]
    nonsense += [["hello", *hello[:at], bad, *hello[at + 1 :]] for at, bad in [(1, 80), (2, 9), (7, float("nan"))]]
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for message in nonsense:
            sender.sendto(encoded(ADDRESS, "a-stranger", 1, 0, 1, *message), ("127.0.0.1", do.port))
        sender.sendto(encoded(ADDRESS, 7), ("127.0.0.1", do.port))
    assert (do.value("lane/1/route"), do.value("lane/1/mute")) == (["", ""], [0])
    with pytest.raises(UserError, match="'ecotone max' installs it"):
        do("devices max")
