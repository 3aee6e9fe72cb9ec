"""The command line's grammar. It imports nothing slow, so that `--help` is instant."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any, NoReturn

from evo.errors import UserError
from evo.studio import options as studio
from tui.arguments import melody, sound, stage


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        quotes = ". Put quotes around a value that has spaces" * message.startswith("unrecognized arguments")
        raise UserError(f"{message}{quotes}. See '{self.prog} --help'.")


COMMANDS = {
    "live": ("Open the terminal app, and play the maps.", stage.live),
    "match": ("Grow a map of patches around a sound: for the DX7, or for any plug-in.", sound.match),
    "plugins": ("List the synths that are installed.", sound.plugins),
    "melody": ("Grow a map of melodic loops, and write some as MIDI files.", melody.add_arguments),
    "bounce": ("Render a set's loops through their patches, or a take, to stems and a mix.", sound.bounce),
    "voices": ("List the voices in a DX7 SysEx file.", sound.voices),
    "render": ("Write one WAV file for each voice in a DX7 SysEx file.", sound.render),
    "play": ("Loop a MIDI file, in time with a DAW.", stage.play),
    "serve": ("Run the stage with no screen, driven by OSC, MIDI and typed commands.", stage.serve),
    "send": ("Give a command to the stage that is running.", stage.send),
    "panic": ("Silence the stage, or every note on a MIDI port.", stage.panic),
    "doctor": ("Try each audio, MIDI and DAW connection, and say how to mend those that fail.", stage.doctor),
    "max": ("Copy the Max for Live device into Live's User Library.", stage.max_device),
}


def parser() -> ArgumentParser:
    main = _Parser(
        prog="ecotone",
        description="Evolve synth patches and melodies. With no command, open the app on a demo sound.",
        epilog="For example: ecotone match trumpet.wav",
    )
    main.add_argument("--version", action="store_true", help="show the version and exit")
    commands = main.add_subparsers(dest="command", metavar="COMMAND")
    for name, (purpose, add_arguments) in COMMANDS.items():
        add_arguments(commands.add_parser(name, help=purpose, description=purpose))
    return main


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were on the command line."""
    return studio.given(vars(options), *names)


def refuse(options: Namespace, names: Iterable[str], reason: str) -> None:
    studio.refuse(vars(options), names, reason)
