"""One tree in any key, over any chords and with any feel."""

from dataclasses import replace

import numpy as np
import pytest
from midi import melody, tune_of

from evo.errors import UserError
from evo.melody.brief import Wishes, brief_for
from evo.melody.metre import Metre
from evo.melody.performance import Performer, Playing

SCALE = [(24 * beat, 24, pitch) for beat, pitch in enumerate([60, 62, 64, 65, 67, 69, 71, 72])]


def play(notes=SCALE, bars=2, metre=None, follows="key", **playing):
    brief = brief_for(None, Wishes(phrase=tune_of(notes, bars, metre)))
    return Performer(replace(brief.frame, phrase=None, follows=follows), Playing(**playing)).notes(brief.phrase)


@pytest.mark.parametrize(
    ("playing", "pitches"),
    [
        ({}, [60, 62, 64, 65, 67, 69, 71, 72]),
        ({"key": "D dorian"}, [62, 64, 65, 67, 69, 71, 72, 74]),
        ({"key": "A minor pentatonic"}, [57, 60, 60, 62, 64, 67, 67, 69]),
        ({"range": (62, 74)}, [72, 62, 64, 65, 67, 69, 71, 72]),
        ({"chords": "F Dm"}, [60, 62, 65, 65, 65, 69, 69, 72]),
        ({"key": "A minor", "chords": "Am E7"}, [57, 59, 60, 62, 64, 65, 68, 69]),
    ],
    ids=str,
)
def test_degrees_follow_key_range_and_chords(playing, pitches):
    assert play(**playing)["pitch"].tolist() == pitches


def test_a_narrow_range_is_kept():
    assert set(play(range=(64, 68))["pitch"]) == {64, 65, 67}


def test_a_bass_line_lands_on_each_chords_bass_note():
    notes = play([(24 * beat, 24, 60) for beat in range(8)], follows="root", chords="F G/B")
    assert (notes["pitch"] % 12).tolist() == [5] * 4 + [11] * 4


def test_an_arpeggio_climbs_each_chord():
    notes = [(24 * beat, 24, (60, 64, 67, 72)[beat % 4]) for beat in range(8)]
    played = play(notes, follows="chord", chords="Am G7", range=(48, 80))
    assert played["pitch"].tolist() == [57, 60, 64, 69, 55, 59, 62, 65]


def test_too_many_chords_share_bars_or_are_refused():
    assert play(chords="F G Am Dm").tolist() == play(chords="F G | Am Dm").tolist()
    with pytest.raises(UserError, match="3 bars of chords"):
        play(chords="F G C")


def test_swing_delays_off_beats_but_not_triplets():
    notes = play(melody([12, 12, 8, 8, 8, 6, 6, 12, 24]), 1, swing=60)
    assert notes["onset"].tolist() == [0, 288, 480, 640, 800, 960, 1104, 1248, 1440]
    assert notes["length"].sum() == 1920
    assert play(melody([6] * 16), 1, swing=75, swing_unit=16)["onset"][:4].tolist() == [0, 180, 240, 420]
    assert set(play(melody([12] * 6), 1, Metre(6, 8), swing=67)["length"]) == {240}


def test_the_gate_shortens_every_note():
    assert set(play(gate=0.25)["length"]) == {120}


def test_velocities_follow_metre_and_contour():
    level = play([(12 * eighth, 12, 60) for eighth in range(8)], 1)["velocity"]
    assert level[0] > level[4] > level[2] > level[1]
    rising = play()["velocity"]
    assert np.all(rising[4:] > rising[:4])
