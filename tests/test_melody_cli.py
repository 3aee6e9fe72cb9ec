import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import mido
import pytest
from midi import melody, name, played, saved, smf

from evo.melody.midi.reading import read_tune
from tui.cli import main

ROOT = Path(__file__).parents[1]
RIFF = melody([24, 12, 12, 24, 24, 36, 12, 48])


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, smf(name("Lead") + played(RIFF), name("Bass") + played(melody([48] * 4, 36))), "riff.mid")
    saved(tmp_path, smf(played(RIFF, 9)), "drums.mid")


def grow(words, out="out", *, picture=False):
    """The picture is always drawn, but turning it into pixels takes longer than all the rest."""
    quick = [] if words.startswith("./") else ["--evaluations", "5000", "--seed", "1"]
    with nullcontext() if picture else mock.patch("evo.melody.figure.save"):
        assert main(["melody", *words.split(), *quick, "--out", out]) == 0
    return sorted(Path(out).glob("*.mid"))


def notes(path):
    return read_tune(path).notes[["onset", "length", "pitch"]].tolist()


def test_loops_have_their_length_tempo_metre_and_key():
    words = "--count 12 --bars 3 --metre 7/8 --key F#dorian --bpm 96 --gate 0.5 --swing 60 --range C4-E5"
    paths = grow(words, picture=True)
    assert len({str(notes(path)) for path in paths}) == 12
    for path in paths:
        file = mido.MidiFile(path)
        latest = {message.type: message for message in file.tracks[0]}
        assert file.length == pytest.approx(3 * 3.5 * 60 / 96)
        assert (latest["time_signature"].numerator, latest["time_signature"].denominator) == (7, 8)
        assert (latest["key_signature"].key, str(read_tune(path).key)) == ("C#m", "F# dorian")
        events = [(message.type, message.note) for message in file.tracks[0] if not message.is_meta]
        assert events == [(kind, note) for _, note in events[::2] for kind in ("note_on", "note_off")]
        assert {note for _, note in events} <= {61, 63, 64, 66, 68, 69, 71, 73, 75, 76}
    result = json.loads(Path("out/result.json").read_text())
    assert [loop["file"] for loop in result["loops"]] == [path.name for path in paths]
    assert len({tuple(elite["cell"]) for elite in result["elites"]}) == len(result["elites"]) > 100
    assert Path("out/map.png").stat().st_size > 10_000


def test_a_seed_repeats_and_a_run_replays_in_another_key_on_other_axes():
    first, second, replayed = grow("--key C"), grow("--key C", "second"), grow("./out", "replayed")
    assert [*map(Path.read_bytes, first)] == [*map(Path.read_bytes, second)] == [*map(Path.read_bytes, replayed)]
    moved = grow("./out --key F# --axes contour,repetition", "moved", picture=True)
    for before, after in zip(first, moved, strict=True):
        assert [pitch + 6 for *_, pitch in notes(before)] == [pitch for *_, pitch in notes(after)]
    axes = json.loads(Path("moved/result.json").read_text())["axes"]
    assert [axis["name"] for axis in axes] == ["contour", "repetition"]


def test_a_phrase_is_taken_from_the_track_asked_for_and_keeps_its_locks(capsys):
    for path in grow("--from riff.mid --lock rhythm --lock 1 --amount 80%"):
        assert notes(path)[:5] == RIFF[:5]
        assert [note[:2] for note in notes(path)] == [note[:2] for note in RIFF]
        assert notes(path) != RIFF
    assert "Took track 1 (Lead) of 2" in capsys.readouterr().out
    assert max(pitch for *_, pitch in notes(grow("--from riff.mid --track bass", "low")[0])) < 55


def test_locked_pitches_stay_under_a_new_rhythm_range_or_chords(tmp_path):
    even = melody([24] * 8)
    saved(tmp_path, smf(played(even)), "even.mid")
    paths = grow("--from even.mid --lock pitches --range C2-C4") + grow("./out --chords Bm,G", "again")
    assert [[pitch for *_, pitch in notes(path)] for path in paths] == [[pitch for *_, pitch in even]] * 16


@pytest.mark.parametrize(
    ("words", "shift"),
    [("--key C", 0), ("--chords D,A", 0), ("--from-key C --key F", 5), ("--from-key C --key Am", 0)],
)
def test_a_phrase_moves_only_to_a_key_that_it_is_not_in(words, shift):
    path, *_ = grow(f"--from riff.mid --lock pitches {words}")
    assert [pitch - shift for *_, pitch in notes(path)] == [pitch for *_, pitch in RIFF]


def test_a_swung_modal_phrase_keeps_its_swing_and_mode(tmp_path):
    pitches = [62, 64, 65, 67, 69, 71, 69, 65, 62, 69, 71, 72, 69, 65, 64, 62]
    swung = [(onset, length, pitch) for (onset, length, _), pitch in zip(melody([14.4, 9.6] * 8), pitches, strict=True)]
    saved(tmp_path, smf(played(swung)), "swung.mid")
    tune = read_tune(grow("--from swung.mid --lock rhythm")[0])
    assert (tune.swing, str(tune.key)) == (60, "D dorian")


@pytest.mark.parametrize(("rest", "first"), [(96, 0), (192, 192)], ids=["count-in", "part of four bars"])
def test_empty_bars_stay_if_they_make_up_a_loop(tmp_path, rest, first):
    saved(tmp_path, smf(played(melody([24] * 8, start=rest))), "late.mid")
    assert notes(grow("--from late.mid --lock rhythm")[0])[0][0] == first


def test_a_late_start_survives_a_shorter_bar(tmp_path):
    saved(tmp_path, smf(played(melody(start=72))), "late.mid")
    assert grow("--from late.mid --bars 1 --metre 3/4")


def test_a_bad_file_in_a_folder_is_named_and_skipped(capsys):
    Path("broken.mid").write_text("not MIDI")
    assert len(grow("--style . --like riff.mid")) == 8
    complaints = capsys.readouterr().err
    assert "broken.mid is not a MIDI file" in complaints
    assert "drums.mid has only drums" in complaints


@pytest.mark.parametrize("words", ["--fitness zipf", "--genotype vector --style riff.mid"])
def test_the_thesis_writes_melodies(words):
    paths = grow(f"--method thesis --count 2 --key Em --bars 2 {words}")
    assert [mido.MidiFile(path).length for path in paths] == [4, 4]
    assert {pitch % 12 for path in paths for *_, pitch in notes(path)} <= {4, 6, 7, 9, 11, 0, 2}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--style polka", "not a style"),
        ("--key H", "not a key"),
        ("--chords Am,Fx", "'Fx' is not a chord"),
        ("--chords C,F,G --bars 2", "do not fit"),
        ("--bars 17", "1 to 16"),
        ("--range C4-D4", "too narrow"),
        ("--lock rhythm", "--from"),
        ("--from riff.mid --lock rhythm,pitches", "everything is locked"),
        ("--from riff.mid --lock 3", "the loop has 2"),
        ("--from riff.mid --track 9", "1 (Lead), 2 (Bass)"),
        ("--from drums.mid", "only drums"),
        ("--population 10", "--method thesis"),
        ("--method thesis --swing 60", "--swing"),
        ("riff.mid", "Put --from before it"),
        ("--key F# dorian", "quotes"),
        (shlex.quote(str(ROOT / "tests/format-1.ecotone")), "melody"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(capsys, words, cause):
    assert main(["melody", *shlex.split(words), "--out", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


def test_ctrl_c_keeps_what_was_found():
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "tui", "melody", "--seconds", "600", "--out", "out"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"PYTHONPATH": str(ROOT)}) as process:
        os.close(terminal)
        while b"tried" not in os.read(screen, 1024):
            pass
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert (process.returncode, len(list(Path("out").glob("*.mid")))) == (130, 8)


def test_a_run_of_format_1_plays_the_same_notes():
    shutil.copy(ROOT / "tests/format-1-melody.ecotone", "old.ecotone")
    (path,) = grow("./old.ecotone", picture=True)
    _, lengths, pitches = zip(*notes(path), strict=True)
    assert lengths == (24, 24, 24, 24, 24, 12, 12, 24, 12, 12)
    assert pitches == (78, 79, 83, 79, 69, 73, 74, 76, 73, 74)
