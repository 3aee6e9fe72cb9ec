"""Everything that a performer can do. A typed line, an OSC address and a learnt control are all ways to one of these.

It imports nothing slow: each command names the part of the stage that carries it out.
"""

import difflib
import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from bridge.arguments import FILE, PRESET, SETTING, STYLE, SWITCH, Argument, choice, number, optional, text
from bridge.midi.messages import FASTEST, MOST_LATENCY, SLOWEST, Sync
from bridge.state import LANES, MOST_PINS, Quantum
from evo.errors import UserError
from evo.melody import settings as melody
from evo.melody.keys import parse_key
from evo.melody.locks import parse_locks
from evo.melody.metre import MOST_BARS, Metre, parse_metre
from evo.sound import settings as sound
from evo.values import BadValueError, parse_axes

LONGEST = 4096  # letters in a command


@dataclass(frozen=True)
class Command:
    name: str
    action: str  # a method of the stage
    purpose: str
    arguments: tuple[Argument, ...] = ()
    on_lane: bool = True
    costly: bool = False  # it starts a search, writes a file or questions a DAW, so few are taken a second

    @property
    def usage(self) -> str:
        return " ".join([self.name, *map(str, self.arguments)])

    @property
    def about(self) -> list[str]:
        """What its arguments may be."""
        names = defaultdict(list)
        for argument in self.arguments:
            names[argument.about].append(argument.name)
        return [f"{', '.join(which)}: {about}" for about, which in names.items() if about]


def _lane(name: str, action: str, purpose: str, *arguments: Argument, costly: bool = False) -> Command:
    return Command(name, action, purpose, arguments, True, costly)


def _set(name: str, action: str, purpose: str, *arguments: Argument, costly: bool = False) -> Command:
    return Command(name, action, purpose, arguments, False, costly)


def _axes(descriptors: Sequence[str]) -> Argument:
    return text("AXES", lambda names: parse_axes(names, descriptors), f"two of {', '.join(descriptors)}")


def _metre(words: str) -> Metre:
    """In an OSC address, the stroke parts two words."""
    return parse_metre("/".join(words.replace("/", " ").split()))


_LANE = number("LANE", LANES[0], LANES[-1], whole=True)
_CELL = number("X", 0, 19, whole=True), number("Y", 0, 19, whole=True)
_SHARE, _PIN = number("AMOUNT", 0, 1), number("PIN", 1, MOST_PINS, whole=True)
_BARS, _WHEN = optional(number("BARS", 1, MOST_BARS, whole=True)), choice("WHEN", get_args(Quantum))
_WAY = choice("WAY", ("left", "right", "up", "down"))
_PARAMETERS = text("NAME", about="a parameter, or words that several share, such as op1")
_DAW, _TRACK, _DEVICE, _PORT = (optional(text(name, rest=False)) for name in ("DAW", "TRACK", "DEVICE", "PORT"))
_CORNERS = [optional(replace(argument, name=argument.name + corner)) for corner in "12" for argument in _CELL]

# fmt: off
GROUPS = {
    "Sounds": (
        _lane("load", "sounds.load", "Match a recording, or the demo sound.", optional(replace(FILE, rest=True)),
              costly=True),
        _lane("trim", "sounds.trim", "Match another part of the same recording, in seconds.",
              number("START", 0, 86400), number("LENGTH", 0.005, 86400), costly=True),
        _lane("search", "sounds.search", "Search on, for 20 s or until the error stops falling.",
              optional(number("SECONDS", 0.1, 86400)), costly=True),
        _lane("pause", "sounds.pause", "Stop searching."),
        _lane("select", "patches.select", "Choose the patch in a cell, or in the nearest that has one.", *_CELL),
        _lane("move", "patches.move", "Choose the next patch that way.", _WAY),
        _lane("next-patch", "patches.next", "Choose a good patch that differs from this one, and from those pinned."),
        _lane("across", "patches.across", "Select by one knob, from left to right.", _SHARE),
        _lane("up", "patches.up", "Select by another, from bottom to top.", _SHARE),
        _lane("best", "patches.best", "Choose the best match, as it improves."),
        _lane("axes", "sounds.axes", "Show the patches on other axes.", _axes(list(sound.DESCRIPTORS)), costly=True),
        _lane("voice", "patches.voice", "Take the patch from a .syx file.", FILE,
              optional(number("NUMBER", 1, 200_000, whole=True)), costly=True),
        _lane("synth", "synths.use", "Match the target with another synth.",
              text("SYNTH", about="dx7, analog, or one that 'ecotone plugins' lists"), costly=True),
        _lane("preset", "synths.preset", "Grow a new map from a preset of the lane's synth.",
              replace(PRESET, rest=True), costly=True),
        _set("allow", "synths.allow", "Load the plug-ins that someone else's set names.", costly=True),
        _lane("set", "patches.set", "Change one parameter of the patch.", text("PARAMETER", rest=False), SETTING),
        _lane("lock", "sounds.lock", "Hold parameters as they are in the patch, and grow a map that obeys.",
              _PARAMETERS, costly=True),
        _lane("unlock", "sounds.unlock", "Free them, or all.", optional(_PARAMETERS), costly=True),
        _lane("focus", "sounds.focus", "Search only a region: between two corners, or around the patch.", *_CORNERS,
              costly=True),
        _lane("unfocus", "sounds.unfocus", "Search the whole map again.", costly=True),
        _lane("breed", "sounds.breed", "Grow a new map of variations, from the patch alone.", costly=True),
    ),
    "Melodies": (
        _lane("compose", "melodies.compose", "Grow a map of loops, and choose the best.", optional(STYLE), _BARS,
              costly=True),
        _lane("loop", "melodies.select", "Choose the loop in a cell, or in the nearest that has one.", *_CELL),
        _lane("loop-move", "melodies.move", "Choose the next loop that way.", _WAY),
        _lane("bars", "melodies.bars", "Compose again, at another length.", replace(_BARS, optional=False),
              costly=True),
        _lane("next", "melodies.next", "Choose the next of eight good and different loops."),
        _lane("vary", "melodies.vary", "Grow variations of the loop, and choose the best.", optional(_SHARE),
              costly=True),
        _lane("amount", "melodies.amount", "How far from the loop the next variations go.", _SHARE),
        _lane("keep", "melodies.keep", "What variations keep as it is, or nothing.",
              optional(text("WHAT", parse_locks, "rhythm, pitches, or bars such as 1,3-4"))),
        _lane("like", "melodies.like", "Grow the map again, towards the loop, which plays on.", costly=True),
        _lane("dislike", "melodies.dislike", "Go to the next loop, and grow the map away from this one.", costly=True),
        _lane("capture", "keyboard.capture", "Vary the phrase that has just been played in.", _BARS, costly=True),
        _lane("phrase", "melodies.phrase", "Vary the melody of a MIDI file.", replace(FILE, rest=True), costly=True),
        _lane("octave", "melodies.octave", "Play the lane's loops so many octaves up or down, or with 0 as written.",
              number("OCTAVES", -3, 3, whole=True)),
        _lane("loop-axes", "melodies.axes", "Show the loops on other axes.", _axes(list(melody.DESCRIPTORS))),
        _lane("clear", "melodies.clear", "Let the lane fall silent, with no loop."),
    ),
    "Playing": (
        _set("play", "transport.play", "Start from the top, or a bar.", optional(number("BAR", 1, 999, whole=True))),
        _set("stop", "transport.stop", "Stop, and release every note."),
        _set("play-stop", "transport.toggle", "Play, or stop if playing."),
        _set("panic", "transport.panic", "Stop, and silence every port that is in use."),
        _set("lane", "transport.lane", "Choose the lane that commands are for.", _LANE),
        _lane("mute", "transport.mute", "Silence the lane at once.", SWITCH),
        _lane("drift", "drift.every", "Move to a neighbouring patch and loop every so many bars, or with 0 never.",
              number("BARS", 0, 64, whole=True, knob=(0, 16))),
        _set("tempo", "transport.tempo", "Quarter notes a minute.", number("BPM", SLOWEST, FASTEST, knob=(60, 187))),
        _set("key", "transport.key", "Move the loops to a key, and the chords too unless it has the same notes.",
             text("KEY", parse_key, "as in F# dorian")),
        _set("chords", "transport.chords", "Play over chords, or over none.",
             optional(text("CHORDS", about="as in Am F | C G7"))),
        _set("follow", "keyboard.follow", "Take the chord from what a keyboard holds.", SWITCH),
        _set("metre", "transport.metre", "Of the bar, and of new loops.", text("METRE", _metre, "as in 6/8")),
        _set("swing", "transport.swing", "50 is straight, and 67 is triplets.", number("PERCENT", 50, 80)),
        _set("quantise", "transport.quantise", "When a new loop, key or chord takes over.", _WHEN),
    ),
    "Pins and pushes": (
        _lane("pin", "pins.pin", "Keep the patch and the loop under a number, or the first that is free.",
              optional(_PIN)),
        _set("recall", "pins.recall", "Bring a pin back to its lane, and push its patch in time with its loop.", _PIN),
        _set("unpin", "pins.unpin", "Let a pin go.", _PIN),
        _lane("morph", "pins.morph", "Blend the lane's last two pinned patches, or two others, and push as it moves.",
              _SHARE, optional(replace(_PIN, name="FROM")), optional(replace(_PIN, name="TO"))),
        _lane("push", "links.push", "Send the patch to the lane's device.", optional(_WHEN), costly=True),
        _lane("autopush", "links.autopush", "Push each patch as it is chosen.", SWITCH),
        _lane("fit", "links.fit", "Search only what the device exposes, from its present values.", costly=True),
        _lane("clip", "links.clip", "Write the loop into a free clip slot of the lane's track in Live.", costly=True),
        _set("undo", "undo", "Take back the last change to the music, or the last push."),
        _set("save", "exports.save", "Save the set and the take now, and not within a second or at the end.",
             costly=True),
        _set("export", "exports.export",
             "Write the pins as a bank, and each lane and pin as a preset, WAV, JSON and MIDI, in the set's folder.",
             costly=True),
        _set("bounce", "exports.bounce", "Render the loops, or the take so far, to stems in the set's folder.",
             optional(choice("WHAT", ("loops", "take"))), costly=True),
    ),
    "In the app only": (
        _lane("hear", "hearing.hear", "Play the patch or the target once.",
              optional(choice("WHAT", ("patch", "target")))),
        _lane("speaker", "hearing.switch",
              "Play the lane's loop here too. At first it is, unless it has a route or a port.", SWITCH),
        _set("volume", "hearing.volume", "Of all that is played here.", _SHARE),
        _lane("record", "hearing.record", "Start recording from an audio input, or end that and match it.",
              optional(text("INPUT")), costly=True),
    ),
    "Connections": (
        _set("devices", "links.devices", "List a DAW's tracks and devices.", _DAW, costly=True),
        _lane("route", "links.route", "Choose where patches go, or nowhere.", _DAW, _TRACK, _DEVICE, costly=True),
        _set("ports", "links.ports", "List the MIDI ports.", costly=True),
        _lane("midi-out", "links.midi_out", "Choose where notes go, or the main output.", replace(_PORT, rest=True),
              costly=True),
        _lane("channel", "links.channel", "Choose their channel.", number("CHANNEL", 1, 16, whole=True)),
        _set("midi-in", "links.midi_in", "Choose the inputs to listen to, besides Ecotone In.", *[_PORT] * 4,
             costly=True),
        _set("sync", "transport.sync", "Choose the clock.", choice("CLOCK", get_args(Sync)), costly=True),
        _set("send-clock", "transport.send_clock", "Send MIDI clock on the main output.", SWITCH),
        _set("latency", "transport.latency", "Send notes early by so many ms.",
             number("MS", -MOST_LATENCY, MOST_LATENCY, knob=(0, 127))),
        _set("learn", "controls.learn", "Give a command to the next MIDI control that moves, or give up learning.",
             optional(text("COMMAND"))),
        _set("forget", "controls.forget", "Free the controls that have a command.", text("COMMAND")),
        _set("status", "reports.status", "Say how the set stands."),
        _set("check", "reports.check", "Try every link, as 'ecotone doctor' does.", costly=True),
        _set("help", "reports.help", "List the commands, or explain one.", optional(text("COMMAND"))),
    ),
}
# fmt: on
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
_OTHER_NAMES = {"start": "play", "bpm": "tempo", "meter": "metre", "quantize": "quantise"}


@dataclass(frozen=True)
class Call:
    command: Command
    lane: int | None
    words: tuple[Any, ...]  # those after its name

    @property
    def values(self) -> list[Any]:
        command, words, values = self.command, list(self.words), []
        for argument in command.arguments:
            if not words and not argument.optional:
                raise UserError(f"{command.name} needs {argument.name}. Write '{command.usage}'.")
            if words:
                taken, words = (words, []) if argument.rest else (words[:1], words[1:])
                try:
                    values.append(argument.parse(" ".join(map(argument.spelt, taken))))
                except BadValueError as error:
                    raise UserError(f"{command.name}: {error}.") from None
        if words:
            raise UserError(
                f"{command.name} has no use for {words[0]!r}. Write '{command.usage}'; quote names with spaces."
            )
        return values

    @property
    def awaited(self) -> Argument | None:
        """What one more word would be."""
        given, arguments = len(self.words), self.command.arguments
        return arguments[given] if given < len(arguments) else None


def find(name: str) -> Command:
    if name.lower() in ("quit", "exit"):
        raise UserError("only its own terminal can end a stage: by 'quit' or Ctrl-C there, or by a kill.")
    if not (command := COMMANDS.get(_OTHER_NAMES.get(name.lower(), name.lower().replace("_", "-")))):
        likely = "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(name[:40], COMMANDS, 1))
        raise UserError(f"there is no command {name[:40]!r}.{likely} 'help' lists them.")
    return command


def parse(words: Sequence[Any]) -> Call:
    """ "lane 2" before a command is for that command alone."""
    if sum(len(str(word)) + 1 for word in words) > LONGEST:
        raise UserError(f"a command has at most {LONGEST:,} letters.")
    lane = None
    if len(words) > 2 and str(words[0]).lower() == "lane" and isinstance(words[2], str):
        lane, words = Call(COMMANDS["lane"], None, (words[1],)).values[0], words[2:]
    command, given = find(str(words[0]) if words else ""), tuple(words[1:])
    if lane and given and command.name in ("learn", "forget"):  # the lane is that of the control's command
        given = "lane", lane, *given
    return Call(command, lane, given)


def split(line: str) -> list[str]:
    """As a shell would, except that on Windows a backslash is part of a path."""
    try:
        return shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError:
        raise UserError("a quote is not closed. Put double quotes around a name that has an apostrophe.") from None


def reference() -> str:
    """The tables of docs/commands.md."""
    lines = []
    for group, entries in GROUPS.items():
        lines += [f"### {group}", "", "| Command | For | Does |", "|---|---|---|"]
        for command in entries:
            text = " ".join([command.purpose, *(f"{about}." for about in command.about)]).replace("|", "\\|")
            lines.append(f"| `{command.usage}` | {'a lane' if command.on_lane else 'the set'} | {text} |")
        lines.append("")
    return "\n".join(lines)
