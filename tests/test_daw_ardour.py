"""A real Ardour, with real instruments."""

import socket
from contextlib import closing, contextmanager
from itertools import groupby

import jack
import librosa
import numpy as np
import pytest
from ardour import NEKOBI, ardour, midi_input, recorded
from gear import staged
from plugins import real
from rig import RATE, jack_server, until
from standins import connected, taken, voice

from bridge.daws.daws import merged
from bridge.daws.packets import encoded
from bridge.daws.route import Connection, Route
from bridge.midi.messages import BEAT
from evo.errors import UserError
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import DEFAULTS, INDEX, PARAMETERS, Voice
from evo.synths.hosted import consent, pool
from evo.synths.hosted.profile import Profile
from evo.synths.instrument import Instrument
from evo.synths.synth import Note

BASS, KEYS = Route("ardour", "bass"), Route("ardour", "Keys", "Dexed")


@contextmanager
def held(track, key):
    """A note, from a JACK client of our own."""
    waiting = [(0x90, key, 90)]
    with closing(jack.Client("keyboard")) as client:
        port = client.midi_outports.register("out")

        @client.set_process_callback
        def process(_):
            port.clear_buffer()
            if waiting and port.number_of_connections:
                port.write_midi_event(0, waiting.pop())

        client.activate()
        port.connect(midi_input(track))
        until(lambda: not waiting)
        yield
        waiting.append((0x80, key, 0))
        until(lambda: not waiting)


def heard():
    return measured(recorded(1))


def measured(audio):
    """The strongest frequency and the spectral centroid, once a change has settled."""
    audio = audio[RATE // 2 :]
    assert np.std(audio) > 1e-3
    power, frequencies = np.abs(np.fft.rfft(audio * np.hanning(len(audio)))) ** 2, np.fft.rfftfreq(len(audio), 1 / RATE)
    return frequencies[power.argmax()], power @ frequencies / power.sum()


class TestAsItComes:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def session():
        with jack_server(), ardour():
            yield

    @pytest.fixture
    def daws(self):
        with connected(ardour=Connection(timeout=10)) as daws:
            yield daws

    def test_its_midi_clock_gives_the_place_in_the_song(self, tmp_path):
        settings = {("midi", "sync"): "midi", ("midi", "inputs"): ["clock out"]}
        with (
            staged(tmp_path / "run.ecotone", settings=settings) as do,
            socket.socket(type=socket.SOCK_DGRAM) as surface,
        ):
            do("status")
            surface.sendto(encoded("/locate", 5 * RATE, 1), ("127.0.0.1", 3819))
            until(lambda: do.value("playing")[0] and round(do.value("tempo")[0] / 10) == 12)
            assert do.stage.player.status.start == 10 * BEAT
            surface.sendto(encoded("/transport_stop"), ("127.0.0.1", 3819))
            until(lambda: not do.value("playing")[0])

    def test_the_stage_pushes_a_voice_and_an_evolved_melody_is_heard_at_its_pitches(self, tmp_path):
        (tmp_path / "voice.syx").write_bytes(sysex.single(Voice("TEST", voice(5))))
        with staged(tmp_path / "run.ecotone", settings={("daws", "ardour", "timeout"): 10}) as do:
            with pytest.raises(UserError, match="Bass Nekobi has none of Dexed's parameters"):
                do(f"voice {tmp_path}/voice.syx", "route ardour bass", "push")
            assert do("route ardour keys").endswith(f"midi-out {midi_input('Keys')}")
            assert do("push") == "145 of 145 set."
            assert "Undid push" in do("undo")
            do(f"midi-out {midi_input('Bass')}", "compose chorale 2", "tempo 240", "play")
            until(lambda: do.value("position")[0])
            audio = recorded(4)
            played = [event.message[1] for event in do.look(lambda stage: stage.loop(1, stage.music)).events]
        frames = librosa.hz_to_midi(librosa.yin(audio, fmin=100, fmax=1200, sr=RATE, hop_length=480)).round()
        steady = [int(pitch) for pitch, run in groupby(frames) if len(list(run)) >= 5]
        wanted, found = (" ".join(str(pitch) for pitch, _ in groupby(line)) for line in (played, steady))
        assert len(set(played)) > 2
        assert wanted in found

    def test_tracks_and_instruments_are_listed(self, daws):
        assert daws.check(KEYS) == "Ardour answers"
        assert daws.devices("ardour") == [Route("ardour", "Bass", "Nekobi"), KEYS]
        with pytest.raises(UserError, match="Choose from: Bass, Keys"):
            daws.check(Route("ardour", "Drums"))

    def test_a_patch_reads_back_changes_the_audio_and_is_undone(self, daws):
        dark, bright = [0, 12, 5, 10, 0, 75, 25, 75], [0, 12, 95, 10, 0, 75, 25, 75]
        assert str(daws.push(BASS, NEKOBI, dark)) == "8 of 8 set"
        with held("Bass", 57):
            pitch, before = heard()
            report = daws.push(BASS, NEKOBI, bright)
            assert report.whole
            assert list(daws.read(BASS, NEKOBI).values()) == bright
            _, pushed = heard()
            assert daws.undo(report).whole
            _, undone = heard()
        assert pitch == pytest.approx(220, abs=4)
        assert pushed > 1.3 * before
        assert undone == pytest.approx(before, rel=0.05)
        assert list(daws.read(BASS, NEKOBI).values()) == dark

    def test_a_plug_in_sounds_there_as_it_was_rendered_here(self, daws):
        consent.Need(plugin := real("Nekobi", "LV2")).allow()
        exposed = pool.ask(Instrument(plugin), "exposed", keep=False)
        roles = {each.name: "keep" for each in exposed}
        instrument = Profile("reload", parameters=roles, steps={"Waveform": 2}).instrument(plugin, exposed)
        for patch in [1, 500, 900, 100, 0, 750, 250, 750], [0, 750, 100, 100, 0, 750, 250, 750]:
            report = daws.push(BASS, instrument.parameters, patch)
            with held("Bass", 57):
                there = heard()
            daws.undo(report)
            here = measured(pool.render(instrument, patch, [(0, Note(57, 90, 1))], RATE, RATE))
            assert (str(report), here[1]) == ("8 of 8 set", pytest.approx(there[1], rel=0.12))
        pool.release()

    def test_a_whole_dx7_voice_arrives_and_is_heard(self, daws):
        patch = voice(1)
        patch[[INDEX["OP2 OUTPUT LEVEL"], INDEX["OP2 F COARSE"]]] = 99, 3
        with held("Keys", 69):
            report = daws.push(KEYS, PARAMETERS, patch)
            _, centroid = heard()
        assert str(report) == "145 of 145 set"
        assert list(daws.read(KEYS, PARAMETERS).values()) == patch.tolist()
        assert centroid > 800  # with operator 2 silent, as it was, the note is a sine at 440 Hz
        daws.undo(report)
        assert list(daws.read(KEYS, PARAMETERS).values()) == DEFAULTS.tolist()

    def test_a_morph_is_undone_at_once(self, daws):
        report = daws.push(KEYS, PARAMETERS, voice(0), gliding=True)
        for seed in range(1, 20):
            report = merged(report, daws.push(KEYS, PARAMETERS, voice(seed), gliding=True))
        assert list(daws.read(KEYS, PARAMETERS).values()) == voice(19).tolist()
        assert daws.undo(report).whole
        assert list(daws.read(KEYS, PARAMETERS).values()) == DEFAULTS.tolist()

    def test_the_wrong_synth_is_left_alone(self, daws):
        before = daws.read(BASS, NEKOBI)
        report = daws.push(BASS, PARAMETERS, voice(1))
        assert (report.whole, len(report.unexposed)) == (False, 145)
        assert daws.read(BASS, NEKOBI) == before

    def test_a_taken_reply_port_is_named_and_used_once_it_is_free(self, daws):
        with connected(ardour=Connection(timeout=0.2)) as hasty, taken(8000), pytest.raises(UserError) as error:
            hasty.check(BASS)
        assert "port 8000, to which Ardour replies, is taken" in str(error.value)
        assert daws.check(BASS) == "Ardour answers"


def test_a_restarted_ardour_is_picked_up_with_its_tracks_moved_and_replying_to_the_sender():
    with connected(ardour=Connection(timeout=1)) as daws:
        with jack_server() as server, ardour() as process:
            assert daws.push(KEYS, PARAMETERS, voice(1)).whole
            process.kill()
            server.kill()  # or it would wait ten seconds for Ardour
        with pytest.raises(UserError, match="Ardour does not answer"):
            daws.push(KEYS, PARAMETERS, voice(1))
        with jack_server(), ardour(["Keys", "Bass"], replies_to_sender=True):
            assert daws.check(KEYS) == "Ardour answers"
            with taken(8000):
                assert str(daws.push(KEYS, PARAMETERS, voice(1))) == "145 of 145 set"
                assert list(daws.read(KEYS, PARAMETERS).values()) == voice(1).tolist()
