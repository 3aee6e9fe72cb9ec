"""A stem's notes as pieces of audio, each with its whole tail."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bridge.audio import sounds
from bridge.audio.rehearsal import LONGEST_TRIAL, loudness_gain, typical_note
from bridge.bounce.parts import Played
from evo.synths.instrument import DX7, Instrument
from evo.synths.synth import Audio, Note

TAILS = (1, 4, 16)  # seconds, tried in turn. What outlasts them all is faded out.
SILENT = 3e-4  # of its peak
PHRASE = 20  # seconds after which a plug-in's phrase is cut at the next gap, or at twice that regardless


class Piece(NamedTuple):
    time: float
    instrument: Instrument
    patch: tuple[int, ...]
    phrase: tuple[tuple[float, Note], ...]
    typical: Note  # of its stem, by which the patch is levelled, as in the app


def _phrases(notes: Sequence[Played], *, together: bool) -> Iterator[list[Played]]:
    phrase, end = list[Played](), 0.0
    for played in notes:
        if phrase and (not together or played.time - phrase[0].time > PHRASE * (2 if played.time < end else 1)):
            yield phrase
            phrase = []
        phrase.append(played)
        end = max(end, played.time + played.note.hold)
    yield phrase


def pieces(stem: Sequence[Played], instruments: Mapping[str, Instrument]) -> Iterator[Piece]:
    """A plug-in is given phrases, so that it glides and steals voices as in a DAW. The others play note by note."""
    if not stem:
        return
    typical = typical_note((played.note.key for played in stem), max(played.note.hold for played in stem))
    for patch, notes in groupby(stem, lambda played: played.patch):
        instrument = instruments[patch.synth] if patch else DX7
        for phrase in _phrases(list(notes), together=bool(instrument.plugin and instrument.plugin.format != "Faust")):
            timed = tuple((played.time - phrase[0].time, played.note) for played in phrase)
            yield Piece(phrase[0].time, instrument, patch.values if patch else sounds.PLAIN, timed, typical)


class Renderer:
    """For any number of threads."""

    def __init__(self, rate: int, bpm: float) -> None:
        self._rate, self._bpm = rate, bpm
        self._tails: dict[tuple[int, ...], int] = {}  # the last that each patch needed
        self._remembering = lru_cache(128)(self._whole)

    def _once(self, piece: Piece, seconds: float) -> Audio:
        what, samples = (piece.instrument, piece.patch, piece.phrase), round(seconds * self._rate)
        return np.atleast_2d(sounds.rendered(*what, self._rate, samples, stereo=True, bpm=self._bpm))

    def _whole(self, piece: Piece) -> Audio:
        end = max(time + note.hold for time, note in piece.phrase)
        for tail in TAILS[TAILS.index(self._tails.get(piece.patch, TAILS[0])) :]:
            audio = self._once(piece, end + tail)
            sizes = abs(audio).max(axis=0)
            heard = np.flatnonzero(sizes > SILENT * sizes.max())
            if (length := heard[-1] + 1 if len(heard) else 0) < len(sizes) - self._rate // 4:
                break
        else:
            for channel in audio:
                sounds.fade_out(channel, TAILS[-1] * self._rate / 2)
        self._tails[piece.patch] = tail
        return audio[:, :length] * np.float32(loudness_gain(piece.patch, piece.typical, self._rate, piece.instrument))

    def __call__(self, piece: Piece) -> Audio:
        """[channel, sample], with one channel or two."""
        brief = len(piece.phrase) == 1 and piece.phrase[0][1].hold < LONGEST_TRIAL
        return self._remembering(piece._replace(time=0)) if brief else self._whole(piece)
