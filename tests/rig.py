"""Real programs for the bridge's tests and benchmarks, on a machine with no sound card."""

import itertools
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest

RATE = 48000
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
_servers = itertools.count()


def need(*programs):
    """Skip unless these are installed, and nothing that they send or hear can leave the test."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("needs a network of its own: run scripts/test")
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def until(condition, seconds=20):
    """Wait for a condition, and return its value. The limit is far above what anything should take."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def jack_name():
    """Choose the server that this process and its children will use, whether or not it runs yet."""
    name = f"ecotone-test-{os.getpid()}-{next(_servers)}"
    os.environ.update(JACK_DEFAULT_SERVER=name, JACK_NO_START_SERVER="1", JACK_NO_AUDIO_RESERVATION="1")
    return name


@contextmanager
def jack_server(name=None, period=512, *, sync=True):
    """With --sync it waits for a late client, so that no event is lost on a busy machine, but 5 s for a dead one."""
    need("jackd")
    options = ["--no-realtime", *["--sync"] * sync, "--name", name or jack_name()]
    with running("jackd", *options, "-d", "dummy", "-r", RATE, "-p", period, **QUIET) as server:
        subprocess.run(["jack_wait", "--wait", "--timeout", "20"], check=True, **QUIET)
        yield server
