"""What a library's folder remembers between sittings: its terms, whose each subfolder is, and what may be replaced."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from evo.errors import UserError
from evo.files import digest
from evo.names import unused

LEDGER = "library.sqlite"

_OPENING = """
PRAGMA trusted_schema = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS terms (id INTEGER PRIMARY KEY, source TEXT NOT NULL, terms TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS sounds (sound TEXT PRIMARY KEY, digest TEXT NOT NULL, folder TEXT UNIQUE COLLATE NOCASE);
CREATE TABLE IF NOT EXISTS drafts (name TEXT PRIMARY KEY, digest TEXT NOT NULL);
COMMIT;
"""


class Ledger:
    """No other program can open it meanwhile. A user's names are kept as JSON, since they need not be UTF-8.

    An entry is made before its file or folder appears, whole, and counts for nothing until then. So the program may
    be killed at any moment.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._claimed = folder, set[str]()
        folder.mkdir(parents=True, exist_ok=True)
        with self._explaining(), ExitStack() as undo:
            self._database = sqlite3.connect(folder / LEDGER, timeout=0.2, isolation_level=None)
            undo.callback(self.close)
            self._database.executescript(_OPENING)
            undo.pop_all()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                raise UserError(f"{self.folder} is in use by another Ecotone. Wait for that one, or stop it.") from None
            raise UserError(f"{self.folder / LEDGER}: {error}. Check the disk, or give another --out.") from error

    def _rows(self, query: str, *values: str) -> list[Any]:
        with self._explaining():
            return self._database.execute(query, values).fetchall()

    def _inside(self, name: str) -> Path:
        if Path(name).name != name or name.startswith(".") or not name:
            raise UserError(f"{self.folder / LEDGER} is damaged. Give another --out.")
        return self.folder / name

    def terms(self) -> tuple[Path, dict[str, Any]] | None:
        """The folder of sounds, and the options with which they are matched."""
        rows = self._rows("SELECT source, terms FROM terms")
        return next(((Path(json.loads(source)), json.loads(terms)) for source, terms in rows), None)

    def set_terms(self, source: Path, terms: dict[str, Any]) -> None:
        self._rows("REPLACE INTO terms VALUES (1, ?, ?)", json.dumps(str(source)), json.dumps(terms))

    def finished(self) -> dict[str, tuple[str, Path]]:
        """Each such sound's digest and subfolder."""
        rows = self._rows("SELECT * FROM sounds WHERE folder NOT IN (SELECT name FROM drafts)")
        entries = {json.loads(sound): (mark, self._inside(name)) for sound, mark, name in rows}
        return {sound: entry for sound, entry in entries.items() if entry[1].exists()}

    def claim(self, sound: str, mark: str, name: str) -> Path:
        """A subfolder for a sound with this digest: the one in which it was stopped early, or else a free one."""
        key = json.dumps(sound)
        former = [self._inside(*row) for row in self._rows("SELECT folder FROM sounds WHERE sound = ?", key)]
        folder = next(filter(self._untouched, former), None) or unused(self.folder, name, taken=self._claimed)
        self._claimed.add(folder.name.casefold())
        self._rows("REPLACE INTO sounds VALUES (?, ?, ?)", key, mark, folder.name)
        return folder

    def drafts(self) -> list[Path]:
        """What a later sitting may replace, unless the user has changed it."""
        return [self._inside(name) for (name,) in self._rows("SELECT name FROM drafts")]

    def _untouched(self, path: Path) -> bool:
        marks = self._rows("SELECT digest FROM drafts WHERE name = ?", path.name)
        return bool(marks) and path.exists() and marks == [(digest(path),)]

    def discard(self, path: Path) -> None:
        """Remove a draft. One that the user has changed is theirs, and stays."""
        if self._untouched(path):
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        self._rows("DELETE FROM drafts WHERE name = ?", path.name)

    def place(self, written: Path, path: Path, *, draft: bool) -> None:
        """Move a file or folder to a free path."""
        if draft:
            self._rows("REPLACE INTO drafts VALUES (?, ?)", path.name, digest(written))
        written.rename(path)
