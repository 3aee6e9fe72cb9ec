"""The key of a melody, from its notes and from what its file claims."""

import re

import numpy as np
from numpy.typing import NDArray

from evo.melody.keys import MODES, Key
from evo.melody.metre import WHOLE
from evo.melody.tune import Notes
from evo.notes import ROOT

# How much each pitch class above the tonic is used in major and in minor: Aarden's counts in the Essen folk songs
# ("Dynamic melodic expectancy", 2003), in per cent.
_USE = np.array(
    [
        [17.77, 0.15, 14.93, 0.16, 19.80, 11.36, 0.29, 22.06, 0.15, 8.15, 0.23, 4.95],
        [18.26, 0.74, 14.05, 16.86, 0.70, 14.44, 0.70, 18.62, 4.57, 1.93, 7.38, 1.76],
    ]
)
_DEGREES = (np.arange(12) - np.arange(12)[:, None]) % 12  # [tonic, pitch class]
_PROFILES = _USE - _USE.mean(axis=1, keepdims=True)
_PROFILES = (_PROFILES / np.linalg.norm(_PROFILES, axis=1, keepdims=True))[:, _DEGREES]

FIRST, LAST = 0.05, 0.15  # what it adds to a key's correlation that the melody starts, or ends, on its tonic
# How far behind the best key a signature may be. Programs write C major unasked, and many never flag a minor key.
TRUST, TRUST_IN_C, TRUST_OVER_RELATIVE = 0.45, 0.1, 0.15
FEW = 8  # notes, which say so little that the trust is doubled


def _fits(notes: Notes) -> NDArray[np.float64]:
    """How well each key fits, by [minor, tonic]: Krumhansl and Schmuckler's correlation, and the outer notes."""
    classes = notes["pitch"] % 12
    use = np.bincount(classes, notes["length"].clip(max=WHOLE), 12)
    use -= use.mean()
    fit: NDArray[np.float64] = _PROFILES @ (use / (np.linalg.norm(use) + 1e-9))
    fit[:, classes[0]] += FIRST
    fit[:, classes[-1]] += LAST
    return fit


def _in_mode(key: Key, notes: Notes) -> Key:
    """A mode on the same tonic, if more than one note lies outside the key and none outside the mode."""
    uses = np.bincount(notes["pitch"] % 12, minlength=12)
    modes = (Key(key.root, mode) for mode in (("dorian", "phrygian") if key.minor else ("mixolydian",)))
    doubted = len(notes) - uses[list(key.classes)].sum() > 1
    return next((mode for mode in modes if doubted and uses[list(mode.classes)].sum() == len(notes)), key)


def named_key(name: str, notes: Notes) -> Key | None:
    """From a track's name such as "loop-01 (F# dorian)", as Ecotone writes them, unless its notes have moved since."""
    named = re.search(rf"\(({ROOT}) ({'|'.join(MODES)})\)$", name)
    key = named and Key(named[1], named[2])
    return key if key and np.isin(notes["pitch"] % 12, list(key.classes)).mean() >= 0.8 else None


def estimate_key(notes: Notes, signed: Key | None = None) -> Key:
    """The key of a signature if the notes bear it out, and otherwise the one that they fit best."""
    fit = _fits(notes)
    minor, tonic = divmod(int(fit.argmax()), 12)
    best = Key.on(tonic, bool(minor))
    if not signed:
        return _in_mode(best, notes)
    trust, relative = TRUST, Key.signed(signed.sharps, minor=True)
    if best.minor and best.tonic == relative.tonic:
        best, trust = relative, TRUST_OVER_RELATIVE
    if signed == Key():
        trust = TRUST_IN_C
    behind = fit.max() - fit[int(signed.minor), signed.tonic]
    return signed if behind <= trust * (1 + FEW / len(notes)) else _in_mode(best, notes)
