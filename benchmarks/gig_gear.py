"""What is on stage in gig.py. All that is learnt of Ecotone here comes by OSC, MIDI, audio or its terminal."""

import math
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import psutil

from bridge import remote
from bridge.config import OscSettings
from bridge.daws.packets import decoded, encoded
from bridge.daws.route import Connection, Route
from evo.errors import UserError
from evo.synths.dx7.voice import PARAMETERS

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from ardour import ardour
from gear import Gear
from rig import running, until
from standins import connected

TRACKS = {1: "Keys", 2: "Lead"}  # by lane. Lanes 3 and 4 play on the synth that stays, and 5 on the one that goes.
PASSING = "playing", "position", "undo", "route"  # of the state, what a set does not keep
OSC = OscSettings()
PATIENCE = 300  # seconds for a command, which may have to compile
now = time.monotonic


def waited(condition, seconds=20):
    """The seconds until it holds, or infinity."""
    began = now()
    with suppress(AssertionError):
        until(condition, seconds)
        return now() - began
    return math.inf


@contextmanager
def repeated(work, pause):
    def repeat():
        while not done.wait(pause):
            work()

    done = Event()
    (thread := Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class Stamped(list):
    """By the wall clock, since a count of frames would hide a JACK that stood still."""

    def append(self, entry):
        super().append((now(), entry[1]))


class Socket(ExitStack):
    """Where something is plugged in. `device` is None while it is not."""

    def __init__(self, make):
        super().__init__()
        self._make = make
        self.plug()

    def plug(self):
        self.device = self.enter_context(self._make())

    def unplug(self):
        self.device = None
        self.close()


def daw():
    """It replies to the sender, so that we can read its patches while Ecotone does."""
    return ardour(TRACKS.values(), replies_to_sender=True)


def synth(name):
    """As hardware does, it holds its notes while its cable is out."""
    heard = Stamped()

    def make():
        gear = Gear(name)
        gear.heard = heard
        return gear

    return Socket(make)


@contextmanager
def disk(folder):
    """In the mount table that scripts/isolated gives us."""
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder):
    """And kept so, as by a DAW that records: whatever is freed is taken."""

    def fill():
        with suppress(OSError):
            while filler.write(block):
                pass

    block = bytes(1 << 20)
    with (folder / "filler").open("wb", buffering=0) as filler:
        fill()
        with repeated(fill, 0.002):
            yield
    (folder / "filler").unlink()


class Surface:
    """A control surface. Calling it gives commands, and returns the last one's answer, or None if it was refused."""

    def __init__(self, process, log, listener):
        self.process, self.log, self._listener = process, log, listener
        self.state, self.notices, self.refusals, self.waits = {}, [], [], []
        until(lambda: "Listening" in log.read_text(), PATIENCE)
        Thread(target=self._listen, daemon=True).start()
        self.look()

    def __call__(self, *lines):
        for line in lines:
            try:
                if (answer := remote.request(OSC, shlex.split(line), PATIENCE)) is None:
                    sys.exit(f"Ecotone has gone:\n{self.log.read_text()}")
            except UserError as error:
                answer = None
                self.refusals.append(f"{line}: {error}")
        return answer

    def _listen(self):
        with suppress(OSError):
            while True:
                for address, values in decoded(self._listener.recv(65536)):
                    if address == "/ecotone/notice":
                        self.notices.append((now(), values[0]))
                    elif address.startswith("/ecotone/state/"):
                        self.state[address.removeprefix("/ecotone/state/")] = values

    def look(self):
        """The whole state, from after the last command."""
        self("status")
        self.state = {}
        self._listener.sendto(encoded("/ecotone/subscribe"), (OSC.host, OSC.port))
        until(lambda: "lane/8/route" in self.state)  # which comes last
        return dict(self.state)

    def told(self, pattern, since):
        """The seconds from then until a notice said so."""

        def times():
            return [at - since for at, text in self.notices if at > since and re.search(pattern, text)]

        return times()[0] if waited(times, 10) < math.inf else math.inf

    def ping(self):
        """`status` is answered only once the player has answered too."""
        asked = now()
        self("status")
        self.waits.append(now() - asked)

    def searcher(self):
        (child,) = (child for child in psutil.Process(self.process.pid).children() if "bridge.jobs" in child.cmdline())
        return child

    def quit(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)


@contextmanager
def served(program, home, *words):
    """With its config on the disk that fills, and its temporary folder on one that does not."""
    folders = {"XDG_CONFIG_HOME": home / "disk", "XDG_DATA_HOME": home / "disk", "TMPDIR": home}
    environment, log = os.environ | {name: str(folder) for name, folder in folders.items()}, home / "log"
    with log.open("w") as screen, socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind((OSC.host, 0))
        streams = {"stdin": subprocess.DEVNULL, "stdout": screen, "stderr": screen}
        with running(*program, "serve", *words, env=environment, **streams) as process:
            yield Surface(process, log, listener)


class Rig(ExitStack):
    def __init__(self, program):
        super().__init__()
        self.program = program
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.disk = self.enter_context(disk(self.home / "disk"))
        self.daw = self.enter_context(Socket(daw))
        self.reader = self.enter_context(connected(ardour=Connection(timeout=10)))
        self.synth, self.volca = (self.enter_context(synth(name)) for name in ("synth", "volca"))
        self.keys = self.enter_context(Socket(lambda: Gear("keys")))

    def open(self, *words):
        self.do = self.enter_context(served(self.program, self.home, *words, "--midi-api", "jack"))

    def chosen(self):
        state = self.do.look()
        return state["lane/1/patch"], state["lane/1/loop"][1] or state["lane/1/loop"][0]

    def pushed(self, lane):
        held = self.reader.read(Route("ardour", TRACKS[lane]), PARAMETERS)
        time.sleep(0.2)
        return tuple(held.values()) == self.do.state[f"lane/{lane}/patch"][1:]

    def obeys(self, knob):
        """Whether a knob that has learnt `swing` works."""
        self.do("swing 50")
        self.keys.device.send((0xB0, knob, 127))
        return self.do.look()["swing"] == (80,)

    def chord(self, *pitches):
        self.keys.device.send(*((0x90, pitch, 90) for pitch in pitches))
        time.sleep(1)
        return self.do.look()["chords"]

    def kept(self):
        return {name: value for name, value in self.do.look().items() if not name.endswith(PASSING)}
