"""The app in a terminal of its own, on JACK. Linux: scripts/isolated .venv/bin/python benchmarks/app.py SOUND"""

import json
import os
import random
import re
import sys
import tempfile
import termios
import time
from argparse import ArgumentParser
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Thread

import mido
import numpy as np
from common import heading, match, row, verdict

from bridge import remote
from bridge.config import OscSettings
from evo.store import Run

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from gear import Gear  # noqa: E402
from rig import jack_server, running, until  # noqa: E402

ARROWS = b"\x1b[A", b"\x1b[B", b"\x1b[C", b"\x1b[D"
SEARCH = 20  # seconds


class Terminal:
    def __init__(self, screen, process, folder, started):
        self._screen, self.process, self.folder, self.started = screen, process, folder, started
        self._wanted, self._seen_at, self._output = None, None, b""
        Thread(target=self._read, daemon=True).start()

    def _read(self):
        try:
            while chunk := os.read(self._screen, 1 << 20):
                self._output = self._output[-200:] + chunk
                if self._wanted and not self._seen_at and self._wanted.search(self._output):
                    self._seen_at = time.perf_counter()
        except OSError:
            pass

    def shows(self, pattern, keys=b""):
        """The time at which the keys were pressed, and the time at which this was then drawn."""
        self._output, self._seen_at, self._wanted = b"", None, re.compile(pattern)
        pressed = time.perf_counter()
        os.write(self._screen, keys)
        return pressed, until(lambda: self._seen_at, 60)

    def do(self, *lines):
        return [remote.request(OscSettings(), line.split(), 60) for line in lines][-1]

    def audio(self):
        return [json.loads(line) for line in (self.folder / "audio").read_text().split("\n")[:-1]]

    def usage(self):
        """Seconds of processor time and megabytes, of the app and its processes."""
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        pids = [self.process.pid, *(pid for task in tasks for pid in (task / "children").read_text().split())]
        stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
        seconds = sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")
        return seconds, sum(int(stat[21]) for stat in stats) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def quit(self):
        self.process.terminate()
        self.process.wait(120)


@contextmanager
def app(*words, size=(200, 60)):
    with tempfile.TemporaryDirectory() as name:
        screen, terminal = os.openpty()
        termios.tcsetwinsize(terminal, size[::-1])
        folders = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_DATA_HOME"], name)
        environment = os.environ | folders | {"TIMING_FILE": f"{name}/audio", "COLORTERM": "truecolor"}
        command, started = (
            [sys.executable, "-P", HERE / "timed_app.py", "live", *words, "--out", f"{name}/set"],
            time.perf_counter(),
        )
        with running(*command, env=environment, stdin=terminal, stdout=terminal, stderr=terminal) as process:
            os.close(terminal)
            yield Terminal(screen, process, Path(name), started)
        os.close(screen)


def launching(sound):
    heading("Median of five", "Seconds", "Worst")
    frames, matches = [], []
    for _ in range(5):
        with app(sound) as terminal:
            frames.append(terminal.shows(b"noisy")[1] - terminal.started)
            matches.append(terminal.shows(rb"error \d")[1] - terminal.started)
    row("Launch to first frame", np.median(frames), max(frames))
    row("Launch to first playable match", np.median(matches), max(matches))
    return [np.median(frames) < 1, np.median(matches) < 3]


def keys(sound):
    heading("Arrow keys", "To redraw: median, ms", "95th percentile", "To audio: median", "95th percentile")
    met = []
    for size in (80, 24), (200, 60):
        with app(sound, size=size) as terminal:
            terminal.shows(b"Space plays")
            terminal.do("search 600", "select 10 10")
            presses = []
            for step in range(200):
                time.sleep(random.uniform(0.1, 0.2))
                presses.append(terminal.shows(rb"\[\]|48;2;255;255;255", ARROWS[step // 3 % 4]))
            time.sleep(0.5)
            handed = np.unique([status["handed_at"] for status in terminal.audio()])
        pressed, drawn = np.array(presses).T
        handed = handed[handed > pressed[0]]
        assert len(handed) > 100
        waits = [
            1000 * np.percentile(each, [50, 95])
            for each in (drawn - pressed, handed - pressed[pressed.searchsorted(handed) - 1])
        ]
        row("{} x {}".format(*size), *waits[0], *waits[1])
        met += [wait[1] < 30 for wait in waits]
    return met


def searching(sound):
    heading("Evaluations a second", "`ecotone match`", "In the app", "Share")
    speeds = []
    for playing in (False, True) * 3:
        alone = match(sound, "--seconds", SEARCH / 2)["speed"]
        with app(sound) as terminal:
            terminal.shows(b"Space plays")
            terminal.do("pause", *["play"] * playing)
            time.sleep(1)
            terminal.do(f"load {sound}", "search 600")
            time.sleep(SEARCH / 2)
            terminal.quit()
            with closing(Run(terminal.folder / "set/run.ecotone")) as run:
                found = run.search(run.latest_search("sound"))
        speeds.append((alone, found.evaluations / found.seconds))
    shares = []
    for name, (alone, ours) in (
        ("Stopped", np.median(speeds[::2], axis=0)),
        ("Playing", np.median(speeds[1::2], axis=0)),
    ):
        row(name, round(alone), round(ours), ours / alone)
        shares.append(ours / alone)
    return [shares[0] >= 0.85]


def resting(sound):
    with app(sound) as terminal:
        terminal.shows(b"Space plays")
        terminal.do("pause")
        terminal.shows(b"stopped searching")
        time.sleep(10)
        before = terminal.usage()[0]
        time.sleep(20)
        share = (terminal.usage()[0] - before) / 20
    heading("Paused and silent", "Per cent of a core")
    row("All four processes", 100 * share)
    return [share < 0.03]


def lasting(sound, minutes):
    """Four lanes drift, one searches all the time, and every minute there is a new map of each kind."""
    with Gear("synth") as synth, app(sound, "--midi-out", "synth") as terminal:
        terminal.shows(b"Space plays")
        terminal.do("chords Am F C G", "lane 2 compose bass 2", "lane 3 compose arpeggio 1", "lane 4 compose folk 8")
        terminal.do(*(f"lane {lane} {line}" for lane in range(1, 5) for line in ("drift 2", "speaker on")), "play")
        sizes, began = [], time.monotonic()
        for minute in range(minutes):
            terminal.do("breed", "search 600", f"lane {1 + minute % 4} vary", f"key {'CDEFGA'[minute % 6]} major")
            terminal.shows(b"Help", b"smpo"[minute % 4 :][:1] + b"?")
            terminal.shows(b"bpm", b"q")
            time.sleep(max(began + 60 * (minute + 1) - time.monotonic(), 0))
            sizes.append(terminal.usage()[1])
        audio = terminal.audio()[-1]
        terminal.quit()
        until(lambda: not synth.sounding)
        (take,) = terminal.folder.glob("set/takes/*.mid")
        played = sum(message.type == "note_on" for track in mido.MidiFile(take).tracks for message in track)
        heard = sum(message[0] & 0xF0 == 0x90 for message in synth.messages)
        megabytes = (terminal.folder / "set/run.ecotone").stat().st_size / 1e6
    heading("Minutes", "MB every ten minutes", "Notes in the take", "Heard over JACK", "Audio notes, missed", "Run, MB")
    tens = [round(np.median(sizes[max(end - 5, 0) : end])) for end in range(10, minutes + 1, 10)] or [round(sizes[-1])]
    row(minutes, tens, played, heard, f"{audio['notes']}, {audio['missed']}", megabytes)
    return [max(tens) < 1.1 * tens[0], played == heard, not audio["missed"]]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (launching, keys, searching, resting)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--minutes", type=int, help="instead, play and search for so long")
    parser.add_argument("--period", type=int, default=512, help="JACK's, in frames")
    options = parser.parse_args()
    with jack_server(period=options.period, sync=bool(options.minutes)):
        chosen = [part for name, part in parts.items() if options.only in (None, name)]
        verdict(
            lasting(options.sound, options.minutes)
            if options.minutes
            else [met for part in chosen for met in part(options.sound)]
        )
