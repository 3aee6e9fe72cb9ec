"""Tracks and plug-ins, and a program that takes OSC on a thread."""

import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np
from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

from bridge.daws.route import Connection
from evo.synths.dx7.voice import MAXIMA, PARAMETERS

LOOPBACK = "127.0.0.1"


@dataclass
class Knob:
    name: str
    value: float = 0.0
    low: float = 0.0
    high: float = 1.0
    steps: int = 0  # to which the plug-in rounds, unknown to the host
    quantized: bool = False
    enabled: bool = True

    def set(self, value):
        self.value = round(value * self.steps) / self.steps if self.steps else value


@dataclass
class Plugin:
    name: str
    knobs: list[Knob]

    def __getitem__(self, name):
        return next(knob for knob in self.knobs if knob.name == name)

    @property
    def voice(self):
        """A Dexed's values in the order of the DX7's table, with None for those that it does not expose."""
        values = {knob.name: round(knob.value * knob.steps) for knob in self.knobs}
        return [values.get(parameter.name) for parameter in PARAMETERS]


@dataclass
class Track:
    name: str
    devices: list[Plugin]
    clips: list = field(default_factory=lambda: [None] * 4)
    midi: bool = True


def dexed(exposed=145, name="Dexed"):
    """With the first so many parameters of a voice, in another order than ours, after some of its own."""
    knobs = [Knob(each.name, each.default / each.maximum, steps=each.maximum) for each in PARAMETERS[:exposed]]
    return Plugin(name, [Knob("Cutoff", 1.0), Knob("Output", 1.0), *reversed(knobs)])


def voice(seed):
    return np.random.default_rng(seed).integers(0, MAXIMA, endpoint=True, dtype=np.uint8)


@contextmanager
def taken(port):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as holder:
        holder.bind((LOOPBACK, port))
        yield holder.getsockname()[1]


_given = set()


def free_port():
    """Never the same twice, since the last may not have been bound yet."""
    while True:
        with taken(0) as port:
            if port not in _given:
                _given.add(port)
                return port


def messages_of(datagram):
    return list(OscBundle(datagram)) if OscBundle.dgram_is_bundle(datagram) else [OscMessage(datagram)]


def bundle_of(messages):
    builder = OscBundleBuilder(IMMEDIATELY)
    for message in messages:
        builder.add_content(message)
    return builder.build().dgram


class Peer:
    """By itself, it only listens. Entering it again is a restart on the same ports."""

    kind, tick, buffer = "osc", 0.002, 256

    def __init__(self, tracks=(), *, reply_port=None):
        self.tracks = [Track(name, devices) for name, devices in dict(tracks).items()]
        self.port, self.reply_port = free_port(), reply_port or free_port()
        self.heard, self.largest, self.dropped = [], 0, 0
        self.queue, self.stalled = [], False

    def connection(self, **settings):
        ports = {"port": self.port} | ({} if self.kind == "osc" else {"reply_port": self.reply_port})
        return Connection(kind=self.kind, **ports | settings)

    def __enter__(self):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((LOOPBACK, self.port))
        self.socket.setblocking(False)
        self.port, self._stop = self.socket.getsockname()[1], threading.Event()
        self.start()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.socket.close()
        self.queue.clear()

    def _run(self):
        while not self._stop.wait(self.tick):
            with suppress(BlockingIOError, ConnectionResetError):  # the latter on Windows, after a reply to nobody
                while datagram := self.socket.recv(65536):
                    self.largest = max(self.largest, len(datagram))
                    if len(self.queue) < self.buffer:
                        self.queue.append(datagram)
                    else:
                        self.dropped += 1
            if not self.stalled:
                self.work()

    def start(self):
        pass

    def work(self):
        while self.queue:
            for message in messages_of(self.queue.pop(0)):
                self.heard.append((message.address, *message.params))
                self.handle(message.address, *message.params)

    def handle(self, address, *arguments):
        pass

    def send(self, datagram):
        self.socket.sendto(datagram, (LOOPBACK, self.reply_port))

    def say(self, address, *arguments):
        self.send(build_msg(address, list(arguments)).dgram)

    def sets(self):
        """The messages that gave a parameter a value."""
        return [each for each in self.heard if each[0].endswith("/value") and len(each) > 1 and "/get/" not in each[0]]
