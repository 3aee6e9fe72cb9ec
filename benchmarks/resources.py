"""Start-up time, memory, and growth with the length of a search: python benchmarks/resources.py SOUND"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from common import ECOTONE, PAPER_JOB, heading, match, row, verdict

from evo.store import Run

# The command line as it is, but for leaving the moment that a generation has been scored.
UNTIL_FIRST_EVALUATION = """
import os, tui.cli, evo.search.methods
evo.search.methods.Method.tell = lambda *_: os._exit(0)
tui.cli.main()
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sound", type=Path)
sound = parser.parse_args().sound


def seconds(*command: object, **environment: str) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - started


def start_up(*job: str, **environment: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        arguments = "match", sound, "--out", folder, "--evaluations", 1, *job
        return seconds(sys.executable, "-c", UNTIL_FIRST_EVALUATION, *arguments, **environment)


def lost_to_kill(after: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run.ecotone")
        with subprocess.Popen([*ECOTONE, "match", sound, "--out", folder], stdout=subprocess.DEVNULL) as process:
            while not run.exists():  # it is made as the search starts
                time.sleep(0.005)
            time.sleep(after)
            process.kill()
        with closing(Run(run)) as saved:
            return after - saved.search(1).seconds


with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as out:
    first_ever = seconds(
        *ECOTONE, "match", sound, "--out", out, "--evaluations", 1, NUMBA_CACHE_DIR=cache, MPLCONFIGDIR=cache
    )
short, long = (match(sound, *PAPER_JOB, "--evaluations", count, "--seed", 0) for count in (40_000, 400_000))
figures = {
    "First run ever, to the last file written (s)": (first_ever, 30),
    "Start to first evaluation (s)": (statistics.median(start_up(*PAPER_JOB) for _ in range(7)), 2),
    "The same at default settings (s)": (statistics.median(start_up() for _ in range(7)), 2),
    "`--help` (s)": (statistics.median(seconds(*ECOTONE, "--help") for _ in range(7)), 0.3),
    "Most lost to `kill -9`, of six tries (s)": (max(lost_to_kill(2 + step / 10) for step in range(6)), 1),
    "Peak memory at 40,000 evaluations (MB)": (short["memory_mb"], 700),
    "Peak memory at 400,000 (MB)": (long["memory_mb"], 700),
    "Time for 400,000 over time for 40,000": (long["seconds"] / short["seconds"], 11),
    "Run file at 400,000 (MB)": (long["run_mb"], 200),
}
heading("", "Measured", "Must be under")
for name, (value, limit) in figures.items():
    row(name, value, limit)
verdict([value < limit for value, limit in figures.values()])
