"""Each feature through each interface, on a small input and on ten times the usual size.

Linux: scripts/isolated .venv/bin/python benchmarks/sizes.py SOUND
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np
import psutil
import soundfile
import soxr
from app import app
from common import ECOTONE, heading, row, verdict

from bridge import remote
from bridge.config import OscSettings
from evo.errors import UserError
from evo.search.individuals import Individuals
from evo.sound import recording
from evo.store import RUN_FILE, Run
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import Voice

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import midi
from rig import QUIET, jack_server, running, until
from sounds import RATE, noise, random_patches

EVALUATIONS = 200  # one generation, which is the least that fills a bank
LONGEST_STATUS = 250  # ms
MOST_GROWTH = 200  # MB, from the small input to the large

# A process starts with the peak memory of its parent, so a small one comes between.
MEASURING = """
import json, resource, subprocess, sys, time
started, done = time.perf_counter(), subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6]))
sys.exit(done.returncode)
"""


class Cost(NamedTuple):
    seconds: float
    processor: float  # seconds
    megabytes: float
    status: float = 0  # the longest that one waited meanwhile, in ms


def measured(*words):
    """A program's cost, and how it ended."""
    command = [sys.executable, "-S", "-c", MEASURING, *map(str, words)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return Cost(*json.loads(done.stdout)), done


def succeeding(*words):
    cost, done = measured(*words)
    assert not done.returncode, done.stderr
    return cost


def command(line):
    return succeeding(*ECOTONE, *line.split())


def python(call):
    return succeeding(sys.executable, "-c", f"from evo import api; api.{call}")


def ask(line):
    return remote.request(OscSettings(), line.split(), 120)


def answers():
    """A flood may drop the question."""
    with suppress(UserError):
        return remote.request(OscSettings(), ["status"], 2)


def usage(process):
    """Seconds of processor time and peak megabytes, with those of its processes."""
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    peaks = [Path(f"/proc/{each.pid}/status").read_text().partition("VmHWM:")[2].split()[0] for each in family]
    return sum(sum(each.cpu_times()[:2]) for each in family), sum(map(int, peaks)) * 1024 / 1e6


def watched(process, action):
    """The cost of something done to a stage, which is asked for its status all the while."""

    def longest_wait():
        waits = []
        while not (waits and done.wait(0.02)):
            asked = time.perf_counter()
            until(answers, 120)
            waits.append(time.perf_counter() - asked)
        return 1000 * max(waits)

    done, before, started = Event(), usage(process)[0], time.perf_counter()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(longest_wait)
        try:
            action()
        finally:
            done.set()
        seconds, (after, megabytes) = time.perf_counter() - started, usage(process)
    return Cost(seconds, after - before, megabytes, waiting.result())


def opened(process, started):
    """The cost of a stage up to its first answer."""
    until(answers, 120)
    return Cost(time.perf_counter() - started, *usage(process))


@contextmanager
def serving(*words, under=()):
    with running(*under, *ECOTONE, "serve", *words, stdin=subprocess.DEVNULL, **QUIET) as process:
        yield process, opened(process, time.perf_counter())


@contextmanager
def resting_app(sound):
    with app(sound) as terminal:
        terminal.shows(b"Space plays")
        ask("pause")
        yield terminal


def pressing(terminal, keys, pattern):
    return watched(terminal.process, lambda: terminal.shows(pattern, keys))


def dropped(name):
    return b"\x1b[200~%s\x1b[201~" % bytes(Path(name).resolve())


def fill(path, count):
    """With random individuals that are worse than those found, and reach every cell."""
    rng = np.random.default_rng(0)
    with closing(Run(path)) as run:
        saved = run.search(1)
        elite_map, (lows, highs) = saved.map(), np.array([(axis.low, axis.high) for axis in saved.axes]).T
        for serials in np.array_split(np.arange(saved.evaluations, count), count // 10_000):
            size = len(serials)
            descriptors = rng.uniform(lows, highs, (size, len(lows))).astype(np.float32)
            found = Individuals(serials, random_patches(size, serials[0]), rng.uniform(2, 3, size), descriptors)
            elite_map.add(found)
            run.record(1, found, elite_map.all_elites().serials, elite_map.visits, int(serials[-1]) + 1, 0)


def runs(sound, individuals):
    command(f"match {sound} --evaluations {EVALUATIONS} --seed 0 --out run")
    fill(Path("run", RUN_FILE), individuals)
    Path("tune.mid").write_bytes(midi.smf(midi.played(midi.melody())))
    yield "Carry on, in a copy", "command", command(f"match run --evaluations {EVALUATIONS}")
    yield "Carry on, in place", "Python", python(f"match('run', out='run', evaluations={EVALUATIONS})")
    yield "Bounce", "command", command("bounce run --take tune.mid")
    with serving("run") as (process, cost):
        yield "Open", "OSC", cost
        yield "Search on, and save", "OSC", watched(process, lambda: (ask("search 1"), time.sleep(3), ask("save")))
    with app("run") as terminal:
        terminal.shows(rb"error \d")
        yield "Open, in a copy", "app", opened(terminal.process, terminal.started)


def voices(sound, count):
    """As single dumps, which are the slowest to read."""
    dumps = (sysex.single(Voice(f"V{number}", patch)) for number, patch in enumerate(random_patches(count), 1))
    Path("voices.syx").write_bytes(b"".join(dumps))
    yield "List", "command", command("voices voices.syx")
    yield "List as JSON", "command", command("voices voices.syx --json")
    for engine in "dexed", "batch":
        yield f"Render 0.1 s, {engine}", "command", command(f"render voices.syx --seconds 0.1 --engine {engine}")
    yield "Start from a preset", "command", command(f"match {sound} --preset voices.syx --evaluations 1")
    yield "Start from a preset", "Python", python(f"match('{sound}', preset='voices.syx', evaluations=1)")
    with serving() as (process, _):
        yield "Take the last voice", "OSC", watched(process, lambda: ask(f"voice voices.syx {count}"))
        ask(f"load {sound}")
        yield "Start from a preset", "OSC", watched(process, lambda: ask("preset voices.syx"))
    with resting_app(sound) as terminal:
        yield "Drop, and list", "app", pressing(terminal, dropped("voices.syx"), b"Type to narrow")


def recordings(sound, seconds):
    """In stereo. The first seventh is hiss, which must be read through, and then the sound comes again and again."""
    note = np.pad(soundfile.read(sound, 5 * RATE, dtype="float32")[0], (0, 5 * RATE))[: 5 * RATE]
    hiss = noise(5) / 1000
    for name in "take.wav", "take.flac":
        with soundfile.SoundFile(name, "w", RATE, 2) as file:
            for start in range(0, seconds, 5):
                file.write(np.column_stack([hiss + note * (start >= seconds / 7)] * 2))
    late = f"--start {seconds - 5}"
    for kind in "wav", "flac":
        yield f"Match the first sound, {kind}", "command", command(f"match take.{kind} --evaluations 1")
        yield f"Match the last, {kind}", "command", command(f"match take.{kind} {late} --evaluations 1")
    yield "Match the first sound, wav", "Python", python("match('take.wav', evaluations=1)")
    with serving() as (process, _):
        yield "Match the first sound, flac", "OSC", watched(process, lambda: ask("load take.flac"))
        yield "Match the last, flac", "OSC", watched(process, lambda: ask(f"trim {seconds - 5} 5"))
    with resting_app(sound) as terminal:
        yield "Drop, and match, wav", "app", pressing(terminal, dropped("take.wav"), b"held for")
        yield "Show, to trim, wav", "app", pressing(terminal, b"c", b"showing")


def library(sound, count):
    """Quarter-second hits, over two octaves."""
    audio = soundfile.read(sound, RATE, dtype="float32")[0]
    for number in range(count):
        (folder := Path("samples", str(number // 100))).mkdir(parents=True, exist_ok=True)
        hit = soxr.resample(audio, RATE, RATE * 2 ** (2 * number / count - 1))[: RATE // 4]
        soundfile.write(folder / f"hit {number}.wav", hit * np.linspace(1, 0, len(hit)), RATE)
    line = f"match samples --evaluations {EVALUATIONS} --out voices"
    yield "Match", "command", command(line)
    yield "Again, when finished", "command", command(line)
    yield "Again, when finished", "Python", python(f"match_folder('samples', evaluations={EVALUATIONS}, out='voices')")


PARTS = {
    "runs": (runs, "individuals", 10_000, 1_000_000),
    "voices": (voices, "voices", 32, 10_000),
    "recordings": (recordings, "s", 10, 3600),
    "library": (library, "samples", 10, 1000),
}


@contextmanager
def workplace():
    """An empty folder, which also stands for the user's own."""
    with tempfile.TemporaryDirectory() as name, chdir(name):
        os.environ.update(XDG_CONFIG_HOME=name, XDG_DATA_HOME=name)
        yield


def costs(part, sound, size):
    with workplace():
        first = recording.read(sound)
        soundfile.write("sound.wav", soxr.resample(first.audio, first.rate, RATE), RATE)
        return {(feature, interface): cost for feature, interface, cost in part("sound.wav", size)}


def compared(sound, part, unit, *sizes):
    small, large = (costs(part, sound, size) for size in sizes)
    columns = "Seconds", "Of processor time", "Peak MB", "Longest `status`, ms"
    heading(f"{sizes[0]:,} / {sizes[1]:,} {unit}", "Through", *columns)
    for names, one in small.items():
        pairs = zip(one, large[names], (2, 2, 0, 0), strict=True)
        row(*names, *(f"{few:.{digits}f} / {many:.{digits}f}" if many else "" for few, many, digits in pairs))
        yield large[names].status < LONGEST_STATUS and large[names].megabytes < one.megabytes + MOST_GROWTH


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--large", type=int, help="another size for the large input, with --only")
    options = parser.parse_args()
    with jack_server(period=1024, sync=False):
        chosen = [(*start, options.large or large) for *start, large in map(PARTS.get, options.only)]
        verdict([met for part in chosen for met in compared(options.sound, *part)])
