"""Which patches of a hosted synth a search may try."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evo.synths.instrument import Knob
from evo.synths.synth import Patches


class KnobSpace:
    """A gene for each knob that is not pinned. Each of its values has an equal share."""

    def __init__(self, knobs: Sequence[Knob]) -> None:
        self.searched = [index for index, knob in enumerate(knobs) if knob.low < knob.high]
        self.inherited = [index for index in range(len(knobs)) if index not in self.searched]
        self.size = len(self.searched)
        self._pinned = np.array([knob.low for knob in knobs], "<u2")
        self._lows = self._pinned[self.searched].astype(np.intp)
        self._counts = np.array([knobs[index].high + 1 for index in self.searched], np.intp) - self._lows

    def decode(self, genes: NDArray[np.float32]) -> Patches:
        patches = np.tile(self._pinned, (len(genes), 1))
        patches[:, self.searched] = self._lows + np.minimum(genes * self._counts, self._counts - 1).astype(np.intp)
        return patches

    def encode(self, patches: Patches) -> NDArray[np.float32]:
        return np.asarray(((patches[:, self.searched] - self._lows + 0.5) / self._counts).clip(0, 1), np.float32)
