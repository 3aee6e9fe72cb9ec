"""The player's MIDI ports, and a Dexed listening on one."""

from evo.errors import UserError
from evo.synths.dx7.voice import DEFAULTS

LFO_SHAPE, TRANSPOSE = (137, 138, 141, 142), 144


class Dexed:
    """It takes SysEx on any channel, and answers on its own."""

    def __init__(self, channel=0):
        self.data = bytearray(DEFAULTS.tobytes() + b"INIT VOICE")
        self.channel, self.answers, self.held = channel, True, set()
        self._reset_lfo()

    voice = property(lambda self: list(self.data[:145]))
    name = property(lambda self: self.data[145:].decode().rstrip())
    lfo_is_stale = property(lambda self: self.lfo != [self.data[offset] for offset in LFO_SHAPE])

    def _reset_lfo(self):
        self.lfo = [self.data[offset] for offset in LFO_SHAPE]

    def press(self, key):
        self.held.add(key + self.data[TRANSPOSE])

    def release(self, key):
        self.held.discard(key + self.data[TRANSPOSE])

    def take(self, message):
        match message[1], message[2] >> 4, message[3]:
            case 0x43, 0, 0:
                self.data, self.held = bytearray(message[6:161]), set()
                self._reset_lfo()
            case 0x43, 1, high:
                self.data[(high << 7) + message[4]] = message[5]
            case 0x43, 2, 0 if self.answers:
                return bytes([0xF0, 0x43, self.channel, 0, 1, 0x1B, *self.data, -sum(self.data) & 127, 0xF7])
        return None


class Midi:
    def __init__(self, **ports):
        """Each port has a list of the synths that listen on it."""
        self.ports, self.playing, self.sent, self.gaps = ports, False, [], []

    async def outputs(self):
        return list(self.ports)

    def _listeners(self, port):
        if port not in self.ports:
            raise UserError(f"There is no MIDI port {port}.")
        return self.ports[port]

    async def send(self, port, messages, gap=0):
        for synth in self._listeners(port):
            for message in messages:
                synth.take(message)
        self.sent += messages
        self.gaps += [gap] * len(messages)

    async def ask(self, port, request, reply_port, prefix, seconds):
        replies = (synth.take(request) for synth in self._listeners(port))
        return next((reply for reply in replies if reply and reply.startswith(prefix)), None)
