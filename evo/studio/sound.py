"""The job for one sound: the same alone, in a library, and on a cluster's worker."""

from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path
from threading import Lock
from typing import Self

from evo.errors import UserError
from evo.jit import CORES
from evo.names import output_folder
from evo.page.writing import COARSE, FINE, PAGE, write_page
from evo.search.loop import Limits
from evo.sound import demo, recording
from evo.sound.match import Match
from evo.sound.samples import together
from evo.sound.settings import ERROR_SCALE, KIND, Settings, default_limits
from evo.sound.target import Target, prepare
from evo.store import RUN_FILE, Run
from evo.studio import synths
from evo.studio.options import Options, given, refuse
from evo.studio.watcher import Stopped, Watcher
from evo.synths.instrument import Choice

SETTINGS = tuple(field.name for field in fields(Settings) if field.name != "synth")
LIMITS = tuple(field.name for field in fields(Limits))
READING = ("note", "hold", "start", "length")
SAMPLES = ("also", "also_notes", "also_velocities")
MOST_SAMPLES = 12

_drawing = Lock()  # a worker runs several jobs at once, and Matplotlib is not safe on threads


def read_target(path: Path | None, options: Options, watcher: Watcher) -> Target:
    """With no path, the demo."""
    with watcher.libraries_muted():
        sound = recording.read(path, **given(options, "start", "length")) if path else demo.struck_string()
    return prepare(path.stem if path else "demo", sound, options.get("note"), options.get("hold"))


def _read_samples(path: Path | None, options: Options, watcher: Watcher) -> Target:
    """The options that describe a sound are the first one's."""
    if not (paths := options.get("also")):
        refuse(options, SAMPLES[1:], "describes the files of --also. Name those, or leave it out.")
        return read_target(path, options, watcher)
    if not path:
        raise UserError("Name the first sample before --also, as in 'ecotone match C3.wav --also C4.wav C5.wav'.")
    if len(paths) >= MOST_SAMPLES:
        raise UserError(f"One voice is matched to at most {MOST_SAMPLES} samples. Choose a few that lie far apart.")
    for name, values in given(options, *SAMPLES[1:]).items():
        if len(values) != len(paths):
            refuse(options, [name], f"needs one value for each file of --also: {len(paths)}, not {len(values)}.")
    notes = options.get("also_notes") or [None] * len(paths)
    samples = [read_target(path, options, watcher)]
    samples += [read_target(other, {"note": note}, watcher) for other, note in zip(paths, notes, strict=True)]
    return together(samples, options.get("velocity"), options.get("also_velocities"), Settings.velocity)


def _introduce(target: Target, watcher: Watcher) -> None:
    for sample in target.samples:
        for line in (str(sample), *sample.remarks):
            watcher.say(line)


def _limits(options: Options, settings: Settings) -> dict[str, float]:
    return given(options, *LIMITS) or default_limits(settings.method)


def _finish(match: Match, limits: Limits, watcher: Watcher, fine_from: int = 0) -> None:
    """Search, and write the results beside the run file."""
    search, folder, say = match.search, match.run.path.parent, watcher.say
    with closing(match), watcher.stop_request() as stop:
        with watcher.status_line() as show, closing(match.generations(limits)) as generations:
            for _ in generations:
                if stop.is_set():
                    break
                progress = f"{search.seconds:.1f} s, {search.evaluations:,} tried, {len(match.map.elites())} cells"
                show(f"{progress}, best error about {match.map.best_error:.3f}. Ctrl-C stops and keeps.")
        from evo.sound.export import export, set_edits_aside  # with Matplotlib, for which the search need not wait

        results = match.results()
        for edited, kept in set_edits_aside(folder).items():
            watcher.remark(f"{edited} is not as Ecotone wrote it, so it is kept as {kept.name}.")
        with _drawing:
            preset = export(match, results, folder)
        write_page(match, results, FINE if search.evaluations >= fine_from else COARSE, folder)
    metrics = results.metrics
    scale = f" ({ERROR_SCALE})" if match.settings.loss == "loudness" else ""
    say(f"Error {results.elites.errors[0]:.3f}{scale}; {search.evaluations:,} tried in {search.seconds:.1f} s")
    say(f"Map coverage {metrics.coverage:.0%}, uniformity {metrics.uniformity:.2f}, QD-score {metrics.qd_score:.1f}")
    host = {".syx": "Dexed", ".dsp": "Faust"}.get(preset.suffix, match.scorer.instrument.name)
    say(f"Wrote {folder}: load {preset.name} in {host}, play best.wav, or open {PAGE} to hear the map")
    if stop.is_set():
        raise Stopped


@dataclass(frozen=True)
class Job:
    """All that a match needs but its sound. It names no file of the user's, and so can travel."""

    choice: Choice
    settings: Settings
    limits: dict[str, float]
    jobs: int | None
    fine_from: int = 0  # evaluations, under which the page is coarse

    @classmethod
    def of(cls, options: Options, watcher: Watcher) -> Self:
        choice = synths.chosen(options.get("synth") or "dx7", options, watcher)
        settings = Settings(**given(options, *SETTINGS))
        return cls(choice, settings, _limits(options, settings), options.get("jobs"))

    def run(self, target: Target, folder: Path, watcher: Watcher) -> None:
        match = Match.start(folder / RUN_FILE, target, self.settings, self.jobs or CORES, self.choice)
        _finish(match, Limits(**self.limits), watcher, self.fine_from)


def _resume(source: Path, options: Options, watcher: Watcher) -> Path:
    if fixed := given(options, *READING, *SAMPLES, "preset"):
        raise UserError(
            f"{source} has its target already. For another --{min(fixed).replace('_', '-')}, match the sound afresh."
        )
    home, out = source.resolve().parent, options.get("out")
    if out and out.is_dir() and out.samefile(home) and source.name == RUN_FILE:
        path = source
    else:
        path = output_folder(out, home.name, "resumed") / RUN_FILE
    with closing(Run(source)) as run:
        if path == source:
            run.check_writable()
        instrument = run.instruments()[run.search(run.latest_search(KIND)).settings["synth"]]
    if (name := options.get("synth")) and synths.chosen(name, options, watcher).instrument.name != instrument.name:
        raise UserError(f"{source} was scored with synth {instrument.name}. For another, match its sound afresh.")
    synths.clear([instrument], options["allow"], watcher)
    match = Match.resume(source, path, options.get("jobs") or CORES, **given(options, *SETTINGS))
    _introduce(match.target, watcher)
    profile = ", with the profile that it began with" * bool(instrument.plugin and instrument.plugin.path)
    watcher.say(f"Carrying on from {match.search.evaluations:,} evaluations{profile}")
    _finish(match, Limits(**_limits(options, match.settings)), watcher)
    return path.parent


def holds_sounds(path: Path | None) -> bool:
    """A match folder stands for its run, and not for its WAV files."""
    return bool(path and path.is_dir() and not (path / RUN_FILE).is_file())


def match_sound(path: Path | None, options: Options, watcher: Watcher) -> Path:
    """Match a recording, or carry on from a run. Returns the folder that was written."""
    refuse(options, ["cluster"], "shares out the sounds of a folder. Name a folder, or leave it out.")
    if path and (path / RUN_FILE).is_file():
        path /= RUN_FILE
    if path and path.suffix == ".ecotone":
        return _resume(path, options, watcher)
    if (out := options.get("out")) and (out / RUN_FILE).is_file():
        raise UserError(f"{out} already holds a run. Carry on with 'ecotone match {out} --out {out}', or change --out.")
    folder = output_folder(out, path.absolute().stem if path else "demo", "match")
    _introduce(target := _read_samples(path, options, watcher), watcher)  # before the synth, which is slower to refuse
    Job.of(options, watcher).run(target, folder, watcher)
    return folder
