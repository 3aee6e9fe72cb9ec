"""The batch engine: Dexed's Mark I engine in floating point, with one voice in each vector lane.

Feedback makes an operator serial in time, so voices go across the lanes, not samples. Signals are in Dexed's own
units and are rounded where it rounds, because that is what a quiet or a pure voice's spectrum consists of.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.lanes import LANES, Lanes, aligned, floats, floor, load, prefetch, rint, store, transpose, trunc
from evo.synths.dx7 import control, noise
from evo.synths.dx7.algorithms import FEEDBACK_GAINS, LOOP_END, OUTPUT, ROUTES
from evo.synths.dx7.control import ALGORITHM, FEEDBACK, Course
from evo.synths.dx7.tables import BLOCK, DC_BLOCKER, PLUGIN_GAIN
from evo.synths.synth import Audio, Note, Patches

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]

STEPS = 4096  # of phase in a cycle, and of amplitude in a full-level operator; one of amplitude moves the phase by two
SILENT = 16384  # attenuation is in 1024ths of a doubling
INAUDIBLE = SILENT - 100
AMPLITUDES = (2 * STEPS * 2 ** (-np.arange(1, SILENT + 1024) / 1024)).astype(np.float32)
RAMPS = (2 ** (-np.arange(-512, 512) / 1024)).astype(np.float32)
STRIDE = LANES  # samples that one operator computes before the next: few enough that all six stay in the L1 cache
TAIL_SECONDS = 0.2  # by when the DC blocker has come to rest
_SLOTS = np.arange(6)[:, None]


class _Plan(NamedTuple):
    """All that is known about a note before its first sample."""

    course: Course
    jumps: Ints  # [slot, lane]: 1 where a level moves at once, as in Mark I's long feedback loops
    routes: Floats  # [slot, source slot, lane]
    feedback: Floats  # [source slot, lane]


class _Operators(NamedTuple):
    """Running state, each [slot, lane]."""

    phase: Ints
    step: Ints
    attenuation: Ints  # at the end of the block
    amplitude: Floats
    ramp: Floats  # what the amplitude is multiplied by at each sample
    outputs: Floats  # [time, slot, lane]
    noisy: NDArray[np.void]  # a noise.STATE for each lane whose slot 0 is computed apart
    noise: Floats  # [time, lane]: what those give in this block


@kernel
def _trace_all(
    patches: NDArray[np.int64], note: tuple[int, int, int], rate: int, blocks: Ints, courses: Course
) -> None:
    for lane in range(len(patches)):
        course = Course(courses.levels[lane], courses.bends[lane], courses.tremolo[lane], courses.pitches[lane])
        control.trace(patches[lane], note, rate, blocks, course)


def _plan(patches: Patches, note: Note, rate: int, blocks: int) -> _Plan:
    algorithms, depths = patches[:, ALGORITHM], patches[:, FEEDBACK]
    plan = _Plan(control.course(blocks, LANES), np.zeros((6, LANES), np.int32), aligned(OUTPUT + 1, 6), aligned(3))
    plan.routes[..., : len(patches)] = np.moveaxis(2 * ROUTES[algorithms], 0, -1)
    plan.feedback[:, : len(patches)] = FEEDBACK_GAINS[algorithms, depths].T
    plan.jumps[:, : len(patches)] = (depths > 0) & (_SLOTS > 0) & (LOOP_END[algorithms] >= _SLOTS)
    _trace_all(
        patches.astype(np.int64), control.played(note, rate), rate, np.arange(blocks, dtype=np.int32), plan.course
    )
    return plan


@cache
def phase_steps(rate: int) -> NDArray[np.int64]:
    """24-bit phase steps for the octave above 2**20 Hz."""
    return np.rint(2 ** (44 + np.arange(1025) / 1024) / rate).astype(np.int64)


@helper
def phase_step(pitch: int, octave: NDArray[np.int64]) -> int:
    """With Dexed's rounding, on which slow beats between operators depend."""
    place = pitch >> 14 & 1023
    step = octave[place] + ((octave[place + 1] - octave[place]) * (pitch & 16383) >> 14)
    return int(step >> (20 - (pitch >> 24)) << 8)


@helper
def _slope(start: int, end: int) -> int:
    """The change in attenuation at each sample of a block."""
    return (end - start + BLOCK // 2) >> 6


@helper
def _start_block(plan: _Plan, block: int, octave: NDArray[np.int64], operators: _Operators) -> None:
    for lane in range(LANES):
        bend = plan.course.bends[lane, block]
        if block == 0 or bend != plan.course.bends[lane, block - 1]:
            for slot in range(6):
                pitch = plan.course.pitches[lane, slot, 0] + bend * plan.course.pitches[lane, slot, 1]
                operators.step[slot, lane] = phase_step(pitch, octave)
    for slot in range(6):
        for lane in range(LANES):
            end = SILENT - (plan.course.levels[lane, slot, block] >> 14)
            start = end if plan.jumps[slot, lane] else operators.attenuation[slot, lane]
            operators.attenuation[slot, lane] = end
            operators.amplitude[slot, lane] = AMPLITUDES[np.uint64(start)] * (min(start, end) <= INAUDIBLE)
            operators.ramp[slot, lane] = RAMPS[np.uint64(512 + _slope(start, end))]


@helper
def _make_noise(plan: _Plan, block: int, operators: _Operators) -> None:
    """After `_start_block`. While such an operator sounds, it is silenced in the lanes."""
    for index in range(len(operators.noisy)):
        state = operators.noisy[index]
        lane = state["lane"]
        state["phase"], state["step"] = operators.phase[0, lane], operators.step[0, lane]
        state["attenuation"] = SILENT - (plan.course.levels[lane, 0, block - 1] >> 14) if block else SILENT - 1
        state["slope"] = _slope(state["attenuation"], operators.attenuation[0, lane])
    noise.fill_block(operators.noisy, operators.noise)
    for index in range(len(operators.noisy)):
        lane = operators.noisy[index]["lane"]
        if not operators.amplitude[0, lane]:
            for time in range(BLOCK):
                operators.noise[time, lane] = 0
        operators.amplitude[0, lane] = 0


@helper
def wave(phase: Lanes, modulation: Lanes, amplitude: Lanes) -> Lanes:
    """One sample of an operator. `phase` wraps at 32 bits, and `modulation` is in steps."""
    x = floor(floats(phase) * (STEPS / 2**32) + modulation) * (1 / STEPS) + 0.5 / STEPS
    x = x - rint(x)
    square = x * x
    fourth = square * square
    # sin(2 pi x) / x on [-1/2, 1/2], to within a fortieth of a step; grouped so that few steps wait for others
    sine = (32.781385 * fourth + (81.366814 - 74.477997 * square)) * fourth + (6.2830558 - 41.331214 * square)
    return floor(amplitude * x * sine)


@helper
def _input(routes: Floats, outputs: Floats, slot: int, time: int) -> Lanes:
    total = load(routes, (slot, 0)) * load(outputs, (time, 0))
    for source in range(1, slot):
        total += load(routes, (slot, source)) * load(outputs, (time, source))
    return total


@helper
def _sample(operators: _Operators, slot: int, time: int, modulation: Lanes) -> Lanes:
    phase = load(operators.phase, (slot,))
    amplitude = load(operators.amplitude, (slot,)) * load(operators.ramp, (slot,))
    store(operators.phase, (slot,), phase + load(operators.step, (slot,)))
    store(operators.amplitude, (slot,), amplitude)
    output = wave(phase, modulation, amplitude)
    store(operators.outputs, (time, slot), output)
    return output


@helper
def _run(operators: _Operators, routes: Floats, slot: int) -> None:
    for time in range(STRIDE):
        _sample(operators, slot, time, _input(routes, operators.outputs, slot, time))


@kernel
def _synthesise(
    plan: _Plan,
    operators: _Operators,
    mix: Floats,
    long_loop: bool,
    blocks: int,
    octave: NDArray[np.int64],
    pole: float,
    audio: Audio,
) -> None:
    routes, outputs = plan.routes, operators.outputs
    looped = looped_before = dry = wet = floats(0)
    for block in range(blocks):
        _start_block(plan, block, octave, operators)
        if len(operators.noisy):
            _make_noise(plan, block, operators)
        for offset in range(0, BLOCK, STRIDE):
            row = (block * BLOCK + offset) // LANES
            # Each sample of slot 0 waits for the one before, so the next two slots and the prefetch cost little here.
            for time in range(STRIDE):
                prefetch(audio, (min(time, len(audio) - 1), row))
                output = _sample(operators, 0, time, looped + looped_before)
                store(outputs, (time, 0), output + load(operators.noise, (offset + time,)))
                looped_before, looped = looped, output * load(plan.feedback, (0,))
                second = _sample(operators, 1, time, _input(routes, outputs, 1, time))
                third = _sample(operators, 2, time, _input(routes, outputs, 2, time))
                if long_loop:
                    looped += second * load(plan.feedback, (1,)) + third * load(plan.feedback, (2,))
            # Spelt out, so that each slot's inputs are a constant and its loop over them disappears.
            _run(operators, routes, 3)
            _run(operators, routes, 4)
            _run(operators, routes, 5)
            for time in range(STRIDE):
                dry_before, dry = dry, _input(routes, outputs, OUTPUT, time)
                wet = wet * pole + (dry - dry_before)  # the plug-in's DC blocker
                store(mix, (0, time), wet * (PLUGIN_GAIN / 2 / STEPS))
            by_voice = transpose(mix)
            for lane in range(len(audio)):
                store(audio, (lane, row), load(mix, (by_voice, lane)))
        wet = trunc(wet * 4096) * (1 / 4096)  # or it would decay into denormal numbers, which are slow


def _noisy(plan: _Plan) -> NDArray[np.void]:
    peaks = AMPLITUDES[SILENT - (plan.course.levels[:, 0].max(axis=1) >> 14)]
    lanes = np.flatnonzero(plan.feedback[0] * peaks > noise.CHAOS)
    states = np.zeros(len(lanes), noise.STATE)
    states["lane"], states["feedback"] = lanes, plan.feedback[0, lanes] * (2**32 // STEPS)
    return states


def _render_lanes(patches: Patches, note: Note, rate: int, audio: Audio) -> None:
    blocks = audio[0].size // BLOCK
    plan = _plan(patches, note, rate, blocks)
    phase, step, attenuation = aligned(3, 6, dtype=np.int32)
    attenuation[:] = SILENT - 1
    operators = _Operators(
        phase, step, attenuation, aligned(6), aligned(6), aligned(STRIDE, 6), _noisy(plan), aligned(BLOCK)
    )

    # Leave out the work that no lane needs: long feedback loops, and silence at the end.
    long_loop = bool(plan.feedback[1:].any())
    sounding = np.flatnonzero(SILENT - (plan.course.levels.max(axis=(0, 1)) >> 14) <= INAUDIBLE).max(initial=0)
    blocks = min(blocks, int(sounding + 2 + TAIL_SECONDS * rate / BLOCK))

    _synthesise(plan, operators, aligned(2, LANES), long_loop, blocks, phase_steps(rate), 1 - DC_BLOCKER / rate, audio)
    audio[:, blocks * BLOCK // LANES :] = 0


def quickest_order(patches: Patches) -> NDArray[np.intp]:
    """A long feedback loop, or noise, slows down all the lanes beside it, so such voices are best rendered together."""
    return np.lexsort((patches[:, FEEDBACK], LOOP_END[patches[:, ALGORITHM]] * patches[:, FEEDBACK]))


def render(patches: Patches, note: Note, rate: int, samples: int) -> Iterator[Audio]:
    """One note of each patch, at the level of the Dexed plug-in. A voice's audio does not depend on its neighbours."""
    audio = aligned(min(len(patches), LANES), -(-samples // BLOCK) * BLOCK // LANES, zeroed=False)
    for start in range(0, len(patches), LANES):
        group = patches[start : start + LANES]
        _render_lanes(group, note, rate, audio[: len(group)])
        yield from audio.reshape(len(audio), -1)[: len(group), :samples]
