"""Patches and clips, pushed through the device."""

import pytest
from rig import until
from standins import Dexed, Knob, dexed
from standins.maxforlive import AUDIO_EFFECT, ECOTONE, INSTRUMENT, MIDI_EFFECT, device, rack

from evo.errors import UserError
from evo.synths.dx7.voice import PARAMETERS
from max_device.tracks import FM, exported, knobs, linked, patch, voice


def test_it_finds_the_instrument_that_follows_it_wherever_racks_come_between(do, live):
    arp, delay, other = device("Arp", MIDI_EFFECT), device("Delay", AUDIO_EFFECT), device("Other")
    drums = rack(INSTRUMENT, [other]) | {"name": "Drums", "can_have_drum_pads": 1}
    chains = [
        [ECOTONE, arp, rack(INSTRUMENT, [arp, rack(INSTRUMENT, [device("Deep"), delay])]), delay],
        [rack(INSTRUMENT, [other], [ECOTONE, device("Beside")])],
        [rack(MIDI_EFFECT, [ECOTONE, arp]), device("Outside")],
        [ECOTONE, rack(INSTRUMENT, [other], [FM])],
        [ECOTONE, drums],
        [ECOTONE, delay],
    ]
    tracks = [live.track(f"Track {lane}", *chain, lane=lane) for lane, chain in enumerate(chains, 1)]
    for track in tracks:
        track.shows("linked")
    found = ["1 Deep", "2 Beside", "3 Outside", "4 Other", "4 FM", "5 Drums"]
    assert do("devices max").splitlines() == [f"route max {route}" for route in found]
    tracks[5].shows("No instrument follows")
    with pytest.raises(UserError, match=r"nothing was pushed.*Configure"):
        do("push")
    with pytest.raises(UserError, match="No device in Live is set to lane 8"):
        do("route max 8", "push")
    assert do("route max 4", "push").startswith("145 of 145 set")
    do("route")


def test_a_push_sets_only_what_differs_reads_back_and_can_be_undone(do, live):
    track = linked(live)
    before = voice(track)
    track.press("Push")
    track.shows("145 of 145 set")
    assert voice(track) == patch(do)
    assert track.look("writes") == (changes := sum(old != new for old, new in zip(before, patch(do), strict=True))) > 0
    assert do("push").startswith("145 of 145 set")
    assert track.look("writes") == changes
    track.press("Undo")
    track.shows("Undid push")
    assert voice(track) == before


def test_a_push_names_what_it_cannot_set_and_keeps_to_each_range(do, live):
    wanted = dict(zip((each.name for each in PARAMETERS), patch(do), strict=True))
    held = Knob("Feedback", (wanted["FEEDBACK"] + 1) % 8, 0, 7, enabled=False)
    track = linked(live, ECOTONE, device("Odd", knobs=[held, Knob("Algorithm", 0, 1, 32), Knob("é" * 300)]))
    report = do("push")
    assert report.startswith("1 of 145 set; not exposed:")
    assert "read back differently: Feedback" in report
    assert knobs(track)["Algorithm"]["value"] == wanted["ALGORITHM"] + 1


@pytest.mark.parametrize("live", [{"grouping": True}, {"grouping": False}], indirect=True)
def test_a_morph_does_not_flood_lives_undo_history(do, live, request):
    track = linked(live)
    do("push")
    until(lambda: not track.look("step"))
    start, steps = voice(track), track.look("undoSteps")
    live("freezeDate", True)  # so that the dial never seems to rest, however slow this computer is
    for share in (0.25, 0.5, 0.75, 1):
        track.turn("Morph", share)
        track.shows(f"1>2 {share:.0%}")
    if grouping := request.node.callspec.params["live"]["grouping"]:
        until(lambda: voice(track) == patch(do))
    else:
        assert voice(track) == start
    live("freezeDate", False)
    until(lambda: voice(track) == patch(do) and not track.look("step"))
    changed = sum(old != new for old, new in zip(start, patch(do), strict=True))
    assert 0 < track.look("undoSteps") - steps <= (1 if grouping else 2 * changed)


def test_for_one_dexed_the_push_goes_by_sysex_and_for_two_by_name(do, live, gear):
    instrument = device("Dexed", knobs=dexed(128).knobs) | {"name": "My bass"}
    track, synth = linked(live, ECOTONE, instrument), Dexed()
    track.shows("Pushes to: dexed", "DX7 In")
    track.press("Push")
    track.shows("145 of 145 sent")
    synth.take(until(lambda: [message for message in gear.messages if len(message) == 163])[-1])
    assert (synth.voice, track.look("writes")) == (patch(do), 0)
    track.press("Clip")
    track.shows("in slot 1")

    linked(live, ECOTONE, instrument, name="Lead", lane=2)
    assert do("push").startswith("128 of 145 set; not exposed")


def test_a_clip_goes_into_the_first_free_slot_and_over_nothing(do, live):
    track, notes = linked(live, slots=(1, 0)), exported(do)
    track.press("Clip")
    track.shows(f'{len(notes)} of {len(notes)} notes in slot 2 of "Bass"')
    clip = track.look("track")["clip_slots"][1]["clip"]
    written = [(480 * it["start_time"], it["pitch"], it["velocity"], 480 * it["duration"]) for it in clip["notes"]]
    assert [tuple(map(round, note)) for note in written] == notes
    assert (clip["length"], clip["name"]) == (8, do.value("lane/1/loop")[0])
    with pytest.raises(UserError, match="Every slot"):
        do("clip")
