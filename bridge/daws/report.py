"""What a push did, in one line, and what it takes to undo it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.daws.device import Control
from bridge.daws.matching import listed
from bridge.daws.route import Route
from evo.synths.synth import Parameter


@dataclass(frozen=True)
class Earlier:
    route: Route
    parameters: Sequence[Parameter]
    values: Mapping[Control, float | None]  # of the controls that were changed; None where it was not known
    title: str


@dataclass(frozen=True)
class Report:
    summary: str
    earlier: Earlier
    unexposed: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def whole(self) -> bool:
        """False if the device may sound different from the patch."""
        return not (self.unexposed or self.faults)

    def __str__(self) -> str:
        return "; ".join([self.summary, *faults({"not exposed": self.unexposed}), *self.faults])


def faults(names: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"{fault}: {listed(which)}" for fault, which in names.items() if which]


def merged(first: Report, later: Report) -> Report:
    """The later report, but undoing it goes back to before the first."""
    if first.earlier.route != later.earlier.route:
        return later  # one device's values mean nothing to another
    return replace(later, earlier=replace(first.earlier, values={**later.earlier.values, **first.earlier.values}))
