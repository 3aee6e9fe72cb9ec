"""`ecotone serve` in a process of its own, which a test may kill and start again."""

import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from gear import ECOTONE as COMMAND
from rig import QUIET, running, until
from standins import free_port

from bridge import commands, remote
from bridge.config import OscSettings
from bridge.daws.packets import decoded, encoded

SET = Path(__file__).parents[1] / "format-2.ecotone"  # lane 1 has both maps and two pins, and lane 2 is muted


class Serve:
    """Calling it gives a command."""

    def __init__(self, folder):
        self.folder, self.port, self._process, self.running = folder, free_port(), None, ExitStack()
        shutil.copy(SET, folder / "run.ecotone")
        (folder / "config.toml").write_text("[daws.max]\ntimeout = 60\n")

    def start(self):
        if not self._process:
            options = "--osc-port", self.port, "--midi-out", "gear", "--config", self.folder / "config.toml"
            serve = running(*COMMAND, "serve", self.folder, *options, stdin=subprocess.PIPE, **QUIET)
            self._process = self.running.enter_context(serve)
            until(lambda: self("status"), 120)
            self("select 0 0", "pin 1", "select 19 19", "pin 2")

    def kill(self):
        if self._process:
            self._process.kill()
        self.running.close()
        self._process = None

    def __call__(self, *lines):
        return [remote.request(OscSettings(port=self.port), commands.split(line), 120) for line in lines][-1]

    def value(self, name):
        with socket.socket(type=socket.SOCK_DGRAM) as listener:
            listener.settimeout(60)
            listener.sendto(encoded("/ecotone/subscribe"), ("127.0.0.1", self.port))
            while f"/ecotone/state/{name}" not in (state := dict(decoded(listener.recv(65536)))):
                pass
            listener.sendto(encoded("/ecotone/unsubscribe"), ("127.0.0.1", self.port))
        return list(state[f"/ecotone/state/{name}"])
