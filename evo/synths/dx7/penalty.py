"""What a voice is charged for losing its target's pitch or envelope, both of which the losses hardly hear."""

from evo.jit import kernel

FREE_CENTS, MOST_CENTS, PER_CENT = 3, 50, 0.02
LEAST_SHARE = 0.4
LEAST_COSINE, PER_COSINE = 0.95, 4


@kernel
def penalty(cents: float, low_share: float, cosine: float) -> float:
    """As a share of its error.

    `low_share` is its low harmonics' share of its energy, over the target's. `cosine` is that of their envelopes.
    """
    out_of_tune = PER_CENT * min(max(abs(cents) - FREE_CENTS, 0), MOST_CENTS)
    return out_of_tune + max(1 - low_share / LEAST_SHARE, 0) + PER_COSINE * max(LEAST_COSINE - cosine, 0)
