"""`ecotone render`"""

import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np

from evo.errors import UserError
from evo.jit import on_compile
from evo.names import counted, file_name, output_folder
from evo.sound.recording import write_wav
from evo.synths.dx7.synth import DX7
from evo.synths.synth import Note
from tui import voices
from tui.console import say, say_compiling, status_line


def _check_room(folder: Path, size: int) -> None:
    free = shutil.disk_usage(next(filter(Path.exists, (folder, *folder.absolute().parents)))).free
    if size > free:
        cure = "Lower --seconds or --rate, or give --out a folder on another disk"
        raise UserError(f"the notes would take {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {cure}.")


def run(options: Namespace) -> int:
    folder = output_folder(options.out, options.file.stem, "render")
    names, patches = zip(*voices.read(options.file), strict=True)
    note = Note(options.note, options.velocity, 0.75 * options.seconds if options.hold is None else options.hold)
    engine = DX7.play if options.engine == "dexed" else DX7.sketch
    samples = round(options.seconds * options.rate)
    _check_room(folder, 3 * samples * len(patches))  # of 24 bits
    notes = engine(np.array(patches), note, options.rate, samples)
    digits = max(len(str(len(names))), 2)
    folder.mkdir(parents=True, exist_ok=True)
    with on_compile(say_compiling), status_line() as show:
        for number, (name, audio) in enumerate(zip(names, notes, strict=True), 1):
            write_wav(folder / f"{number:0{digits}}-{file_name(name)}.wav", audio, options.rate)
            show(f"Voice {number} of {len(names)}")
    say(f"Wrote {counted(len(names), 'WAV file')} to {folder}")
    return 0
