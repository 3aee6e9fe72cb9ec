"""The files of a folder of loops."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from evo.melody.collection import Collection
from evo.melody.figure import draw_map
from evo.melody.keys import parse_key
from evo.melody.midi.writing import loop_paths, write_loop
from evo.melody.outline import outline
from evo.search.individuals import Individuals
from evo.store import RUN_FILE, Run


def summary(found: Collection, paths: list[Path]) -> dict[str, Any]:
    """The contents of result.json."""
    frame, elites = found.performer.frame, found.map.elites().best()

    def entries(loops: Individuals) -> Iterator[dict[str, Any]]:
        for entry, tree in zip(found.map.entries(loops), loops.genomes, strict=True):
            yield entry | {"tree": outline(tree, frame.form)}

    return {
        "style": found.style,
        "bars": frame.bars,
        "metre": str(frame.metre),
        **asdict(found.performer.playing),
        "seed": found.seed,
        "axes": [asdict(axis) for axis in found.map.shown_axes],
        "evaluations": found.evaluations,
        "seconds": round(found.seconds, 3),
        **asdict(found.map.metrics(elites.errors)),
        "loops": [{"file": path.name} | entry for path, entry in zip(paths, entries(found.loops), strict=True)],
        "elites": list(entries(elites)),
    }


def export(found: Collection, folder: Path) -> None:
    frame, playing = found.performer.frame, found.performer.playing
    with Run.new(folder / RUN_FILE) as run:
        found.record(run, run.add_lane(found.style))
    run.close()
    paths = loop_paths(folder, len(found.loops))
    for path, tree in zip(paths, found.loops.genomes, strict=True):
        write_loop(path, found.performer.notes(tree), frame.bars, frame.metre, parse_key(playing.key), playing.bpm)
    (folder / "result.json").write_text(json.dumps(summary(found, paths), indent=1) + "\n", encoding="utf-8")
    draw_map(found, folder / "map.png")
