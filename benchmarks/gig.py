"""A set in which all goes wrong. Linux: scripts/isolated .venv/bin/python benchmarks/gig.py SOUND

Ardour is killed, two MIDI cables are pulled, the search is killed and the disk fills. The encore ends on a full disk.
"""

import itertools
import os
import random
import re
import shlex
import sys
import time
from argparse import ArgumentParser
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import mido
import numpy as np
from common import ECOTONE, heading, row, verdict
from gig_gear import TRACKS, Rig, filled, now, repeated, waited

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from ardour import midi_input, recorded
from rig import jack_server, until

STYLES = "pop 4", "bass 2", "arpeggio 1", "folk 4", "chorale 4"
CHORDS = "Am F C G", "Dm G C Am", "F G Em Am"
MORPH, ACROSS, SWING, SPARE = range(70, 74)  # knobs
PAD = 0x99, 36, 100
CONTROLS = {MORPH: "lane 1 morph", ACROSS: "lane 2 across", SWING: "swing", PAD: "lane 4 next"}
SOON = 10  # seconds in which to be told, or to recover
met = []


def check(name, value, most=0):
    met.append(value <= most)
    row(name, value, most, "met" if met[-1] else "MISSED")


def moves(sound, rng):
    """Words go by OSC, and the rest are controls."""
    for chords, target in zip(itertools.cycle(CHORDS), itertools.cycle(["", sound])):
        for _ in range(2):
            yield from (f"lane 1 select {rng.randrange(20)} {rng.randrange(20)}", "lane 1 next", "pin")
        yield from (MORPH, "lane 1 push bar", f"chords {chords}", PAD, f"lane 2 load {target}", ACROSS)
        yield from (f"tempo {rng.randrange(100, 140)}", "lane 4 vary 0.4", "lane 1 search 10", "lane 5 like", SWING)
        yield from (f"lane 4 compose {rng.choice(STYLES)}", "lane 1 recall 1", "lane 1 move up", "undo", "save")


class Gig(Rig):
    def __init__(self, program, sound):
        super().__init__(program)
        self.sound, self.pins = shlex.quote(str(sound)), {}
        self.moves = moves(self.sound, random.Random(0))

    def sound_check(self):
        self.open("--out", self.disk / "set")
        self.do("midi-in keys:out", "key A minor", f"chords {CHORDS[0]}")
        for lane, port in enumerate([*map(midi_input, TRACKS.values()), "synth:in", "synth:in", "volca:in"], 1):
            self.do(f"lane {lane} midi-out '{port}'", f"lane {lane} compose {STYLES[lane - 1]}")
        for lane, track in TRACKS.items():
            self.do(f"lane {lane} load {self.sound}", f"lane {lane} route ardour {track}", f"lane {lane} autopush on")
        for control, line in CONTROLS.items():
            self.learn(control, line)
        self.do("lane 3 loop 19 10", "lane 2 drift 2", "lane 5 drift 4")  # lane 3 is dense, so that any gap is a fault

    def learn(self, control, line):
        since = now()
        self.do(f"learn {line}")
        self.keys.device.send(PAD if control == PAD else (0xB0, control, 0))
        assert self.do.told("now does", since) < SOON

    def move(self, move):
        if move == "pin":
            self.do(f"lane 1 pin {(number := len(self.pins) % 128 + 1)}")
            self.pins[number] = self.chosen()
        elif isinstance(move, str):
            self.do(move)
        elif self.keys.device:
            for message in [PAD, (*PAD[:2], 0)] if move == PAD else [(0xB0, move, at) for at in range(0, 64, 2)]:
                self.keys.device.send(message)
                time.sleep(0.02)

    def perform(self, seconds):
        end = now() + seconds
        while now() < end:
            self.move(next(self.moves))
            time.sleep(1)

    # Mishaps. Each yields what a command may be refused for meanwhile.

    @contextmanager
    def crash(self):
        since = now()
        self.daw.device.kill()
        self.daw.unplug()
        yield "Ardour does not answer"
        check("Told that Ardour has gone, s", self.do.told("Ardour does not answer", since), SOON)
        self.daw.plug()
        check("Ardour is back: until it sounds, s", waited(lambda: recorded(1).any()), SOON)
        check("Until it has the patch of a lane that drifts, s", waited(lambda: self.pushed(2)), SOON)
        check("Until it has that of a lane with autopush, s", waited(lambda: self.pushed(1), SOON), SOON)

    @contextmanager
    def cables(self):
        """In the middle of a note and of a chord."""
        self.do("follow on")
        self.chord(60, 64, 67)
        until(lambda: self.volca.device.sounding)
        since = now()
        self.volca.unplug()
        self.keys.unplug()
        yield None
        told = max(self.do.told(f"{name}.* gone", since) for name in ("volca", "keys"))
        check("Told that both ports have gone, s", told, SOON)
        self.keys.plug()
        check("They are back: until a knob works, s", waited(lambda: self.obeys(SWING)), SOON)
        self.volca.plug()
        notes = len(self.volca.device.notes(4))
        check("Until the synth plays, s", waited(lambda: len(self.volca.device.notes(4)) > notes), SOON)
        check("Chords spoilt by keys that were down", int(self.chord(62, 65, 69) != ("Dm",)))
        self.do("follow off")

    @contextmanager
    def killing(self):
        self.do("lane 1 search 60")
        time.sleep(2)
        since = now()
        self.do.searcher().kill()
        check("Told that the search has ended, s", self.do.told("search process", since), SOON)
        tried = self.do.look()["lane/1/search"][0]
        check("Until it searches again, s", waited(lambda: self.do.state["lane/1/search"][0] > tried, 60), SOON)
        yield None

    @contextmanager
    def filling(self):
        with filled(self.disk):
            since = now()
            self.do(f"lane 3 load {self.sound}")
            self.move("pin")
            self.do("save")
            yield "space"
            check("Told that the disk is full, s", self.do.told("space", since), SOON)
            since = now()
        check("It is freed: until told that all is saved, s", self.do.told("saved again", since), SOON)

    def suffer(self, mishap, seconds):
        end = now() + seconds
        self.perform(0.4 * seconds)
        before = len(self.do.refusals)
        with mishap() as excuse:
            self.perform(0.2 * seconds)
        self.do.refusals[before:] = [text for text in self.do.refusals[before:] if not (excuse and excuse in text)]
        self.perform(end - now())

    @contextmanager
    def playing(self):
        self.synth.device.heard.clear()
        self.volca.device.heard.clear()
        with repeated(self.do.ping, 0.1):
            self.do("play")
            began = now()
            yield
            ended = now()
        onsets = [at for at, message in self.synth.device.heard if message[0] & 0xF0 == 0x90]
        check("Longest wait for a note on the port that stayed, s", np.diff([began, *onsets, ended]).max(), 1)
        check(f"Slowest of {len(self.do.waits):,} answers by OSC, s", max(self.do.waits), 1)
        check("Commands refused for no mishap", len(self.do.refusals))
        print(*self.do.refusals, sep="\n", end="", file=sys.stderr)

    def end(self):
        """Returns the state, once it is at rest."""
        self.do("stop", *(f"lane {lane} pause" for lane in (1, 2, 3)))
        before = None
        while before != (before := self.kept()):
            time.sleep(5)
        check("Notes left on", len(self.synth.device.sounding) + len(self.volca.device.sounding))
        check("Level left in Ardour", float(abs(recorded(1)).max()))
        check("Exit status", abs(self.do.quit()))
        return before

    def compare(self, take, run, state):
        tracks = mido.MidiFile(take).tracks
        written = Counter(bytes(message.bytes()) for track in tracks for message in track if message.type == "note_on")
        messages = self.synth.device.messages + self.volca.device.messages
        heard = Counter(message for message in messages if message[0] & 0xF0 == 0x90)
        check(f"Of {heard.total():,} notes heard, not in the take", (heard - written).total())
        unheard = sum(count for note, count in (written - heard).items() if note[0] in (0x92, 0x93))
        check("In the take, and lost to the port that stayed", unheard)
        self.open(run)
        changed = [name for name, value in self.kept().items() if value != state[name]]
        check(f"Reopened: maps and choices that differ {' '.join(changed)}".strip(), len(changed))
        recalled = {number: (self.do(f"recall {number}"), self.chosen())[1] for number in self.pins}
        check(f"Of {len(self.pins)} pins, those that differ", len(self.pins.items() - recalled.items()))

    def main_set(self, minutes):
        heading(f"A set of {minutes:g} minutes", "Measured", "At most", "Outcome")
        with self.playing():
            for mishap in self.crash, self.cables, self.killing, self.filling:
                self.suffer(mishap, 15 * minutes)
        state = self.end()
        (take,) = self.disk.glob("set/takes/*.mid")
        self.compare(take, self.disk / "set", state)
        check("Until a learnt knob works, s", waited(lambda: self.obeys(SWING)), SOON)

    def encore(self):
        heading("An encore that ends on a full disk", "Measured", "At most", "Outcome")
        with filled(self.disk):
            with self.playing():
                self.learn(SPARE, "swing")
                for move in "lane 2 load", "lane 1 move left", "pin", "lane 4 compose pop":
                    self.move(move)
                    time.sleep(4)
            state = self.end()
        said = self.do.log.read_text()
        (take,) = self.home.glob("ecotone-*/*.mid")
        run = next(self.home.glob("ecotone-*/run.ecotone"), self.disk / "set/run.ecotone")  # it may have pages to spare
        check("Of the set and the take, moved without saying where", sum(str(path) not in said for path in (take, run)))
        self.compare(take, run, state)
        lost = waited(lambda: self.obeys(SPARE), 3) > 3
        check("Knobs learnt meanwhile, and lost without a word", int(lost and not re.search("config", said)))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=lambda text: Path(text).resolve())
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--program", type=Path, help="an installed ecotone, in place of this checkout's")
    options = parser.parse_args()
    # With --sync, JACK would stand still for ten seconds when Ardour is killed. A long period spares a busy machine.
    with (
        jack_server(period=2048, sync=False),
        Gig([options.program] if options.program else ECOTONE, options.sound) as gig,
    ):
        gig.sound_check()
        gig.main_set(options.minutes)
        gig.encore()
    print("\nLoad over 1, 5 and 15 minutes: {:.1f}, {:.1f}, {:.1f}".format(*os.getloadavg()))
    verdict(met)
