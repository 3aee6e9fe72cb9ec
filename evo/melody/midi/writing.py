"""Writing a loop as a MIDI file that a DAW imports at the right length."""

from pathlib import Path

from mido import Message, MetaMessage, MidiFile, MidiTrack, bpm2tempo

from evo.melody.keys import Key
from evo.melody.metre import DOTTED_QUARTER, QUARTER, WHOLE, Metre
from evo.melody.tune import FINE, Notes


def loop_paths(folder: Path, count: int) -> list[Path]:
    """They sort in order."""
    return [folder / f"loop-{number:0{max(len(str(count)), 2)}}.mid" for number in range(1, count + 1)]


def write_loop(path: Path, notes: Notes, bars: int, metre: Metre, key: Key, bpm: float) -> None:
    """From notes in FINE ticks. The track ends on the last bar line, even after a rest.

    MIDI knows major and minor only, so a mode gets the signature with its notes, and its own name is in the track's.
    """
    signature = Key.signed(key.sharps, key.minor)
    click = DOTTED_QUARTER if set(metre.beats) == {DOTTED_QUARTER} else WHOLE // metre.unit  # a tick is a MIDI clock
    track = MidiTrack(
        [
            MetaMessage("track_name", name=f"{path.stem} ({key})"),
            MetaMessage("time_signature", numerator=metre.count, denominator=metre.unit, clocks_per_click=click),
            MetaMessage("key_signature", key=signature.root + "m" * key.minor),
            MetaMessage("set_tempo", tempo=bpm2tempo(bpm)),
        ]
    )
    now = 0
    for onset, length, pitch, velocity in notes.tolist():
        track.append(Message("note_on", note=pitch, velocity=velocity, time=onset - now))
        track.append(Message("note_off", note=pitch, time=length))
        now = onset + length
    track.append(MetaMessage("end_of_track", time=bars * metre.ticks * FINE // QUARTER - now))
    with path.open("xb") as file:
        MidiFile(type=0, ticks_per_beat=FINE, tracks=[track]).save(file=file)
