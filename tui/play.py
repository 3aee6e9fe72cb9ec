"""`ecotone play`"""

import asyncio
import math
from argparse import Namespace
from contextlib import aclosing, suppress
from dataclasses import replace

from bridge.midi.file import read_piece
from bridge.midi.messages import MidiSettings, bar_ticks
from bridge.midi.player import Player
from bridge.sets import data_folder
from evo.errors import UserError
from evo.jit import on_compile
from evo.names import counted
from tui.connecting import ending, run_loop, settings, tell
from tui.console import say_compiling, status_line


async def _play(options: Namespace, midi: MidiSettings) -> None:
    with on_compile(say_compiling):
        piece = read_piece(options.file, tempo_changes=midi.sync == "internal" and not options.bpm)
    folder = options.out or data_folder() / "takes"
    folder.mkdir(parents=True, exist_ok=True)
    bpm, bar = options.bpm or piece.bpm, bar_ticks(piece.metre.count, piece.metre.unit)
    loop = replace(piece.loop, rounds=options.repeat)
    notices: list[str] = []
    with ending() as end:
        async with aclosing(Player(folder, midi, bpm, notices.append)) as player:
            status = await player.ready()
            if problem := next(filter(None, status.ports.values()), ""):
                raise UserError(problem)
            player.set_metre(piece.metre.count, piece.metre.unit)
            player.cue({1: loop})
            player.play()
            tell(f"{loop.name}: {counted(piece.notes, 'note')} in {counted(piece.bars, 'bar')}, from {piece.metre}")
            tell("\n".join(piece.remarks))
            await player.recover()
            last = loop.ticks * (options.repeat or math.inf)
            with suppress(OSError), status_line() as show:
                while not end.is_set() and player.tick < last:
                    if notices:
                        show("")
                        tell(notices.pop(0))
                    status = player.status
                    where = f"Bar {max(player.tick, 0) // bar + 1:.0f}" if status.playing else "Waiting"
                    show(f"{where}, {status.timeline.bpm:.1f} bpm, {status.clock}. Ctrl-C stops.")
                    await asyncio.sleep(0.02)
    for path in player.takes:
        tell(f"The take is {path}")


def run(options: Namespace) -> int:
    midi = settings(options).midi
    if options.bpm and midi.sync == "midi":
        raise UserError("--bpm has no effect while following MIDI clock. Leave it out, or give --sync internal.")
    run_loop(_play(options, midi))
    return 0
