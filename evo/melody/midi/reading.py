"""The melody of a MIDI file, or those of a folder of them."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from evo.errors import UserError
from evo.melody.keys import Key
from evo.melody.metre import WHOLE
from evo.melody.midi import bars, feel
from evo.melody.midi.clock import Clock, longest_lasting
from evo.melody.midi.events import KEY, TICK
from evo.melody.midi.grid import is_quantised, quantise
from evo.melody.midi.line import top_voice
from evo.melody.midi.parts import Part, choose, parts_of
from evo.melody.midi.song import Song, load
from evo.melody.midi.tonality import estimate_key, named_key
from evo.melody.settings import MIDI_SUFFIXES
from evo.melody.tune import Tune
from evo.names import printable

MOST_BARS = 20_000  # of 4/4, which is eleven hours at 120 bpm
MOST_FILES = 50_000
SIGNATURES = {
    bytes([sharps % 256, minor]): Key.signed(sharps, minor) for sharps in range(-7, 8) for minor in (False, True)
}


def _signed_key(song: Song, track: int, clock: Clock, first: float, last: float) -> Key | None:
    """That of the key signature which lasts longest."""
    events = [event for event in song.meta(KEY, track) if song.content(event) in SIGNATURES]
    if not events:
        return None
    keys = [SIGNATURES[song.content(event)] for event in events]
    return keys[longest_lasting(clock([event[TICK] for event in events]), list(map(str, keys)), first, last)]


def _account(parts: list[Part], part: Part, in_line: int, kept: int) -> list[str]:
    """Which notes were taken, and what became of all the others."""
    others = [other for other in parts if other is not part and not other.drums]
    remarks = [f"Took track {part}" + (f" of {len(parts)}; --track chooses another." if others else ".")]
    losses = {
        "in other tracks": sum(len(other.notes) for other in others),
        "on drums": sum(len(other.notes) for other in parts if other.drums),
        "under the top voice": len(part.notes) - in_line,
        "merged by quantising": in_line - kept,
    }
    if lost := sum(losses.values()):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in losses.items() if count)
        remarks.append(f"Left out {lost:,} of {lost + kept:,} notes: {reasons}.")
    return remarks


def read_tune(path: Path, track: str | None = None) -> Tune:
    """The top voice of the track with this number or name, or else of the one most like a melody."""
    song = load(path)
    parts = parts_of(song)
    part = choose(song, parts, track)
    clock = Clock(song, part.track)
    line = top_voice(part.notes, clock)
    first, last = line.onsets[0], (line.onsets + line.lengths).max() + 1
    if last > MOST_BARS * WHOLE + 1:
        raise UserError(f"{path} is longer than {MOST_BARS:,} bars of 4/4. Export a shorter passage.")
    remarks = ["The file is damaged or cut short, so notes may be missing."] if song.damaged else []

    lack, changes = bars.fill_pickup(bars.signatures(song, part.track, clock))
    line = replace(line, onsets=line.onsets + lack)
    bpm, end = clock.bpm(first, last), float(clock(song.end(part.track))) + lack
    if not is_quantised(line.onsets):
        if pace := feel.own_pace(line.onsets):
            factor, offset = pace
            line = replace(line, onsets=line.onsets * factor + offset, lengths=line.lengths * factor)
            bpm, changes, end = round(bpm * factor, 2), changes[:1], 0
            remarks.append(f"The playing ignores the file's tempo. Took it as {bpm:.0f} bpm, starting on a bar line.")
        elif not feel.follows_grid(line.onsets):
            remarks.append("The playing does not follow the file's beat, so its rhythm and bars are unreliable.")
    notes, (pair, late), moves = quantise(line)

    signed = _signed_key(song, part.track, clock, first, last)
    named = named_key(part.name, notes)
    key = named or estimate_key(notes, signed)
    remarks = [*_account(parts, part, len(line.onsets), len(notes)), *remarks, *moves]
    if estimated := key not in (named, signed):
        doubt = f"which do not fit the file's {signed}" if signed else "as the file gives none"
        remarks.append(f"Estimated the key as {key} from the notes, {doubt}.")
    sections, swing = bars.sections(changes, notes, end), (round(100 * late), 2 * WHOLE // pair)
    return Tune(printable(path.stem), notes, sections, key, bpm, tuple(remarks), *swing, estimated, song.damaged)


def _midi_files(folder: Path, skipped: Callable[[Exception], None]) -> list[Path]:
    """Not hidden ones, such as macOS's "._" companions, nor those in hidden folders."""

    def unlisted(error: OSError) -> None:
        skipped(UserError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions."))

    paths: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=unlisted):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [
            Path(parent, name) for name in names if not name.startswith(".") and name.lower().endswith(MIDI_SUFFIXES)
        ]
        if len(paths) > MOST_FILES:
            raise UserError(f"{folder} has more than {MOST_FILES:,} MIDI files. Name a smaller folder.")
    if not paths:
        raise UserError(f"{folder} has no MIDI files ({', '.join(MIDI_SUFFIXES)}). Name a file, or another folder.")
    return sorted(paths)


def read_tunes(path: Path, track: str | None, skipped: Callable[[Exception], None]) -> list[Tune]:
    """From a file, or from every file in and under a folder. There, a bad one goes to `skipped`."""
    if not os.path.isdir(path):
        return [read_tune(path, track)]
    tunes = []
    for file in _midi_files(path, skipped):
        try:
            tunes.append(read_tune(file, track))
        except UserError as error:
            skipped(error)
    if not tunes:
        cure = "Name another folder" + ("." if track is None else ", or another --track.")
        raise UserError(f"None of the MIDI files in {path} has a melody that can be read. {cure}")
    return tunes
