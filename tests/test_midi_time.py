"""The bars, tempo and rhythm of what is read from a MIDI file."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from midi import heard, melody, metre, played, saved, smf, tempo, track

from evo.melody.midi.reading import read_tune

RHYTHM = [24, 12, 12, 6, 6, 12, 24, 36, 12, 8, 8, 8, 24, 18, 6, 24, 48] * 3
lengths = st.sampled_from([1, 2, 3, 4, 6, 8, 12, 14, 16, 32, 40])  # in thirty-seconds, or in sixteenth triplets


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("midi")
    return lambda events, end=0, ppq=480: read_tune(saved(folder, smf(track(events, end, ppq), division=ppq)))


def bars(tune):
    return [(section.bars, str(section.metre)) for section in tune.sections]


def by_hand(notes, jitter=0.5, lag=0, pace=1):
    rng = np.random.default_rng(1)
    return played(
        (max(onset + lag + rng.normal(0, jitter), 0) * pace, length * rng.uniform(0.85, 1) * pace, pitch)
        for onset, length, pitch in notes
    )


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 1, 2, 4, 8]), lengths, st.integers(0, 127)), min_size=1, max_size=30),
    st.sampled_from([24, 96, 100, 256, 480]),
    st.sampled_from([3, 4]),
)
def test_a_written_line_comes_back_exactly(read, steps, ppq, unit):
    notes, now = [], 0
    for rest, length, pitch in steps:
        notes.append((unit * (now + rest), unit * length, pitch))
        now += rest + length
    assert heard(read(played(notes), ppq=ppq)) == notes


@pytest.mark.parametrize("gate", [0.8, 0.9, 0.95, 479 / 480])
def test_a_gate_reads_as_legato_and_rests_stay(read, gate):
    notes = melody([24, 12, 12, 96, 24, 18, 6, 24, 12, 12, 48])
    del notes[6], notes[4]
    assert heard(read(played([(onset, length * gate, pitch) for onset, length, pitch in notes]))) == notes


@pytest.mark.parametrize("lag", [-1.5, 0, 1.5])
def test_playing_is_quantised(read, lag):
    notes = melody(RHYTHM, start=96)
    tune = read(by_hand(notes, lag=lag))
    assert heard(tune) == notes
    assert tune.remarks[1].startswith("Quantised")


def test_loose_eighths_do_not_become_finer_notes(read):
    notes = melody([12, 12, 24] * 16)
    assert heard(read(by_hand(notes, jitter=1.2))) == notes


def test_fast_notes_keep_apart(read):
    notes = melody([24, 24, 3, 3, 18, 24] * 4)
    assert heard(read(by_hand(notes, jitter=0.3))) == notes


def test_a_quick_run_across_a_beat_keeps_its_notes(read):
    notes = melody([12, 12, 12, 9.8, 2.8, 2.8, 24], start=0.4)
    assert [onset for onset, *_ in heard(read(played(notes)))] == [0, 12, 24, 36, 45, 48, 51]


def test_notes_that_fall_together_are_counted(read):
    tune = read(played([(0, 23, 60), (23.7, 0.3, 65), (24.1, 23, 64), (48.9, 23, 62), (71.2, 24, 60)]))
    assert heard(tune) == [(0, 24, 60), (24, 24, 64), (48, 24, 62), (72, 24, 60)]
    assert "1 merged by quantising" in tune.remarks[1]


@pytest.mark.parametrize("pair", [24, 12])
@pytest.mark.parametrize("share", [0.58, 0.625, 0.67])
def test_swing_is_straightened(read, pair, share):
    tune = read(by_hand(melody([pair * share, pair * (1 - share)] * 16), jitter=0.2))
    assert heard(tune) == melody([pair // 2] * 32)
    assert "swing" in tune.remarks[1]


def test_a_written_shuffle_stays(read):
    assert heard(read(played(melody([16, 8] * 8)))) == melody([16, 8] * 8)


@pytest.mark.parametrize("bpm", [97, 117, 143])
def test_steady_playing_without_the_click_finds_its_tempo(read, bpm):
    rhythm = [24, 12, 12, 6, 6, 12, 24] * 6
    tune = read(by_hand(melody(rhythm, start=31), pace=120 / bpm))
    assert heard(tune) == melody(rhythm)
    assert tune.bpm == pytest.approx(bpm, abs=0.5)


def test_free_playing_is_remarked_on(read):
    tune = read(played(melody(np.random.default_rng(0).uniform(5, 30, 100))))
    assert "does not follow the file's beat" in " ".join(tune.remarks)


@pytest.mark.parametrize(
    ("signatures", "first", "expected"),
    [
        (metre(1, 4) + metre(3, 4, 24), 48, [(4, "3/4")]),
        (metre(3, 4) + metre(3, 4, 24), 48, [(4, "3/4")]),
        (metre(1, 8) + metre(6, 8, 12), 60, [(4, "6/8")]),
        (metre(4, 4) + metre(3, 4, 96), 0, [(1, "4/4"), (2, "3/4")]),
        (metre(2, 4) + metre(3, 4, 48) + metre(2, 4, 120), 0, [(1, "2/4"), (1, "3/4"), (2, "2/4")]),
        (metre(3, 4) + metre(2, 4, 108), 0, [(1, "3/4"), (1, "3/8"), (3, "2/4")]),
        (metre(4, 4) + metre(4, 4, 120) + metre(7, 8, 960), 0, [(3, "4/4")]),
    ],
    ids=["pickup", "restated", "eighth", "change", "alternating", "within a bar", "idle"],
)
def test_bars_follow_the_signatures(read, signatures, first, expected):
    tune = read(signatures + played(melody([24] * 9)))
    assert (tune.notes["onset"][0], bars(tune)) == (first, expected)


@pytest.mark.parametrize(
    ("last", "end", "count"), [(24, 0, 1), (27, 0, 1), (48, 0, 2), (24, 192, 2), (24, 200, 1), (24, 960, 1)]
)
def test_a_tune_ends_with_its_last_bar_or_its_clip(read, last, end, count):
    assert bars(read(played(melody([24, 24, 24, last])), end)) == [(count, "4/4")]


def test_the_tempo_is_the_one_that_lasts_longest(read):
    events = tempo(60) + tempo(100, 48) + tempo(140, 150) + tempo(100, 270) + tempo(30, 384)
    assert read(events + played(melody()), end=9600).bpm == 100
