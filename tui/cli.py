"""The `ecotone` command."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from evo.errors import UserError
from tui import arguments
from tui.console import INTERRUPTED, complain, remark, say


def _run(words: Sequence[str]) -> int:
    usual = "live" if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() else "match"
    options = arguments.parser().parse_args(words or [usual])
    if options.version:
        say(f"ecotone {import_module('importlib.metadata').version('ecotone')}")
        return 0
    if options.command is None:
        raise UserError("no command was given. See 'ecotone --help'.")
    status: int = import_module(f"tui.{options.command}").run(options)  # only now, since some take a second to import
    return status


def main(words: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on the search's cores
    try:
        return _run(sys.argv[1:] if words is None else words)
    except BrokenPipeError:  # as after `| head`; without this, Python complains again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UserError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        remark("Stopped.")
        return INTERRUPTED
