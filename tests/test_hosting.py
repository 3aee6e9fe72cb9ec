"""Hosts and their pool, with real plug-ins and one that misbehaves."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from plugins import FAULTS, faulty, hosts, real, unruly
from rig import need, running, until

from evo.errors import UserError
from evo.sound.pitch import find_pitch
from evo.synths.engines import synth_of
from evo.synths.hosted import analog, consent, handle, pool, presets
from evo.synths.hosted.analog import ANALOG
from evo.synths.hosted.installed import find, installed
from evo.synths.hosted.profile import Profile
from evo.synths.hosted.space import KnobSpace
from evo.synths.hosted.survey import distance
from evo.synths.instrument import Instrument, Plugin
from evo.synths.saving import write_preset
from evo.synths.synth import Note

RATE, NOTE = 44100, Note(60, 80, 0.2)


@pytest.fixture(autouse=True)
def _no_host_is_left():
    yield
    pool.release()
    assert not hosts()


def note(instrument, patch, rate=RATE, **options):
    return pool.render(instrument, patch, [(0, NOTE)], rate, round(0.3 * rate), **options)


def whole(plugin, cure, preset=b""):
    """With every parameter a knob, but those that only a test may touch."""
    consent.Need(plugin, preset).allow()
    exposed = pool.ask(Instrument(plugin, preset=preset), "exposed", keep=False)
    roles = {each.name: "search" for each in exposed if each.name not in ("MIDI Fault", "Trouble")}
    return Profile(cure, parameters=roles).instrument(plugin, exposed, preset)


def some(instrument, count):
    space = KnobSpace(instrument.knobs)
    return space.decode(np.random.default_rng(3).random((count, space.size))).tolist()


def test_a_fault_costs_one_candidate_and_nothing_is_printed(capfd, monkeypatch):
    monkeypatch.setattr(pool, "LEAST_PATIENCE", 1)
    monkeypatch.setattr(pool, "TRIES", 1)
    instrument, faults = faulty(), ["crash", "hang", "nan", "silence"]
    patches = instrument.patches(*([500, FAULTS.index(name)] for fault in faults for name in (fault, "print")))
    heard = list(synth_of(instrument).sketch(patches, NOTE, RATE, 8000))
    assert [bool(audio.any()) for audio in heard] == [False, True] * len(faults)
    assert all((audio == heard[1]).all() for audio in heard[1::2])
    assert capfd.readouterr() == ("", "")


def test_a_host_that_leaks_or_is_killed_is_replaced_and_no_note_is_lost(monkeypatch):
    monkeypatch.setattr(handle, "MOST_GROWTH", 100 << 20)
    instrument, leaking = faulty(), [500, FAULTS.index("leak")]
    first = note(instrument, leaking)
    (host,) = hosts()
    assert (note(instrument, leaking) == first).all()
    assert not host.is_running()
    for host in [handle.Handle(instrument) for _ in range(pool.TRIES)]:
        pool._put_back(host)
    for host in hosts():
        host.kill()
    assert (note(instrument, [500, 0]) == first).all()


def test_hosts_that_are_killed_as_they_load_are_not_blamed(monkeypatch):
    started = []

    def start(*arguments, usual=handle.processes.start, **options):
        started.append(process := usual(*arguments, **options))
        if len(started) <= 2 * pool.TRIES:
            process.kill()
        return process

    monkeypatch.setattr(handle.processes, "start", start)
    assert note(faulty(), [500, 0]).any()


@pytest.mark.parametrize("cure", ["reuse", "fork"])
def test_a_hung_host_does_not_outlive_a_killed_parent(cure):
    unruly()
    script = f"""from plugins import faulty
from evo.synths.hosted import pool
from evo.synths.synth import Note
for fault in 0, {FAULTS.index("hang")}:
    pool.render(faulty(cure={cure!r}), [0, fault], [(0, Note(60, 80, 1))], 44100, 4000)
    print(flush=True)"""
    with running(sys.executable, "-c", script, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = until(lambda: len(found := hosts(parent.pid)) == 1 + (cure == "fork") and found)
        parent.kill()
        until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))


@pytest.mark.parametrize(("name", "kind", "cure"), [("MDA JX10", "LV2", "reload"), ("amsynth", "VST2", "fork")])
def test_with_its_cure_a_patch_sounds_the_same_whatever_came_before(name, kind, cure):
    instrument = whole(real(name, kind), cure)
    patches = some(instrument, 6)
    forwards = [note(instrument, patch) for patch in patches]
    pool.release()
    with ThreadPoolExecutor(2) as threads:
        backwards = list(threads.map(lambda patch: note(instrument, patch), patches[::-1]))
    assert max(map(distance, forwards, backwards[::-1])) < 1e-4
    assert (
        max(distance(note(replace(instrument, cure="reuse"), p), was) for p, was in zip(patches, forwards, strict=True))
        > 0.1
    )


def test_a_plug_in_that_ignores_the_rate_is_in_tune_at_any():
    instrument = whole(real("MDA DX10", "LV2"), "reload")
    assert {find_pitch(note(instrument, instrument.defaults, rate), rate).note for rate in (22050, 48000)} == {60}


@pytest.mark.parametrize(
    ("name", "kind", "suffix"), [("MDA JX10", "LV2", ".lv2"), ("Nekobi", "VST2", ".fxp"), ("amsynth", "VST2", ".fxb")]
)
def test_a_preset_file_brings_the_patch_back(name, kind, suffix, tmp_path, monkeypatch):
    instrument = whole(plugin := real(name, kind), "reuse")
    patch = [1000 * (value > 500) for value in some(instrument, 1)[0]]  # where every switch has a step
    path = write_preset(instrument, patch, 'My "best"', tmp_path, "best")
    assert path.suffix == suffix
    assert list(whole(plugin, "reuse", presets.read(path, plugin)).defaults) == patch
    if kind == "LV2":  # as Ardour would find it
        need("lv2info")
        monkeypatch.setenv("LV2_PATH", f"{tmp_path}:{Path(plugin.path).parent}")
        assert 'My "best"' in subprocess.run(["lv2info", plugin.uri], capture_output=True, text=True).stdout


def test_a_vst3_preset_holds_what_no_parameter_does(tmp_path, monkeypatch):
    monkeypatch.setenv("UNRULY_SECRET", "0.8")
    special = faulty()
    heard, path = note(special, [900, 0]), write_preset(special, [900, 0], "Best", tmp_path, "best")
    monkeypatch.delenv("UNRULY_SECRET")
    pool.release()
    loaded = Instrument(unruly(), preset=presets.read(path, unruly()), transpose=12)
    with pytest.raises(UserError, match="with a preset of its own"):
        note(loaded, [])
    consent.need_of(loaded).allow()
    assert distance(note(loaded, []), heard) < 1e-4 < 0.1 < distance(note(faulty(), [900, 0]), heard)

    other = replace(loaded, preset=loaded.preset[:8] + b"0" * 32 + loaded.preset[40:])
    consent.need_of(other).allow()
    with pytest.raises(UserError, match="does not take that preset"):
        note(other, [])


def test_a_preset_of_something_else_is_refused(tmp_path):
    nekobi, dx10 = real("Nekobi", "VST2"), real("MDA DX10", "LV2")
    (tmp_path / "a.fxp").write_bytes(b"CcnK\0\0\0\x40FxCk\0\0\0\1Else" + bytes(60))
    (tmp_path / "a.ttl").write_text("not Turtle")
    with pytest.raises(UserError, match="does not take that preset"):
        whole(nekobi, "reuse", presets.read(tmp_path / "a.fxp", nekobi))
    for path, words in (tmp_path / "a.fxp", r"Give a \.lv2"), (tmp_path / "a.ttl", "not an LV2 preset"):
        with pytest.raises(UserError, match=words):
            presets.read(path, dx10)
    with pytest.raises(UserError, match="holds no preset for that plug-in"):
        presets.read(Path(dx10.path, "JX10-presets.ttl"), dx10)


def test_plug_ins_are_found_by_name_uri_or_path(monkeypatch, tmp_path):
    jx10, nekobi = real("MDA JX10", "LV2"), real("Nekobi", "VST2")
    assert find("jx10") == find(jx10.uri) == jx10
    assert find("Nekobi") == find(nekobi.path) == nekobi
    assert "MDA Delay" not in [plugin.name for plugin in installed()]
    (tmp_path / "broken.lv2").mkdir()
    (tmp_path / "broken.lv2/manifest.ttl").write_text("<")
    monkeypatch.setenv("LV2_PATH", str(tmp_path))
    monkeypatch.setenv("VST3_PATH", str(Path(unruly().path).parent))
    assert find("unruly") == unruly()
    for asked, words in (
        ("mda", "could be MDA DX10"),
        (jx10.path, "could be"),
        ("nothing", "no synth"),
        ("", "no synth"),
    ):
        with pytest.raises(UserError, match=words):
            find(asked)


def test_what_cannot_be_loaded_says_so(tmp_path):
    (tmp_path / "text.so").write_text("no program")
    consent.Need(text := find(str(tmp_path / "text.so"))).allow()
    with pytest.raises(UserError, match="cannot be loaded"):
        note(Instrument(text), [])
    consent.Need(elsewhere := Plugin("Elsewhere", "LV2", str(tmp_path), "urn:elsewhere")).allow()
    with pytest.raises(UserError, match=r"be in a usual folder such as ~/\.lv2"):
        note(Instrument(elsewhere), [])
    with pytest.raises(UserError, match=r"Gone .VST3. is not installed"):
        note(Instrument(Plugin("Gone", "VST3", str(tmp_path / "Gone.vst3"))), [])


@pytest.mark.parametrize(("kind", "uri"), [("VST2", "/other.so"), ("VST3", "urn:a"), ("LV2", "C:/b.dll"), ("LV2", "")])
def test_a_run_cannot_show_one_plug_in_and_load_another(kind, uri):
    with pytest.raises(ValueError, match="not validly named"):
        Plugin("Synth", kind, "/synth", uri)


def test_analog_is_bounded_and_dies_away_at_any_setting():
    rng, tops = np.random.default_rng(0), np.array([knob.maximum for knob in ANALOG.knobs])
    release = ANALOG.index["Amp Release"]
    for trial in range(120):
        patch = np.rint(tops * rng.random(len(tops)).round(3 * (trial % 3 == 0))).astype(int)  # mostly at the corners
        patch[release] //= 4
        played = Note(int(rng.choice([0, 36, 60, 96, 127])), 127, 0.2)
        audio = pool.render(ANALOG, patch.tolist(), [(0, played)], RATE, RATE // 2)
        assert abs(audio).max() < 4
        assert not audio[-1000:].any()


def test_analog_is_in_tune_and_its_source_plays_the_same_from_midi(tmp_path):
    for key in (36, 60, 84):
        pitch = find_pitch(pool.render(ANALOG, ANALOG.defaults, [(0, Note(key, 80, 1))], RATE, RATE), RATE)
        assert (pitch.note, abs(pitch.cents) < 3) == (key, True)
    patch = some(ANALOG, 1)[0]
    assert write_preset(ANALOG, patch, "Best", tmp_path, "best").read_text() == analog.source(patch)
    script = """import dawdreamer, numpy
engine = dawdreamer.RenderEngine(44100, 128)
voice = engine.make_faust_processor("voice")
voice.num_voices = 1
voice.set_dsp("best.dsp")
voice.add_midi_note(60, 80, 0, 0.2)
engine.load_graph([(voice, [])])
engine.render(0.3)
numpy.save("heard", engine.get_audio()[0])"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert distance(np.load(tmp_path / "heard.npy")[:8800], note(ANALOG, patch)[:8800]) < 1e-3


def test_analog_sounds_as_it_did_when_users_saved_their_patches():
    levels = []
    for patch in some(ANALOG, 4):
        audio = pool.render(ANALOG, patch, [(0, Note(50, 90, 0.5))], RATE, RATE)
        levels += [audio[: RATE // 2].std(), np.diff(audio).std(), audio[RATE // 2 :].std()]
    released = [-55.7, -67.9, -59.6, -37.9, -43.1, -63.2, -32.1, -45.2, -49.5, -32.7, -67.0, -45.2]
    assert 20 * np.log10(levels) == pytest.approx(released, abs=0.15)
