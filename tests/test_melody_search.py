"""Styles, and what a search makes of them."""

import json
from itertools import combinations

import numpy as np
import pytest
from midi import melody, tune_of

from evo.melody.brief import Wishes, brief_for
from evo.melody.composition import Composition
from evo.melody.features import NAMES, Surprises
from evo.melody.library import SHIPPED, Source
from evo.melody.metre import Metre
from evo.melody.passages import passage_of, stretches
from evo.melody.settings import STYLES
from evo.melody.style import Style
from evo.search.loop import Limits

MAJOR = [48 + 12 * (degree // 7) + (0, 2, 4, 5, 7, 9, 11)[degree % 7] for degree in range(22)]
PHRASE = tune_of(melody([24, 12, 12, 24, 24, 36, 12, 48] * 2))


def compose(style, count=8, **wishes):
    composition = Composition(brief_for(style, Wishes(**wishes)), 0, count)
    for _ in composition.generations(Limits(evaluations=60_000)):
        pass
    found = composition.results()
    return [found.performer.line(tree) for tree in found.loops.genomes]


def waltz(rng, beat):
    """Two bars, the same again but for a long close. `beat` is the lengths of a beat's notes."""
    count = 6 * len(beat)
    degrees = np.tile(10 + np.cumsum(rng.choice([-2, -1, 1, 2], count)).clip(-6, 6), 2)[: 1 + 9 * len(beat)]
    lengths = [*beat * 9, 72]
    onsets = np.cumsum([0, *lengths[:-1]])
    return tune_of([*zip(onsets, lengths, np.take(MAJOR, degrees), strict=True)], 4, Metre(3, 4))


def runs(notes, size):
    moves = list(zip(np.diff(notes["onset"]), np.diff(notes["pitch"]), strict=True))
    return {tuple(moves[start : start + size - 1]) for start in range(len(moves) - size + 2)}


@pytest.fixture(scope="module")
def waltzes():
    rng = np.random.default_rng(0)
    tunes = [waltz(rng, beat) for beat in ([24], [12, 12]) * 15]
    return tunes, compose(Style.learn("waltz", tunes), 20)


def test_features_are_what_their_names_say():
    notes = [(bar + onset, length, pitch) for bar in (0, 96) for onset, length, pitch in melody([12, 24, 12, 24])]
    (found,) = stretches(passage_of(tune_of(notes, 2)), 2, Surprises.of(Source("pop").style().idiom.odds(False)))
    expected = {"density": 1, "range": 5, "syncopation": 0.25, "silence": 0.25, "notes_one": 1, "same_bars": 0.5}
    expected |= {"repetition": 0.2, "close_length": 1, "closes_on_tonic": 0, "starts_home": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_loops_take_a_styles_form_and_endings(waltzes):
    _, loops = waltzes
    bars = [[[(o % 72, p) for o, _, p, _ in line.tolist() if o // 72 == bar] for bar in range(4)] for line in loops]
    assert np.mean([each[0] == each[2] for each in bars]) >= 0.8
    assert np.mean([line["length"][-1] == 72 for line in loops]) >= 0.8


def test_loops_are_typical_members_and_not_the_average(waltzes):
    counts = np.array([len(line) for line in waltzes[1]])  # the tunes have 10 notes or 19
    assert min(np.mean(counts <= 11), np.mean(counts >= 18)) >= 0.3
    assert np.mean((counts > 12) & (counts < 17)) <= 0.15


def test_loops_copy_neither_the_tunes_nor_each_other(waltzes):
    tunes, loops = waltzes
    known = set().union(*(runs(tune.notes, 10) for tune in tunes))
    assert not any(runs(line, 10) & known for line in loops)
    for a, b in combinations([set(line[["onset", "pitch"]].tolist()) for line in loops], 2):
        assert len(a & b) < 0.6 * max(len(a), len(b))


def test_one_short_tune_is_not_copied_in_another_rhythm():
    loops = compose(Style.learn("one", [PHRASE]))
    steps = [{tuple(step for _, step in run) for run in runs(notes, 11)} for notes in (PHRASE.notes, *loops)]
    assert not steps[0] & set().union(*steps[1:])


@pytest.mark.parametrize("name", STYLES)
def test_every_style_keeps_to_the_chords_on_strong_beats(name):
    chords = np.array([[9, 0, 4, 4], [5, 9, 0, 0], [0, 4, 7, 7], [4, 8, 11, 2]])
    for line in compose(Source(name).style(), playing={"chords": "Am F C E7"}):
        strong = line[line["onset"] % 48 == 0]
        assert (strong["pitch"][:, None] % 12 == chords[strong["onset"] // 96]).any(axis=1).all()
        assert set(line["pitch"][line["onset"] < 288] % 12) <= {0, 2, 4, 5, 7, 9, 11}


def test_an_arpeggio_is_even_and_a_bass_line_low():
    assert all(len(set(line["length"])) == 1 for line in compose(Source("arpeggio").style()))
    assert all(line["pitch"].max() < 58 for line in compose(Source("bass").style()))


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.json")), ids=lambda path: path.stem)
def test_a_shipped_style_is_whole_and_credited(path):
    data = json.loads(path.read_bytes())
    assert data["credit"]
    assert list(data["style"]["profiles"]["4"]) == NAMES
    assert json.loads(json.dumps(Style.from_json(data["style"]).to_json())) == data["style"]


@pytest.mark.parametrize("amount", [0.1, 0.5, 1])
def test_the_amount_is_the_share_of_pitches_that_change(amount):
    shares = []
    for line in compose(None, phrase=PHRASE, amount=amount):
        sounding = PHRASE.notes[PHRASE.notes["onset"].searchsorted(line["onset"], "right") - 1]
        shares.append(np.mean(line["pitch"] != sounding["pitch"]))
    assert np.mean(shares) == pytest.approx(0.9 * amount, abs=0.1)


def test_taste_shifts_what_comes_next():
    style, busy = Source("folk").style(), (tune_of(melody([12] * 32)),)
    tastes = {"disliked": busy}, {}, {"liked": busy}
    away, plain, towards = (np.mean([len(line) for line in compose(style, 30, **taste)]) for taste in tastes)
    assert away + 1 < plain < towards - 3
