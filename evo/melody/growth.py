"""Filling a tree's beats with notes: copied where its functions say so, and otherwise drawn from a style's odds."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from evo.jit import helper, kernel
from evo.melody.idiom import GAPS, HEADINGS, LEAP, ONSET_BITS, PATTERN_OF_BITS, PATTERNS, STEPS, THIRD, TRIPLETS, Odds
from evo.melody.line import BEAT, DEGREES, STRONG, Ints, Pulse
from evo.melody.metre import DOTTED_QUARTER, SIXTEENTH
from evo.melody.tree import COUNT, DEGREE, LENGTH, OWN, RAISED, SHIFT, TICK, Form, Tree, within_degrees
from evo.search.individuals import Floats


class LoopOdds(NamedTuple):
    """The odds for each choice, laid out for one loop. Those for a step multiply."""

    rhythm: Floats  # [beat of a bar, pattern before, pattern]
    length: Floats  # this and the next three have the axes of the style's Odds
    step: Floats
    turn: Floats
    pace: Floats
    degree: Floats  # [beat, off the beat, degree]
    opening: Floats  # [degree]
    plans: Floats  # [ideal, node, 2]: how much of its rhythm, and of its notes, a second half takes from the first


def loop_odds(style: Odds, pulse: Pulse, preference: Floats, plans: Floats) -> LoopOdds:
    """`preference` is harmony's factor for [beat, off the beat, degree]."""
    dotted = np.diff(pulse.starts) // DOTTED_QUARTER
    rhythm = style.rhythm[dotted, pulse.roles]
    rhythm[dotted == 0, :, 16:TRIPLETS] = rhythm[dotted == 1, :, TRIPLETS:] = 0  # these would not fit the beat
    usual_step, usual_tone = style.step.mean(axis=0), style.tone.mean(axis=0)
    weights = np.resize(pulse.weight_at[pulse.starts[:-1]].clip(STRONG) - STRONG, len(preference))
    tones = (style.tone / usual_tone)[np.column_stack([weights, np.full(len(weights), BEAT)])]
    degree = preference * tones[:, :, np.arange(DEGREES) % 7] * np.sqrt(style.register)
    opening = degree[0, 0] * np.sqrt(style.register)
    turn, pace = style.turn / usual_step, style.pace / usual_step
    return LoopOdds(rhythm, style.length, style.step, turn, pace, degree, opening, plans)


@helper
def below(count: int, rng: Generator) -> int:
    return int(rng.random() * count)


@kernel
def _draw(weights: Floats, rng: Generator) -> int:
    total = 0.0
    for weight in weights:
        total += weight
    left = rng.random() * total
    for index in range(len(weights)):
        left -= weights[index]
        if left < 0:
            return index
    return len(weights) // 2


@helper
def _pattern(tree: Tree, beat: int) -> int:
    bits = 0
    for slot in range(1, tree[beat, 0, COUNT] + 1):
        bits |= ONSET_BITS[tree[beat, slot, TICK]]
    return int(PATTERN_OF_BITS[bits])


@helper
def _resize(tree: Tree, beat: int, count: int) -> None:
    """Notes that it gains have the pitch of the one before."""
    for slot in range(max(tree[beat, 0, COUNT], 1), count):
        tree[beat, slot + 1, DEGREE], tree[beat, slot + 1, RAISED] = tree[beat, slot, DEGREE], tree[beat, slot, RAISED]
    tree[beat, 0, COUNT] = count


@kernel
def grow_rhythm(tree: Tree, form: Form, sources: Ints, odds: LoopOdds, first: int, end: int, rng: Generator) -> None:
    """Draw new onsets for the beats from `first` to before `end`, and bring all copies of them up to date."""
    weights = np.empty(PATTERNS)
    rhythm, in_bar = odds.rhythm, len(odds.rhythm)
    for beat in range(len(tree)):
        node = sources[beat, 0]
        if node != OWN:
            source = beat - node + form.firsts[node]
            _resize(tree, beat, tree[source, 0, COUNT])
            for slot in range(1, tree[beat, 0, COUNT] + 1):
                tree[beat, slot, TICK] = tree[source, slot, TICK]
        elif first <= beat < end and form.rhythm_free[beat]:
            before = _pattern(tree, beat - 1 if beat else len(tree) - 1)
            after = _pattern(tree, end) if beat + 1 == end < len(tree) else -1
            for pattern in range(PATTERNS):
                weights[pattern] = rhythm[beat % in_bar, before, pattern]
                if after >= 0:
                    weights[pattern] *= rhythm[end % in_bar, pattern, after] + 1e-6
            pattern, count = _draw(weights, rng), 0
            for bit in range(6):
                if pattern >> bit & 1:
                    count += 1
                    tree[beat, count, TICK] = bit * (THIRD if pattern >= TRIPLETS else SIXTEENTH)
            _resize(tree, beat, count)


@helper
def _following(tree: Tree, beat: int, slot: int) -> tuple[int, int]:
    """The beat and slot of the next note; the beat is past the end if there is none."""
    slot += 1
    while beat < len(tree) and slot > tree[beat, 0, COUNT]:
        beat, slot = beat + 1, 1
    return beat, slot


@kernel
def grow_notes(
    tree: Tree,
    form: Form,
    sources: Ints,
    odds: LoopOdds,
    lengths: tuple[int, int],
    degrees: tuple[int, int],
    rng: Generator,
) -> None:
    """Draw new lengths for one span of beats and new degrees for another, and bring all copies up to date."""
    weights = np.empty(STEPS)
    degree, step, heading, onset = -1, LEAP, 1, 0  # of the note before
    beat, slot = _following(tree, 0, 0)
    while beat < len(tree):
        next_beat, next_slot = _following(tree, beat, slot)
        tick = tree[beat, slot, TICK]
        now = form.starts[beat] + tick
        node = sources[beat, 0]
        if node != OWN:
            tree[beat, slot, LENGTH] = tree[beat - node + form.firsts[node], slot, LENGTH]
        elif form.rhythm_free[beat] and lengths[0] <= next_beat and beat < lengths[1]:
            gap = form.starts[next_beat] + (tree[next_beat, next_slot, TICK] if next_beat < len(tree) else 0) - now
            tree[beat, slot, LENGTH] = SIXTEENTH * _draw(odds.length[min(gap // SIXTEENTH, GAPS - 1)], rng)

        node = sources[beat, 1]
        source = beat - node + form.firsts[node]
        if node != OWN and tree[source, 0, COUNT]:
            like = min(slot, tree[source, 0, COUNT])
            tree[beat, slot, DEGREE] = within_degrees(tree[source, like, DEGREE] + tree[node, 0, SHIFT])
            tree[beat, slot, RAISED] = 0 if tree[node, 0, SHIFT] else tree[source, like, RAISED]
        elif form.pitch_free[beat] and degrees[0] <= beat < degrees[1]:
            tree[beat, slot, RAISED] = 0
            if degree < 0:
                tree[beat, slot, DEGREE] = _draw(odds.opening, rng)
            else:
                goal = tree[next_beat, next_slot, DEGREE] if degrees[1] <= next_beat < len(tree) else -1
                gap = min((now - onset) // SIXTEENTH, GAPS - 1)
                for choice in range(STEPS):
                    new = within_degrees(degree + choice - LEAP)
                    weight = (
                        odds.step[degree % 7, choice] * odds.pace[gap, choice] * odds.degree[beat, min(tick, 1), new]
                    )
                    weight *= odds.turn[heading, step, choice]
                    if goal >= 0:
                        onward = min(max(goal - new, -LEAP), LEAP) + LEAP
                        weight *= odds.step[new % 7, onward] * odds.turn[HEADINGS[step], choice, onward]
                    weights[choice] = weight
                tree[beat, slot, DEGREE] = within_degrees(degree + _draw(weights, rng) - LEAP)
        if degree >= 0:
            heading, step = HEADINGS[step], min(max(tree[beat, slot, DEGREE] - degree, -LEAP), LEAP) + LEAP
        degree, onset, beat, slot = tree[beat, slot, DEGREE], now, next_beat, next_slot
