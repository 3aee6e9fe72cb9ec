"""Finding tracks, devices and parameters by name and range, never by position."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from bridge.daws.device import Control, Place
from evo.errors import UserError
from evo.names import printable
from evo.synths.synth import Parameter


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = ", ".join(printable(name)[:60] for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def pick(wanted: str, places: Sequence[Place], noun: str, owner: str, *, exactly: bool = False) -> Place:
    """The place of that name, or failing that the only one whose name has it as a part."""
    found = [place for place in places if place.name == wanted]
    if not exactly:
        found = (
            found
            or [place for place in places if place.name.casefold() == wanted.casefold()]
            or [place for place in places if wanted.casefold() in place.name.casefold()]
        )
    if len(found) == 1:
        return found[0]
    if not places:
        raise UserError(f"{owner} has no {noun}s. Add one.")
    names, asked = listed([place.name for place in found or places], 12), printable(wanted)
    if not wanted:
        raise UserError(f"{owner} has several {noun}s. Name one of: {names}.")
    if found:
        raise UserError(f'"{asked}" fits several {noun}s of {owner}: {names}. Give a whole name, or rename one.')
    raise UserError(f'{owner} has no {noun} "{asked}". Choose from: {names}.')


def plain(name: str) -> str:
    """Hosts differ in case, spacing and punctuation."""
    return re.sub(r"[\s_.]+", "", name.casefold())


@dataclass
class Pairing:
    controls: dict[int, Control] = field(default_factory=dict)  # by index in the synth's table
    unexposed: list[str] = field(default_factory=list)
    misfits: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)


def pair(parameters: Sequence[Parameter], controls: Sequence[Control]) -> Pairing:
    """A part of a name will not do here: FEEDBACK would take Delay Feedback, and the sound change unannounced."""
    exact, loose = defaultdict(list), defaultdict(list)
    names = {parameter.name for parameter in parameters}
    for control in controls:
        if control.name in names:
            exact[control.name].append(control)
        else:
            loose[plain(control.name)].append(control)
    pairing = Pairing()
    for index, parameter in enumerate(parameters):
        namesakes = exact.pop(parameter.name, None) or loose.pop(plain(parameter.name), [])
        fitting = [control for control in namesakes if control.fits(parameter)]
        if len(fitting) == 1:
            pairing.controls[index] = fitting[0]
        elif fitting:
            pairing.ambiguous.append(parameter.name)
        elif namesakes:
            other = namesakes[0]
            pairing.misfits.append(f"{parameter.name} ({other.low:g} to {other.high:g}, not 0 to {parameter.maximum})")
        else:
            pairing.unexposed.append(parameter.name)
    return pairing
