"""Eight-bar 4/4 loops from a second-order Markov chain: python benchmarks/markov.py STYLE_FOLDER OUT

Rhythm and pitch are two chains: from 60 tunes, one over both at once has so few choices that it recites them.
To be a fair baseline, rhythm knows its place in the bar, and major and minor tunes are learnt apart.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import mido

BEAT = 48  # ticks, enough for triplets and thirty-seconds
BAR = 4 * BEAT
END = 8 * BAR
ORDER = 2


class Note(NamedTuple):
    onset: int
    length: int
    pitch: int


class Chain:
    """What followed each context. One that was never heard backs off to a shorter one."""

    def __init__(self, sequences: Iterable[Sequence[Hashable]]) -> None:
        self.followers = defaultdict(list)
        for sequence in sequences:
            padded = [None] * ORDER + list(sequence)
            for i in range(ORDER, len(padded)):
                for size in range(ORDER + 1):
                    self.followers[tuple(padded[i - size : i])].append(padded[i])

    def walk(self, rng: random.Random) -> Iterator:
        context = (None,) * ORDER
        while True:
            heard = next(context[i:] for i in range(ORDER + 1) if context[i:] in self.followers)
            state = rng.choice(self.followers[heard])
            context = (*context[1:], state)
            yield state


def read(path: Path) -> tuple[str, list[Note]]:
    """A one-voice file's key, C or Am, and its notes moved there. One with no key signature is taken to be in C."""
    file = mido.MidiFile(path)
    key, notes, held, ticks = None, [], {}, 0
    for message in file.merged_track:
        ticks += message.time
        now = round(ticks * BEAT / file.ticks_per_beat)
        if message.type == "key_signature":
            key = key or message.key
        elif message.type in ("note_on", "note_off"):
            if (onset := held.pop(message.note, now)) < now:
                notes.append(Note(onset, now - onset, message.note))
            if message.type == "note_on" and message.velocity:
                held[message.note] = now
    key = key or "C"
    common = "Am" if key.endswith("m") else "C"
    shift = tonic(common) - tonic(key)
    shift += 12 * round((69 - shift - mean(note.pitch for note in notes)) / 12)  # and to a common octave
    return common, [note._replace(pitch=note.pitch + shift) for note in sorted(notes)]


def tonic(key: str) -> int:
    return "C D EF G A B".index(key[0]) + key.count("#") - key.count("b")


def rhythm(notes: Sequence[Note]) -> list[tuple[int, int, int]]:
    """Each note's place in the bar, its length and the time to the next, without the silent bars of interludes."""
    states = []
    for note, following in pairwise(notes):
        rest = following.onset - note.onset - note.length
        gap = note.length + (rest % BAR if rest > 0 else rest)
        states.append((note.onset % BAR, min(note.length, gap), gap))
    return states


def past_pickup(notes: Sequence[Note]) -> list[Note]:
    first = notes[0].onset + -notes[0].onset % BAR
    return [note for note in notes if note.onset >= first]


def compose(rhythms: Chain, pitches: Chain, rng: random.Random) -> Iterator[Note]:
    now = 0
    for (place, length, gap), pitch in zip(rhythms.walk(rng), pitches.walk(rng), strict=True):
        now += (place - now) % BAR  # nothing, except at the start and after a dead end
        if now >= END:
            return
        yield Note(now, min(length, END - now), pitch)
        now += gap


def save(notes: Iterable[Note], key: str, path: Path) -> None:
    track = mido.MidiTrack([mido.MetaMessage("time_signature"), mido.MetaMessage("key_signature", key=key)])
    now = 0
    for onset, length, pitch in notes:
        track.append(mido.Message("note_on", note=pitch, time=onset - now))
        track.append(mido.Message("note_off", note=pitch, time=length))
        now = onset + length
    track.append(mido.MetaMessage("end_of_track", time=END - now))
    mido.MidiFile(ticks_per_beat=BEAT, tracks=[track]).save(path)


def write_loops(style: Path, out: Path, count: int, seed: int) -> None:
    tunes = [(key, past_pickup(notes)) for key, notes in map(read, sorted(style.glob("*.mid")))]
    keys = [key for key, _ in tunes]
    rhythms = Chain(rhythm(notes) for _, notes in tunes)
    pitches = {key: Chain([note.pitch for note in notes] for its, notes in tunes if its == key) for key in set(keys)}
    rng = random.Random(seed)
    out.mkdir(parents=True, exist_ok=True)
    for number, key in enumerate(rng.choices(keys, k=count), 1):
        save(compose(rhythms, pitches[key], rng), key, out / f"{number:03}.mid")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    write_loops(**vars(parser.parse_args()))
