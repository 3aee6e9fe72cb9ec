"""Live's traps, on a stand-in."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import until
from standins import Live, connected, dexed, voice
from standins.live import Clip

from bridge.daws.route import Route
from evo.errors import UserError
from evo.synths.dx7.voice import DEFAULTS, PARAMETERS

BASS, LEAD = Route("live", "Bass", "Dexed"), Route("live", "Lead")
TUNE = [(0, 1, 60, 100), (1 / 3, 0.1, 127, 1), (3.5, 0.5, 0, 127)]


@pytest.fixture
def live():
    with Live({"Bass": [dexed(128)], "Lead": [dexed()]}) as live:
        yield live


@pytest.fixture
def daws(live):
    with connected(live=live.connection(timeout=10)) as daws:
        yield daws


async def eventually(condition):
    await asyncio.to_thread(until, condition)


def test_what_live_does_not_expose_is_named_and_can_be_left_out_of_the_search(live, daws):
    report = daws.push(BASS, PARAMETERS, voice(1))
    missing = "PITCH EG RATE 3, PITCH EG RATE 4, PITCH EG LEVEL 1, PITCH EG LEVEL 2 and 13 more"
    assert (str(report), report.whole) == (f"128 of 145 set; not exposed: {missing}", False)
    assert report.unexposed == [parameter.name for parameter in PARAMETERS[128:]]
    assert daws.read(BASS, PARAMETERS) == dict(enumerate(voice(1)[:128].tolist()))
    assert live.tracks[0].devices[0]["Device On"].value == 1
    assert daws.check(BASS) == "Live 12.1 answers"


def test_a_refused_parameter_is_reported_and_costs_no_other(live, daws):
    plugin = live.tracks[1].devices[0]
    plugin["OP6 EG RATE 2"].enabled, plugin["Device On"].value = False, 0.0
    report = daws.push(LEAD, PARAMETERS, voice(1))
    assert str(report) == (
        "144 of 145 set; Live refused 1 (Error handling OSC message: The parameter is disabled); "
        "the device is switched off; read back differently: OP6 EG RATE 2"
    )
    assert plugin.voice[2:] == voice(1)[2:].tolist()


def test_lanes_pushed_together_do_not_overflow_lives_buffer(live, daws):
    live.tick = 0.03

    async def both():
        return await asyncio.gather(*(daws.raw.push(route, PARAMETERS, voice(1)) for route in (BASS, LEAD)))

    assert [str(report)[:14] for report in daws.wait(both())] == ["128 of 145 set", "145 of 145 set"]
    assert not live.dropped


def test_an_open_menu_piles_nothing_up_and_the_burst_of_late_replies_misleads_no_one(live):
    async def crowd():
        return await asyncio.gather(*(daws.raw.check(LEAD) for _ in range(100)), return_exceptions=True)

    async def late_burst():
        live.queue.clear()
        reading = asyncio.create_task(daws.raw.devices("live"))
        await eventually(lambda: live.queue)
        live.say("/live/song/get/is_playing", False, 1)
        live.say("/live/song/get/track_names", "Old", "Names")
        live.say("/live/song/get/is_playing", False, 2)
        live.stalled = False
        return await reading

    with connected(live=live.connection(timeout=0.4)) as daws:
        live.stalled = True
        assert all("close any open menu" in str(error) for error in daws.wait(crowd()))
        assert len(live.queue) <= 24
        assert daws.wait(late_burst()) == [BASS, Route("live", "Lead", "Dexed")]


def test_a_push_that_live_takes_late_is_called_unconfirmed_and_can_be_undone(live, monkeypatch):
    monkeypatch.setattr("bridge.daws.pushing.FRESH_SECONDS", 60)
    with connected(live=live.connection(timeout=0.4)) as daws:
        daws.read(LEAD, PARAMETERS)
        live.stalled = True
        report = daws.push(LEAD, PARAMETERS, voice(1), gliding=True)
        assert (report.whole, "not confirmed: Live does not answer" in str(report)) == (False, True)
        live.stalled, plugin = False, live.tracks[1].devices[0]
        until(lambda: plugin.voice == voice(1).tolist())
        assert daws.undo(report).whole
        assert plugin.voice == DEFAULTS.tolist()


def test_nonsense_from_live_gives_at_worst_a_plain_error():
    fields = st.none() | st.booleans() | st.integers(-2, 2) | st.floats(width=32) | st.sampled_from(["FEEDBACK", ""])

    class Babbler(Live):
        tick = 0.001

        def _answer(self, path, arguments):
            reply = super()._answer(path, arguments)
            return (*arguments, *self.nonsense) if path[-1] == self.subject else reply

    with Babbler({"Lead": [dexed(1)]}) as live, connected(live=live.connection()) as daws:

        @given(st.sampled_from(["track_names", "name", "min", "max", "value"]), st.lists(fields, max_size=4))
        def babble(subject, nonsense):
            live.subject, live.nonsense = subject, nonsense
            try:
                outcome = daws.read(LEAD, PARAMETERS)
            except UserError as error:
                outcome = str(error)
            assert outcome.isprintable() if isinstance(outcome, str) else set(outcome) <= {0}

        babble()


def test_a_melody_goes_into_the_first_free_slot(live, daws):
    clips = live.tracks[0].clips
    clips[0], clips[2], live.clip_delay = Clip(4, ""), Clip(4, "Mine"), 2
    assert daws.write_clip(BASS, TUNE, 4, "Tune") == '3 of 3 notes in slot 2 of "Bass"'
    assert (clips[0], clips[2], clips[3]) == (Clip(4, ""), Clip(4, "Mine"), None)
    assert (clips[1].name, clips[1].beats, [note[0] for note in clips[1].notes]) == ("Tune", 4, [60, 127, 0])
    daws.write_clip(BASS, [], 4, "")
    with pytest.raises(UserError, match="Every slot"):
        daws.write_clip(BASS, TUNE, 4, "Tune")


def test_a_thousand_notes_go_and_come_back_in_small_datagrams(live, daws):
    notes = [(index // 5 / 3, 0.25, 127 - index % 5, 90) for index in range(1000)]
    assert daws.write_clip(BASS, notes, 68, "Dense") == '1,000 of 1,000 notes in slot 1 of "Bass"'
    assert len(live.tracks[0].clips[0].notes) == 1000
    assert live.largest < 8000


def test_clips_written_at_the_same_moment_get_a_slot_each(live, daws):
    async def both():
        await asyncio.gather(*(daws.raw.write_clip(BASS, TUNE[:count], 4, "") for count in (1, 2)))

    live.clip_delay = 2
    daws.wait(both())
    assert sorted(len(clip.notes) for clip in live.tracks[0].clips if clip) == [1, 2]


def test_a_clip_that_cannot_be_written_says_why(live, daws):
    live.tracks[1].midi, live.clip_delay = False, 10**6
    for route, notes, complaint in [
        (LEAD, TUNE, "no MIDI track"),
        (BASS, TUNE, "made no clip"),
        (BASS, [(0, 1, 128, 90)], "no clip can hold"),
        (Route("ardour"), TUNE, "Export the melody as a MIDI file"),
    ]:
        with pytest.raises(UserError, match=complaint):
            daws.write_clip(route, notes, 4, "Tune")
