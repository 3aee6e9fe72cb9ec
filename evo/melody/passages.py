"""Cutting tunes into stretches as long as a loop, and measuring those."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evo.jit import kernel
from evo.melody.features import RECORD, Surprises
from evo.melody.line import LINE, Line, Pulse, line_of, pulse_of, tonic_near
from evo.melody.measuring import measure
from evo.melody.metre import Metre
from evo.melody.tune import Section, Tune

STRETCHES = 8  # from each tune, at most


@dataclass(frozen=True)
class Passage:
    """A tune's longest part in one metre, from its first full bar."""

    line: Line
    metre: Metre
    bars: int
    minor: bool


def passage_of(tune: Tune, tonic: int | None = None) -> Passage:
    line = line_of(tune.notes, tune.key, tonic or tonic_near(tune.key, tune.notes["pitch"].mean()))
    onsets = line["onset"]
    whole = Section(0, Metre().bars_for(tune.sections[-1].end), Metre())
    spans = {section: slice(*onsets.searchsorted([section.start, section.end])) for section in tune.sections}
    playable = [section for section, span in spans.items() if section.metre.playable and span.stop > span.start]
    section = max(playable, key=lambda section: spans[section].stop - spans[section].start, default=whole)
    line = line[spans.get(section, slice(None))]
    bar = section.metre.ticks
    line["onset"] -= section.start
    first, last = line["onset"][0] // bar, line["onset"][-1] // bar
    first += bool(2 * (line["onset"][0] % bar) >= bar and last > first)  # a pickup
    line["onset"] -= first * bar
    return Passage(line[line["onset"] >= 0], section.metre, int(section.bars - first), tune.key.minor)


@kernel
def _measure_stretches(
    line: Line, period: int, pulse: Pulse, bars: int, surprises: Surprises, out: NDArray[Any]
) -> None:
    """A line of `period` ticks goes round again if it is too short. A stretch with no notes stays all zeros."""
    size = bars * pulse.bar
    cut = np.empty(size, LINE)
    index = 0
    for stretch in range(len(out)):
        count = 0
        while True:
            note = line[index % len(line)]
            onset = note.onset + index // len(line) * period - stretch * size
            if onset >= size:
                break
            cut[count] = note
            cut[count].onset, cut[count].length = onset, min(note.length, size - onset, period - note.onset)
            count, index = count + 1, index + 1
        if count:
            measure(cut[:count], pulse, bars, surprises, out[stretch])


def stretches(passage: Passage, bars: int, surprises: Surprises) -> NDArray[Any]:
    """A RECORD for each of its first stretches of so many bars, less those that are largely rests if others are not."""
    records = np.zeros(min(max(passage.bars // bars, 1), STRETCHES), RECORD)
    period = passage.bars * passage.metre.ticks
    _measure_stretches(passage.line, period, pulse_of(passage.metre), bars, surprises, records)
    sung = (records["density"] > 0) & (records["empty_bars"] <= 0.25)
    return records[sung] if sung.any() else records[[records["density"].argmax()]]
