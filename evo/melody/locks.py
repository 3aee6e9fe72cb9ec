"""What of a phrase its variations must keep."""

import re
from dataclasses import dataclass

from evo.errors import UserError
from evo.melody.keys import plain_spelling
from evo.values import words


@dataclass(frozen=True)
class Locks:
    rhythm: bool = False
    pitches: bool = False
    bars: tuple[int, ...] = ()  # from 1

    def __str__(self) -> str:
        return ", ".join(["rhythm"] * self.rhythm + ["pitches"] * self.pitches + list(map(str, self.bars)))


NO_LOCKS = Locks()


def parse_locks(text: str) -> Locks:
    """From "rhythm", "pitches, 1, 3-4" and the like."""
    given = words(re.sub(r"(?i)\bbars?[:=]?", "", plain_spelling(text))) or [text]
    bars: list[int] = []
    for word in given:
        if (span := re.fullmatch(r"(\d\d?)(?:-(\d\d?))?", word)) and 0 < int(span[1]) <= int(span[2] or span[1]):
            bars += range(int(span[1]), int(span[2] or span[1]) + 1)
        elif word not in ("rhythm", "pitch", "pitches"):
            raise UserError(f"{word!r} cannot be locked. Give rhythm, pitches, or bars such as 1,3-4.")
    return Locks("rhythm" in given, "pitch" in given or "pitches" in given, tuple(bars))
