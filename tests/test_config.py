"""The config file, and the grammar of commands."""

import inspect
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge import commands, config
from bridge.controls import check_controls
from bridge.daws.route import Route
from evo.errors import UserError
from evo.melody.chords import chord_held, parse_chord
from evo.melody.keys import Key

DOCS = Path(__file__).parent.parent / "docs"
TYPED = """# My rig
[midi]
latency = 12  # measured

[lanes.2]
patches = { daw = "live", track = "Flûte" }
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


def test_with_no_file_it_listens_on_loopback_and_link_is_off(path):
    assert (config.read(path).osc.host, config.read(path).midi.sync) == ("127.0.0.1", "internal")


@pytest.mark.parametrize("data", [TYPED.encode(), TYPED.replace("\n", "\r\n").encode("utf-8-sig")])
def test_saving_a_setting_keeps_the_rest_as_it_was_typed(path, data):
    path.write_bytes(data)
    config.save(path, {("lanes", "1", "patches"): Route("ardour", 'A "b"'), ("controls", "cc 1 74"): "morph"})
    config.save(path, {("lanes", "2", "channel"): 9, ("controls", "cc 1 74"): None})
    read = config.read(path)
    assert (read.lane(1).patches.track, read.lane(2).patches.track, read.lane(2).channel) == ('A "b"', "Flûte", 9)
    assert not read.controls
    assert "# My rig\n[midi]\nlatency = 12  # measured\n" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (TYPED.encode("utf-16"), "not UTF-8"),
        (b"[midi]\nout = Volca\n", "line 2"),
        (b"[midi]\nlatancy = 1", "`latancy`"),
        (b'[midi]\nsync = "ableton"', "midi.sync"),
        (b"[midi]\nlatency = nan", "midi.latency"),
        (b"[lanes.9]\nchannel = 1", "<= 8"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"#" * 300_000, "under 200 kB"),
    ],
    ids=range(8),
)
def test_a_mistake_is_named_and_the_file_is_not_written_over(path, data, words):
    path.write_bytes(data)
    for use in config.read, lambda path: config.save(path, {("midi", "latency"): 1}):
        with pytest.raises(UserError, match=words):
            use(path)
    assert path.read_bytes() == data


@pytest.mark.parametrize("controls", [{"cc 17 1": "play"}, {"knob": "play"}, {"cc 1 1": "ply"}])
def test_a_control_that_could_never_work_is_refused(controls):
    with pytest.raises(UserError, match=r"\[controls\]"):
        check_controls(controls)


def test_the_examples_in_the_docs_are_valid(path):
    pages = set(DOCS.rglob("*.md")) - {DOCS / "plugins.md"}  # whose example is a profile
    examples = [text for page in pages for text in re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.S)]
    assert len(examples) > 5
    for example in examples:
        path.write_text(example, "utf-8")
        check_controls(config.read(path).controls)


def test_the_reference_is_what_the_table_gives():
    assert commands.reference() in (DOCS / "commands.md").read_text("utf-8"), "run scripts/write-reference.py"


def test_every_command_has_a_method_that_takes_its_arguments():
    from bridge import stage

    for command in commands.COMMANDS.values():
        *part, name = command.action.split(".")
        method = inspect.signature(getattr(getattr(stage, part[0].title() if part else "Stage"), name))
        for arguments in command.arguments, [argument for argument in command.arguments if not argument.optional]:
            assert method.bind("self", *["lane"] * command.on_lane, *arguments)


@pytest.mark.parametrize(
    ("words", "lane", "values"),
    [
        (["lane", 2.0, "Select", 3.2, "4"], 2, [3, 4]),
        (["lane", "3"], None, [3]),
        (["chords", "Am", "F", "|", "C"], None, ["Am F | C"]),
        (["key", "f#", "dorian"], None, [Key("F#", "dorian")]),
        (["mute", True], None, [True]),
        (["send_clock", "OFF"], None, [False]),
    ],
)
def test_words_and_numbers_are_taken_as_they_come(words, lane, values):
    call = commands.parse(words)
    assert (call.lane, call.values) == (lane, values)


@pytest.mark.parametrize(
    ("line", "words"),
    [("psuh", "Did you mean 'push'"), ("tempo", "needs BPM"), ("tempo nan", "20 to 999"), ("lane 9 pin", "1 to 8"),
     ("stop now", "no use for 'now'"), ("load /dev/null", "not a file"), ("route live Bob's", "quote")],
)  # fmt: skip
def test_a_wrong_command_says_why(line, words):
    with pytest.raises(UserError, match=words):
        assert commands.parse(commands.split(line)).values is None


@given(
    st.sampled_from(list(commands.COMMANDS)),
    st.lists(st.text() | st.floats() | st.integers() | st.binary(), max_size=5),
)
def test_any_words_give_values_or_a_message(name, words):
    with suppress(UserError):
        assert len(commands.parse([name, *words]).values) <= len(words)


@pytest.mark.parametrize(
    ("notes", "chord"),
    [([57, 60, 64], "Am"), ([52, 60, 67], "C/E"), ([62], "Dm"), ([59], "Bdim"), ([43, 59, 62, 65], "G7"),
     ([48, 55], "C"), ([58, 62, 65], "Bb"), ([60, 65, 67], "Csus4"), ([57, 60, 64, 67], "Am7"),
     ([43, 59, 65], "G7")],
)  # fmt: skip
def test_held_keys_are_named_as_a_player_would(notes, chord):
    assert chord_held(notes, Key()) == chord


@given(st.sets(st.integers(0, 127), min_size=1, max_size=10), st.integers(0, 11), st.booleans())
def test_any_keys_make_a_chord_on_their_lowest(notes, tonic, minor):
    assert parse_chord(chord_held(notes, Key.on(tonic, minor))).bass == min(notes) % 12


def test_a_lane_before_learn_is_the_learnt_commands():
    assert commands.parse(["lane", "2", "learn", "morph"]).values == ["lane 2 morph"]
