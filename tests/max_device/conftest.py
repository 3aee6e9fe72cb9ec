"""One stage serves all these tests, and each has a new Live."""

import pytest
from gear import Gear
from rig import jack_server
from standins.maxforlive import live_with_max

from max_device.serve import Serve
from max_device.tracks import leave


@pytest.fixture(scope="package")
def gear():
    with jack_server(), Gear("gear") as gear:
        yield gear


@pytest.fixture(scope="package")
def serve(gear, tmp_path_factory):
    with (serve := Serve(tmp_path_factory.mktemp("set"))).running:
        yield serve


@pytest.fixture
def do(serve):
    serve.start()
    serve("recall 1", "key C major", "metre 4/4")
    return serve


@pytest.fixture
def live(do, request):
    with live_with_max(do.port, **getattr(request, "param", {})) as live:
        yield live
        leave(live, do)
