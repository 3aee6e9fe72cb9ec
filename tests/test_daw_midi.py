"""SysEx to a stand-in for Dexed, and control changes."""

import mido
import pytest
from standins import Dexed, Midi, connected, voice

from bridge.daws.route import Connection, Route
from evo.errors import UserError
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import DEFAULTS, INDEX, PARAMETERS, Voice
from evo.synths.synth import Parameter

BLIND, ANSWERING, HARDWARE = (Route(name, "Bus") for name in ("dexed", "answering", "dx7"))


def changed(patch, **values):
    patch = patch.copy()
    for name, value in values.items():
        patch[INDEX[name.replace("_", " ")]] = value
    return patch


@pytest.fixture
def synth():
    return Dexed()


@pytest.fixture
def midi(synth):
    return Midi(Bus=[synth])


@pytest.fixture
def daws(midi):
    answering = Connection(kind="dexed", reply_input="Back")
    controllers = Connection(controllers={"feedback": 20, "OP1 F FINE": 21}, channel=3)
    with connected(midi, answering=answering, cc=controllers, dx7=Connection(channel=5)) as daws:
        yield daws


async def now(_):
    pass


def test_in_silence_a_voice_goes_as_one_dump_to_dexeds_own_port(daws, midi, synth):
    assert daws.devices("dexed") == [BLIND]
    for seed in 1, 2:
        report = daws.push(BLIND, PARAMETERS, voice(seed), name="Glass")
        assert (str(report), report.whole) == ("145 of 145 sent", True)
    assert midi.sent == [sysex.single(Voice("Glass", voice(seed))) for seed in (1, 2)]
    assert daws.read(BLIND, PARAMETERS) == dict.fromkeys(range(145))
    daws.undo(report)
    assert synth.voice == voice(1).tolist()


def test_while_a_lane_plays_only_changes_go_and_no_note_is_cut(daws, midi, synth):
    daws.push(BLIND, PARAMETERS, DEFAULTS)
    midi.playing, midi.sent, patch = True, [], changed(DEFAULTS, FEEDBACK=7, OP6_EG_RATE_1=5)
    synth.press(60)
    report = daws.push(BLIND, PARAMETERS, patch, moment=now)
    assert str(report) == "2 changes sent since the last push (push again to send everything)"
    assert midi.sent == [bytes.fromhex("f0 43 10 00 00 05 f7"), bytes.fromhex("f0 43 10 01 07 07 f7")]
    synth.data[:145] = voice(3)[:144].tobytes() + b"\x18"
    assert str(daws.push(BLIND, PARAMETERS, patch)) == "145 of 145 sent"
    assert synth.voice == patch.tolist()
    assert synth.held
    assert not any(midi.gaps)


def test_a_morph_never_dumps(daws, midi, synth):
    for seed in 1, 2:
        daws.push(BLIND, PARAMETERS, voice(seed), gliding=True)
    assert {len(message) for message in midi.sent} == {7}
    assert synth.voice == voice(2).tolist()


@pytest.mark.parametrize("route", [BLIND, ANSWERING])
def test_what_dexed_takes_only_from_a_dump_waits_for_the_bar_and_hangs_no_note(daws, midi, synth, route):
    daws.push(route, PARAMETERS, DEFAULTS)
    midi.playing = True
    assert daws.push(route, PARAMETERS, changed(DEFAULTS, LFO_SPEED=80)).whole  # as the LFO cannot be heard
    synth.press(60)
    patch = changed(DEFAULTS, TRANSPOSE=12, LFO_SPEED=80, LFO_PM_DEPTH=50)
    patch[INDEX["P MODE SENS."]] = 3
    report = daws.push(route, PARAMETERS, patch)
    synth.release(60)
    assert str(report).endswith("; waiting for a push on the bar or while stopped: LFO SPEED, TRANSPOSE")
    assert (report.whole, synth.lfo_is_stale, synth.held) == (False, True, set())
    assert daws.push(route, PARAMETERS, patch, moment=now).whole
    assert (synth.voice, synth.lfo_is_stale) == (patch.tolist(), False)


def test_hardware_is_paced_and_on_its_channel(daws, midi):
    leads = []

    async def moment(lead):
        leads.append(lead)

    daws.push(HARDWARE, PARAMETERS, DEFAULTS, moment=moment)
    midi.playing = True
    daws.push(HARDWARE, PARAMETERS, voice(1), moment=moment)
    assert (midi.sent[0][2], {message[2] for message in midi.sent[1:]}) == (4, {0x14})
    assert set(midi.gaps[1:]) == {0.01}
    assert leads == pytest.approx([0.01 + 163 / 3125, 0.01 * len(midi.sent)])


def test_with_a_reply_input_a_push_is_confirmed_and_the_first_can_be_undone(daws, synth):
    assert daws.check(ANSWERING) == 'answers, and holds "INIT VOICE"'
    report = daws.push(ANSWERING, PARAMETERS, voice(1), name="Glass")
    assert (str(report), synth.name) == ("145 of 145 set", "Glass")
    daws.undo(report)
    assert (synth.voice, synth.name) == (DEFAULTS.tolist(), "INIT VOICE")
    synth.answers = False
    with pytest.raises(UserError, match="DX7 Out"):
        daws.check(ANSWERING)


def test_what_a_blind_synth_held_at_first_cannot_be_brought_back(daws):
    assert daws.check(BLIND) == "sends DX7 SysEx to Bus; nothing can be confirmed"
    with pytest.raises(UserError, match="unknown"):
        daws.undo(daws.push(BLIND, PARAMETERS, voice(1)))


def test_after_a_failure_everything_goes(daws, midi):
    midi.playing = True
    daws.push(HARDWARE, PARAMETERS, DEFAULTS)
    listeners = midi.ports.pop("Bus")
    with pytest.raises(UserError, match="no MIDI port"):
        daws.push(HARDWARE, PARAMETERS, changed(DEFAULTS, FEEDBACK=1))
    with pytest.raises(UserError, match="no MIDI port"):
        daws.check(HARDWARE)
    midi.ports["Bus"] = listeners
    assert str(daws.push(HARDWARE, PARAMETERS, changed(DEFAULTS, FEEDBACK=2))) == "145 of 145 sent"


def test_another_synths_patch_is_refused(daws):
    for route, complaint in (BLIND, "only DX7 voices"), (Route("cc", "Bus"), "maps what the synth lacks"):
        with pytest.raises(UserError, match=complaint):
            daws.push(route, [Parameter("Cutoff", 99)], [1])


def test_controllers_span_each_parameters_range_and_the_rest_is_reported(daws, midi):
    midi.ports["Bus"] = []
    report = daws.push(Route("cc", "Bus"), PARAMETERS, changed(DEFAULTS, FEEDBACK=7, OP1_F_FINE=50))
    assert [(each.channel, each.control, each.value) for each in map(mido.parse, midi.sent)] == [
        (2, 21, 64),
        (2, 20, 127),
    ]
    assert str(report).startswith("2 of 145 sent; not exposed: ")
    assert len(daws.read(Route("cc", "Bus"), PARAMETERS)) == 2
