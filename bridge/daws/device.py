"""A device as a DAW shows it, and how a synth's whole numbers lie in its ranges."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.daws.route import Route
from evo.synths.synth import Parameter


class Place(NamedTuple):
    """A track or a device. Its number holds only until the user moves something."""

    name: str
    number: int


NOWHERE = Place("", 0)


@dataclass(frozen=True)
class Control:
    """A parameter of a device. It is the same control wherever in the device it has moved to."""

    name: str
    number: int = field(compare=False)
    low: float = 0
    high: float = 1
    stepped: bool = False  # it takes only whole numbers
    scaled: bool = False  # the range is the protocol's, as a MIDI controller's is, and tells nothing of the parameter

    @property
    def span(self) -> float:
        return self.high - self.low

    def fits(self, parameter: Parameter) -> bool:
        normalised = (self.low, self.high) == (0, 1) and not self.stepped
        return self.scaled or parameter.scaled or normalised or abs(self.span - parameter.maximum) < 1e-3

    def native(self, value: int, parameter: Parameter) -> float:
        native = min(max(self.low + self.span * value / max(parameter.maximum, 1), self.low), self.high)
        return round(native) if self.stepped else native

    def tabled(self, native: float, parameter: Parameter) -> int:
        share = (native - self.low) / self.span if self.span else 0
        return round(min(max(share, 0), 1) * parameter.maximum)

    def holds(self, native: float | None, wanted: float, slack: float = 0) -> bool:
        """OSC's floats have 32 bits, so a value seldom reads back exactly."""
        return native is not None and abs(native - wanted) <= max(slack, 1e-6 * max(abs(self.low), abs(self.high)))


Values = dict[Control, float]
Reading = tuple[Control, float | None]  # None if the DAW gave no value


@dataclass
class Device:
    route: Route  # with the names in full
    controls: list[Control]
    values: Values = field(default_factory=dict)  # those that are known
    track: Place = NOWHERE
    place: Place = NOWHERE
    title: str = ""  # of the patch that it holds
    asked: Values = field(default_factory=dict)  # by the last push
    found_at: float = field(default_factory=time.monotonic)
