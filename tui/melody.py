"""`ecotone melody`"""

import secrets
from argparse import Namespace
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path

from evo.errors import UserError
from evo.jit import on_compile
from evo.melody.brief import Wishes, brief_for
from evo.melody.collection import KIND, Collection
from evo.melody.composition import Composition
from evo.melody.export import export
from evo.melody.library import Source, find_source
from evo.melody.locks import NO_LOCKS, parse_locks
from evo.melody.midi.reading import read_tune, read_tunes
from evo.melody.performance import Playing
from evo.melody.settings import DEFAULT_COUNT, DEFAULT_STYLE
from evo.melody.tune import Tune
from evo.names import counted, output_folder
from evo.search.loop import Limits
from evo.store import RUN_FILE, Run
from tui import thesis
from tui.arguments import given, refuse
from tui.console import INTERRUPTED, remark, say, say_compiling, status_line, stop_request

PLAYING = tuple(field.name for field in fields(Playing))
VARYING = ("amount", "lock", "from_key")
SEARCHING = ("style", "track", "bars", "metre", "count", "phrase", "like", "dislike", "seconds", "evaluations", "seed")


def _introduce(tune: Tune) -> Tune:
    say(f"{tune.name}: {counted(len(tune.notes), 'note')} in {tune.key}, {tune.metre}")
    for line in tune.remarks:
        say(f"  {line}")
    return tune


def _skipped(error: Exception) -> None:
    remark(f"Skipped: {error}")


def _phrase(options: Namespace) -> Tune:
    tune = _introduce(read_tune(options.phrase, options.track))
    return replace(tune, key=options.from_key, key_estimated=False) if options.from_key else tune


def _source(options: Namespace) -> Source:
    """--track is the phrase's, if there is one."""
    track = None if options.phrase else options.track
    source = find_source(options.style or DEFAULT_STYLE, track, _skipped)
    if track and not source.tunes:
        raise UserError("--track chooses a part of your own MIDI file. Name one with --from or --style.")
    if len(source.tunes) == 1:
        _introduce(source.tunes[0])
    elif source.tunes:
        say(f"Learning from {len(source.tunes):,} tunes. Name one file as --style to see which track is taken from it.")
        for tune in source.tunes:
            if tune.damaged:
                remark(f"{tune.name} is damaged or cut short, so notes may be missing.")
    return source


def _wishes(options: Namespace) -> Wishes:
    if not options.phrase:
        refuse(options, VARYING, "is for varying a phrase. Name one with --from.")
    locks = parse_locks(",".join(options.lock)) if options.lock else NO_LOCKS
    liked, disliked = (
        tuple(tune for path in paths or () for tune in read_tunes(path, None, _skipped))
        for paths in (options.like, options.dislike)
    )
    return Wishes(
        **given(options, "bars", "metre", "amount"),
        playing=given(options, *PLAYING),
        phrase=options.phrase and _phrase(options),
        locks=locks,
        liked=liked,
        disliked=disliked,
    )


def _write(found: Collection, folder: Path) -> None:
    export(found, folder)
    frame, playing = found.performer.frame, found.performer.playing
    over = f" over {playing.chords}" if playing.chords else ""
    say(f"{frame} in {playing.key}{over}, at {playing.bpm:g} bpm")
    say(f"Wrote {counted(len(found.loops), 'loop')} to {folder}: drag the .mid files into a DAW, or look at map.png")


def _compose(options: Namespace) -> int:
    refuse(options, thesis.SETTINGS, "is for the thesis's method. Add --method thesis.")
    name = options.phrase.stem if options.phrase else Path(options.style or DEFAULT_STYLE).absolute().stem
    folder = output_folder(options.out, name, "loops")
    wishes = _wishes(options)
    style = _source(options).style(wishes.likely_metre) if options.style or not wishes.phrase else None
    brief = brief_for(style, wishes)
    for line in brief.remarks:
        say(line)
    count, limits = options.count or DEFAULT_COUNT, given(options, "seconds", "evaluations")
    composition = Composition(brief, options.seed, count, **given(options, "axes"))
    search = composition.search
    with stop_request() as stop:
        with status_line() as show:
            for _ in composition.generations(Limits(**limits) if limits else None):
                if stop.is_set():
                    break
                show(f"{search.seconds:.1f} s, {search.evaluations:,} tried. Ctrl-C stops and keeps.")
        found = composition.results()
        say(f"{search.evaluations:,} loops tried in {search.seconds:.1f} s, with seed {options.seed}")
        _write(found, folder)
    if len(found.loops) < count:
        remark(f"Only {len(found.loops)} of {count} could be made different. Allow more bars, range or change.")
    return INTERRUPTED if stop.is_set() else 0


def _replay(path: Path, options: Namespace) -> int:
    unused = ("method", *SEARCHING, *VARYING, *thesis.SETTINGS)
    refuse(options, unused, "needs a new search. Leave out the run, or the option.")
    path = path / RUN_FILE if path.is_dir() else path
    folder = output_folder(options.out, path.resolve().parent.name, "again")
    with closing(Run(path)) as run:
        found = Collection.read(run, run.latest_search(KIND)).played(**given(options, *PLAYING))
    found.map.shown = options.axes or found.map.shown
    _write(found, folder)
    return 0


def run(options: Namespace) -> int:
    with on_compile(say_compiling):
        if options.run:
            return _replay(options.run, options)
        if options.seed is None:
            options.seed = secrets.randbelow(1_000_000)
        if options.method == "thesis":
            unused = ("phrase", "like", "dislike", "axes", "chords", "range", "swing", "swing_unit", "gate", *VARYING)
            refuse(options, unused, "is not part of the thesis's method. Leave it out.")
            return thesis.run(_source(options), options)
        return _compose(options)
