"""map.html, in Chromium."""

import base64
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from plugins import real
from rig import need, until
from selenium import webdriver
from selenium.webdriver import Keys
from sounds import RATE, loudness_error, tone

from evo import api
from evo.page import writing
from evo.synths.dx7 import reference, sysex
from evo.synths.dx7.voice import PARAMETERS
from evo.synths.hosted import pool, profile
from evo.synths.synth import Note, named

NAME = "<img src=x onerror=alert(1)> <!--<script> $js &amp; 音"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evo.sound.export.draw_map", lambda *_: None)
    soundfile.write(f"{NAME}.wav", tone(220, seconds=0.4), RATE)


@pytest.fixture
def browser(tmp_path):
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--no-sandbox", "--mute-audio", "--window-size=1200,900"):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path / "downloads")})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser


def heard(browser, count):
    """The next sounds that the page plays to their ends."""
    until(lambda: browser.execute_script("return ended.length") >= count, 60)
    for source in browser.execute_script("return ended.splice(0)"):
        audio, rate = soundfile.read(io.BytesIO(base64.b64decode(source.partition(",")[2])), dtype="float32")
        yield np.pad(soxr.resample(audio, rate, RATE), (0, RATE))[: round(0.39 * RATE)]


def downloaded(browser, link):
    (element := browser.find_element("id", link)).click()
    until(lambda: (path := Path("downloads", element.get_attribute("download"))).exists() and path.stat().st_size, 60)
    return Path("downloads", element.get_attribute("download"))


def test_a_collaborator_hears_compares_and_downloads(browser):
    found = api.match(f"{NAME}.wav", out="out", evaluations=400, seed=1).result
    browser.get(Path(shutil.copy("out/map.html", "mailed.html")).resolve().as_uri())
    assert (browser.find_element("tag name", "h1").text, browser.title) == (NAME, f"{NAME} - Ecotone")
    browser.execute_script("ended = []; player.addEventListener('ended', () => ended.push(player.src), true)")
    cells = browser.find_elements("css selector", "#map button")
    assert len(cells) == len({tuple(step // 2 for step in elite["cell"]) for elite in found["elites"]}) > 10
    assert cells[0].text == f"★\n{found['error']:.2f}"

    cells[5].click()
    (sound,) = heard(browser, 1)
    (voice,) = sysex.read(downloaded(browser, "download")).voices
    (elite,) = [elite for elite in found["elites"] if elite["parameters"] == named(PARAMETERS, voice.patch)]
    label = browser.find_element("id", "chosen")
    assert label.text == "Cell {},{}: error {:.3f}".format(*elite["cell"], elite["error"])
    note = Note(found["note"], found["velocity"], found["hold_seconds"])
    assert loudness_error(next(reference.render(voice.patch[None], note, RATE, len(sound))), sound) < 0.1

    browser.find_element("id", "compare").click()
    target, again = heard(browser, 2)
    assert loudness_error(tone(220, seconds=0.39), target) < 0.1
    assert np.array_equal(again, sound)
    min(cells, key=lambda cell: cell.rect["x"]).click()
    before = browser.switch_to.active_element.rect["x"]
    browser.switch_to.active_element.send_keys(Keys.RIGHT)
    assert browser.find_element("css selector", "[aria-pressed=true]").rect["x"] > before
    assert downloaded(browser, "bank").read_bytes() == Path("out/bank.syx").read_bytes()
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_a_plug_ins_presets_are_offered_while_there_is_room(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(writing, "PRESET_BYTES", 3000)
    synth = real("MDA JX10", "LV2")
    knobs = dict.fromkeys(["VCF Freq", "Noise"], "search")
    profile.write(profile.path_of(synth), synth, profile.Profile(pace=0.01, parameters=knobs), {})
    found = api.match(f"{NAME}.wav", synth=synth.uri, evaluations=20, seed=1, jobs=1)
    pool.release()
    text = (found.folder / "map.html").read_text("utf-8").partition('type="application/json">')[2]
    best, *_, worst = (base64.b64decode(each["file"]["data"]) for each in json.loads(text.split("<")[0])["voices"])
    assert {Path(name).suffix for name in zipfile.ZipFile(io.BytesIO(best)).namelist()} == {".lv2", ".ttl"}
    assert json.loads(worst)["parameters"] in [elite["parameters"] for elite in found.result["elites"]]
