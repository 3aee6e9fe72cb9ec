"""The player's process: one thread that does all that has a deadline, and releases every note however it ends."""

import faulthandler
import gc
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from statistics import median
from threading import Thread
from typing import Any

from bridge.child import parent
from bridge.midi.clock import Clock, LinkClock
from bridge.midi.follower import MidiClock
from bridge.midi.messages import SYSEX, TIMING, Loop, MidiSettings, Status, Timeline, bar_ticks
from bridge.midi.patchbay import Patchbay
from bridge.midi.sequencer import CLOCK_LANE, Sequencer
from bridge.midi.system import ServerGoneError
from bridge.midi.take import SAVE_EVERY, Take
from bridge.priority import hurry
from evo.errors import UserError

CLOCKS: dict[str, type[Clock]] = {"internal": Clock, "midi": MidiClock, "link": LinkClock}
HEARTBEAT = 0.25  # seconds between reports, and between looks at the ports
LISTENING = 0.005  # between looks at the inputs
RESTING = 0.05  # the same, while nothing plays and nothing has come in for a while
SPIN = 0.0003  # a sleep can overrun by this much, so the end of each wait is spent awake
ROOM = 0.004  # that housekeeping needs before the next deadline
HEAD_START = 0.02
CLOSING = 4  # seconds, after which the process ends regardless: libjack can hang in closing, with the GIL held

now = time.perf_counter


class Engine:
    """Its public methods are what the front may ask for."""

    def __init__(self, inbox: SimpleQueue[Any], tell: Callable[..., None], take: Path, settings: MidiSettings) -> None:
        self._inbox, self._tell = inbox, tell
        self._settings, self._metre = MidiSettings(), (4, 4)
        self._take = Take(take)
        self._bay = Patchbay(settings)
        self._sequencer = Sequencer(Clock(Timeline()), self._send)
        self._listening: list[str] = []  # for replies
        self._alert_until = 0.0
        self._inherited: list[str] = []  # ports on which an earlier player may have left notes
        self._unrecorded: list[tuple[int, str, bytes, int]] = []
        self._reported: tuple[Any, ...] = ()

    def _send(self, lane: int, port: str, message: bytes, tick: int) -> None:
        self._bay.output(port).send(message)
        if lane != CLOCK_LANE:
            self._unrecorded.append((lane, port, message, tick))

    def _record(self) -> None:
        """Afterwards, so that the last note of a chord does not wait for the first to be written down."""
        for lane, port, message, tick in self._unrecorded:
            self._take.conduct(self._sequencer.clock.timeline.bpm, self._metre, tick)
            self._take.add(lane, message, tick)
            self._bay.sent.append((port, message))
        self._unrecorded.clear()

    def _open_ports(self) -> None:
        loops = [loop for lane in self._sequencer.lanes.values() for loop in (lane.loop, lane.queued) if loop]
        inputs = [""] * (sys.platform != "win32") + [*self._settings.inputs, *self._listening]
        self._bay.keep(self._settings.out, [loop.port for loop in loops], inputs)

    def configure(self, settings: MidiSettings) -> None:
        sequencer, before = self._sequencer, self._settings
        old = sequencer.clock
        if settings.sync != before.sync:
            sequencer.clock = CLOCKS[settings.sync](old.timeline)
            old.close()
            self.metre(self._metre)
        if (settings.sync, settings.out, settings.send_clock) != (before.sync, before.out, before.send_clock):
            sequencer.halt()
            if old.running:
                sequencer.clock.resume(old.timeline, now())
        self._settings = settings
        sequencer.latency, sequencer.leading = settings.latency / 1000, settings.send_clock
        self._open_ports()

    def metre(self, metre: tuple[int, int]) -> None:
        self._metre, self._sequencer.clock.bar = metre, bar_ticks(*metre)

    def cue(self, loops: Mapping[int, Loop | None], quantum: int) -> None:
        self._sequencer.cue(loops, quantum, now())
        self._open_ports()
        self._reported = ()

    def mute(self, lane: int, muted: bool) -> None:
        self._sequencer.mute(lane, muted, now())

    def mark(self, lane: int, mark: bytes) -> None:
        self._record()
        self._take.marks[lane] = mark

    def play(self, tick: int) -> None:
        self._sequencer.clock.play(now() + HEAD_START + max(self._sequencer.latency, 0), tick)

    def resume(self, timeline: Timeline | None, endings: Mapping[str, set[bytes]]) -> None:
        """In place of a player that died, and that may have left these to be sent."""
        for port, messages in endings.items():
            self._bay.output(port).endings |= messages
            self._bay.output(port).let_go()
        self._inherited = list(endings)
        if timeline:
            self._sequencer.clock.resume(timeline, now())

    def follow(self, leader: Timeline) -> None:
        self._sequencer.clock.follow(leader, now())

    def stop(self) -> None:
        self._sequencer.clock.stop()
        self._sequencer.halt()
        self._release_again()
        while self._inherited:  # once more, since a DAW may not yet have been connected to a new virtual port
            self._bay.output(self._inherited.pop()).let_go()

    def panic(self) -> None:
        self.stop()
        for output in self._bay.outputs:
            output.panic()

    def tempo(self, bpm: float) -> None:
        self._sequencer.clock.set_tempo(now(), bpm)

    def ports(self, output: bool) -> list[str]:
        self._bay.system.look_for_apis()
        return self._bay.system.all_names(output)

    def listen(self, port: str) -> str:
        if problem := self._bay.input(port).problem:
            raise UserError(problem)
        self._listening = list({*self._listening, port})
        return self._bay.input(port).name

    def status(self) -> Status:
        sequencer, sent = self._sequencer, self._bay.sent
        return Status(
            sequencer.clock.timeline,
            sequencer.playing,
            str(sequencer.clock),
            sequencer.start,
            {number: lane.report for number, lane in sequencer.lanes.items()},
            tuple(sent.popleft() for _ in range(len(sent))),
            {port.label: port.problem for port in self._bay.ports},
            (median(sequencer.lateness), max(sequencer.lateness)) if sequencer.lateness else (0, 0),
        )

    def _obey(self, request: int | None, name: str, arguments: Sequence[Any]) -> None:
        reply = partial(self._tell, "reply", request)
        try:
            if name == "send":
                self._bay.post(reply, *arguments)
            else:
                reply(getattr(self, name)(*arguments))
        except UserError as error:
            reply(error)

    def _listen(self) -> None:
        for heard in self._bay.poll(now()):
            if heard.message[0] <= SYSEX:
                self._alert_until = heard.time + 30
                self._tell("heard", heard)
            elif heard.message[0] in TIMING:
                self._sequencer.clock.hear(heard)

    def _release_again(self) -> None:
        for port, message in self._sequencer.forsaken():
            self._bay.output(port).send(message)

    def _report(self) -> None:
        sequencer = self._sequencer
        news = (sequencer.playing, *(lane.swap for lane in sequencer.lanes.values()))
        if news != self._reported:
            self._reported = news
            self._tell("status", self.status())

    def _keep_saving(self) -> None:
        failing = False
        while True:
            time.sleep(SAVE_EVERY)
            try:
                self._take.save()
                if failing:
                    self._tell("notice", "The take is being saved again.")
                failing = False
            except OSError as error:
                if not failing:
                    self._tell("notice", f"The take cannot be saved ({error.strerror}). It is kept until it can be.")
                failing = True

    def _play_on(self) -> None:
        sequencer, tended_at = self._sequencer, 0.0
        while True:
            self._listen()
            sequencer.clock.update(now())
            if (start := sequencer.follow_transport()) is not None:
                self._record()
                self._take.start(start, sequencer.clock.bar)
                self._reported = ()
            due = sequencer.advance(now())
            self._record()
            due = min(due, self._bay.deliver(now()))
            alert = sequencer.playing or now() < self._alert_until
            overdue = now() - tended_at - HEARTBEAT * (1 if alert else 2)
            if overdue > 0 and (due - now() > ROOM or overdue > HEARTBEAT):
                tended_at, self._reported = now(), ()
                self._bay.tend()
                self._release_again()
            self._report()

            wait = min(
                due - now() - SPIN,
                LISTENING if alert else RESTING,
                sequencer.clock.attention,
            )
            if wait <= 0:
                while now() < due:
                    pass
                sequencer.advance(now())
            with suppress(Empty):
                if (order := _next(self._inbox, wait)) is None:
                    return
                self._obey(*order)

    def run(self) -> None:
        Thread(target=self._keep_saving, daemon=True).start()
        try:
            self._play_on()
        finally:
            try:
                self._sequencer.halt()
            finally:
                self._record()
                self._tell("take", self._take.close())
                if not isinstance(sys.exception(), ServerGoneError):
                    faulthandler.dump_traceback_later(CLOSING, exit=True)
                    self._bay.close()


def _next(inbox: SimpleQueue[Any], wait: float) -> Any:
    if sys.platform == "win32" and inbox.empty():  # there, a wait on a lock lasts a multiple of 16 ms, but not a sleep
        time.sleep(min(max(wait, 0), 0.001))
        wait = 0
    return inbox.get(timeout=max(wait, 0))


def main() -> None:
    inbox, front = parent()
    try:
        if opening := inbox.get():
            engine = Engine(inbox, front.send, *opening)
            sys.setswitchinterval(0.0001)
            gc.freeze()
            hurry()
            engine.run()
    except ServerGoneError:
        front.send("notice", "JACK has stopped. Its ports will be taken up again when it returns.")
    except Exception as error:
        front.send("notice", f"The player failed, and released its notes: {error!r}")
    finally:
        front.close(patience=1)
        os._exit(0)  # with no tidying, since that would close JACK's clients


if __name__ == "__main__":
    main()
