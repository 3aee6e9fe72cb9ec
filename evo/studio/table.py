"""A library's results, one row a sound: for the screen, and for a spreadsheet."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from evo.errors import UserError
from evo.names import printable
from evo.notes import note_name


@dataclass(frozen=True)
class Row:
    sound: str  # its path within the library
    status: Literal["matched", "skipped", "waiting"]
    error: float | None = None
    note: str = ""
    pitched: bool | None = None
    tuning_cents: int | None = None
    hold_seconds: float | None = None
    evaluations: int | None = None
    bank: str = ""
    slot: int | None = None  # from 1
    voice: str = ""  # its name in the bank
    folder: Path | None = None
    problem: str = ""


class _Result(msgspec.Struct):
    """As little of result.json as will do, since a library has a gigabyte of them."""

    error: float
    note: int
    pitched: bool
    tuning_cents: int
    hold_seconds: float
    evaluations: int
    elites: list[msgspec.Raw]


class _Elite(msgspec.Struct):
    parameters: dict[str, float]


def read_row(sound: str, folder: Path) -> tuple[Row, NDArray[np.float64]]:
    """And the parameters of its best voice, in their table's order."""
    try:
        result = msgspec.json.decode((folder / "result.json").read_bytes(), type=_Result)
        best = msgspec.json.decode(result.elites[0], type=_Elite)
    except (OSError, IndexError, msgspec.DecodeError) as error:
        raise UserError(f"{folder} has no valid result.json. Remove the folder to match {sound} again.") from error
    facts = {name: getattr(result, name) for name in ("pitched", "tuning_cents", "hold_seconds", "evaluations")}
    row = Row(sound, "matched", result.error, note_name(result.note), folder=folder, **facts)
    return row, np.array([*best.parameters.values()])


def _cell(value: object) -> object:
    """No spreadsheet may take a name for a formula, even one that splits at semicolons, nor a folder's for a date."""
    if isinstance(value, Path):
        value = f"{value.name}/"
    if isinstance(value, str):
        return re.sub(r"""(^|;)(?=[\s"]*[=+\-@])""", r"\1'", printable(value))
    return round(value, 4) if isinstance(value, float) else value


def write(rows: Sequence[Row], folder: Path) -> Path:
    """Without the voices' names, since "808" or "MAR 1" would not stay text. Excel needs the mark to read UTF-8."""
    columns = [name for name in Row.__annotations__ if name != "voice"]
    with (path := folder / "results.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([columns, *([_cell(getattr(row, name)) for name in columns] for row in rows)])
    return path


def lines(rows: Sequence[Row]) -> Iterator[str]:
    """Names come last, where no script's width can upset the columns."""
    cells = [("Error", "Note", "Bank", "Slot", "Voice", "Sound")]
    for row in rows:
        if row.status != "waiting":
            error = row.status if row.error is None else f"{row.error:.3f}"
            cells.append((error, row.note, row.bank, str(row.slot or ""), row.voice, row.sound))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells if len(cells) > 1 else ():
        yield "  ".join(map(str.ljust, line, widths)).rstrip()
