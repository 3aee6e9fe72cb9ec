"""How close the search is to what a DAW plays: python benchmarks/fidelity.py VOICES SOUNDS"""

import argparse
import contextlib
from pathlib import Path

import numpy as np
import soxr
from common import PAPER_JOB, heading, match, patches, row, sample, verdict

from evo.errors import UserError
from evo.sound import recording
from evo.sound.losses import LoudnessError
from evo.sound.settings import DAW_RATE
from evo.sound.target import prepare
from evo.synths.dx7 import batch, reference, sysex
from evo.synths.dx7.voice import MAXIMA
from evo.synths.synth import Audio, Note, Patches

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("voices", type=Path, help="a folder of .syx files")
parser.add_argument("sounds", type=Path)
parser.add_argument("--count", type=int, default=6)
options = parser.parse_args()


def error(wanted: Audio, heard: Audio) -> float:
    loss = LoudnessError(wanted, DAW_RATE, exact=True)
    return loss(loss.frames.analyse(heard))


def gaps(voices: Patches, note: Note) -> list[float]:
    """Between the two engines, for each voice that makes a sound."""
    notes = (engine.render(voices, note, DAW_RATE, 4 * DAW_RATE) for engine in (reference, batch))
    return [error(true, ours) for true, ours in zip(*notes, strict=True) if true.any()]


def note_of(result: dict) -> Note:
    return Note(result["note"], result["velocity"], result["hold_seconds"])


presets = []
for path in sorted(options.voices.glob("*.syx")):
    with contextlib.suppress(UserError):
        presets += [voice.patch for voice in sysex.read(path).voices]
random = np.random.default_rng(0).integers(0, MAXIMA, (300, len(MAXIMA)), np.uint8, endpoint=True)
sounds = sample(options.sounds, options.count)
usual, papers = ([match(s, "--evaluations", 20_000, "--seed", 0, *job) for s in sounds] for job in ((), PAPER_JOB))

groups = {
    **{
        f"Presets, note {note.key}, velocity {note.velocity}": gaps(np.array(presets), note)
        for note in (Note(60, 80, 3), Note(36, 127, 1), Note(84, 30, 2))
    },
    "Random voices, many of them barely audible": gaps(random, Note(60, 80, 3)),
    "Evolved elites, default settings": [gap for result in usual for gap in gaps(patches(result), note_of(result))],
    "Evolved elites, the paper's job": [gap for result in papers for gap in gaps(patches(result), note_of(result))],
}

rises = []
for sound, result in zip(sounds, usual, strict=True):
    wanted = prepare(sound.stem, recording.read(sound)).audio
    played = reference.render(patches(result)[:32], note_of(result), 48000, 2 * len(wanted))
    for elite, audio in zip(result["elites"], played, strict=False):
        rises.append(error(wanted, soxr.resample(audio, 48000, DAW_RATE)[: len(wanted)]) - elite["error"])
groups["Rise in error at 48 kHz, best 32 elites at default settings"] = rises

heading("", "Voices", "Median (at most 0.01)", "90th percentile (at most 0.04)", "Worst")
for name, values in groups.items():
    row(name, len(values), *np.percentile(values, [50, 90, 100]).round(4))
verdict([np.median(values) <= 0.01 and np.percentile(values, 90) <= 0.04 for values in groups.values()])
