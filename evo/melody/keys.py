"""Keys and modes, as musicians spell them."""

import re
import unicodedata
from dataclasses import dataclass

from evo.errors import UserError
from evo.notes import ROOT, pitch_class

# Semitones above the tonic for each of seven degrees, and the sharps that the mode adds to the major key's signature.
# A scale with fewer notes gives two degrees the same one, so that any loop plays in any mode.
MODES = {
    "major": ((0, 2, 4, 5, 7, 9, 11), 0),
    "minor": ((0, 2, 3, 5, 7, 8, 10), -3),
    "dorian": ((0, 2, 3, 5, 7, 9, 10), -2),
    "phrygian": ((0, 1, 3, 5, 7, 8, 10), -4),
    "lydian": ((0, 2, 4, 6, 7, 9, 11), 1),
    "mixolydian": ((0, 2, 4, 5, 7, 9, 10), -1),
    "locrian": ((0, 1, 3, 5, 6, 8, 10), -5),
    "harmonic minor": ((0, 2, 3, 5, 7, 8, 11), -3),
    "melodic minor": ((0, 2, 3, 5, 7, 9, 11), -3),
    "phrygian dominant": ((0, 1, 4, 5, 7, 8, 10), -4),
    "major pentatonic": ((0, 2, 4, 4, 7, 9, 9), 0),
    "minor pentatonic": ((0, 3, 3, 5, 7, 10, 10), -3),
    "major blues": ((0, 2, 3, 4, 7, 9, 9), 0),
    "blues": ((0, 3, 5, 6, 7, 10, 10), -3),
}
_OTHER_NAMES = {
    "": "major",
    "ionian": "major",
    "m": "minor",
    "-": "minor",
    "aeolian": "minor",
    "natural minor": "minor",
    "pentatonic": "major pentatonic",
    "m pentatonic": "minor pentatonic",
    "minor blues": "blues",
}
_FIFTHS = "FCGDAEB"


@dataclass(frozen=True)
class Key:
    root: str = "C"  # as spelt, such as "F#" or "Bb"
    mode: str = "major"

    def __str__(self) -> str:
        return f"{self.root} {self.mode}"

    @property
    def tonic(self) -> int:
        return pitch_class(self.root)

    @property
    def scale(self) -> tuple[int, ...]:
        return MODES[self.mode][0]

    @property
    def classes(self) -> set[int]:
        return {(self.tonic + step) % 12 for step in self.scale}

    @property
    def minor(self) -> bool:
        """Whether its third is."""
        return 4 not in self.scale

    @property
    def sharps(self) -> int:
        """In its signature; flats count as negative. A key that would need more than seven is respelt."""
        sharps = _FIFTHS.index(self.root[0]) - 1 + 7 * (self.root.count("#") - self.root.count("b"))
        sharps += MODES[self.mode][1]
        return sharps if abs(sharps) <= 7 else (sharps + 6) % 12 - 6

    @classmethod
    def signed(cls, sharps: int, minor: bool) -> "Key":
        """The major or minor key with this signature."""
        accidentals, letter = divmod(sharps + 1 + 3 * minor, 7)
        return cls(_FIFTHS[letter] + "#" * accidentals + "b" * -accidentals, "minor" if minor else "major")

    @classmethod
    def on(cls, tonic: int, minor: bool) -> "Key":
        """The major or minor key on a pitch class, in its usual spelling."""
        return cls.signed((7 * (tonic + 3 * minor) + 5) % 12 - 5, minor)


def plain_spelling(text: str) -> str:
    """With the accidentals, dashes and spaces of a word processor or a web page as a keyboard has them."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°"))
    return " ".join(text.translate(str.maketrans("♯♭–—−", "#b---", "\u200b\ufeff\ufe0e\ufe0f")).split())  # noqa: RUF001


def _mode(words: str) -> str | None:
    """Each word may be cut short, down to three letters, and they may come in any order."""
    given = sorted(words.split())
    for name in (*_OTHER_NAMES, *MODES):
        whole = sorted(name.split())
        if len(given) == len(whole) and all(
            word == full or (len(word) >= 3 and full.startswith(word)) for word, full in zip(given, whole, strict=True)
        ):
            return _OTHER_NAMES.get(name, name)
    return None


def parse_key(text: str) -> Key:
    """From "F# dorian", "Bb", "Am", "e flat minor" and the like."""
    plain = re.sub(r"(?i)[ -]?(sharp|flat)\b", lambda word: "#b"[word[1].lower() == "flat"], plain_spelling(text))
    plain = re.sub(r"(?<=\w)[_:-](?=\w)|(?<=#)[_:-](?=\w)", " ", plain)
    for root in (ROOT, "[A-G]"):  # the b of "Ablues" is no flat
        spelt = re.fullmatch(f"(?i)({root}) ?(.*)", plain)
        if spelt and (mode := "major" if spelt[2] == "M" else _mode(spelt[2].lower())):
            return Key(spelt[1].capitalize(), mode)
    raise UserError(f"{text!r} is not a key. Write a note and a mode, as in 'F# dorian'. Modes: {', '.join(MODES)}.")
