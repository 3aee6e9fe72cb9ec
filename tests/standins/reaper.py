"""REAPER with the default OSC patterns: no getters, banks, and feedback of only what has changed."""

from pythonosc.osc_message_builder import build_msg

from standins.peer import Knob, Peer, Plugin, Track, bundle_of

NO_TRACK, NO_EFFECT = Track("", []), Plugin("", [])


def nth(items, number, otherwise):
    return items[number - 1] if 1 <= number <= len(items) else otherwise


class Reaper(Peer):
    """A plug-in takes `lag` ticks to give a new value, and until then feedback carries the old one."""

    kind, lag = "reaper", 0

    def start(self):
        self.banks = {"track": 8, "fx": 8, "fxparam": 16}
        self.track = self.effect = 1
        self.last, self.outbox, self.pending, self.told = {}, [], [], 0
        self._all()

    def work(self):
        for change in self.pending:
            change[0] -= 1
            if change[0] == 0:
                change[1].set(change[2])
        super().work()
        self.send(bundle_of([build_msg("/time", 1.5), build_msg("/track/1/vu", 0.25)]))
        for _ in range(8):
            if self.outbox:
                self.send(bundle_of(self.outbox[:24]))
                del self.outbox[:24]

    def _tell(self, address, value):
        if self.last.get(address) != value:
            self.last[address], self.told = value, self.told + 1
            self.outbox.append(build_msg(address, [value]))

    def handle(self, address, *arguments):
        self.last.pop(address, None)
        match address.split("/")[1:], arguments:
            case ["device", bank, "count"], [int(count)]:
                self.banks[bank] = count
                self._selected_effect() if bank.endswith("param") else self._all()
            case ["device", "track", "select"], [int(number)]:
                self.track = min(number, len(self.tracks))
                self._selected_track()
            case ["device", "fx", "select"], [int(number)]:
                self.effect = number
                self._selected_effect()
            case ["track", track, "name"], [str(name)]:
                self.tracks[int(track) - 1].name = name
            case ["track", track, "fx", effect, "fxparam", number, "value"], [float(value)]:
                knob = self.tracks[int(track) - 1].devices[int(effect) - 1].knobs[int(number) - 1]
                self.pending.append([self.lag, knob, value]) if self.lag else knob.set(value)
                if (int(track), int(effect)) == (self.track, self.effect):
                    self._tell(f"/fxparam/{number}/value", knob.value)

    def _all(self):
        self._selected_track()
        for number in range(1, self.banks["track"] + 1):
            self._track(f"/track/{number}", f"/track/{number}", number, ["value"])

    def _selected_track(self):
        self._track("/track", "", self.track, ["name", "value"])
        self._selected_effect()

    def _track(self, prefix, chain, number, parts):
        track = nth(self.tracks, number, NO_TRACK)
        self._tell(f"{prefix}/name", track.name or f"Track {number}")
        self._tell(f"{prefix}/number/str", str(number))
        for place in range(1, self.banks["fx"] + 1):
            effect = nth(track.devices, place, NO_EFFECT)
            self._tell(f"{chain}/fx/{place}/name", effect.name)
            self._parameters(f"{chain}/fx/{place}", effect, parts)

    def _selected_effect(self):
        chain = nth(self.tracks, self.track, NO_TRACK).devices
        self.effect = self.effect if self.effect <= len(chain) else 1
        effect = nth(chain, self.effect, NO_EFFECT)
        self._tell("/fx/name", effect.name)
        self._parameters("", effect, ["name", "value"])

    def _parameters(self, prefix, effect, parts):
        for number in range(1, self.banks["fxparam"] + 1):
            for part in parts:
                self._tell(f"{prefix}/fxparam/{number}/{part}", getattr(nth(effect.knobs, number, Knob("")), part))
