"""A sound's spectrogram, over its envelope."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.pictures import Picture
from tui.app.canvas import Canvas, Line, bars, fitted, pixels, resized, spread, text
from tui.app.colours import ACCENT, BOLD, COOL, DIM, HEAT


class Sound(NamedTuple):
    letter: str
    name: str
    facts: str
    picture: Picture | None
    heard: bool


class PictureView(Canvas):
    _picture: tuple[object, list[Line]] = (None, [])

    def draw(self, width: int, height: int, content: Sound) -> Iterator[Line]:
        title = [
            text(f"{content.letter} ", ACCENT if content.heard else DIM),
            text(fitted(content.name, width - len(content.facts) - 3), BOLD),
        ]
        yield spread(title, [text(f" {content.facts}", DIM)], width)
        envelope = max(height // 6, 1)
        if (picture := content.picture) and (rows := height - 1 - envelope) > 0:
            if self._picture[0] != (picture, width, height):  # a new title comes before its picture does
                image = resized(resized(picture.spectrogram, width, 1), 2 * rows)[::-1]
                lines = list(pixels((image**1.5 * (len(HEAT) - 1)).round().astype(int), HEAT))
                lines += [[text(row, COOL)] for row in bars(resized(picture.envelope, width), envelope)]
                self._picture = (picture, width, height), lines
            yield from self._picture[1]
