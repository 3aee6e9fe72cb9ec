"""Kinds of value that several commands take."""

from argparse import Action, ArgumentTypeError
from collections.abc import Callable, Mapping
from typing import Any

from evo.studio import options
from evo.studio.options import Parse
from evo.values import BadValueError


def typed(parse: Parse) -> Parse:
    """argparse shows the reason only of its own kind of error."""

    def value(text: str) -> Any:
        try:
            return parse(text)
        except BadValueError as error:
            raise ArgumentTypeError(error) from None

    return value


def number(kind: Callable[[str], float], *bounds: float) -> Callable[[str], float]:
    return typed(options.number(kind, *bounds))


note = typed(options.note)
path = options.path


def adding(kinds: Mapping[str, Parse], add_argument: Callable[..., Action]) -> Callable[..., None]:
    """`add_argument`, for options whose kinds are in a job's table."""

    def add(*flags: str, **details: Any) -> None:
        action = add_argument(*flags, **details)
        if action.dest in kinds and not action.choices:
            action.type = typed(kinds[action.dest])

    return add
