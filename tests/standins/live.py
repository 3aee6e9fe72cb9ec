"""Live with AbletonOSC."""

from dataclasses import dataclass, field

from pythonosc.osc_message_builder import build_msg

from standins.peer import Knob, Peer

COLUMNS = {"name": "name", "value": "value", "min": "low", "max": "high", "is_quantized": "quantized"}
MAC_DATAGRAM = 9216


@dataclass
class Clip:
    beats: float
    name: str = ""
    notes: list = field(default_factory=list)  # pitch, start, length, velocity, mute


class Live(Peer):
    """Set `stalled` to open a menu, and `clip_delay` for the ticks that a new clip takes to exist."""

    kind, tick, clip_delay = "live", 0.005, 0

    def start(self):
        self._coming = []
        for track in self.tracks:
            for device in track.devices:
                if device.knobs[0].name != "Device On":
                    device.knobs.insert(0, Knob("Device On", 1.0, quantized=True))
        self.say("/live/startup")

    def work(self):
        for coming in self._coming:
            coming[0] -= 1
            if coming[0] == 0:
                coming[1].clips[coming[2]] = coming[3]
        try:
            super().work()
        except Exception as error:  # the rest of a bundle is lost, and other datagrams wait for the next tick
            self.say("/live/error", f"Error handling OSC message: {error}")

    def handle(self, address, *arguments):
        reply = self._answer(address.split("/")[2:], arguments)
        if reply is not None:
            if build_msg(address, list(reply)).size > MAC_DATAGRAM:
                raise OSError("Message too long")
            self.say(address, *reply)

    def _answer(self, path, arguments):
        match path, arguments:
            case ["application", "get", "version"], _:
                return 12, 1
            case ["song", "get", "is_playing"], _:
                return False, *arguments
            case ["song", "get", "track_names"], _:
                return [track.name for track in self.tracks]
            case ["track", "get", "devices", "name"], [track]:
                return track, *(device.name for device in self.tracks[track].devices)
            case ["track", "get", "has_midi_input"], [track]:
                return track, self.tracks[track].midi
            case ["track", "get", "clips", "name"], [track]:
                return track, *(clip and clip.name for clip in self.tracks[track].clips)
            case ["device", "get", "parameters", column], [track, device]:
                knobs = self.tracks[track].devices[device].knobs
                return track, device, *(getattr(knob, COLUMNS[column]) for knob in knobs)
            case ["device", "set", "parameter", "value"], [track, device, index, value]:
                knob = self.tracks[track].devices[device].knobs[index]
                if not (knob.enabled and knob.low <= value <= knob.high):
                    raise RuntimeError("Invalid value" if knob.enabled else "The parameter is disabled")
                return knob.set(value)
            case ["clip_slot" | "clip", *call], [track, slot, *rest]:
                reply = self._clip(call, self.tracks[track], slot, rest)
                return None if reply is None else (track, slot, *reply)
        raise LookupError(f"Unknown OSC address: {path}")

    def _clip(self, call, track, slot, arguments):
        clip = track.clips[slot]
        match call:
            case ["get", "has_clip"]:
                return [clip is not None]
            case ["create_clip"] if clip:
                raise RuntimeError("This clip slot already has a clip")
            case ["create_clip"] if self.clip_delay:
                self._coming.append([self.clip_delay, track, slot, Clip(*arguments)])
            case ["create_clip"]:
                track.clips[slot] = Clip(*arguments)
            case ["set", "name"]:
                [clip.name] = arguments
            case ["add", "notes"]:
                clip.notes += zip(*[iter(arguments)] * 5, strict=True)
            case ["get", "notes"]:
                lowest, pitches, start, span = arguments or (0, 127, -8192, 16384)
                notes = [note for note in clip.notes if 0 <= note[0] - lowest < pitches and 0 <= note[1] - start < span]
                return [field for note in notes for field in (*note[:3], float(note[3]), note[4])]
            case _:
                raise LookupError(f"Unknown OSC address: {call}")
        return None
