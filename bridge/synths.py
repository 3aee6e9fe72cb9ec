"""The instruments of a set, and which a lane searches."""

import asyncio
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.state import Patch
from evo.errors import UserError
from evo.synths.hosted import consent
from evo.synths.instrument import Choice, Instrument, Plugin

if TYPE_CHECKING:
    from bridge.stage import Stage


class Synths:
    def __init__(self, stage: "Stage", known: dict[str, Instrument]) -> None:
        self._stage, self.known = stage, known
        self._asked: dict[int, Plugin | None] = {}  # by lane; Dexed's own presets can be read only by Dexed
        self.progress = ""  # of getting to know a plug-in

    def __getitem__(self, key: str) -> Instrument:
        return self.known[key]

    async def _take(self, lane: int, label: str, asked: str | Plugin, preset: Path | None) -> str:
        stage, choice = self._stage, None
        try:
            with stage.work.claim(("synth", lane)):
                async with aclosing(stage.searcher.run("choose", asked, preset)) as news:
                    while not isinstance(choice := await anext(news), Choice):
                        if not self.progress:
                            stage.notice(f"{choice.partition(':')[0]}, which is done only once.")
                        self.progress = choice
                        stage.on_change()
        finally:
            self.progress = ""
        self._asked[lane] = choice.plugin
        if not preset and choice.instrument.key == stage.music.lane(lane).synth:
            return f"Lane {lane} searches {choice.instrument.name} already."
        instrument = self.known.setdefault(choice.instrument.key, choice.instrument)
        stage.archive.put(lambda run: run.add_instrument(instrument))
        start = Patch(preset.stem, choice.start, synth=instrument.key) if preset else None
        await stage.sounds.switch(lane, label, instrument, start)
        return " ".join(choice.remarks) or f"Lane {lane} searches {instrument.name}."

    async def use(self, lane: int, name: str) -> str:
        return await self._take(lane, "synth", name, None)

    async def preset(self, lane: int, path: Path) -> str:
        plugin = self[self._stage.music.lane(lane).synth].plugin
        if not plugin and path.suffix.lower() != ".syx":
            plugin = self._asked.get(lane)
        return await self._take(lane, "preset", plugin or "dx7", path)

    async def check(self, key: str) -> None:
        """Before a map is given up for one that could not grow."""
        if self[key].plugin:
            await asyncio.to_thread(consent.cleared, self[key])

    async def unasked(self) -> list[consent.Need]:
        """What the set needs and is here, but this user has never asked for."""
        music, needs = self._stage.music, []
        for key in sorted({*(lane.synth for lane in music.lanes.values()), *(patch.synth for patch in music.patches)}):
            try:
                needs += [await asyncio.to_thread(consent.need_of, self[key])] if self[key].plugin else []
            except UserError as error:
                self._stage.notice(str(error))
        return [need for need in dict.fromkeys(needs) if not need.allowed]

    async def allow(self) -> str:
        for need in (needs := await self.unasked()):
            await asyncio.to_thread(need.allow)
        self._stage.pictures.forget()
        return f"Allowed {', '.join(map(str, needs))}." if needs else "No plug-in waits to be allowed."
