"""The genome: a binary tree over a loop's beats, whose inner nodes say how their two halves are related.

A tree is int16 [beat, 1 + notes, 4]. Row 0 of a beat holds its COUNT of notes, and the one inner node whose second half
starts on that beat. So every subtree is a slice, and any tree is whole bars. The other rows are the beat's notes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.melody.line import DEGREES, Ints, Line, Pulse

Tree = NDArray[np.int16]

# Row 0. KEPT beats are taken from the start of the first half, or from its end if KEPT is below 0.
COUNT, FUNCTION, SHIFT, KEPT = range(4)
IDEAL = 1  # in row 0 of beat 0, where no node splits: which of the style's ideals the tree is judged by
TICK, DEGREE, RAISED, LENGTH = range(4)  # a note. A LENGTH of 0 lasts until the next note: across beats, that is a tie.
# The second half is its own; or its KEPT beats are the first's, SHIFT degrees up; or they have the first's rhythm; or
# it repeats those beats and has the first's rhythm for the rest.
JOIN, REPEAT, RHYTHM, ANSWER = range(4)
OWN = -1


class Form(NamedTuple):
    """What all trees of one search share."""

    starts: Ints  # of each beat, in ticks, and then the loop's end
    firsts: Ints  # by the beat on which a node splits: its first beat
    ends: Ints  # likewise, the beat after its last
    nodes: Ints  # the splits, parents before children
    stops: Ints  # for each beat, the tick that its notes may not sound past
    rhythm_free: NDArray[np.bool_]  # for each beat
    pitch_free: NDArray[np.bool_]


def form_of(pulse: Pulse, bars: int) -> Form:
    """With nothing locked. Phrases halve, the longer half first: 6 bars are 4 + 2, and 3 beats are 2 + 1."""
    beats = len(pulse.roles)
    total = bars * beats
    firsts, ends, nodes = np.zeros(total, np.int64), np.full(total, total, np.int64), []
    spans = [(0, total)]
    for first, end in spans:
        if (size := end - first) > 1:
            split = first + (beats << (size // beats - 1).bit_length() - 1 if size > beats else (size + 1) // 2)
            firsts[split], ends[split] = first, end
            nodes.append(split)
            spans += [(first, split), (split, end)]
    starts = np.append(np.add.outer(np.arange(bars) * pulse.bar, pulse.starts[:-1]), bars * pulse.bar)
    stops = np.full(total, starts[-1])
    return Form(starts, firsts, ends, np.array(nodes, np.int64), stops, np.ones(total, bool), np.ones(total, bool))


@helper
def copied_beats(tree: Tree, form: Form, node: int) -> tuple[int, int]:
    """The first beat that a node takes from its first half, and the one after the last."""
    kept = tree[node, 0, KEPT]
    if kept > 0:
        return node, min(node + kept, form.ends[node])
    return max(form.ends[node] + kept, node), form.ends[node]


@kernel
def find_sources(tree: Tree, form: Form, sources: Ints) -> None:
    """For each beat, fill in the node that gives it its rhythm and the one that gives it its pitches, or OWN."""
    for beat in range(len(tree)):
        sources[beat, 0] = sources[beat, 1] = OWN
    for node in form.nodes:
        function = tree[node, 0, FUNCTION]
        if function != JOIN:
            first, end = copied_beats(tree, form, node)
            for beat in range(node, form.ends[node]):
                copied = first <= beat < end
                if sources[beat, 0] == OWN and form.rhythm_free[beat] and (copied or function == ANSWER):
                    sources[beat, 0] = node
                if sources[beat, 1] == OWN and form.pitch_free[beat] and copied and function != RHYTHM:
                    sources[beat, 1] = node


@helper
def within_degrees(degree: int) -> int:
    return min(max(degree, 0), DEGREES - 1)


@kernel
def read_out(tree: Tree, form: Form, pitches: Ints, line: Line) -> int:
    """Write a tree's notes at the start of `line`, through harmony's table of pitches. Returns how many."""
    count = 0
    for beat in range(len(tree)):
        for slot in range(1, tree[beat, 0, COUNT] + 1):
            note, tick, length = line[count], tree[beat, slot, TICK], tree[beat, slot, LENGTH]
            note.onset = form.starts[beat] + tick
            note.length = min(length or form.starts[-1], form.stops[beat] - note.onset)
            note.degree = tree[beat, slot, DEGREE]
            note.pitch = pitches[beat, min(tick, 1), note.degree, tree[beat, slot, RAISED]]
            if count:
                line[count - 1].length = min(line[count - 1].length, note.onset - line[count - 1].onset)
            count += 1
    return count
