"""Setting up connections, from lists of what is there. Each ends in a command."""

from typing import TYPE_CHECKING, get_args

from bridge import commands
from bridge.midi.messages import Sync
from evo.errors import UserError
from tui.app.dialogs import Choices, Picker, Prompt

if TYPE_CHECKING:
    from bridge.stage import Stage
    from tui.app.app import Ecotone

_KINDS = {
    "live": "Ableton Live, through AbletonOSC",
    "max": "Ableton Live, through Ecotone's own device",
    "reaper": "REAPER",
    "ardour": "Ardour",
    "bitwig": "Bitwig, through DrivenByMoss",
    "osc": "SuperCollider, Pure Data or Max",
    "dexed": "Dexed's own MIDI input, in any DAW",
    "dx7": "A DX7 or its kin, by SysEx",
}


async def _choose(app: "Ecotone", question: str, choices: list[tuple[str, list[str]]]) -> None:
    if words := await app.answer(Picker(question, choices)):
        app.do(*words)


async def _devices(stage: "Stage", daw: str) -> Choices:
    if not (routes := await stage.daws.devices(daw)):
        raise UserError(f"{daw} has no devices. Add an instrument, and try again.")
    return [(str(each), ["route", each.daw, each.track, each.device]) for each in routes]


async def route(app: "Ecotone", stage: "Stage") -> None:
    question = f"Lane {stage.desk.lane}'s patches go to"
    daw = await app.answer(
        Picker(question, [*((f"{name:8}{_KINDS.get(name, '')}", name) for name in stage.daws.names), ("Nowhere", "")])
    )
    if daw == "":
        app.do("route")
    elif daw and (words := await app.choose(question, _devices(stage, daw))):
        app.say(await stage.do(words))
        if ports := await stage.links.ports_beside(stage.desk.lane):
            choices = [(port, ["midi-out", port]) for port in ports] + [("The main output, as now", ["midi-out"])]
            await _choose(app, "And its notes go to", choices)


async def notes(app: "Ecotone", stage: "Stage") -> None:
    ports = [(name, ["midi-out", name]) for name in await stage.player.outputs()]
    await _choose(app, f"Lane {stage.desk.lane}'s notes go to", [("The main output", ["midi-out"]), *ports])


async def inputs(app: "Ecotone", stage: "Stage") -> None:
    heard = stage.config.midi.inputs
    choices = [(f"✓ {name}", ["midi-in", *(other for other in heard if other != name)]) for name in heard]
    choices += [(f"  {name}", ["midi-in", *heard, name]) for name in await stage.player.inputs() if name not in heard]
    await _choose(app, "Listen, or stop listening, to", choices)


async def clock(app: "Ecotone", stage: "Stage") -> None:
    names = "Ecotone's own", "MIDI clock, from any input", "Ableton Link, over the local network"
    choices = [(name, ["sync", sync]) for name, sync in zip(names, get_args(Sync), strict=True)]
    sending = "Stop sending MIDI clock" if stage.config.midi.send_clock else "Send MIDI clock"
    await _choose(app, "The clock", [*choices, (sending, ["send-clock"])])


async def learn(app: "Ecotone", _: "Stage") -> None:
    choices = [(f"{command.name:11}{command.purpose}", command) for command in commands.COMMANDS.values()]
    if command := await app.answer(Picker("The control will", choices)):
        hint = f"{command.usage}. Leave out a last number for a knob to give it. 'lane 2' first keeps it to that lane."
        if line := await app.answer(Prompt("Learn", hint, command.name + " ")):
            app.do("learn", line)


async def forget(app: "Ecotone", stage: "Stage") -> None:
    if not stage.config.controls:
        raise UserError("no control has been learnt.")
    await _choose(
        app, "Forget", [(f"{control}: {line}", ["forget", line]) for control, line in stage.config.controls.items()]
    )
