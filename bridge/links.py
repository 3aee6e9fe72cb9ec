"""Where each lane's notes and patches go, and pushing the patches there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from bridge.daws.daws import Report, merged
from bridge.daws.route import Route
from bridge.midi.messages import BEAT
from bridge.pins import voice_of
from bridge.state import LANES, Patch, Quantum
from bridge.transport import switched
from evo.errors import UserError
from evo.names import unused
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import PARAMETERS

if TYPE_CHECKING:
    from bridge.stage import Stage, Step

CHECK_EVERY = 3  # seconds
GLIDE = 1 / 30  # seconds between the pushes of a morph


def spelt(route: Route) -> str:
    """As the command takes it."""
    return " ".join(f'"{part}"' if " " in part else part for part in (route.daw, route.track, route.device) if part)


class Links:
    def __init__(self, stage: "Stage") -> None:
        self._stage, self._daws = stage, stage.daws
        self.problems: dict[int, str] = {}  # for each lane's route, if it has been tried
        self._locks = {lane: asyncio.Lock() for lane in LANES}  # held while a device is being changed
        self._behind: dict[int, tuple[Step, bool]] = {}  # lanes whose patch has moved on since it was pushed
        for lane in LANES:
            self._watch(lane)
        self._warn_of_clash()

    def _route(self, lane: int) -> Route:
        if not (route := self._stage.config.lane(lane).patches):
            raise UserError(f"lane {lane} has nowhere to send patches. Choose with 'devices' and 'route'.")
        return route

    def _warn_of_clash(self) -> None:
        routes = {str(lane): wiring.patches for lane, wiring in self._stage.config.lanes.items() if wiring.patches}
        if clash := self._daws.clash(routes):
            self._stage.notice(clash)

    def _watch(self, lane: int) -> None:
        async def watch(route: Route) -> None:
            while True:
                try:
                    line, problem = await self._daws.check(route), ""
                except UserError as error:
                    line = problem = str(error)
                if lane not in self.problems or bool(problem) != bool(self.problems[lane]):
                    self._stage.notice(f"Lane {lane}: {line}")
                self.problems[lane] = problem
                await asyncio.sleep(CHECK_EVERY)

        self.problems.pop(lane, None)
        self._stage.cancel(("watch", lane))
        if route := self._stage.config.lane(lane).patches:
            self._stage.spawn(watch(route), ("watch", lane))

    # Wiring

    async def devices(self, daw: str = "") -> str:
        if not daw:
            return f"Name one of: {', '.join(self._daws.names)}"
        return "\n".join(f"route {spelt(route)}" for route in await self._daws.devices(daw)) or f"{daw} has no devices."

    def route(self, lane: int, daw: str = "", track: str = "", device: str = "") -> None:
        if daw and daw not in self._daws.names:
            raise UserError(f"there is no connection {daw!r}. Choose from {', '.join(self._daws.names)}.")
        self._stage.configure({("lanes", str(lane), "patches"): Route(daw, track, device) if daw else None})
        self._watch(lane)
        self._warn_of_clash()

    async def ports(self) -> str:
        outputs, inputs = await self._stage.player.outputs(), await self._stage.player.inputs()
        return "\n".join([*(f"output: {name}" for name in outputs), *(f"input: {name}" for name in inputs)])

    def midi_out(self, lane: int, port: str = "") -> None:
        self._stage.configure({("lanes", str(lane), "midi_out"): port or None})

    def channel(self, lane: int, channel: int) -> None:
        self._stage.configure({("lanes", str(lane), "channel"): channel})

    def midi_in(self, *ports: str) -> None:
        self._stage.configure({("midi", "inputs"): ports or None})

    # Pushing

    async def _push(self, lane: int, when: Quantum, step: "Step | None", *, gliding: bool = False) -> Report:
        stage, route, patch = self._stage, self._route(lane), self._stage.sounds.patch(lane)

        async def moment(lead: float) -> None:
            with stage.claim(("moment", lane)):
                await stage.player.before(stage.ticks(when, [lane]), lead)

        stage.cancel(("moment", lane))
        async with self._locks[lane]:
            name, timing = voice_of(patch).name, None if when == "now" else moment
            report = await self._daws.push(route, PARAMETERS, patch.values, name=name, moment=timing, gliding=gliding)
            step = step or stage.change(f"push in lane {lane}", stage.music)
            step.pushes[lane] = merged(step.pushes[lane], report) if lane in step.pushes else report
        return report

    def _told(self, lane: int, report: Report) -> str:
        unfitted = set(report.unexposed) - set(self._stage.music.lane(lane).locks)
        offer = " 'fit' searches only what the device exposes." * bool(unfitted)
        return f"{report}." + f" It may sound different there.{offer}" * (not report.whole)

    async def push(self, lane: int, when: Quantum = "now", step: "Step | None" = None) -> str:
        return self._told(lane, await self._push(lane, when, step))

    def autopush(self, lane: int, on: bool | None = None) -> str:
        self._route(lane)
        self._stage.adjust(pushing=switched(self._stage.desk.pushing, lane, on))
        return (
            "Each patch is pushed as it is chosen." if lane in self._stage.desk.pushing else "Patches wait for 'push'."
        )

    def follow(self, lane: int, step: "Step", *, gliding: bool) -> None:
        """Push the lane's patch if it is to be heard as it changes. A slow device misses some."""
        if self._stage.config.lane(lane).patches and (gliding or lane in self._stage.desk.pushing):
            self._behind[lane] = step, gliding
            if not self._stage.busy(("follow", lane)):
                self._stage.spawn(self._catch_up(lane), ("follow", lane))

    async def _catch_up(self, lane: int) -> None:
        while lane in self._behind:
            step, gliding = self._behind.pop(lane)
            warned = lane in step.pushes and not step.pushes[lane].whole
            report = await self._push(lane, "now", step, gliding=gliding)
            if not (report.whole or warned):
                self._stage.notice(f"Lane {lane}: {self._told(lane, report)}")
            await asyncio.sleep(GLIDE)

    def cancel_waiting(self) -> bool:
        return sum(self._stage.cancel(("moment", lane)) for lane in LANES) > 0

    @asynccontextmanager
    async def at_rest(self) -> AsyncIterator[None]:
        """With no push under way, so that the last step is known whole."""
        self._behind.clear()
        async with AsyncExitStack() as stack:
            for lock in self._locks.values():
                await stack.enter_async_context(lock)
            yield

    async def take_back(self, step: "Step") -> list[str]:
        return [f"{await self._daws.undo(report)}." for report in step.pushes.values()]

    async def fit(self, lane: int) -> str:
        """What cannot be pushed cannot be read either, so the user is given a voice that makes it known."""
        sounds = self._stage.sounds
        patch = sounds.patch(lane)
        exposed = await self._daws.read(self._route(lane), PARAMETERS)
        values = [ours if (theirs := exposed.get(index)) is None else theirs for index, ours in enumerate(patch.values)]
        locks = {entry.name: values[index] for index, entry in enumerate(PARAMETERS) if index not in exposed}
        start, message = Patch(f"BASE {lane}", tuple(values)), f"Searching the {len(exposed)} exposed parameters."
        if locks:
            path = unused(self._stage.folder, f"base-{lane}", ".syx")
            await asyncio.to_thread(path.write_bytes, sysex.single(voice_of(start)))
            message += f" The other {len(locks)} are locked. Load {path} in the device once, so that it has them too."
        await sounds.again(lane, "fit", start, alone=False, locks=locks, parent=start.values, focus=None)
        return message

    async def clip(self, lane: int) -> str:
        self._stage.melodies.melody(lane)
        loop = self._stage.loop(lane, self._stage.music)
        assert loop
        notes = [
            (tick / BEAT, length / BEAT, on[1], on[2]) for tick, on, length in loop.events if isinstance(on, bytes)
        ]
        return await self._daws.write_clip(self._route(lane), notes, loop.ticks / BEAT, loop.name)
