"""A Fourier transform with a frame in each vector lane, since kernels cannot call SciPy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper
from evo.lanes import load, store


class Transform(NamedTuple):
    """The tables for `power_spectra`."""

    places: NDArray[np.uint32]  # where each sample is to be stored: pairs of them, in bit-reversed order
    turns: NDArray[np.float32]  # [bin, 2]: the cosine and sine of its angle


def transform(size: int) -> Transform:
    """`size` is a power of two."""
    pairs = np.arange(size).reshape(*[2] * (size.bit_length() - 2), 2).T.reshape(2, -1).T
    angles = np.linspace(0, np.pi, size // 2, endpoint=False)
    return Transform(
        pairs.ravel().astype(np.uint32), np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    )


@helper
def power_spectra(frames: NDArray[np.float32], turns: NDArray[np.float32], power: NDArray[np.float32]) -> None:
    """Of a real frame in each lane, which it overwrites, for all bins but the first."""
    size, span = len(frames), 2
    while span < size:
        stride = size // span
        for start in range(0, size, 2 * span):
            for step in range(span // 2):
                cosine, sine = turns[np.uint64(step * stride), 0], turns[np.uint64(step * stride), 1]
                here = start + 2 * step
                real, imaginary = load(frames, (here + span,)), load(frames, (here + span + 1,))
                real, imaginary = real * cosine + imaginary * sine, imaginary * cosine - real * sine
                first, second = load(frames, (here,)), load(frames, (here + 1,))
                store(frames, (here,), first + real)
                store(frames, (here + 1,), second + imaginary)
                store(frames, (here + span,), first - real)
                store(frames, (here + span + 1,), second - imaginary)
        span *= 2
    for index in range(1, len(power)):
        real, imaginary = load(frames, (2 * index,)), load(frames, (2 * index + 1,))
        real_back, imaginary_back = load(frames, (size - 2 * index,)), load(frames, (size - 2 * index + 1,))
        odd_real, odd_imaginary = imaginary + imaginary_back, real_back - real
        x = real + real_back + odd_real * turns[index, 0] + odd_imaginary * turns[index, 1]
        y = imaginary - imaginary_back + odd_imaginary * turns[index, 0] - odd_real * turns[index, 1]
        store(power, (index,), (x * x + y * y) * 0.25)
