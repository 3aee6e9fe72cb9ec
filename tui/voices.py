"""`ecotone voices`"""

import json
from argparse import Namespace
from pathlib import Path

from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import INDEX, PARAMETERS, Voice
from evo.synths.synth import named
from tui.console import remark, say


def read(path: Path) -> list[Voice]:
    contents = sysex.read(path)
    if contents.repairs:
        remark(f"{path}: {contents.repairs}.")
    return contents.voices


def run(options: Namespace) -> int:
    voices = enumerate(read(options.file), 1)
    if options.json:
        for number, (name, patch) in voices:
            entry = {"number": number, "name": name, "parameters": named(PARAMETERS, patch)}
            say(("[" if number == 1 else ",") + json.dumps(entry))
        say("]")
    else:
        for number, (name, patch) in voices:
            say(f"{number:3}  {name:10}  algorithm {patch[INDEX['ALGORITHM']] + 1:2}")
    return 0
