"""A lane's target, its map of patches, and the ways to steer the search."""

import asyncio
import math
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bridge.maps import SoundMap, map_of
from bridge.patches import named
from bridge.searcher import SearcherEndedError
from bridge.state import LANES, Music, Patch
from evo.errors import UserError
from evo.names import counted
from evo.search.loop import Limits
from evo.search.map import EliteMap
from evo.search.methods import POPULATION
from evo.sound.settings import DAW_RATE, Settings, Steering, default_limits
from evo.synths.instrument import Instrument

if TYPE_CHECKING:
    from bridge.stage import Stage

FEW = 16  # patches that a plug-in's new map starts from, since each must be rendered again
RESTARTS = 3  # of one search, which may itself be what ends the process


class Sounds:
    def __init__(self, stage: "Stage", maps: dict[int, SoundMap]) -> None:
        self._stage, self.maps = stage, maps

    def shown(self, lane: int) -> SoundMap | None:
        return map_of(self._stage.music.lane(lane), self.maps)

    def map(self, lane: int, *, filled: bool = True) -> SoundMap:
        if not (sounds := self.shown(lane)):
            if self._stage.work.busy(("load", lane)):
                raise UserError("the sound is still being listened to. Give it a moment.")
            raise UserError(f"lane {lane} has no target. Give it one with 'load'.")
        if filled and not sounds.evaluations:
            raise UserError(f"the map of lane {lane} is still empty. Let it 'search'.")
        return sounds

    async def load(self, lane: int, path: Path | None = None, start: float = 0, length: float = math.inf) -> str:
        stage = self._stage
        with stage.work.claim(("load", lane)):
            await stage.synths.check(stage.music.lane(lane).synth)
            facts, audio, axes, description = await stage.searcher.result("target", path, start, length)
        state = stage.music.lane(lane)
        instrument, settings = stage.synths[state.synth], Settings(state.synth, axes=state.sound_axes)
        empty, seeds = (
            EliteMap(axes, settings.axes),
            instrument.patches(instrument.defaults) if instrument.preset else None,
        )
        sounds = SoundMap(next(stage.ids), next(stage.ids), facts, audio, settings, instrument, empty, seeds=seeds)
        stage.archive.put(lambda run: run.add_target(lane, facts, DAW_RATE, audio, target=sounds.target))
        await self._begin(
            lane,
            "load" if length == math.inf else "trim",
            sounds,
            patch=None,
            parent=(),
            focus=None,
            source=str(path or ""),
        )
        locks = len(stage.music.lane(lane).locks)
        return str(description) + f" Still locked: {counted(locks, 'parameter')}." * bool(locks)

    async def source(self, lane: int) -> Path:
        """The recording that the target came from, or if that has gone, a copy of the target."""
        sounds, path = self.map(lane, filled=False), Path(self._stage.music.lane(lane).source)
        if not await asyncio.to_thread(path.is_file):
            path = await self._stage.hearing.keep(sounds.facts["name"], sounds.audio, DAW_RATE)
        return path

    async def trim(self, lane: int, start: float, length: float) -> str:
        return await self.load(lane, await self.source(lane), start, length)

    async def _begin(self, lane: int, label: str, sounds: SoundMap, **changes: Any) -> None:
        """Return once the new map has more in it than it was started from."""
        seeded = 0 if sounds.seeds is None else len(sounds.seeds)
        self.maps[sounds.id], sounds.stand_in = sounds, self._stage.patches.present(lane)
        self._stage.archive.put(sounds.opening(lane))
        self._stage.edit(lane, label, sounds=sounds.id, synth=sounds.instrument.key, **changes)
        self.search(lane)
        while sounds.evaluations <= seeded and self.searching(lane) and self.shown(lane) is sounds:
            await asyncio.sleep(0.01)

    async def again(self, lane: int, label: str, patch: Patch, *, alone: bool, **changes: Any) -> None:
        """A new map on the patch's synth, from the patch and unless it is `alone`, from the best of the old one."""
        await self._stage.synths.check(patch.synth)
        instrument = self._stage.synths[patch.synth]
        sounds, seeds = self.map(lane, filled=False), instrument.patches(patch.values)
        if instrument != sounds.instrument:
            changes = {"locks": {}, "parent": ()} | changes
        elif not alone and sounds.evaluations:
            seeds = np.vstack([seeds, sounds.elites().genomes[: (FEW if instrument.plugin else POPULATION) - 1]])
        await self._begin(lane, label, sounds.afresh(next(self._stage.ids), instrument, seeds), patch=patch, **changes)

    async def switch(self, lane: int, label: str, instrument: Instrument, start: Patch | None) -> None:
        """To another synth, for the same target if there is one."""
        changes: dict[str, Any] = {"locks": {}, "parent": start.values if start else (), "focus": None}
        if sounds := self.shown(lane):
            empty = sounds.afresh(
                next(self._stage.ids), instrument, instrument.patches(start.values) if start else None
            )
            await self._begin(lane, label, empty, patch=None, **changes)
        else:
            plain = Patch(instrument.name, instrument.defaults, synth=instrument.key) if instrument.plugin else None
            self._stage.edit(lane, label, synth=instrument.key, patch=start or plain, **changes)

    def steer(self, before: Music) -> None:
        """Searches that are running take up what has changed, whether by a command or by undo."""
        for lane in filter(self.searching, LANES):
            old, new = before.lane(lane), self._stage.music.lane(lane)
            if old.sounds != new.sounds:
                self._stage.work.cancel(("search", lane))
            elif (old.locks, old.focus, old.sound_axes) != (new.locks, new.focus, new.sound_axes):
                self.search(lane)

    def searching(self, lane: int) -> bool:
        return self._stage.work.busy(("search", lane))

    def search(self, lane: int, seconds: float | None = None) -> None:
        sounds = self.map(lane, filled=False)
        limits = Limits(seconds) if seconds else Limits(**default_limits(sounds.settings.method))
        self._stage.work.cancel(("confirm", lane))
        self._stage.work.spawn(self._search(lane, sounds, limits), ("search", lane))

    async def _search(self, lane: int, sounds: SoundMap, limits: Limits) -> None:
        stage, state = self._stage, self._stage.music.lane(lane)
        locks = {sounds.instrument.index[name]: value for name, value in state.locks.items()}
        steering = Steering(locks, state.parent, state.focus)

        async def carry_on() -> None:
            job = sounds.task, sounds.saved(), steering, sounds.seeds, limits
            async with aclosing(stage.searcher.run("match", *job)) as reports:
                async for report in reports:
                    stage.archive.put(sounds.add(*report))
                    stage.follow_patches()
                    stage.on_change()

        for restarts_left in range(RESTARTS, -1, -1):
            try:
                await carry_on()
                break
            except SearcherEndedError as error:
                if not restarts_left:
                    raise
                stage.notice(f"{error} Starting it again.")
        stage.work.spawn(self._confirm(lane, sounds), ("confirm", lane))

    async def _confirm(self, lane: int, sounds: SoundMap) -> None:
        elites = sounds.elites()
        job = sounds.task, elites[~np.isin(elites.serials, list(sounds.true_errors))]
        with suppress(SearcherEndedError):
            async with aclosing(self._stage.searcher.run("confirm", *job)) as batches:
                async for confirmed in batches:
                    self._stage.archive.put(sounds.confirm(confirmed))
        self._stage.follow_patches()
        best = f"best error {sounds.elites().errors[0]:.3f}"
        self._stage.notice(f"Lane {lane} has stopped searching: {counted(len(elites), 'cell')}, {best}.")
        if not self._stage.music.lane(lane).patch:
            self._stage.links.follow_search(lane)

    def pause(self, lane: int) -> None:
        sounds = self.map(lane, filled=False)
        if self._stage.work.cancel(("search", lane)) and sounds.evaluations:
            self._stage.work.spawn(self._confirm(lane, sounds), ("confirm", lane))

    async def breed(self, lane: int) -> None:
        patch = self._stage.patches.patch(lane)
        await self.again(lane, "breed", patch, alone=True, parent=patch.values, focus=None)

    def focus(self, lane: int, *corners: int) -> None:
        """Around the chosen cell, unless two corners are given."""
        sounds = self.map(lane)
        if not corners:
            across, up = self._stage.patches.cell(lane) or sounds.map.cells(sounds.elites().descriptors)[0].tolist()
            corners = across - 2, up - 2, across + 2, up + 2
        if len(corners) != 4:
            raise UserError("a region is two corners, as in 'focus 0 10 9 19'. Give four numbers, or none.")
        self._stage.edit(lane, "focus", focus=corners)
        self.search(lane)

    def unfocus(self, lane: int) -> None:
        self._stage.edit(lane, "unfocus", focus=None)

    async def lock(self, lane: int, part: str) -> str:
        patch = self._stage.patches.patch(lane)
        instrument, before = self._stage.synths[patch.synth], self._stage.patches.locks(lane, patch)
        locks = before | {name: patch.values[instrument.index[name]] for name in named(part, instrument)}
        if not self.shown(lane):
            self._stage.edit(lane, "lock", locks=locks, synth=patch.synth)
        elif locks != before:  # the old map's patches do not obey them
            await self.again(lane, "lock", patch, alone=False, locks=locks)
        return f"{counted(len(locks), 'parameter')} locked."

    def unlock(self, lane: int, part: str = "") -> str:
        freed = named(part, self._stage.synths[self._stage.music.lane(lane).synth])
        locks = {name: value for name, value in self._stage.music.lane(lane).locks.items() if name not in freed}
        self._stage.edit(lane, "unlock", locks=locks)
        return f"{counted(len(locks), 'parameter')} locked."

    def axes(self, lane: int, names: tuple[str, ...]) -> None:
        """A focus is in cells, which now mean something else."""
        self._stage.edit(lane, "axes", sound_axes=names, focus=None)
