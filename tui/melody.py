"""`ecotone melody`"""

from argparse import Namespace

from evo.jit import on_compile
from evo.studio.melody import NEEDS_SEARCH, VARYING, compose, replay, seed_of, source_of
from tui import thesis
from tui.arguments import refuse
from tui.console import TERMINAL, say_compiling


def run(options: Namespace) -> int:
    with on_compile(say_compiling):
        if options.run:
            refuse(options, ("method", *thesis.SETTINGS), NEEDS_SEARCH)
            replay(options.run, vars(options), TERMINAL)
        elif options.method == "thesis":
            unused = ("phrase", "like", "dislike", "axes", "chords", "range", "swing", "swing_unit", "gate", *VARYING)
            refuse(options, unused, "is not part of the thesis's method. Leave it out.")
            options.seed = seed_of(vars(options))
            return thesis.run(source_of(vars(options), TERMINAL), options)
        else:
            refuse(options, thesis.SETTINGS, "is for the thesis's method. Add --method thesis.")
            compose(vars(options), TERMINAL)
        return 0
