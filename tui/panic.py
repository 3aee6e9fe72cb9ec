"""`ecotone panic`"""

import asyncio
import tempfile
from argparse import Namespace
from contextlib import aclosing
from pathlib import Path

from bridge import remote
from bridge.midi.messages import NOTE_OFF, MidiSettings
from bridge.midi.player import Player
from evo.errors import UserError
from tui.connecting import run_loop, settings, tell

CABLE = 0.001  # seconds that a note-off takes on a MIDI cable


async def _sweep(midi: MidiSettings, ports: set[str]) -> list[str]:
    """With no knowledge of what was played, every key of every channel gets its own note-off."""
    every_key = [bytes([NOTE_OFF | channel, note, 0]) for channel in range(16) for note in range(128)]
    async with aclosing(Player(Path(tempfile.gettempdir()), MidiSettings(api=midi.api), 120, lambda _: None)) as player:

        async def sweep(port: str) -> str:
            try:
                await player.send(port, [])
                await player.panic()
                await player.send(port, every_key, CABLE)
            except UserError as error:
                return f"ecotone: {error}"
            return f"Released every note on {port}"

        return await asyncio.gather(*map(sweep, sorted(ports)))


def run(options: Namespace) -> int:
    config = settings(options)
    try:
        if remote.request(config.osc, ["panic"], 2) is not None:
            tell("The stage has stopped, and silenced its ports.")
            if not options.midi_out:
                return 0
    except UserError as error:  # the ports are left to us
        tell(f"The stage may still be playing: {error}")
    ports = {config.midi.out, *(wiring.midi_out for wiring in config.lanes.values() if not options.midi_out)} - {""}
    if not ports:
        raise UserError("no stage is running, and no port is set. Name the synth's port with --midi-out.")
    lines = run_loop(_sweep(config.midi, ports))
    tell("\n".join(lines))
    return int(any(line.startswith("ecotone:") for line in lines))
