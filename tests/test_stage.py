"""The stage with its real processes, a real JACK server, and a stand-in for Live."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import mido
import numpy as np
import pytest
import soundfile
from gear import ECOTONE, Gear, staged
from msgspec import to_builtins
from rig import jack_name, jack_server, running, until
from sounds import RATE, tone
from standins import Live, dexed
from standins.midi import Dexed
from standins.peer import free_port

from bridge import config, remote
from bridge.config import OscSettings
from bridge.daws.packets import bundled, decoded, encoded
from evo.errors import UserError
from evo.store import Run
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import INDEX, of_operators
from tui.cli import main

HERE = Path(__file__).parent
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


@pytest.fixture(scope="module")
def made(tmp_path_factory, server):
    """A set: in lane 1 a map of patches, two of them pinned, and a tune; in lane 2 a bass line. Each is one bar."""
    folder = tmp_path_factory.mktemp("made")
    soundfile.write(folder / "a tone.wav", tone(seconds=0.3), RATE)
    with staged(folder / "run.ecotone") as do:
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
def do(made, tmp_path, gear, live, port):
    settings = ON_GEAR | {("daws", "live"): to_builtins(live.connection(timeout=10))}
    with staged(tmp_path / "run.ecotone", made, settings, remote.bind(OscSettings(port=port))) as performer:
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


def settled(do):
    until(lambda: not do.value("lane/1/searching")[0], 60)


def test_lanes_play_on_their_channels_and_follow_keys_chords_and_mutes(do, gear, tmp_path):
    do("chords C F", "play")
    until(lambda: len(gear.notes(0)) > len(pitches(do, 1)) and len(gear.notes(1)) > len(pitches(do, 2)))
    assert [gear.notes(lane - 1)[: len(pitches(do, lane))] for lane in (1, 2)] == [pitches(do, 1), pitches(do, 2)]
    assert [pitch % 12 for pitch in pitches(do, 2)[:: len(pitches(do, 2)) // 2]] == [0, 5]

    assert do("key F# major") == "F# major: F# B"
    until(lambda: gear.notes(1)[-1] % 12 == 6)
    do("lane 2 mute")
    until(lambda: all(channel == 0 for channel, _ in gear.sounding))
    with pytest.raises(UserError, match="at most one a beat"):
        do("chords | C D E F G |")
    assert do.value("chords") == ("F# B",)
    do("stop")
    until(lambda: not gear.sounding)
    take = mido.MidiFile(do("save").split(" and ")[-1])
    assert [message.note for message in take.tracks[2] if message.type == "note_on"] == gear.notes(1)


def test_a_keyboard_gives_the_chord_and_a_phrase_to_vary(do, gear):
    do("follow on", "quantise beat", "play")
    gear.send([0x90, 52, 90], [0x90, 56, 90], [0x90, 59, 90])
    until(lambda: do.value("chords") == ("E",) and gear.notes(1) and gear.notes(1)[-1] % 12 == 4)
    gear.send([0x80, 52, 0], [0x90, 56, 0], [0x80, 59, 0])
    do("follow off", "stop")
    time.sleep(0.9)
    for pitch in 60, 64, 67, 72:
        gear.send([0x90, pitch, 90])
        time.sleep(0.125)
        gear.send([0x80, pitch, 0])
    assert "Varying 4 notes" in do("lane 3 keep pitches", "lane 3 capture")
    assert set(pitches(do, 3)) <= {60, 64, 67, 72}
    assert (do.stage.folder / "phrases/phrase.mid").exists()


def test_varying_keeps_what_is_locked_and_a_bass_line_still_follows_chords(do):
    do("lane 2", "chords C F")
    before = events(do, 2)
    do("keep rhythm", "vary 1")
    assert [event.tick for event in events(do, 2)] == [event.tick for event in before]
    do("keep pitches", "vary", "chords G")
    assert pitches(do, 2)[0] % 12 == 7
    with pytest.raises(UserError, match="everything is locked"):
        do("keep rhythm pitches", "vary")

    do("lane 1")
    tune, first_map = events(do, 1), do.stage.music.lane(1).loops
    do("like")
    assert (events(do, 1), do.stage.music.lane(1).loops != first_map) == (tune, True)
    do("dislike")
    assert events(do, 1) != tune
    assert len({do("loop 0 0"), do("loop 19 19")}) == 2


def test_locks_focus_and_breeding_steer_the_search_and_can_be_undone(do):
    first_map, chosen = do.value("lane/1/map"), patch(do)
    assert do("lock algorithm", "lock op1") == "22 parameters locked."
    do("search 0.2")
    settled(do)
    locked = [INDEX["ALGORITHM"], INDEX["OP1 F COARSE"], INDEX["OP1 OUTPUT LEVEL"]]
    assert len(elites(do)) > 20
    assert (elites(do).genomes[:, locked] == np.array(chosen)[locked]).all()

    do("unlock", "set 'op2 rate scaling' 5", "breed", "search 0.1")
    settled(do)
    assert (elites(do).genomes[:, INDEX["OP2 RATE SCALING"]] == 5).all()
    assert np.mean(elites(do).genomes[:, of_operators("F COARSE")] == np.array(chosen)[of_operators("F COARSE")]) > 0.4

    do(*["undo"] * 5)
    assert (do.value("lane/1/map"), do.value("lane/1/locks")) == (first_map, ())

    def share_of_visits(top):
        before = do.look(lambda stage: stage.sounds.shown(1).map.visits[0].copy())
        do(f"focus 0 {14 * top} 19 {14 * top + 5}", "search 0.3")
        settled(do)
        visits = (do.look(lambda stage: stage.sounds.shown(1).map.visits[0]) - before).reshape(20, 20)
        return visits[10:].sum() / visits.sum()

    assert share_of_visits(top=True) > 0.6 > 0.4 > share_of_visits(top=False)


def test_the_music_and_the_search_go_on_when_the_search_process_is_killed(do, gear):
    before = do.value("lane/1/search")[0]
    do("play", "search 60")
    until(lambda: do.value("lane/1/search")[0] > before)
    do.stage.searcher._child.process.kill()
    do.told("Starting it again")
    before, notes = do.value("lane/1/search")[0], len(gear.notes())
    until(lambda: do.value("lane/1/search")[0] > before and len(gear.notes()) > notes)
    do("pause")
    assert do.value("lane/1/searching") == (0,)


def test_a_push_reads_back_and_is_undone_and_so_is_a_whole_morph(do, live):
    device = live.tracks[1].devices[0]
    at_first = device.voice
    assert "route live Lead Dexed" in do("devices live")
    assert do("route live lead", "push") == "145 of 145 set."
    assert device.voice == (best := patch(do))

    low, high = (list(pin.patch.values) for pin in do.stage.music.pins.values())
    for share, near in (0, low), (0.49, low), (0.5, high), (1, high):
        do(f"morph {share}")
        until(lambda: device.voice == patch(do))
        assert device.voice[INDEX["ALGORITHM"]] == near[INDEX["ALGORITHM"]]
        level = INDEX["OP2 OUTPUT LEVEL"]
        assert abs(device.voice[level] - (low[level] + share * (high[level] - low[level]))) <= 0.5
    do("undo")
    assert device.voice == patch(do) == best
    do("undo")
    assert device.voice == at_first

    do("autopush on", "select 0 0")
    until(lambda: device.voice == low)
    assert do("play", "recall 2") == "145 of 145 set."
    assert device.voice == high


def test_a_push_waits_for_the_bar_and_undo_calls_it_off(do, live):
    device = live.tracks[1].devices[0]
    at_first = device.voice
    do("route live lead", "tempo 20", "play")
    until(lambda: do.value("position")[0])
    waiting = do.look(lambda stage: stage.do(["push", "bar"]))
    until(lambda: do.stage.work.busy(("push", 1)))
    assert do("undo") == "Undid push in lane 1."
    until(waiting.done)
    assert device.voice == at_first


def test_undo_does_not_wait_for_a_slow_daw_and_can_try_a_push_again(do, live):
    device = live.tracks[1].devices[0]
    at_first = device.voice
    do("route live lead", "push", "select 0 0")
    live.stalled = True
    waiting = do.look(lambda stage: stage.do(["push"]))
    until(lambda: live.queue)
    assert do("chords Am F", "undo") == "Undid chords."
    live.stalled = False
    until(waiting.done)
    do("undo", "undo")
    live.tracks[1].name = "Moved"
    assert "tries it once more" in do("undo")
    live.tracks[1].name = "Lead"
    do("undo")
    assert device.voice == at_first


def test_a_file_whose_name_is_not_utf_8_does_not_stop_the_set_being_saved(do, made, tmp_path):
    path = shutil.copy(made.with_name("a tone.wav"), tmp_path / os.fsdecode(b"fl\xfbte.wav"))
    do(f"load {path}", "pause", "save")
    assert json.loads(do.wait(do.stage.archive._on_thread(do.stage.archive._run.state)))["music"]["lanes"]["1"][
        "source"
    ] == str(path)


def test_a_later_choice_outlasts_a_map_that_was_still_growing(do):
    varying = do.look(lambda stage: stage.do(["vary"]))
    chosen = do("loop 0 0")
    until(varying.done, 60)
    assert do.stage.music.lane(1).melody.name == chosen


def test_a_lane_drifts_to_neighbours_and_one_undo_brings_it_back(do):
    before, cells = patch(do), set()
    do("drift 1", "play")
    until(lambda: cells.add(do.value("lane/1/cell") + do.value("lane/1/loop-cell")) or len(cells) > 3)
    do("drift 0", "undo")
    assert patch(do) == before


def test_serve_ends_on_a_signal_in_the_middle_of_a_script(tmp_path, gear, port):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*ECOTONE, "serve", "--out", tmp_path, "--osc-port", port, "--midi-out", "gear", **pipes) as serve:
        print("help load\ncompose bass\nplay", file=serve.stdin, flush=True)
        assert any("Match a recording" in line for line in serve.stdout)
        serve.terminate()
        assert serve.wait(20) == 0
    assert not gear.notes()


def test_what_live_cannot_expose_is_said_and_the_search_can_keep_to_the_rest(do, live):
    device = live.tracks[0].devices[0]
    assert "not exposed" in (report := do("route live bass", "push"))
    assert "'fit'" in report
    device["OP1 F COARSE"].value = 7 / 31
    assert "128 exposed" in do("fit")
    (base,) = sysex.read(do.stage.folder / "base-1.syx").voices
    assert base.patch[:128].tolist() == device.voice[:128] == patch(do)[:128]
    until(lambda: len(elites(do)) > 20)
    assert (elites(do).genomes[:, 128:] == base.patch[128:]).all()

    do("clip")
    assert [note[0] for note in live.tracks[0].clips[0].notes] == pitches(do, 1)


def test_voices_go_by_sysex_through_jack_and_two_dexed_lanes_are_warned_of(do, gear):
    assert do("route dexed gear", "push") == "145 of 145 sent."
    until(lambda: gear.messages)
    do("play", "select 0 0")
    until(gear.notes)
    do("push")
    until(lambda: len([message for message in gear.messages if message[0] == 0xF0]) > 5)
    dump, *changes = [message for message in gear.messages if message[0] == 0xF0]
    assert (len(dump), {len(change) for change in changes}) == (163, {7})
    synth = Dexed()
    synth.take(dump)
    assert synth.name.startswith("a ton")
    do("lane 2 route dexed gear")
    do.told("each other's patches")


def test_learnt_controls_reach_commands_and_are_kept(do, gear):
    for line, control in ("tempo", [0xB0, 74, 5]), ("lane 2 mute", [0x99, 36, 90]), ("recall 1", [0xC0, 3]):
        do(f"learn {line}")
        gear.send(control)
        do.told(f"now does '{line}'")
    gear.send([0xB0, 74, 40], [0x89, 36, 0], [0x99, 36, 90], [0x89, 36, 0], [0xC0, 3])
    until(lambda: do.value("undo") == ("recall 1 in lane 1",))
    assert (do.value("tempo"), do.value("lane/2/mute")) == ((100,), (1,))
    with pytest.raises(UserError, match="nothing has been played"):
        do("capture")
    with pytest.raises(UserError, match="needs Y"):
        do("learn select")
    do("forget tempo", "save")
    saved = config.read(do.stage.config_path)
    assert (saved.controls, saved.midi.out) == ({"note 10 36": "lane 2 mute", "program 1 3": "recall 1"}, "")


class Surface:
    """An OSC controller."""

    def __init__(self, port):
        self.socket, self.heard = socket.socket(type=socket.SOCK_DGRAM), {}
        self.socket.connect(("127.0.0.1", port))
        self.socket.setblocking(False)
        self.close = self.socket.close

    def send(self, address, *values):
        self.socket.send(encoded(f"/ecotone/{address}", *values))

    def shows(self, address, *values):
        def arrived():
            try:
                while True:
                    self.heard |= dict(decoded(self.socket.recv(8192)))
            except BlockingIOError:
                return self.heard.get(f"/ecotone/{address}", ())[: len(values)] == values

        return until(arrived)


def test_osc_reaches_commands_and_subscribers_get_the_state(do, port):
    with closing(Surface(port)) as surface:
        surface.send("subscribe")
        surface.shows("state/tempo", 480)
        surface.shows("state/lane/1/target", "a tone")
        surface.send("lane/2/mute", 1.0)
        surface.shows("state/lane/2/mute", 1)
        assert len(surface.heard["/ecotone/state/lane/1/map"]) == 400
        for level in 1.0, 0.0:  # a button
            surface.send("pin/7", level)
            surface.send("undo", 0.0)
            surface.send("press/pin", level)
        surface.send("chords", "Dm", "G7")
        surface.shows("state/chords", "Dm G7")
        assert do.value("pins") == (1, 2, 3, 7)
        surface.send("export", "/tmp/elsewhere")
        surface.shows("error", "/ecotone/export")
    subprocess.run(["oscsend", "127.0.0.1", str(port), "/ecotone/tempo", "f", "133.5"], check=True)
    until(lambda: do.value("tempo") == (133.5,))


def test_junk_and_floods_do_not_stop_the_music_and_a_stop_gets_through(do, port, gear):
    rng, good = np.random.default_rng(0), encoded("/ecotone/morph", 0.5)
    bundle = next(bundled([good]))
    junk = [
        b"",
        b"/",
        bundle[:16] + b"\xff\xff\xff\xfc",
        bundle[:16] * 400,
        b"/ecotone/\xff\0\0\0,\0\0\0",
        b"/" * 60000,
    ]
    junk += [encoded("/ecotone/tempo", float("nan")), encoded("/ecotone"), encoded("/ecotone/subscribe", "x")]
    junk += [good[:cut] + rng.bytes(8) for cut in range(len(good))]
    do("play")
    with closing(Surface(port)) as surface:
        for count in range(3000):
            surface.socket.send(junk[count % len(junk)])
            surface.send(["export", "key", "next"][count % 3], *["CDEFGAB"[count % 7]] * (count % 3 == 1))
            time.sleep(0.001 * (count % 10 == 0))
        notes = len(gear.notes())
        until(lambda: len(gear.notes()) > notes + 2)
        surface.send("panic")
        until(lambda: not gear.sounding and not do.value("playing")[0])
    assert len(list(do.stage.folder.glob("export*"))) <= 90
    assert not [notice for notice in do.notices if "fault" in notice]


def test_pins_export_and_a_full_disk_only_delays_saving(do, monkeypatch):
    folder = Path(do("export").removeprefix("Wrote "))
    voices = sysex.read(folder / "pins.syx").voices[:2]
    assert [tuple(voice.patch) for voice in voices] == [pin.patch.values for pin in do.stage.music.pins.values()]
    assert [message.note for message in mido.MidiFile(folder / "lane-2.mid") if message.type == "note_on"] == pitches(
        do, 2
    )

    def limit(pages):
        do.stage.archive.put(lambda run: run._database.execute(f"PRAGMA max_page_count = {pages}"))

    limit(1)
    do("lane 3 compose folk 1")
    do.told("Changes are kept until")
    do.stage.archive._writes.appendleft(lambda run: run._database.execute("PRAGMA max_page_count = 1000000"))
    do.told("All is saved again")


def test_a_set_reopens_as_it_was_left_when_serve_is_killed(made, tmp_path, gear, port, capsys):
    run = shutil.copy(made, tmp_path)
    options = ["--osc-port", str(port), "--config", str(tmp_path / "config.toml")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(*ECOTONE, "serve", tmp_path, "--midi-out", "gear", *options, **pipes) as serve:
        print("# a script\nchords Dm G\nlane 2 next\nselect 3 3\nplay", file=serve.stdin, flush=True)
        until(gear.notes)
        assert main(["serve", str(tmp_path), *options]) == 1
        assert "another Ecotone" in capsys.readouterr().err
        assert [main(["send", *options, *words]) for words in (["recall", "9"], ["save"], ["status"])] == [1, 0, 0]
        status = capsys.readouterr().out.splitlines()[1:]
        serve.kill()
    until(lambda: not gear.sounding and not list(tmp_path.glob("takes/*.journal")))
    assert mido.MidiFile(next(tmp_path.glob("takes/*.mid"))).length > 0
    with staged(Path(run), Path(run)) as do:
        again = do("status").splitlines()
        assert "over Dm G" in again[0]
        assert again[1:] == status[1:]
        assert do.value("lane/1/cell") != (-1, -1)


@pytest.mark.parametrize("name", ["format-1", "format-1-melody", "format-2"])
def test_runs_of_every_format_open_as_sets(name, tmp_path, gear):
    source = Path(shutil.copy(HERE / f"{name}.ecotone", tmp_path))
    with staged(tmp_path / "copy" / "run.ecotone", source) as do:
        if name == "format-2":
            assert do("status").splitlines()[:4] == [
                "Stopped: 4/4 at 120 bpm (internal), in C major over Am F",
                "> Lane 1: patch blip 5,6; 37 cells, best error 0.263; loop bass 9,11",
                "  Lane 2: muted",
                "Pins: 1 (lane 1), 2 (lane 1)",
            ]
        assert "Pin" in do("pin")
        assert list(Path(do("export").removeprefix("Wrote ")).glob("lane-1.*"))
    assert source.read_bytes() == (HERE / f"{name}.ecotone").read_bytes()
    with closing(Run(tmp_path / "copy" / "run.ecotone")) as run, closing(sqlite3.connect(source)) as original:
        assert (run.format, bool(json.loads(run.state())["music"]["pins"])) == (2, True)
        assert run.kinds() == dict(original.execute("SELECT id, kind FROM searches"))


@pytest.mark.usefixtures("no_sound_card")
def test_the_doctor_names_what_is_wrong_and_how_to_mend_it(gear, live, tmp_path, port, capsys):
    dead = {"kind": "live", "port": free_port(), "reply_port": free_port(), "timeout": 0.1}
    settings = {("daws", name): dead | {"kind": name} for name in ("reaper", "ardour", "bitwig")}
    settings |= {("daws", "live"): live.connection(), ("lanes", "1", "patches"): {"daw": "live", "track": "Lead"}}
    config.save(path := tmp_path / "config.toml", settings | {("osc", "port"): port})
    assert main(["doctor", "--config", os.fspath(path), "--midi-out", "gear"]) == 0
    assert "Lane 1: Live 12.1 answers" in capsys.readouterr().out

    config.save(path, {("lanes", "2", "patches"): {"daw": "reaper"}, ("lanes", "2", "midi_out"): "volca"})
    assert main(["doctor", "--config", os.fspath(path)]) == 1
    port_line, daw_line = [line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM")]
    assert "volca is not there" in port_line
    assert "Start REAPER" in daw_line
