"""A set that is ready to play, on a real JACK server and a stand-in for Live."""

import pytest
import soundfile
from gear import Gear, backstage, staged
from msgspec import to_builtins
from rig import jack_name, jack_server, until
from sounds import RATE, tone
from standins import Live, dexed
from standins.peer import free_port

from bridge import remote
from bridge.config import OscSettings

ON_GEAR = {("midi", "out"): "gear", ("midi", "inputs"): ["gear"]}


@pytest.fixture(scope="module")
def server():
    with jack_server(name := jack_name(), period=256):
        yield name


@pytest.fixture
def gear(server, monkeypatch):
    monkeypatch.setenv("JACK_DEFAULT_SERVER", server)
    with Gear("gear") as gear:
        yield gear


@pytest.fixture(scope="session")
def shared():
    with backstage() as parts:
        yield parts


@pytest.fixture(scope="session")
def made(tmp_path_factory, shared):
    """A set: in lane 1 a map of patches, two of them pinned, and a tune; in lane 2 a bass line. Each is one bar."""
    folder = tmp_path_factory.mktemp("made")
    soundfile.write(folder / "a tone.wav", tone(seconds=0.3), RATE)
    with jack_server(), staged(folder / "run.ecotone", shared=shared) as do:
        assert "a tone: C4" in do(f"load {folder}/a tone.wav")
        do("search 0.4")
        do.told("Lane 1 has stopped searching")
        do("select 0 0", "pin", "select 19 19", "pin", "best", "compose pop 1", "lane 2 compose bass 1", "tempo 480")
        until(lambda: not do.value("lane/2/composing")[0])
    return folder / "run.ecotone"


@pytest.fixture
def live():
    with Live({"Bass": [dexed(128)], "Lead": [dexed()]}) as live:
        yield live


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def do(made, shared, tmp_path, gear, live, port):
    settings = ON_GEAR | {("daws", "live"): to_builtins(live.connection(timeout=10))}
    with staged(tmp_path / "run.ecotone", made, settings, remote.bind(OscSettings(port=port)), shared) as performer:
        performer("status")
        yield performer
    until(lambda: not gear.sounding)


def patch(do):
    return list(do.value("lane/1/patch")[1:])


def elites(do):
    return do.look(lambda stage: stage.sounds.shown(1).elites())


def events(do, lane):
    return do.look(lambda stage: stage.loop(lane, stage.music)).events


def pitches(do, lane):
    return [event.message[1] for event in events(do, lane)]
