"""Bitwig with DrivenByMoss: a bank of tracks, pages of eight, whole numbers, and news between two /update messages."""

from pythonosc.osc_message_builder import build_msg

from standins.peer import Knob, Peer, bundle_of
from standins.reaper import NO_EFFECT, NO_TRACK, nth


class Bitwig(Peer):
    kind, bank, resolution = "bitwig", 8, 128

    def start(self):
        self.track, self.page, self.last = 1, 1, {}

    @property
    def instrument(self):
        return nth(nth(self.tracks, self.track, NO_TRACK).devices, 1, NO_EFFECT)

    @property
    def knobs(self):
        return self.instrument.knobs[8 * (self.page - 1) :][:8]

    def work(self):
        if self.queue:
            super().work()
            self._flush()

    def handle(self, address, *arguments):
        match address.split("/")[1:], arguments:
            case ["refresh"], _:
                self.last = {}
                self._flush()
            case ["track", number, "select" | "selected"], [1]:
                self.track, self.page = int(number), 1
            case ["primary", "page", number, *_], _:
                self.page = int(number)
            case ["primary", "param", number, "value"], [int(value)] if value < self.resolution:
                self.knobs[int(number) - 1].set(value / (self.resolution - 1))

    def _state(self):
        numbers, pages = range(1, self.bank + 1), -(-len(self.instrument.knobs) // 8)
        for number in numbers:
            yield f"/track/{number}/exists", int(number <= len(self.tracks))
            yield f"/track/{number}/selected", int(number == self.track)
            yield f"/track/{number}/name", nth(self.tracks, number, NO_TRACK).name
        yield "/master/exists", 1
        yield "/track/selected/name", nth(self.tracks, self.track, NO_TRACK).name
        yield "/master/pan", self.resolution // 2
        yield "/primary/exists", int(self.instrument is not NO_EFFECT)
        yield "/primary/name", self.instrument.name
        for number in numbers:
            knob = nth(self.knobs, number, Knob(""))
            yield f"/primary/param/{number}/exists", int(bool(knob.name))
            yield f"/primary/param/{number}/name", knob.name
            yield f"/primary/param/{number}/value", round(knob.value * (self.resolution - 1))
        for number in numbers:
            yield f"/primary/page/{number}/exists", int(number <= pages)
            yield f"/primary/page/{number}/name", f"Page {number}" if number <= pages else ""
            yield f"/primary/page/{number}/selected", int(number == self.page)

    def _flush(self):
        if news := {address: value for address, value in self._state() if self.last.get(address) != value}:
            self.last |= news
            told = [("/update", 1), *news.items(), ("/update", 0)]
            for start in range(0, len(told), 101):
                self.send(bundle_of(build_msg(address, [value]) for address, value in told[start : start + 101]))
