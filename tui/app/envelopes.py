"""A sketch of each operator's envelope."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from evo.synths.dx7.voice import INDEX
from tui.app.canvas import Canvas, Line, bars, text
from tui.app.colours import COOL, DIM

ACROSS = 3
HELD = 0.7  # of the width


def _sketch(patch: Sequence[int], operator: int, width: int) -> NDArray[np.float64]:
    """Slower stages are wider, but not to scale."""
    rates, levels = (np.array(patch[INDEX[f"OP{operator} EG {kind} 1"] :][:4]) for kind in ("RATE", "LEVEL"))
    points = np.array([levels[3], *levels])
    spans = abs(np.diff(points)) / 99 * (1 - rates / 100) ** 2 + 1e-3
    held = np.cumsum([0, *spans[:3]]) * HELD / max(spans[:3].sum(), HELD)
    times = [*held, HELD, HELD + spans[3]]
    shape: NDArray[np.float64] = np.interp(np.linspace(0.02, 1, width), times, [*points[:4], points[3], points[4]])
    return shape * patch[INDEX[f"OP{operator} OUTPUT LEVEL"]] / 99**2


class EnvelopesView(Canvas):
    def draw(self, width: int, height: int, content: Sequence[int]) -> Iterator[Line]:
        each, rows = width // ACROSS, height // 2 - 2
        for first in (1, 1 + ACROSS) if content and rows > 0 and each > 4 else ():
            operators = range(first, first + ACROSS)
            yield [text(f"OP{operator}", DIM, each) for operator in operators]
            for row in zip(*(bars(_sketch(content, operator, each - 3), rows) for operator in operators), strict=True):
                yield [text(part, COOL, each) for part in row]
            yield []
