"""Several samples of one instrument, as one target."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from evo.errors import UserError
from evo.sound.target import Target

LOUDEST = 110  # the velocity of a note's loudest layer, if none is given
ALIKE = 1.2  # peaks that are closer than this may have been normalised
ATTACK = 16384  # samples, by whose level layers are ranked


def _velocities(samples: Sequence[Target], first: int | None, usual: int) -> list[int]:
    """Layers of one note are spaced as in General MIDI, where level goes with the square of velocity."""
    roots = [float(np.linalg.norm(sample.audio[:ATTACK])) ** 0.5 for sample in samples]
    for one, other in combinations(samples, 2):
        peaks = sorted(float(np.abs(sample.audio).max()) for sample in (one, other))
        if one.key == other.key and peaks[1] < ALIKE * peaks[0]:
            raise UserError(
                f"{one.name} and {other.name} play the same note at about the same level, so neither is plainly the "
                "softer. Give --velocity for the first file, and --also-velocities for the others."
            )
    layers = [[root for root, other in zip(roots, samples, strict=True) if other.key == one.key] for one in samples]
    shares = [root / max(own) for root, own in zip(roots, layers, strict=True)]
    loudest = first / shares[0] if first else LOUDEST if min(shares) < 1 else usual
    return [min(max(round(loudest * share), 1), 127) for share in shares]


def together(samples: Sequence[Target], first: int | None, others: Sequence[int] | None, usual: int) -> Target:
    """`first` and `others` are velocities, as far as they are known."""
    velocities = [first or usual, *others] if others else _velocities(samples, first, usual)
    main, *rest = (replace(sample, velocity=velocity) for sample, velocity in zip(samples, velocities, strict=True))
    return replace(main, others=tuple(rest))
