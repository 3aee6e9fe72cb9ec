"""Keys, chords and metres, as musicians write them."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evo.errors import UserError
from evo.melody.chords import key_of, on_one_line, parse_chord, parse_chords, transposed
from evo.melody.keys import MODES, Key, parse_key
from evo.melody.metre import parse_metre
from evo.melody.performance import Playing
from evo.notes import pitch_class

roots = st.builds(str.__add__, st.sampled_from("ABCDEFG"), st.sampled_from(["", "#", "b"]))
keys = st.builds(Key, roots, st.sampled_from(list(MODES)))
chords = st.builds(str.__add__, roots, st.sampled_from(["", "m", "7", "maj7", "m7b5", "sus4", "6/9", "m/C", "7(#9)"]))


def names(text):
    return [[chord and chord.name for chord in bar] for bar in parse_chords(text)]


@pytest.mark.parametrize(
    ("text", "key", "sharps"),
    [
        ("F# dorian", "F# dorian", 4),
        ("f♯\N{NO-BREAK SPACE}Dor", "F# dorian", 4),
        ("Bb", "Bb major", -2),
        ("bb", "Bb major", -2),
        ("Bbm", "Bb minor", -5),
        ("AM", "A major", 3),
        ("e flat minor", "Eb minor", -6),
        ("C-sharp min", "C# minor", 4),
        ("Ablues", "A blues", 0),
        ("D pentatonic minor", "D minor pentatonic", -1),
        ("G#", "G# major", -4),
    ],
)
def test_keys(text, key, sharps):
    assert (str(parse_key(text)), parse_key(text).sharps) == (key, sharps)


@given(keys)
def test_a_key_reads_back_and_a_mode_has_its_signatures_notes(key):
    assert parse_key(str(key)) == key
    if key.mode in list(MODES)[:7]:
        assert Key.signed(key.sharps, key.minor).classes == key.classes


@pytest.mark.parametrize(
    ("symbols", "notes"),
    [
        ("C Cmaj CM C/E", "C E G"),
        ("Am A- Amin ami", "A C E"),
        ("G7", "G B D F"),
        ("Cmaj7 CM7 CΔ CΔ7 Cma7", "C E G B"),
        ("Dm7b5 Dø Dø7 D-7(b5) Dm7-5", "D F Ab C"),
        ("Bdim7 B°7 Bo7", "B D F Ab"),
        ("Caug C+ C(#5)", "C E G#"),
        ("Bbsus4 Bbsus", "Bb Eb F"),
        ("Dsus2", "D E A"),
        ("A7sus4", "A D E G"),
        ("Cadd9 C2", "C D E G"),
        ("Cmadd9", "C D Eb G"),
        ("C6/9 C69", "C D E G A"),
        ("E7#9 E7(#9)", "E G# B D G"),
        ("AmM7 Am(maj7) Am/maj7", "A C E G#"),
        ("E5", "E B"),
    ],
)
def test_chords(symbols, notes):
    for symbol in symbols.split():
        assert set(parse_chord(symbol).classes) == set(map(pitch_class, notes.split())), symbol


@pytest.mark.parametrize(
    "text",
    [
        "Am F C G7",
        " Am, F, C, G7 ",
        "Am - F - C - G7",
        "Am-F-C-G7",
        "| Am | F | C | G7 |",
        "|: Am|F|C|G7 :|",
        "Am\nF\tC → G7",
    ],
)
def test_a_progression_may_be_parted_in_many_ways(text):
    assert names(text) == [["Am"], ["F"], ["C"], ["G7"]]


def test_bars_repeat_and_rest():
    assert names("Am F | % | N.C. | C / / B♭") == [["Am", "F"], ["Am", "F"], [None], ["C", "C", "C", "Bb"]]


@pytest.mark.parametrize(
    ("text", "key"),
    [("Am F C G7", "A minor"), ("Dm7 G7 Cmaj7", "C major"), ("Am Dm E7", "A minor"), ("Dm G", "D dorian")],
)
def test_chords_imply_a_key(text, key):
    assert str(key_of(parse_chords(text))) == key


@given(st.lists(chords, min_size=1, max_size=4), st.sampled_from([" ", " | "]), keys, roots)
def test_transposing_moves_every_note(symbols, joint, old, root):
    new = Key(root, old.mode)
    text, step = joint.join(symbols), new.tonic - old.tonic
    for (before,), (after,) in zip(parse_chords(text), parse_chords(transposed(text, old, new)), strict=True):
        assert [*after.classes, after.bass] == [(tone + step) % 12 for tone in (*before.classes, before.bass)]


def test_key_and_chords_change_together():
    playing = Playing("A minor", "Am F/A | C G7")
    assert playing.changed(key="F# minor").chords == "| F#m D/F# | A E7 |"
    assert playing.changed(key="A major").chords == "| A F#m/A | C#m G#m7b5 |"
    assert Playing("C", "C F G7 Csus4").changed(key="D minor").chords == "Dm Gm Am7 Dsus4"
    assert playing.changed(chords="F G C").key == playing.changed(chords="").key == "A minor"
    assert playing.changed(chords="D A Bm G").key == "D major"


@pytest.mark.parametrize(
    ("text", "beats"),
    [("4/4", [24] * 4), ("2/2", [24] * 4), (" 6 / 8", [36] * 2), ("7/8", [24, 24, 36]), ("3/8", [36])],
)
def test_metres(text, beats):
    assert list(parse_metre(text).beats) == beats


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_key, "H"), (parse_key, "C dorianx"), (parse_chords, "Am Fx"), (parse_metre, "4/3"), (parse_metre, "0/4")],
)
def test_a_mistake_is_named(parse, text):
    with pytest.raises(UserError, match=text.split()[-1]):
        parse(text)


@given(st.text("ABCGbm#79/|%()+-. susdiaj4N", max_size=12))
def test_any_text_is_refused_or_gives_notes(text):
    with suppress(UserError):
        assert all(chord.classes for bar in parse_chords(text) for chord in bar if chord)
    with suppress(UserError):
        assert parse_key(text).mode in MODES


@pytest.mark.parametrize("chart", ["Am F | C G7\nDm | E7", "| Am F | C G7 |\r\n\r\n| Dm | E7 |\r\n"])
def test_a_chart_may_run_over_several_lines(chart):
    assert parse_chords(on_one_line(chart)) == parse_chords("Am F | C G7 | Dm | E7")
