"""Quantising: from times as they were played to the notes that were meant."""

import math

import numpy as np
from numpy.typing import NDArray

from evo.melody.metre import EIGHTH, QUARTER, SIXTEENTH
from evo.melody.midi import feel
from evo.melody.midi.clock import Times
from evo.melody.midi.line import Played
from evo.melody.tune import NOTE, Notes

Ticks = NDArray[np.int64]

ROUNDING = 0.13  # ticks: as far as a file of 100 to the quarter is off when it writes a triplet
# The grids that a beat may take, and the evidence that each needs, as a negative log probability.
STEPS, COSTS = np.array([[12], [6], [8], [4], [3], [2]]), np.array([[0], [1.5], [4.5], [8], [7], [14]])
COLLAPSE = 16  # the cost of two notes that fall together
EARLY = 1.5  # ticks by which a note may come before a beat and be judged with it
LEGATO = 0.78  # of the time until the next note


def _written(times: Times) -> NDArray[np.bool_]:
    """Whether each is on a thirty-second or a sixteenth triplet."""
    ticks = np.rint(times)
    return np.asarray((np.abs(times - ticks) < ROUNDING) & ((ticks % 3 == 0) | (ticks % 4 == 0)))


def is_quantised(onsets: Times) -> bool:
    return bool(np.abs(onsets - np.rint(onsets)).max() < ROUNDING and _written(onsets).mean() >= 0.75)


def _snap(times: Times) -> tuple[Ticks, Ticks]:
    """Each onset and the step of its grid. A beat takes the likeliest, given how tight the playing is overall."""
    snapped = np.rint(times / STEPS).astype(np.int64) * STEPS
    errors = np.square(snapped - times)
    variance = max(2.5 * np.median(errors[1:3].min(axis=0)), 0.03)  # from sixteenths or triplets
    _, firsts, counts = np.unique((times + EARLY) // QUARTER, return_index=True, return_counts=True)
    priors = COSTS * np.where(counts == QUARTER // STEPS, 0.25, 1)  # three even notes are a triplet sooner than two
    costs = errors / (2 * variance)
    together = np.pad(snapped[:, 1:] == snapped[:, :-1], ((0, 0), (1, 1)))
    costs += max(COLLAPSE, 2 / variance) * (together[:, 1:] | together[:, :-1])  # to both, as a beat may part them
    costs = np.add.reduceat(costs, firsts, axis=1) + priors
    uses = np.bincount(costs.argmin(axis=0), minlength=len(STEPS))
    grids = np.repeat((costs - np.log(uses + 3)[:, None]).argmin(axis=0), counts)  # a rare grid is likelier a slip
    return np.maximum.accumulate(snapped[grids, np.arange(len(times))].clip(0)), STEPS[grids, 0]


def _lengths(played: Times, lengths: Times, onsets: Ticks, steps: Ticks) -> Times:
    """Written lengths stay. Others lose their gate: what is nearly legato becomes so, and the rest are rounded."""
    room = np.append(np.diff(onsets), np.inf)
    written = _written(played + lengths) & (lengths > 1)
    written &= np.mean(written | (lengths >= room)) >= 0.9  # a few on the grid are there by chance
    shares = np.append(lengths[:-1] / np.minimum(room[:-1], np.diff(played)), 0)
    joined = np.sort(shares[shares >= LEGATO].clip(max=1))
    shortest, gate = (joined[len(joined) // 4], joined[len(joined) // 2]) if len(joined) else (1, 1)
    # After a long note, a rest is a small share of the time too, but not one that this player's gate explains.
    legato = (shares >= LEGATO) & (lengths > shortest * room.clip(max=2**31) - 0.8 * SIXTEENTH)
    steps = np.where((lengths > QUARTER) & (steps == SIXTEENTH), EIGHTH, steps)
    ends = np.rint((onsets + lengths / gate) / steps) * steps
    meant = np.where(legato, room, np.where(ends > onsets, ends - onsets, steps))
    return np.where(written, np.rint(lengths), meant).clip(max=room)


def quantise(line: Played) -> tuple[Notes, tuple[int, float], list[str]]:
    """The notes, less any that fall together; the swing taken out, as feel.swing gives it; and remarks."""
    played, lengths, remarks = line.onsets, line.lengths, []
    swing = feel.swing(played)
    if is_quantised(played) and (not swing or math.isclose(swing[1], 2 / 3, abs_tol=0.01)):  # written triplets stay
        onsets, swing = np.rint(played).astype(np.int64), None
        steps = np.gcd(onsets, 2 * QUARTER)
    else:
        if swing:
            played, ends = feel.straighten(played, *swing), feel.straighten(played + lengths, *swing)
            lengths = ends - played
            remarks.append(f"Straightened a swing of {swing[1]:.0%}.")
        onsets, steps = _snap(played - feel.lag(played))
        if moved := np.count_nonzero(np.abs(onsets - line.onsets) >= ROUNDING):
            remarks.append(f"Quantised the playing, which moved {moved:,} of {len(onsets):,} notes.")
    steps = np.where(steps % SIXTEENTH == 0, SIXTEENTH, steps.clip(max=QUARTER // 3))

    order = np.lexsort((-lengths, onsets))  # of notes that fall together the longest stays, and not its grace note
    kept = order[np.diff(onsets[order], prepend=-1) > 0]
    notes = np.empty(len(kept), NOTE)
    notes["onset"], notes["pitch"], notes["velocity"] = onsets[kept], line.pitches[kept], line.velocities[kept]
    notes["length"] = _lengths(played[kept], lengths[kept], onsets[kept], steps[kept])
    return notes, swing or (QUARTER, 0.5), remarks
