"""Letting a lane wander over its maps by itself."""

import asyncio
from typing import TYPE_CHECKING, Any

import numpy as np

from bridge import loops
from evo.names import counted
from evo.search.individuals import Individuals
from evo.search.map import EliteMap

if TYPE_CHECKING:
    from bridge.stage import Stage, Step

NEIGHBOURS = 8
AHEAD = 0.3  # seconds before the bar line at which it moves, to leave time for a push


class Drift:
    def __init__(self, stage: "Stage") -> None:
        self._stage, self._rng = stage, np.random.default_rng()
        self._steps: dict[int, Step] = {}
        for lane, bars in stage.desk.drifting.items():
            stage.work.spawn(self._drift(lane, bars), ("drift", lane))

    def every(self, lane: int, bars: int) -> str:
        stage = self._stage
        others = {other: its for other, its in stage.desk.drifting.items() if other != lane}
        if lane not in stage.desk.drifting:
            self._steps.pop(lane, None)
        stage.adjust(drifting=others | ({lane: bars} if bars else {}))
        stage.work.cancel(("drift", lane))
        if bars:
            stage.work.spawn(self._drift(lane, bars), ("drift", lane))
        return f"Lane {lane} moves every {counted(bars, 'bar')}." if bars else f"Lane {lane} stays where it is."

    def _neighbour(self, elite_map: EliteMap, cell: tuple[int, int] | None) -> Individuals:
        """The better of two at random, so that it does not wander off to the worst corner and stay there."""
        elites = elite_map.elites()
        distances = np.hypot(*(elite_map.cells(elites.descriptors) - (cell or (0, 0))).T) if cell else elites.errors
        near = np.argsort(np.where(distances > 0, distances, np.inf), kind="stable")[:NEIGHBOURS]
        return elites[self._rng.choice(near, 2)].best(1)

    async def _drift(self, lane: int, bars: int) -> None:
        stage = self._stage
        while True:
            tick, playing = stage.player.coming(bars * stage.ticks("bar"), AHEAD), stage.player.playing
            await stage.player.until(tick, AHEAD)
            if playing and stage.player.playing and stage.player.coming(stage.ticks("bar")) == tick:
                self._move(lane)
            await asyncio.sleep(AHEAD / 2)

    def _apply(self, lane: int, changes: dict[str, Any]) -> "Step":
        """Moves join the step of the first, so that undo reaches what is done meanwhile, until that is in this lane."""
        stage, step = self._stage, self._steps.get(lane)
        left, music = stage.music.lane(lane), stage.music.with_lane(lane, **changes)
        if step and step in stage.history:
            since = list(stage.history)[stage.history.index(step) + 1 :]
            if all(later.before.lane(lane) == left and not later.pushed(lane) for later in since):
                stage.show(music, "bar")
                for later in since:
                    later.before = later.before.with_lane(lane, **changes)
                return step
        self._steps[lane] = stage.change(f"drift in lane {lane}", music, quantum="bar")
        return self._steps[lane]

    def _move(self, lane: int) -> None:
        stage, sounds, found = self._stage, self._stage.sounds.shown(lane), self._stage.melodies.shown(lane)
        changes: dict[str, Any] = {}
        if sounds and sounds.evaluations:
            changes["patch"] = sounds.patch(self._neighbour(sounds.map, stage.patches.cell(lane)))
        if found and stage.music.lane(lane).melody:
            changes["melody"] = loops.melody(found, self._neighbour(found.map, stage.melodies.cell(lane)))
        step = self._apply(lane, changes)
        if "patch" in changes and stage.config.lane(lane).patches:
            stage.work.spawn(stage.links.push_unasked(lane, "bar", step))
