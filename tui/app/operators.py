"""A DX7 voice's operators, with the sound flowing from left to right."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from rich.style import Style

from evo.synths.dx7.voice import INDEX
from tui.app.canvas import Canvas, Line, text
from tui.app.colours import DIM, GROUND, INK, MATCH

_LEFT, _RIGHT, _UP, _DOWN = 1, 2, 4, 8
_JOINTS = " ╴╶─╵┘└┴╷┐┌┬│┤├┼"
OUTPUT = -1


@cache
def layout(algorithm: int) -> tuple[dict[int, tuple[int, int]], dict[tuple[int, int], int], int]:
    """Each operator's row and distance from the output; the joints after each place; and who takes feedback."""
    import dexed

    wiring = dexed.algorithms[algorithm]
    places: dict[int, tuple[int, int]] = {}
    joints: dict[tuple[int, int], int] = defaultdict(int)

    def lay(operator: int, row: int, depth: int) -> int:
        """Returns the next free row."""
        places[operator], free = (row, depth), row
        for source in wiring.carriers if operator == OUTPUT else map(int, wiring.mod_matrix[operator].nonzero()[0]):
            if source not in places:
                free = lay(source, free, depth + 1)
            top, bottom = sorted((row, places[source][0]))
            joints[places[source][0], depth + 1] |= _LEFT
            joints[row, depth + 1] |= _RIGHT
            for between in range(top, bottom):
                joints[between, depth + 1] |= _DOWN
                joints[between + 1, depth + 1] |= _UP
        return max(free, row + 1)

    lay(OUTPUT, 0, 0)
    return places, joints, wiring.feedback_edge[1]


def frequency(patch: Sequence[int], operator: int) -> str:
    fixed, coarse, fine = (patch[INDEX[f"OP{operator + 1} {name}"]] for name in ("MODE", "F COARSE", "F FINE"))
    if fixed:
        hertz = 10 ** (coarse % 4 + fine / 100)
        return f"{hertz / 1000:.1f}k" if hertz >= 100 else f"{hertz:.0f}Hz"
    return f"{(coarse or 0.5) * (1 + fine / 100):.2f}"[:4]


class OperatorsView(Canvas):
    def draw(self, width: int, height: int, content: Sequence[int]) -> Iterator[Line]:
        if not content:
            return
        places, joints, fed_back = layout(content[INDEX["ALGORITHM"]])
        operators = {place: operator for operator, place in places.items()}
        deepest, roomy = max(depth for _, depth in operators), width >= 56
        for row in range(1 + max(row for row, _ in operators)):
            line = []
            for depth in range(deepest, 0, -1):
                joint = joints.get((row, depth), 0)
                if (operator := operators.get((row, depth))) is None:
                    line.append(text(" " * (6 + 5 * roomy)))
                else:
                    level = content[INDEX[f"OP{operator + 1} OUTPUT LEVEL"]]
                    shade = max(level - 45, 0) * (len(MATCH) - 1) // 54
                    box = f"{operator + 1}{'↺' if operator == fed_back else ' '}{frequency(content, operator):>4}"
                    ink = Style(color=GROUND if shade >= len(MATCH) // 2 else INK, bgcolor=MATCH[shade])
                    line.append(text(f" {box} {level:2} " if roomy else box, ink))
                line.append(
                    text(f"{'─' if joint & _LEFT else ' '}{_JOINTS[joint]}" + (" ─"[bool(joint & _RIGHT)]) * roomy, DIM)
                )
            yield [*line, text("▶" * (row == 0), DIM)]
