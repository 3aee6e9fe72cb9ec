"""From scale degrees to pitches, in a key, over chords and within a range. Changing these needs no new search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evo.melody.chords import Chord
from evo.melody.keys import Key
from evo.melody.line import DEGREES, STRONG, TONIC, Ints, Pulse, scale_pitches
from evo.notes import pitch_class
from evo.search.individuals import Floats

Follows = Literal["key", "root", "chord"]
"""What degrees count from: the key's tonic, each chord's root, or each chord's root with only its own notes."""

_LETTERS = "CDEFGAB"
_UPWARD = np.arange(DEGREES) - TONIC


def _root_step(key: Key, chord: Chord) -> int:
    """Which degree of the key the chord stands on: by its sound if the key has that, or else by its letter."""
    semitones = (pitch_class(chord.root) - key.tonic) % 12
    by_letter = (_LETTERS.index(chord.root[0]) - _LETTERS.index(key.root[0])) % 7
    return by_letter if key.scale[by_letter] == semitones or semitones not in key.scale else key.scale.index(semitones)


def _bent_scale(key: Key, chord: Chord | None) -> list[int]:
    """The key's scale, but with the chord's notes where it lacks them, as E7 brings G# to A minor."""
    scale = list(key.scale)
    if chord:
        for (steps, _), tone in reversed(list(zip(chord.tones, chord.classes, strict=True))):
            step = (_root_step(key, chord) + steps) % 7
            if (tone - key.tonic) % 12 not in key.scale:
                scale[step] += (tone - key.tonic - scale[step] + 6) % 12 - 6
    return scale


def _nearest(pitches: Ints, allowed: Ints) -> Ints:
    nearest: Ints = allowed[abs(pitches[..., None] - allowed).argmin(axis=-1)]
    return nearest


def _folded(pitches: Ints, low: int, high: int) -> Ints:
    raised = pitches + 12 * ((low - pitches + 11) // 12).clip(0)
    folded: Ints = raised - 12 * ((raised - high + 11) // 12).clip(0)
    return folded


@dataclass(frozen=True)
class Harmony:
    key: Key
    tonic: int  # its MIDI pitch
    chords: Sequence[Chord | None]  # for each beat
    low: int
    high: int
    follows: Follows
    pulse: Pulse
    free: NDArray[np.bool_]  # for each beat, whether chords and range may move its notes

    def _chord(self, beat: int) -> Chord | None:
        """A line that follows chords takes the key's own when there is none."""
        if self.chords[beat] or self.follows == "key":
            return self.chords[beat]
        return Chord("", self.key.root, tuple((step, self.key.scale[step]) for step in (0, 2, 4)), self.key.tonic)

    def _in_range(self, pitches: Ints, classes: Sequence[int]) -> Ints:
        """Moved by octaves, or in a range too narrow for that, to the nearest of these classes."""
        pitches, span = _folded(pitches, self.low, self.high), np.arange(self.low, self.high + 1)
        allowed = span[np.isin(span % 12, classes)]
        return np.where(pitches < self.low, _nearest(pitches, allowed if len(allowed) else span), pitches)

    def _pitches(self, chord: Chord | None, strong: bool, arrival: bool) -> Ints:
        """[off the beat, degree, semitones raised], before the range is applied."""
        scale = scale_pitches(_bent_scale(self.key, chord), self.tonic)
        if chord and self.follows != "key":
            shift = (_root_step(self.key, chord) + 3) % 7 - 3
            scale = scale[(np.arange(DEGREES) + shift).clip(0, DEGREES - 1)]
        room = np.diff(scale, append=scale[-1]).clip(1) - 1  # a raised note stays short of the next degree
        pitches = np.repeat((scale[:, None] + np.minimum(np.arange(3), room[:, None]))[None], 2, axis=0)
        if chord:
            tones = np.flatnonzero(np.isin(np.arange(-48, 180) % 12, chord.classes)) - 48
            if self.follows == "chord":  # a triad's rungs become this chord's, however many it has
                rungs = tones.searchsorted(scale[TONIC]) + 3 * (_UPWARD // 7) + np.minimum(_UPWARD % 7 // 2, 2)
                pitches[:] = tones[rungs.clip(0, len(tones) - 1), None]
            elif self.follows == "root":  # the bass note comes first, and stands for the root throughout
                bass = _nearest(pitches, np.arange(chord.bass - 48, 180, 12))
                pitches[0] = bass[0] if arrival else _nearest(pitches[0], tones) if strong else pitches[0]
                pitches[:, _UPWARD % 7 == 0] = bass[:, _UPWARD % 7 == 0]
            elif strong or arrival:
                pitches[0] = _nearest(pitches[0], tones)
        return pitches

    @cached_property
    def _tables(self) -> tuple[Ints, Ints]:
        """Pitches as the degrees would have them, and as they are played."""
        made = {}
        cases = []
        for beat, free in enumerate(self.free):
            chord, place = self._chord(beat) if free else None, beat % len(self.pulse.roles)
            strong = self.pulse.weight_at[self.pulse.starts[place]] <= STRONG
            cases.append(case := (chord, bool(strong), place == 0 or chord != self._chord(beat - 1), free))
            if case not in made:
                pitches, classes = self._pitches(*case[:3]), chord.classes if chord else list(self.key.classes)
                made[case] = pitches, self._in_range(pitches, classes) if free else _folded(pitches, 0, 127)
        wanted, played = zip(*(made[case] for case in cases), strict=True)
        return np.array(wanted), np.array(played)

    @property
    def pitches(self) -> Ints:
        """[beat, off the beat, degree, semitones raised]"""
        return self._tables[1]

    @cached_property
    def in_chord(self) -> NDArray[np.bool_]:
        """[beat, pitch class]. With no chord, every note is."""
        chords = map(self._chord, range(len(self.chords)))
        return np.array([np.isin(np.arange(12), chord.classes if chord else range(12)) for chord in chords])

    @property
    def preference(self) -> Floats:
        """[beat, off the beat, degree]: a factor on the odds of a new note, for being in range and in the chord."""
        wanted, played = (pitches[..., 0] for pitches in self._tables)
        fits = np.take_along_axis(self.in_chord[:, None], wanted[:, 1:] % 12, axis=2)
        preference: Floats = np.where(wanted == played, 1, 1e-4) * np.where(fits, 1, [[0.25], [0.8]])
        return preference
