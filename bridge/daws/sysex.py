"""DX7 voices as SysEx, to hardware or to Dexed's own MIDI input."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import mido
import numpy as np

from bridge.daws.adapter import Shared, Timing, Written
from bridge.daws.device import Control, Device, Values
from bridge.daws.matching import listed
from bridge.daws.midi import BYTE_SECONDS, OverMidi
from bridge.daws.osc import SilenceError
from bridge.daws.route import Connection, Route
from evo.errors import UserError
from evo.names import printable
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import INDEX, PARAMETERS, Voice, of_operators
from evo.synths.synth import Parameter

YAMAHA = 0x43
DUMP, CHANGE, REQUEST = 0x00, 0x10, 0x20  # each takes the channel in its low bits
DUMP_SIZE = 163
CONTROLS = [Control(each.name, number, 0, each.maximum, stepped=True) for number, each in enumerate(PARAMETERS)]
TRANSPOSE = CONTROLS[INDEX["TRANSPOSE"]]
LFO_SHAPE = {CONTROLS[INDEX[f"LFO {name}"]] for name in ("SPEED", "DELAY", "KEY SYNC", "WAVE")}


@lru_cache(4096)
def _message(*data: int) -> bytes:
    return bytes(mido.Message("sysex", data=(YAMAHA, *data)).bin())


class Dx7(OverMidi):
    settings = ("channel", "reply_input", "gap_ms", "timeout")
    usual_gap_ms = 10
    silence_advice = "Check its MIDI channel and the cable back, or remove reply_input: not every model answers."

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        self.blind = not connection.reply_input

    async def _voice(self, port: str) -> Voice:
        request, prefix = _message(REQUEST | self.channel, sysex.SINGLE), bytes([0xF0, YAMAHA, DUMP | self.channel, 0])
        source = self.connection.reply_input
        contents = sysex.parse(await self.midi.ask(port, request, source, prefix, self.connection.timeout) or b"")
        if not contents.voices or contents.bad_checksums:
            problem = f"No whole voice came back from {self.name} on {printable(source)}."
            raise SilenceError(f"{problem} {self.silence_advice}")
        return contents.voices[0]

    async def check(self, route: Route) -> str:
        if self.blind:
            return await self.reach(route, "DX7 SysEx")
        if not route.track:
            return f"sends DX7 SysEx to a MIDI port, and listens on {printable(self.connection.reply_input)}"
        return f'answers, and holds "{(await self._voice(route.track)).name}"'

    async def find(self, route: Route, parameters: Sequence[Parameter], *, exactly: bool = False) -> Device:
        if parameters is not PARAMETERS and tuple(parameters) != PARAMETERS:
            raise UserError(f"{self.name} takes only DX7 voices. Route this lane through a DAW, OSC or MIDI CC.")
        if self.blind:
            return Device(route, CONTROLS)
        voice = await self._voice(route.track)
        return Device(route, CONTROLS, dict(zip(CONTROLS, voice.patch.tolist(), strict=True)), title=voice.name)

    async def read(self, device: Device) -> Values:
        return (await self.find(device.route, PARAMETERS)).values

    def lead(self, count: int) -> float:
        if self.midi.playing:
            return super().lead(count)
        return super().lead(0) + DUMP_SIZE * BYTE_SECONDS * bool(self.gap)

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        voice = device.values | changes
        # A dump cuts the notes that are sounding.
        if len(voice) == len(CONTROLS) and timing is not Timing.GLIDING and not self.midi.playing:
            return await self.dump(device, voice, title)
        return await self.change(device, changes)

    async def dump(self, device: Device, voice: Values, title: str) -> Written:
        patch = np.array([voice[control] for control in CONTROLS], np.uint8)
        message = bytearray(sysex.single(Voice(title or device.title or "Ecotone", patch)))
        message[2] = DUMP | self.channel
        await self.midi.send(device.route.track, [bytes(message)])
        return Written(voice)

    async def change(self, device: Device, changes: Values) -> Written:
        messages = [_message(CHANGE | self.channel, *divmod(each.number, 128), int(changes[each])) for each in changes]
        if messages:
            await self.midi.send(device.route.track, messages, self.gap)
        return Written(changes)


class Dexed(Dx7):
    """Single changes fall short of a dump in two ways.

    Dexed's LFO keeps its old shape. And it looks for a note to release under the present transposition, so a note that
    began under another would hang. Both wait for a dump, which is also safe on the bar line, just before a note starts.
    """

    usual_gap_ms = 0
    clash_advice = (
        'Every Dexed listens on the one "DX7 In" port, whatever the channel. Push by parameter name through the DAW '
        "instead, as in: route ardour TRACK Dexed."
    )
    silence_advice = 'In its PARM dialog, set "DX7 In", "DX7 Out" and the channel. It answers from version 0.9.9.'

    def __init__(self, name: str, connection: Connection, shared: Shared) -> None:
        super().__init__(name, connection, shared)
        self._stale_lfo: set[Control] = set()

    def identity(self, route: Route) -> Hashable:
        return Dexed

    async def write(self, device: Device, changes: Values, *, title: str, timing: Timing) -> Written:
        voice = device.values | changes
        differing = {control for control, value in changes.items() if device.values.get(control) != value}
        self._stale_lfo |= differing & LFO_SHAPE
        held_back = differing & {TRANSPOSE} if self.midi.playing else set()
        waiting = held_back | (self._stale_lfo if _modulated(voice) else set())
        may_cut = not self.midi.playing or (waiting and timing is Timing.ON_THE_BAR)
        if may_cut and len(voice) == len(CONTROLS) and timing is not Timing.GLIDING:
            written = await self.dump(device, voice, title)
            self._stale_lfo.clear()
            return written
        written = await self.change(device, {each: changes[each] for each in changes if each not in held_back})
        if names := sorted(control.name for control in waiting):
            written.faults.append(f"waiting for a push on the bar or while stopped: {listed(names, 5)}")
        return written


def _modulated(voice: Values) -> bool:
    """Whether the LFO can be heard."""

    def on(number: int) -> bool:
        return bool(voice.get(CONTROLS[number], 1))

    vibrato = on(INDEX["LFO PM DEPTH"]) and on(INDEX["P MODE SENS."])
    return vibrato or (on(INDEX["LFO AM DEPTH"]) and any(map(on, of_operators("A MOD SENS."))))
