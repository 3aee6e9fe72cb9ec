"""What each option of a job may be, whether it is typed or passed from Python. It imports nothing slow."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from evo.errors import UserError
from evo.melody import settings as melody
from evo.melody.chords import on_one_line, parse_chords
from evo.melody.keys import parse_key, plain_spelling
from evo.melody.metre import MOST_BARS, parse_metre
from evo.notes import parse_note
from evo.sound import settings as sound
from evo.values import BadValueError, parse_axes, parse_number

Options = Mapping[str, Any]
"""Values that have been parsed. One that was not given is None, or is left out."""

Parse = Callable[[str], Any]

AMOUNTS = {"barely": 0.1, "a little": 0.25, "half": 0.5, "mostly": 0.75, "wholly": 1.0}


def given(options: Options, *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def refuse(options: Options, names: Iterable[str], reason: str) -> None:
    """An option that would have no effect is a mistake."""
    for name in given(options, *names):
        raise UserError(f"--{'from' if name == 'phrase' else name.replace('_', '-')} {reason}")


def number(kind: Callable[[str], float], *bounds: float) -> Callable[[str], float]:
    return lambda text: parse_number(text, kind, *bounds)


def note(text: str) -> int:
    try:
        return parse_note(text)
    except ValueError:
        raise BadValueError(f"{text!r} is not a MIDI note from 0 to 127, or a name such as C4 or F#2") from None


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _one_of(choices: Collection[object]) -> Parse:
    def parse(text: str) -> object:
        for choice in choices:
            if str(choice) == text:
                return choice
        raise BadValueError(f"invalid choice: {text!r} (choose from {', '.join(map(str, choices))})")

    return parse


def _several(parse: Parse) -> Parse:
    return lambda text: [parse(part.strip()) for part in text.split(",")]


def _range(text: str) -> tuple[int, int]:
    one = r"\d+|[A-Ga-g][#b]?-?\d"
    if not (spelt := re.fullmatch(rf"({one})(?: ?(?:-|\.\.|,|:|to) ?| )({one})", plain_spelling(text))):
        raise BadValueError(f"{text!r} is not two notes, such as C3-G4 or 48-67")
    low, high = sorted(map(note, spelt.groups()))
    if high - low < 4:
        raise BadValueError(f"{text!r} is too narrow for a melody. Allow at least 4 semitones")
    return low, high


def _share(text: str, low: float) -> float:
    """Up to 1, or 100%."""
    if text.endswith("%"):
        return parse_number(text[:-1], float, 100 * low, 100) / 100
    return parse_number(text, float, low, 1)


_SEARCH: dict[str, Parse] = {
    "out": path,
    "seconds": number(float, 0),
    "evaluations": number(int, 0),
    "seed": number(int, 0),
}
MATCH: dict[str, Parse] = _SEARCH | {
    "note": note,
    "hold": number(float, 0.005, 60),
    "start": number(float, 0),
    "length": number(float, 0.005),
    "also": path,
    "also_notes": _several(note),
    "also_velocities": _several(number(int, 1, 127)),
    "patience": number(int, 1),
    "synth": str,
    "preset": path,
    "method": _one_of(sound.METHODS),
    "space": _one_of(sound.SPACES),
    "loss": _one_of(sound.LOSSES),
    "axes": partial(parse_axes, descriptors=sound.DESCRIPTORS),
    "rate": number(int, 8000, 192000),
    "velocity": number(int, 1, 127),
    "jobs": number(int, 1, 256),
    "cluster": str,
}
MELODY: dict[str, Parse] = _SEARCH | {
    "count": number(int, 1, melody.MOST_LOOPS),
    "style": str,
    "bars": number(int, 1, MOST_BARS),
    "metre": parse_metre,
    "track": str,
    "key": lambda text: str(parse_key(text)),
    "chords": lambda text: on_one_line(text) if parse_chords(text) else "",
    "range": _range,
    "bpm": number(float, 10, 999),
    "swing": lambda text: parse_number(text.removesuffix("%"), float, 50, 80),
    "swing_unit": _one_of((8, 16)),
    "gate": partial(_share, low=0.05),
    "phrase": path,
    "from_key": parse_key,
    "amount": lambda text: AMOUNTS.get(text.lower()) or _share(text, 0),
    "lock": str,
    "like": path,
    "dislike": path,
    "axes": partial(parse_axes, descriptors=melody.DESCRIPTORS),
}
REPEATED = ("also", "lock", "like", "dislike")  # these hold a list of such values
