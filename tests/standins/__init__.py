"""Stand-ins for what cannot run here. Each follows its model's documentation and source, traps included.

Those that speak OSC run on a thread, on loopback ports of their own:

    with Live({"Bass": [dexed(128)]}) as live:
        daws = Daws({"live": live.connection()}, Midi())
"""

from standins.bitwig import Bitwig
from standins.caller import connected
from standins.live import Live
from standins.midi import Dexed, Midi
from standins.peer import Knob, Peer, Plugin, Track, dexed, free_port, taken, voice
from standins.reaper import Reaper

__all__ = [
    "Bitwig",
    "Dexed",
    "Knob",
    "Live",
    "Midi",
    "Peer",
    "Plugin",
    "Reaper",
    "Track",
    "connected",
    "dexed",
    "free_port",
    "taken",
    "voice",
]
