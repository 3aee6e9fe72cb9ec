"""What a patch asks of one device, in the device's own values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bridge.daws.device import Control, Device, Values
from bridge.daws.matching import pair
from bridge.daws.report import faults
from evo.synths.synth import Parameter


@dataclass
class Plan:
    total: int
    title: str
    wanted: Values
    slack: Values = field(default_factory=dict)  # by which a value may read back differently, and still be right
    unexposed: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def changes(self, present: Values) -> Values:
        return {
            control: value for control, value in self.wanted.items() if not control.holds(present.get(control), value)
        }

    def wrong(self, present: Values) -> list[Control]:
        return [
            control
            for control, value in self.wanted.items()
            if not control.holds(present.get(control), value, self.slack.get(control, 0))
        ]


def planned(device: Device, parameters: Sequence[Parameter], patch: Sequence[int], title: str) -> Plan:
    pairing = pair(parameters, device.controls)
    plan, coarse = Plan(len(parameters), title, {}, unexposed=pairing.unexposed), []
    for index, control in pairing.controls.items():
        parameter = parameters[index]
        plan.wanted[control] = control.native(patch[index], parameter)
        plan.slack[control] = 0.49 * control.span / max(parameter.maximum, 1)
        if control.tabled(plan.wanted[control], parameter) != patch[index]:
            coarse.append(parameter.name)
    plan.faults = faults(
        {"different range": pairing.misfits, "several of that name": pairing.ambiguous, "too coarse for": coarse}
    )
    return plan
