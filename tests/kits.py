"""Small sample libraries, and what comes of matching them."""

import csv
import json
from pathlib import Path

import soundfile
from sounds import RATE, tone


def kit(*names, folder="kit"):
    """Short tones, a semitone apart from A4."""
    for step, name in enumerate(names):
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, tone(440 * 2 ** (step / 12), seconds=0.1), RATE)


def rows(folder="out"):
    with Path(folder, "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    """Every file, less those that record how long a search took, or a path."""

    def timeless(path):
        return json.loads(path.read_bytes()) | {"seconds": 0} if path.name == "result.json" else path.read_bytes()

    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.suffix in (".ecotone", ".sqlite") or timeless(path) for path in files}
