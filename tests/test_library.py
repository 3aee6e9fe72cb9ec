"""`ecotone match FOLDER`"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import dexed
import pytest
from kits import contents, kit, rows
from rig import until

from evo.files import digest
from evo.sound.match import Match
from evo.studio import progress
from evo.studio.banks import voice_names
from evo.synths.dx7 import sysex
from evo.synths.hosted import pool
from tui.cli import main

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for picture in ("evo.sound.export.draw_map", "evo.studio.sound.write_page"):  # most of a small match's time
        monkeypatch.setattr(picture, lambda *_: None)


def match(words="--out out", evaluations=5):
    return main(["match", "kit", "--evaluations", str(evaluations), *words.split()])


def stamps(folder="out"):
    return {path.parent.name: path.stat().st_mtime_ns for path in Path(folder).glob("*/result.json")}


@pytest.fixture
def during(monkeypatch):
    """Has something happen once, after the first generation of a sound's search."""
    events, usual = {}, Match.generations

    def generations(self, limits):
        with closing(usual(self, limits)) as steps:
            for _ in steps:
                events.pop(self.target.name, lambda: None)()
                yield

    monkeypatch.setattr(Match, "generations", generations)
    return events


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def test_a_library_ends_with_a_table_and_banks_of_32(capsys):
    kit(*(f"Keys/Piano {number}.wav" for number in range(1, 34)), ".hidden/a.wav")
    Path("kit/broken.wav").write_text("no")
    assert match(evaluations=1) == 1
    broken, *matched = rows()
    assert (broken["status"], "not audio" in broken["problem"]) == ("skipped", True)
    assert sorted(Path("out").glob("*/")) == sorted(Path("out", row["folder"]) for row in matched)
    assert [(row["bank"], row["slot"]) for row in matched[-2:]] == [("bank-01.syx", "32"), ("bank-02.syx", "1")]
    for number, row in enumerate(matched, 1):
        voice = sysex.read(Path("out", row["bank"])).voices[int(row["slot"]) - 1]
        (best,) = sysex.read(Path("out", row["folder"], "best.syx")).voices
        assert (voice.name, voice.patch.tolist()) == (f"Piano {number}", best.patch.tolist())
        result = json.loads(Path("out", row["folder"], "result.json").read_text())
        assert float(row["error"]) == round(result["error"], 4)
    assert dexed.Patch.load_bank("out/bank-02.syx")[0].name.strip() == "Piano 33"
    out, err = capsys.readouterr()
    assert "[2 of 34, " in out
    assert "A4    bank-01.syx  1     Piano 1   Keys/Piano 1.wav" in out
    assert "Matched 33 of 34" in out
    assert err.startswith(f"Skipped: {Path('kit/broken.wav')} is damaged")


def test_the_same_command_matches_only_what_is_new_changed_or_removed():
    kit("a.wav", "b.wav", "c.wav", "gone.wav")
    assert match("") == 0
    before = stamps("kit-match")
    os.utime("kit/a.wav", (0, 0))
    shutil.copy("kit/a.wav", "kit/b.wav")
    shutil.rmtree("kit-match/c")
    Path("kit/gone.wav").rename("kit/new.wav")
    assert match("") == 0
    assert [row["folder"] for row in rows("kit-match")] == ["a/", "b-2/", "c/", "new/"]
    assert [name for name, time in sorted(before.items()) if stamps("kit-match")[name] == time] == ["a", "b", "gone"]
    assert len({json.loads(path.read_text())["seed"] for path in Path().glob("*/*/result.json")}) == 1


def test_a_library_may_move_but_another_may_not_take_its_place(capsys):
    kit("a.wav")
    assert match() == 0
    Path("kit").rename("moved")
    assert main(["match", "moved", "--evaluations", "5", "--out", "out"]) == 0
    shutil.rmtree("moved")
    kit("z.wav")
    assert match() == 1
    assert "holds the matches of" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("kit --out out", "with --evaluations 5."),
        ("kit --out out --evaluations 5 --seed 2 --loss lsd", "with --loss loudness and --seed 1."),
        ("kit --out out --evaluations 5 --note 60", "with no --note."),
        ("kit --out out --evaluations 5 --synth analog", "another synth"),
        ("other --out out --evaluations 5", "holds the matches of"),
        ("kit --out other", "already holds"),
        ("out", "holds results"),
    ],
)
def test_other_settings_are_not_mixed_in(capsys, words, cause):
    kit("a.wav"), kit("b.wav", folder="other")
    assert match("--out out --seed 1") == 0
    before = contents(".")
    assert main(["match", *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert contents(".") == before


def test_with_no_out_other_settings_get_another_folder_and_results_are_not_sounds(monkeypatch):
    kit("a.wav")
    monkeypatch.chdir("kit")
    for evaluations in "565":
        assert main(["match", ".", "--evaluations", evaluations]) == 0
    assert sorted(os.listdir()) == ["a.wav", "kit-match", "kit-match-2"]
    assert [(row["sound"], row["evaluations"]) for row in rows("kit-match-2")] == [("a.wav", "6")]


def test_ctrl_c_keeps_a_half_done_sound_and_carrying_on_gives_the_unbroken_result(during, capsys):
    kit("a.wav", "b.wav", "c.wav")
    assert match("--out unbroken --seed 1", 250) == 0
    during["b"] = ctrl_c
    assert match("--out out --seed 1", 250) == 130
    assert "2 sounds to go" in capsys.readouterr().out
    assert [row["status"] for row in rows()] == ["matched", "waiting", "waiting"]
    assert json.loads(Path("out/b/result.json").read_text())["evaluations"] < 250
    assert match(evaluations=250) == 0
    assert contents("out") == contents("unbroken")


def test_what_the_user_has_changed_is_never_replaced(during):
    kit("a.wav", "b.wav")
    during["b"] = ctrl_c
    assert match() == 130
    mine = [Path("out", name) for name in ("bank-01.syx", "results.csv", "b/notes.txt")]
    for path in mine:
        path.write_text("mine")
    assert (match(), match()) == (0, 0)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    names = ["a", "b", "b-2", "bank-01-2.syx", "bank-01.syx", "library.sqlite", "results-2.csv", "results.csv"]
    assert sorted(os.listdir("out")) == names


def test_a_table_that_cannot_be_removed_stays_until_it_can(monkeypatch):
    def unlink(path, usual=Path.unlink):
        if path.name == "results.csv":
            raise PermissionError
        usual(path)

    kit("a.wav")
    assert match() == 0
    with monkeypatch.context() as windows:
        windows.setattr(Path, "unlink", unlink)
        assert (match(), Path("out/results-2.csv").exists()) == (0, True)
    assert (match(), [path.name for path in Path("out").glob("*.csv")]) == (0, ["results.csv"])


def test_a_killed_library_carries_on_and_a_running_one_is_not_joined(capsys):
    kit("a.wav")
    assert match("--out out --seed 1") == 0
    kit("a.wav", "b.wav")
    before = stamps()
    stall = "import time, evo.sound.match as m, tui.cli as c; m.Match.results = lambda _: time.sleep(200); c.main()"
    command = [sys.executable, "-c", stall, "match", "kit", "--evaluations", "5", "--out", "out"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}) as process:
        try:
            until(Path("out/.unfinished/b/run.ecotone").exists, 120)
            assert match() == 1
        finally:
            process.kill()
    assert "in use by another Ecotone" in capsys.readouterr().err
    assert (match(), match("--out unbroken --seed 1")) == (0, 0)
    assert (contents("out"), stamps()["a"]) == (contents("unbroken"), before["a"])


def test_one_sounds_fault_is_skipped_but_a_full_disk_stops_all(during, capsys):
    def full():
        raise OSError(28, "No space left on device")

    kit("a.wav", "b.wav", "c.wav")
    during.update(a=lambda: 1 / 0, b=full)
    assert (match(), stamps()) == (1, {})
    fault, last = capsys.readouterr().err.splitlines()
    assert (fault.startswith("Skipped: a.wav: "), "Free some space" in last) == (True, True)
    assert (match(evaluations=6), sorted(stamps())) == (0, ["a", "b", "c"])


def test_a_damaged_result_or_ledger_is_named(capsys):
    kit("a.wav")
    match()
    Path("out/a/result.json").write_text("{")
    assert (match(), "Remove the folder" in rows()[0]["problem"]) == (1, True)
    with closing(sqlite3.connect("out/library.sqlite")) as database, database:
        database.execute("INSERT INTO drafts VALUES ('../kit/a.wav', ?)", [digest(Path("kit/a.wav"))])
    assert (match(), Path("kit/a.wav").exists()) == (1, True)
    Path("out/library.sqlite").write_text("no database")
    assert match() == 1
    assert "library.sqlite: file is not a database" in capsys.readouterr().err


def test_too_many_sounds_are_refused(monkeypatch, capsys):
    monkeypatch.setattr("evo.studio.library.MOST_SOUNDS", 2)
    kit("a.wav", "b/b.wav", "c/c.wav")
    assert (match(), os.listdir()) == (1, ["kit"])
    assert "more than 2 sounds" in capsys.readouterr().err


def test_pages_are_coarse_after_a_short_search(monkeypatch):
    blocks = []
    monkeypatch.setattr("evo.studio.sound.write_page", lambda *given: blocks.append(given[2]))
    monkeypatch.setattr("evo.studio.library.FINE_FROM", 2)
    kit("a.wav")
    assert (match("", 1), match("", 2), blocks) == (0, 0, [4, 2])


def test_names_stay_text_in_a_spreadsheet():
    kit("=1+1.wav", "007.wav", "@a;-b é.wav")
    assert match() == 0
    assert [(row["sound"], row["folder"]) for row in rows()] == [
        ("007.wav", "007/"),
        ("'=1+1.wav", "1+1/"),
        ("'@a;'-b é.wav", "a_-b_é/"),
    ]


def test_another_synth_gives_a_pack_of_presets():
    kit("Pad é.wav", "pad é.flac")
    assert match("--out out --synth analog --jobs 1") == 0
    pool.release()
    with zipfile.ZipFile("out/presets.zip") as pack:
        presets = {name: pack.read(name) for name in pack.namelist()}
    assert presets == {f"{folder.name}.dsp": (folder / "best.dsp").read_bytes() for folder in Path("out").glob("*/")}
    assert sorted(map(str.lower, presets)) == ["pad_é-2.dsp", "pad_é.dsp"]


def test_voices_keep_what_tells_their_sounds_apart():
    pianos = [f"Studio_Grand_Piano_{note}_soft.wav" for note in ("C#4", "D4")]
    names = voice_names([*pianos, "Kicks/01.wav", "音.wav", "声.wav", "Glockenspiel.wav", "glockenspiel.aif"])
    assert [*names] == ["StuGranC#4", "StudGranD4", "Kicks 01", "Match", "Match 2", "Glockenspi", "Glockens 2"]


def test_time_left_comes_from_this_sittings_pace(monkeypatch):
    monkeypatch.setattr(progress, "time", clock := type("Clock", (), {"monotonic": lambda: 0}))
    count = progress.Progress(1000, 498)
    count.skip()
    assert str(count) == "[499 of 1,000]"
    clock.monotonic = lambda: 20
    count.advance()
    assert str(count) == "[500 of 1,000, 2 h 47 min left]"
