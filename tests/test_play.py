"""`ecotone play` and the player's process, on a real JACK server, with real signals and a real Link peer."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import aclosing, contextmanager
from pathlib import Path

import mido
import pytest
from gear import ECOTONE, Gear, connect, sounding
from midi import played, saved, smf, tempo
from rig import jack_name, jack_server, need, running, until

from bridge.midi.messages import BEAT, Event, Loop, MidiSettings
from bridge.midi.player import Player
from tui.cli import main

SCALE = [60, 62, 64, 65, 67, 69, 71, 72]
DRONE = Loop("drone", 400 * BEAT, (Event(0, b"\x90\x24\x40", 400 * BEAT),))
TICKING = Loop("ticking", BEAT // 4, (Event(0, b"\x91\x3c\x40", BEAT // 4),))


@pytest.fixture
def synth(server, monkeypatch, tmp_path):
    """And scale.mid, of two bars at 480 bpm, and drone.mid, which holds a chord and the pedal for a minute."""
    monkeypatch.setenv("JACK_DEFAULT_SERVER", server)
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, smf(tempo(480) + played((24 * at, 24, key) for at, key in enumerate(SCALE))), "scale.mid")
    saved(tmp_path, smf([*played([(0, 2880, 48), (0, 2880, 55)]), (0, b"\xb0\x40\x7f")]), "drone.mid")
    with Gear("synth") as gear:
        yield gear


@contextmanager
def playing(words, **how):
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True} | how
    with running(*ECOTONE, "play", "--out", "takes", *words.split(), **how) as process:
        yield process


def take():
    (path,) = until(lambda: list(Path("takes").glob("*.mid")))
    return [message.bytes() for message in mido.MidiFile(path) if not message.is_meta]


def test_a_file_goes_round_on_the_port_that_is_named_and_is_kept_as_a_take(synth, capsys):
    assert main(["play", "scale.mid", "--midi-out", "SYNTH", "--repeat", "2", "--send-clock", "--out", "takes"]) == 0
    until(lambda: synth.messages[-1] == b"\xfc")
    assert (synth.notes(), synth.sounding) == (SCALE * 2, set())
    assert synth.messages[:2] == [b"\xfa", b"\xf8"]
    assert synth.messages[: synth.messages.index(b"\x90\x3e\x5a")].count(b"\xf8") == 25
    assert [list(message) for message in synth.messages if message[0] < 0xF0] == take()
    assert "synth:in is open" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "words"), [("dx7", "is not there"), ("syn", "could be any of")])
def test_no_other_port_is_used_in_place_of_the_one_named(synth, capsys, name, words):
    with Gear("syncussion"):
        assert main(["play", "scale.mid", "--midi-out", name, "--repeat", "1"]) == 1
    assert words in (error := capsys.readouterr().err)
    assert "synth:in" in error
    assert not synth.heard


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL", "terminal closed"])
def test_no_note_sticks_and_no_take_is_lost_however_it_ends(synth, ending):
    screen, terminal = os.openpty()
    with playing(
        "drone.mid --midi-out synth", preexec_fn=lambda: os.login_tty(terminal), start_new_session=False
    ) as front:
        os.close(terminal)
        until(lambda: len(synth.sounding) == 2)
        if ending == "terminal closed":
            os.close(screen)
        else:
            os.killpg(front.pid, getattr(signal, ending))
        assert front.wait(20) == (-9 if ending == "SIGKILL" else 0)
    until(lambda: not synth.sounding and b"\xb0\x40\x00" in synth.messages)
    assert (len(take()), sounding(take())) == (6, set())


def test_the_music_goes_on_from_the_virtual_port_while_the_front_is_frozen(synth):
    with playing("scale.mid") as front:
        assert "8 notes" in front.stdout.readline()
        connect("Ecotone:Ecotone", "synth:in")
        until(synth.notes)
        front.send_signal(signal.SIGSTOP)
        before = len(synth.notes())
        try:
            until(lambda: len(synth.notes()) > before + 8)
        finally:
            front.send_signal(signal.SIGCONT)


def test_midi_clock_gives_the_place_in_the_song_and_stop_releases(synth):
    with playing("scale.mid --midi-out synth --midi-in synth --sync midi") as front:
        synth.send_clock(240)
        assert "8 notes" in front.stdout.readline()
        time.sleep(0.2)
        assert not synth.heard
        synth.send([0xF2, 12, 0], [0xFB])
        until(lambda: len(synth.notes()) >= 7)
        synth.send([0xFC])
        until(lambda: not synth.sounding)
    assert synth.notes()[:7] == (SCALE * 2)[3:10]
    starts = [when for when, message in synth.heard if message[0] == 0x90]
    begun = [message for _, message in synth.sent].index(b"\xfb") + 1
    assert min(abs(start - beat) for start, (beat, _) in zip(starts, synth.sent[begun::24], strict=False)) < 0.03


PEER = """
import asyncio, sys, time, aalink
async def main():
    link = aalink.Link(400)
    link.quantum, link.start_stop_sync_enabled, link.enabled = 4, True, True
    print(flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        if line.strip():
            link.playing = line.strip() == "play"
        print(time.perf_counter(), link.beat, link.tempo, flush=True)
asyncio.run(main())
"""


def drive(test, **settings):
    async def run():
        notices = []
        async with aclosing(Player(Path("takes"), MidiSettings(**settings), 120, notices.append)) as player:
            await player.ready()
            await asyncio.to_thread(test, player, asyncio.get_running_loop().call_soon_threadsafe, notices)

    asyncio.run(run())


def test_link_gives_the_tempo_and_the_bar_line_and_keeps_its_own_tempo(synth):
    need()
    with running(sys.executable, "-c", PEER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def tell(line=""):
            print(line, file=peer.stdin, flush=True)
            return [float(word) for word in peer.stdout.readline().split()]

        def test(player, call, _):
            call(player.cue, {1: TICKING})
            until(lambda: player.status.clock == "Link, 1 peer" and round(player.status.timeline.bpm) == 400)
            assert not player.playing
            tell("play")
            until(lambda: synth.notes(1))
            now, beat, bpm = tell()
            assert (player.status.timeline.tick_at(now) / BEAT - beat + 2) % 4 == pytest.approx(2, abs=0.2)
            assert round(bpm) == 400
            tell("stop")
            until(lambda: not player.playing and not synth.sounding)

        peer.stdout.readline()
        time.sleep(0.6)  # of two sessions, Link keeps the one that is older by half a second
        drive(test, out="synth", sync="link")


def test_an_unplugged_port_is_reported_and_taken_up_again_and_its_namesake_is_not(synth):
    def test(player, call, notices):
        with Gear("volca") as first, Gear("volca") as namesake:
            call(player.cue, {1: Loop("", TICKING.ticks, TICKING.events, "volca:in")})
            call(player.play)
            until(lambda: first.notes(1))
            time.sleep(0.3)
            first.__exit__()
            until(lambda: any("volca:in has gone" in notice for notice in notices))
            with Gear("volca") as again:
                until(lambda: again.notes(1) and "MIDI output volca:in is back." in notices)
            assert not namesake.heard

    drive(test)


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGTERM", "exception"])
def test_a_player_that_dies_leaves_no_note_on_and_another_carries_on_in_time(tmp_path, monkeypatch, fault):
    monkeypatch.chdir(tmp_path)

    def test(player, call, _):
        call(player.cue, {1: DRONE, 2: TICKING})
        call(player.play)
        until(lambda: (0, 36) in synth.sounding and player.playing)
        timeline = player.status.timeline
        if fault == "exception":
            call(player._order, "no such order")
        else:
            player._child.process.send_signal(getattr(signal, fault))
        until(lambda: (0, 36) not in synth.sounding)
        before = len(synth.notes(1))
        until(lambda: len(synth.notes(1)) > before + 2)
        assert player.status.timeline == timeline

    with jack_server(period=1024, sync=False), Gear("synth") as synth:
        drive(test, out="synth")
        until(lambda: not synth.sounding)


def test_a_panic_releases_each_key_and_a_bank_arrives_whole(synth):
    bank = b"\xf0" + bytes(range(128)) * 32 + b"\0" * 6 + b"\xf7"

    async def run():
        async with aclosing(Player(Path("takes"), MidiSettings(out="synth"), 120, print)) as player:
            await player.send("", [b"\x95\x30\x40", bank])
            await player.panic()

    asyncio.run(run())
    until(lambda: b"\xbf\x78\x00" in synth.messages)
    assert synth.messages[:3] == [b"\x95\x30\x40", bank, b"\x85\x30\x00"]


def test_the_panic_command_needs_no_stage(synth, monkeypatch):
    monkeypatch.setattr("tui.panic.CABLE", 0)
    assert main(["panic", "--midi-out", "synth"]) == 0
    until(lambda: len({message for message in synth.messages if message[0] & 0xF0 == 0x80}) == 16 * 128)


def test_jack_may_start_late_and_restart(tmp_path, monkeypatch):
    need("jackd")
    monkeypatch.chdir(tmp_path)
    name = jack_name()

    def test(player, call, notices):
        call(player.cue, {1: TICKING})
        call(player.play)
        until(lambda: any("is not running" in notice for notice in notices))
        for _ in range(2):
            with jack_server(name, sync=False) as server, Gear("synth") as synth:
                until(lambda synth=synth: synth.notes(1))
                server.kill()
        assert any("Starting the player again." in notice for notice in notices)

    drive(test, out="synth", api="jack")
