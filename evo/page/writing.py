"""Filling the page with a match's sounds and voices."""

import base64
import html
import io
import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile
import soxr

from evo.names import file_name
from evo.search.individuals import Individuals
from evo.search.map import SIDE, cell_number, winners
from evo.sound.match import Match
from evo.sound.results import Results
from evo.sound.settings import DAW_RATE, DESCRIPTORS, ERROR_SCALE
from evo.synths.hosted.pool import PatchError
from evo.synths.instrument import Instrument
from evo.synths.saving import write_json, write_preset
from evo.synths.synth import Audio

PAGE = "map.html"
FINE, COARSE = 2, 4  # cells each way, of which a page plays the best. All 400 would take longer to encode than to find.
RATE = 32000  # which holds all that the loudness error hears
PRESET_BYTES = 2_000_000  # of a plug-in's presets, after which the page offers only parameters
INAUDIBLE = 1e-3  # of a note's peak


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _mp3(audio: Audio) -> str:
    """Every browser plays it. A silent tail is cut."""
    level, encoded = np.abs(audio), io.BytesIO()
    end = len(audio) - int(np.argmax(level[::-1] > INAUDIBLE * level.max()))
    clip = soxr.resample(audio[: end + DAW_RATE // 20], DAW_RATE, RATE).clip(-1, 1)
    soundfile.write(encoded, clip, RATE, format="MP3", bitrate_mode="VARIABLE", compression_level=0.6)
    return _text(encoded.getvalue())


def _download(path: Path, name: str) -> dict[str, str]:
    return {"name": name, "data": _text(path.read_bytes())}


def _voices(instrument: Instrument, voices: Individuals, titles: list[str]) -> Iterator[dict[str, str]]:
    """Each as a file to download. An LV2 preset is a folder, and so is zipped."""
    room = PRESET_BYTES
    with TemporaryDirectory() as name:
        for patch, title in zip(voices.genomes.tolist(), titles, strict=True):
            folder, stem, path = Path(name), file_name(title), None
            with suppress(PatchError):
                path = write_preset(instrument, patch, title, folder, stem) if room > 0 else None
            if path and path.is_dir():
                path = Path(shutil.make_archive(str(path), "zip", folder, path.name))
            if not path or (room := room - path.stat().st_size) < 0:
                write_json(instrument, patch, title, folder, stem)
                path = folder / f"{stem}.json"
            yield _download(path, path.name)


def _contents(match: Match, results: Results, block: int, folder: Path) -> dict[str, Any]:
    scorer, target, places = match.scorer, match.target, match.map.cells(results.elites.descriptors)
    shown = np.sort(winners(cell_number(*places.T // block), results.elites.errors))  # best first
    voices, places = results.elites[shown], places[shown].tolist()
    with ThreadPoolExecutor(scorer.jobs) as threads:
        clips = list(threads.map(lambda patch: _mp3(scorer.play(patch)), voices.genomes))
    files = _voices(scorer.instrument, voices, [f"{target.name[:40]} {across},{up}" for across, up in places])
    (aim,) = match.map.places(np.array([scorer.target_descriptors], np.float32)).tolist()
    bank = folder / "bank.syx"
    return {
        "side": SIDE // block,
        "block": block,
        "axes": [(axis.name, *DESCRIPTORS[axis.name][1:]) for axis in match.map.shown_axes],
        "target": {"place": aim, "audio": _mp3(target.audio)},
        "bank": None if scorer.instrument.plugin else _download(bank, f"{file_name(target.name)}-bank.syx"),
        "voices": [
            {"cell": place, "error": error, "audio": clip, "file": file}
            for place, error, clip, file in zip(places, voices.errors.tolist(), clips, files, strict=True)
        ],
    }


def write_page(match: Match, results: Results, block: int, folder: Path) -> None:
    """After the match's other files, since it offers their bank."""
    parts = {name: Path(__file__).with_name(f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    instrument, settings = match.scorer.instrument, match.settings
    note = str(replace(match.target, velocity=0)).removeprefix(f"{match.target.name}: ")
    moved = f" Transpose its track by {instrument.transpose:+d} semitones." * bool(instrument.transpose)
    scale = f": {ERROR_SCALE}" * (settings.loss == "loudness")
    texts = {
        "name": match.target.name,
        "facts": f"{note}. Synth: {instrument.name}, at velocity {settings.velocity}.{moved}",
        "scale": f"Lighter cells are closer to the target. Each shows its {settings.loss} error{scale}.",
    }
    contents = json.dumps(_contents(match, results, block, folder)).replace("<", "\\u003c")
    escaped = {name: html.escape(text) for name, text in texts.items()}
    page = Template(parts["html"]).substitute(parts | escaped, contents=contents)
    (folder / PAGE).write_text(page, "utf-8", newline="\n")
