"""One patch as the files that it leaves Ecotone in."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import Voice
from evo.synths.hosted import analog, pool
from evo.synths.hosted.messages import Preset
from evo.synths.instrument import Instrument
from evo.synths.synth import named


def voice_of(title: str, patch: Sequence[int]) -> Voice:
    return Voice(sysex.fitted_name(title), np.array(patch, np.uint8))


def _preset(instrument: Instrument, patch: Sequence[int], title: str) -> Preset:
    if not instrument.plugin:
        return Preset(".syx", sysex.single(voice_of(title, patch)))
    if instrument.plugin.format == "Faust":
        return Preset(".dsp", analog.source(patch).encode())
    preset: Preset = pool.ask(instrument, "preset", patch, title)
    return preset


def write_preset(instrument: Instrument, patch: Sequence[int], title: str, folder: Path, stem: str) -> Path:
    """In the form that the synth loads. That of a plug-in is made by the plug-in."""
    suffix, contents = _preset(instrument, patch, title)
    path = folder / (stem + suffix)
    files = {path: contents} if isinstance(contents, bytes) else {path / name: part for name, part in contents.items()}
    for file, part in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(part)
    return path


def write_json(instrument: Instrument, patch: Sequence[int], title: str, folder: Path, stem: str) -> None:
    readable = {"name": title, "synth": instrument.name, "parameters": named(instrument.parameters, patch)}
    (folder / f"{stem}.json").write_text(json.dumps(readable, indent=1) + "\n", "utf-8")
