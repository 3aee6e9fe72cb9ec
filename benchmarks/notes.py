"""The notes found, against a manifest.tsv with `file` and `midi_note` columns: python benchmarks/notes.py SOUNDS"""

import argparse
import csv
from pathlib import Path

from common import heading, row

from evo.sound import recording
from evo.sound.target import prepare

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sounds", type=Path)
folder = parser.parse_args().sounds

with (folder / "manifest.tsv").open(encoding="utf-8") as manifest:
    labels = {line["file"]: line["midi_note"] for line in csv.DictReader(manifest, delimiter="\t") if line["midi_note"]}
found = {name: prepare(name, recording.read(folder / name)).key for name in labels}
misses = [name for name in labels if found[name] != int(labels[name])]
print(f"{len(labels) - len(misses)} of {len(labels)} as labelled")
heading("Sound", "Label", "Found")
for name in misses:
    row(name, labels[name], found[name])
