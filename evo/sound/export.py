"""The files of a match folder."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from evo.files import digest
from evo.names import file_name, in_ascii, unused
from evo.search.individuals import Individuals
from evo.sound.figure import draw_map
from evo.sound.match import Match
from evo.sound.recording import write_wav
from evo.sound.results import Results
from evo.sound.settings import DAW_RATE, DESCRIPTORS
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import Voice
from evo.synths.instrument import Instrument
from evo.synths.saving import write_json, write_preset
from evo.synths.synth import Patches, named


def voice_name(target: str, number: int) -> str:
    """Such as "TRUMPET 01": what the DX7's ten ASCII characters can hold of the target's name."""
    words = re.findall(r"[A-Z0-9]+", in_ascii(target).upper())
    return f"{' '.join(words)[:7] or 'MATCH':7} {number:02}"


def _entries(match: Match, voices: Individuals) -> Iterator[dict[str, Any]]:
    for entry, patch in zip(match.map.entries(voices), voices.genomes, strict=True):
        yield entry | {"parameters": named(match.scorer.synth.parameters, patch)}


def _about(instrument: Instrument) -> dict[str, Any]:
    if not instrument.plugin:
        return {}
    return {"synth": instrument.name, "plugin": asdict(instrument.plugin), "transpose": instrument.transpose}


def _samples(match: Match, results: Results) -> dict[str, Any]:
    if not match.target.others:
        return {}
    errors = match.scorer.errors_by_sample(results.elites.genomes[0])
    facts = [
        {
            "target": one.name,
            "note": one.key,
            "velocity": one.velocity,
            "hold_seconds": one.hold,
            "tuning_cents": one.cents,
        }
        for one in match.target.samples
    ]
    return {"samples": [own | {"error": error} for own, error in zip(facts, errors, strict=True)]}


def summary(match: Match, results: Results) -> dict[str, Any]:
    """The contents of result.json."""
    target = match.target
    return {
        "target": target.name,
        "note": target.key,
        "pitched": target.pitched,
        "hold_seconds": target.hold,
        "tuning_cents": target.cents,
        **_samples(match, results),
        **asdict(match.settings),
        **_about(match.scorer.instrument),
        "axes": [asdict(axis) for axis in match.map.shown_axes],
        "target_descriptors": dict(zip(DESCRIPTORS, match.scorer.target_descriptors, strict=True)),
        "evaluations": match.search.evaluations,
        "seconds": round(match.search.seconds, 3),
        "error": float(results.elites.errors[0]),
        **asdict(results.metrics),
        "elites": list(_entries(match, results.elites)),
        "bank": list(_entries(match, results.selection)),
    }


def _write_presets(instrument: Instrument, patches: Patches, name: str, folder: Path) -> list[Path]:
    """The one to load in the synth comes first."""
    titles = [voice_name(name, number) for number in range(1, len(patches) + 1)]
    best = write_preset(instrument, patches[0].tolist(), titles[0], folder, "best")
    if not instrument.plugin:
        (bank := folder / "bank.syx").write_bytes(sysex.bank(list(map(Voice, titles, patches))))
        return [bank, best]
    write_json(instrument, patches[0].tolist(), titles[0], folder, "best")
    members = zip(patches.tolist(), titles, strict=True)
    return [
        best,
        *(write_preset(instrument, patch, title, folder / "bank", file_name(title)) for patch, title in members),
    ]


def set_edits_aside(folder: Path) -> dict[Path, Path]:
    """Rename the presets that their user has changed since the last sitting. Returns the new paths, by the old."""
    try:
        marks = dict(json.loads((folder / "result.json").read_bytes())["presets"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    return {
        path: path.rename(unused(path.parent, f"{path.stem}-edited", path.suffix))
        for path in [*folder.glob("best.*"), *folder.glob("bank.syx"), *folder.glob("bank/*")]
        if (mark := marks.get(path.relative_to(folder).as_posix())) and mark != digest(path)
    }


def export(match: Match, results: Results, folder: Path) -> Path:
    """Returns the file to load in the synth."""
    patches = results.selection.genomes
    presets = _write_presets(match.scorer.instrument, patches, match.target.name, folder)
    marks = {path.relative_to(folder).as_posix(): digest(path) for path in presets}
    contents = summary(match, results) | {"presets": marks}
    (folder / "result.json").write_text(json.dumps(contents, indent=1) + "\n", encoding="utf-8")
    write_wav(folder / "best.wav", match.scorer.play(patches[0]), DAW_RATE)
    write_wav(folder / "target.wav", match.target.audio, DAW_RATE)
    draw_map(match, results, folder / "map.png")
    return presets[0]
