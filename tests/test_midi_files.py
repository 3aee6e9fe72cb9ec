"""The bytes of MIDI files: whole, odd and broken."""

import io
import os
from contextlib import suppress

import mido
import pytest
from hypothesis import given
from hypothesis import strategies as st
from midi import END, chunk, heard, melody, meta, metre, name, played, quantity, saved, signature, smf, tempo, track

from evo.errors import UserError
from evo.melody.metre import Metre
from evo.melody.midi import reading, song
from evo.melody.midi.events import CHANNELS, KIND, TICK, TRACK, VALUE, VELOCITY
from evo.melody.midi.reading import read_tune, read_tunes

PLAIN = smf(played(melody()))
SONG = smf(
    tempo(90) + metre(1, 4) + metre(3, 4, 24) + signature(2),
    name("Flute") + played(melody([12, 12, 24] * 6, 62)),
    played(melody([48] * 6, 38), 1) + played(melody(), 9),
)
data_bytes, channels = st.integers(0, 127), st.integers(0, 15)
messages = st.one_of(
    st.builds(
        mido.Message, st.sampled_from(["note_on", "note_off"]), channel=channels, note=data_bytes, velocity=data_bytes
    ),
    st.builds(mido.Message, st.sampled_from(["program_change", "aftertouch", "polytouch", "pitchwheel"])),
    st.builds(mido.Message, st.just("control_change"), channel=channels, value=data_bytes),
    st.builds(mido.Message, st.just("sysex"), data=st.lists(data_bytes)),
    st.builds(mido.MetaMessage, st.just("text"), text=st.sampled_from(["", "MTrk", "x" * 200])),
    st.builds(mido.MetaMessage, st.just("set_tempo"), tempo=st.integers(0, 2**24 - 1)),
)
deltas = st.integers(0, 500) | st.integers(0, 2**28 - 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("midi")


def read_soundly(path):
    """A tune keeps its promises whatever the file held, or the file is refused."""
    with suppress(UserError):
        tune = read_tune(path)
        onsets, lengths = tune.notes["onset"], tune.notes["length"]
        assert onsets[0] >= 0
        assert lengths.min() > 0
        assert (onsets[:-1] + lengths[:-1] <= onsets[1:]).all()
        assert [section.start for section in tune.sections] == [0, *(section.end for section in tune.sections[:-1])]
        assert all(section.bars > 0 for section in tune.sections)
        assert tune.sections[-1].end > onsets[-1]


@given(st.lists(st.lists(st.tuples(deltas, messages), max_size=12), min_size=1, max_size=3))
def test_finds_the_notes_that_mido_does(folder, tracks):
    written = io.BytesIO()
    mido.MidiFile(tracks=[[message.copy(time=time) for time, message in row] for row in tracks]).save(file=written)
    path = saved(folder, written.getvalue())
    expected = []
    for number, row in enumerate(mido.MidiFile(path).tracks):
        tick = 0
        for message in row:
            tick += message.time
            if message.type == "note_on" and message.velocity:
                expected.append([number, tick, message.channel, message.note, message.velocity])
    loaded = song.load(path)
    notes = loaded.events[loaded.events[:, KIND] < CHANNELS]
    assert notes[:, [TRACK, TICK, KIND, VALUE, VELOCITY]].tolist() == expected
    assert not loaded.damaged
    read_soundly(path)


@given(st.lists(st.tuples(st.integers(0, len(SONG) - 1), st.binary(max_size=3)), min_size=1, max_size=4))
def test_corrupt_bytes_never_crash(folder, changes):
    data = bytearray(SONG)
    for place, junk in changes:
        data[place : place + 1] = junk
    read_soundly(saved(folder, data))


@given(st.lists(st.tuples(st.floats(0, 300), st.floats(0, 100), data_bytes), min_size=1, max_size=40))
def test_any_notes_make_a_sound_tune(folder, notes):
    read_soundly(saved(folder, smf(played(notes), played(notes[::2]))))


def test_a_file_cut_anywhere_says_so(tmp_path):
    for size in range(len(SONG)):
        try:
            said = " ".join(read_tune(saved(tmp_path, SONG[:size])).remarks)
        except UserError as error:
            said = str(error).removeprefix(str(tmp_path))
        assert any(words in said for words in ("cut short", "not a MIDI file", "is empty")), size


@pytest.mark.parametrize(
    "data",
    [
        b"RIFF" + (len(PLAIN) + 12).to_bytes(4, "little") + b"RMIDdata" + len(PLAIN).to_bytes(4, "little") + PLAIN,
        smf(chunk(b"MTrk is only a word here", b"XFIH"), played(melody())),
        PLAIN + bytes(100),
        PLAIN[:18] + b"\xff\xff\xff\xff" + PLAIN[22:],
        smf(chunk(PLAIN[22:-4])),
        smf(played(melody()) + [(time, b"\x80\x3e\0") for time in (0, 1, 100)]),
        smf(played(melody()) + meta(0x51, [0, 0, 0]) + meta(0x51, [1]) + meta(0x58, [0, 2]) + meta(0x58, [4, 99])),
        smf(played(melody()) + meta(0x59, [99, 7]) + meta(0x59, []) + meta(0x58, [])),
    ],
    ids=["riff", "unknown chunk", "padding", "wrong length", "no end", "surplus note-offs", "bad time", "bad key"],
)
def test_oddities_lose_nothing(tmp_path, data):
    tune = read_tune(saved(tmp_path, data))
    assert (heard(tune), tune.bpm, tune.metre, str(tune.key)) == (melody(), 120, Metre(), "C major")
    assert "damaged" not in " ".join(tune.remarks)


def test_running_status_crosses_meta_events_and_sysex(tmp_path):
    events = b"\0\x90\x3c\x40" + b"\x18\x3c\0" + b"\0\xff\x01\x01a" + b"\0\x3e\x40" + b"\0\xf0\x02\x01\xf7\x18\x3e\0"
    tune = read_tune(saved(tmp_path, smf(chunk(events + b"\0" + END), division=24)))
    assert heard(tune) == [(0, 24, 60), (24, 24, 62)]


def test_a_note_with_no_end_lasts_until_the_next(tmp_path):
    notes = [(0, 24, 72), (24, 24, 60), (48, 12, 72), (72, 24, 60)]
    events = played(notes)
    del events[1], events[-1]
    assert heard(read_tune(saved(tmp_path, smf(events)))) == notes


def test_overlapping_notes_of_one_pitch_all_stay(tmp_path):
    tune = read_tune(saved(tmp_path, smf(played([(0, 36, 60), (24, 24, 60), (48, 48, 60)]))))
    assert heard(tune) == [(0, 24, 60), (24, 24, 60), (48, 48, 60)]


def test_notes_of_no_length_are_given_one(tmp_path):
    tune = read_tune(saved(tmp_path, smf(played([(0, 0, 60), (24, 0, 62), (27, 0, 64)]))))
    assert heard(tune) == [(0, 6, 60), (24, 3, 62), (27, 3, 64)]


@pytest.mark.parametrize(("code", "frames"), [(24, 24), (25, 25), (29, 30_000 / 1001), (30, 30)])
def test_smpte_time_follows_the_tempo(tmp_path, code, frames):
    notes = melody([24] * 400)

    def seconds(ticks):
        return (min(ticks, 96) / 120 + max(ticks - 96, 0) / 75) * 60 / 24

    events = [(24 * seconds(time), message) for time, message in tempo(75, 96) + played(notes)]
    tune = read_tune(saved(tmp_path, smf(track(events, ppq=frames * 80), division=-code << 8 | 80)))
    assert (heard(tune), tune.bpm) == (notes, 75)


def test_the_tracks_of_type_2_have_their_own_tempo_and_metre(tmp_path):
    waltz, march = tempo(80) + metre(3, 4) + played(melody()), played(melody([24] * 8))
    path = saved(tmp_path, smf(waltz, march, form=2))
    first, second = read_tune(path, "1"), read_tune(path, "2")
    assert (first.bpm, first.metre, second.bpm, second.metre) == (80, Metre(3, 4), 120, Metre())
    assert second.sections[-1].end == 192


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"RIFF....WAVE", "not a MIDI file"),
        (smf(tempo(100)), "no notes"),
        (smf(played(melody(), 9)), "only drums"),
        (smf(played(melody()), division=0), "unit of time"),
        (smf(played(melody()), division=-77 << 8 | 4), "unit of time"),
        (smf(chunk(b"\0\x90\x3c\x40" + (quantity(2**28 - 1) + b"\x3e\x40") * 99), division=1), "longer than"),
        (smf(chunk(b"\0\x90\x3c\x40" + b"\0\x3c\x40" * song.MOST_EVENTS)), "notes and other events"),
        (smf(*[chunk(b"\0" + END)] * 5000), "tracks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, data, cause):
    with pytest.raises(UserError, match=f"tune.mid .*{cause}"):
        read_tune(saved(tmp_path, data))


def test_a_huge_or_missing_file_is_refused(tmp_path):
    os.truncate(path := saved(tmp_path, PLAIN), (song.MOST_MEGABYTES << 20) + 1)
    with pytest.raises(UserError, match="larger than"):
        read_tune(path)
    with pytest.raises(UserError, match=r"absent\.mid cannot be read"):
        read_tunes(tmp_path / "absent.mid", None, print)


def test_a_folder_is_read_in_order_past_a_bad_file(tmp_path):
    for file in ("b.MID", "a/z.kar", "d.midi", "._b.mid", ".hidden/e.mid", "notes.txt"):
        saved(tmp_path, PLAIN, file)
    saved(tmp_path, b"junk", "c.mid")
    skipped = []
    assert [tune.name for tune in read_tunes(tmp_path, None, skipped.append)] == ["z", "b", "d"]
    assert ["c.mid" in str(error) for error in skipped] == [True]


def test_a_folder_with_too_little_or_too_much_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="no MIDI files"):
        read_tunes(tmp_path, None, print)
    saved(tmp_path, b"junk")
    with pytest.raises(UserError, match="None of the MIDI files"):
        read_tunes(tmp_path, None, print)
    monkeypatch.setattr(reading, "MOST_FILES", 0)
    with pytest.raises(UserError, match="smaller folder"):
        read_tunes(tmp_path, None, print)
