"""Values as users type them, on a command line or in a message."""

import math
from collections.abc import Callable, Collection


class BadValueError(ValueError):
    """Whoever asked for the value adds what it was for."""


def parse_number(text: str, kind: Callable[[str], float], low: float, high: float = math.inf) -> float:
    try:
        if low <= (value := kind(text)) <= high and value != math.inf:
            return value
    except ValueError:
        pass
    span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    raise BadValueError(f"{text!r} is not a {'whole ' * (kind is int)}number {span}")


def words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def parse_axes(text: str, descriptors: Collection[str]) -> tuple[str, ...]:
    names = tuple(words(text))
    if len(names) != 2 or len(set(names).intersection(descriptors)) != 2:
        raise BadValueError(f"give two of {', '.join(descriptors)}, with a comma between them")
    return names
