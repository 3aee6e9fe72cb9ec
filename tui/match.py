"""`ecotone match`"""

import sys
from argparse import Namespace

from evo.jit import on_compile
from evo.studio.library import match_library
from evo.studio.sound import holds_sounds, match_sound
from tui.console import TERMINAL, say, say_compiling


def run(options: Namespace) -> int:
    with on_compile(say_compiling):
        if holds_sounds(options.target):
            return 1 if match_library(options.target, vars(options), TERMINAL).skipped else 0
        folder = match_sound(options.target, vars(options), TERMINAL)
        if sys.stdout.isatty():
            quoted = f'"{folder}"' if " " in str(folder) else folder
            say(f"To play it, and to push it into a DAW: ecotone live {quoted}")
        return 0
