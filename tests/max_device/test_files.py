"""The Max for Live device as a file: its container, its patcher, its scripts' dialect, and installing it."""

import json
import struct
import subprocess
from collections import Counter
from itertools import combinations

import pytest
from py2max import Patcher
from py2max.lint import lint
from py2max.maxref import get_object_info
from py2max.maxref.porttypes import port_counts
from rig import need

from bridge import commands
from max_for_live import DEVICE, FOLDER
from max_for_live.build import built
from max_for_live.install import PLACE
from tui.cli import main

SCRIPTS = sorted(FOLDER.glob("*.js"))


def chunks(data):
    while data:
        tag, size = struct.unpack_from("<4sI", data)
        assert len(data) >= 8 + size
        yield tag, data[8 : 8 + size]
        data = data[8 + size :]


PATCHER = json.loads(dict(chunks(DEVICE.read_bytes()))[b"ptch"].removesuffix(b"\0"))["patcher"]
BOXES = {item["box"]["id"]: item["box"] for item in PATCHER["boxes"]}
CORDS = [(tuple(item["patchline"]["source"]), item["patchline"]["destination"][0]) for item in PATCHER["lines"]]


def text(box):
    return box["text"] if box["maxclass"] == "newobj" else box["maxclass"]


def after(box):
    return BOXES[dict(CORDS)[box["id"], 0]]


def test_the_built_device_is_not_stale():
    assert DEVICE.read_bytes() == built(), "run: python -m max_for_live.build"


def test_the_container_is_that_of_an_unfrozen_midi_effect():
    kind, meta, (tag, patch) = chunks(DEVICE.read_bytes())
    assert (kind, meta, tag, patch[:1], patch[-1:]) == ((b"ampf", b"mmmm"), (b"meta", bytes(4)), b"ptch", b"{", b"\0")
    assert (PATCHER["fileversion"], PATCHER["classnamespace"], PATCHER["project"]["amxdtype"]) == (1, "box", 1835887981)
    assert (PATCHER["openinpresentation"], PATCHER["openrect"][3]) == (1, 169)


def test_objects_ports_and_attributes_are_as_in_the_max_reference():
    assert list(map(str, lint(Patcher.from_dict(PATCHER)))) == []
    for box in BOXES.values():
        kind, *words = text(box).split()
        if not kind.startswith("js"):
            assert port_counts(kind, text(box)) == (box["numinlets"], box["numoutlets"]), text(box)
        assert {word[1:] for word in words if word[0] == "@"} <= set(get_object_info(kind)["attributes"])


def test_no_outlet_has_two_cords_whose_order_would_depend_on_the_layout():
    assert max(Counter(source for source, _ in CORDS).values()) == 1


def test_what_is_shown_lies_within_the_device_and_no_control_covers_another():
    for left, top, width, height in filter(None, (box.get("presentation_rect") for box in BOXES.values())):
        assert 0 <= left <= PATCHER["devicewidth"] - width
        assert 0 <= top <= 169 - height
    controls = [box["presentation_rect"] for box in BOXES.values() if box.get("parameter_enable")]
    for one, other in combinations(controls, 2):
        assert any(one[at] + one[at + 2] <= other[at] or other[at] + other[at + 2] <= one[at] for at in (0, 1))


def test_every_control_is_a_live_parameter_that_is_wired_to_a_command_or_a_setting():
    automated, settings = {}, []
    for box in BOXES.values():
        if box["maxclass"] not in ("newobj", "jsui", "live.comment"):
            about, (_, verb, name) = box["saved_attribute_attributes"]["valueof"], text(after(box)).split()
            assert PATCHER["parameters"][box["id"]][0] == about["parameter_longname"]
            assert text(after(after(box))) == "js ecotone.js"
            if verb == "setting":
                settings.append((name, about["parameter_invisible"]))
                continue
            assert "parameter_invisible" not in about
            automated[about["parameter_longname"]] = name
            for words in [[about["parameter_mmin"]], [about["parameter_mmax"]]] if verb == "turned" else [[]]:
                assert commands.parse(["lane", 1, name, *words]).values == words
    assert settings == [("lane", 1), ("scale", 1), ("port", 1)]
    first, second = (bank["parameters"] for bank in PATCHER["parameters"]["parameterbanks"].values())
    assert [automated[name] for name in first] == ["across", "up", "morph", "amount", "next", "like", "push", "clip"]
    assert {*first, *second} - {"-"} == set(automated)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_the_scripts_are_es5_in_ascii(script):
    need("acorn")
    assert script.read_bytes().isascii()
    assert subprocess.run(["acorn", "--ecma5", "--silent", script], check=False).returncode == 0


def test_one_command_installs_it_and_overwrites_nothing_unasked(tmp_path, capsys):
    command, folder = ["max", "--library", str(tmp_path)], tmp_path / PLACE
    assert main(["max", "--library", str(tmp_path / "elsewhere")]) == 1
    assert "--library" in capsys.readouterr().err
    assert [main(command), main(command)] == [0, 0]
    installed = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert installed == {path.name: path.read_bytes() for path in (DEVICE, *SCRIPTS)}

    (folder / "ecotone.js").write_text("// mine")
    assert main(command) == 1
    assert "--replace" in capsys.readouterr().err
    assert (folder / "ecotone.js").read_text() == "// mine"
    assert main([*command, "--replace"]) == 0
    assert (folder / "ecotone.js").read_bytes() == installed["ecotone.js"]
