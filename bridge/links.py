"""Where each lane's notes and patches go, and pushing the patches there."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from bridge import config
from bridge.daws.daws import Report, merged
from bridge.daws.osc import SilenceError
from bridge.daws.route import Route
from bridge.midi.messages import BEAT
from bridge.state import LANES, Patch, Quantum
from bridge.transport import switched
from evo.errors import UserError
from evo.names import unused
from evo.synths.dx7.sysex import fitted_name
from evo.synths.instrument import PRESET_SUFFIXES

if TYPE_CHECKING:
    from bridge.stage import Stage, Step

CHECK_EVERY = 3  # seconds
AT_REST = 0.5  # seconds
RETRY = "the push"
GLIDE = 1 / 30  # seconds between the pushes of a morph


class Links:
    def __init__(self, stage: "Stage") -> None:
        self._stage, self._daws = stage, stage.daws
        self.problems: dict[int, str] = {}  # for each lane's route, if it has been tried
        self._ports: dict[str, str] = {}
        self.lent: dict[int, Route | None] = {}  # by lane, the last route that a device gave it
        self._locks = {lane: asyncio.Lock() for lane in LANES}  # held while a device is being changed
        self._behind: dict[int, tuple[Step, bool]] = {}  # lanes whose patch has moved on since it was pushed
        for lane in LANES:
            self._watch(lane)
        self._warn_of_clash()

    def _route(self, lane: int) -> Route:
        if not (route := self._stage.config.lane(lane).patches):
            raise UserError(f"lane {lane} is not joined to a DAW or a synth. Give it a 'route'.")
        return route

    def _warn_of_clash(self) -> None:
        routes = {str(lane): wiring.patches for lane, wiring in self._stage.config.lanes.items() if wiring.patches}
        if clash := self._daws.clash(routes):
            self._stage.notice(clash)

    def notice_ports(self) -> None:
        """A synth that cannot be read may come back holding anything."""
        ports, self._ports = self._ports, self._stage.player.status.ports
        if any(problem and not self._ports.get(label) for label, problem in ports.items()):
            self._daws.forget()
        if any(problem and ports.get(label) == "" for label, problem in self._ports.items() if "input" in label):
            self._stage.keyboard.forget()

    def _watch(self, lane: int, *, told: bool = False) -> None:
        """Changes are announced, and so is how it stands at first, unless that is `told` some other way."""

        async def watch(route: Route) -> None:
            while True:
                try:
                    line, problem = await self._daws.check(route), ""
                except UserError as error:
                    line = problem = str(error)
                if self.problems.get(lane) and not problem:
                    line += self._welcome_back(lane)
                if bool(problem) != bool(self.problems[lane]) if lane in self.problems else not told:
                    self._stage.notice(f"Lane {lane}: {line}")
                self.problems[lane] = problem
                await asyncio.sleep(CHECK_EVERY)

        self.problems.pop(lane, None)
        self._stage.work.cancel(("watch", lane))
        if route := self._stage.config.lane(lane).patches:
            self._stage.work.spawn(watch(route), ("watch", lane))

    def _welcome_back(self, lane: int) -> str:
        """It may have another patch now. Unless pushes were left to us, that may be one that its user wants."""
        self._daws.forget()
        if not self._stage.patches.present(lane):
            return ""
        if lane not in {*self._stage.desk.pushing, *self._stage.desk.drifting}:
            return ". If it has lost the patch, 'push' it."
        step = self._stage.change(f"push in lane {lane}", self._stage.music)
        self._stage.work.spawn(self.push_unasked(lane, "now", step))
        return ", and is given the patch again."

    # Wiring

    async def devices(self, daw: str = "") -> str:
        if not daw:
            return f"Name one of: {', '.join(self._daws.names)}"
        return "\n".join(f"route {route}" for route in await self._daws.devices(daw)) or f"{daw} has no devices."

    def _join(self, lane: int, route: Route | None) -> None:
        self._stage.configure({("lanes", str(lane), "patches"): route})
        self._watch(lane, told=True)

    async def route(self, lane: int, daw: str = "", track: str = "", device: str = "") -> str:
        """It counts at once, and may be set before its DAW runs. But a mistyped name does not cost one that works."""
        daw = daw if daw in self._daws.names else daw.lower()
        if daw and daw not in self._daws.names:
            raise UserError(f"there is no connection {daw!r}. Choose from {', '.join(self._daws.names)}.")
        before = self._stage.config.lane(lane).patches
        worked = self.problems.get(lane) == "" and before != self.lent.get(lane)  # which must not be saved
        self._join(lane, route := Route(daw, track, device) if daw else None)
        self._warn_of_clash()
        if not route:
            return ""
        try:
            answer = await self._daws.check(route)
        except UserError as error:
            if worked and before and before.daw == daw and not isinstance(error, SilenceError):
                if self._stage.config.lane(lane).patches == route:
                    self._join(lane, before)
                raise UserError(f"{error} The route stays {before}.") from None
            return str(error)
        ports = await self.ports_beside(lane)
        return f"{answer}." + "".join(f" For its notes too: midi-out {port}" for port in ports[:1])

    async def ports_beside(self, lane: int) -> list[str]:
        """The MIDI ports of the track that a lane is routed to, if its notes go to none that is named."""
        wiring = self._stage.config.lane(lane)
        if not (route := wiring.patches) or not route.track or wiring.midi_out or self._stage.config.midi.out:
            return []
        with suppress(UserError):
            start = f"{route.daw}:{route.track}/".casefold()  # as Ardour names them on JACK
            return [port for port in await self._stage.player.outputs() if port.casefold().startswith(start)]
        return []

    def lend(self, lane: int, route: Route | None) -> None:
        """A route that nobody asked for, and that is therefore not saved."""
        self.lent[lane] = route
        self._stage.config = config.changed(self._stage.config, {("lanes", str(lane), "patches"): route})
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

    async def _push(self, lane: int, when: Quantum, step: "Step", *, gliding: bool = False) -> Report:
        """Until it starts to write, a newer push in the lane takes its place."""
        stage, route, patch = self._stage, self._route(lane), self._stage.patches.patch(lane)
        tick, task = stage.player.coming(stage.ticks(when, [lane])), asyncio.current_task()
        assert task
        step.pushing[task], parameters = lane, stage.synths[patch.synth].parameters
        try:
            with stage.work.claim(("push", lane)) as commit:

                async def moment(lead: float) -> None:
                    await stage.player.until(tick, lead)
                    commit()

                async with self._locks[lane]:
                    if when == "now":
                        commit()
                    name, timing = fitted_name(patch.name), None if when == "now" else moment
                    report = await self._daws.push(
                        route, parameters, patch.values, name=name, moment=timing, gliding=gliding
                    )
            step.pushes[lane] = merged(step.pushes[lane], report) if lane in step.pushes else report
            return report
        finally:
            del step.pushing[task]

    def _wrong_device(self, lane: int, route: Route) -> str:
        instrument = self._stage.synths[self._stage.patches.patch(lane).synth]
        wanted = instrument.name if instrument.plugin else "Dexed"
        cure = f"Route the lane to {wanted}, or match with that device's own 'synth'."
        kind = (connection.kind if (connection := self._stage.config.daws.get(route.daw)) else "") or route.daw
        hidden = " In Live, Configure shows a plug-in's parameters." * (kind in ("live", "max"))
        return f"{route} has none of {wanted}'s parameters. {cure}{hidden}"

    def _told(self, lane: int, report: Report) -> str:
        unfitted = set(report.unexposed) - set(self._stage.music.lane(lane).locks)
        if len(report.unexposed) == len(report.earlier.parameters):
            raise UserError(f"nothing was pushed: {self._wrong_device(lane, report.earlier.route)}")
        offer = " 'fit' searches only what the device exposes." * bool(unfitted)
        return f"{report}." + f" It may sound different there.{offer}" * (not report.whole)

    async def push(self, lane: int, when: Quantum = "now", step: "Step | None" = None) -> str:
        own = step or self._stage.change(f"push in lane {lane}", self._stage.music)
        try:
            return self._told(lane, await self._push(lane, when, own))
        finally:
            if not (step or any(report.earlier.values for report in own.pushes.values())):
                self._stage.forget(own)

    def autopush(self, lane: int, on: bool | None = None) -> str:
        self._route(lane)
        self._stage.adjust(pushing=switched(self._stage.desk.pushing, lane, on))
        self.follow_search(lane)
        return (
            "Each patch is pushed as it is chosen." if lane in self._stage.desk.pushing else "Patches wait for 'push'."
        )

    def follow(self, lane: int, step: "Step", *, gliding: bool) -> None:
        """Push the lane's patch if it is to be heard as it changes. A slow device misses some."""
        if self._stage.config.lane(lane).patches and (gliding or lane in self._stage.desk.pushing):
            if self._behind.get(lane, (step,))[0] is not step:
                step.overtook.add(lane)
            self._behind[lane] = step, gliding
            if not self._stage.work.busy(("follow", lane)):
                self._stage.work.spawn(self._catch_up(lane), ("follow", lane))

    def follow_search(self, lane: int) -> None:
        """With autopush, for a patch that no command chose: a new map's best."""
        stage = self._stage
        if lane in stage.desk.pushing and stage.patches.present(lane):
            self.follow(lane, stage.change(f"push in lane {lane}", stage.music), gliding=False)

    async def push_unasked(self, lane: int, when: Quantum, step: "Step", *, gliding: bool = False) -> None:
        """With nobody to answer, only a patch that does not arrive whole is told of, and once a step."""
        warned = lane in step.pushes and not step.pushes[lane].whole
        try:
            report = await self._push(lane, when, step, gliding=gliding)
        except UserError:
            if self.problems.get(lane):  # which has been told of
                return
            raise
        if not (report.whole or warned):
            self._stage.notice(f"Lane {lane}: {self._told(lane, report)}")

    async def _catch_up(self, lane: int) -> None:
        while lane in self._behind:
            step, gliding = self._behind.pop(lane)
            await self._stage.work.start(self.push_unasked(lane, "now", step, gliding=gliding))
            await asyncio.sleep(GLIDE)
        if gliding and self._daws.reads_back(self._route(lane)):
            self._stage.work.spawn(self._read_back(lane, step), ("read back", lane))

    async def _read_back(self, lane: int, step: "Step") -> None:
        """The steps of a morph are not checked, but where it comes to rest is."""
        patch = self._stage.patches.present(lane)
        await asyncio.sleep(AT_REST)
        if (
            step in self._stage.history
            and patch == self._stage.patches.present(lane)
            and not self._stage.work.busy(("push", lane))
        ):
            self._stage.work.spawn(self.push_unasked(lane, "now", step))

    async def take_back(self, step: "Step") -> list[str]:
        stage, lines = self._stage, []
        self._behind = {lane: behind for lane, behind in self._behind.items() if behind[0] is not step}
        for lane in step.pushing.values():
            stage.work.cancel(("push", lane))
        if step.pushing:
            await asyncio.wait(step.pushing)
        for lane, report in step.pushes.items():
            try:
                async with self._locks[lane]:
                    lines.append(f"{await self._daws.undo(report)}.")
            except UserError as error:
                lines.append(f"The device is as it was left: {error}")
                if step.label != RETRY and any(value is not None for value in report.earlier.values.values()):
                    stage.change(RETRY, stage.music).pushes[lane] = report
                    lines.append("'undo' tries it once more.")
        for lane in step.overtook if stage.history else ():
            self.follow(lane, stage.history[-1], gliding=True)
        return lines

    async def fit(self, lane: int) -> str:
        """What cannot be pushed cannot be read either, so the user is given a voice that makes it known."""
        sounds, patch = self._stage.sounds, self._stage.patches.patch(lane)
        instrument = self._stage.synths[patch.synth]
        exposed = await self._daws.read(self._route(lane), instrument.parameters)
        if not exposed:
            raise UserError(self._wrong_device(lane, self._route(lane)))
        values = [ours if (theirs := exposed.get(index)) is None else theirs for index, ours in enumerate(patch.values)]
        hidden = {name: values[index] for name, index in instrument.index.items() if index not in exposed}
        start = Patch(f"BASE {lane}", tuple(values), synth=patch.synth)
        message = f"Searching the {len(exposed)} exposed parameters."
        own = {name: values[instrument.index[name]] for name in self._stage.patches.locks(lane, patch)}
        if hidden:
            stem = unused(self._stage.folder, f"base-{lane}", "", *PRESET_SUFFIXES).name
            path = await self._stage.searcher.result("preset", instrument, start, self._stage.folder, stem)
            message += f" The other {len(hidden)} are locked. Load {path} in the device once, so that it has them too."
        await sounds.again(lane, "fit", start, alone=False, locks=own | hidden, parent=start.values, focus=None)
        self.follow_search(lane)
        return message

    async def clip(self, lane: int) -> str:
        self._stage.melodies.melody(lane)
        loop = self._stage.loop(lane, self._stage.music)
        assert loop
        notes = [(tick / BEAT, length / BEAT, key, velocity) for tick, length, key, velocity in loop.notes]
        route = self._stage.max.route(lane) or self._route(lane)
        return await self._daws.write_clip(route, notes, loop.ticks / BEAT, loop.name)
