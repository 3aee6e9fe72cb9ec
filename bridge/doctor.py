"""Trying each link, and saying how to mend those that fail."""

import asyncio

from bridge.audio.speaker import Speaker
from bridge.config import Config
from bridge.daws.daws import Daws
from bridge.daws.route import Route
from bridge.midi.player import Player
from evo.errors import UserError

GOOD, BAD, UNUSED = "ok      ", "PROBLEM ", "unused  "
_ANSWERING = ("live", "reaper", "ardour", "bitwig")  # worth trying even if no lane uses them
LISTEN = 1.0  # seconds for a clock to be heard


async def _midi(config: Config, player: Player) -> list[str]:
    try:
        outputs, inputs = await player.outputs(), await player.inputs()
    except UserError as error:
        return [f"{BAD}MIDI: {error}"]
    lines = [f"{GOOD}MIDI outputs: {', '.join(outputs) or 'none'}", f"{GOOD}MIDI inputs: {', '.join(inputs) or 'none'}"]
    await asyncio.sleep(LISTEN * (config.midi.sync != "internal"))
    status = await player.ready()
    lines += [f"{BAD}{problem}" if problem else f"{GOOD}{label} is open" for label, problem in status.ports.items()]
    for lane, wiring in config.lanes.items():
        try:
            if wiring.midi_out:
                await player.send(wiring.midi_out, [])
                lines.append(f"{GOOD}Lane {lane} reaches {wiring.midi_out}")
        except UserError as error:
            lines.append(f"{BAD}Lane {lane}: {error}")
    cures = {
        "waiting for MIDI clock": "Many DAWs send it only while they play. Send it to Ecotone In, or name a port.",
        "Link, 0 peers": "Turn Link on in the DAW, on the same network, and let Ecotone through the firewall.",
    }
    cure = cures.get(status.clock)
    return [*lines, f"{BAD}Clock: {status.clock}. {cure}" if cure else f"{GOOD}Clock: {status.clock}"]


async def audio(speaker: Speaker) -> str:
    """Only the app needs it."""
    status = await speaker.ready()
    if status.problem:
        return f"{UNUSED}Audio: {status.problem}"
    return f"{GOOD}Audio: {status.device}, with {1000 * status.latency:.0f} ms of latency"


async def _daw(daws: Daws, subject: str, route: Route, failure: str) -> list[str]:
    try:
        return [f"{GOOD}{subject}: {await daws.check(route)}"]
    except UserError as error:
        return [f"{failure}{subject}: {error}"]


async def links(config: Config, player: Player, daws: Daws) -> list[str]:
    routes = {str(lane): wiring.patches for lane, wiring in sorted(config.lanes.items()) if wiring.patches}
    used = {route.daw for route in routes.values()}
    others = [name for name in dict.fromkeys([*config.daws, *_ANSWERING]) if name not in used]
    findings = await asyncio.gather(
        _midi(config, player),
        *(_daw(daws, f"Lane {lane}", route, BAD) for lane, route in routes.items()),
        *(_daw(daws, name, Route(name), UNUSED) for name in others),
    )
    clash = daws.clash(routes)
    return [line for lines in findings for line in lines] + [BAD + clash] * bool(clash)
