"""`ecotone send`"""

import os
from argparse import Namespace

from bridge import commands, remote
from bridge.arguments import FILE, STYLE
from bridge.queue import URGENT
from evo.errors import UserError
from tui.connecting import settings, tell

PROMPT = 5  # seconds
PATIENCE = 120  # seconds; a first search compiles, and a push may wait for a long loop's end
LONGEST_BOUNCE = 86400


def run(options: Namespace) -> int:
    words, osc = options.words or ["help"], settings(options).osc
    call = commands.parse(words)
    if (
        call.words
        and call.command.arguments
        and (first := call.command.arguments[0]).parse in (FILE.parse, STYLE.parse)
    ):
        place = len(words) - len(call.words)  # the stage may be in another folder
        words[place : None if first.rest else place + 1] = [os.fspath(call.values[0])]
    urgent = call.command.name in URGENT
    patience = PROMPT if urgent else LONGEST_BOUNCE if call.command.name == "bounce" else PATIENCE
    alive = urgent or remote.request(osc, ["help"], PROMPT)
    if not alive or (answer := remote.request(osc, words, patience)) is None:
        raise UserError(f"no stage is listening on port {osc.port}. Start 'ecotone serve' first.")
    tell(answer or "Done." * os.isatty(1))
    return 0
