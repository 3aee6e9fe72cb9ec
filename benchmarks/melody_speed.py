"""How soon there are loops, and how fast a style is learnt: python benchmarks/melody_speed.py MIDI_FOLDER..."""

import argparse
import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from common import ECOTONE, heading, row, verdict

from evo.melody.brief import Wishes, brief_for
from evo.melody.composition import LINEAGES, Composition
from evo.melody.library import find_source
from evo.melody.settings import STYLES
from evo.search.loop import Limits

FIRST_MAP = Limits(seconds=0.9)  # from naming the style
SEEDS = range(3)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", type=Path, nargs="+", help="their files are copied until there are enough")
options = parser.parse_args()


def compose(style: str, seed: int, limits: Limits | None) -> tuple[float, int, float]:
    """Seconds from naming the style to having the notes, the cells filled, and the loops' mean error."""
    started = time.perf_counter()
    composition = Composition(brief_for(find_source(style, None, print).style(), Wishes(bars=4)), seed)
    spent = time.perf_counter() - started
    for _ in composition.generations(limits and replace(limits, seconds=limits.seconds - spent)):
        pass
    found = composition.results()
    for tree in found.loops.genomes:
        found.performer.notes(tree)
    return time.perf_counter() - started, len(found.map.elites()), found.loops.errors.mean()


def command(*arguments: object) -> float:
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        subprocess.run([*ECOTONE, "melody", "--out", out, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started


compose("bass", 0, Limits(evaluations=1000))  # a running process has loaded its kernels
met = []
heading("Style", "First map, s", "Cells", "Error", "Whole search, s", "Cells", "Error", "Random trees' error")
for style in STYLES:
    first, whole, start = (
        np.array([compose(style, seed, limits) for seed in SEEDS])
        for limits in (FIRST_MAP, None, Limits(evaluations=LINEAGES))
    )
    row(style, first[:, 0].max(), *first.mean(axis=0)[1:], *whole.mean(axis=0), start[:, 2].mean())
    # Usable: nine tenths of the way from trees that are drawn from the style's odds to those of a whole search.
    met += [first[:, 0].max() < 1, first[:, 2].mean() <= 0.9 * whole[:, 2].mean() + 0.1 * start[:, 2].mean()]

heading("Files from", "Files", "MB", "Reading and learning, s", "Whole command, s")
for source in options.folders:
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            for number, path in enumerate(islice(cycle(sorted(source.rglob("*.mid"))), count)):
                shutil.copy(path, Path(folder, f"{number}.mid"))
            started = time.perf_counter()
            find_source(folder, None, print).style()
            seconds, size = time.perf_counter() - started, sum(path.stat().st_size for path in Path(folder).iterdir())
            row(source.name, count, size / 1e6, seconds, command("--style", folder))
            met.append(seconds < 5 * count / 1000)

heading("Command", "Seconds")
for arguments in ("--bars 4", "--bars 8 --count 60", "--bars 16", "--bars 4 --count 500"):
    row(arguments, min(command(*arguments.split()) for _ in range(2)))
verdict(met)
