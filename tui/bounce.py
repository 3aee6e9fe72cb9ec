"""`ecotone bounce`"""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from bridge import archive, sets
from bridge.bounce import mixing, parts
from bridge.midi import take
from evo.errors import UserError
from evo.jit import on_compile
from evo.melody.settings import MIDI_SUFFIXES
from evo.names import counted, output_folder
from evo.store import RUN_FILE, Run
from tui import plugins
from tui.console import say, say_compiling, status_line


def _takes(folder: Path) -> list[Path]:
    """The latest last."""
    take.recover(folder)
    return sorted(folder.glob("take-*.mid"), key=lambda path: path.stem)


def _groups(path: Path, options: Namespace) -> tuple[list[parts.Group], archive.Contents]:
    with closing(Run(path)) as run:
        contents, is_set = archive.read(run), bool(run.state())
    if not options.take:
        if groups := list(parts.kept(contents, options.bpm, options.repeat, each_loop=not is_set)):
            return groups, contents
        raise UserError(f"{path} has no loop that plays. 'compose' one in 'ecotone live', or add --take FILE.mid.")
    if options.loop or options.repeat > 1:
        raise UserError("a take is played once through. Leave out --loop and --repeat.")
    files = _takes(path.parent / "takes") if options.take is True else [options.take]
    if not files:
        raise UserError(f"nothing has been played in {path.parent}. Give --take a MIDI file.")
    say(f"Playing {files[-1]}")
    return [parts.performance(files[-1], contents, options.bpm)], contents


def run(options: Namespace) -> int:
    if not (given := options.run or next(iter(sets.recent()), None)):
        raise UserError("no set has been opened here yet. Name a set's folder, or a run.")
    if (path := sets.located(given)).is_dir():
        raise UserError(f"{path} has no {RUN_FILE}. Name the folder of a set, a match or some loops.")
    if path.suffix.lower() in MIDI_SUFFIXES:
        raise UserError(f"{path} has notes, but a run has the synths. Write 'ecotone bounce RUN --take FILE'.")
    folder = output_folder(options.out, path.resolve().parent.name, "bounce")
    with on_compile(say_compiling):
        groups, contents = _groups(path, options)
    patches = {played.patch for group in groups for stem in group.stems.values() for played in stem}
    plugins.clear((contents.instruments[patch.synth] for patch in patches if patch), options)
    if None in patches:
        say("Notes that have no patch are played on a plain electric piano.")
    with status_line() as show:
        files = mixing.bounce(groups, contents.instruments, folder, options.rate, loop=options.loop, tell=show)
    written = f"{counted(len(files), 'WAV file')} at {round(groups[0].bpm, 2):g} bpm"
    say(f"Wrote {written} to {folder}: {', '.join(file.stem for file in files)}")
    return 0
