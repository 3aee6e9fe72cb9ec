"""The traps of REAPER and Bitwig, on stand-ins."""

import pytest
from standins import Bitwig, Knob, Plugin, Reaper, connected, dexed, voice

from bridge.daws.route import Route
from evo.errors import UserError
from evo.synths.dx7.voice import PARAMETERS
from evo.synths.synth import Parameter


def test_reaper_takes_a_whole_voice_beyond_its_first_banks_without_a_flood():
    chain = [Plugin("ReaEQ", [Knob("Gain")]), dexed(name="Dexed (Digital Suburban)")]
    tracks = {f"Audio {number}": [] for number in range(11)} | {"Keys": chain}
    with Reaper(tracks) as reaper, connected(reaper=reaper.connection()) as daws:
        assert str(daws.push(Route("reaper", "keys", "dexed"), PARAMETERS, voice(1))) == "145 of 145 set"
        assert chain[1].voice == voice(1).tolist()
        assert reaper.told < 3000
        assert [track.name for track in reaper.tracks] == list(tracks)


def test_reapers_first_echo_is_neither_confirmation_nor_failure(monkeypatch):
    monkeypatch.setattr("bridge.daws.pushing.SETTLING_SECONDS", 0.3)
    with Reaper({"Keys": [plugin := dexed(4)]}) as reaper, connected(reaper=reaper.connection()) as daws:
        reaper.lag = 5
        assert str(daws.push(Route("reaper"), PARAMETERS[:4], [1, 2, 3, 4])) == "4 of 4 set"
        reaper.lag = 10**6
        report = daws.push(Route("reaper"), PARAMETERS[:4], [1, 2, 3, 5])
        assert str(report) == "3 of 4 set; read back differently: OP6 EG RATE 4"
        assert plugin.voice[:4] == [1, 2, 3, 4]


def test_reaper_tells_a_plug_ins_namesakes_apart_by_their_order():
    knobs = [Knob("Level"), Knob("Wave"), Knob("Level"), Knob("Level")]
    table = [Parameter("Level", 4), Parameter("Level (3)", 4)]  # its profile ignores the second
    with Reaper({"Keys": [Plugin("Synth", knobs)]}) as reaper, connected(reaper=reaper.connection()) as daws:
        report = daws.push(Route("reaper"), table, [1, 2])
        assert (str(report), [knob.value for knob in knobs]) == ("2 of 2 set", [0.25, 0, 0, 0.5])
        assert daws.undo(report).whole
        assert not any(knob.value for knob in knobs)


def test_an_empty_reaper_project_answers_every_check():
    with Reaper() as reaper, connected(reaper=reaper.connection()) as daws:
        assert [daws.check(Route("reaper")) for _ in range(2)] == ["REAPER answers"] * 2
        assert daws.devices("reaper") == []


def test_bitwig_takes_what_the_pages_in_its_bank_hold_at_whatever_resolution():
    bitwig = Bitwig({"Drums": [], "Keys": [plugin := dexed(30)]})
    bitwig.resolution, bitwig.bank = 1024, 8
    with bitwig, connected(bitwig=bitwig.connection(), wrong=bitwig.connection(resolution=128)) as daws:
        assert daws.check(Route("bitwig", "Keys")) == "Bitwig answers, with a resolution of 1024"
        assert bitwig.track == 1
        report = daws.push(Route("bitwig", "Keys"), PARAMETERS, voice(1))
        assert str(report).startswith("30 of 145 set; not exposed: ")
        assert plugin.voice[:30] == voice(1)[:30].tolist()
        with pytest.raises(UserError, match="resolution is 1024"):
            daws.push(Route("wrong", "Keys"), PARAMETERS, voice(2))


def test_a_resolution_too_coarse_for_a_value_is_reported():
    with Bitwig({"Keys": [Plugin("Synth", [Knob("Pitch")])]}) as bitwig, connected(bitwig=bitwig.connection()) as daws:
        report = daws.push(Route("bitwig"), [Parameter("Pitch", 1000)], [500])
    assert (report.whole, str(report)) == (False, "1 of 1 set; too coarse for: Pitch")
