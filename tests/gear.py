"""A synth and a keyboard on a real JACK server, and a stage to drive from a test."""

import asyncio
import json
import random
import subprocess
import sys
from collections import Counter
from contextlib import AsyncExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Thread
from unittest import mock

from rig import until

from bridge import commands, config, remote
from bridge.searcher import Searcher
from bridge.stage import opened

ECOTONE = (sys.executable, "-m", "tui")


def sounding(messages):
    """As a synth would have it that counts note-ons, and ignores all-notes-off."""
    notes = Counter()
    for status, *data in messages:
        if status & 0xE0 == 0x80:
            key = status & 15, data[0]
            notes[key] = notes[key] + 1 if status & 0x10 and data[1] else max(notes[key] - 1, 0)
    return set(+notes)


class Gear:
    """It hears on NAME:in and sends on NAME:out, and lists both with their times in seconds."""

    def __init__(self, name):
        command, pipes = [sys.executable, Path(__file__).with_name("jack_gear.py"), name], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipes, stdout=pipes, stderr=subprocess.DEVNULL, text=True)
        self.heard, self.sent = [], []
        assert self._process.stdout.readline()
        Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self._process.stdout as lines, suppress(ValueError):
            for kind, time, message in map(json.loads, lines):
                getattr(self, kind).append((time, bytes.fromhex(message)))

    def send(self, *messages):
        print(json.dumps(messages), file=self._process.stdin, flush=True)

    def send_clock(self, bpm):
        """To the frame."""
        print(bpm, file=self._process.stdin, flush=True)

    @property
    def messages(self):
        return [message for _, message in self.heard]

    @property
    def sounding(self):
        return sounding(self.messages)

    def notes(self, channel=0):
        return [message[1] for message in self.messages if message[0] == 0x90 | channel]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.stdin.close()
        self._process.wait()


def connect(source, destination):
    """Not while other clients come and go, which can hang JACK's tools."""
    subprocess.run(["jack_connect", source, destination], check=True, timeout=20)


class Performer:
    """Calling it gives the stage a typed line, and returns the answer."""

    def __init__(self, loop):
        self._loop, self.notices, self.stage = loop, [], None

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def __call__(self, *lines):
        async def do():
            return [await self.stage.do(commands.split(line)) for line in lines][-1]

        return self.wait(do())

    def look(self, function):
        async def look():
            return function(self.stage)

        return self.wait(look())

    def value(self, name):
        return self.look(lambda stage: stage.reports.values()[name])

    def told(self, words):
        return until(lambda: [notice for notice in self.notices if words in notice], 60)[-1]


@contextmanager
def backstage():
    """An event loop on a thread, and a search process. That keeps nothing, so stages may take turns at it."""

    async def begin():
        return Searcher()

    loop = asyncio.new_event_loop()
    (thread := Thread(target=loop.run_forever, daemon=True)).start()
    searcher = Performer(loop).wait(begin())
    try:
        yield loop, searcher
    finally:
        Performer(loop).wait(searcher.aclose())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def staged(path, source=None, settings=None, listener=None, shared=None):
    """A stage, with its config file beside the run. It has a `backstage` of its own, unless it is given one."""

    async def begin():
        wiring = config.changed(config.read(config_path), settings or {})
        stage = opened(path, source, searcher, wiring, config_path, performer.notices.append)
        performer.stage = await stack.enter_async_context(stage)
        if listener:
            await stack.enter_async_context(remote.listening(performer.stage, listener))

    stack, config_path = AsyncExitStack(), path.parent / "config.toml"
    seeds = mock.patch("secrets.randbelow", random.Random(0).randrange)  # of its searches
    with nullcontext(shared) if shared else backstage() as (loop, searcher), seeds:
        performer = Performer(loop)
        try:
            performer.wait(begin())
            yield performer
        finally:
            performer.wait(stack.aclose())
