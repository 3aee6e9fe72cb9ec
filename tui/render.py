"""`ecotone render`"""

from argparse import Namespace

import numpy as np

from evo.jit import on_compile
from evo.names import counted, file_name, output_folder
from evo.sound.recording import write_wav
from evo.synths.dx7.synth import DX7
from evo.synths.synth import Note
from tui import voices
from tui.console import say, say_compiling, status_line


def run(options: Namespace) -> int:
    folder = output_folder(options.out, options.file.stem, "render")
    names, patches = zip(*voices.read(options.file), strict=True)
    note = Note(options.note, options.velocity, 0.75 * options.seconds if options.hold is None else options.hold)
    engine = DX7.play if options.engine == "dexed" else DX7.sketch
    notes = engine(np.array(patches), note, options.rate, round(options.seconds * options.rate))
    digits = max(len(str(len(names))), 2)
    folder.mkdir(parents=True, exist_ok=True)
    with on_compile(say_compiling), status_line() as show:
        for number, (name, audio) in enumerate(zip(names, notes, strict=True), 1):
            write_wav(folder / f"{number:0{digits}}-{file_name(name)}.wav", audio, options.rate)
            show(f"Voice {number} of {len(names)}")
    say(f"Wrote {counted(len(names), 'WAV file')} to {folder}")
    return 0
