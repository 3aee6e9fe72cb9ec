"""The run file, and resuming from it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sounds import RATE, tone

from evo import store
from evo.errors import UserError
from evo.search.loop import Limits
from evo.sound.match import Match
from evo.sound.recording import Recording
from evo.sound.settings import Settings
from evo.sound.target import prepare
from evo.store import Run

TARGET = prepare("tone", Recording(tone(seconds=0.2), RATE))


def search(match, evaluations):
    with closing(match):
        for _ in match.generations(Limits(evaluations=evaluations)):
            pass
    return match


def query(path, sql):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql).fetchall()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ecotone"


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    path = tmp_path_factory.mktemp("first") / "run.ecotone"
    return search(Match.start(path, TARGET, Settings(method="ns-gc", seed=1), jobs=2), 1100)


@pytest.fixture
def first(searched, path):
    shutil.copy(searched.run.path, path)
    return searched


def assert_same_map(first, second):
    old, new = first.map.all_elites(), second.map.all_elites()
    assert np.array_equal(old.serials, new.serials)
    assert np.array_equal(old.errors, new.errors)
    assert np.array_equal(first.space.decode(old.genomes), second.space.decode(new.genomes))
    assert np.array_equal(first.map.visits, second.map.visits)


def test_a_run_holds_everyone_and_reopens_as_it_was(first, path):
    assert os.listdir(first.run.path.parent) == [path.name]
    assert query(path, "SELECT count(*), max(serial) FROM individuals") == [(1100, 1099)]
    again = search(Match.resume(path, path, jobs=1), 0)
    assert_same_map(first, again)
    assert np.array_equal(again.target.audio, TARGET.audio)
    assert (again.search.evaluations, again.search.seconds) == (1100, first.search.seconds)
    assert [entry.name for entry in path.parent.iterdir()] == [path.name]


def test_a_resumed_copy_improves_and_leaves_the_original(first, path):
    before = path.read_bytes()
    again = search(Match.resume(path, path.with_name("copy.ecotone"), jobs=2, method="ga"), 2000)
    assert again.map.best_error < first.map.best_error
    assert query(again.run.path, "SELECT count(*) FROM individuals") == [(3100,)]
    assert path.read_bytes() == before


def test_settings_that_scores_depend_on_cannot_change(first, path):
    with pytest.raises(UserError, match="scored with loss loudness"):
        Match.resume(path, path, jobs=1, loss="lsd")


def test_past_the_cap_only_elites_are_kept(monkeypatch, path):
    monkeypatch.setattr(store, "KEEP_ALL", 300)
    monkeypatch.setattr("evo.sound.match.SAVE_EVERY", 0)
    first = search(Match.start(path, TARGET, Settings(method="ns-gc", seed=1), jobs=2), 3000)
    kept = {serial for (serial,) in query(path, "SELECT serial FROM individuals")}
    assert kept == {*range(300), *first.map.all_elites().serials}
    assert_same_map(first, search(Match.resume(path, path, jobs=1), 0))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:20000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "is damaged.*cut short"),
        (lambda path: path.write_bytes(b"RIFF" * 999), "is damaged"),
        (lambda path: path.write_bytes(b""), "not an Ecotone run"),
        (lambda path: query(path, "PRAGMA user_version = 999"), "Upgrade"),
        (lambda path: query(path, "UPDATE searches SET settings = '{'"), "is damaged"),
        (lambda path: query(path, "UPDATE targets SET facts = printf('%.100000c', '[')"), "is damaged"),
        (lambda path: query(path, "UPDATE targets SET audio = zeroblob(2000000)"), "too long"),
    ],
)
def test_a_bad_run_is_refused_and_left_untouched(first, path, damage, cause):
    damage(path)
    before = path.read_bytes()
    with pytest.raises(UserError, match=cause):
        Match.resume(path, path, jobs=1)
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def test_a_run_that_is_cut_anywhere_is_refused(first, path):
    for size in reversed(range(0, path.stat().st_size, 1531)):
        os.truncate(path, size)
        with pytest.raises(UserError, match="not an Ecotone run"):
            Run(path)
        assert (path.stat().st_size, os.listdir(path.parent)) == (size, [path.name])


def test_a_crashs_journal_is_used_only_if_the_run_is_whole(first, path, tmp_path):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE individuals SET error = 0")
        for copy, end in product((whole, cut), ("", "-journal")):
            shutil.copy(f"{path}{end}", f"{copy}{end}")
    os.truncate(cut, 40960)
    with pytest.raises(UserError, match="cut short"):
        Run(cut)
    assert (cut.stat().st_size, Path(f"{cut}-journal").exists()) == (40960, True)
    assert_same_map(first, search(Match.resume(whole, whole, jobs=1), 0))


def test_a_value_that_would_fill_the_memory_is_not_read(first, path, monkeypatch):
    monkeypatch.setattr(store, "LARGEST_VALUE", 30_000)
    with pytest.raises(UserError, match="too big"):
        Match.resume(path, path, jobs=1)


def test_a_run_cannot_be_opened_twice(first, path):
    with closing(Run(path)):
        with pytest.raises(UserError, match="open in another program"):
            Run(path)
        read = f"import sqlite3; sqlite3.connect({str(path)!r}, timeout=0).execute('SELECT * FROM lanes')"
        assert b"locked" in subprocess.run([sys.executable, "-c", read], capture_output=True).stderr


def test_a_search_is_saved_every_half_second(monkeypatch, path):
    now, saved = 0, []
    monkeypatch.setattr("time.monotonic", lambda: now)
    with closing(Match.start(path, TARGET, Settings(method="ns-gc"), jobs=1)) as match:
        for _ in match.generations(Limits(evaluations=1000)):
            saved.append(match.run.search(1).evaluations)
            now += 0.25
    assert saved == [200, 200, 600, 600, 1000]


def test_an_interrupted_start_leaves_no_file(path):
    with pytest.raises(KeyboardInterrupt), Run.new(path):
        raise KeyboardInterrupt
    assert not list(path.parent.iterdir())


def test_a_full_disk_is_reported_and_loses_nothing_saved(first, path):
    match = Match.resume(path, path, jobs=1)
    match.run._database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(UserError, match="cannot be written"):
        search(match, 1000)
    assert_same_map(first, search(Match.resume(path, path, jobs=1), 0))


def test_a_run_of_format_1_opens_whole(path):
    shutil.copy(Path(__file__).with_name("format-1.ecotone"), path)
    saved = dict(query(path, "SELECT value, true_error FROM individuals WHERE true_error IS NOT NULL"))
    with closing(Match.resume(path, path, jobs=1)) as match:
        confirmed = match.results().confirmed
    assert match.search.evaluations == 60
    assert dict(zip(map(bytes, confirmed.genomes), confirmed.errors, strict=True)) == pytest.approx(saved, rel=1e-3)
