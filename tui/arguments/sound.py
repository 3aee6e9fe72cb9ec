"""The options of `ecotone match`, `plugins`, `bounce`, `voices` and `render`."""

from argparse import ArgumentParser

from evo.sound import settings
from evo.sound.settings import DEFAULT_PATIENCE, DEFAULT_SECONDS, DESCRIPTORS, Settings
from evo.studio.options import MATCH
from tui.arguments.values import adding, note, number, path, typed

_RATE = typed(MATCH["rate"])
_VELOCITY = typed(MATCH["velocity"])
_NOTE_HELP = "a MIDI number, or a name with C4 for 60"


def synth(parser: ArgumentParser) -> None:
    add = adding(MATCH, parser.add_argument_group("the synth").add_argument)
    add("--synth", metavar="NAME", help="dx7, analog, or a plug-in's name, path or URI (default: dx7)")
    add("--preset", metavar="FILE", help="of that synth, to start from")


def _allow(parser: ArgumentParser) -> None:
    parser.add_argument("--allow", action="store_true", help="load the plug-ins that a run names, without asking")


def match(parser: ArgumentParser) -> None:
    usual = Settings()
    add = adding(MATCH, parser.add_argument)
    add(
        "target",
        type=path,
        nargs="?",
        help="an audio file, a folder of them, or a run.ecotone to carry on (default: a demo sound)",
    )
    add(
        "--out",
        metavar="DIR",
        help="a new or empty folder, or that of the run or library to carry on (default: NAME-match)",
    )
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler, whose workers will match a folder's sounds")

    add = adding(MATCH, parser.add_argument_group("the sound", "Found from the recording unless given.").add_argument)
    add("--note", help=_NOTE_HELP)
    add("--hold", metavar="S", help="seconds from the onset to the release")
    add("--start", metavar="S", help="where in the file to look for the sound")
    add("--length", metavar="S", help="how much of the file to look at, from --start")

    add = adding(
        MATCH,
        parser.add_argument_group(
            "several samples", "One voice for them all. --note, --hold and --velocity are the first one's."
        ).add_argument,
    )
    add("--also", nargs="+", action="extend", metavar="FILE", help="other notes or velocities of the same instrument")
    add("--also-notes", metavar="A,B", help="one for each of those (default: found from them)")
    add("--also-velocities", metavar="A,B", help="likewise (default: from their levels, where a note has several)")

    add = adding(
        MATCH,
        parser.add_argument_group(
            "when to stop",
            f"At the first limit, or on Ctrl-C. Default: --seconds {DEFAULT_SECONDS} --patience {DEFAULT_PATIENCE}, "
            f"or --evaluations {settings.PAPER_EVALUATIONS} for {', '.join(settings.PAPER_METHODS)}.",
        ).add_argument,
    )
    add("--seconds", metavar="S", help="of searching")
    add("--evaluations", metavar="N", help="patches to try; with --seed, the result repeats")
    add("--patience", metavar="N", help="evaluations in which the error has not fallen by 1%%")

    synth(parser)
    _allow(parser)

    add = adding(MATCH, parser.add_argument_group("the search").add_argument)
    add("--method", choices=settings.METHODS, help=f"(default: {usual.method})")
    add("--space", choices=settings.SPACES, help=f"which parameters to search (default: {usual.space})")
    add("--loss", choices=settings.LOSSES, help=f"how to measure the error (default: {usual.loss})")
    add(
        "--axes",
        metavar="X,Y",
        help=f"two of {', '.join(DESCRIPTORS)} (default: {','.join(usual.axes)})",
    )
    add(
        "--rate",
        metavar="HZ",
        help=f"at which to search; lower is faster but less true (default: {usual.rate})",
    )
    add("--velocity", metavar="N", help=f"at which voices are played (default: {usual.velocity})")
    add("--seed", metavar="N", help="(default: a new one each time)")
    add("--jobs", metavar="N", help="cores for a sound (default: all, or 1 on a cluster)")


def plugins(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="get to know this one, and say where its profile is")
    parser.add_argument("--again", action="store_true", help="make its profile afresh, and keep the old one as .old")


def bounce(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=path, nargs="?", help="a run.ecotone, its folder, or a recent set's name (default: the last set)")
    add("--out", type=path, metavar="DIR", help="a new or empty folder (default: NAME-bounce)")
    add("--take", type=path, nargs="?", const=True, metavar="FILE", help="the latest take, or this MIDI file")
    add("--loop", action="store_true", help="seamless loops, whose tails ring on into their starts")
    add("--repeat", type=number(int, 1, 1000), default=1, metavar="N", help="times round (default: 1)")
    add("--bpm", "--tempo", type=number(float, 20, 999), metavar="N", help="(default: the set's, or the take's)")
    add("--rate", type=_RATE, default=settings.DAW_RATE, metavar="HZ", help=f"(default: {settings.DAW_RATE})")
    _allow(parser)


def voices(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=path, help="a .syx file")
    parser.add_argument(
        "--json", action="store_true", help="print every parameter, as an array with one object a voice"
    )


def render(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=path, help="a .syx file")
    add("--out", type=path, metavar="DIR", help="a new or empty folder (default: NAME-render)")
    add("--engine", choices=("dexed", "batch"), default="dexed", help="Dexed's own, or the search's (default: dexed)")
    add("--note", type=note, default=60, help=f"{_NOTE_HELP} (default: 60)")
    add("--velocity", type=_VELOCITY, default=80, metavar="N", help="(default: 80)")
    add("--hold", type=number(float, 0, 60), metavar="S", help="seconds to note-off (default: 3/4 of --seconds)")
    add("--seconds", type=number(float, 0.005, 60), default=4.0, metavar="S", help="length of each file (default: 4)")
    add("--rate", type=_RATE, default=settings.DAW_RATE, metavar="HZ", help=f"(default: {settings.DAW_RATE})")
