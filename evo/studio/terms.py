"""Whether a folder of results may be carried on: all its sounds must be matched in one way."""

import json
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from evo.errors import UserError
from evo.names import file_name, output_folder
from evo.studio.ledger import LEDGER, Ledger
from evo.studio.options import Options
from evo.studio.sound import LIMITS, READING, Job


def _terms(job: Job, options: Options) -> dict[str, Any]:
    """By the names of their options, and as they come back from JSON."""
    synth = {"synth": (job.choice.instrument.key, job.choice.start)}
    others = {name: job.limits.get(name) for name in LIMITS} | {name: options.get(name) for name in READING}
    return dict(json.loads(json.dumps(asdict(job.settings) | synth | others)))


def _spelt(name: str, value: object) -> str:
    if name == "synth":
        return "another synth, preset or profile"
    return f"--{name} {','.join(value) if isinstance(value, list) else str(value).removesuffix('.0')}"


def _objection(ledger: Ledger, source: Path, job: Job, options: Options) -> str:
    """Sounds may have moved, and options may change until one sound is finished. A seed may be left out."""
    if not (before := ledger.terms()):
        return ""
    first_source, first = before
    finished = ledger.finished()
    moved = not finished or any((source / sound).exists() for sound in finished)
    if not (first_source.samefile(source) if first_source.exists() else moved):
        return f"{ledger.folder} holds the matches of {first_source}. Give another --out."
    now = _terms(job, options) | ({"seed": first["seed"]} if options.get("seed") is None else {})
    changed = {name: value for name, value in first.items() if now.get(name, value) != value}
    if changed and finished:
        were = [_spelt(name, value) for name, value in changed.items() if value is not None] or [f"no --{min(changed)}"]
        return f"{ledger.folder} was matched with {' and '.join(were)}. Use the same to carry on, or another --out."
    return ""


def home(source: Path, job: Job, options: Options) -> Path:
    """With no --out, the latest folder that the same command wrote, if there is one."""
    name, out = source.absolute().stem, options.get("out")
    if out:
        return Path(out) if (out / LEDGER).is_file() else output_folder(out, name, "match")
    for path in sorted(Path().glob(f"{file_name(name)}-match*/{LEDGER}"), key=lambda path: -path.stat().st_mtime):
        with closing(Ledger(path.parent)) as ledger:
            if not _objection(ledger, source, job, options):
                return path.parent
    return output_folder(None, name, "match")


def agree(ledger: Ledger, source: Path, job: Job, options: Options) -> Job:
    """Record the terms, or refuse them. The job comes back with the library's seed."""
    if objection := _objection(ledger, source, job, options):
        raise UserError(objection)
    if (before := ledger.terms()) and options.get("seed") is None:
        job = replace(job, settings=replace(job.settings, seed=before[1]["seed"]))
    ledger.set_terms(source.resolve(), _terms(job, options))
    return job
