import os

import pytest
from hypothesis import settings
from rig import need

pytest_plugins = ["staging"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


# One worker compiles the sounds' kernels while the other compiles the melodies'.
# The slow files follow, so that both end together.
FIRST = "cli melody_cli thesis_fitness melody_trees app play plugin_runs daw_ardour stage hosting max cluster"


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate(FIRST.split())}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True, scope="session")
def _own_folders(tmp_path_factory):
    """No test may read or write the config and takes of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(XDG_CONFIG_HOME=str(home / "config"), XDG_DATA_HOME=str(home / "data"))


@pytest.fixture
def no_sound_card(monkeypatch, tmp_path):
    """So that nothing is played to, or recorded from, whoever runs the tests."""
    need("jackd", "jack_rec")
    (tmp_path / "alsa.conf").write_text("pcm.none { type hw; card 99 }")  # PortAudio aborts if it names no device
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
