"""Which notes of a MIDI file make the melody, and in what key."""

import numpy as np
import pytest
from midi import heard, melody, name, played, saved, signature, smf

from evo.errors import UserError
from evo.melody.keys import Key
from evo.melody.midi.reading import read_tune
from evo.melody.midi.tonality import estimate_key
from evo.melody.tune import NOTE

TUNE = melody([24, 12, 12, 48] * 4, 72)
BASS = melody([24] * 16, 36)
CHORDS = [(onset, 96, pitch) for onset in range(0, 384, 96) for pitch in (60, 64, 67)]
ARPEGGIO = [(onset, 6, 72 + (0, 4, 7, 12)[onset // 6 % 4]) for onset in range(0, 384, 6)]
MAJOR, MINOR = (0, 2, 4, 5, 7, 9, 7, 4, 7, 5, 4, 2, -1, 2, 0, 0), (0, 2, 3, 5, 7, 8, 7, 3, 7, 5, 3, 2, -1, 2, 0, 0)


def in_key(tonic, steps):
    return [(24 * index, 24, 60 + tonic + step) for index, step in enumerate(steps * 2)]


@pytest.fixture
def band(tmp_path):
    tracks = {"Violin 1": TUNE, "Violin 2": melody([48] * 8), "Piano": CHORDS}
    return saved(tmp_path, smf(*(name(text) + played(notes) for text, notes in tracks.items()), played(BASS, 9)))


def test_a_clean_file_needs_no_remark_but_its_track(tmp_path):
    tune = read_tune(saved(tmp_path, smf(name("Flute") + signature(0) + played(TUNE))))
    assert (tune.name, heard(tune), tune.remarks) == ("tune", TUNE, ("Took track 1 (Flute).",))


@pytest.mark.parametrize("form", [0, 1])
def test_the_melody_is_found_among_unnamed_parts(tmp_path, form):
    parts = [played(notes, channel) for channel, notes in enumerate([CHORDS, ARPEGGIO, TUNE, BASS, TUNE[:2]])]
    tracks = parts if form else [[event for part in parts for event in part]]
    assert heard(read_tune(saved(tmp_path, smf(*tracks, form=form)))) == TUNE


def test_a_name_outweighs_the_register(tmp_path):
    low = melody(tonic=55)
    data = smf(name("Backing vocals") + played(TUNE), name("Flute") + played(TUNE), name("MELODY") + played(low))
    assert heard(read_tune(saved(tmp_path, data))) == low


def test_a_line_that_changes_channel_with_each_note_is_one_part(tmp_path):
    events = [event for index, note in enumerate(TUNE) for event in played([note], 1 + index % 15)]
    assert heard(read_tune(saved(tmp_path, smf(events)))) == TUNE


def test_every_note_is_accounted_for(band):
    assert read_tune(band, "piano").remarks[:2] == (
        "Took track 3 (Piano) of 4; --track chooses another.",
        "Left out 48 of 52 notes: 24 in other tracks, 16 on drums, 8 under the top voice.",
    )


@pytest.mark.parametrize("track", ["2", "violin 2", "lin 2", " 2 (Violin 2)"])
def test_a_track_is_chosen_by_number_or_name(band, track):
    assert heard(read_tune(band, track)) == melody([48] * 8)


@pytest.mark.parametrize(
    ("track", "cause"), [("9", "no track"), ("(", "no track"), ("violin", "more than one"), ("4", "only drums")]
)
def test_a_wrong_track_is_answered_with_the_choices(band, track, cause):
    with pytest.raises(UserError, match=rf"{cause}.*1 \(Violin 1\), 2 \(Violin 2\)"):
        read_tune(band, track)


def test_many_choices_are_listed_briefly(tmp_path):
    with pytest.raises(UserError, match="12 and 28 more, up to 40"):
        read_tune(saved(tmp_path, smf(*[played(TUNE)] * 40)), "oboe")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Flûte à bec", "utf-8"),
        ("Flûte", "latin-1"),
        ("Chœur — Größe", "cp1252"),
        ("メロディー", "shift-jis"),
        ("Скрипка", "cp1251"),
        ("主旋律", "gbk"),
        ("멜로디", "cp949"),
        ("Oboe", "utf-16"),
    ],
)
def test_names_stay_text(tmp_path, text, encoding):
    path = saved(tmp_path, smf(name(text.encode(encoding)) + played(TUNE)))
    assert read_tune(path, text).remarks[0] == f"Took track 1 ({text})."


def test_a_name_cannot_drive_the_terminal(tmp_path):
    assert read_tune(saved(tmp_path, smf(name(b"a\x1b[2J\n\x81\0") + played(TUNE)))).remarks[0].isprintable()


def test_the_top_of_spread_chords_is_taken(tmp_path):
    rng = np.random.default_rng(0)
    notes = [(at + rng.uniform(0, 1.5), length - 1, pitch - fall) for at, length, pitch in TUNE for fall in (0, 3, 12)]
    assert heard(read_tune(saved(tmp_path, smf(played(notes))))) == TUNE


@pytest.mark.parametrize("gate", [1, 0.9, 0.5])
def test_the_accompaniment_stays_out_of_held_notes_and_gaps(tmp_path, gate):
    alberti = [(onset, 6, (48, 55, 52, 55)[onset // 6 % 4]) for onset in range(0, 384, 6)]
    tune = read_tune(saved(tmp_path, smf(played(alberti + [(at, length * gate, pitch) for at, length, pitch in TUNE]))))
    assert tune.notes["pitch"].tolist() == [pitch for *_, pitch in TUNE]


def test_legato_overlaps_lose_no_note(tmp_path):
    notes = melody([6, 6, 12, 24] * 4)
    tune = read_tune(saved(tmp_path, smf(played([(at, length + 2.5, pitch) for at, length, pitch in notes]))))
    assert heard(tune) == notes


@pytest.mark.parametrize("minor", [False, True])
def test_every_key_is_estimated(minor):
    for tonic in range(12):
        notes = np.array([(*note, 90) for note in in_key(tonic, MINOR if minor else MAJOR)], NOTE)
        assert estimate_key(notes) == Key.on(tonic, minor)


@pytest.mark.parametrize(
    ("stated", "notes", "key", "estimated"),
    [
        ([], in_key(2, MAJOR), "D major", True),
        (signature(0), in_key(7, MAJOR), "G major", True),
        (signature(-6), in_key(3, MINOR), "Eb minor", True),
        (signature(4), in_key(5, MAJOR), "F major", True),
        (signature(7), in_key(1, MAJOR), "C# major", False),
        (signature(0, minor=True), in_key(0, (9, 4, 7, 0, 4, 9, 2, 0)), "A minor", False),
        (signature(0) + signature(2, time=24), in_key(2, MAJOR), "D major", False),
    ],
)
def test_a_signature_stands_if_the_notes_bear_it_out(tmp_path, stated, notes, key, estimated):
    tune = read_tune(saved(tmp_path, smf(stated + played(notes))))
    assert (str(tune.key), "Estimated" in tune.remarks[-1]) == (key, estimated)
