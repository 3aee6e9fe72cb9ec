"""Whether our NS-GC matches as well as the peer's on the paper's job: python benchmarks/quality.py SOUNDS

Dexed plays both sides' best voices at 44.1 kHz, against the same target.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import PAPER_JOB, heading, match, patches, peer, row, sample, verdict
from scipy.stats import wilcoxon

from evo.jit import CORES
from evo.sound import recording
from evo.sound.scoring import Scorer
from evo.sound.settings import Settings
from evo.sound.target import prepare
from evo.synths.dx7.synth import DX7

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sounds", type=Path)
parser.add_argument("--pattern", default="*", help="picks sounds of 4 s at middle C")
parser.add_argument("--count", type=int, default=8)
parser.add_argument("--generations", type=int, default=200)
options = parser.parse_args()


def compare(sound: Path) -> np.ndarray:
    ours = match(sound, *PAPER_JOB, "--evaluations", 200 * options.generations, "--seed", 0, "--jobs", 1)
    theirs = peer(sound, options.generations)
    scorer = Scorer(DX7, prepare(sound.stem, recording.read(sound), 60, 3), Settings(loss="lsd"), jobs=1)
    errors, _ = scorer.confirm(np.array([patches(ours)[0], theirs["patch"]], np.uint8))
    row(sound.stem, *errors)
    return errors


heading("Sound", "Our LSD", "The peer's")
with ThreadPoolExecutor(CORES) as threads:
    ours, theirs = np.transpose(list(threads.map(compare, sample(options.sounds, options.count, options.pattern))))
row("Mean", ours.mean(), theirs.mean())
chance = wilcoxon(ours, theirs, alternative="greater").pvalue
print(f"\nWilcoxon test that ours is worse: p = {chance:.2f}")
verdict([chance > 0.05])
