"""`ecotone plugins`, and how other commands come by a synth."""

from argparse import Namespace
from collections.abc import Iterable

from evo.errors import UserError
from evo.studio import synths
from evo.synths.hosted.installed import SUFFIXES, folders, installed
from evo.synths.instrument import Choice, Instrument
from tui.console import TERMINAL, remark, say


def chosen(name: str, options: Namespace, *, again: bool = False) -> Choice:
    return synths.chosen(name, vars(options), TERMINAL, again=again)


def clear(instruments: Iterable[Instrument], options: Namespace) -> None:
    synths.clear(instruments, options.allow, TERMINAL)


def run(options: Namespace) -> int:
    if options.name:
        if not chosen(options.name, options, again=options.again).remarks:
            say(f"{options.name} is built in, and has no profile.")
        return 0
    if options.again:
        raise UserError("--again is for one plug-in. Give its name.")
    plugins = sorted(installed(), key=lambda plugin: plugin.name.casefold())
    rows = [("dx7", "built in", ""), ("analog", "built in", "")]
    rows += [(plugin.name, plugin.format, plugin.uri or plugin.path) for plugin in plugins]
    width = max(len(name) for name, *_ in rows)
    for name, kind, where in rows:
        say(f"{name:{width}}  {kind:8}  {where}".rstrip())
    if not plugins:
        remark(f"No plug-in is in {', '.join(str(folder) for kind in SUFFIXES.values() for folder in folders(kind))}.")
    elif any(plugin.format.startswith("VST") for plugin in plugins):
        remark("A VST may be an effect: only loading it would tell.")
    return 0
