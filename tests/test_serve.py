"""`ecotone serve`, `send` and `doctor`, and sets that are opened again."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import mido
import pytest
from gear import ECOTONE, staged
from rig import running, until
from standins.peer import free_port

from bridge import config
from evo.files import replacing
from evo.store import Run
from tui.cli import main

HERE = Path(__file__).parent


def test_serve_ends_on_a_signal_in_the_middle_of_a_script(tmp_path, gear, port):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*ECOTONE, "serve", "--out", tmp_path, "--osc-port", port, "--midi-out", "gear", **pipes) as serve:
        print("help load\ncompose bass\nplay", file=serve.stdin, flush=True)
        assert any("Match a recording" in line for line in serve.stdout)
        serve.terminate()
        assert serve.wait(20) == 0
    assert not gear.notes()


def test_a_set_reopens_as_it_was_left_when_serve_is_killed(made, tmp_path, gear, port, capsys):
    run = shutil.copy(made, tmp_path)
    options = ["--osc-port", str(port), "--config", str(tmp_path / "config.toml")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*ECOTONE, "serve", tmp_path, "--midi-out", "gear", *options, **pipes) as serve:
        print("# a script\nchords Dm G\nlane 2 next\nselect 3 3\nplay", file=serve.stdin, flush=True)
        until(gear.notes)
        assert main(["serve", str(tmp_path), *options]) == 1
        assert "another Ecotone" in capsys.readouterr().err
        assert [main(["send", *options, *words]) for words in (["recall", "9"], ["save"], ["status"])] == [1, 0, 0]
        status = capsys.readouterr().out.splitlines()[1:]
        serve.kill()
    until(lambda: not gear.sounding and not list(tmp_path.glob("takes/*.journal")))
    assert mido.MidiFile(next(tmp_path.glob("takes/*.mid"))).length > 0
    with staged(Path(run), Path(run)) as do:
        again = do("status").splitlines()
        assert "over Dm G" in again[0]
        assert again[1:] == status[1:]
        assert do.value("lane/1/cell") != (-1, -1)


@pytest.mark.parametrize("name", ["format-1", "format-1-melody", "format-2"])
def test_runs_of_every_format_open_as_sets(name, tmp_path, gear, shared):
    source = Path(shutil.copy(HERE / f"{name}.ecotone", tmp_path))
    with staged(tmp_path / "copy" / "run.ecotone", source, shared=shared) as do:
        if name == "format-2":
            assert do("status").splitlines()[:4] == [
                "Stopped: 4/4 at 120 bpm (internal), in C major over Am F",
                "> Lane 1: patch blip 5,6; 37 cells, best error 0.263; loop bass 9,11",
                "  Lane 2: muted",
                "Pins: 1 (lane 1), 2 (lane 1)",
            ]
        assert "Pin" in do("pin")
        assert list(Path(do("export").removeprefix("Wrote ")).glob("lane-1.*"))
    assert source.read_bytes() == (HERE / f"{name}.ecotone").read_bytes()
    with closing(Run(tmp_path / "copy" / "run.ecotone")) as run, closing(sqlite3.connect(source)) as original:
        assert (run.format, bool(json.loads(run.state())["music"]["pins"])) == (2, True)
        assert run.kinds() == dict(original.execute("SELECT id, kind FROM searches"))


@pytest.mark.usefixtures("no_sound_card")
def test_the_doctor_names_what_is_wrong_and_how_to_mend_it(gear, live, tmp_path, port, capsys):
    dead = {"kind": "live", "port": free_port(), "reply_port": free_port(), "timeout": 0.1}
    settings = {("daws", name): dead | {"kind": name} for name in ("reaper", "ardour", "bitwig")}
    settings |= {("daws", "live"): live.connection(), ("lanes", "1", "patches"): {"daw": "live", "track": "Lead"}}
    config.save(path := tmp_path / "config.toml", settings | {("osc", "port"): port})
    assert main(["doctor", "--config", os.fspath(path), "--midi-out", "gear"]) == 0
    assert "Lane 1: Live 12.1 answers" in capsys.readouterr().out

    config.save(path, {("lanes", "2", "patches"): {"daw": "reaper"}, ("lanes", "2", "midi_out"): "volca"})
    assert main(["doctor", "--config", os.fspath(path)]) == 1
    port_line, daw_line = [line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM")]
    assert "volca is not there" in port_line
    assert "Start REAPER" in daw_line


def test_on_a_full_disk_a_set_opens_and_its_settings_are_kept_elsewhere(made, tmp_path, server, monkeypatch):
    def no_room(path):
        if path.is_relative_to(tmp_path / "full"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return replacing(path)

    (takes := tmp_path / "full/takes").mkdir(parents=True)
    (takes / "take.journal").write_text("0 1 903c40\n")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for module in "bridge.config", "bridge.midi.take":
        monkeypatch.setattr(f"{module}.replacing", no_room)
    with staged(tmp_path / "full/run.ecotone", made) as do:
        do("latency 3")
    (spare,) = tmp_path.glob("ecotone-*/config.toml")
    assert (config.read(spare).midi.latency, f"put {spare} in its place" in do.stage.reports.farewell()) == (3, True)
    assert (takes / "take.journal").exists()
