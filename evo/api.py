"""Matching and melodies from Python. docs/api.md describes it, and no other module is promised to stay as it is."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from evo.errors import UserError
from evo.studio.library import Library, match_library
from evo.studio.melody import compose, replay
from evo.studio.options import MATCH, MELODY, REPEATED, Parse, path
from evo.studio.sound import holds_sounds, match_sound
from evo.studio.table import Row
from evo.studio.watcher import Tell, Watcher, ignore
from evo.values import BadValueError

__all__ = ["Library", "Loops", "Matched", "Row", "UserError", "match", "match_folder", "melody"]

_Name = str | PathLike[str]


@dataclass(frozen=True)
class _Written:
    folder: Path

    @property
    def result(self) -> dict[str, Any]:
        """The contents of result.json."""
        return dict(json.loads((self.folder / "result.json").read_bytes()))


class Matched(_Written):
    @property
    def error(self) -> float:
        return float(self.result["error"])

    @property
    def preset(self) -> Path:
        """The best voice, in the form that its synth loads."""
        return next(file for file in self.folder.glob("best.*") if file.suffix not in (".wav", ".json"))


class Loops(_Written):
    @property
    def files(self) -> list[Path]:
        """Best first."""
        return [self.folder / loop["file"] for loop in self.result["loops"]]


def _parsed(kinds: Mapping[str, Parse], options: Mapping[str, object]) -> dict[str, Any]:
    """Values are read as the command line would read their text, and so are checked in the same way."""
    parsed = {}
    for name, value in options.items():
        if name not in kinds:
            raise TypeError(f"there is no option {name!r}. These are known: {', '.join(sorted(kinds))}")
        texts = list(map(str, value if isinstance(value, list | tuple) else [value]))
        try:
            if value is not None:
                parsed[name] = list(map(kinds[name], texts)) if name in REPEATED else kinds[name](",".join(texts))
        except BadValueError as error:
            raise UserError(f"{name}: {error}.") from None
    return parsed


def match(sound: _Name, *, allow: bool = False, report: Tell = ignore, **options: object) -> Matched:
    """`ecotone match`, for a recording or for an earlier match to carry on."""
    if holds_sounds(source := path(str(sound))):
        raise UserError(f"{source} is a folder of sounds. Use match_folder.")
    return Matched(match_sound(source, _parsed(MATCH, options) | {"allow": allow}, Watcher(report, report)))


def match_folder(sounds: _Name, *, allow: bool = False, report: Tell = ignore, **options: object) -> Library:
    """`ecotone match FOLDER`. A bad file raises nothing: its row says what was wrong."""
    if not holds_sounds(source := path(str(sounds))):
        raise UserError(f"{source} is not a folder of sounds. For one sound or an earlier match, use match.")
    return match_library(source, _parsed(MATCH, options) | {"allow": allow}, Watcher(report, report))


def melody(run: _Name | None = None, *, report: Tell = ignore, **options: object) -> Loops:
    """`ecotone melody`. Given an earlier folder of loops, it plays them another way with no new search."""
    parsed, watcher = _parsed(MELODY, options), Watcher(report, report)
    return Loops(replay(path(str(run)), parsed, watcher) if run else compose(parsed, watcher))
