"""What moves once a block in a DX7 note: envelopes, the LFO, and each operator's level and pitch.

The curves follow Dexed's Mark I engine, integer for integer. A curve has a value for each of the `blocks` that are
asked for, which must not fall, and costs no more than those.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.synths.dx7 import tables
from evo.synths.dx7.algorithms import OPERATORS
from evo.synths.dx7.tables import BLOCK, ONE
from evo.synths.dx7.voice import INDEX, OPERATOR_INDEX, OPERATOR_STARTS
from evo.synths.synth import Note

Curve = NDArray[np.int32]
Values = NDArray[np.int64]  # a patch, or one operator's part of it
Pen = tuple[int, int, int]  # how far a curve has been drawn: the index, the block, and the level

RATES, LEVELS, BREAK_POINT, LEFT_DEPTH, RIGHT_DEPTH, LEFT_CURVE, RIGHT_CURVE = (
    OPERATOR_INDEX[name]
    for name in (
        "EG RATE 1",
        "EG LEVEL 1",
        "BREAK POINT",
        "L SCALE DEPTH",
        "R SCALE DEPTH",
        "L KEY SCALE",
        "R KEY SCALE",
    )
)
RATE_SCALING, TREMOLO, KEY_VELOCITY, OUTPUT, FIXED, COARSE, FINE, DETUNE = (
    OPERATOR_INDEX[name]
    for name in (
        "RATE SCALING",
        "A MOD SENS.",
        "KEY VELOCITY",
        "OUTPUT LEVEL",
        "MODE",
        "F COARSE",
        "F FINE",
        "OSC DETUNE",
    )
)
ALGORITHM, FEEDBACK, TRANSPOSE = INDEX["ALGORITHM"], INDEX["FEEDBACK"], INDEX["TRANSPOSE"]
PITCH_RATES, PITCH_LEVELS, VIBRATO = INDEX["PITCH EG RATE 1"], INDEX["PITCH EG LEVEL 1"], INDEX["P MODE SENS."]
LFO_SPEED, LFO_DELAY, LFO_PITCH, LFO_LEVEL, LFO_SYNC, LFO_WAVE = (
    INDEX[f"LFO {name}"] for name in ("SPEED", "DELAY", "PM DEPTH", "AM DEPTH", "KEY SYNC", "WAVE")
)

TURN = 1 << 32  # one cycle of the LFO
NEVER = 1 << 30  # a block
RELEASE = 3  # the envelope stage that note-off starts
ATTACK_FLOOR = 1716 << 16  # a rising envelope skips the inaudible levels below this


class Course(NamedTuple):
    """How a voice moves through a note. In a batch, each has a first axis for the voice."""

    levels: Curve  # [slot, block]
    bends: Curve  # [block]
    tremolo: Curve  # [block]
    pitches: Curve  # [slot, 2]: the pitch, and whether it follows a bend


def course(blocks: int, *voices: int) -> Course:
    return Course(*(np.zeros((*voices, *shape), np.int32) for shape in ((6, blocks), (blocks,), (blocks,), (6, 2))))


def played(note: Note, rate: int) -> tuple[int, int, int]:
    return note.key, note.velocity, -(-int(note.hold * rate) // BLOCK)


@helper
def _lfo_shape(wave: int, phase: int, held: int) -> int:
    """0 to ONE, for triangle, saw down, saw up, square, sine, and sample and hold."""
    if wave == 0:
        return min(phase, TURN - 1 - phase) >> 7
    if wave in (1, 2):
        rising = (phase ^ TURN // 2) >> 8
        return ONE - 1 - rising if wave == 1 else rising
    if wave == 3:
        return ONE if phase < TURN // 2 else 0
    if wave == 4:
        return int(ONE / 2 * (1 + math.sin(2 * math.pi / TURN * phase)))
    return ((held ^ 128) + 1) << 16


@helper
def _blocks_for(distance: int, step: int) -> int:
    return max(math.ceil(np.float64(distance) / step), 1)


@helper
def _lfo(patch: Values, rate: int, blocks: Curve, vibrato: Curve, tremolo: Curve) -> None:
    """Fill in the pitch offset, and the depth of the dip in level."""
    pitch_depth = (patch[LFO_PITCH] * 165 >> 6) * tables.VIBRATO_SENSITIVITY[patch[VIBRATO]]
    level_depth = patch[LFO_LEVEL] * 165 >> 6
    if not (pitch_depth or level_depth):
        vibrato[:] = tremolo[:] = 0
        return
    step = int(tables.LFO_HERTZ[patch[LFO_SPEED]] * int(4437500000 * BLOCK / rate))
    start = TURN // 2 - 1 if patch[LFO_SYNC] else 0

    # The delay counts through one turn: the first half is a wait, and the second a fade-in.
    haste = 99 - patch[LFO_DELAY]
    pace = (16 + haste % 16) << (1 + haste // 16)
    unit = int(BLOCK * 25190424 / rate + 0.5)
    wait_step, fade_step = unit * pace, unit * max(pace // 128, 1) * 128
    waits = _blocks_for(TURN // 2, wait_step)

    held = turns = 0
    for index in range(len(blocks)):
        gone = blocks[index] + 1
        phase = start + step * gone
        while turns < phase >> 32:
            held, turns = (held * 179 + 17) % 256, turns + 1
        delay = min(gone, waits) * wait_step + max(gone - waits, 0) * fade_step if patch[LFO_DELAY] else TURN
        fade = min(max(delay - TURN // 2, 0) >> 7, ONE)
        shape = _lfo_shape(patch[LFO_WAVE], phase & TURN - 1, held)
        vibrato[index] = pitch_depth * fade * (shape - ONE // 2) >> 39
        tremolo[index] = (level_depth * fade >> 8) * (ONE - shape) >> 24


@helper
def _move(curve: Curve, blocks: Curve, at: Pen, goal: int, step: int, end: int) -> Pen:
    """Draw a line towards the goal, by `step` a block, up to the block `end`."""
    index, start, level = at
    low, high, slope = (level, goal, step) if goal > level else (goal, level, -step)
    while index < len(blocks) and blocks[index] < end:
        curve[index] = min(max(level + slope * (blocks[index] - start + 1), low), high)
        index += 1
    return index, end, min(max(level + slope * (end - start), low), high)


@helper
def _pitch_envelope(patch: Values, release: int, rate: int, blocks: Curve, pitch: Curve) -> None:
    unit = int(BLOCK * ONE / (21.3 * rate) + 0.5)
    at = 0, 0, tables.PITCH_LEVELS[patch[PITCH_LEVELS + RELEASE]]
    for stage in range(4):
        goal = tables.PITCH_LEVELS[patch[PITCH_LEVELS + stage]]
        step = unit * tables.PITCH_RATES[patch[PITCH_RATES + stage]]
        end = NEVER if stage == RELEASE else release
        if stage < RELEASE - 1:
            end = min(at[1] + _blocks_for(abs(goal - at[2]), step), end)
        at = _move(pitch, blocks, at, goal, step, end)


@helper
def _operator_pitch(operator: Values, key: int) -> int:
    detune = operator[DETUNE] - 7
    if operator[FIXED]:
        hundredths = operator[COARSE] % 4 * 100 + operator[FINE]  # of a decade above 1 Hz
        return int((4458616 * hundredths >> 3) + 13457 * max(detune, 0))
    pitch = tables.KEY_ZERO_PITCH + ONE // 12 * key
    detuned = int(pitch + pitch * detune * 0.0209 / 7 * math.exp(-0.396 * float(np.float32(pitch)) / ONE))
    return int(detuned + tables.COARSE_PITCH[operator[COARSE]] + tables.FINE_PITCH[operator[FINE]])


@helper
def _output_level(operator: Values, key: int, velocity: int) -> int:
    """In 256ths of a doubling, after keyboard and velocity scaling."""
    distance = key - operator[BREAK_POINT] - 17
    groups = (abs(distance) + 1) // 3
    depth = operator[RIGHT_DEPTH if distance >= 0 else LEFT_DEPTH] * 329
    curve = operator[RIGHT_CURVE if distance >= 0 else LEFT_CURVE]  # -linear, -exponential, +exponential, +linear
    scaling = depth * tables.EXPONENTIAL_SCALING[min(groups, 32)] >> 15 if curve in (1, 2) else depth * groups >> 12
    steps = min(tables.LEVEL_STEPS[operator[OUTPUT]] + (scaling if curve >= 2 else -scaling), 127)
    touch = (operator[KEY_VELOCITY] * tables.VELOCITY_STEPS[velocity // 2] + 7) >> 3
    return int(max(32 * steps + 16 * touch, 0))


@helper
def _envelope(operator: Values, key: int, velocity: int, release: int, rate: int, blocks: Curve, levels: Curve) -> None:
    """Fill in an operator's level, stage by stage."""
    output = _output_level(operator, key, velocity)
    hurry = operator[RATE_SCALING] * min(max(key // 3 - 7, 0), 31) >> 3
    per_sample = int(44100 / rate * ONE)
    at = 0, 0, 0
    for stage in range(4):
        end, level = NEVER if stage == RELEASE else release, at[2]
        setting = operator[LEVELS + stage]
        goal = max(tables.LEVEL_STEPS[setting] // 2 * 64 + output - 4256, 16) << 16
        speed = min((operator[RATES + stage] * 41 >> 6) + hurry, 63)
        step = ((4 + speed % 4) << (8 + speed // 4)) * per_sample >> 24

        delayed_attack = stage == 0 and setting == 0
        pause = 0
        if goal == level or delayed_attack:
            pause_rate = min(operator[RATES + stage] + hurry, 99)
            pause = tables.PAUSE_SAMPLES[pause_rate] // (20 if delayed_attack and pause_rate < 77 else 1)
            pause = pause * per_sample >> 24

        if pause:
            at = _move(levels, blocks, at, level, 0, min(at[1] + (pause - 1) // BLOCK, end))
        elif goal <= level:
            at = _move(levels, blocks, at, goal, step, min(at[1] + _blocks_for(level - goal, step), end))
        while not pause and at[2] < goal and at[1] < end:  # a rise slows down with each doubling
            level = min(max(at[2], ATTACK_FLOOR), goal)
            haste = (17 * ONE - level) >> 24
            length = _blocks_for(min(goal, (17 - haste) * ONE + 1) - level, haste * step)
            at = _move(levels, blocks, (at[0], at[1], level), goal, haste * step, min(at[1] + length, end))
        if stage >= RELEASE - 1:  # the third stage rests until note-off, and the fourth for ever
            at = _move(levels, blocks, at, at[2], 0, end)


@helper
def _apply_tremolo(operator: Values, tremolo: Curve, levels: Curve) -> None:
    """Dexed's curve takes a little off a sensitive operator even while the LFO rests."""
    sensitivity = tables.TREMOLO_SENSITIVITY[operator[TREMOLO]]
    if sensitivity:
        dip, share = -1, 0
        for block in range(len(levels)):
            if tremolo[block] != dip:
                dip = tremolo[block]
                share = int(math.exp((dip * sensitivity >> 24) * (0.07 / 262144) + 12.2))
            levels[block] -= levels[block] * share >> 24


@kernel
def trace(patch: Values, note: tuple[int, int, int], rate: int, blocks: Curve, course: Course) -> None:
    """Fill in how one voice moves, given its key, its velocity and the block of its release."""
    key, velocity, release = note
    key = min(max(key + patch[TRANSPOSE] - 24, 0), 127)
    vibrato = course.levels[0]  # until that has its own use
    _lfo(patch, rate, blocks, vibrato, course.tremolo)
    _pitch_envelope(patch, release, rate, blocks, course.bends)
    for index in range(len(blocks)):
        course.bends[index] += vibrato[index]
    for slot in range(6):
        operator = patch[OPERATOR_STARTS[OPERATORS[patch[ALGORITHM], slot]] :]
        _envelope(operator, key, velocity, release, rate, blocks, course.levels[slot])
        _apply_tremolo(operator, course.tremolo, course.levels[slot])
        course.pitches[slot, 0], course.pitches[slot, 1] = _operator_pitch(operator, key), 1 - operator[FIXED]
