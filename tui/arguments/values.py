"""Kinds of value that several commands take."""

import math
import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from evo.notes import parse_note
from evo.values import BadValueError, parse_axes, parse_number


def _typed(parse: Callable[..., Any], *how: object) -> Callable[[str], Any]:
    """argparse shows the reason only of its own kind of error."""

    def typed(text: str) -> Any:
        try:
            return parse(text, *how)
        except BadValueError as error:
            raise ArgumentTypeError(error) from None

    return typed


def number(kind: Callable[[str], float], low: float, high: float = math.inf) -> Callable[[str], float]:
    return _typed(parse_number, kind, low, high)


def note(text: str) -> int:
    try:
        return parse_note(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a MIDI note from 0 to 127, or a name such as C4 or F#2") from None


def axes(descriptors: Collection[str]) -> Callable[[str], tuple[str, ...]]:
    return _typed(parse_axes, descriptors)


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))
