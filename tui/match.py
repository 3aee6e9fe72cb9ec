"""`ecotone match`"""

from argparse import Namespace

from evo.jit import on_compile
from evo.studio.library import match_library
from evo.studio.sound import holds_sounds, match_sound
from tui.console import TERMINAL, say_compiling


def run(options: Namespace) -> int:
    with on_compile(say_compiling):
        if holds_sounds(options.target):
            return 1 if match_library(options.target, vars(options), TERMINAL).skipped else 0
        match_sound(options.target, vars(options), TERMINAL)
        return 0
