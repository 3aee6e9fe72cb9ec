"""The command line's grammar. It imports nothing slow, so that `--help` is instant."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from evo.errors import UserError
from evo.notes import parse_note
from evo.sound import settings
from evo.sound.settings import DEFAULT_PATIENCE, DEFAULT_SECONDS, DESCRIPTORS, Settings


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See '{self.prog} --help'.")


def _number(kind: Callable[[str], float], low: float, high: float = math.inf) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= (value := kind(text)) <= high and value != math.inf:
                return value
        except ValueError:
            pass
        span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise ArgumentTypeError(f"{text!r} is not a {'whole ' * (kind is int)}number {span}")

    return parse


def _note(text: str) -> int:
    try:
        return parse_note(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a MIDI note from 0 to 127, or a name such as C4 or F#2") from None


def _axes(text: str) -> tuple[str, ...]:
    names = tuple(text.lower().replace(",", " ").split())
    if len(names) != 2 or len(set(names) & DESCRIPTORS.keys()) != 2:
        raise ArgumentTypeError(f"give two of {', '.join(DESCRIPTORS)}, with a comma between them")
    return names


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


_RATE = _number(int, 8000, 192000)
_VELOCITY = _number(int, 1, 127)
_NOTE_HELP = "a MIDI number, or a name with C4 for 60"


def _match(parser: ArgumentParser) -> None:
    usual = Settings()
    add = parser.add_argument
    add(
        "target",
        type=_path,
        nargs="?",
        help="an audio file, a folder of them, or a run.ecotone to carry on (default: a demo sound)",
    )
    add("--out", type=_path, metavar="DIR", help="a new or empty folder, or a run's own (default: NAME-match)")

    add = parser.add_argument_group("the sound", "Found from the recording unless given.").add_argument
    add("--note", type=_note, help=_NOTE_HELP)
    add("--hold", type=_number(float, 0.005, 60), metavar="S", help="seconds from the onset to the release")
    add("--start", type=_number(float, 0), metavar="S", help="where in the file to look for the sound")
    add("--length", type=_number(float, 0.005), metavar="S", help="how much of the file to look at, from --start")

    add = parser.add_argument_group(
        "when to stop",
        f"At the first limit, or on Ctrl-C. Default: --seconds {DEFAULT_SECONDS} --patience {DEFAULT_PATIENCE}, "
        f"or --evaluations {settings.PAPER_EVALUATIONS} for {', '.join(settings.PAPER_METHODS)}.",
    ).add_argument
    add("--seconds", type=_number(float, 0), metavar="S", help="of searching")
    add("--evaluations", type=_number(int, 0), metavar="N", help="patches to try; with --seed, the result repeats")
    add("--patience", type=_number(int, 1), metavar="N", help="evaluations in which the error has not fallen by 1%%")

    add = parser.add_argument_group("the search").add_argument
    add("--synth", choices=settings.SYNTHS, help=f"(default: {usual.synth})")
    add("--method", choices=settings.METHODS, help=f"(default: {usual.method})")
    add("--space", choices=settings.SPACES, help=f"which parameters to search (default: {usual.space})")
    add("--loss", choices=settings.LOSSES, help=f"how to measure the error (default: {usual.loss})")
    add("--axes", type=_axes, metavar="X,Y", help=f"two of {', '.join(DESCRIPTORS)} (default: {','.join(usual.axes)})")
    add(
        "--rate",
        type=_RATE,
        metavar="HZ",
        help=f"at which to search; lower is faster but less true (default: {usual.rate})",
    )
    add("--velocity", type=_VELOCITY, metavar="N", help=f"at which voices are played (default: {usual.velocity})")
    add("--seed", type=_number(int, 0), metavar="N", help="(default: a new one each time)")
    add("--jobs", type=_number(int, 1, 256), metavar="N", help="cores to use (default: all)")


def _voices(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=_path, help="a .syx file")
    parser.add_argument(
        "--json", action="store_true", help="print every parameter, as an array with one object a voice"
    )


def _render(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=_path, help="a .syx file")
    add("--out", type=_path, metavar="DIR", help="a new or empty folder (default: NAME-render)")
    add("--engine", choices=("dexed", "batch"), default="dexed", help="Dexed's own, or the search's (default: dexed)")
    add("--note", type=_note, default=60, help=f"{_NOTE_HELP} (default: 60)")
    add("--velocity", type=_VELOCITY, default=80, metavar="N", help="(default: 80)")
    add("--hold", type=_number(float, 0, 60), metavar="S", help="seconds to note-off (default: 3/4 of --seconds)")
    add("--seconds", type=_number(float, 0.005, 60), default=4.0, metavar="S", help="length of each file (default: 4)")
    add("--rate", type=_RATE, default=settings.DAW_RATE, metavar="HZ", help=f"(default: {settings.DAW_RATE})")


COMMANDS = {
    "match": ("Grow a map of DX7 voices around a sound.", _match),
    "voices": ("List the voices in a DX7 SysEx file.", _voices),
    "render": ("Write one WAV file for each voice in a DX7 SysEx file.", _render),
}


def parser() -> ArgumentParser:
    main = _Parser(
        prog="ecotone",
        description="Evolve synth patches. With no command, match a demo sound.",
        epilog="For example: ecotone match trumpet.wav",
    )
    main.add_argument("--version", action="store_true", help="show the version and exit")
    commands = main.add_subparsers(dest="command", metavar="COMMAND")
    for name, (purpose, add_arguments) in COMMANDS.items():
        add_arguments(commands.add_parser(name, help=purpose, description=purpose))
    return main
