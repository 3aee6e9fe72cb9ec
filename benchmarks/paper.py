"""Masuda and Saito's Table 1 and Figure 3, measured afresh: python benchmarks/paper.py SOUNDS VOICES --results DIR

Each run is kept in DIR, and only those that are missing are made. docs/paper.md describes the experiment.
"""

import argparse
import contextlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache
from itertools import count, islice, product, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import paper_report
from paper_report import DOMAINS, METHODS, SPACES, Run

from evo.errors import UserError
from evo.jit import CORES
from evo.search.loop import Limits
from evo.sound import recording
from evo.sound.losses import LogSpectralDistance
from evo.sound.match import Match
from evo.sound.settings import DAW_RATE, KIND, PAPER_EVALUATIONS, Settings
from evo.sound.target import Target, prepare
from evo.synths.choosing import choose
from evo.synths.dx7 import sysex
from evo.synths.dx7.synth import DX7
from evo.synths.engines import synth_of
from evo.synths.synth import Audio, Note, Patches, Synth, Traits

NOTE, SECONDS = Note(60, 80, 3), 4
AUDIBLE = 0.1  # the peak that an in-domain target must reach, as a share of the synth's full scale
FINALISTS = 32  # the elites that the true engine plays
CURVE_STEP = 200  # evaluations


def played(synth: Synth, patches: Patches, rate: int) -> Audio:
    """The first patch, at the level at which the loss hears it."""
    return next(synth.play(patches, NOTE, rate, SECONDS * rate)) / np.float32(synth.full_scale)


@dataclass(frozen=True)
class Preset(Target):
    """A DX7 voice is played afresh at each rate. Resampled, it would alias otherwise than its own patch does."""

    patch: tuple[int, ...] = ()

    def at_rate(self, rate: int) -> Audio:
        return played(DX7, np.array([self.patch], np.uint8), rate)


class Task:
    """One of the paper's three synths, and the scale on which it is tried."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name, self.options, self.analog = name, options, name == "analog"
        self.count, self.evaluations, self.patches, self.epochs = (
            pair[self.analog] for pair in (options.count, options.evaluations, options.patches, options.epochs)
        )
        self.choice = choose("analog" if self.analog else "dx7")
        self.space_name, self.rate = ("full", DAW_RATE) if self.analog else (name, 22050)
        self.synth = synth_of(self.choice.instrument)
        self.space = self.synth.spaces[self.space_name](Traits())

    def targets(self, domain: str) -> list[Target]:
        """In a fixed order, so that a larger count only adds to them."""
        if domain == "out-of-domain":
            return list(islice(self._recordings(), self.count))
        own = self._random_patches() if self.analog else self._presets()
        return list(islice((target for target in own if abs(target.audio).max() >= AUDIBLE), self.count))

    def _recordings(self) -> Iterator[Target]:
        """One of each of NSynth's families in turn."""
        paths = [path for path in recording.audio_files(self.options.sounds) if path.match(self.options.pattern)]
        families = defaultdict(list)
        for index in np.random.default_rng(0).permutation(len(paths)):
            families[paths[index].stem.rsplit("_", 2)[0]].append(paths[index])
        for turn in zip_longest(*families.values()):
            for path in filter(None, turn):
                yield prepare(path.stem, recording.read(path), NOTE.key, NOTE.hold)

    def _presets(self) -> Iterator[Target]:
        """With all that the space does not search set to its fixed values, so that an exact match exists."""
        voices: dict[bytes, tuple[str, Patches]] = {}
        for path in sorted(self.options.voices.glob("*.syx")):
            with contextlib.suppress(UserError):
                for number, voice in enumerate(sysex.read(path).voices, 1):
                    voices.setdefault(voice.patch.tobytes(), (f"{path.stem}-{number}", voice.patch[None]))
        presets = list(voices.values())
        for index in np.random.default_rng(0).permutation(len(presets)):
            name, patches = presets[index]
            patches = self.space.decode(self.space.encode(patches))
            audio = played(self.synth, patches, DAW_RATE)
            yield Preset(name, audio, NOTE.key, True, 0, NOTE.hold, patch=tuple(patches[0].tolist()))

    def _random_patches(self) -> Iterator[Target]:
        rng = np.random.default_rng([0, 1])  # a stream from which no search and no estimator draws
        for number in count(1):
            patches = self.space.decode(rng.random((1, self.space.size), np.float32))
            yield Target(f"random-{number}", played(self.synth, patches, DAW_RATE), NOTE.key, True, 0, NOTE.hold)

    def lsd(self, target: Target, patches: Patches | None) -> float:
        """Of the best of the patches, or of silence, from the true engine at the paper's rate."""
        wanted = target.at_rate(self.rate)
        loss = LogSpectralDistance(wanted, self.rate, self.synth.full_scale)
        notes = [np.zeros_like(wanted)] if patches is None else self.synth.play(patches, NOTE, self.rate, len(wanted))
        return min(loss(loss.frames.analyse(audio)) for audio in notes)

    def search(self, method: str, target: Target, seed: int) -> Run:
        settings = Settings(
            method=method, space=self.space_name, loss="lsd", rate=self.rate, velocity=NOTE.velocity, seed=seed
        )
        with tempfile.TemporaryDirectory() as folder:
            match = Match.start(Path(folder, "run.ecotone"), target, settings, self.options.jobs, self.choice)
            with contextlib.closing(match):
                curve = [_point(match) for _ in _steps(match, self.evaluations)]
                serials = match.map.all_elites().best(FINALISTS).serials
                finalists = match.run.values(match.run.latest_search(KIND), serials)
        return {"lsd": self.lsd(target, finalists), "curve": curve}

    def path(self, domain: str, method: str, target: Target, seed: int) -> Path:
        effort = {"lstm": f"{self.patches}x{self.epochs}", "silence": 0}.get(method, self.evaluations)
        return self.options.results / self.name / method / f"{domain}_{target.name}_{effort}_{seed}.json"

    def run(self, method: str, target: Target, seed: int) -> Run:
        if method == "silence":
            return {"lsd": self.lsd(target, None)}
        if method == "lstm":
            guess, loss = _estimator(self)
            return {"lsd": self.lsd(target, guess(target.at_rate(self.rate))), "validation_loss": loss}
        return self.search(method, target, seed)


@cache
def _estimator(task: Task) -> tuple[Callable[[Audio], Patches], float]:
    import estimator  # only this needs PyTorch

    listener = estimator.Listener(task.synth, task.space, NOTE, task.rate, SECONDS * task.rate)
    options = task.options
    loss = listener.train(task.patches, task.epochs, seed=options.seed, jobs=options.jobs, bfloat16=options.bfloat16)
    return listener.guess, loss


def _steps(match: Match, evaluations: int) -> Iterator[None]:
    """Search, pausing about every CURVE_STEP evaluations and at the end."""
    last = 0
    for _ in match.generations(Limits(evaluations=evaluations)):
        if match.search.evaluations >= last + CURVE_STEP:
            last = match.search.evaluations
            yield
    if match.search.evaluations > last:
        yield


def _point(match: Match) -> dict[str, Any]:
    metrics = match.map.metrics(match.map.elites().errors)
    return {"evaluations": int(match.search.evaluations), "best": match.map.best_error, **asdict(metrics)}


def gather(task: Task) -> paper_report.Runs:
    """Make the runs that are asked for and missing. A method is reported only where it has every target."""
    options, runs = task.options, {}
    for domain in DOMAINS:
        targets, found = task.targets(domain), defaultdict(list)
        if not targets:
            raise SystemExit(f"There are no {domain} targets. Check the two folders, and --pattern.")
        for (seed, target), method in product(enumerate(targets, options.seed), METHODS):
            path = task.path(domain, method, target, seed)
            if not path.exists() and method in options.methods and task.name in options.spaces:
                run = task.run(method, target, seed)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.with_suffix(".part").write_text(json.dumps(run))
                path.with_suffix(".part").replace(path)
                print(f"{task.name}, {method}, {target.name}: {run['lsd']:.1f}", flush=True)
            if path.exists():
                found[method].append(json.loads(path.read_text()))
        runs |= {(domain, task.name, method): each for method, each in found.items() if len(each) == len(targets)}
    return runs


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("sounds", type=Path, help="a folder of NSynth notes at middle C")
    parser.add_argument("voices", type=Path, help="a folder of .syx files")
    parser.add_argument("--results", type=Path, required=True, help="where runs are kept")
    parser.add_argument("--pattern", default="*", help="picks the sounds")
    parser.add_argument("--methods", nargs="*", choices=list(METHODS), default=list(METHODS), help="to run")
    parser.add_argument("--spaces", nargs="*", choices=list(SPACES), default=list(SPACES), help="to run")
    for name, default, meaning in (
        ("count", 30, "targets in each domain"),
        ("evaluations", PAPER_EVALUATIONS, "in each search"),
        ("patches", 60_000, "on which the LSTM trains"),
        ("epochs", 20, "of which the LSTM keeps the best"),
    ):
        parser.add_argument(
            f"--{name}", type=int, nargs=2, default=(default, default), metavar=("DX7", "ANALOG"), help=meaning
        )
    parser.add_argument("--seed", type=int, default=0, help="of the first target's runs; the others' count up")
    parser.add_argument("--jobs", type=int, default=CORES, help="cores to use")
    parser.add_argument("--bfloat16", action="store_true", help="trains faster on processors that have it")
    parser.add_argument("--picture", type=Path, help="a PNG file for the curves")
    parser.add_argument("--page", type=Path, help="a Markdown file whose tables to replace")
    return parser.parse_args()


if __name__ == "__main__":
    options = parse()
    runs = {key: each for name in SPACES for key, each in gather(Task(name, options)).items()}
    paper_report.tables(runs)
    if options.picture:
        paper_report.draw(runs, options.picture)
    if options.page:
        paper_report.update(runs, options.page)
