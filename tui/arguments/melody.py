"""The options of `ecotone melody`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from evo.melody import settings
from evo.melody.metre import MOST_BARS
from evo.melody.thesis import settings as thesis
from evo.studio.options import AMOUNTS, MELODY
from evo.values import words
from tui.arguments.values import adding, note, number, path


def _run(text: str) -> Path:
    """Any stray word lands here, so say what it may have been meant as."""
    if text.lower().endswith((".mid", ".midi")):
        raise ArgumentTypeError(f"{text!r} is not a folder of loops. Put --from before it to vary it, or --style")
    if not path(text).exists():
        raise ArgumentTypeError(
            f"there is no folder {text!r}. If it is part of a key, chords or locks, put those in quotes"
        )
    return path(text)


def _thesis(parser: ArgumentParser) -> None:
    usual = thesis.Thesis()
    add = parser.add_argument_group("the thesis's method", "With --method thesis. See docs/thesis.md.").add_argument
    for name, choices in (
        ("genotype", thesis.GENOTYPES),
        ("initialisation", thesis.INITIALISATIONS),
        ("fitness", thesis.FITNESSES),
    ):
        add(f"--{name}", choices=choices, help=f"(default: {getattr(usual, name)})")
    for name, kind, purpose in (
        ("pitches", int, "how many there are"),
        ("durations", int, "how many there are"),
        ("max_depth", int, "of a tree"),
        ("function_probability", float, "that a node is a function"),
        ("terminal_probability", float, "that a node is a note"),
        ("resolution", int, "the shortest note, such as 16"),
        ("population", int, "melodies in a generation"),
        ("generations", int, "for each loop"),
        ("crossover_rate", float, "for each pair"),
        ("mutation_rate", float, "for each child"),
    ):
        default = f" (default: {getattr(usual, name)})" if getattr(usual, name) else ""
        add(f"--{name.replace('_', '-')}", type=number(kind, 0), metavar="NP"[kind is float], help=purpose + default)
    add("--pitch-reference", type=note, metavar="NOTE", help="the lowest pitch (default: the key's tonic)")
    semitone = number(int, 0, 11)
    add("--scale", type=lambda text: [*map(semitone, words(text))], metavar="LIST", help="semitones, such as 0,2,4,7,9")
    add("--duration-map", type=words, metavar="LIST", help="note lengths, such as 1/8,3/16,1/4")
    add("--metrics", type=words, metavar="LIST", help=f"any of {', '.join(thesis.METRICS)}")


def add_arguments(parser: ArgumentParser) -> None:
    add = adding(MELODY, parser.add_argument)
    add("run", type=_run, nargs="?", help="an earlier folder of loops, to play them another way with no new search")
    add("--out", metavar="DIR", help="a new or empty folder (default: NAME-loops)")
    add("--count", metavar="N", help=f"different loops to write (default: {settings.DEFAULT_COUNT})")
    styles = f"{', '.join(settings.STYLES)}, or your own MIDI file or folder (default: {settings.DEFAULT_STYLE})"
    add("--style", help=styles)
    bars = f"1 to {MOST_BARS} (default: the phrase's, enough for the chords, or {settings.DEFAULT_BARS})"
    add("--bars", metavar="N", help=bars)
    add("--metre", "--meter", help="such as 3/4, 6/8 or 7/8 (default: the phrase's or the style's)")
    add("--track", help="the number or name of the part to take from your MIDI file (default: the likeliest melody)")

    add = adding(
        MELODY,
        parser.add_argument_group("how loops are played", "Unless given, from the phrase or the style.").add_argument,
    )
    add("--key", help="such as 'F# dorian', Bb or Am")
    add("--chords", help="one a bar, such as 'Am F C G7', or with bar lines: 'Am F | C G7'")
    add("--range", metavar="LOW-HIGH", help="such as C3-G4, with C4 for MIDI note 60")
    add("--bpm", "--tempo", metavar="N", help="quarter notes a minute")
    add("--swing", metavar="PERCENT", help="50 is straight, and 67 is triplets")
    add("--swing-unit", type=int, choices=(8, 16), help="whether eighths or sixteenths swing (default: 8)")
    add("--gate", metavar="SHARE", help="of each note that sounds (default: 1)")

    add = adding(MELODY, parser.add_argument_group("variations and taste").add_argument)
    add("--from", dest="phrase", metavar="PHRASE.mid", help="a phrase to vary")
    add("--from-key", metavar="KEY", help="the key that it is in (default: its signature, or an estimate)")
    add("--amount", help=f"0 to 1, or {', '.join(AMOUNTS)} (default: {settings.DEFAULT_AMOUNT})")
    add("--lock", action="append", metavar="WHAT", help="keep its rhythm, its pitches, or bars such as 1,3-4")
    for verb, way in (("like", "towards"), ("dislike", "away from")):
        add(f"--{verb}", nargs="+", action="extend", metavar="LOOP.mid", help=f"lean {way} these loops")

    add = adding(MELODY, parser.add_argument_group("the search").add_argument)
    add("--method", choices=("auto", "thesis"), help="Ecotone's own, or Jensen's as written (default: auto)")
    names = f"two of {', '.join(settings.DESCRIPTORS)} (default: {','.join(settings.DEFAULT_AXES)})"
    add("--axes", metavar="X,Y", help=names)
    add("--seconds", metavar="S", help="of searching (default: a set number of tries, 1 to 7 s)")
    add("--evaluations", metavar="N", help="loops to try")
    add("--seed", metavar="N", help="repeats a result (default: a new one each time)")
    _thesis(parser)
