"""Musical time."""

import math
import re
from dataclasses import dataclass

from evo.errors import UserError

QUARTER = 24  # ticks: the coarsest grid that holds both thirty-seconds and triplets
WHOLE, DOTTED_QUARTER, EIGHTH, SIXTEENTH = QUARTER * 4, QUARTER * 3 // 2, QUARTER // 2, QUARTER // 4
MOST_BARS = 16
LONGEST_BAR = 4 * WHOLE


@dataclass(frozen=True)
class Metre:
    count: int = 4
    unit: int = 4

    def __str__(self) -> str:
        return f"{self.count}/{self.unit}"

    @property
    def ticks(self) -> int:
        return WHOLE * self.count // self.unit

    def bars_for(self, ticks: int) -> int:
        """The fewest that hold so many."""
        return math.ceil(ticks / self.ticks)

    @property
    def playable(self) -> bool:
        """Whether a bar divides into beats, as a loop's must."""
        return self.ticks % EIGHTH == 0 and QUARTER <= self.ticks <= LONGEST_BAR

    @property
    def beats(self) -> tuple[int, ...]:
        """The length of each: quarters, but dotted in 6/8 and its kin, and 2 + 2 + 3 eighths in 7/8."""
        eighths = self.ticks // EIGHTH
        if self.unit >= 8 and eighths % 3 == 0:
            return (DOTTED_QUARTER,) * (eighths // 3)
        return (QUARTER,) * (eighths // 2 - eighths % 2) + (DOTTED_QUARTER,) * (eighths % 2)


def parse_metre(text: str) -> Metre:
    if spelt := re.fullmatch(r"(\d{1,2})\s*/\s*(1|2|4|8|16)", text.strip()):
        metre = Metre(int(spelt[1]), int(spelt[2]))
        if metre.playable:
            return metre
    raise UserError(f"{text!r} is not a metre of 2 to 32 whole eighths. Write one such as 4/4, 3/4, 6/8 or 7/8.")
