"""How a job comes by its synth."""

from collections.abc import Iterable

from evo.errors import UserError
from evo.studio.options import Options
from evo.studio.watcher import Watcher
from evo.synths.hosted import consent
from evo.synths.instrument import Choice, Instrument


def chosen(name: str, options: Options, watcher: Watcher, *, again: bool = False) -> Choice:
    from evo.synths.choosing import choose  # with numba, which a mere list of plug-ins does not need

    with watcher.status_line() as show:
        choice = choose(name, options.get("preset"), options.get("jobs"), again=again, progress=show)
    for line in choice.remarks:
        watcher.say(line)
    return choice


def clear(instruments: Iterable[Instrument], allow: bool, watcher: Watcher) -> None:
    """Return only if the plug-ins that a run names may all be loaded."""
    for instrument in set(instruments):
        if instrument.plugin and not (need := consent.need_of(instrument)).allowed:
            needs = f"the run needs {need}, which you have not used here"
            if not (allow or watcher.agrees(f"A plug-in can do all that a program can, and {needs}. Load it?")):
                raise UserError(f"{needs}. If you trust it, add --allow.")
            need.allow()
