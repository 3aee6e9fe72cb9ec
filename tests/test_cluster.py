"""`ecotone match FOLDER --cluster`, with Dask's own scheduler and workers."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from kits import contents, kit, rows
from plugins import unruly
from rig import QUIET, need, running, until

from evo.errors import UserError
from evo.studio import cluster
from evo.synths.hosted import pool, profile
from tui.cli import main

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    kit("a.wav", "b.wav", "c.wav")


@pytest.fixture
def studio(tmp_path, tmp_path_factory):
    """The address, and two workers by their folders. To them, the user's folder is an empty disk."""
    need("unshare")
    home = tmp_path_factory.mktemp("cluster")
    blind = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', tmp_path, *DASK]
    common = [*LOOPBACK, "--scheduler-file", note := home / "scheduler.json"]
    own = {"PYTHONPATH": str(Path(__file__).parents[1]), "XDG_CONFIG_HOME": str(home), "OPENBLAS_NUM_THREADS": "1"}
    how = {"cwd": home, "env": os.environ | own | {"UNRULY_LOADED": str(home / "loaded")}, **QUIET}
    with ExitStack() as stack:
        stack.enter_context(running(*blind, "scheduler", "--port", 0, *common, **how))
        worker = [*blind, "worker", "--no-nanny", "--nthreads", 1, *common, "--local-directory"]
        workers = {path: stack.enter_context(running(*worker, path, **how)) for path in (home / "1", home / "2")}
        until(lambda: note.exists() and note.read_text().endswith("}"), 120)
        with closing(cluster.Cluster(address := json.loads(note.read_text())["address"], allow=False)) as probe:
            until(lambda: len(probe._threads()) == 2, 120)
        yield address, workers


def match(words, *more):
    return main(["match", "kit", "--seed", "1", *words.split(), *more])


def searching(folder):
    """A worker removes its folders as it goes, which os.walk does not mind."""
    return any("run.ecotone" in files and "map.html" not in files for _, _, files in os.walk(folder))


def test_results_equal_local_ones_though_a_worker_is_killed_and_plug_ins_need_consent(studio, capsys):
    address, workers = studio
    (doomed, victim), (surviving, _) = workers.items()

    def caught():
        victim.send_signal(signal.SIGSTOP)
        victim.send_signal(signal.SIGKILL if (midway := searching(doomed)) else signal.SIGCONT)
        return midway

    with ThreadPoolExecutor() as threads:
        killing = threads.submit(until, caught, 120)
        assert match(f"--evaluations 30 --out far --cluster {address}") == 0
    assert (killing.result(), victim.wait()) == (True, -signal.SIGKILL)
    assert match("--evaluations 30 --out near") == 0
    assert contents("far") == contents("near")
    assert len(contents("far")) == 3 * 8 + 3

    for name in "bc":
        Path(f"kit/{name}.wav").unlink()
    profile.write(profile.path_of(unruly()), unruly(), profile.Profile(pace=0.01, parameters={"Tone": "search"}), {})
    words, loaded = f"--evaluations 4 --out out --cluster {address} --synth", surviving.with_name("loaded")
    assert match(words, unruly().path) == 1
    assert "If you trust it, add --allow" in capsys.readouterr().err
    assert (loaded.exists(), Path("out").exists()) == (False, False)
    assert match(words, unruly().path, "--allow") == 0
    pool.release()
    assert (loaded.exists(), rows()[0]["bank"], Path("out/a/best.vstpreset").exists()) == (True, "presets.zip", True)


def test_a_missing_dask_or_scheduler_gives_one_line(monkeypatch, capfd):
    need()
    monkeypatch.setattr(cluster, "PATIENCE", 0.1)
    assert match("--cluster 127.0.0.1:8786") == 1
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert match("--cluster 127.0.0.1:8786") == 1
    unreachable, missing = capfd.readouterr().err.splitlines()
    assert ("no Dask scheduler answers" in unreachable, "[cluster]" in missing, os.listdir()) == (True, True, ["kit"])


@pytest.mark.parametrize("name", ["../x", "bank/../../x", "", "a//b", "C:x", "..\\x", "NUL.txt", ".hidden", "{}/x"])
def test_a_workers_files_stay_in_their_folder(tmp_path, name):
    with pytest.raises(UserError, match="a worker sent"):
        cluster.unpack({"best.syx": b"", name.format(tmp_path): b""}, Path("out"))
    assert os.listdir() == ["kit"]
