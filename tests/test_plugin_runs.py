"""Matches with hosted synths, and the sets that are made of them."""

import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from threading import Event, Thread

import mido
import psutil
import pytest
import soundfile
from gear import staged
from msgspec import to_builtins
from plugins import faulty, hosts, unruly
from rig import until
from sounds import RATE, loudness_error, tone
from standins import Knob, Live, Plugin

from evo.errors import UserError
from evo.search.loop import Limits
from evo.sound import recording
from evo.sound.match import Match
from evo.sound.settings import Settings
from evo.sound.target import prepare
from evo.store import Run
from evo.synths.choosing import choose
from evo.synths.hosted import consent, pool, profile
from evo.synths.hosted.analog import ANALOG
from evo.synths.saving import write_preset
from evo.synths.synth import Note
from tui.cli import main

HERE = Path(__file__).parent


def write_profile(**parameters):
    settings = profile.Profile(transpose=12, peak=0.3, pace=0.01, parameters=parameters, steps={"Wave": 3})
    profile.write(profile.path_of(unruly()), unruly(), settings, {})


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    soundfile.write("tone.wav", tone(220, seconds=0.3), RATE, "FLOAT")
    write_profile(Tone="search", Decay="search", Wave="search")
    yield
    pool.release()


def match(*words, out="out"):
    assert main(["match", *map(str, words), "--seed", "0", "--out", out]) == 0
    return json.loads(Path(out, "result.json").read_text())


def search(evaluations, out="out"):
    """With Unruly, and only as far as the run file: the other results take longer than the search."""
    target, choice = prepare("tone", recording.read(Path("tone.wav"))), choose(unruly().path)
    with closing(Match.start(Path(out, "run.ecotone"), target, Settings(seed=0), 2, choice)) as started:
        list(started.generations(Limits(evaluations=evaluations)))
        return started.search.evaluations


def individuals(folder):
    with closing(sqlite3.connect(Path(folder, "run.ecotone"))) as database:
        return database.execute("SELECT value, error FROM individuals ORDER BY serial").fetchall()


def test_analog_sounds_as_reported_in_another_process_and_carries_on():
    found = match("tone.wav", "--synth", "analog", "--evaluations", 200)
    assert (found["synth"], found["evaluations"]) == ("analog", 200)
    target, best = (soundfile.read(f"out/{name}.wav", dtype="float32")[0] for name in ("target", "best"))
    assert loudness_error(target, best) == pytest.approx(found["error"], abs=0.002)
    assert Path("out/best.dsp").read_text() == min(Path("out/bank").iterdir()).read_text()
    assert json.loads(Path("out/best.json").read_text())["parameters"] == found["elites"][0]["parameters"]

    pool.release()
    note = Note(found["note"], found["velocity"], found["hold_seconds"])
    for elite in found["elites"][::10]:
        patch = [round(elite["parameters"][knob.name] * knob.maximum) for knob in ANALOG.knobs]
        audio = pool.render(ANALOG, patch, [(0, note)], RATE, len(target))
        assert loudness_error(target, audio) == pytest.approx(elite["error"], abs=0.002)
    later = match("out", "--evaluations", 40, out="later")
    assert (later["evaluations"], later["error"] <= found["error"] + 0.01) == (240, True)


def test_hosts_killed_at_random_change_nothing():
    words, done, kills = ("tone.wav", "--synth", unruly().path, "--evaluations", 200), Event(), []
    calm = match(*words, "--jobs", 1, out="calm")

    def kill():
        for _ in range(3):
            until(lambda: Path("out/run.ecotone").exists() and hosts())
            if done.wait(0.15):
                return
            with suppress(IndexError, psutil.Error):
                kills.append(hosts()[-1].kill())
            done.wait(0.6)

    (killer := Thread(target=kill)).start()
    found = match(*words)
    done.set()
    killer.join()
    assert kills
    assert individuals("out") == individuals("calm")
    assert found["elites"] == calm["elites"]


def test_no_patch_is_rendered_twice_and_a_small_space_ends():
    write_profile(Tone=[0.5, 0.509], Wave="search")
    assert search(1000) == 30
    assert len({value for value, _ in individuals("out")}) == 30


def test_a_search_starts_from_the_users_preset():
    path = write_preset(faulty(), [777, 0], "Mine", Path(), "mine")
    found = match("tone.wav", "--synth", unruly().path, "--preset", path, "--evaluations", 0)
    assert found["elites"][0]["parameters"] == {"Tone": 0.777, "Decay": 0.5, "Wave": 0}


@pytest.fixture
def theirs(tmp_path, monkeypatch):
    """Someone else's run, and the file that its plug-in makes if it is ever loaded."""
    search(40, "theirs")
    pool.release()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "mine"))
    monkeypatch.setenv("UNRULY_LOADED", str(tmp_path / "loaded"))
    return tmp_path / "theirs/run.ecotone", tmp_path / "loaded"


def test_someone_elses_run_loads_nothing_unasked(theirs, capsys):
    run, loaded = theirs
    mido.MidiFile(tracks=[[mido.Message("note_on", note=64), mido.Message("note_off", note=64, time=480)]]).save(
        "a.mid"
    )
    for command in (["match", "theirs"], ["bounce", "theirs", "--take", "a.mid"]):
        assert main(command) == 1
        assert "If you trust it, add --allow" in capsys.readouterr().err
    with staged(run, run) as do:
        assert do("select 0 0", "pin", "set tone 5") == "Tone 5"
        assert "only as JSON" in do("export")
        for line in ("breed", "load", "preset tone.wav"):
            with pytest.raises(UserError, match="'allow' it"):
                do(line)
        with pytest.raises(UserError, match="none of the usual folders"):
            do(f"synth {unruly().path}")
        assert not loaded.exists()
        assert "Allowed Unruly" in do("allow")
        do("breed", "pause", "export")
    assert loaded.exists()
    assert Path("theirs/export-2/pin-001.vstpreset").exists()


def test_a_plug_in_that_has_moved_is_found_once_it_is_named(theirs):
    run, loaded = theirs
    with closing(sqlite3.connect(run)) as database, database:
        database.execute("UPDATE synths SET description = json_set(description, '$.plugin.path', '/gone/Unruly.vst3')")
    with closing(Run(run)) as opened:
        instrument = next(iter(opened.instruments().values()))
    with pytest.raises(UserError, match="not installed"):
        consent.cleared(instrument)
    assert consent.named(unruly().path, anywhere=True) == consent.cleared(instrument)
    assert not loaded.exists()


def test_a_set_of_format_3_opens_and_is_browsed_without_its_plug_in(tmp_path):
    shutil.copy(HERE / "format-3.ecotone", run := tmp_path / "run.ecotone")
    with staged(run, run) as do:
        assert [do.value(f"lane/{lane}/synth")[0] for lane in (1, 2, 3)] == ["analog", "Gone", "DX7"]
        assert do("lane 2 select 0 0") != do("lane 2 select 19 19")
        with pytest.raises(UserError, match=r"Gone .VST3. is not installed"):
            do("lane 2 breed")
        assert do.value("lane/2/search")[1] > 1


def test_lanes_change_synth_and_their_patches_are_pushed(tmp_path):
    consent.Need(unruly()).allow()
    device = Plugin("Unruly", [Knob("Tone", high=127), Knob("Decay"), Knob("Wave", high=2, quantized=True)])
    with (
        Live({"Lead": [device]}) as live,
        staged(tmp_path / "run.ecotone", settings={("daws", "live"): to_builtins(live.connection())}) as do,
    ):
        do("load tone.wav", "pause", "pin", "lock algorithm")
        assert "3 parameters to search" in do(f"synth {unruly().path}")
        assert "already" in do(f"synth {unruly().path}")
        do("pause", "set tone 1000", "set wave 1", "set decay 25%", "pin", "set tone 0", "pin", "route live Lead")
        assert do("recall 2", "push") == "3 of 3 set."
        assert [knob.value for knob in device.knobs[1:]] == [127, 0.25, 1]
        do("morph 0.5")
        assert do.value("lane/1/patch")[1:] == (500, 250, 1)
        with pytest.raises(UserError, match="two synths"):
            do("morph 0.5 1 2")
        do("lock wave", "pause", "route dexed port")
        assert {genome[2] for genome in do.look(lambda stage: stage.sounds.map(1).elites().genomes)} == {1}
        with pytest.raises(UserError, match="takes only DX7 voices"):
            do("push")
        do("route", "recall 1", "breed", "pause")
        assert (do.value("lane/1/synth"), do.value("lane/1/locks")) == (("DX7",), ())
        do("undo", "undo")
    with staged(tmp_path / "run.ecotone", tmp_path / "run.ecotone") as do:
        assert (do.value("lane/1/synth"), do.value("lane/1/locks")) == (("Unruly",), ("Wave",))
