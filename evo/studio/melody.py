"""The job that grows a folder of loops."""

import secrets
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path

from evo.errors import UserError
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
from evo.studio.options import Options, given, refuse
from evo.studio.watcher import Stopped, Watcher

PLAYING = tuple(field.name for field in fields(Playing))
VARYING = ("amount", "lock", "from_key")
SEARCHING = ("style", "track", "bars", "metre", "count", "phrase", "like", "dislike", "seconds", "evaluations", "seed")
NEEDS_SEARCH = "needs a new search. Leave out the run, or the option."


def seed_of(options: Options) -> int:
    return int(given(options, "seed").get("seed", secrets.randbelow(1_000_000)))


def _introduce(tune: Tune, watcher: Watcher) -> Tune:
    watcher.say(f"{tune.name}: {counted(len(tune.notes), 'note')} in {tune.key}, {tune.metre}")
    for line in tune.remarks:
        watcher.say(f"  {line}")
    return tune


def _phrase(options: Options, watcher: Watcher) -> Tune:
    tune = _introduce(read_tune(options["phrase"], options.get("track")), watcher)
    return replace(tune, key=key, key_estimated=False) if (key := options.get("from_key")) else tune


def source_of(options: Options, watcher: Watcher) -> Source:
    """The track is the phrase's, if there is one."""
    track = None if options.get("phrase") else options.get("track")
    source = find_source(options.get("style") or DEFAULT_STYLE, track, watcher.skipped)
    if track and not source.tunes:
        raise UserError("--track chooses a part of your own MIDI file. Name one with --from or --style.")
    if len(source.tunes) == 1:
        _introduce(source.tunes[0], watcher)
    elif source.tunes:
        advice = "Name one file as --style to see which track is taken from it."
        watcher.say(f"Learning from {len(source.tunes):,} tunes. {advice}")
        for tune in source.tunes:
            if tune.damaged:
                watcher.remark(f"{tune.name} is damaged or cut short, so notes may be missing.")
    return source


def _wishes(options: Options, watcher: Watcher) -> Wishes:
    if not options.get("phrase"):
        refuse(options, VARYING, "is for varying a phrase. Name one with --from.")
    locks = parse_locks(",".join(options["lock"])) if options.get("lock") else NO_LOCKS
    liked, disliked = (
        tuple(tune for path in options.get(name) or () for tune in read_tunes(path, None, watcher.skipped))
        for name in ("like", "dislike")
    )
    return Wishes(
        **given(options, "bars", "metre", "amount"),
        playing=given(options, *PLAYING),
        phrase=_phrase(options, watcher) if options.get("phrase") else None,
        locks=locks,
        liked=liked,
        disliked=disliked,
    )


def _write(found: Collection, folder: Path, watcher: Watcher) -> None:
    export(found, folder)
    frame, playing, loops = found.performer.frame, found.performer.playing, counted(len(found.loops), "loop")
    over = f" over {playing.chords}" if playing.chords else ""
    watcher.say(f"{frame} in {playing.key}{over}, at {playing.bpm:g} bpm")
    watcher.say(f"Wrote {loops} to {folder}: drag the .mid files into a DAW, or look at map.png")


def compose(options: Options, watcher: Watcher) -> Path:
    """Returns the folder that was written."""
    phrase, asked = options.get("phrase"), options.get("style")
    name = phrase.stem if phrase else Path(asked or DEFAULT_STYLE).absolute().stem
    folder = output_folder(options.get("out"), name, "loops")
    wishes = _wishes(options, watcher)
    brief = brief_for(source_of(options, watcher).style(wishes.likely_metre) if asked or not phrase else None, wishes)
    for line in brief.remarks:
        watcher.say(line)
    count, limits = options.get("count") or DEFAULT_COUNT, given(options, "seconds", "evaluations")
    composition = Composition(brief, seed_of(options), count, **given(options, "axes"))
    search = composition.search
    with watcher.stop_request() as stop:
        with watcher.status_line() as show:
            for _ in composition.generations(Limits(**limits) if limits else None):
                if stop.is_set():
                    break
                show(f"{search.seconds:.1f} s, {search.evaluations:,} tried. Ctrl-C stops and keeps.")
        found = composition.results()
        watcher.say(f"{search.evaluations:,} loops tried in {search.seconds:.1f} s, with seed {found.seed}")
        _write(found, folder, watcher)
    if len(found.loops) < count:
        watcher.remark(f"Only {len(found.loops)} of {count} could be made different. Allow more bars, range or change.")
    if stop.is_set():
        raise Stopped
    return folder


def replay(path: Path, options: Options, watcher: Watcher) -> Path:
    """An earlier run's loops, played another way. Returns the folder that was written."""
    refuse(options, (*SEARCHING, *VARYING), NEEDS_SEARCH)
    path = path / RUN_FILE if path.is_dir() else path
    folder = output_folder(options.get("out"), path.resolve().parent.name, "again")
    with closing(Run(path)) as run:
        found = Collection.read(run, run.latest_search(KIND)).played(**given(options, *PLAYING))
    found.map.shown = options.get("axes") or found.map.shown
    _write(found, folder, watcher)
    return folder
