"""The app, driven by keys with Textual's pilot, and once in a real terminal with its audio recorded."""

import asyncio
import os
import shlex
import shutil
import subprocess
import time
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import mido
import numpy as np
import pytest
import soundfile
from gear import ECOTONE, Gear, connect
from msgspec import to_builtins
from plugins import unruly
from rig import QUIET, jack_name, jack_server, need, running, until
from sounds import RATE, tone
from standins import Live, dexed
from standins.peer import free_port
from textual import events

from bridge import config, sets
from bridge.searcher import Searcher
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import DEFAULTS, INDEX, Voice
from tui.app.app import Ecotone
from tui.app.files import dropped
from tui.app.lettering import lettered
from tui.app.map import MapView
from tui.app.operators import layout
from tui.app.page import PAGES
from tui.app.venue import Venue

HERE = Path(__file__).parent
SIZES = (80, 24), (200, 60)


@pytest.fixture(autouse=True)
def _bare(no_sound_card, monkeypatch, tmp_path):
    """No DAW, no MIDI and no audio, unless a test starts JACK."""
    jack_name()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("evo.sound.settings.DEFAULT_SECONDS", 1)  # or searches would take the cores from other tests
    shutil.copy(HERE / "format-2.ecotone", "old.ecotone")


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.press = app, pilot, pilot.press

    stage = property(lambda self: self.app.stage)
    lane = property(lambda self: self.stage.music.lane(self.stage.desk.lane))
    errors = property(lambda self: [notice.message for notice in self.app._notifications if notice.severity == "error"])

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain at:\n{self.screen}\n{self.errors}"
            await asyncio.sleep(0.02)

    async def sees(self, *words):
        await self.until(lambda: all(word in self.screen for word in words))

    async def answers(self, keys, question, typed=""):
        await self.press(*keys.split())
        await self.sees(question)
        await self.press(*typed, "enter")

    def drops(self, text):
        self.app.post_message(events.Paste(text))


def using(source="old.ecotone", size=SIZES[0], **settings):
    """Runs the coroutine that it decorates, at once, as the user of an app."""

    @asynccontextmanager
    async def opened():
        place = sets.place(source and Path(source), None, Path("sets"))
        wiring = config.changed(
            config.Config(), {("osc", "port"): free_port()} | {(key,): each for key, each in settings.items()}
        )
        async with aclosing(Searcher()) as searcher:
            app = Ecotone(Venue(wiring, Path("config.toml"), searcher), place)
            async with app.run_test(size=size) as pilot:
                user = User(app, pilot)
                await user.until(lambda: app.stage)
                yield user
        assert not [line for _, line in app.lines if "has a fault" in line]

    async def use(test):
        async with opened() as user:
            await test(user)

    return lambda test: asyncio.run(use(test))


def assert_snapshot(name, text):
    path = HERE / "snapshots" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text + "\n", "utf-8")
    assert text + "\n" == path.read_text("utf-8"), "if the change is meant, run with UPDATE_SNAPSHOTS=1"


def test_every_screen_at_both_sizes(monkeypatch):
    """With no colour, so that the text is all there is to see. Spectrograms and logs vary, so they are kept out."""
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("bridge.pictures.Pictures._wanted", lambda *_: False)
    monkeypatch.setattr("tui.app.monitor._links", lambda *_: [])

    @using()
    async def _(user):
        await user.until(lambda: len(user.app.lines) == 2)
        user.app.lines.clear()
        user.app.say("", keep=False)
        for size in SIZES:
            await user.pilot.resize_terminal(*size)
            for name, key in [*PAGES.items(), ("help", "?")]:
                await user.press(key)
                await user.pilot.pause(0.1)
                assert_snapshot("{}-{}x{}".format(name, *size), user.screen)
            await user.press("escape")
        for size in (20, 5), (61, 17), (130, 44), (1, 1):
            await user.pilot.resize_terminal(*size)
            await user.press(*PAGES.values())


def test_with_nothing_at_all_it_matches_the_demo_and_has_a_melody_to_play():
    @using(None)
    async def _(user):
        await user.sees("Lane 1 demo", "error 0.", "◎", "▀")
        await user.until(lambda: user.lane.melody)
        await user.press("space", "m")
        await user.sees("▶ ", "style pop")
        await user.press("q")
        await user.sees("The music is playing")
        await user.press("!", "n")
        await user.until(lambda: not user.stage.player.playing)
        assert sum("no audio device" in line for _, line in user.app.lines) == 1
        assert sets.recent() == [user.stage.archive.path.resolve()]


def test_the_map_is_played_edited_pinned_and_found_as_it_was_left():
    left = {}

    @using()
    async def _(user):
        heard = []
        user.stage.hearing.speaker.audition = lambda patch, *_: heard.append(patch)
        start = user.stage.patches.cell(1)
        await user.press("right")
        await user.until(lambda: user.stage.patches.cell(1)[0] > start[0] and heard == [user.lane.patch.values])
        across, up = user.stage.sounds.shown(1).map.cell_of(user.stage.sounds.shown(1).elites().descriptors[-1])
        await user.pilot.click(MapView, offset=(2 + 2 * across, 19 - up))
        await user.sees(f"blip {across},{up}")

        await user.answers("e enter", "1 to 32", "7")
        await user.until(lambda: heard[-1][INDEX["ALGORITHM"]] == 6)
        await user.press("left", "l")
        await user.until(lambda: user.lane.locks == {"ALGORITHM": 5})
        await user.press("right")
        await user.until(lambda: user.errors == ["ALGORITHM is locked at 6. Unlock it first."])

        await user.answers("escape x", "Across, and up", "short sharp")
        await user.sees("short", "long", "★")
        await user.press("f", "g", "k", "1", "comma", "p", "d")
        await user.sees("DRIFT 1", "MORPH")
        await user.until(lambda: "compiling" not in user.screen)
        left["state"], left["screen"] = user.stage.state, user.screen.split("\n")[:16]

    @using()
    async def _(user):
        await user.until(lambda: user.screen.split("\n")[:16] == left["screen"])
        assert user.stage.state == left["state"]
        assert (len(user.stage.music.pins), bool(user.lane.focus)) == (3, True)


def test_files_are_dropped_browsed_and_trimmed_and_their_names_stay_text():
    name = "[bold]it's \x1b[31m two["
    soundfile.write(f"{name}.wav", np.concatenate([tone(seconds=0.4), tone(440, 0.4)]), RATE)
    Path("notes.wav").write_text("not a sound")
    Path("bank.syx").write_bytes(sysex.bank([Voice("FIRST", DEFAULTS), Voice("[red]BELL", DEFAULTS)]))

    @using(size=SIZES[1])
    async def _(user):
        Path("junk.ecotone").write_text("not a set")
        stage = user.stage
        user.drops("junk.ecotone")
        await user.until(lambda: any("is damaged" in error for error in user.errors))
        assert user.stage is stage
        user.drops("notes.wav")
        await user.until(lambda: any("is not audio" in error for error in user.errors))
        user.drops(shlex.quote(f"{name}.wav"))
        await user.sees("Lane 1 [bold]it's ?[31m two[", "C4")
        await user.press("c")
        await user.sees("From 0.00 s")
        await user.press(*["shift+right"] * 13, "z", "space", "enter")
        await user.sees("A4")

        await user.answers("v", "bank.syx", "./ba")
        await user.sees("FIRST")
        await user.press(*"bell", "enter")
        await user.sees("B [red]BELL")

        await user.answers("ctrl+o", "Open a set", "new one")
        await user.sees("Lane 1 demo")
        await user.answers("ctrl+o", "Open a set", f"{Path.cwd().name} ({Path.cwd().parent})")
        await user.sees("B [red]BELL")


@pytest.mark.parametrize(
    "spelling", ["{}/a b.wav", "'{}/a b.wav' ", '"{}/a b.wav"', "{}/a\\ b.wav /b", "~/a b.wav\n", "file://{}/a%20b.wav"]
)
def test_a_dropped_path_is_found_however_the_terminal_spells_it(spelling, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a b.wav").touch()
    assert (dropped(spelling.format(tmp_path)), dropped("'no such\0")) == (tmp_path / "a b.wav", None)


def test_melodies_are_changed_while_they_play():
    @using()
    async def _(user):
        for key in "t", "2", "0", "enter":  # in one burst
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.sees(" 20 bpm")
        assert not user.stage.history
        await user.press("m", "space")
        await user.sees("▶ 1.")
        await user.answers("h", "chords [CHORDS]", "Dm")
        await user.sees("chords Dm", "queued")
        await user.answers("y", "key KEY", "h")
        await user.until(lambda: "is not a key" in "".join(user.errors))
        await user.answers("e", "keep [WHAT]", "pitches")
        await user.answers("c", "Compose in", "arp")
        await user.sees("style arpeggio", "keep pitches")
        await user.press("l")
        await user.sees("liked 1", "grown again")
        await user.answers("colon", "Command", "export")
        await user.sees("Wrote")
        assert {path.suffix for path in Path("export").iterdir()} == {".syx", ".wav", ".json", ".mid"}
        await user.press("ctrl+p", *"clear")
        await user.sees("fall silent")
        await user.press("enter")
        await user.sees("No loop")
        await user.press("t", "!")
        await user.until(lambda: not user.stage.player.playing)


def test_connections_and_controls_are_set_up_from_lists_and_their_traffic_is_shown():
    with jack_server(), Gear("keys") as keys, Live({"Lead [1]": [dexed()]}) as live:

        @using(daws={"live": to_builtins(live.connection(timeout=10))}, size=SIZES[1])
        async def _(user):
            await user.answers("o r", "patches go to", "live")
            await user.sees("Lead [1]")
            await user.press("enter")
            await user.sees("✓ Lane 1 to live 'Lead [1]' Dexed", "OSC out", "OSC in")
            await user.answers("e", "keys:out", "keys")
            await user.sees("✓ MIDI input keys:out")
            await user.answers("l", "The control will", "push send the patch")
            await user.answers("", "Leave out a last number")
            await user.sees("Move a control")
            keys.send([0x99, 36, 100], [0x89, 36, 0], [0x99, 36, 100])
            await user.sees("note 10 36 push", "145 of 145 set")
            assert live.tracks[0].devices[0].voice == list(user.lane.patch.values)

            await user.press("s", "r")
            await user.sees("● REC")
            await asyncio.sleep(0.2)
            await user.press("r")
            await user.until(lambda: "is silent" in "".join(user.errors))
            assert soundfile.info("recordings/recording.wav").frames

    assert config.read(Path("config.toml")).controls == {"note 10 36": "push"}


def test_a_synth_is_chosen_from_a_list_and_a_strangers_plug_in_is_asked_about(monkeypatch, tmp_path):
    shutil.copy(HERE / "format-3.ecotone", "theirs.ecotone")
    shutil.copytree(unruly().path, "vst3/Gone.vst3")
    next(Path("vst3").rglob("*.so")).rename(next(Path("vst3").rglob("*-linux")) / "Gone.so")
    monkeypatch.setenv("VST3_PATH", str(tmp_path / "vst3"))
    monkeypatch.setenv("UNRULY_LOADED", str(loaded := tmp_path / "loaded"))

    @using("theirs.ecotone")
    async def _(user):
        await user.sees("have not used here", "Gone (VST3")
        await user.press("n", "right_square_bracket", "right")
        await user.sees("Gone, error", "Tone")
        assert not loaded.exists()
        await user.answers("y", "Match with", "analog")
        await user.sees("analog, error", "Osc1 Shape")
        await user.press("g", "e", "enter")
        await user.sees("0 to 1000")
        await user.press("ctrl+u", *"500", "enter", "right")
        await user.until(lambda: user.lane.patch and user.lane.patch.values[0] == 510)
        assert not user.errors


def test_each_algorithm_is_drawn_with_every_operator_in_a_place_of_its_own():
    for algorithm in range(32):
        assert len(set(layout(algorithm)[0].values())) == 7
    assert [row for operator, (row, depth) in layout(31)[0].items() if depth == 1] == list(range(6))
    assert lettered("é").tolist() == lettered("E").tolist() != lettered("?").tolist()


def test_in_a_real_terminal_keys_are_heard_through_jack_and_closing_it_loses_nothing(tmp_path):
    need("tmux", "jack_rec")
    tmux = ["tmux", "-u", "-S", tmp_path / "tmux", "-f", os.devnull]

    def screen():
        return subprocess.run([*tmux, "capture-pane", "-p"], capture_output=True, text=True, check=True).stdout

    def recorded(*keys):
        with running("jack_rec", "-f", "heard.wav", "-d", 2, "PortAudio:out_0", **QUIET) as recorder:
            time.sleep(0.5)
            subprocess.run([*tmux, "send-keys", *keys], check=True)
            recorder.wait(30)
        return soundfile.read("heard.wav")[0]

    with jack_server(period=1024), Gear("synth") as synth:
        line = shlex.join([*ECOTONE, "live", "old.ecotone", "--osc-port", str(free_port()), "--config", "config.toml"])
        subprocess.run([*tmux, "new-session", "-d", "-x", "80", "-y", "24", f"exec {line}"], check=True)
        pid = subprocess.check_output([*tmux, "display-message", "-p", "#{pane_pid}"], text=True).strip()
        try:
            until(lambda: "◎" in screen(), 90)
            assert all(word in screen() for word in ("Lane 1 blip", "pure", "noisy", "Panic"))
            audition = recorded("Right")
            assert not audition[:2000].any()
            assert 0.02 < np.abs(audition).max() <= 1

            connect("Ecotone:Ecotone", "synth:in")
            melody = recorded("Space")
            assert np.abs(melody[-RATE:]).max() > 0.02
            until(lambda: synth.sounding)
        finally:
            subprocess.run([*tmux, "kill-server"], check=True)
        until(lambda: not synth.sounding and list(Path("takes").glob("*.mid")))
        until(lambda: not Path(f"/proc/{pid}/cwd").exists())
    played = mido.MidiFile(next(Path("takes").glob("*.mid")))
    assert [message.note for message in played if message.type == "note_on"] == synth.notes()
