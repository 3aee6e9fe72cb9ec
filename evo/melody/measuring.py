"""Kernels that measure a line's features."""

import math

import numpy as np

from evo.jit import helper, kernel
from evo.melody.features import Record, Surprises
from evo.melody.idiom import HEADINGS, LEAP, ONSET_BITS, PATTERN_OF_BITS, THIRD
from evo.melody.line import BEAT, DOWNBEAT, FINER, OFFBEAT, STRONG, TONIC, Line, Pulse
from evo.melody.metre import DOTTED_QUARTER, EIGHTH, QUARTER, SIXTEENTH
from evo.melody.repetition import measure_repetition
from evo.search.individuals import Floats

_TRIAD = 0b10101  # a bit for each degree


@helper
def _ones(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@kernel
def _measure_rhythm(line: Line, pulse: Pulse, bars: int, surprises: Floats, out: Record) -> None:
    count, beats, end = len(line), len(pulse.roles), bars * pulse.bar
    each = 1 / count
    bits, in_bars = np.zeros(bars * beats, np.int64), np.zeros(bars, np.int64)
    values = np.zeros(64, np.int64)
    before = longest = sounding = 0
    for index in range(count):
        note = line[index]
        bar, tick = note.onset // pulse.bar, note.onset % pulse.bar
        beat, weight = pulse.beat_at[tick], pulse.weight_at[tick]
        gap = (line[index + 1].onset if index + 1 < count else end) - note.onset
        bits[bar * beats + beat] |= ONSET_BITS[tick - pulse.starts[beat]]
        in_bars[bar] += 1
        out.downbeats += (weight == DOWNBEAT) / bars
        out.beats += (weight <= BEAT) / len(bits)
        out.offbeats += each * (weight == OFFBEAT)
        out.finer += each * (weight == FINER)
        out.triplets += each * (tick % SIXTEENTH != 0 and tick % THIRD == 0)
        out.syncopation += each * (weight > BEAT and tick + gap > pulse.starts[beat + 1])
        out.sixteenths += each * (gap <= SIXTEENTH)
        out.eighths += each * (gap == EIGHTH)
        out.quarters += each * (gap == QUARTER)
        out.dotted += each * (gap == 3 * SIXTEENTH or gap == DOTTED_QUARTER)
        out.rests += each * (note.length < gap)
        if index:
            out.even_pace += each * (gap == before)
            out.pace_changes += each * abs(gap - before) / (gap + before)
        values[min(gap // 2, 63)] += 1
        before, longest, sounding = gap, max(longest, note.length), sounding + note.length
    out.density = count * QUARTER / end
    for uses in values:
        if uses:
            out.note_values -= uses * each * math.log2(uses * each)
    out.longest = math.log2(longest / QUARTER)
    out.silence = 1 - sounding / end
    for notes in in_bars:
        out.empty_bars += (notes == 0) / bars
        out.unevenness += abs(notes - count / bars) * each
    for beat in range(1, len(bits)):
        place = beat % beats
        dotted = (pulse.starts[place + 1] - pulse.starts[place]) // DOTTED_QUARTER
        first, second = PATTERN_OF_BITS[bits[beat - 1]], PATTERN_OF_BITS[bits[beat]]
        out.rhythm_surprise += surprises[dotted, pulse.roles[place], first, second] / len(bits)
    last = line[count - 1]
    out.entry = math.log2(1 + line[0].onset / EIGHTH)
    out.last_length = math.log2(last.length / QUARTER)
    out.last_gap = math.log2(before / QUARTER)
    out.last_weight = pulse.weight_at[last.onset % pulse.bar]
    out.last_bar = in_bars[bars - 1] * bars * each


@kernel
def _measure_intervals(line: Line, surprises: Surprises, out: Record) -> None:
    each = 1 / max(len(line) - 1, 1)
    step_before = earlier = LEAP
    before = heading = run = moves = wide = quick = 0
    for index in range(1, len(line)):
        interval = line[index].pitch - line[index - 1].pitch
        size, direction = abs(interval), (interval > 0) - (interval < 0)
        step = min(max(line[index].degree - line[index - 1].degree, -LEAP), LEAP) + LEAP
        out.unisons += each * (size == 0)
        out.semitones += each * (size == 1)
        out.tones += each * (size == 2)
        out.thirds += each * (3 <= size <= 4)
        out.fourths += each * (size == 5 or size == 7)
        out.tritones += each * (size == 6 or size == 11)
        out.leaps += each * (size > 7)
        out.mean_interval += each * size
        out.widest = max(out.widest, size)
        out.step_surprise += each * surprises.step[line[index - 1].degree % 7, step]
        if index > 1:
            out.turn_surprise += each * surprises.turn[HEADINGS[earlier], step_before, step]
            out.returns += each * (size > 0 and interval == -before)
            out.runs += each * (interval * before > 0 and max(size, abs(before)) <= 2)
            wide += abs(before) >= 5
            out.recoveries += abs(before) >= 5 and interval * before < 0
        if line[index].onset - line[index - 1].onset <= EIGHTH:
            quick += 1
            out.quick_leaps += size
        if direction:
            moves += 1
            out.rising += direction > 0
            out.turns += direction == -heading
            heading = direction
        run = run + 1 if interval * before > 0 else abs(direction)
        out.longest_run = max(out.longest_run, run)
        before, step_before, earlier = interval, step, step_before
    out.rising = (out.rising + 0.5) / (moves + 1)
    out.turns /= max(moves - 1, 1)
    out.recoveries = (out.recoveries + 0.35) / (wide + 0.5)
    out.quick_leaps = (out.quick_leaps + out.mean_interval) / (quick + 1)
    out.last_interval, out.last_leap = min(max(before, -3), 3), abs(before)


@helper
def _close(line: Line, pulse: Pulse, bar: int, bars: int) -> tuple[int, int]:
    """Of the notes that last into a bar, counted from 1, the one with the most time before the next; and that time."""
    close, most, following = 0, 1, bars * pulse.bar
    for index in range(len(line) - 1, -1, -1):
        onset = line[index].onset
        if onset < bar * pulse.bar and following - onset > most:
            close, most = index, following - onset
        if onset <= (bar - 1) * pulse.bar:
            break
        following = onset
    return close, most


@kernel
def _measure_pitches(line: Line, pulse: Pulse, bars: int, surprises: Floats, out: Record) -> None:
    count, first, last = len(line), line[0], line[len(line) - 1]
    each = 1 / count
    uses, held = np.zeros(128, np.int64), np.zeros((2 * bars, 7), np.int64)
    low, high, mean, classes, sounding = 127, 0, 0.0, 0, 0
    for index in range(count):
        note = line[index]
        if note.pitch > high:
            high, out.peak_place = note.pitch, note.onset / (bars * pulse.bar)
        low, mean, sounding = min(low, note.pitch), mean + each * note.pitch, sounding + note.length
        out.pitches += uses[note.pitch] == 0
        uses[note.pitch] += 1
        classes |= 1 << note.pitch % 12
        held[2 * note.onset // pulse.bar, note.degree % 7] += note.length
        weight = min(max(pulse.weight_at[note.onset % pulse.bar], STRONG), BEAT + 1) - STRONG
        out.tone_surprise += each * surprises[weight, note.degree % 7]
        out.centre += each * (note.degree - TONIC)
        out.triad += note.length * (_TRIAD >> note.degree % 7 & 1)
        out.ends_on_commonest += each * (note.degree % 7 == last.degree % 7)
        out.commonest = max(out.commonest, each * uses[note.pitch])
    for index in range(count):
        height, place = line[index].pitch - mean, (2 * index + 1) * each - 1
        out.spread += each * height * height
        out.contour += each * height * place * 3**0.5
        out.arch += each * height * (1 - 3 * place * place) * 5**0.5 / 2
    for half in range(2 * bars):  # how much of each half bar one triad accounts for
        best = 0
        for root in range(7):
            best = max(best, held[half, root] + held[half, (root + 2) % 7] + held[half, (root + 4) % 7])
        out.harmony += best / sounding
    out.spread = math.sqrt(out.spread)
    out.contour /= out.spread + 1e-9
    out.arch /= out.spread + 1e-9
    out.wander = out.spread / (out.mean_interval + 0.5)
    out.range, out.classes, out.peak_share = high - low, _ones(classes), each * uses[high]
    out.first_height, out.last_height = first.pitch - mean, last.pitch - mean
    out.triad /= sounding
    out.starts_home, out.ends_home = _TRIAD >> first.degree % 7 & 1, _TRIAD >> last.degree % 7 & 1
    out.ends_on_tonic = last.degree % 7 == 0
    (half, half_time), (close, time) = _close(line, pulse, (bars + 1) // 2, bars), _close(line, pulse, bars, bars)
    out.half_close_length, out.close_length = math.log2(half_time / QUARTER), math.log2(time / QUARTER)
    out.half_close_height, out.close_height = line[half].pitch - mean, line[close].pitch - mean
    out.half_closes_on_tonic, out.closes_on_tonic = line[half].degree % 7 == 0, line[close].degree % 7 == 0


@kernel
def measure(line: Line, pulse: Pulse, bars: int, surprises: Surprises, out: Record) -> None:
    """Fill in a RECORD of zeros, for a line of at least one note that ends within its bars."""
    _measure_rhythm(line, pulse, bars, surprises.rhythm, out)
    _measure_intervals(line, surprises, out)
    _measure_pitches(line, pulse, bars, surprises.tone, out)
    measure_repetition(line, pulse.bar, bars, out)
