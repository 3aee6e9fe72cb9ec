"""How the set stands: in words for a performer, and as values for a subscriber."""

from typing import TYPE_CHECKING, Any

from bridge import commands, doctor
from bridge.midi.messages import Cued
from bridge.state import LANES
from evo.names import counted
from evo.synths.instrument import DX7

if TYPE_CHECKING:
    from bridge.stage import Stage

Values = dict[str, tuple[Any, ...]]
NOWHERE = -1, -1


class Reports:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage

    def position(self) -> tuple[int, int]:
        """The bar and the beat, from 1, or zeros."""
        stage = self._stage
        bar, within = divmod(max(int(stage.player.tick), 0), stage.ticks("bar"))
        return (bar + 1, within // stage.ticks("beat") + 1) if stage.player.playing else (0, 0)

    def lane_values(self, lane: int) -> Values:
        stage, state, cued = self._stage, self._stage.music.lane(lane), self._stage.player.cued.get(lane, Cued())
        patch, route = stage.patches.present(lane), stage.config.lane(lane).patches
        sounds, found = stage.sounds.shown(lane), stage.melodies.shown(lane)
        elites = sounds.elites() if sounds else None
        return {
            "target": (sounds.facts["name"] if sounds else "",),
            "synth": (stage.synths[patch.synth if patch else state.synth].name,),
            "searching": (int(stage.sounds.searching(lane)),),
            "search": (sounds.evaluations, len(elites), float(elites.errors[0])) if sounds and elites else (0, 0, -1.0),
            "axes": state.sound_axes,
            "map": sounds.map.grid(elites) if sounds and elites else (),
            "cell": stage.patches.cell(lane) or NOWHERE,
            "patch": (patch.name, *patch.values) if patch else ("",),
            "locks": tuple(state.locks),
            "focus": state.focus or (),
            "composing": (int(stage.melodies.composing(lane)),),
            "loop-axes": state.loop_axes,
            "loop-map": found.map.grid(found.map.elites()) if found else (),
            "loop-cell": stage.melodies.cell(lane) or NOWHERE,
            "loop": tuple(loop.name if loop else "" for loop in cued[:2]),
            "amount": (state.amount,),
            "octave": (state.octave,),
            "mute": (int(lane in stage.desk.muted),),
            "autopush": (int(lane in stage.desk.pushing),),
            "drift": (stage.desk.drifting.get(lane, 0),),
            "route": (str(route) if route else "", stage.links.problems.get(lane, "")),
        }

    def values(self) -> Values:
        """By their addresses under /ecotone/state."""
        stage, music = self._stage, self._stage.music
        values: Values = {
            "playing": (int(stage.player.playing),),
            "position": self.position(),
            "tempo": (float(stage.transport.bpm),),
            "clock": (stage.player.status.clock,),
            "key": (music.key,),
            "chords": (stage.chords,),
            "follow": (int(stage.desk.following),),
            "metre": (music.metre,),
            "swing": (float(music.swing),),
            "quantise": (stage.desk.quantum,),
            "lane": (stage.desk.lane,),
            "pins": tuple(sorted(music.pins)),
            "undo": (stage.history[-1].label if stage.history else "",),
        }
        return values | {
            f"lane/{lane}/{name}": value for lane in LANES for name, value in self.lane_values(lane).items()
        }

    def setting(self, command: str) -> str:
        """What a command that sets something would be given to leave it as it is."""
        stage, lane = self._stage, self._stage.desk.lane
        music, state = stage.music, stage.music.lane(lane)
        settings = {"key": music.key, "chords": music.chords, "metre": music.metre, "keep": str(state.keep)}
        numbers = {"tempo": stage.transport.bpm, "swing": music.swing, "amount": state.amount, "bars": state.bars}
        numbers |= {"volume": stage.desk.volume, "latency": stage.config.midi.latency}
        numbers |= {"channel": stage.config.lane(lane).channel or lane, "octave": state.octave}
        return settings.get(command, "") if numbers.get(command) is None else f"{numbers[command]:g}"

    def _lane_line(self, lane: int) -> str:
        values = self.lane_values(lane)
        (playing, queued), (route, problem), (_, cells, best) = values["loop"], values["route"], values["search"]
        parts = {
            values["synth"][0]: values["synth"][0] != DX7.name,
            f"patch {values['patch'][0]}": values["patch"][0],
            f"{counted(cells, 'cell')}, best error {best:.3f}": cells,
            "searching": values["searching"][0],
            f"{len(values['locks'])} locked": values["locks"],
            "focused": values["focus"],
            f"loop {playing}": playing,
            f"next {queued}": queued,
            f"octave {values['octave'][0]:+}": values["octave"][0],
            "composing": values["composing"][0],
            "muted": values["mute"][0],
            f"to {route}" + " (out of reach)" * bool(problem): route,
        }
        return "; ".join(part for part, shown in parts.items() if shown)

    async def status(self) -> str:
        stage, music = self._stage, self._stage.music
        status = await stage.player.ready()
        moving = f"Playing bar {self.position()[0]}" if status.playing else "Stopped"
        over = f" over {stage.chords}" * bool(stage.chords) + ", following the keyboard" * stage.desk.following
        lines = [f"{moving}: {music.metre} at {stage.transport.bpm:g} bpm ({status.clock}), in {music.key}{over}"]
        for lane in LANES:
            if (line := self._lane_line(lane)) or lane == stage.desk.lane:
                lines.append(f"{'>' if lane == stage.desk.lane else ' '} Lane {lane}: {line or 'empty'}")
        if music.pins:
            lines.append(
                f"Pins: {', '.join(f'{number} (lane {pin.lane})' for number, pin in sorted(music.pins.items()))}"
            )
        lines += ["Compiling, this first time only."] * stage.searcher.compiling
        return "\n".join([*lines, *dict.fromkeys(filter(None, status.ports.values()))])

    def farewell(self) -> str:
        stage, path = self._stage, self._stage.archive.path
        moved = f"{stage.folder} has no room, so it holds an older set. Keep this one somewhere safe:\n"
        lines = [moved * (path.parent != stage.folder) + f"Saved {path}"]
        lines += [f"The take is {take}" for take in stage.player.takes]
        if spare := stage.keeper.spare_config:
            lines.append(f"{stage.config_path} could not be written. To keep your changes, put {spare} in its place.")
        return "\n".join(lines)

    async def check(self) -> str:
        stage = self._stage
        return "\n".join(await doctor.links(stage.config, stage.player, stage.daws))

    def help(self, name: str = "") -> str:
        if name:
            command = commands.find(name)
            return "\n".join([f"{command.usage}: {command.purpose}", *command.about])
        groups = [
            f"{group}: {', '.join(entry.name for entry in entries)}" for group, entries in commands.GROUPS.items()
        ]
        return "\n".join([*groups, "'help NAME' explains one. 'lane 2 push' is for that lane alone."])
