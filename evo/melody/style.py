"""A style: pooled statistics of some tunes, from which no tune can be read back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evo.melody.features import Surprises, table
from evo.melody.fitness import quotes_of
from evo.melody.harmony import Follows
from evo.melody.idiom import Idiom
from evo.melody.keys import Key, parse_key
from evo.melody.line import Ints, pulse_of
from evo.melody.metre import Metre, parse_metre
from evo.melody.passages import Passage, passage_of, stretches
from evo.melody.profile import Profile
from evo.melody.tune import Tune

SIZES = (1, 2, 4, 8, 16)  # bars. Most features depend on length, so each has its own profile.


def _profile(passages: Sequence[Passage], bars: int, surprises: Sequence[Surprises]) -> Profile:
    """Every tune weighs the same. Its earlier stretches weigh more, since they are surer to start with a phrase."""
    records = [stretches(passage, bars, surprises[passage.minor]) for passage in passages]
    weights = [(earlier := 1 / np.arange(1, len(some) + 1) ** (bars / 4)) / earlier.sum() for some in records]
    return Profile.of(np.concatenate([table(some) for some in records]), np.concatenate(weights))


@dataclass(frozen=True)
class Style:
    name: str
    idiom: Idiom
    profiles: dict[int, Profile]
    key: Key  # this and the next three are what is usual in it
    metre: Metre
    bpm: float
    compass: tuple[int, int, int]  # low, middle and high MIDI pitch
    quotes: Ints  # hashes of runs of its tunes that loops must not copy. They are never stored.
    follows: Follows = "key"

    @classmethod
    def learn(cls, name: str, tunes: Sequence[Tune], tonic: int | None = None) -> Self:
        passages = [passage_of(tune, tonic) for tune in tunes]
        idiom = Idiom.empty()
        for passage in passages:
            idiom.count(passage.line, pulse_of(passage.metre), passage.minor)
        surprises = [Surprises.of(idiom.odds(minor)) for minor in (False, True)]
        minor = 2 * sum(passage.minor for passage in passages) > len(passages)
        low, middle, high = np.percentile(np.concatenate([tune.notes["pitch"] for tune in tunes]), [1, 50, 99])
        return cls(
            name,
            idiom,
            {bars: _profile(passages, bars, surprises) for bars in SIZES},
            Counter(tune.key for tune in tunes if tune.key.minor == minor).most_common(1)[0][0],
            Counter(passage.metre for passage in passages).most_common(1)[0][0],
            round(float(np.median([tune.bpm for tune in tunes])), 2),
            (int(low), int(middle), int(high)),
            quotes_of(passage.line for passage in passages),
        )

    def open_to_quoting(self) -> Self:
        return replace(self, quotes=quotes_of([]))

    def profile(self, bars: int) -> Profile:
        return self.profiles[min(self.profiles, key=lambda size: abs(np.log(size / bars)))]

    def to_json(self) -> dict[str, Any]:
        profiles = {str(bars): profile.to_json() for bars, profile in self.profiles.items()}
        parts = {"key": str(self.key), "metre": str(self.metre), "idiom": self.idiom.to_json(), "profiles": profiles}
        return {"name": self.name, "bpm": self.bpm, "compass": self.compass} | parts

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "key": parse_key(data["key"]),
            "metre": parse_metre(data["metre"]),
            "compass": tuple(data["compass"]),
            "quotes": quotes_of([]),
            "idiom": Idiom.from_json(data["idiom"]),
            "profiles": {int(bars): Profile.from_json(profile) for bars, profile in data["profiles"].items()},
        }
        return cls(**data | parts)
