"""What a voice is charged for losing its target's pitch or envelope, both of which the losses hardly hear."""

from evo.jit import kernel

IN_TUNE, MOST_CENTS, A_CENT = 3, 50, 0.02
ROOTED = 0.4
SHAPELY, SHAPELESS = 0.95, 4


@kernel
def strain(cents: float, root: float, shape: float) -> float:
    """As a share of its error.

    `root` is its low harmonics' share of its energy, over the target's. `shape` is the cosine of their envelopes.
    """
    out_of_tune = A_CENT * min(max(abs(cents) - IN_TUNE, 0), MOST_CENTS)
    return out_of_tune + max(1 - root / ROOTED, 0) + SHAPELESS * max(SHAPELY - shape, 0)
