"""Run every benchmark, which takes some hours: python benchmarks/everything.py SOUNDS VOICES TUNES --out DIR

Each one's tables go to a file in DIR. Those that have met their targets there are not run again.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from common import heading, row, sample, verdict

HERE = Path(__file__).parent
NSYNTH = "--pattern", "nsynth*"
PAPER_SCALE = "--count 8 3 --evaluations 20000 2000 --patches 60000 6000 --epochs 1 3"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sounds", type=Path, help="a folder of recordings, with NSynth notes among them")
parser.add_argument("voices", type=Path, help="a folder of DX7 banks")
parser.add_argument("tunes", type=Path, help="a folder with a folder of MIDI files for each style")
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--peers", type=Path, help="as for search.py; without it, LSD is not compared")
parser.add_argument("--judge", type=Path, help="as for melodies.py, which is otherwise left out")
parser.add_argument("--banks", default="*.syx", help="picks those whose presets are matched")
parser.add_argument("--only", nargs="+", metavar="NAME")
options = parser.parse_args()

sounds, styles, banks = options.sounds, sorted(options.tunes.glob("*/")), sorted(options.voices.glob(options.banks))
notes, peers = sample(sounds, 8, "nsynth*"), ("--peers", options.peers) if options.peers else ()
if peers:
    notes = [sounds / folder.name for folder in sorted((options.peers / "strongest").iterdir())]
BENCHMARKS = {
    "speed": ("speed.py", sounds, *NSYNTH),
    "resources": ("resources.py", notes[0]),
    "quality": ("quality.py", sounds, *NSYNTH),
    "fidelity": ("fidelity.py", options.voices, sounds),
    "notes": ("notes.py", sounds),
    "recordings": ("search.py", "recordings", *notes, *peers),
    "lsd": peers and ("search.py", "lsd", *notes, *peers),
    "presets": ("search.py", "presets", *banks),
    "samples": ("search.py", "samples", *banks, "--count", 4),
    "map": ("search.py", "map", *notes),
    "paper": ("paper.py", sounds, options.voices, *NSYNTH, "--results", options.out / "paper", *PAPER_SCALE.split()),
    "timing": ("timing.py",),
    "app": ("app.py", notes[0], "--period", 1024),
    "gig": ("gig.py", notes[0]),
    "sizes": ("sizes.py", notes[0]),
    "limits": ("limits.py",),
    "plugins": ("plugins.py", *notes[:2]),
    "melodies": options.judge and ("melodies.py", options.judge, *styles, "--seeds", 3),
    "melody-speed": ("melody_speed.py", *styles),
    "thesis": ("thesis.py", styles[0]),
}
if unknown := set(options.only or ()) - set(BENCHMARKS):
    parser.error(f"there is no {min(unknown)}. Choose from {', '.join(BENCHMARKS)}")

options.out.mkdir(parents=True, exist_ok=True)
heading("Benchmark", "Outcome")
met = []
for name in options.only or BENCHMARKS:
    passed, failed = options.out / f"{name}.md", options.out / f"{name}.failed.md"
    if not (words := BENCHMARKS[name]):
        row(name, "left out")
        continue
    if not passed.exists():
        command = [HERE.parent / "scripts/isolated", sys.executable, HERE / words[0], *map(str, words[1:])]
        with failed.open("w") as tables:
            if not subprocess.run(command, stdout=tables, stderr=subprocess.STDOUT).returncode:
                failed.rename(passed)
    met.append(passed.exists())
    row(name, "met" if met[-1] else f"missed a target, or failed: see {failed}")
verdict(met)
