"""Kinds of value that several commands take."""

import math
import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection
from pathlib import Path

from evo.notes import parse_note


def number(kind: Callable[[str], float], low: float, high: float = math.inf) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= (value := kind(text)) <= high and value != math.inf:
                return value
        except ValueError:
            pass
        span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise ArgumentTypeError(f"{text!r} is not a {'whole ' * (kind is int)}number {span}")

    return parse


def note(text: str) -> int:
    try:
        return parse_note(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a MIDI note from 0 to 127, or a name such as C4 or F#2") from None


def words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def axes(descriptors: Collection[str]) -> Callable[[str], tuple[str, ...]]:
    def parse(text: str) -> tuple[str, ...]:
        names = tuple(words(text))
        if len(names) != 2 or len(set(names).intersection(descriptors)) != 2:
            raise ArgumentTypeError(f"give two of {', '.join(descriptors)}, with a comma between them")
        return names

    return parse


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))
