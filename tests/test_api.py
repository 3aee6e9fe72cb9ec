import re
import shutil
from pathlib import Path

import pytest
from kits import contents, kit

from evo import api
from tui.cli import main

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8"), re.S)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evo.sound.export.draw_map", lambda *_: None)
    monkeypatch.setattr("evo.melody.export.draw_map", lambda *_: None)
    kit("flute.wav", "oboe.wav", folder="samples")
    shutil.copy("samples/flute.wav", "trumpet.wav")


def test_the_manuals_examples_run(capsys):
    exec("\n".join(EXAMPLES), names := {})
    assert (names["found"].preset, names["better"].result["evaluations"]) == (Path("trumpet/best.syx"), 600)
    assert names["better"].error < 1
    assert [row.note for row in names["library"].rows] == ["A4", "A#4"]
    assert [len(names[name].files) for name in ("loops", "moved", "varied")] == [4, 4, 2]
    assert (names["moved"].result["key"], all(map(Path.exists, names["varied"].files))) == ("D minor", True)
    assert "'H2' is not a MIDI note" in capsys.readouterr().out


def test_it_writes_what_the_command_line_does_and_prints_nothing(capfd):
    api.match("trumpet.wav", out="api/sound", evaluations=20, seed=1, note="C4", axes=("attack", "decay"), hold=None)
    api.melody(out=Path("api/loops"), evaluations=500, seed=1, range=(48, 67), swing_unit=16, gate=0.5)
    assert capfd.readouterr() == ("", "")
    for words in (
        "match trumpet.wav --out cli/sound --evaluations 20 --seed 1 --note 60 --axes attack,decay",
        "melody --out cli/loops --evaluations 500 --seed 1 --range C3-G4 --swing-unit 16 --gate 50%",
    ):
        assert main(words.split()) == 0
    assert contents("api") == contents("cli") != {}


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: api.match("trumpet.wav", evaluations=-1), api.UserError, "evaluations: '-1' is not a whole number"),
        (lambda: api.match("trumpet.wav", method="best"), api.UserError, "choose from auto"),
        (lambda: api.match("trumpet.wav", secs=1), TypeError, "no option 'secs'"),
        (lambda: api.match("missing.wav"), FileNotFoundError, "missing.wav"),
        (lambda: api.match("samples"), api.UserError, "match_folder"),
        (lambda: api.match_folder("trumpet.wav"), api.UserError, "not a folder"),
        (lambda: api.melody(chords="Am Fx"), api.UserError, "not a chord"),
        (lambda: api.melody(out="samples"), api.UserError, "already holds"),
    ],
)
def test_a_mistake_raises_and_writes_nothing(call, kind, cause):
    before = contents(".")
    with pytest.raises(kind, match=cause):
        call()
    assert contents(".") == before
