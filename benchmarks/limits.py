"""Input beyond each limit of docs/limits.md, under a memory cap.

Linux: scripts/isolated .venv/bin/python benchmarks/limits.py
"""

import os
import shutil
import socket
import sqlite3
import sys
import time
from argparse import ArgumentParser
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import soundfile
from common import ECOTONE, heading, row, verdict
from sizes import ask, measured, serving, watched, workplace

from bridge.config import OscSettings
from bridge.daws.packets import decoded, encoded
from bridge.max import wire
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import DEFAULTS, Voice
from evo.synths.hosted import profile
from evo.synths.hosted.installed import installed

sys.path.append(str(TESTS := Path(__file__).resolve().parents[1] / "tests"))
import midi
from rig import jack_server
from sounds import RATE, tone

CAPPED = "prlimit", f"--data={1 << 30}"
PATIENCE = 10  # seconds
HUGE = 4 << 30  # bytes, which would not fit under the cap


def written(name, contents, size=0):
    """What lies beyond the contents takes no room on the disk."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(contents)
    os.truncate(name, size or len(contents))
    return name


def silence(name, rate, channels, size):
    """In the AU format, whose header need not give a length."""
    return written(name, b".snd" + np.array([24, -1, 2, rate, channels], ">i4").tobytes(), size)


def crowded(folder, suffix, count):
    for number in range(count):
        written(f"{folder}/{number // 1000}/{number}{suffix}", b"")
    return folder


def changed_run(name, change):
    shutil.copy(TESTS / "format-1.ecotone", name)
    with closing(sqlite3.connect(name)) as database, database:
        database.execute(change)
    return name


def sounds():
    yield "A day of silence", ["match", silence("day.wav", RATE, 1, 86400 * RATE)], "is silent"
    yield "A rate of 1 GHz", ["match", silence("fast.wav", 10**9, 1, HUGE)], "samples a second"
    yield "1,000 channels", ["match", silence("wide.wav", 192_000, 1000, HUGE)], "samples a second"
    yield "4 GB that are not audio", ["match", written("zeros.wav", b"", HUGE)], "not audio"
    os.mkfifo("pipe.wav")
    yield "A pipe", ["match", "pipe.wav"], "not a file"
    yield "13 samples for one voice", ["match", "tone.wav", "--also", *["tone.wav"] * 12], "at most 12"
    yield "A search at 1 MHz", ["match", "tone.wav", "--rate", 10**6], "to 192000"
    yield "1,000 jobs", ["match", "tone.wav", "--jobs", 1000], "to 256"
    yield "100,001 sounds", ["match", crowded("sounds", ".wav", 100_001)], "more than 100,000"


def voices():
    bank = sysex.bank([Voice("ONE", DEFAULTS)])
    yield "4 GB of voices", ["voices", written("huge.syx", bank, HUGE)], "over 16 MB"
    yield "An endless preset", ["match", "tone.wav", "--preset", "/dev/zero"], "over 16 MB"
    yield "2,000,000 empty dumps", ["voices", written("empty.syx", bank[:6] * 2_000_000)], "messages"
    many = written("many.syx", bank * 4000)
    yield "A note of an hour", ["render", many, "--seconds", 3600], "to 60"
    yield "4 TB of notes", ["render", many, "--seconds", 60, "--rate", 192_000], "free"


def melodies():
    line = midi.played(midi.melody())
    notes = midi.smf(midi.chunk(b"\0\x90\x3c\x40" + b"\1\x3c\x40\1\x3c\0" * 1_000_001))
    yield "A MIDI file of 4 GB", ["melody", "--from", written("huge.mid", midi.smf(line), HUGE)], "128 MB"
    yield "1,000,001 notes", ["melody", "--style", written("notes.mid", notes)], "1,000,000"
    yield "The same, to play", ["play", "notes.mid"], "1,000,000"
    yield "5,000 tracks", ["melody", "--from", written("tracks.mid", midi.smf(*[line] * 5000))], "4,096"
    late = midi.smf(midi.played(midi.melody(start=30_000 * 4 * midi.QUARTER)))
    yield "30,000 bars", ["melody", "--from", written("bars.mid", late)], "20,000 bars"
    yield "50,001 MIDI files", ["melody", "--style", crowded("tunes", ".mid", 50_001)], "50,000"
    yield "10,000 chords", ["melody", "--chords", "Am F " * 5000], "letters"
    yield "A loop of 17 bars", ["melody", "--bars", 17], "to 16"
    yield "A bar of 99 beats", ["melody", "--metre", "99/4"], "metre"
    yield "501 loops", ["melody", "--count", 501], "to 500"
    yield "Trees 9 deep", ["melody", "--method", "thesis", "--max-depth", 9], "1 to 8"
    yield "A million trees", ["melody", "--method", "thesis", "--population", 10**6], "100000"


def settings():
    yield "A config of 4 GB", ["serve", "--config", written("huge.toml", b"", HUGE)], "200 kB"
    nested = written("nested.toml", b"a = " + b"[" * 90_000 + b"]" * 90_000)
    yield "Arrays 90,000 deep", ["serve", "--config", nested], "not valid TOML"
    yield "Keys 90,000 deep", ["serve", "--config", written("keys.toml", b"a." * 90_000 + b"a = 1")], "not valid TOML"
    synth = next(plugin for plugin in installed() if (plugin.name, plugin.format) == ("MDA JX10", "LV2"))
    with_synth = ["match", "tone.wav", "--synth", synth.uri]
    yield "A preset of 4 GB", [*with_synth, "--preset", written("huge.ttl", b"", HUGE)], "32 MB"
    written(profile.path_of(synth), b"", HUGE)
    yield "A profile of 4 GB", with_synth, "1000 kB"


def runs():
    yield "4 GB that are no run", ["match", written("zeros.ecotone", b"", HUGE)], "not an Ecotone run"
    long = changed_run("long.ecotone", f"UPDATE targets SET audio = zeroblob({4 * 300 * RATE})")
    yield "A target of five minutes", ["match", long], "too long"
    large = changed_run("large.ecotone", "UPDATE searches SET visits = zeroblob(400000000)")
    yield "A value of 400 MB", ["serve", large], "too big"
    nested = changed_run("nested.ecotone", "UPDATE targets SET facts = printf('%.100000c', '[')")
    yield "JSON 100,000 deep", ["bounce", nested], "is damaged"
    shutil.copy(TESTS / "format-2.ecotone", "set.ecotone")
    yield "1,001 repeats", ["bounce", "set.ecotone", "--repeat", 1001], "to 1000"
    slow = midi.smf(midi.played(midi.melody(start=10_000 * 4 * midi.QUARTER)))
    yield "A take of five hours", ["bounce", "set.ecotone", "--take", written("slow.mid", slow)], "a WAV file holds"


def refusals(part):
    """Each must be one line that names the limit, and leave nothing behind."""
    heading(f"Beyond the limits on {part.__name__}", "Seconds", "Of processor time", "Peak MB", "Outcome")
    soundfile.write("tone.wav", tone(seconds=0.2), RATE)
    for name, words, cause in part():
        before = set(Path().glob("*-*"))  # as every folder of results is named
        capped = *CAPPED, "timeout", "--signal=KILL", 6 * PATIENCE, *ECOTONE, *words
        cost, done = measured(*capped)
        if done.stderr.startswith("Compiling"):
            cost, done = measured(*capped)
        lines = done.stderr.splitlines()
        clear = done.returncode == 1 and len(lines) == 1 and cause in lines[0]
        met = clear and cost.processor < PATIENCE and set(Path().glob("*-*")) == before
        outcome = "refused" if met else f"**exit {done.returncode}**: {''.join(lines[-1:])[:100]}"
        row(name, cost.seconds, cost.processor, round(cost.megabytes), outcome)
        yield met


def bundle(*parts):
    return b"#bundle\0" + (1).to_bytes(8) + b"".join(len(part).to_bytes(4) + part for part in parts)


def replies(datagrams):
    """The text of each, until the stage has been quiet for a second."""
    texts = []
    with socket.socket(type=socket.SOCK_DGRAM) as sender, suppress(TimeoutError):
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        sender.connect((OscSettings().host, OscSettings().port))
        for datagram in datagrams:
            sender.send(datagram)
            time.sleep(0.0001)  # or the system would drop most, and the status with them
        sender.settimeout(1)
        while True:
            texts += [str(values[-1]) for _, values in decoded(sender.recv(65536))]
    return texts


def floods():
    """What is sent, and what the replies must be."""
    nested = swing = encoded("/ecotone/swing", 50)
    for _ in range(300):
        nested = bundle(nested)
    lane, wrong = encoded("/ecotone/lane/1"), encoded("/ecotone/sing")
    yield "A datagram of 60 kB", [encoded("/ecotone/chords", "Am " * 20_000)], lambda texts: not texts
    yield "Bundles 300 deep", [nested], lambda texts: not texts
    yield "A bundle of 200", [bundle(*[lane] * 200)], lambda texts: len(texts) == 128
    yield "A command of 6,000 letters", [encoded("/ecotone/chords", "Am " * 2000)], lambda texts: "4,096" in texts[0]
    yield "Pin 129", [encoded("/ecotone/recall", 129)], lambda texts: "128" in texts[0]
    yield "100 saves", [encoded("/ecotone/save")] * 100, lambda texts: any("Send fewer" in text for text in texts)
    yield "1,280 errors", [bundle(*[wrong] * 128)] * 10, lambda texts: 0 < len(texts) < 200
    yield "12,800 commands", [bundle(*[lane] * 128)] * 100, lambda texts: 0 < len(texts) < 12_800
    yield "5,000 moves of a fader", [swing] * 5000, bool
    ports = range(20_000, 21_000)
    joining = [encoded(f"/ecotone/{verb}", port) for verb in ("subscribe", "unsubscribe") for port in ports]
    yield "1,000 subscribers", joining, bool
    hello = "hello", wire.PROTOCOL, ports[0], 1, 0, 0, 0.0, 0, 120.0, 4, 4, 0, 0, "Track", ""
    devices = [encoded(wire.ADDRESS, f"{number:08}", 1, 0, 1, *hello) for number in range(5000)]
    yield "5,000 Max for Live devices", devices, lambda texts: not texts


def osc():
    heading("Beyond the limits on OSC", "Replies", "Of processor time", "Peak MB", "Longest `status`, ms", "Outcome")
    with serving(under=CAPPED) as (process, _):
        ask("voice " + written("one.syx", sysex.single(Voice("ONE", DEFAULTS))))
        for name, datagrams, expected in floods():
            texts = []
            cost = watched(process, lambda: texts.extend(replies(datagrams)))  # noqa: B023
            met = expected(texts) and cost.status < 1000 * PATIENCE
            row(
                name,
                len(texts),
                cost.processor,
                round(cost.megabytes),
                round(cost.status),
                "held" if met else "**missed**",
            )
            yield met


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sounds, voices, melodies, settings, runs, floods)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options, met = parser.parse_args(), []
    with jack_server(sync=False):
        for part in map(parts.get, options.only):
            with workplace():
                met += osc() if part is floods else refusals(part)
    verdict(met)
