"""What the benchmarks share: running the product as a user would, and printing tables."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from evo.sound import recording
from evo.synths.dx7.voice import PARAMETERS
from evo.synths.synth import Patches

ECOTONE = (sys.executable, "-m", "tui")
PAPER_JOB = tuple("--method ns-gc --space paper-6op --loss lsd --rate 22050 --note 60 --hold 3".split())  # noqa: SIM905


def match(sound: Path, *options: object, environment: Mapping[str, str] = {}) -> dict[str, Any]:
    """result.json of `ecotone match`, with its speed, peak memory and run file size added. Linux only."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*ECOTONE, "match", sound, "--out", folder, *map(str, options)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | dict(environment))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        result = json.loads(Path(folder, "result.json").read_text())
        return result | {
            "speed": result["evaluations"] / result["seconds"],
            "memory_mb": usage.ru_maxrss * 1024 / 1e6,
            "run_mb": Path(folder, "run.ecotone").stat().st_size / 1e6,
        }


def patches(result: Mapping[str, Any]) -> Patches:
    """The elites of a result, best first."""
    rows = [[elite["parameters"][parameter.name] for parameter in PARAMETERS] for elite in result["elites"]]
    return np.array(rows, np.uint8)


def sample(folder: Path, count: int, pattern: str = "*") -> list[Path]:
    """Sounds at even steps through a folder."""
    paths = [path for path in recording.audio_files(folder) if path.match(pattern)]
    return [paths[index] for index in np.unique(np.linspace(0, len(paths) - 1, count).round().astype(int))]


def stealing() -> Callable[[], float]:
    """A function for the per cent of the time since now that a hypervisor has kept the cores from us. Linux only."""

    def ticks() -> np.ndarray:
        return np.array(Path("/proc/stat").read_text().split()[1:9], float)

    before = ticks()
    return lambda: float(100 * (ticks() - before)[7] / (ticks() - before).sum())


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def verdict(targets_met: Sequence[bool]) -> None:
    if not all(targets_met):
        sys.exit(f"{targets_met.count(False)} target(s) missed")


def peer(sound: Path, generations: int, seed: int = 0) -> dict[str, Any]:
    command = [sys.executable, Path(__file__).with_name("peer.py"), sound, str(generations), str(seed)]
    return json.loads(subprocess.check_output(command))
