import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import combinations
from pathlib import Path

import dexed
import matplotlib.image
import numpy as np
import pytest
import soundfile
from sounds import RATE, loudness_error, noise, patch, tone

from evo.names import file_name
from evo.notes import note_name, parse_note
from evo.sound.figure import draw_map
from evo.synths.dx7 import reference, sysex
from evo.synths.dx7.voice import PARAMETERS, Voice
from evo.synths.synth import Note, named
from tui.cli import main

ECOTONE = [sys.executable, "-m", "tui"]
ROOT = Path(__file__).parents[1]
FILES = ["bank.syx", "best.syx", "best.wav", "map.html", "map.png", "result.json", "run.ecotone", "target.wav"]
SOUND = tone(220, seconds=0.4)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    # These are slow. They have their own tests, and the commands that run in another process write them.
    monkeypatch.setattr("evo.studio.sound.write_page", lambda *given: (given[-1] / "map.html").touch())
    monkeypatch.setattr("evo.sound.export.draw_map", lambda *given: given[-1].touch())
    soundfile.write("tone.wav", SOUND, RATE, "FLOAT")
    names = ["Z/../\x1b[2J", "SAME", "SAME", *(f"V{number}" for number in range(8))]
    voices = [Voice(name, patch({"OP1 OUTPUT LEVEL": 99, "OP1 F COARSE": n})) for n, name in enumerate(names, 1)]
    Path("voices.syx").write_bytes(b"".join(map(sysex.single, voices)))


def result(folder):
    assert sorted(os.listdir(folder)) == FILES
    return json.loads(Path(folder, "result.json").read_text())


def match(words, out="out"):
    assert main(["match", *words.split(), "--out", out]) == 0
    return result(out)


def test_a_match_writes_voices_that_sound_as_reported(capsys, monkeypatch):
    monkeypatch.setattr("evo.sound.export.draw_map", draw_map)
    found = match("tone.wav --evaluations 1000 --seed 0")
    assert (found["note"], found["tuning_cents"], found["evaluations"]) == (57, 0, 1000)
    assert "A3 (MIDI 57)" in capsys.readouterr().out

    (best,), bank = sysex.read(Path("out/best.syx")).voices, sysex.read(Path("out/bank.syx")).voices
    target, _ = soundfile.read("out/target.wav", dtype="float32")
    note = Note(found["note"], found["velocity"], found["hold_seconds"])
    played = list(reference.render(np.array([voice.patch for voice in [best, *bank]]), note, RATE, len(target)))
    assert found["error"] == pytest.approx(loudness_error(target, played[0]), abs=1e-4)
    assert found["error"] < 0.3
    assert loudness_error(played[0], soundfile.read("out/best.wav", dtype="float32")[0]) < 0.01
    assert min(loudness_error(*pair) for pair in combinations(played[1:9], 2)) > 0.08
    assert len({voice.patch.tobytes() for voice in bank}) == 32
    assert [voice.name for voice in dexed.Patch.load_bank("out/bank.syx")][:2] == ["TONE    01", "TONE    02"]

    assert [entry["parameters"] for entry in found["bank"]] == [named(PARAMETERS, voice.patch) for voice in bank]
    elites = found["elites"]
    assert (elites[0]["parameters"], elites[0]["error"]) == (named(PARAMETERS, best.patch), found["error"])
    assert len({tuple(elite["cell"]) for elite in elites}) == len(elites) == round(400 * found["coverage"])
    assert found["qd_score"] == pytest.approx(sum(1 / elite["error"] for elite in elites))
    assert matplotlib.image.imread("out/map.png").std() > 0.1


@pytest.mark.parametrize(
    "job", ["", "--method ns-lc --space paper-3op --loss lsd --rate 22050", "--method map-elites --axes attack,decay"]
)
def test_the_same_seed_gives_the_same_result_on_any_number_of_cores(job):
    one, three = (match(f"tone.wav --evaluations 450 --seed 5 --jobs {n} {job}", n) for n in "13")
    assert one | {"seconds": 0} == three | {"seconds": 0}
    assert Path("1/bank.syx").read_bytes() == Path("3/bank.syx").read_bytes()


def test_the_papers_ranges_go_with_its_spaces():
    axes = match("tone.wav --evaluations 1 --space paper-6op")["axes"]
    assert [(axis["low"], axis["high"]) for axis in axes] == [(-85, -30), (300, 4500)]


def test_a_loss_that_ignores_level_still_gives_audible_voices():
    match("tone.wav --evaluations 1000 --method ns-gc --space paper-6op --seed 0")
    bank = np.array([voice.patch for voice in sysex.read(Path("out/bank.syx")).voices])
    peaks = [abs(audio).max() for audio in reference.render(bank, Note(57, 80, 1), RATE, len(SOUND))]
    assert peaks[0] > 0.01
    assert min(peaks) > 0


def test_other_axes_need_no_new_search():
    before = match("tone.wav --evaluations 200")
    after = match("out --evaluations 0 --axes inharmonicity,attack", "redrawn")
    assert [axis["name"] for axis in after["axes"]] == ["inharmonicity", "attack"]
    assert (after["evaluations"], result("out")) == (200, before)
    assert match("out/run.ecotone --evaluations 100")["evaluations"] == 300


def test_carrying_on_in_place_is_suggested_and_keeps_an_edited_preset(capsys):
    match("tone.wav --evaluations 1 --preset voices.syx")
    assert "the first of the 11 voices in voices.syx" in capsys.readouterr().out
    assert main(["match", "tone.wav", "--out", "out"]) == 1
    assert "'ecotone match out --out out'" in capsys.readouterr().err
    Path("out/best.syx").write_text("mine")
    assert main(["match", "out", "--out", "out", "--evaluations", "1"]) == 0
    assert "kept as best-edited.syx" in capsys.readouterr().err
    assert Path("out/best-edited.syx").read_text() == "mine"
    assert sorted(os.listdir("out")) == sorted([*FILES, "best-edited.syx"])


def test_a_read_only_run_is_carried_on_only_in_a_copy(monkeypatch, capsys):
    Path("out").mkdir()
    shutil.copy(ROOT / "tests/format-1.ecotone", "out/run.ecotone")
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write to any file
    assert main(["match", "out", "--out", "out"]) == 1
    assert ("is read-only" in capsys.readouterr().err, os.listdir("out")) == (True, ["run.ecotone"])


def test_a_run_that_was_moved_does_not_overwrite_its_new_neighbours():
    shutil.copy(ROOT / "tests/format-1.ecotone", "kept.ecotone")
    Path("bank.syx").write_text("mine")
    assert main(["match", "kept.ecotone", "--out", "."]) == 1
    assert Path("bank.syx").read_text() == "mine"


def test_with_no_arguments_the_demo_is_matched_into_a_new_folder(monkeypatch):
    monkeypatch.setattr("evo.sound.settings.DEFAULT_SECONDS", 0)
    Path("demo-match").mkdir()
    assert main([]) == 0
    assert (result("demo-match-2")["note"], result("demo-match-2")["hold_seconds"]) == (60, pytest.approx(2, abs=0.05))


def test_a_folder_gives_a_subfolder_for_each_sound_and_names_bad_ones(capsys):
    Path("kit").mkdir()
    soundfile.write("kit/hat $^$ 音.wav", noise(0.05), RATE)
    soundfile.write("kit/hat $^$ 音.FLAC", SOUND, RATE)
    Path("kit/broken.wav").write_text("no")
    assert main(["match", "kit", "--evaluations", "50", "--out", "out"]) == 1
    assert [result(folder)["pitched"] for folder in sorted(Path("out").glob("*/"))] == [True, False]
    assert "broken.wav" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("match missing.wav", "missing.wav: No such file"),
        ("match missing.ecotone", "No such file"),
        ("match voices.syx", "not audio"),
        ("match page.mp3", "not audio"),
        ("match tone.wav --out .", "already holds"),
        ("match tone.wav --out voices.syx", "already holds"),
        ("match tone.wav --note H2", "not a MIDI note"),
        ("match tone.wav --seconds nan", "not a number"),
        ("match tone.wav --evaluations -1", "not a whole number"),
        ("match tone.wav --axes attack,attack", "give two of"),
        ("match tone.wav --method best", "invalid choice"),
        ("match tone.wav --cluster 127.0.0.1:1", "Name a folder"),
        ("match . --cluster=", "not a scheduler's address"),
        ("match run.ecotone --note 3", "has its target"),
        ("voices tone.wav", "no DX7 voices"),
        ("render tone.wav", "no DX7 voices"),
        ("render voices.syx --rate 5", "from 8000"),
        ("render voices.syx --seconds 60 --out a/b", "0.1 GB, and 0.0 GB is free"),
        ("sing", "invalid choice"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(capfd, monkeypatch, words, cause):
    monkeypatch.setattr("shutil.disk_usage", lambda path, usual=shutil.disk_usage: usual(path)._replace(free=10**7))
    Path("page.mp3").write_text("<html>Not found</html>" * 99)
    assert main(words.split()) == 1
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert sorted(os.listdir()) == ["page.mp3", "tone.wav", "voices.syx"]


def test_notes_have_names():
    assert [parse_note(text) for text in ("60", "C4", "c#4", "Bb3", "bb3", "C-1")] == [60, 60, 61, 58, 58, 0]
    assert [parse_note(note_name(key)) for key in range(128)] == list(range(128))


def test_file_names_suit_every_system():
    names = ["aux", "Con.1", "conga", "e\u0301", "音" * 60, "../"]
    assert list(map(file_name, names)) == ["aux_", "Con_.1", "conga", "é", "音" * 40, "untitled"]


def test_voices_lists_them_and_reports_repairs_apart(capsys):
    Path("voices.syx").write_bytes(Path("voices.syx").read_bytes()[:-2])
    assert main(["voices", "voices.syx", "--json"]) == 0
    out, err = capsys.readouterr()
    assert [voice["parameters"]["OP1 F COARSE"] for voice in json.loads(out)] == list(range(1, 12))
    assert err == "voices.syx: wrong or missing checksums: 1.\n"
    assert main(["voices", "voices.syx"]) == 0
    assert capsys.readouterr().out.splitlines()[0] == "  1  Z/../ [2J   algorithm  1"


@pytest.mark.parametrize("engine", ["dexed", "batch"])
def test_render_writes_one_wav_a_voice_in_order(engine):
    assert main(f"render voices.syx --out out --engine {engine} --note A2 --seconds 1 --rate 8000".split()) == 0
    notes = [soundfile.read(path) for path in sorted(Path("out").iterdir())]
    assert {(len(audio), rate) for audio, rate in notes} == {(8000, 8000)}
    assert [abs(np.fft.rfft(audio)).argmax() for audio, _ in notes] == [110 * n for n in range(1, 12)]


def test_help_imports_nothing_slow():
    done = subprocess.run([sys.executable, "-X", "importtime", *ECOTONE[1:], "--help"], capture_output=True, text=True)
    assert "match" in done.stdout
    assert "numpy" not in done.stderr


def searching(**streams):
    """A match in another process, once it has saved for the second time."""
    options = "--out", "out", "--seconds", "100", "--method", "ns-gc"  # which fills the file soonest
    process = subprocess.Popen([*ECOTONE, "match", "tone.wav", *options], **streams)
    run = Path("out/run.ecotone")
    while not run.exists() or run.stat().st_size < 300_000:
        assert process.poll() is None
        time.sleep(0.02)
    return process


def test_a_killed_run_resumes():
    with searching() as process:
        time.sleep(0.1)
        process.kill()
    with closing(sqlite3.connect("out/run.ecotone")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        (saved,) = database.execute("SELECT count(*) FROM individuals").fetchone()
    assert saved >= 200
    assert match("out/run.ecotone --evaluations 200")["evaluations"] == saved + 200


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_keeps_what_was_found():
    screen, terminal = os.openpty()
    with searching(stderr=terminal) as process:
        process.send_signal(signal.SIGINT)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert process.returncode == 130
    assert "tried" in shown
    assert "Traceback" not in shown
    assert result("out")["evaluations"] >= 200


def test_the_wheel_works_outside_the_checkout_and_says_when_it_compiles(monkeypatch):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "build", ROOT, "--python", sys.executable, "--no-build-isolation", "-o", "dist"], check=True)
    (wheel,) = Path("dist").glob("*.whl")
    subprocess.run(
        [*uv, "pip", "install", wheel, "--python", sys.executable, "--no-deps", "--target", "site"], check=True
    )
    monkeypatch.setenv("PYTHONPATH", "site")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    command = [shutil.which("ecotone", path="site/bin"), "match", "tone.wav", "--evaluations", "10", "--method", "ga"]
    first, second = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert ("Compiling" in first.stderr, second.stderr) == (True, "")
    assert list(Path("site/evo").rglob("*.nbi"))
    assert result("tone-match")["note"] == 57
    assert len(list(Path("site/evo/melody/styles").glob("*.json"))) == 4
    subprocess.run([command[0], "max", "--library", "."], check=True, capture_output=True)
    installed = {path.name for path in Path("Presets").rglob("*.*")}
    assert installed == {"Ecotone.amxd", *(path.name for path in (ROOT / "max_for_live").glob("*.js"))}
