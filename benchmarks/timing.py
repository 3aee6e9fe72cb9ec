"""The bridge's timing, with a search on every core. Linux: scripts/isolated .venv/bin/python benchmarks/timing.py"""

import os
import pickle
import socket
import sys
import tempfile
import time
from argparse import ArgumentParser
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Thread

import mido
import numpy as np
from common import heading, row, stealing, verdict
from timed_player import RECORD

from bridge import remote, supervised
from bridge.child import Child
from bridge.config import OscSettings
from bridge.daws.packets import decoded, encoded
from bridge.midi.messages import BEAT, Event, Heard, Loop
from evo.jit import CORES
from evo.search.loop import Limits
from evo.sound import demo
from evo.sound.match import Match
from evo.sound.settings import Settings
from evo.sound.target import prepare

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from gear import staged  # noqa: E402
from rig import jack_server, until  # noqa: E402

LANES, STEP = 4, 0.125  # each plays sixteenths at 120 bpm
PUSHES = 100


@contextmanager
def searching_stage(*, realtime=False, clock=(), settings=None):
    """Yields the stage, and a list that ends up holding the times and statuses of all that was sent."""
    with tempfile.TemporaryDirectory() as name:
        folder, sent = Path(name), []
        os.environ.update(TIMING_FOLDER=name, TIMING_REALTIME="1" * realtime, PYTHONPATH=str(HERE))
        (folder / "clock").write_bytes(pickle.dumps(clock))
        supervised.Child = lambda _, receive, **how: Child("timed_player", receive, **how)
        listener = remote.bind(OscSettings(port=0))
        with staged(folder / "run.ecotone", settings=settings, listener=listener) as do:
            do("load", "search 86400")
            do.address = listener.getsockname()
            yield do, sent
            assert do.value("lane/1/searching")[0]
        sent += RECORD.iter_unpack((folder / "sent").read_bytes())


def cue(do, lanes, ticks):
    loops = {lane: Loop("", ticks, (Event(0, bytes([0x90 + lane, 60, 90]), ticks),)) for lane in range(lanes)}
    do.look(lambda stage: stage.player.cue({10 + lane: loop for lane, loop in loops.items()}))


def note_times(sent):
    return np.array([when for when, status in sent if status & 0xF0 == 0x90])


def ours(seconds, *, realtime):
    with searching_stage(realtime=realtime) as (do, sent):
        cue(do, LANES, BEAT // 4)
        do("play")
        time.sleep(seconds)
        start = do.stage.player.status.timeline.time_of(0)
    times = note_times(sent)
    assert len(times) > 0.98 * LANES * seconds / STEP
    return times - start - np.arange(len(times)) // LANES * STEP


def midos(seconds):
    """The same notes, from `MidiFile.play` on a thread of the process that searches."""
    track, times = mido.MidiTrack(), []
    for _ in range(int(seconds / STEP)):
        track += [mido.Message("note_on", channel=lane) for lane in range(LANES)]
        track += [mido.Message("note_off", channel=lane, time=120 * (lane == 0)) for lane in range(LANES)]
    messages = list(mido.MidiFile(tracks=[track]))
    file = type("Merged", (mido.MidiFile,), {"__iter__": lambda _: iter(messages)})()  # merging is not playing

    def play(port):
        times.append(time.perf_counter())
        for message in file.play():
            port.send(message)
            times.extend([time.perf_counter()] * (message.type == "note_on"))

    backend, target = mido.Backend("mido.backends.rtmidi/UNIX_JACK"), prepare("demo", demo.struck_string())
    with (
        tempfile.TemporaryDirectory() as folder,
        backend.open_output("mido", virtual=True) as port,
        closing(Match.start(Path(folder, "run"), target, Settings(), CORES)) as match,
        closing(match.generations(Limits())) as generations,
    ):
        (thread := Thread(target=play, args=(port,))).start()
        while thread.is_alive():
            next(generations)
    return np.array(times[1:]) - times[0] - np.arange(len(times) - 1) // LANES * STEP


def lateness(minutes):
    heading("Sender", "Minutes", "Median, ms", "99th percentile", "Worst", "Drift", "Per cent stolen")
    met = []
    for name, length, measure in (
        ("Ecotone", minutes, lambda seconds: ours(seconds, realtime=False)),
        ("Ecotone, allowed real-time priority", 1, lambda seconds: ours(seconds, realtime=True)),
        ("mido, in a thread", 1, midos),
    ):
        stolen = stealing()
        late = 1000 * measure(60 * min(length, minutes))
        median, most, tenth = np.median(late), np.percentile(late, 99), len(late) // 10
        drift = np.median(late[-tenth:]) - np.median(late[:tenth])
        row(name, min(length, minutes), median, most, late.max(), drift, stolen())
        met += [median < 0.2, most < 1, abs(drift) < 1] * name.startswith("Ecotone")
    return met


def following():
    """Eight bars at 100 bpm, a ramp to 140 over four, and eight there."""
    heading("Jitter", "Bars 2 to 8: worst, ms", "In the ramp", "From a bar after it")
    bpms, met = np.concatenate([np.full(768, 100), np.linspace(100, 140, 384), np.full(768, 140)]), []
    rng = np.random.default_rng()
    for name, jitter in ("Within 2 ms", rng.uniform(-2, 2, 1920)), ("Deviation of 2 ms", rng.normal(0, 2, 1920)):
        true = time.perf_counter() + 6 + np.cumsum(60 / 24 / bpms)
        clock = [Heard("", b"\xfa", true[0] - 0.02), *(Heard("", b"\xf8", float(at)) for at in true + jitter / 1000)]
        with searching_stage(clock=clock, settings={("midi", "sync"): "midi"}) as (do, sent):
            cue(do, 1, BEAT)
            assert time.perf_counter() < true[0]
            time.sleep(true[-1] - time.perf_counter())
        misses = 1000 * abs(note_times(sent)[:80] - true[::24])
        row(name, misses[4:32].max(), misses[32:52].max(), misses[52:].max())
        met += [misses[4:32].max() < 2, misses[52:].max() < 2]
    return met


def pushing():
    heading("From an OSC command to the last byte of a whole patch", "Median, ms", "95th percentile")
    with socket.socket(type=socket.SOCK_DGRAM) as synth, socket.socket(type=socket.SOCK_DGRAM) as surface:
        synth.bind(("127.0.0.1", 0))
        waits, asked = {"Generic OSC, as received": []}, []
        with searching_stage(settings={("daws", "osc", "port"): synth.getsockname()[1]}) as (do, sent):
            do("select 9 9")
            for route in "osc", "dexed":
                do(f"route {route}")
                until(lambda: 1 in do.stage.links.problems)
                for _ in range(PUSHES):
                    time.sleep(0.11)
                    asked.append(time.perf_counter())
                    surface.sendto(encoded("/ecotone/push"), do.address)
                    values = 0
                    while route == "osc" and values < 145:
                        datagram, arrived = synth.recv(8192), time.perf_counter()
                        values += datagram.count(b"/patch/")
                    waits["Generic OSC, as received"] += [arrived - asked[-1]] * (route == "osc")
                    assert "145 of 145 sent" in next(decoded(surface.recv(8192))).arguments[1]
    waits["SysEx to Dexed"] = np.array([when for when, status in sent if status == 0xF0]) - asked[PUSHES:]
    for name, seconds in waits.items():
        row(name, *(1000 * np.percentile(seconds, [50, 95])))
    return [np.percentile(seconds, 95) < 0.01 for seconds in waits.values()]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--only", choices=("lateness", "following", "pushing"))
    options = parser.parse_args()
    parts = {"lateness": lambda: lateness(options.minutes), "following": following, "pushing": pushing}
    with jack_server(sync=False):
        verdict([met for name, part in parts.items() if options.only in (None, name) for met in part()])
