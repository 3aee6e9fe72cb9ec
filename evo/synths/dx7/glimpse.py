"""A voice's error, guessed from a few short frames of its note, one in each vector lane.

Given its levels and phases, a voice can be computed at any moment without those before. That makes a glimpse some
35 times cheaper than the whole note.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.lanes import LANES, Lanes, absolute, aligned, floats, load, rough_decibels, sqrt, store
from evo.synths.dx7 import control
from evo.synths.dx7.algorithms import DEPTHS, FEEDBACK_GAINS, OUTPUT, ROUTES
from evo.synths.dx7.batch import AMPLITUDES, INAUDIBLE, SILENT, STEPS, phase_step, phase_steps, wave
from evo.synths.dx7.control import ALGORITHM, FEEDBACK, Course, Values
from evo.synths.dx7.fourier import power_spectra, transform
from evo.synths.dx7.penalty import penalty
from evo.synths.dx7.tables import BLOCK, PLUGIN_GAIN
from evo.synths.synth import Note

Floats = NDArray[np.float32]

PIECES = 8  # of a frame, within which levels move in straight lines
SMALLEST, LARGEST = PIECES * BLOCK, 4096  # samples in a frame
LOWEST_BIN = 2  # those below hold the DC that the plug-in blocks
KNOTS = (PIECES + 1) * LANES
_ROUTES = 2 * ROUTES

VIEW = np.dtype(
    [
        ("size", np.int64),
        ("bands", np.int64),
        ("tuned", np.int64),  # how many bins say whether a voice is in tune
        ("lsd", np.int64),
        ("rate", np.int64),
        ("note", np.int64, 3),
        ("octave", np.int64, 1025),
        ("starts", np.int64, LANES),  # blocks
        ("blocks", np.int32, KNOTS),  # those that end where a piece does, in order
        ("knots", np.int32, (PIECES + 1, LANES)),  # where each is among those
        ("window", np.float32, LARGEST),
        ("places", np.uint32, LARGEST),
        ("turns", np.float32, (LARGEST // 2, 2)),
        ("edges", np.uint32, (LARGEST // 2, 2)),
        ("gains", np.float32, LARGEST),
        ("tuning", np.float32, (LARGEST // 2, 2)),
        ("weights", np.float32, (1, LANES)),
        ("wanted", np.float32, (LARGEST // 2, LANES)),
        ("floor", np.float32),
        ("energy", np.float32),  # to which a voice is brought; with 0, it is left at full scale
        ("strict", np.int64),  # whether the fields below count
        ("cents", np.float32),
        ("low_share", np.float32),  # the share of the energy that is in the low harmonics
        ("envelope", np.float32, (1, LANES)),  # of amplitude, with a norm of 1
        ("faint", np.float32),  # a voice that needs more gain in power than this is too quiet
    ],
    align=True,
)
"""One set of frames of a target, with all the tables that are needed to compare a voice with them."""


def view(note: Note, rate: int, starts: NDArray[np.int64], window: Floats, **target: Any) -> NDArray[np.void]:
    """An array of one. `starts` are in samples, on a block, and `target` has the fields that describe the target."""
    ends = starts // BLOCK + np.arange(PIECES + 1)[:, None] * (len(window) // SMALLEST) - 1
    blocks = np.sort(ends, axis=None)
    fields = target | transform(len(window))._asdict()
    fields |= {"note": control.played(note, rate), "rate": rate, "octave": phase_steps(rate)}
    fields |= {"size": len(window), "bands": len(target["edges"]), "tuned": len(target["tuning"])}
    fields |= {"starts": starts // BLOCK, "blocks": blocks, "knots": blocks.searchsorted(ends)}
    made = np.zeros(1, VIEW)
    for name, value in (fields | {"window": window / (2 * STEPS)}).items():
        made[name][(0, slice(len(value))) if np.ndim(value) else 0] = value
    return made


class Workspace(NamedTuple):
    """A thread's working memory."""

    course: Course
    phases: NDArray[np.int32]  # [slot, frame]
    steps: NDArray[np.int32]  # [knot, slot, frame]
    amplitudes: Floats  # [knot, slot, frame]
    frames: Floats  # [time, frame]
    power: Floats  # [bin, frame]


def workspace() -> Workspace:
    phases, steps = aligned(6, dtype=np.int32), aligned(PIECES + 1, 6, dtype=np.int32)
    return Workspace(
        control.course(KNOTS), phases, steps, aligned(PIECES + 1, 6), aligned(LARGEST), aligned(LARGEST // 2)
    )


@helper
def _plan(patch: Values, view: np.void, work: Workspace) -> None:
    control.trace(patch, (view["note"][0], view["note"][1], view["note"][2]), view["rate"], view["blocks"], work.course)
    levels, bends, _, pitches = work.course
    for slot in range(6):
        bent, steady = 0, phase_step(pitches[slot, 0], view["octave"])
        step = steady
        for frame in range(LANES):
            work.phases[slot, frame] = steady * (BLOCK * view["starts"][frame] + DEPTHS[patch[ALGORITHM], slot])
            for knot in range(PIECES + 1):
                index = np.uint64(view["knots"][knot, frame])
                if bends[index] * pitches[slot, 1] != bent:
                    bent = bends[index]
                    step = phase_step(pitches[slot, 0] + bent, view["octave"])
                attenuation = SILENT - (levels[slot, index] >> 14)
                sounding = (attenuation <= INAUDIBLE) & (view["blocks"][index] >= 0)
                work.steps[knot, slot, frame] = step
                work.amplitudes[knot, slot, frame] = AMPLITUDES[np.uint64(attenuation)] * sounding


@helper
def _mix(routes: Floats, slot: int, outputs: tuple[Lanes, ...]) -> Lanes:
    total = outputs[0] * routes[slot, 0]
    for source in range(1, slot):
        total += outputs[source] * routes[slot, source]
    return total


@helper
def _sample(work: Workspace, piece: int, slot: int, share: np.float32, modulation: Lanes) -> Lanes:
    phase, start = load(work.phases, (slot,)), load(work.amplitudes, (piece, slot))
    store(work.phases, (slot,), phase + load(work.steps, (piece, slot)))
    return wave(phase, modulation, start + (load(work.amplitudes, (piece + 1, slot)) - start) * share)


@helper
def _sound(patch: Values, view: np.void, work: Workspace) -> None:
    """Each operator hears its modulators' last sample, so that none waits for another. They start ahead to suit."""
    routes, back = _ROUTES[patch[ALGORITHM]], FEEDBACK_GAINS[patch[ALGORITHM], patch[FEEDBACK]]
    before, length = floats(0), view["size"] // PIECES
    outputs = before, before, before, before, before, before
    for piece in range(PIECES):
        for within in range(length):
            time, share = np.uint64(piece * length + within), np.float32(within) * np.float32(1 / length)
            looped = outputs[0] * back[0] + (outputs[1] * back[1] + outputs[2] * back[2])
            outputs = (
                _sample(work, piece, 0, share, looped + before),
                _sample(work, piece, 1, share, _mix(routes, 1, outputs)),
                _sample(work, piece, 2, share, _mix(routes, 2, outputs)),
                _sample(work, piece, 3, share, _mix(routes, 3, outputs)),
                _sample(work, piece, 4, share, _mix(routes, 4, outputs)),
                _sample(work, piece, 5, share, _mix(routes, 5, outputs)),
            )
            before = looped
            store(work.frames, (view["places"][time],), _mix(routes, OUTPUT, outputs) * view["window"][time])


@helper
def _total(values: Lanes, view: np.void, work: Workspace) -> float:
    store(work.frames, (0,), values * load(view["weights"], (0,)))
    total = np.float32(1e-20)
    for frame in range(LANES):
        total += work.frames[0, frame]
    return float(total)


@helper
def _miss(view: np.void, work: Workspace) -> float:
    power = work.power
    energy = lean = near = gap = floats(0)
    for index in range(LOWEST_BIN, view["size"] // 2):
        energy += load(power, (index,))
    for index in range(LOWEST_BIN, view["tuned"]):
        lean += load(power, (index,)) * view["tuning"][index, 0]
        near += load(power, (index,)) * view["tuning"][index, 1]
    total = _total(energy, view, work)
    scale, gain = view["energy"] / total if view["energy"] else 1.0, np.uint64(0)
    for band in range(view["bands"]):
        heard = floats(0)
        for index in range(view["edges"][band, 0], view["edges"][band, 1]):
            heard += load(power, (index,)) * view["gains"][gain]
            gain += np.uint64(1)
        heard = heard * scale + view["floor"]
        if view["lsd"]:
            miss = rough_decibels(heard) - load(view["wanted"], (band,))
            gap += miss * miss
        else:
            gap += absolute(sqrt(sqrt(heard)) - load(view["wanted"], (band,)))
    error = _total(gap, view, work)
    error = math.sqrt(error) if view["lsd"] else error
    if not view["strict"]:
        return error
    near_total = _total(near, view, work)
    cents = _total(lean, view, work) / near_total - view["cents"] if view["tuned"] else 0.0
    low_share = near_total / total / view["low_share"] if view["tuned"] else 1.0
    cosine = _total(sqrt(energy) * load(view["envelope"], (0,)), view, work) / math.sqrt(total)
    faint = max(1 - PLUGIN_GAIN * math.sqrt(view["faint"] / scale), 0)
    return error * (1 + penalty(cents, low_share, cosine) + 3 * faint)


@kernel
def look(patch: Values, view: np.void, work: Workspace) -> float:
    """A voice's error in one view. It leaves the spectra in `work`."""
    _plan(patch, view, work)
    _sound(patch, view, work)
    power_spectra(work.frames[: view["size"]], view["turns"], work.power[: view["size"] // 2])
    return _miss(view, work)


@helper
def colour(view: np.void, work: Workspace) -> tuple[float, float]:
    """After `look`: the logarithm of the spectral centroid, and the flatness. Only their changes mean anything."""
    bins = view["size"] // 2
    total = magnitude = moment = level = floats(0)
    for index in range(LOWEST_BIN, bins):
        power = load(work.power, (index,)) + 1e-9
        total, level = total + power, level + rough_decibels(power)
        magnitude, moment = magnitude + sqrt(power), moment + sqrt(power) * index
    weight = _total(sqrt(total), view, work)
    centroid = _total(sqrt(total) * moment / magnitude, view, work) / weight
    return math.log(centroid), _total(sqrt(total) * (level * (1 / bins) - rough_decibels(total)), view, work) / weight
