"""From a phrase that someone played to the tree that plays it."""

import numpy as np

from evo.melody.breeding import SLOTS
from evo.melody.frame import Frame
from evo.melody.keys import Key
from evo.melody.line import TONIC, line_of, scale_pitches
from evo.melody.tree import COUNT, DEGREE, FUNCTION, KEPT, RAISED, REPEAT, RHYTHM, SHIFT, TICK, Form, Tree
from evo.melody.tune import Notes


def _name_functions(tree: Tree, form: Form) -> None:
    """Where a bar or more comes again, say so, so that variations keep the form."""
    for node in form.nodes:
        second = tree[node : form.ends[node]]
        first = tree[form.firsts[node] :][: len(second)]
        sung = np.arange(tree.shape[1] - 1) < second[:, :1, COUNT]
        moved = (second - first)[:, 1:]
        shift = moved[sung][0, DEGREE] if sung.any() else 0
        counts = first[:, 0, COUNT] == second[:, 0, COUNT]
        rhythm = counts & ~(sung & np.delete(moved, [DEGREE, RAISED], axis=2).any(axis=2)).any(axis=1)
        moved[..., DEGREE] -= shift
        notes = rhythm & ~(sung & moved.any(axis=2)).any(axis=1) & (shift == 0 or not second[:, 1:, RAISED].any())
        for function, same in ((REPEAT, notes), (RHYTHM, rhythm)):
            if (kept := int(np.cumprod(same).sum())) >= max(len(second) // 2, 3):
                tree[node, 0, [FUNCTION, SHIFT, KEPT]] = function, shift * (function == REPEAT), kept
                break


def tree_of(notes: Notes, key: Key, frame: Frame) -> Tree:
    form, tonic = frame.form, frame.compass[1]
    line = line_of(notes, key, tonic)
    beats = form.starts.searchsorted(line["onset"], "right") - 1
    counts = np.bincount(beats, minlength=len(form.stops))
    tree = np.zeros((len(counts), 1 + max(counts.max(), SLOTS), 4), np.int16)
    tree[:, 0, COUNT], tree[:, 1:, DEGREE] = counts, TONIC
    legato = (line["length"] >= np.diff(line["onset"], append=frame.ticks)) & form.rhythm_free[beats]
    raised = line["pitch"] - scale_pitches(key.scale, tonic)[line["degree"]]
    columns = line["onset"] - form.starts[beats], line["degree"], raised.clip(0, 2), np.where(legato, 0, line["length"])
    tree[beats, 1 + np.arange(len(line)) - beats.searchsorted(beats), TICK:] = np.column_stack(columns)
    _name_functions(tree, form)
    return tree
