"""The best voice of each sound in a library, named after it and ready to load."""

import itertools
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.names import file_name, in_ascii, printable, unused
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import NAME_LENGTH
from evo.synths.instrument import Instrument
from evo.synths.saving import voice_of, write_preset

SHORTEST = 3  # letters, to which a word may be cut


class Place(NamedTuple):
    bank: Path
    slot: int | None
    voice: str


def _words(sound: str) -> list[str]:
    """With its folder's, if it has only a number."""
    path = PurePosixPath(sound)
    name = f"{path.parent.name} {path.stem}" if path.stem.isdigit() else path.stem
    return re.findall(r"[A-Za-z0-9#]+", in_ascii(name))


def _least(word: str) -> int:
    """Notes and numbers are not cut, since they tell one sample from the next."""
    return min(len(word), SHORTEST) if word.isalpha() else len(word)


def _shortened(words: Sequence[str], uses: Counter[str]) -> str:
    """Such as "AltoSaxC3". The words that most sounds share are the first to go."""
    if len(spaced := " ".join(words)) <= NAME_LENGTH:
        return spaced or "Match"
    kept = [word[0].upper() + word[1:] for word in words]
    while sum(map(_least, kept)) > NAME_LENGTH and len(kept) > 1:
        del kept[max(range(len(kept)), key=lambda place: (uses[kept[place].lower()], place))]
    while len("".join(kept)) > NAME_LENGTH:
        place = max(range(len(kept)), key=lambda place: len(kept[place]) - _least(kept[place]))
        kept[place] = kept[place][:-1]
    return "".join(kept)


def _numbered(name: str) -> Iterator[str]:
    yield name
    for number in itertools.count(2):
        yield f"{name[: NAME_LENGTH - len(str(number)) - 1].rstrip()} {number}"


def voice_names(sounds: Sequence[str]) -> Iterator[str]:
    """All different, in the DX7's ten ASCII characters."""
    spellings, taken = list(map(_words, sounds)), set[str]()
    uses = Counter(word for words in spellings for word in set(map(str.lower, words)))
    spare = cache(_numbered)  # each carries on where it stopped, since thousands of sounds may share a name
    for words in spellings:
        yield (free := next(name for name in spare(_shortened(words, uses)) if name.lower() not in taken))
        taken.add(free.lower())


def _cartridges(patches: Mapping[str, list[int]], folder: Path) -> dict[str, Place]:
    sounds, size, places = list(patches), sysex.BANK_VOICES, dict[str, Place]()
    names = dict(zip(sounds, voice_names(sounds), strict=True))
    for number, start in enumerate(range(0, len(sounds), size), 1):
        path, members = folder / f"bank-{number:02}.syx", sounds[start : start + size]
        path.write_bytes(sysex.bank([voice_of(names[sound], patches[sound]) for sound in members]))
        places |= {sound: Place(path, slot, names[sound]) for slot, sound in enumerate(members, 1)}
    return places


def _pack(instrument: Instrument, patches: Mapping[str, list[int]], folder: Path) -> dict[str, Place]:
    """An archive, so that every subfolder of a library is still a sound's."""
    (loose := folder / "presets").mkdir()
    places, taken = {}, set[str]()
    for sound, patch in patches.items():
        title = printable(PurePosixPath(sound).stem)
        stem = unused(loose, file_name(title), taken=taken).name
        taken.add(stem.casefold())
        places[sound] = Place(folder / "presets.zip", None, write_preset(instrument, patch, title, loose, stem).name)
    shutil.make_archive(str(loose), "zip", loose)
    return places


def write(instrument: Instrument, voices: Mapping[str, NDArray[np.float64]], folder: Path) -> dict[str, Place]:
    """From each sound's parameters, as result.json gives them."""
    scales = [parameter.maximum if parameter.scaled else 1 for parameter in instrument.parameters]
    patches = {sound: np.rint(values * scales).astype(int).tolist() for sound, values in voices.items()}
    return _pack(instrument, patches, folder) if instrument.plugin else _cartridges(patches, folder)
