"""The 32 algorithms as arrays, so that voices with different algorithms can run side by side.

Operators take slots in the order in which they are computed: the one that receives feedback first, and then from
operator 6 down, which puts every modulator before what it modulates.
"""

import dexed
import numpy as np

OUTPUT = 6  # the slot after the last operator

OPERATORS = np.zeros((32, 6), np.int64)
"""[algorithm, slot]: the operator, from 0."""

ROUTES = np.zeros((32, OUTPUT + 1, 6), np.float32)
"""[algorithm, slot, source slot]: 1 where the source feeds the slot."""

LOOP_END = np.zeros(32, np.int64)
"""The slot that feeds back into slot 0. It is slot 0 itself, except in algorithms 4 and 6."""

CARRIERS = np.zeros((32, 6), np.bool_)
"""[algorithm, operator]: whether it is heard directly."""

for _number, _algorithm in ((number, dexed.algorithms[number]) for number in range(32)):
    _source, _sink = _algorithm.feedback_edge
    _order = [_sink, *(operator for operator in range(5, -1, -1) if operator != _sink)]
    OPERATORS[_number] = _order
    CARRIERS[_number, list(_algorithm.carriers)] = True
    ROUTES[_number] = np.vstack([_algorithm.mod_matrix[_order], CARRIERS[_number]])[:, _order]
    LOOP_END[_number] = _order.index(_source)

FEEDBACK_GAINS = np.zeros((32, 8, 3), np.float32)
"""[algorithm, feedback, source slot]: by how much each of the last two samples moves slot 0's phase."""

_weakened = (LOOP_END > 0) | (np.arange(32) == 31)  # Mark I quarters the feedback of 4, 6 and 32
FEEDBACK_GAINS[np.arange(32), 1:, LOOP_END] = 2.0 ** (np.arange(1, 8) - 8 - 2 * _weakened[:, None])

DEPTHS = np.zeros((32, OUTPUT + 1), np.int64)
"""[algorithm, slot]: how many operators its sound passes through on its way out, itself included."""

for _slot in reversed(range(6)):
    DEPTHS[:, _slot] = 1 + (DEPTHS * ROUTES[:, :, _slot]).max(axis=1)
