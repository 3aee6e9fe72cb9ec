"""Look a device up, send what differs, read it back, and keep what was there."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Sequence

from bridge.daws.adapter import Adapter, Timing, Written
from bridge.daws.device import Device, Values
from bridge.daws.osc import SilenceError
from bridge.daws.plan import Plan, planned
from bridge.daws.report import Earlier, Report, faults
from bridge.daws.route import Route
from evo.errors import UserError
from evo.names import counted
from evo.synths.synth import Parameter

Moment = Callable[[float], Awaitable[None]]
FRESH_SECONDS = 1.5  # for which the steps of a morph trust a lookup
SETTLING_SECONDS = 0.1  # straight after a write, a plug-in may still give its old value


class Pusher:
    def __init__(self) -> None:
        self._full_names: dict[Route, Route] = {}
        self._known: dict[Hashable, Device] = {}  # each as last read or written
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    def identity(self, adapter: Adapter, route: Route) -> Hashable:
        return adapter.identity(self._full_names.get(route, route))

    def forget(self) -> None:
        self._known.clear()

    async def look(self, adapter: Adapter, route: Route, parameters: Sequence[Parameter]) -> Device:
        async with self._locks[self.identity(adapter, route)]:
            return await self._find(adapter, route, parameters)

    async def _find(
        self, adapter: Adapter, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False
    ) -> Device:
        if not adapter.blind:
            self._known.pop(self.identity(adapter, route), None)
        device = await adapter.find(route, parameters, exactly=exactly)
        self._full_names[route] = device.route
        if not adapter.blind:
            self._known[self.identity(adapter, route)] = device
        elif last := self._last(adapter, route):
            device.values, device.title, device.asked = last.values, last.title, last.asked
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
            device = await self.look(adapter, route, parameters)
            plan = planned(device, parameters, patch, title)
            await moment(adapter.lead(len(plan.changes(device.values) or plan.wanted)))
        async with self._locks[self.identity(adapter, route)]:
            # While this waited, another push may have come first, or the user moved a track.
            last = None if adapter.blind else self._last(adapter, route)
            if last and moment:
                trusted = not await adapter.moved(last)
            else:
                trusted = bool(last and gliding and time.monotonic() - last.found_at < FRESH_SECONDS)
            device = last if last and trusted else await self._find(adapter, route, parameters)
            timing = Timing.GLIDING if gliding else Timing.ON_THE_BAR if moment else Timing.NOW
            return await self._apply(adapter, device, parameters, planned(device, parameters, patch, title), timing)

    async def undo(self, adapter: Adapter, earlier: Earlier) -> Report:
        known = {control: value for control, value in earlier.values.items() if value is not None}
        unknown = [control.name for control in earlier.values if control not in known]
        if unknown and not known:
            raise UserError(
                f"What {adapter.name} held before that push is unknown, as it cannot be read. "
                "Load the earlier patch on the synth itself."
            )
        async with self._locks[self.identity(adapter, earlier.route)]:
            device = await self._find(adapter, earlier.route, earlier.parameters, exactly=True)
            wanted = {control: known[control] for control in device.controls if control in known}
            plan = Plan(len(earlier.values), earlier.title, wanted)
            plan.unexposed = [control.name for control in known if control not in wanted]
            plan.faults = faults({"earlier value unknown": unknown})
            return await self._apply(adapter, device, earlier.parameters, plan, Timing.NOW)

    async def _apply(
        self, adapter: Adapter, device: Device, parameters: Sequence[Parameter], plan: Plan, timing: Timing
    ) -> Report:
        changes = plan.changes(device.values)
        if adapter.blind and plan.wanted == device.asked and timing is not Timing.GLIDING:
            changes = plan.wanted  # the same patch again is how a user puts right a synth that cannot be read
        before, title, written = device.values, device.title, None

        # Should the write fail or be cancelled half way, nothing is known of the device.
        identity = adapter.identity(device.route)
        self._known.pop(identity, None)
        try:
            written = await adapter.write(device, changes, title=plan.title, timing=timing)
            device.values, device.title, device.asked = before | written.sent, plan.title or title, plan.wanted
            summary = await _confirmed(adapter, device, plan, changes, written, timing)
            self._known[identity] = device
        except UserError as error:
            if not (written or isinstance(error, SilenceError)):
                raise
            written = written or Written(changes)  # it may yet arrive, so it must be possible to undo it
            summary = f"{counted(len(written.sent), 'change')} sent"
            written.faults.append(f"not confirmed: {error}")
        changed = {control: before.get(control) for control in changes if control in written.sent}
        earlier = Earlier(device.route, parameters, changed, title)
        return Report(summary, earlier, plan.unexposed, plan.faults + written.faults)


async def _confirmed(
    adapter: Adapter, device: Device, plan: Plan, changes: Values, written: Written, timing: Timing
) -> str:
    """Read back where that is possible, add what is wrong to the faults, and sum up."""
    if timing is Timing.GLIDING:
        return f"{counted(len(written.sent), 'change')} sent"
    if adapter.blind:
        if max(len(changes), len(written.sent)) < len(plan.wanted):
            return f"{counted(len(written.sent), 'change')} sent since the last push (push again to send everything)"
        return f"{len(written.sent.keys() & plan.wanted.keys())} of {plan.total} sent"
    if written.sent or timing is Timing.ON_THE_BAR:
        device.values = await adapter.read(device)
        if written.sent.keys() & plan.wrong(device.values):
            await asyncio.sleep(SETTLING_SECONDS)
            device.values = await adapter.read(device)
    wrong, held_back = plan.wrong(device.values), changes.keys() - written.sent.keys()
    written.faults += faults({"read back differently": [control.name for control in wrong if control not in held_back]})
    return f"{len(plan.wanted) - len(wrong)} of {plan.total} set"
