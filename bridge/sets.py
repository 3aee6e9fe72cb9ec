"""Where sets are kept, and which were opened lately."""

import json
import os
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

import platformdirs

from evo.errors import UserError
from evo.melody.settings import MIDI_SUFFIXES
from evo.names import file_name, output_folder, unused
from evo.store import RUN_FILE
from evo.synths.instrument import PRESET_SUFFIXES

RECENT = 30


class Place(NamedTuple):
    path: Path  # of the run file to use
    source: Path | None  # the run to reopen, there or in a copy
    target: Path | None  # the sound to match


def data_folder() -> Path:
    return platformdirs.user_data_path("ecotone", appauthor=False)


def is_run(path: Path) -> bool:
    return path.suffix == ".ecotone" or os.path.isfile(path / RUN_FILE)


def command_for(path: Path) -> str:
    """That takes this kind of file."""
    suffix = path.suffix.lower()
    if suffix in PRESET_SUFFIXES and suffix != ".syx":
        return "preset"
    return (
        "compose" if path.is_dir() else "voice" if suffix == ".syx" else "phrase" if suffix in MIDI_SUFFIXES else "load"
    )


def located(given: Path) -> Path:
    """A set's run file, by its folder, or by the name alone of one that was opened lately. Other paths stay."""
    if not given.exists():
        return next((path for path in recent() if path.parent.name == str(given)), given)
    return given / RUN_FILE if given.is_dir() and is_run(given) else given


def place(given: Path | None, out: Path | None, parent: Path) -> Place:
    """For a sound, a run or nothing. A new set goes under `parent`, unless `out` says where."""
    if given and not (given := located(given)).is_file():
        raise UserError(f"{given} is not a sound, a run file or a set's folder. Check the path.")
    source, target = (given, None) if given and is_run(given) else (None, given)
    if source and (not out or out.resolve() == source.resolve().parent):
        return Place(source, source, None)
    folder = out or unused(parent, f"{file_name(target.stem) if target else date.today()}-set")
    return Place(output_folder(folder, "", "") / RUN_FILE, source, target)


def recent() -> list[Path]:
    """The latest first."""
    with suppress(OSError, ValueError, TypeError):
        return [Path(path) for path in json.loads((data_folder() / "recent.json").read_bytes()) if os.path.isfile(path)]
    return []


def remember(path: Path) -> None:
    paths = dict.fromkeys(map(str, [path.resolve(), *recent()]))
    with suppress(OSError):  # it is only a convenience
        data_folder().mkdir(parents=True, exist_ok=True)
        (data_folder() / "recent.json").write_text(json.dumps([*paths][:RECENT]), "utf-8")
