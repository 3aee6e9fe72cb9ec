"""Loops against tunes left out of their style: python benchmarks/melodies.py JUDGE.py STYLE_FOLDER...

Each folder holds one-voice MIDI files in 4/4, with a bar line at tick 0. The method "tunes" is the floor: the openings
of the tunes that the others learn from. Figures are means over the seeds, and every seed must meet the targets.
"""

import argparse
import importlib.util
import random
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import markov
import mido
import numpy as np
from classifier import Clue, Melody, compare
from common import ECOTONE, heading, row, verdict

METHODS = ("ours", "thesis", "markov", "tunes")
LOOPS = LEARNT = 60


class Score(NamedTuple):
    outside: list[str]
    likeness: float
    real_likeness: float
    copying: float
    auc: float
    clues: list[Clue]

    def targets_met(self) -> list[bool]:
        varied = self.likeness < 0.02 or self.likeness <= 2 * self.real_likeness
        return [not self.outside, varied, self.copying <= 0.15, self.auc <= 0.85]


def load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("judge", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def in_four(path: Path) -> bool:
    """Whether its bars are a whole note long, as the judge takes them to be."""
    messages = (message for track in mido.MidiFile(path).tracks for message in track)
    return all(message.numerator == message.denominator for message in messages if message.type == "time_signature")


def split(paths: list[Path], seed: int) -> tuple[list[Path], list[Path]]:
    """The tunes to learn from, and those left out."""
    shuffled = random.Random(seed).sample(paths, len(paths))
    count = min(LEARNT, len(paths) // 2)
    return shuffled[:count], shuffled[count:]


def openings(paths: list[Path]) -> list[Melody]:
    return [bars for path in paths if len(bars := judge.opening(judge.read(path))) > 4]


def make(method: str, learnt: list[Path], seed: int) -> list[Melody]:
    if method == "tunes":
        return openings(learnt)
    with tempfile.TemporaryDirectory() as folder:
        style, out = Path(folder, "style"), Path(folder, "loops")
        style.mkdir()
        for path in learnt:
            shutil.copy(path, style)
        if method == "markov":
            markov.write_loops(style, out, LOOPS, seed)
        else:
            job = f"--bars 8 --metre 4/4 --count {LOOPS} --seed {seed}".split()
            choice = ["--method", "thesis"] if method == "thesis" else []
            command = [*ECOTONE, "melody", "--style", style, "--out", out, *job, *choice]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        loops = [bars for notes in judge.folder(out) if (bars := judge.window(notes))]
    if len(loops) != LOOPS:
        raise SystemExit(f"{method} wrote {len(loops)} loops with notes, not {LOOPS}")
    return loops


def rows_outside(loops: list[Melody], tunes: list[Melody]) -> list[str]:
    """The judge's measures whose median over the loops is outside the middle 80 % of the tunes."""
    ours, theirs = ([judge.measures(notes) for notes in group] for group in (loops, tunes))
    rows = []
    for name in ours[0]:
        median = np.median([measures[name] for measures in ours])
        low, high = np.percentile([measures[name] for measures in theirs], [10, 90])
        if not low <= median <= high:
            rows.append(f"{name}: {median:.2f}, outside {low:.2f} to {high:.2f}")
    return rows


def score(method: str, paths: list[Path], seed: int) -> Score:
    learnt, left_out = split(paths, seed)
    loops, tunes = make(method, learnt, seed), openings(left_out)
    # The style's tunes all copy themselves; against the others they show how much is shared by chance.
    sources = [judge.read(path) for path in (left_out if method == "tunes" else learnt)]
    return Score(
        rows_outside(loops, tunes),
        judge.likeness(loops),
        judge.likeness(tunes),
        judge.copied(loops, sources),
        *compare(loops, tunes, seed),
    )


def summary(scores: list[Score]) -> list[str]:
    outside, likeness, real, copying, auc = np.mean(
        [(len(one.outside), one.likeness, one.real_likeness, one.copying, one.auc) for one in scores], axis=0
    )
    aucs = [one.auc for one in scores]
    spread = f" ({min(aucs):.2f} to {max(aucs):.2f})" if len(scores) > 1 else ""
    return [f"{outside:.2g}", f"{likeness:.3f} ({real:.3f})", f"{100 * copying:.0f} %", f"{auc:.2f}{spread}"]


def explain(title: str, score: Score) -> None:
    print(f"\n{title}")
    for line in score.outside:
        print(f"- {line}")
    for clue in score.clues[:5]:
        print(f"- {clue.feature}: AUC {clue.auc:.2f}, median {clue.loops:.2f} against the tunes' {clue.tunes:.2f}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("judge", type=Path)
parser.add_argument("styles", type=Path, nargs="+")
parser.add_argument("--seeds", type=int, default=1, help="how many splits, each with loops of its own")
parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
parser.add_argument("--verbose", action="store_true", help="adds the rows outside and the most telling features")
options = parser.parse_args()
judge = load(options.judge)

styles = {folder: list(filter(in_four, sorted(folder.glob("*.mid")))) for folder in options.styles}
for folder, paths in styles.items():
    if len(paths) < 20:
        parser.error(f"{folder} has {len(paths)} tunes in 4/4; a split needs at least 20")

results = {}
heading("Style (tunes in 4/4)", "Method", "Rows outside", "Likeness (real tunes')", "Copying twelve notes", "AUC")
for folder, paths in styles.items():
    for method in options.methods:
        results[folder, method] = [score(method, paths, seed) for seed in range(options.seeds)]
        row(f"{folder.name} ({len(paths)})", method, *summary(results[folder, method]))
if options.verbose:
    for (folder, method), scores in results.items():
        for seed, one in enumerate(scores):
            explain(f"{folder.name}, {method}, seed {seed}", one)
verdict([met for folder in styles for one in results.get((folder, "ours"), []) for met in one.targets_met()])
