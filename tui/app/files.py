"""Finding a file: by browsing, or from a path that was dropped or pasted."""

import asyncio
import os
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from textual.widgets import Static

from evo.errors import explained
from tui.app.dialogs import Picker, plain


def dropped(text: str) -> Path | None:
    """Terminals drop a path bare, quoted, escaped or as a URL. Of several, the first is taken."""
    from urllib.request import url2pathname  # slow to import

    line = next(iter(text.strip().splitlines()), "")[:4096]
    spellings = [line, line.strip("'\"")]
    with suppress(ValueError):
        spellings += shlex.split(line)[:1]
        spellings += [url2pathname(urlsplit(word).path) for word in spellings if word.startswith("file:")]
    paths = (os.path.expanduser(spelling) for spelling in spellings if spelling and "\0" not in spelling)
    return next((Path(path).absolute() for path in paths if os.path.exists(path)), None)


def _listing(folder: Path, suffixes: Collection[str]) -> list[tuple[str, Path]]:
    entries = sorted((path for path in folder.iterdir() if path.name[0] != "."), key=lambda path: path.name.casefold())
    folders = [(path.name + os.sep, path) for path in entries if os.path.isdir(path)]
    return [
        *((path.name, path) for path in entries if path.suffix.lower() in suffixes),
        *folders,
        ("..", folder.parent),
    ]


class Browser(Picker):
    folder: Path | None = None  # where the last one was left

    def __init__(self, question: str, suffixes: Collection[str]) -> None:
        super().__init__(question, [], "Type to narrow, or type or drop a path. Enter opens, and Esc goes back.")
        self._suffixes = suffixes
        self._entries: list[tuple[str, Path]] = []  # of the folder

    def on_mount(self) -> None:
        self.chosen(Browser.folder if Browser.folder and os.path.isdir(Browser.folder) else Path.cwd())

    async def _open(self, folder: Path) -> None:
        try:
            self._entries = await asyncio.to_thread(_listing, folder, self._suffixes)
        except OSError as error:
            self.notify(explained(error), severity="error", markup=False)
            return
        Browser.folder = folder
        self.query_one("#question", Static).update(plain(f"{self._question}: {folder}"))
        self.input.clear()
        self.narrow("")

    def chosen(self, value: Path) -> None:
        if os.path.isdir(value):
            self.call_later(self._open, value)
        else:
            self.action_answer(value)

    def narrow(self, typed: str) -> None:
        """A path lists what it could be."""
        if not set(typed) & {"/", "\\", "~"}:
            self.choices = self._entries
            super().narrow(typed)
            return
        folder, start = os.path.split(typed)
        self.choices = [(str(path), path)] if (path := dropped(typed)) else []
        with suppress(OSError):
            if parent := dropped(folder):
                self.choices += [entry for entry in _listing(parent, self._suffixes) if entry[0].startswith(start)]
        super().narrow("")
