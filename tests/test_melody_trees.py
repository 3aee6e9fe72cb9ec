"""Trees and their operators, over any metre, length and locks."""

from functools import cache

import numpy as np
from hypothesis import assume, given, reject
from hypothesis import strategies as st
from midi import melody, tune_of

from evo.errors import UserError
from evo.melody.brief import Wishes, brief_for
from evo.melody.composition import Composition
from evo.melody.library import Source
from evo.melody.line import DEGREES
from evo.melody.locks import Locks
from evo.melody.metre import Metre, parse_metre
from evo.melody.outline import outline
from evo.melody.tree import COUNT, DEGREE, OWN, SHIFT, TICK, find_sources, form_of

metres = st.sampled_from(["4/4", "3/4", "2/2", "6/8", "7/8", "5/4", "12/8", "3/8", "1/4"]).map(parse_metre)
seeds = st.integers(0, 1000)
lengths = st.sampled_from([3, 6, 6, 12, 12, 24, 36, 96])


@cache
def pop():
    return Source("pop").style()


@st.composite
def phrases(draw):
    metre, notes, now = draw(metres), [], 0
    steps = st.tuples(st.sampled_from([0, 0, 6, 24]), lengths, st.integers(-7, 7))
    middle = draw(st.sampled_from([7, 40, 65, 120]))
    for rest, length, height in draw(st.lists(steps, min_size=1, max_size=20)):
        notes.append((now + rest * bool(notes), length, middle + height))
        now = notes[-1][0] + length
    assume(now <= 16 * metre.ticks)
    return tune_of(notes, -(-now // metre.ticks), metre)


def descendants(brief, seed):
    """With no selection, so that every operator's work is seen."""
    composition, rng = Composition(brief, seed), np.random.default_rng(seed)
    breeder = composition.search.method.breeder
    trees = breeder.random(10, rng)
    for _ in range(12):
        yield from ((tree, composition.performer.line(tree)) for tree in trees)
        trees = breeder.offspring(trees, rng)


def written(notes, start=0, end=10**6):
    return [(at, length, pitch) for at, length, pitch, _ in notes.tolist() if start < at + length and at < end]


@given(metres, st.integers(1, 16), seeds)
def test_every_tree_is_one_line_within_its_bars_and_obeys_its_functions(metre, bars, seed):
    brief = brief_for(pop(), Wishes(bars, metre))
    form = brief.frame.form
    sources, sizes = np.empty((len(form.stops), 2), np.int64), np.diff(form.starts)
    for tree, line in descendants(brief, seed):
        assert (line["length"] > 0).all()
        assert (line["length"] <= np.diff(line["onset"], append=bars * metre.ticks)).all()
        assert all(beat[beat[0, COUNT], TICK] < size for beat, size in zip(tree, sizes, strict=True) if beat[0, COUNT])
        assert ((line["onset"] % 6 == 0) | (line["onset"] % 4 == 0)).all()
        find_sources(tree, form, sources)
        for beat, which in np.argwhere(sources != OWN):
            node = sources[beat, which]
            copy, source = (tree[at, 1 : 1 + tree[at, 0, COUNT]] for at in (beat, beat - node + form.firsts[node]))
            if which == 0:
                assert copy[:, TICK].tolist() == source[:, TICK].tolist()
            elif len(copy) == len(source):
                moved = (source[:, DEGREE] + tree[node, 0, SHIFT]).clip(0, DEGREES - 1)
                assert copy[:, DEGREE].tolist() == moved.tolist()


@given(phrases())
def test_a_phrase_becomes_a_tree_that_plays_it(tune):
    brief = brief_for(None, Wishes(phrase=tune))
    assert written(Composition(brief, 0).performer.line(brief.phrase)) == written(tune.notes)


@given(phrases(), seeds, st.sampled_from([None, "rhythm", "pitches"]), st.sets(st.integers(1, 4), max_size=2))
def test_no_operator_breaks_a_lock(tune, seed, what, bars):
    count, bar = tune.sections[0].bars, tune.metre.ticks
    bars = tuple(number for number in bars if number <= count)
    try:
        brief = brief_for(pop(), Wishes(phrase=tune, locks=Locks(what == "rhythm", what == "pitches", bars)))
    except UserError:  # all is locked
        reject()
    for _, line in descendants(brief, seed):
        for number in bars:
            assert written(line, (number - 1) * bar, number * bar) == written(
                tune.notes, (number - 1) * bar, number * bar
            )
        if what == "rhythm":
            assert line[["onset", "length"]].tolist() == tune.notes[["onset", "length"]].tolist()
        if what == "pitches":
            assert line["pitch"].tolist() == tune.notes["pitch"].tolist()
            assert (line["onset"] // bar).tolist() == (tune.notes["onset"] // bar).tolist()


@given(phrases(), seeds)
def test_no_operator_brings_a_note_from_outside_both_key_and_phrase(tune, seed):
    allowed = tune.key.classes | set(tune.notes["pitch"] % 12)
    assert all(
        set(line["pitch"] % 12) <= allowed for _, line in descendants(brief_for(None, Wishes(phrase=tune)), seed)
    )


def test_six_bars_are_four_and_two():
    form = form_of(brief_for(pop(), Wishes(6, Metre(3, 4))).frame.pulse, 6)
    assert form.nodes[:3].tolist() == [12, 6, 15]


def test_the_outline_names_a_sequence():
    motif = melody([12, 12, 24, 48])
    answer = [(96 + onset, length, pitch) for (onset, length, _), pitch in zip(motif, (62, 64, 65, 67), strict=True)]
    brief = brief_for(None, Wishes(phrase=tune_of(motif + answer, 2)))
    assert outline(brief.phrase, brief.frame.form) == "(transpose+1 (join (join [1 2] [3]) (join [4] [])) =)"
