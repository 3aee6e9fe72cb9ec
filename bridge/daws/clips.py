"""Writing a melody into a free slot of Live's Session View."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bridge.daws.abletonosc import Replies, ask, exchange
from bridge.daws.adapter import ClipNote
from bridge.daws.device import Place
from bridge.daws.osc import OscLink
from bridge.daws.packets import encoded, is_number
from evo.errors import UserError
from evo.names import counted, printable

BATCH = 180  # notes of 25 bytes: with a chord of every key on top, a datagram is still under 8 kB
BATCHES_A_TICK = 12
_HAS_CLIP, _NOTES = "/live/clip_slot/get/has_clip", "/live/clip/get/notes"


async def write(link: OscLink, track: Place, notes: Sequence[ClipNote], beats: float, name: str) -> str:
    if not (0 < beats < math.inf and all(_playable(note, beats) for note in notes)):
        raise UserError("That melody has notes that no clip can hold. Choose another.")
    slot = await _new_clip(link, track, beats)
    orders = [encoded("/live/clip/set/name", *slot, printable(name)[:100])]
    for first in range(0, len(notes), BATCH):
        fields = [
            field
            for start, length, pitch, velocity in notes[first : first + BATCH]
            for field in (int(pitch), float(start), float(length), int(velocity), False)
        ]
        orders.append(encoded("/live/clip/add/notes", *slot, *fields))
    # With no range given, Live leaves out pitch 127, and sends a dense clip in a datagram too long to leave it.
    orders += [encoded(_NOTES, *slot, 0, 128, start, span) for start, span in _windows(notes, beats)]
    replies = Replies([])
    for first in range(0, len(orders), BATCHES_A_TICK):
        replies.messages += (await exchange(link, orders[first : first + BATCHES_A_TICK])).messages

    arrived = Counter(map(_rounded, _notes(replies, slot))) & Counter(map(_rounded, notes))
    line = f'{arrived.total():,} of {counted(len(notes), "note")} in slot {slot[1] + 1} of "{printable(track.name)}"'
    return f"{line}; Live said: {replies.errors[0]}" if replies.errors else line


def _playable(note: ClipNote, beats: float) -> bool:
    start, length, pitch, velocity = note
    return 0 <= start < beats and 0 < length < math.inf and 0 <= pitch <= 127 and 1 <= velocity <= 127


async def _new_clip(link: OscLink, track: Place, beats: float) -> tuple[int, int]:
    label = f'"{printable(track.name)}"'
    if await ask(link, "/live/track/get/has_midi_input", track.number) != (True,):
        raise UserError(f"{label} is no MIDI track. Route the lane to one.")
    names = await ask(link, "/live/track/get/clips/name", track.number)
    for slot in [(track.number, number) for number, name in enumerate(names) if name is None]:
        question = encoded(_HAS_CLIP, *slot)
        replies = await exchange(link, [question, encoded("/live/clip_slot/create_clip", *slot, float(beats))])
        if replies.to(_HAS_CLIP, *slot) != (False,):
            continue  # it was filled a moment ago, and what is in it is not ours
        for _ in range(0 if replies.errors else 5):
            if await ask(link, _HAS_CLIP, *slot) == (True,):
                return slot
        reason = f" ({replies.errors[0]})" if replies.errors else ""
        raise UserError(f"Live made no clip on {label}{reason}. Unfreeze the track, or choose another.")
    raise UserError(f"Every slot of {label} is in use. Add a scene, or delete a clip.")


def _windows(notes: Sequence[ClipNote], beats: float) -> Iterator[tuple[float, float]]:
    """Spans of time with a batch of notes in each. They meet between notes, where rounding cannot matter."""
    starts = sorted(note[0] for note in notes)
    edge, first = -1.0, 0
    for index in range(1, len(starts)):
        if index - first >= BATCH and starts[index] - starts[index - 1] > 1e-3:
            following = (starts[index - 1] + starts[index]) / 2
            yield edge, following - edge
            edge, first = following, index
    yield edge, beats + 1 - edge


def _notes(replies: Replies, slot: tuple[int, int]) -> Iterator[ClipNote]:
    for fields in replies.every(_NOTES, *slot):
        for pitch, start, length, velocity, _ in zip(*[iter(fields)] * 5, strict=False):
            if all(is_number(field) and abs(field) < 1e9 for field in (pitch, start, length, velocity)):
                yield start, length, pitch, velocity


def _rounded(note: ClipNote) -> tuple[float, ...]:
    """As OSC carries it."""
    return tuple(np.array(note, np.float32).tolist())
