"""Live with Max inside. The folder `max` has it for Node, where it runs the real device."""

import json
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rig import need, running, until

from max_for_live import DEVICE

INSTRUMENT, AUDIO_EFFECT, MIDI_EFFECT = 1, 2, 4
SONG = 1  # its id


def device(name, kind=INSTRUMENT, knobs=(), **more):
    parameters = [
        {"class": "DeviceParameter", "name": knob.name, "min": knob.low, "max": knob.high, "value": knob.value}
        | {"is_quantized": int(knob.quantized), "is_enabled": int(knob.enabled), "steps": knob.steps}
        for knob in knobs
    ]
    about = {"class": "Device", "name": name, "class_display_name": name, "type": kind, "parameters": parameters}
    return about | {"can_have_chains": 0, "can_have_drum_pads": 0} | more


def rack(kind, *chains):
    chains = [{"class": "Chain", "devices": devices} for devices in chains]
    return device("Rack", kind, can_have_chains=1, chains=chains) | {"class": "RackDevice"}


ECOTONE = device("Ecotone", MIDI_EFFECT)


class Track:
    """With the device on it."""

    def __init__(self, live, name):
        self._live, self._name = live, name
        self.look, self.notes = partial(live, "look", name), partial(live, "takeNotes", name)
        self.speak, self.delete = partial(live, "speak", name), partial(live, "deleteDevice", name)
        self.deafen = partial(live, "deafen", name)

    text = property(lambda self: " ".join(self.look("panel")["rows"]))

    def shows(self, *words):
        try:
            until(lambda: all(word in self.text for word in words), 90)
        except AssertionError:
            raise AssertionError(f"{words} never came in: {self.text}") from None

    def turn(self, name, *values):
        self.speak(name, 0, *values)

    def press(self, name):
        self.speak(name, 0, "bang")


class LiveWithMax:
    def __init__(self, process, port):
        self._process, self._port = process, port

    def __call__(self, *call):
        print(json.dumps(call), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, "the device did what Max does not allow: see standard error"
        return json.loads(answer)

    def track(self, name, *devices, lane=1, slots=(0, 0)):
        slots = [{"class": "ClipSlot", "has_clip": full} for full in slots]
        track = {"class": "Track", "name": name, "devices": devices, "clip_slots": slots, "is_frozen": 0}
        self("addTrack", track, str(DEVICE), {"Lane": lane - 1, "Port": self._port})
        return Track(self, name)

    def song(self, **properties):
        self("change", SONG, properties)


@contextmanager
def live_with_max(port, version=12, grouping=False):
    """Its devices call Ecotone on this port."""
    need("node")
    options = {"version": version, "grouping": grouping}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with running("node", Path(__file__).with_name("max") / "main.js", json.dumps(options), **pipes) as node:
        yield (live := LiveWithMax(node, port))
        live("ticksNow")  # it has not failed since
