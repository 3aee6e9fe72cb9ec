"""Saving the set and the config file as they change."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge import config
from bridge.config import Changes
from evo.errors import explained
from evo.files import spare_path

if TYPE_CHECKING:
    from bridge.stage import Stage

SAVE_EVERY = 0.5  # seconds


class Keeper:
    def __init__(self, stage: "Stage", first_id: int) -> None:
        self._stage, self._first_id = stage, first_id
        self._settings: dict[tuple[str, ...], Any] = {}  # that are not saved yet
        self._saving = asyncio.Lock()
        self.spare_config: Path | None = None  # where the settings went, if their own file would not take them
        stage.work.spawn(self._keep_saving())

    def note(self, changes: Changes) -> None:
        self._settings = {path: value for path, value in self._settings.items() if path not in changes} | dict(changes)

    def _forget_unreachable(self) -> None:
        """Maps of this sitting that even undo cannot bring back would only fill the memory and the disk."""
        stage = self._stage
        lanes = [
            lane for music in (stage.music, *(step.before for step in stage.history)) for lane in music.lanes.values()
        ]
        wanted = {lane.sounds for lane in lanes} | {lane.loops for lane in lanes}
        for maps in (stage.sounds.maps, stage.melodies.maps):
            for search in set(maps) - wanted:
                del maps[search]
                if search >= self._first_id:
                    stage.archive.drop(search)

    async def _save_settings(self) -> None:
        if changes := dict(self._settings):
            await asyncio.to_thread(config.save, self._stage.config_path, changes)
            self._settings = {
                path: value for path, value in self._settings.items() if (path, value) not in changes.items()
            }

    async def save(self) -> None:
        async with self._saving:
            self._forget_unreachable()
            await self._stage.archive.save(self._stage.state)
            await self._save_settings()

    async def _keep_saving(self) -> None:
        failing = False
        while True:
            await asyncio.sleep(SAVE_EVERY)
            try:
                await self.save()
                if failing:
                    self._stage.notice("All is saved again.")
                failing = False
            except Exception as error:  # whatever it is, the next try may do better
                if not failing:
                    self._stage.notice(f"{explained(error)} Changes are kept until they can be saved.")
                failing = True

    async def aclose(self) -> None:
        await self._stage.archive.close(self._stage.state)
        try:
            await self._save_settings()
        except OSError:
            self.spare_config = spare_path(self._stage.config_path.name)
            with suppress(OSError):
                shutil.copyfile(self._stage.config_path, self.spare_config)
            config.save(self.spare_config, self._settings)
