"""Where styles come from: the ones that ship, rules, or the user's own files."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Any

from evo.errors import UserError
from evo.melody.metre import Metre
from evo.melody.midi.reading import read_tunes
from evo.melody.rules import RULES, ruled_style
from evo.melody.settings import STYLES
from evo.melody.style import Style
from evo.melody.thesis.targets import Targets
from evo.melody.tune import Tune

SHIPPED = Path(__file__).with_name("styles")


@dataclass(frozen=True)
class Source:
    name: str
    tunes: tuple[Tune, ...] = ()  # the user's; none for a style that ships

    def _shipped(self) -> Any:
        return json.loads((SHIPPED / f"{self.name}.json").read_bytes())

    def style(self, metre: Metre | None = None) -> Style:
        if self.tunes:
            return Style.learn(self.name, self.tunes)
        if self.name in RULES:
            return ruled_style(self.name, metre or Metre())
        return Style.from_json(self._shipped()["style"])

    def thesis_targets(self) -> Targets:
        if self.tunes:
            return Targets.learn(self.tunes)
        if self.name in RULES:
            raise UserError(f"the thesis's method measures tunes, and {self.name} is rules. Choose another --style.")
        return Targets.from_json(self._shipped()["thesis"])


def find_source(text: str, track: str | None, skipped: Callable[[Exception], None]) -> Source:
    """A name means the style that ships, even beside a folder of that name: "./folk" means the folder."""
    if text.strip().lower() in STYLES:
        return Source(text.strip().lower())
    path = Path(expanduser(text))
    if not text or not path.exists():
        raise UserError(f"{text!r} is not a style, a file or a folder. Name MIDI files, or one of {', '.join(STYLES)}.")
    return Source(path.resolve().stem, tuple(read_tunes(path, track, skipped)))
