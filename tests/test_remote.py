"""Learnt MIDI controls, and OSC."""

import socket
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest
from rig import until

from bridge import config
from bridge.daws.packets import bundled, decoded, encoded
from evo.errors import UserError


def test_learnt_controls_reach_commands_and_are_kept(do, gear):
    for line, control in ("tempo", [0xB0, 74, 5]), ("lane 2 mute", [0x99, 36, 90]), ("recall 1", [0xC0, 3]):
        do(f"learn {line}")
        gear.send(control)
        do.told(f"now does '{line}'")
    gear.send([0xB0, 74, 40], [0x89, 36, 0], [0x99, 36, 90], [0x89, 36, 0], [0xC0, 3])
    until(lambda: do.value("undo") == ("recall 1 in lane 1",))
    assert (do.value("tempo"), do.value("lane/2/mute")) == ((100,), (1,))
    with pytest.raises(UserError, match="nothing has been played"):
        do("capture")
    with pytest.raises(UserError, match="needs Y"):
        do("learn select")
    do("forget tempo", "save")
    saved = config.read(do.stage.config_path)
    assert (saved.controls, saved.midi.out) == ({"note 10 36": "lane 2 mute", "program 1 3": "recall 1"}, "")


class Surface:
    """An OSC controller."""

    def __init__(self, port):
        self.socket, self.heard = socket.socket(type=socket.SOCK_DGRAM), {}
        self.socket.connect(("127.0.0.1", port))
        self.socket.setblocking(False)
        self.close = self.socket.close

    def send(self, address, *values):
        self.socket.send(encoded(f"/ecotone/{address}", *values))

    def shows(self, address, *values):
        def arrived():
            try:
                while True:
                    self.heard |= dict(decoded(self.socket.recv(8192)))
            except BlockingIOError:
                return self.heard.get(f"/ecotone/{address}", ())[: len(values)] == values

        return until(arrived)


def test_osc_reaches_commands_and_subscribers_get_the_state(do, port):
    with closing(Surface(port)) as surface:
        surface.send("subscribe")
        surface.shows("state/tempo", 480)
        surface.shows("state/lane/1/target", "a tone")
        surface.send("lane/2/mute", 1.0)
        surface.shows("state/lane/2/mute", 1)
        assert len(surface.heard["/ecotone/state/lane/1/map"]) == 400
        for level in 1.0, 0.0:  # a button
            surface.send("pin/7", level)
            surface.send("undo", 0.0)
            surface.send("press/pin", level)
        surface.send("chords", "Dm", "G7")
        surface.shows("state/chords", "Dm G7")
        assert do.value("pins") == (1, 2, 3, 7)
        surface.send("export", "/tmp/elsewhere")
        surface.shows("error", "/ecotone/export")
    subprocess.run(["oscsend", "127.0.0.1", str(port), "/ecotone/tempo", "f", "133.5"], check=True)
    until(lambda: do.value("tempo") == (133.5,))


def test_junk_and_floods_do_not_stop_the_music_and_a_stop_gets_through(do, port, gear):
    rng, good = np.random.default_rng(0), encoded("/ecotone/morph", 0.5)
    bundle = next(bundled([good]))
    junk = [
        b"",
        b"/",
        bundle[:16] + b"\xff\xff\xff\xfc",
        bundle[:16] * 400,
        b"/ecotone/\xff\0\0\0,\0\0\0",
        b"/" * 60000,
    ]
    junk += [encoded("/ecotone/tempo", float("nan")), encoded("/ecotone"), encoded("/ecotone/subscribe", "x")]
    junk += [good[:cut] + rng.bytes(8) for cut in range(len(good))]
    do("play")
    with closing(Surface(port)) as surface:
        for count in range(3000):
            surface.socket.send(junk[count % len(junk)])
            surface.send(["export", "key", "next"][count % 3], *["CDEFGAB"[count % 7]] * (count % 3 == 1))
            time.sleep(0.001 * (count % 10 == 0))
        notes = len(gear.notes())
        until(lambda: len(gear.notes()) > notes + 2)
        surface.send("panic")
        until(lambda: not gear.sounding and not do.value("playing")[0])
    assert len(list(do.stage.folder.glob("export*"))) <= 90
    assert not [notice for notice in do.notices if "fault" in notice]
