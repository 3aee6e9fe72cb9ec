"""How well `auto` matches, and whether its voices can be played: python benchmarks/search.py PART FILES

`recordings` and `lsd` compare with the paper's method, given --peers: a folder with `paper.tsv` (the columns file,
error and lsd) and `strongest/FILE/` (best.syx and result.json, from the same method with the loudness error).
"""

import argparse
import csv
import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import librosa
import numpy as np
from common import heading, row, stealing, verdict
from playing import browsing, playability, spectrograms

from evo.jit import CORES
from evo.search.loop import Limits
from evo.sound import recording
from evo.sound.match import Match
from evo.sound.samples import together
from evo.sound.scoring import Scorer
from evo.sound.settings import DAW_RATE, PAPER_EVALUATIONS, Settings
from evo.sound.target import Target, prepare
from evo.synths.dx7 import reference, sysex
from evo.synths.instrument import DX7
from evo.synths.synth import Audio, Note, Patches

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=("recordings", "lsd", "presets", "map", "samples"))
parser.add_argument("files", type=Path, nargs="+", help="sounds, or for `presets` and `samples` DX7 banks")
parser.add_argument("--peers", type=Path)
parser.add_argument("--seconds", type=float, default=20)
parser.add_argument("--count", type=int, default=16, help="of presets")
parser.add_argument("--picture", type=Path, help="for spectrograms of the worst five recordings")
options = parser.parse_args()


def read(path: Path, **facts: Any) -> Target:
    return prepare(path.stem, recording.read(path), **facts)


@contextmanager
def searched(target: Target, limits: Limits, **settings: Any) -> Iterator[tuple[Match, list[tuple[float, Patches]]]]:
    """With the best voice so far after each generation, and when that ended."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Match.start(Path(folder, "run"), target, Settings(seed=0, **settings), CORES)) as match,
    ):
        yield match, [(match.search.seconds, match.map.elites().best(1).genomes) for _ in match.generations(limits)]


def true_error(target: Target, patch: Patches) -> float:
    with closing(Scorer(DX7, target, Settings(), 1)) as scorer:
        return float(scorer.confirm(patch[None])[0][0])


def mfcc_distance(target: Target, patch: Patches) -> float:
    """Which no search sees: the mean distance between frames of 20 coefficients, at equal RMS."""
    heard = next(reference.render(patch[None], Note(target.key, 80, target.hold), DAW_RATE, len(target.audio)))
    wanted, got = (librosa.feature.mfcc(y=x / np.std(x), sr=DAW_RATE, fmax=16000) for x in (target.audio, heard))
    return float(np.linalg.norm(wanted - got, axis=0).mean())


def papers(column: str) -> dict[str, float]:
    if not options.peers:
        return {}
    with (options.peers / "paper.tsv").open() as table:
        return {line["file"]: float(line[column]) for line in csv.DictReader(table, delimiter="\t")}


def strongest(path: Path) -> tuple[float, float]:
    """Its error and MFCC distance, with the note that it was given."""
    if not options.peers or not (folder := options.peers / "strongest" / path.name).is_dir():
        return np.nan, np.nan
    result, (voice,) = json.loads((folder / "result.json").read_text()), sysex.read(folder / "best.syx").voices
    audio = librosa.resample((sound := recording.read(path)).audio, orig_sr=sound.rate, target_sr=DAW_RATE)
    target = Target(
        "", audio[recording.onset(audio) :][: 4 * DAW_RATE], result["note"], True, 0, result["hold_seconds"]
    )
    return true_error(target, voice.patch), mfcc_distance(target, voice.patch)


def recordings() -> list[bool]:
    paper, rows, traits, pairs = papers("error"), [], [], list[tuple[float, str, Audio, Audio]]()
    heading("Sound", "Error", "After 1 s", "Paper's", "Strongest", "Seconds to that", "MFCC", "Strongest's")
    for path in options.files:
        target, (bar, their_mfcc) = read(path), strongest(path)
        with searched(target, Limits(options.seconds)) as (match, history):
            results, times = match.results(), np.array([seconds for seconds, _ in history])
            errors = match.scorer.confirm(np.vstack([patches for _, patches in history]))[0]
            best, error = results.elites.genomes[0], results.elites.errors[0]
            reached = np.nan if np.isnan(bar) else times[errors <= bar].min(initial=np.inf)
            early = errors[max(times.searchsorted(1) - 1, 0)]
            rows.append(
                [error, early, paper.get(path.name, np.nan), bar, reached, mfcc_distance(target, best), their_mfcc]
            )
            traits.append((path.stem, playability(target, best) | browsing(match, results)))
            pairs.append((error, path.stem, target.audio, match.scorer.play(best)))
        row(path.stem, *rows[-1])
    compared = np.array([line for line in rows if not np.isnan(line).any()] or rows)
    error, _, papers_error, bar, reached, ours, theirs = means = compared.mean(axis=0)
    row("Mean", *means)
    heading("Sound", *traits[0][1])
    for name, figures in traits:
        row(name, *figures.values())
    if options.picture:
        spectrograms(sorted(pairs, key=lambda pair: -pair[0])[:5], options.picture)
    if not options.peers:
        return []
    print(f"\nAgainst the paper's method {error / papers_error:.3f}, and against its strongest form {error / bar:.3f}")
    return [bool(met) for met in (error <= 0.3 * papers_error, error <= 0.5 * bar, reached <= 2, ours < theirs)]


def lsd() -> list[bool]:
    paper, rows = papers("lsd"), []
    heading("Sound", "LSD", "Paper's")
    for path in options.files:
        with searched(read(path), Limits(options.seconds), loss="lsd") as (match, _):
            rows.append([match.results().elites.errors[0], paper[path.name]])
        row(path.stem, *rows[-1])
    ours, theirs = np.transpose(rows)
    row("Mean", ours.mean(), theirs.mean())
    return [bool(ours.mean() <= 0.7 * theirs.mean()), bool((ours <= theirs).all())]


def some_presets() -> Iterator[tuple[str, Patches]]:
    voices = [voice for path in options.files for voice in sysex.read(path).voices]
    for index in np.linspace(0, len(voices) - 1, options.count).round().astype(int):
        yield voices[index]


def played(patch: Patches, key: int = 60, velocity: int = 80) -> Target:
    audio = next(reference.render(patch[None], Note(key, velocity, 3), DAW_RATE, 4 * DAW_RATE))
    return prepare("", recording.Recording(audio, DAW_RATE))


def presets() -> list[bool]:
    errors = []
    heading("Preset", "Error")
    for name, patch in some_presets():
        with searched(played(patch), Limits(options.seconds)) as (match, _):
            errors.append(match.results().elites.errors[0])
        row(name, errors[-1])
    row("Median", np.median(errors))
    return [bool(np.median(errors) <= 0.1)]


def samples() -> list[bool]:
    """Three samples are given. Two more, which lie between them, are not."""
    rows = []
    heading("Preset", "From one: given", "Between", "From three: given", "Between")
    for name, patch in some_presets():
        given = together([played(patch, *note) for note in ((60, 80), (48, 120), (72, 45))], 80, (120, 45), 80)
        between = together([played(patch, *note) for note in ((54, 60), (66, 100))], 60, (100,), 80)
        rows.append([])
        for target in (played(patch), given):
            with searched(target, Limits(options.seconds)) as (match, _):
                rows[-1] += [true_error(test, match.results().elites.genomes[0]) for test in (given, between)]
        row(name, *rows[-1])
    row("Mean", *(means := np.mean(rows, axis=0)))
    return [bool((means[2:] < means[:2]).all())]


def qd_map() -> list[bool]:
    rows = []
    heading(
        "Sound", *(f"{method}: {name}" for method in ("auto", "NS-GC") for name in ("QD", "coverage", "error", "s"))
    )
    for path in options.files:
        rows.append([])
        for method in ("auto", "ns-gc"):
            with searched(read(path), Limits(evaluations=PAPER_EVALUATIONS), method=method) as (match, _):
                results = match.results()
                figures = results.metrics.coverage, results.elites.errors[0], match.search.seconds
                rows[-1] += [round(results.metrics.qd_score), *figures]
        row(path.stem, *rows[-1])
    ours, theirs = np.mean(rows, axis=0).reshape(2, -1)
    row("Mean", round(ours[0]), *ours[1:], round(theirs[0]), *theirs[1:])
    return [bool(ours[0] >= 1.2 * theirs[0]), bool(ours[1] >= theirs[1])]


stolen = stealing()
met = {"recordings": recordings, "lsd": lsd, "presets": presets, "map": qd_map, "samples": samples}[options.part]()
print(f"\n{stolen():.1f} % of the time went to the hypervisor")
verdict(met)
