"""Evaluations a second on the paper's job, beside the peer: python benchmarks/speed.py SOUNDS

Each sound is timed on everything in turn, so that a busy machine slows both sides of a ratio.
"""

import argparse
from pathlib import Path

import numpy as np
from common import PAPER_JOB, heading, match, peer, row, sample, verdict

# numba compiles for a processor with AVX2 and no more, and NumPy is held to the same.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sounds", type=Path)
parser.add_argument("--pattern", default="*", help="picks sounds of 4 s at middle C")
parser.add_argument("--count", type=int, default=6)
parser.add_argument("--generations", type=int, default=50)
options = parser.parse_args()

heading("Sound", "Peer", "One core", "Two cores", "One core, AVX2", "Two cores, AVX2")
speeds = []
for sound in sample(options.sounds, options.count, options.pattern):
    budget = "--evaluations", 200 * options.generations, "--seed", 0
    ours = [
        match(sound, *PAPER_JOB, *budget, "--jobs", jobs, environment=environment)["speed"]
        for environment in ({}, AVX2)
        for jobs in (1, 2)
    ]
    speeds.append([peer(sound, options.generations)["speed"], *ours])
    row(sound.stem, *map(round, speeds[-1]))
row("Median", *map(round, np.median(speeds, axis=0)))

theirs, one, two, narrow, _ = np.transpose(speeds)
heading("Ratio", "Median", "Lowest", "Target")
row("One core against the peer", np.median(one / theirs), min(one / theirs), "at least 10")
row("The same with AVX2", np.median(narrow / theirs), min(narrow / theirs), "")
row("Two cores against one", np.median(two / one), min(two / one), "at least 1.7")
verdict([np.median(one / theirs) >= 10, np.median(two / one) >= 1.7])
