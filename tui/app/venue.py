"""The set that the app has open, with its audio and its OSC port."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing, closing
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bridge import remote
from bridge.audio.speaker import Speaker
from bridge.config import Config
from bridge.searcher import Searcher
from bridge.sets import Place
from evo.errors import UserError, explained

if TYPE_CHECKING:
    from bridge.stage import Stage


class Venue:
    def __init__(self, config: Config, config_path: Path, searcher: Searcher) -> None:
        self._config, self._config_path, self._searcher = config, config_path, searcher
        self.stage: Stage | None = None
        self.opened = asyncio.Event()
        self.osc = "not listening yet", ""  # what is wrong, or else where it listens
        self.farewell = ""
        self.failure: Exception | None = None  # to tell of once the screen has gone
        self._parts, self._changing = AsyncExitStack(), asyncio.Lock()

    async def open(self, place: Place, say: Callable[[str], None]) -> "Stage":
        async with self._changing:
            speaker = await self._parts.enter_async_context(aclosing(Speaker(say)))
            module = await asyncio.to_thread(import_module, "bridge.stage")  # numba takes half a second
            opening = module.opened(
                place.path, place.source, self._searcher, self._config, self._config_path, say, speaker
            )
            stage: Stage = await self._parts.enter_async_context(opening)
            try:
                listener = self._parts.enter_context(closing(remote.bind(self._config.osc)))
                await self._parts.enter_async_context(remote.listening(stage, listener))
                self.osc = "", f"{self._config.osc.host} port {self._config.osc.port}"
            except UserError as error:
                self.osc = str(error), ""
                say(f"OSC is off: {error}")
            gc.freeze()  # or each full collection would go through all of numba, and hold up a key
            self.stage = stage
            self.opened.set()
            return stage

    async def aclose(self) -> None:
        """Another may be opened afterwards."""
        async with self._changing:
            stage, self.stage = self.stage, None
            self.opened.clear()
            try:
                await self._parts.aclose()
            except Exception as error:
                self.failure = UserError(explained(error))
            if stage:
                self._config, self.farewell = stage.config, stage.reports.farewell()
