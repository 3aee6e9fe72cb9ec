"""Finding the port that a user means."""

import re
from collections.abc import Sequence

from evo.errors import UserError

# What each system adds to a name, and may change: ALSA's address, Windows's index, JACK's count of namesakes.
# Any other number is part of the name: "IAC Driver Bus 2" is no stand-in for "IAC Driver Bus 1".
_CHANGEABLE = {"alsa": r" \d+:\d+$", "winmm": r" \d+$|\b\d+- ", "jack": r"-\d\d(?=:)"}


def stem(name: str, api: str) -> str:
    return (re.sub(_CHANGEABLE[api], "", name) if api in _CHANGEABLE else name).casefold()


def find(wanted: str, names: Sequence[str], api: str, *, whole: bool = False) -> str | None:
    """The name itself, or the one that differs only in what may change, or unless `whole`, the one that holds it."""
    spellings = {wanted.casefold(), stem(wanted, api)}
    part = re.compile(re.escape(wanted.casefold()) + r"(?!(?<=\d)\d)")  # "Bus 1" is no part of "Bus 10"
    for matches in (
        [name for name in names if name == wanted],
        [name for name in names if stem(name, api) == wanted.casefold()],
        [name for name in names if stem(name, api) in spellings],
        [name for name in names if not whole and part.search(stem(name, api))],
    ):
        if len(matches) > 1:
            raise UserError(f"MIDI port {wanted!r} could be any of: {', '.join(matches)}. Give more of its name.")
        if matches:
            return matches[0]
    return None
