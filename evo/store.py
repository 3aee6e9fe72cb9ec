"""The run file: one SQLite database that holds a set. docs/run-file.md describes the format."""

import json
import os
import sqlite3
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import ValidationError
from numpy.typing import NDArray

from evo.errors import UserError
from evo.search.individuals import Indices, Individuals
from evo.search.map import CELLS, Axis, EliteMap
from evo.synths.instrument import DX7, Instrument, from_json

RUN_FILE = "run.ecotone"
FORMAT = 3  # the newest; a run stays at the oldest that can hold it
APPLICATION_ID = int.from_bytes(b"Ecot")
KEEP_ALL = 500_000  # individuals of one search; of the later ones, only those that hold a cell are kept
LARGEST_VALUE = 100_000_000  # bytes; a synth with the largest preset takes half
LONGEST_TARGET = 441_000  # samples; Ecotone saves 4 s, and every patch is rendered for as long

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE lanes (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE targets (
    id INTEGER PRIMARY KEY, lane INTEGER NOT NULL REFERENCES lanes,
    facts TEXT NOT NULL, rate INTEGER NOT NULL, audio BLOB NOT NULL
);
CREATE TABLE searches (
    id INTEGER PRIMARY KEY, lane INTEGER NOT NULL REFERENCES lanes, targets TEXT NOT NULL,
    kind TEXT NOT NULL, settings TEXT NOT NULL, axes TEXT NOT NULL, value_type TEXT NOT NULL,
    evaluations INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0,
    elites TEXT NOT NULL DEFAULT '[]', visits BLOB NOT NULL DEFAULT x''
);
CREATE TABLE individuals (
    search INTEGER NOT NULL REFERENCES searches, serial INTEGER NOT NULL,
    error REAL NOT NULL, true_error REAL, descriptors BLOB NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (search, serial)
) WITHOUT ROWID;
COMMIT;
"""
_ADDED_BY_FORMAT = {
    2: "CREATE TABLE stage (id INTEGER PRIMARY KEY, state TEXT)",
    3: "CREATE TABLE synths (key TEXT PRIMARY KEY, description TEXT NOT NULL)",
}
_IS_ELITE = "serial IN (SELECT json_each.value FROM searches, json_each(elites) WHERE searches.id = :search)"


@dataclass(frozen=True)
class SavedSearch:
    id: int
    targets: list[int]
    settings: dict[str, Any]
    axes: tuple[Axis, ...]
    evaluations: int
    seconds: float
    visits: NDArray[np.int64]
    elites: Individuals | None  # with stored values, such as patches, in place of genomes

    def map(self) -> EliteMap:
        elite_map = EliteMap(self.axes, self.settings["axes"])
        if self.elites:
            elite_map.add(self.elites)
            elite_map.visits[:] = self.visits
        return elite_map


class Run:
    """An open run file. Each method is one transaction, and no other program can open the file meanwhile."""

    def __init__(self, path: Path, *, _schema: str = "") -> None:
        self.path = path
        path.stat()  # SQLite would make a missing file. Opening it to check would drop this process's lock on it.
        try:
            self._database = sqlite3.connect(path, timeout=0.2)
        except sqlite3.OperationalError as error:
            raise UserError(f"{path} cannot be opened. Check that it is a file, and that you may read it.") from error
        try:
            with self._transaction() as database:
                if _size_before_crash(path) > path.stat().st_size:  # SQLite would pad it, and use up the journal
                    raise sqlite3.DatabaseError("it is cut short")
                database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_VALUE)
                database.executescript("PRAGMA trusted_schema = OFF; PRAGMA locking_mode = EXCLUSIVE;" + _schema)
                database.execute("BEGIN EXCLUSIVE")
                self._check_format()
        except BaseException:
            self.close()
            raise

    @classmethod
    @contextmanager
    def new(cls, path: Path) -> Iterator[Self]:
        """A new run to fill. It stays open afterwards, unless filling it fails: then no half-made file is left."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        with ExitStack() as undo:
            undo.callback(path.unlink)
            yield undo.enter_context(closing(cls(path, _schema=_SCHEMA)))
            undo.pop_all()

    def _check_format(self) -> None:
        application, version = self._row("SELECT * FROM pragma_application_id, pragma_user_version")
        if application != APPLICATION_ID:
            raise UserError(f"{self.path} is not an Ecotone run. Choose a run.ecotone that Ecotone wrote.")
        self.format: int = version
        if version > FORMAT:
            raise UserError(f"{self.path} is of format {version}, and this Ecotone reads {FORMAT}. Upgrade Ecotone.")
        (size,) = self._row("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if self.path.stat().st_size < size:  # SQLite would read zeros for the rest of the last page
            raise sqlite3.DatabaseError("it is cut short")

    def check_writable(self) -> None:
        """SQLite would say so only at the first change. Its journal goes in the folder."""
        if not all(os.access(path, os.W_OK) for path in (self.path, self.path.resolve().parent)):
            raise UserError(f"{self.path} is read-only. To work on a copy, give --out a new folder.")

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except (sqlite3.DatabaseError, ValueError, ValidationError, RecursionError) as error:  # or it does not decode
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                problem = "is open in another program. Close it there first."
            elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                problem = f"cannot be written: {error}. What it held is safe; move it, or free some space."
            else:
                problem = f"is damaged, or is not an Ecotone run ({error}). Use another copy."
            raise UserError(f"{self.path} {problem}") from error

    def _row(self, query: str, *values: object) -> tuple[Any, ...]:
        row: tuple[Any, ...] | None = self._database.execute(query, values).fetchone()
        if row is None:
            raise sqlite3.DatabaseError("a part is missing")
        return row

    def _insert(self, table: str, **values: object) -> int:
        """With an id among the values, it may be repeated."""
        marks = ", ".join("?" * len(values))
        query = f"REPLACE INTO {table} ({', '.join(values)}) VALUES ({marks}) RETURNING id"
        return int(self._row(query, *values.values())[0])

    def copy(self, path: Path) -> None:
        with Run.new(path) as other, other._transaction() as database:
            self._database.backup(database)
        other.close()

    def state(self) -> str | None:
        """The JSON that the stage left, if it has used this run."""
        with self._transaction():
            return self._row("SELECT max(state) FROM stage")[0] if self.format >= 2 else None

    def _upgrade(self, wanted: int) -> None:
        for later in range(self.format + 1, wanted + 1):
            self._database.executescript(f"BEGIN; PRAGMA user_version = {later}; {_ADDED_BY_FORMAT[later]}; COMMIT;")
            self.format = later

    def set_state(self, state: str) -> None:
        with self._transaction() as database:
            self._upgrade(2)
            database.execute("REPLACE INTO stage VALUES (1, ?)", (state,))

    def add_instrument(self, instrument: Instrument) -> None:
        """Every run knows the DX7."""
        with self._transaction() as database:
            if instrument.plugin:
                self._upgrade(3)
                database.execute("REPLACE INTO synths VALUES (?, ?)", (instrument.key, instrument.to_json()))

    def instruments(self) -> dict[str, Instrument]:
        with self._transaction() as database:
            rows = database.execute("SELECT key, description FROM synths") if self.format >= 3 else ()
            known = {key: from_json(key, description) for key, description in rows} | {DX7.key: DX7}
            for (key,) in database.execute(
                "SELECT json_extract(settings, '$.synth') FROM searches WHERE kind = 'sound'"
            ):
                if key not in known:
                    raise sqlite3.DatabaseError("a synth is missing")
            return known

    def last_id(self) -> int:
        """Of any target or search. Whoever cannot wait for the disk numbers new ones on from here."""
        with self._transaction():
            return int(self._row("SELECT max(id) FROM (SELECT id FROM targets UNION SELECT id FROM searches)")[0] or 0)

    def kinds(self) -> dict[int, str]:
        """Of every search, oldest first."""
        with self._transaction() as database:
            return dict(database.execute("SELECT id, kind FROM searches ORDER BY id"))

    def add_lane(self, name: str, *, lane: int | None = None) -> int:
        with self._transaction():
            return self._insert("lanes", id=lane, name=name)

    def add_target(
        self, lane: int, facts: Mapping[str, Any], rate: int, audio: NDArray[np.float32], *, target: int | None = None
    ) -> int:
        with self._transaction():
            samples = audio.astype("<f4").tobytes()
            return self._insert("targets", id=target, lane=lane, facts=json.dumps(facts), rate=rate, audio=samples)

    def target(self, target: int) -> tuple[dict[str, Any], NDArray[np.float32]]:
        with self._transaction():
            facts, audio = self._row("SELECT facts, audio FROM targets WHERE id = ?", target)
            if len(samples := np.frombuffer(audio, "<f4")) > LONGEST_TARGET:
                raise sqlite3.DatabaseError("a target is too long")
            return json.loads(facts), samples.copy()

    def add_search(
        self,
        lane: int,
        targets: list[int],
        kind: str,
        settings: Mapping[str, Any],
        axes: tuple[Axis, ...],
        value_type: np.dtype[Any],
        *,
        search: int | None = None,
    ) -> int:
        with self._transaction():
            parts = {"targets": targets, "settings": settings, "axes": [asdict(axis) for axis in axes]}
            described = {column: json.dumps(part) for column, part in parts.items()}
            return self._insert("searches", id=search, lane=lane, kind=kind, value_type=value_type.str, **described)

    def drop_search(self, search: int) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM individuals WHERE search = ?", (search,))
            database.execute("DELETE FROM searches WHERE id = ?", (search,))

    def latest_search(self, kind: str) -> int:
        search = max((search for search, its in self.kinds().items() if its == kind), default=None)
        if search is None:
            raise UserError(f"{self.path} holds no {kind} search: it is from another command or method.")
        return search

    def search(self, search: int) -> SavedSearch:
        with self._transaction() as database:
            targets, settings, axes, value_type, evaluations, seconds, visits = self._row(
                "SELECT targets, settings, axes, value_type, evaluations, seconds, visits FROM searches WHERE id = ?",
                search,
            )
            rows = database.execute(
                f"SELECT serial, value, error, descriptors FROM individuals WHERE search = :search AND {_IS_ELITE}",
                {"search": search},
            ).fetchall()
            return SavedSearch(
                search,
                json.loads(targets),
                json.loads(settings),
                tuple(Axis(**axis) for axis in json.loads(axes)),
                evaluations,
                seconds,
                np.frombuffer(visits, "<i8").reshape(-1, CELLS),
                _individuals(rows, value_type) if rows else None,
            )

    def values(self, search: int, serials: Indices) -> NDArray[Any]:
        with self._transaction():
            (value_type,) = self._row("SELECT value_type FROM searches WHERE id = ?", search)
            query = "SELECT value FROM individuals WHERE search = ? AND serial = ?"
            return _stack([self._row(query, search, serial)[0] for serial in serials.tolist()], value_type)

    def set_settings(self, search: int, settings: Mapping[str, Any]) -> None:
        with self._transaction() as database:
            database.execute("UPDATE searches SET settings = ? WHERE id = ?", (json.dumps(settings), search))

    def record(
        self,
        search: int,
        found: Individuals,
        elites: Indices,
        visits: NDArray[np.int64],
        evaluations: int,
        seconds: float,
    ) -> None:
        """Save what a search has found since the last time, with values such as patches in place of genomes.

        `elites` are the serials, in order, of those that hold a cell or are to be kept as if they did.
        """
        found = found[(found.serials < KEEP_ALL) | np.isin(found.serials, elites)]
        found = replace(found, descriptors=found.descriptors.astype("<f4"))
        with self._transaction() as database:
            database.executemany(
                f"INSERT INTO individuals (search, serial, error, descriptors, value) VALUES ({search:d}, ?, ?, ?, ?)",
                zip(found.serials.tolist(), found.errors.tolist(), found.descriptors, found.genomes, strict=True),
            )
            database.execute(
                "UPDATE searches SET evaluations = ?, seconds = ?, elites = ?, visits = ? WHERE id = ?",
                (evaluations, seconds, json.dumps(elites.tolist()), visits.astype("<i8").tobytes(), search),
            )
            database.execute(
                f"DELETE FROM individuals WHERE search = :search AND serial >= {KEEP_ALL} AND NOT {_IS_ELITE}",
                {"search": search},
            )

    def true_errors(self, search: int) -> dict[int, float]:
        with self._transaction() as database:
            query = f"SELECT serial, true_error FROM individuals WHERE search = :search AND {_IS_ELITE}"
            return dict(database.execute(f"{query} AND true_error NOT NULL", {"search": search}))

    def record_true_errors(self, search: int, confirmed: Individuals) -> None:
        with self._transaction() as database:
            database.executemany(
                f"UPDATE individuals SET true_error = ? WHERE search = {search:d} AND serial = ?",
                zip(confirmed.errors.tolist(), confirmed.serials.tolist(), strict=True),
            )


def _size_before_crash(path: Path) -> int:
    """From the header of its journal, if it has one: https://sqlite.org/fileformat.html#the_rollback_journal"""
    with suppress(OSError, struct.error), open(f"{path}-journal", "rb") as journal:
        pages, page_size = struct.unpack(">16xI4xI", journal.read(28))
        return int(pages * page_size)
    return 0


def _stack(blobs: Iterable[bytes], item_type: str) -> NDArray[Any]:
    return np.array([np.frombuffer(blob, item_type) for blob in blobs])


def _individuals(rows: list[tuple[Any, ...]], value_type: str) -> Individuals:
    serials, values, errors, descriptors = zip(*rows, strict=True)
    return Individuals(np.array(serials), _stack(values, value_type), np.array(errors), _stack(descriptors, "<f4"))
