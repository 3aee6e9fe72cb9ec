"""Every connection to a DAW or a synth, behind one door."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bridge.daws.adapter import Adapter, ClipNote, Shared
from bridge.daws.ardour import Ardour
from bridge.daws.bitwig import Bitwig
from bridge.daws.generic import Generic
from bridge.daws.live import Live
from bridge.daws.matching import listed, pair
from bridge.daws.max import Max
from bridge.daws.midi import Controllers
from bridge.daws.pushing import Moment, Pusher
from bridge.daws.reaper import Reaper
from bridge.daws.report import Report, merged
from bridge.daws.route import Connection, MidiPorts, Route
from bridge.daws.sockets import Overhear
from bridge.daws.sysex import Dexed, Dx7
from evo.errors import UserError
from evo.names import printable
from evo.synths.synth import Parameter, Patches

__all__ = ["Daws", "Report", "merged"]

KINDS: dict[str, type[Adapter]] = {
    "live": Live,
    "max": Max,
    "reaper": Reaper,
    "ardour": Ardour,
    "bitwig": Bitwig,
    "osc": Generic,
    "dexed": Dexed,
    "dx7": Dx7,
    "cc": Controllers,
}


def _adapter(name: str, connection: Connection, shared: Shared) -> Adapter:
    table, kind, usual = f"[daws.{printable(name)}]", connection.kind or name, Connection()
    if kind not in KINDS:
        raise UserError(f"{table} is of no known kind. Set its kind to one of: {', '.join(KINDS)}.")
    heeded = KINDS[kind].settings
    for setting in connection.__struct_fields__:
        if setting not in ("kind", *heeded) and getattr(connection, setting) != getattr(usual, setting):
            raise UserError(f"{table} has no use for {setting}. Remove it: kind {kind} takes {', '.join(heeded)}.")
    return KINDS[kind](name, connection, shared)


class Daws:
    """For one event loop. Nothing is opened until it is used, and whatever fails is tried afresh at the next call."""

    def __init__(self, connections: Mapping[str, Connection], midi: MidiPorts) -> None:
        self._shared, self._pusher = Shared(midi), Pusher()
        every = {kind: Connection() for kind in KINDS if kind != "cc"} | dict(connections)
        self._adapters = {name: _adapter(name, connection, self._shared) for name, connection in every.items()}
        self.names = list(self._adapters)
        self.max_devices = self._shared.max_devices

    def _of(self, name: str) -> Adapter:
        if name not in self._adapters:
            raise UserError(
                f'There is no connection "{printable(name)}". '
                f"Choose from {listed(self.names, 20)}, or add a [daws.NAME] table to the config file."
            )
        return self._adapters[name]

    async def check(self, route: Route) -> str:
        """One line if the link works. It changes nothing in the DAW. With no track, only the connection is tried."""
        return await self._of(route.daw).check(route)

    async def devices(self, name: str) -> list[Route]:
        return await self._of(name).routes()

    async def read(self, route: Route, parameters: Sequence[Parameter]) -> dict[int, int | None]:
        """The present value of each parameter that the device exposes, by its index in the table."""
        adapter = self._of(route.daw)
        device = await self._pusher.look(adapter, route, parameters)
        values = {} if adapter.blind else device.values
        return {
            index: control.tabled(values[control], parameters[index]) if control in values else None
            for index, control in pair(parameters, device.controls).controls.items()
        }

    async def push(
        self,
        route: Route,
        parameters: Sequence[Parameter],
        patch: Patches | Sequence[int],
        *,
        name: str = "",
        moment: Moment | None = None,
        gliding: bool = False,
    ) -> Report:
        """`moment` is told how many seconds the write takes to land, and returns when it should start.

        A gliding push is a step of a morph: it sends only changes, and reads nothing back.
        """
        values = [min(max(int(value), 0), entry.maximum) for entry, value in zip(parameters, patch, strict=True)]
        return await self._pusher.push(self._of(route.daw), route, parameters, values, name, moment, gliding)

    async def undo(self, report: Report) -> Report:
        """Put back what a push changed. Undoing the result does the push again."""
        return await self._pusher.undo(self._of(report.earlier.route.daw), report.earlier)

    async def write_clip(self, route: Route, notes: Sequence[ClipNote], beats: float, name: str) -> str:
        return await self._of(route.daw).write_clip(route, notes, beats, name)

    def clash(self, routes: Mapping[str, Route]) -> str:
        """A warning if lanes would get each other's patches, or else an empty string."""
        sharers = defaultdict(list)
        for lane, route in routes.items():
            if adapter := self._adapters.get(route.daw):
                sharers[self._pusher.identity(adapter, route)].append(lane)
        for first, *others in sharers.values():
            if others:
                lanes = f"{listed([first, *others[:-1]])} and {printable(others[-1])}"
                return f"Lanes {lanes} would get each other's patches. {self._of(routes[first].daw).clash_advice}"
        return ""

    def reads_back(self, route: Route) -> bool:
        return not self._of(route.daw).blind

    def forget(self) -> None:
        """What devices are believed to hold, so that the next push to one that cannot be read sends everything."""
        self._pusher.forget()

    def overhear(self, listener: Overhear) -> None:
        self._shared.sockets.overhear = listener

    def close(self) -> None:
        self._shared.sockets.close()
