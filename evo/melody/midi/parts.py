"""The parts of a song, and which of them has the melody."""

import re
from dataclasses import dataclass
from functools import lru_cache

import chardet
import numpy as np

from evo.errors import UserError
from evo.melody.midi.events import CHANNELS, END, INSTRUMENT, KIND, NAME, PROGRAM, TICK, TRACK, VALUE, Events
from evo.melody.midi.song import Song
from evo.names import printable

DRUMS = 9  # channel 10
BASSES = range(32, 40)  # of General MIDI's programs
LONGEST_NAME, MOST_LISTED = 60, 12
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gb18030", "big5hkscs", "cp949")

# The first that matches counts, so that "Backing vocals" are no lead.
_HINTS = (
    (re.compile(r"bass(?!oon)|drum|perc|chord(?<!psichord)|\bpad|accomp|harmony|back|counter|\barp|left|\blh\b"), -2),
    (re.compile(r"melod|mélod|мелод|メロ|旋律"), 5),
    (re.compile(r"vocal|voice|\bvox|voix|voce|gesang|singst|cant[ou]|sopran|ボーカル"), 2),
    (re.compile(r"lead|solo|\btune|theme|right|\brh\b"), 1),
)


@dataclass(frozen=True)
class Part:
    """A track, or one channel of a track that has several. The user knows either as a track."""

    number: int
    name: str
    track: int
    notes: Events
    drums: bool
    bass: bool

    def __str__(self) -> str:
        return f"{self.number} ({self.name})" if self.name else str(self.number)


@lru_cache(1024)  # the songs of a folder mostly share their names
def decode(name: bytes) -> str:
    """A file does not say what its encoding is."""
    return name.decode(chardet.detect(name, include_encodings=ENCODINGS)["encoding"] or "latin-1", "replace")


def _name(song: Song, events: Events) -> str:
    named = (event for kind in (NAME, INSTRUMENT) for event in events[events[:, KIND] == kind][:1])
    names = (" ".join(decode(song.content(event)).replace("\0", " ").split()) for event in named)
    return printable(next(filter(None, names), "")[:LONGEST_NAME])


def _takes_turns(notes: Events) -> bool:
    """Whether it is one line that moves to a new channel with each note, as MPE does."""
    return bool(np.mean((np.diff(notes[:, KIND]) != 0) & (notes[:-1, END] <= notes[1:, TICK])) > 0.7)


def parts_of(song: Song) -> list[Part]:
    parts: list[Part] = []
    for events in np.split(song.events, np.flatnonzero(np.diff(song.events[:, TRACK])) + 1):
        kinds = events[:, KIND]
        notes, others = events[kinds < CHANNELS], events[kinds >= CHANNELS]
        channels = np.flatnonzero(np.bincount(notes[:, KIND])).tolist()
        whole = len(channels) == 1 or (len(channels) > 3 and _takes_turns(notes))
        name = _name(song, others)
        for channel in channels[:1] if whole else channels:
            label = name if whole else f"{name}{', ' * bool(name)}channel {channel + 1}"
            own = notes if whole else notes[notes[:, KIND] == channel]
            bass = any(program in BASSES for program in others[others[:, KIND] == PROGRAM + channel, VALUE][-1:])
            parts.append(Part(len(parts) + 1, label, int(own[0, TRACK]), own, channel == DRUMS, bass))
    return parts


def _likeness(part: Part, span: int) -> float:
    """How much like a melody it is, in a piece whose notes start within `span` of its ticks."""
    ticks, pitches = part.notes[:, TICK], part.notes[:, VALUE]
    spread = np.median(part.notes[:, END] - ticks).clip(0) / 4
    chords = np.flatnonzero(np.append(True, np.diff(ticks) > spread))
    tops = np.maximum.reduceat(pitches, chords)
    moves, gaps = np.abs(np.diff(tops)), np.diff(ticks[chords])
    height = float(tops.mean())
    name = part.name.casefold()
    return float(
        next((hint for words, hint in _HINTS if words.search(name)), 0)
        - 2 * part.bass
        + 1.5 * len(tops) / len(pitches)  # one note at a time
        - 2 * np.count_nonzero(part.notes[:-1, END] > ticks[1:] + spread) / len(pitches)  # not ringing on
        - min(max(float(tops.std()) - 4, 0) / 4, 0.75)  # within the compass of a voice
        + (min(height, 70) - max(height - 84, 0)) / 8  # high, but not shrill
        + min(len(set(tops.tolist())), 6) / 3  # of several pitches
        + min(4 * np.count_nonzero(gaps[1:] > 1.4 * gaps[:-1]) / len(tops), 0.5)  # and lengths
        + 1.5 * np.count_nonzero((moves > 0) & (moves <= 2)) / len(tops)  # moving by step
        + 3 * np.sqrt(np.count_nonzero(np.bincount(32 * ticks // span)) / min(32, len(tops) + 16))  # seldom silent
    )


def _named(song: Song, parts: list[Part], track: str) -> Part:
    wanted = track.strip().casefold()
    ways = [[part for part in parts if wanted == name(part).casefold()] for name in (lambda p: str(p.number), str)]
    for pattern in ("^{}$",) if wanted.isdigit() or not wanted else ("^{}$", r"\b{}\b", "{}"):
        ways.append([part for part in parts if re.search(pattern.format(re.escape(wanted)), part.name.casefold())])
    found = next(filter(None, ways), [])
    if len(found) == 1 and not found[0].drums:
        return found[0]
    choices = [part for part in found if not part.drums] or [part for part in parts if not part.drums]
    listed = ", ".join(map(str, choices[:MOST_LISTED]))
    if len(choices) > MOST_LISTED:
        listed += f" and {len(choices) - MOST_LISTED} more, up to {choices[-1].number}"
    cause = ("no track", "only drums in track", "more than one track")[min(len(found), 2)]
    raise UserError(f"{song.path} has {cause} {track!r}. Give --track a number or a name from: {listed}.")


def choose(song: Song, parts: list[Part], track: str | None) -> Part:
    pitched = [part for part in parts if not part.drums]
    if not pitched:
        if song.damaged:
            raise UserError(f"{song.path} is damaged or cut short before its first pitched note. Export it again.")
        cause = "only drums (channel 10)" if parts else "no notes"
        raise UserError(f"{song.path} has {cause}. Choose a file with a melody.")
    if track is not None:
        return _named(song, parts, track)
    if len(pitched) == 1:
        return pitched[0]
    last = max(int(part.notes[-1, TICK]) for part in pitched)
    return max(pitched, key=lambda part: _likeness(part, 1 + (int(part.notes[-1, TICK]) if song.independent else last)))
