"""Look a device up, send what differs, read it back, and keep what was there."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field

from bridge.daws.adapter import Adapter
from bridge.daws.device import Control, Device, Values
from bridge.daws.matching import pair
from bridge.daws.osc import SilenceError
from bridge.daws.report import Earlier, Report, faults
from bridge.daws.route import Route
from evo.errors import UserError
from evo.names import counted
from evo.synths.synth import Parameter

Moment = Callable[[float], Awaitable[None]]
FRESH_SECONDS = 1.5  # for which the steps of a morph trust a lookup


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


def _plan(device: Device, parameters: Sequence[Parameter], patch: Sequence[int], title: str) -> Plan:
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


class Pusher:
    def __init__(self) -> None:
        self._full_names: dict[Route, Route] = {}
        self._known: dict[Hashable, Device] = {}  # each as last read or written
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    def identity(self, adapter: Adapter, route: Route) -> Hashable:
        return adapter.identity(self._full_names.get(route, route))

    async def find(
        self, adapter: Adapter, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False
    ) -> Device:
        if not adapter.blind:
            self._known.pop(self.identity(adapter, route), None)
        device = await adapter.find(route, parameters, exactly=exactly)
        self._full_names[route] = device.route
        if adapter.blind and (last := self._last(adapter, route)):
            device.values, device.title = last.values, last.title
        if not adapter.blind:
            self._known[self.identity(adapter, route)] = device
        return device

    def _last(self, adapter: Adapter, route: Route) -> Device | None:
        last = self._known.get(self.identity(adapter, route))
        return last if last and last.route == self._full_names.get(route) else None

    async def push(
        self,
        adapter: Adapter,
        route: Route,
        parameters: Sequence[Parameter],
        patch: Sequence[int],
        title: str,
        moment: Moment | None,
        gliding: bool,
    ) -> Report:
        if moment:
            async with self._locks[self.identity(adapter, route)]:
                device = await self.find(adapter, route, parameters)
            plan = _plan(device, parameters, patch, title)
            await moment(adapter.lead(len(plan.changes(device.values) or plan.wanted)))
        async with self._locks[self.identity(adapter, route)]:
            # While this waited, another push may have come first, or the user moved a track.
            last = None if adapter.blind else self._last(adapter, route)
            if last and moment:
                trusted = not await adapter.moved(last)
            else:
                trusted = bool(last and gliding and time.monotonic() - last.found_at < FRESH_SECONDS)
            device = last if last and trusted else await self.find(adapter, route, parameters)
            return await self._apply(adapter, device, parameters, _plan(device, parameters, patch, title), gliding)

    async def undo(self, adapter: Adapter, earlier: Earlier) -> Report:
        known = {control: value for control, value in earlier.values.items() if value is not None}
        unknown = [control.name for control in earlier.values if control not in known]
        if unknown and not known:
            raise UserError(
                f"What {adapter.name} held before that push is unknown, as it cannot be read. "
                "Load the earlier patch on the synth itself."
            )
        async with self._locks[self.identity(adapter, earlier.route)]:
            device = await self.find(adapter, earlier.route, earlier.parameters, exactly=True)
            wanted = {control: known[control] for control in device.controls if control in known}
            plan = Plan(len(earlier.values), earlier.title, wanted)
            plan.unexposed = [control.name for control in known if control not in wanted]
            plan.faults = faults({"earlier value unknown": unknown})
            return await self._apply(adapter, device, earlier.parameters, plan, gliding=False)

    async def _apply(
        self, adapter: Adapter, device: Device, parameters: Sequence[Parameter], plan: Plan, gliding: bool
    ) -> Report:
        changes = plan.changes(device.values)
        if adapter.blind and not changes and not gliding:
            changes = plan.wanted  # the same patch again is how a user puts right a synth that cannot be read
        before = {control: device.values.get(control) for control in changes}
        earlier = Earlier(device.route, parameters, before, device.title)
        if changes and not gliding and adapter.wants_everything:
            changes = device.values | plan.wanted
        summary, notes = f"{len(plan.wanted)} of {plan.total} sent", []

        # Should the write fail or be cancelled half way, nothing is known of the device.
        identity = adapter.identity(device.route)
        self._known.pop(identity, None)
        try:
            if changes:
                notes = await adapter.write(device, changes, title=plan.title, gliding=gliding)
                device.values, device.title = device.values | changes, plan.title or device.title
            if adapter.blind or gliding:
                if len(changes) < len(plan.wanted):
                    summary = f"{counted(len(changes), 'change')} sent"
                    summary += "" if gliding else " since the last push (push again to send everything)"
            else:
                if changes:
                    device.values = await adapter.read(device)
                wrong = [control.name for control in plan.wrong(device.values)]
                summary = f"{len(plan.wanted) - len(wrong)} of {plan.total} set"
                notes += faults({"read back differently": wrong})
            self._known[identity] = device
        except SilenceError as error:
            notes.append(f"not confirmed: {error}")  # it may yet arrive, so it must be possible to undo it
        return Report(summary, earlier, plan.unexposed, plan.faults + notes)
