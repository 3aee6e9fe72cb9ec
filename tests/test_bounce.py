"""`ecotone bounce`, mostly on a set of analog and DX7 lanes at 240 bpm, where a bar is a second."""

import json
import shutil
import sqlite3
from contextlib import closing
from itertools import groupby
from pathlib import Path

import mido
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from plugins import faulty

from bridge import archive, marks, sets
from bridge.bounce import mixing, parts
from bridge.bounce.parts import Group, Played
from bridge.bounce.tape import Tape
from bridge.midi.take import Take
from bridge.state import Patch
from evo.sound.pitch import find_pitch
from evo.store import Run
from evo.synths.dx7.voice import DEFAULTS, INDEX
from evo.synths.hosted import pool
from evo.synths.instrument import DX7
from evo.synths.synth import Note
from tui.cli import main

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set/takes").mkdir(parents=True)
    shutil.copy(HERE / "format-3.ecotone", "set/run.ecotone")


def teardown_module():
    pool.release()


def bounce(words, rate=44100):
    out = f"out{len(list(Path().iterdir()))}"
    assert main(["bounce", *words.split(), "--rate", str(rate), "--out", out]) == 0
    files = {path.stem: soundfile.read(path) for path in sorted(Path(out).iterdir())}
    assert {its for _, its in files.values()} == {rate}
    return {name: audio for name, (audio, _) in files.items()}


def contents():
    with closing(Run(Path("set/run.ecotone"))) as run:
        return archive.read(run)


def organ(ratio):
    values = DEFAULTS.copy()
    values[[INDEX["OP1 OUTPUT LEVEL"], INDEX["OP1 F COARSE"]]] = 99, ratio
    return Patch("organ", tuple(values.tolist()))


def key_at(audio, second, rate=44100):
    return find_pitch(audio[round(second * rate) :][: rate // 5, 0].astype(np.float32), rate).note


def test_stems_add_up_to_a_mix_that_does_not_clip_and_a_loop_is_its_own_steady_state():
    before, plain, looped = Path("set/run.ecotone").read_bytes(), bounce("set", 48000), bounce("set --loop", 48000)
    assert list(plain) == list(looped) == ["lane-1", "lane-3", "mix", "pin-001"]
    assert plain["lane-1"] + plain["lane-3"] == pytest.approx(plain["mix"], abs=1e-6)
    assert max(abs(plain[name]).max() for name in ("lane-1", "lane-3", "mix")) == pytest.approx(mixing.PEAK, abs=1e-4)
    assert all(audio.std() > 0.01 and abs(audio[-10:]).max() < 1e-3 for audio in plain.values())

    assert (len(looped["mix"]), len(looped["pin-001"])) == (96000, 48000)
    folded = np.pad(plain["mix"], ((0, -len(plain["mix"]) % 96000), (0, 0))).reshape(-1, 96000, 2).sum(axis=0)
    assert looped["mix"] == pytest.approx(folded * abs(looped["mix"]).max() / abs(folded).max(), abs=1e-4)
    assert Path("set/run.ecotone").read_bytes() == before


def test_the_tempo_and_the_repeats_are_as_asked():
    (lanes, _), (slow, _) = (list(parts.kept(contents(), *how, each_loop=False)) for how in ((None, 1), (60, 3)))
    assert (lanes.seconds, slow.seconds) == pytest.approx((2, 24))
    times = [played.time for played in lanes.stems["lane-3"]]
    assert [played.time for played in slow.stems["lane-3"]] == pytest.approx(
        [4 * t + r for r in (0, 8, 16) for t in times]
    )


def test_a_take_of_the_stage_has_its_changes_of_patch():
    stems = parts.performance(HERE / "format-3-take.mid", contents(), None).stems
    first, second = (patch for patch, _ in groupby(played.patch for played in stems["lane-1"]))
    assert (second.values, first.synth) == (contents().state.music.pins[1].patch.values, second.synth)
    assert {played.patch.synth for played in stems["lane-3"]} == {"dx7"}


def test_the_latest_take_is_heard_with_its_patches_and_tempi_even_after_a_crash():
    take = Take(Path("set/takes/take-2030.mid"))
    for beat, (bpm, ratio) in enumerate([(120, 1), (60, 2), (60, 4)]):
        take.marks[2] = marks.mark(organ(ratio))
        take.conduct(bpm, (4, 4), 960 * beat)
        take.add(2, bytes([0x91, 57, 100]), 960 * beat)
        take.add(2, bytes([0x81, 57, 0]), 960 * beat + 900)
    take.save()
    shutil.copy(HERE / "format-3-take.mid", "set/takes/take-2029.mid")
    heard, faster = bounce("set --take")["lane-2"], bounce("set --take --bpm 120")["lane-2"]
    assert [key_at(heard, second) for second in (0.1, 0.6, 1.6)] == [57, 69, 81]
    assert [key_at(faster, second) for second in (0, 0.3, 0.8)] == [57, 69, 81]


def test_a_plug_in_plays_phrases_in_time_and_a_drone_is_faded(tmp_path):
    instrument, drone = faulty(), list(organ(1).values)
    drone[INDEX["OP1 EG LEVEL 4"]] = 99
    lead = [
        Played(time, Note(key, 90, 0.3), Patch("", (0, 0), synth="it")) for time, key in ((0.5, 60), (1, 67), (22, 72))
    ]
    group = Group({"lead": lead, "drone": [Played(0, Note(60, 90, 0.1), Patch("", tuple(drone)))]}, 23, 120)
    mixing.bounce([group], {"it": instrument, "dx7": DX7}, tmp_path, 22050, loop=False, tell=print)
    lead, drone = (soundfile.read(tmp_path / f"{name}.wav")[0] for name in group.stems)
    assert [key_at(lead, second, 22050) for second in (0.5, 1, 22)] == [60, 67, 72]
    assert np.argmax(abs(lead[:, 0]) > 0.01) == pytest.approx(11025, abs=5)
    assert abs(drone[16 * 22050 :]).max() < 1e-3 < abs(drone[7 * 22050 :]).max()


def test_runs_of_match_and_melody_are_bounced_with_what_they_have(capsys):
    assert "loop-01" in bounce(f"{shutil.copy(HERE / 'format-1-melody.ecotone', 'melody.ecotone')} --bpm 900", 16000)
    assert "plain electric piano" in capsys.readouterr().out
    mido.MidiFile(tracks=[[mido.Message("note_on", note=64), mido.Message("note_off", note=64, time=480)]]).save(
        "a.mid"
    )
    assert list(bounce(f"{shutil.copy(HERE / 'format-1.ecotone', 'match.ecotone')} --take a.mid")) == ["mix", "track-1"]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("match.ecotone", "has no loop that plays"),
        ("match.ecotone --take theirs.mid", "a synth that this run does not have"),
        ("set --take", "nothing has been played"),
        ("set --take theirs.mid --loop", "once through"),
        ("set --take match.ecotone", "not a MIDI file"),
        ("set --repeat 1000 --bpm 20", "more than a WAV file holds"),
        ("set --out set", "already holds"),
        ("nowhere", "No such file"),
        ("damaged.ecotone", "a patch does not fit its synth"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(words, problem, capsys):
    shutil.copy(HERE / "format-1.ecotone", "match.ecotone")
    shutil.copy(HERE / "format-3-take.mid", "theirs.mid")
    with closing(sqlite3.connect(shutil.copy("set/run.ecotone", "damaged.ecotone"))) as database, database:
        database.execute(
            "UPDATE stage SET state = json_set(state, '$.music.pins.1.patch.values', json(?))", [json.dumps([0])]
        )
    before = sorted(Path().rglob("*"))
    assert main(["bounce", *words.split()]) == 1
    assert problem in capsys.readouterr().err
    assert sorted(Path().rglob("*")) == before


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=5), st.sampled_from([0, 1, 17]))
def test_a_tape_adds_what_it_is_given_and_a_loop_goes_round(notes, loop):
    expected = np.zeros(loop or 120)
    with closing(Tape(Path(), loop=loop)) as tape:
        for start, length in notes:
            tape.add(start, np.arange(length, dtype=np.float32)[:, None])
            np.add.at(expected, np.arange(start, start + length) % len(expected), np.arange(length))
        assert (expected == next(tape.blocks(len(expected))).T).all()


def test_a_set_is_found_by_its_name_or_as_the_last_one_opened(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert main(["bounce"]) == 1
    assert "no set has been opened" in capsys.readouterr().err
    sets.remember(run := Path("set/run.ecotone").resolve())
    monkeypatch.chdir("data")
    assert [sets.located(Path(name)) for name in ("set", "other")] == [run, Path("other")]
    assert main(["bounce", "--rate", "8000"]) == 0
    assert "at 240 bpm to set-bounce" in capsys.readouterr().out
