"""A loop as a piano roll, and under it the tree that it grew from."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from evo.notes import note_name
from tui.app.canvas import Canvas, Line, pixels, text
from tui.app.colours import ACCENT, AMBER, COOL, DIM, FAINT, GROUND, PANEL, PLAIN, RULE, SKY

if TYPE_CHECKING:
    from bridge.melodies import Score

MARGIN = 4
_PALETTE = GROUND, "#1c1c1c", PANEL, FAINT, "#3a76b8", SKY, AMBER
_EMPTY, _OTHER_BAR, _OCTAVE, _PLAYHEAD, _NOTE, _ONSET, _SOUNDING = range(7)


def column(tick: float, score: "Score", width: int) -> int:
    return int(tick * (width - MARGIN) // score.beats[-1])


class RollView(Canvas):
    def draw(self, width: int, height: int, content: "tuple[Score | None, int | None]") -> Iterator[Line]:
        score, playhead = content
        if not score or not score.notes or height < 3:
            return
        starts = [column(score.beats[-1] * bar / score.bars, score, width) for bar in range(score.bars + 1)]
        names = score.chords or [str(bar + 1) for bar in range(score.bars)]
        style = ACCENT if score.chords else DIM
        yield [text("", width=MARGIN), *map(text, names, [style] * score.bars, np.diff(starts).tolist())]

        pitches, rows = [pitch for *_, pitch in score.notes], 2 * (height - 1)
        span = max(max(pitches) - min(pitches) + 1, 12)
        step = min(rows // span, 2) or rows / span  # rows to a semitone
        top = (max(pitches) + min(pitches) + 1) / 2 + rows / step / 2

        def row(pitch: int) -> int:
            return min(max(int((top - pitch - 1) * step), 0), rows - 1)

        image, thickness = np.zeros((rows, width - MARGIN), np.intp), max(int(step), 1)
        for bar in range(1, score.bars, 2):
            image[:, starts[bar] : starts[bar + 1]] = _OTHER_BAR
        octaves = {row(pitch): note_name(pitch) for pitch in range(0, 128, 12) if top - rows / step <= pitch < top - 1}
        image[list(octaves)] = _OCTAVE
        if playhead is not None:
            image[:, playhead : playhead + 1] = _PLAYHEAD
        for start, length, pitch in score.notes:
            left = column(start, score, width)
            right = max(column(start + length, score, width), left + 1)
            sounding = playhead is not None and left <= playhead < right
            note = image[row(pitch) : row(pitch) + thickness, left:right]
            note[:], note[:, 0] = (_SOUNDING, _SOUNDING) if sounding else (_NOTE, _ONSET)
        for y, line in enumerate(pixels(image, _PALETTE)):
            yield [text(octaves.get(2 * y) or octaves.get(2 * y + 1, ""), DIM, MARGIN), *line]


class TreeView(Canvas):
    """Each branch lies under the beats that it makes."""

    def draw(self, width: int, height: int, content: "Score | None") -> Iterator[Line]:
        level = [content.tree] if content else []
        while content and level:
            line, reached = [text("", width=MARGIN)], 0
            for branch in level:
                left, right = (column(content.beats[beat], content, width) for beat in (branch.first, branch.end))
                word = branch.word.strip("[]").replace(" ", "") or "-"
                word *= word != "join" or right - left > 5
                word = word[: max(right - left - 1, 1)][: right - left]
                style = PLAIN if not branch.halves and word != "=" else DIM if word in "join=" else COOL
                line += [
                    text(" " * (left - reached)),
                    text(word, style),
                    text(("─" * (right - left - len(word)))[:-1], RULE),
                ]
                reached = max(right - 1, left + len(word))
            yield line
            level = [half for branch in level for half in branch.halves]
