"""Counting events, and the two things that fitness asks of the counts: their Zipf slope, and how like a target's."""

import math

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.melody.thesis.metrics import ALL, Events, list_events
from evo.melody.thesis.settings import DEEPEST
from evo.melody.tune import Notes
from evo.search.individuals import Floats, Indices

Table = NDArray[np.int64]
"""A hash table with a power of two of rows, each an EVENT and its COUNT. A row is free if its count is 0."""
EVENT, COUNT = range(2)

MOST_NOTES = 2**DEEPEST  # in a melody whose slopes are measured
_LOG = np.log(np.arange(MOST_NOTES + 1).clip(1))


@helper
def _rows_for(events: int) -> int:
    rows = 1024  # nearly empty, so that the first place tried is mostly the right one
    while rows < 2 * events:
        rows *= 2
    return rows


@helper
def _place(table: Table, event: int) -> int:
    """The row that has an event, or else the free one where it would go."""
    place = (event * 0x1E3779B97F4A7C15 >> 40) & (len(table) - 1)
    while (table[place, COUNT] != 0) & (table[place, EVENT] != event):
        place = (place + 1) & (len(table) - 1)
    return place


@kernel
def _tally(events: Events, counts: Events, table: Table) -> int:
    """Move the different events to the front, write their counts, and return how many. The table is left free."""
    kinds = 0
    for i in range(len(events)):
        place = _place(table, events[i])
        counts[kinds] = place  # until the count is known
        kinds += table[place, COUNT] == 0
        table[place, EVENT] = events[i]
        table[place, COUNT] += 1
    for kind in range(kinds):
        place = counts[kind]
        events[kind], counts[kind] = table[place, EVENT], table[place, COUNT]
        table[place, COUNT] = 0
    return kinds


@helper
def _workspace(notes: int) -> tuple[Events, Events, Events, Table]:
    events, table = np.empty((ALL, notes), np.int64), np.zeros((_rows_for(notes), 2), np.int64)
    return events, np.empty(ALL, np.int64), np.empty(notes, np.int64), table


@kernel
def count_events(notes: Notes) -> Events:
    """Rows of metric, event and count, for one melody of any length."""
    events, sizes, counts, table = _workspace(len(notes))
    list_events(notes, events, sizes)
    rows, row = np.empty((events.size, 3), np.int64), 0
    for metric in range(ALL):
        for kind in range(_tally(events[metric, : sizes[metric]], counts, table)):
            rows[row, 0], rows[row, 1], rows[row, 2] = metric, events[metric, kind], counts[kind]
            row += 1
    return rows[:row].copy()


@kernel
def zipf(counts: Events) -> float:
    """The slope of a least-squares line through log count against log rank. Sorts the counts."""
    kinds = len(counts)
    for i in range(1, kinds):  # by insertion, since they are few and mostly 1
        count, rank = counts[i], i
        while rank and counts[rank - 1] < count:
            counts[rank] = counts[rank - 1]
            rank -= 1
        counts[rank] = count
    if kinds < 2 or counts[0] == counts[kinds - 1]:
        return 0.0
    x = y = xx = xy = 0.0
    for i in range(kinds):
        across, up = _LOG[i + 1], _LOG[counts[i]]
        x, y, xx, xy = x + across, y + up, xx + across * across, xy + across * up
    return (xy - x * y / kinds) / (xx - x * x / kinds)


@kernel
def slopes(notes: Notes, spans: Indices, metrics: Indices) -> Floats:
    """[span, metric]: the Zipf slopes of spans of up to MOST_NOTES."""
    events, sizes, counts, table = _workspace(MOST_NOTES)
    found = np.empty((len(spans), len(metrics)))
    for span in range(len(spans)):
        list_events(notes[spans[span, 0] : spans[span, 1]], events, sizes)
        for column, metric in enumerate(metrics):
            kinds = _tally(events[metric, : sizes[metric]], counts, table)
            found[span, column] = zipf(counts[:kinds])
    return found


@kernel
def table_of(events: Events, counts: Events, rows: int) -> Table:
    table = np.zeros((_rows_for(rows), 2), np.int64)
    for kind in range(len(events)):
        place = _place(table, events[kind])
        table[place, EVENT], table[place, COUNT] = events[kind], counts[kind]
    return table


@kernel
def projections(notes: Notes, spans: Indices, metrics: Indices, targets: Table) -> Floats:
    """[span, metric]: the dot product of a target table's counts with a span's, which are scaled to unit length."""
    events, sizes, counts, table = _workspace(MOST_NOTES)
    found = np.empty((len(spans), len(metrics)))
    for span in range(len(spans)):
        list_events(notes[spans[span, 0] : spans[span, 1]], events, sizes)
        for column, metric in enumerate(metrics):
            target, product, square = targets[column], 0, 0
            for kind in range(_tally(events[metric, : sizes[metric]], counts, table)):
                product += counts[kind] * target[_place(target, events[metric, kind]), COUNT]
                square += counts[kind] * counts[kind]
            found[span, column] = product / math.sqrt(max(square, 1))
    return found
