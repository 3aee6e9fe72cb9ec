"""Names for MIDI notes. Middle C, which is 60, is C4."""

import re

NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
ROOT = "[A-G][#b]?"  # a pattern for a note with no octave
_ACCIDENTALS = {"": 0, "#": 1, "♯": 1, "b": -1, "♭": -1}


def note_name(key: int) -> str:
    return f"{NAMES[key % 12]}{key // 12 - 1}"


def note_hertz(key: int) -> float:
    return float(440 * 2 ** ((key - 69) / 12))


def pitch_class(root: str) -> int:
    return (NAMES.index(root[0]) + _ACCIDENTALS[root[1:]]) % 12


def parse_note(text: str) -> int:
    """From a number or a name, such as "61", "C#4" or "db4"."""
    if spelt := re.fullmatch(r"([A-Ga-g])([#♯b♭]?)(-?\d)", text.strip()):
        key = NAMES.index(spelt[1].upper()) + _ACCIDENTALS[spelt[2]] + 12 * (int(spelt[3]) + 1)
    else:
        key = int(text)
    if not 0 <= key <= 127:
        raise ValueError(f"{text} is not between 0 and 127")
    return key
