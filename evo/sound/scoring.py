"""Rendering and scoring patches on every core."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evo.errors import UserError
from evo.search.individuals import Floats
from evo.sound.comparison import Comparison
from evo.sound.descriptors import SILENCE, Describer
from evo.sound.losses import MelLoudness
from evo.sound.settings import DAW_RATE, Settings
from evo.sound.spectrogram import Analysis, Frames
from evo.sound.target import Target
from evo.sound.traits import traits_of
from evo.synths.engines import synth_of
from evo.synths.instrument import Instrument
from evo.synths.synth import Audio, Patches, Space, Traits


class Scorer:
    """A patch's figures depend on nothing but the patch, so any number of jobs gives the same result.

    Its error is the mean over the target's samples. All else is of the first.
    """

    def __init__(self, instrument: Instrument, target: Target, settings: Settings, jobs: int) -> None:
        self.instrument, self.synth = instrument, synth_of(instrument, jobs)
        self.target, self.settings, self.jobs = target, settings, jobs
        # Two threads to a host, so that it goes on while its last note is scored.
        self.threads = ThreadPoolExecutor(jobs * (2 if self.synth.slow else 1))
        self.samples = [Comparison(sample, settings, self.synth) for sample in target.samples]
        self._first = self.samples[0]
        self.note = self._first.note
        self._describe = Describer(self._first.frames, target.key)
        self.target_descriptors = self._describe.place_target(self._first.wanted)

    @cached_property
    def traits(self) -> Traits:
        """Only the DX7's spaces are fitted to the target."""
        return Traits() if self.instrument.plugin else traits_of(self.target, self.settings.velocity)

    @cached_property
    def space(self) -> Space:
        if self.settings.space not in self.synth.spaces:
            raise UserError(f"the space {self.settings.space} is the DX7's. Narrow a plug-in's in its profile.")
        return self.synth.spaces[self.settings.space](self.traits)

    @cached_property
    def _bands(self) -> MelLoudness:
        return MelLoudness(self._first.wanted, self._first.frames, bands=128)

    def close(self) -> None:
        self.threads.shutdown(cancel_futures=True)

    def _describe_unless_faint(self, sound: Analysis) -> tuple[float, ...]:
        """A faint voice is mostly the DX7's rounding noise. Such voices would fill a third of a map."""
        return SILENCE if self._first.strict and self._first.faintness(sound) else self._describe(sound)

    def _share_out(self, work: Callable[[Patches], list[tuple[Any, ...]]], patches: Patches) -> list[NDArray[Any]]:
        """The columns of the rows that `work` gives, one row a patch."""
        count = len(patches) if self.synth.slow else min(self.jobs, len(patches))
        shares = self.threads.map(work, np.array_split(patches, count))
        return [np.array(column) for column in zip(*(row for share in shares for row in share), strict=True)]

    def _quick_scores(self, patches: Patches, *measures: Callable[[Analysis], Any]) -> list[NDArray[Any]]:
        """Errors, and then a column for each measure."""
        everything: list[Callable[[Analysis], Any]] = [self._first, *measures]

        def heard(share: Patches, sample: Comparison) -> Iterator[Analysis]:
            return map(sample.frames.analyse, self.synth.sketch(share, sample.note, sample.rate, len(sample.wanted)))

        def work(share: Patches) -> list[tuple[Any, ...]]:
            order = self.synth.quickest_order(share)
            rows = [[measure(sound) for measure in everything] for sound in heard(share[order], self._first)]
            for sample in self.samples[1:]:
                for row, sound in zip(rows, heard(share[order], sample), strict=True):
                    row[0] += sample(sound)
            return [(rows[place][0] / len(self.samples), *rows[place][1:]) for place in np.argsort(order)]

        return self._share_out(work, patches)

    def estimate(self, patches: Patches, *, hide_faint: bool = False) -> tuple[Floats, NDArray[np.float32]]:
        """Errors and descriptors, from the fast engine. `hide_faint` describes faint voices as silence."""
        errors, descriptors = self._quick_scores(patches, self._describe_unless_faint if hide_faint else self._describe)
        return errors, descriptors.astype(np.float32)

    def examine(self, patches: Patches) -> tuple[Floats, NDArray[np.float32], NDArray[np.float32]]:
        """Their misfits too, for a surrogate to learn from."""
        errors, descriptors, misfits = self._quick_scores(patches, self._describe, self._bands.misfits)
        return errors, descriptors.astype(np.float32), misfits

    def _true_scores(self, patches: Patches, sample: Comparison) -> list[NDArray[Any]]:
        wanted = sample.sample.audio
        loss = sample.loss(wanted, DAW_RATE, exact=True)
        outline = MelLoudness(wanted, Frames.spread(len(wanted), DAW_RATE, 4096, 4, most=16), bands=96)

        def work(share: Patches) -> list[tuple[Any, ...]]:
            notes = self.synth.play(share, sample.note, DAW_RATE, len(wanted))
            return [(loss(loss.frames.analyse(audio)), outline(outline.frames.analyse(audio))) for audio in notes]

        return self._share_out(work, patches)

    def confirm(self, patches: Patches) -> tuple[Floats, NDArray[np.float32]]:
        """Errors as they will be in a DAW, and coarse spectrograms by which to tell the sounds apart."""
        errors, outlines = zip(*(self._true_scores(patches, sample) for sample in self.samples), strict=True)
        return np.mean(errors, axis=0), outlines[0].reshape(len(patches), -1)

    def errors_by_sample(self, patch: Patches) -> list[float]:
        return [float(self._true_scores(patch[None], sample)[0][0]) for sample in self.samples]

    def play(self, patch: Patches) -> Audio:
        """What the user hears: the true engine, at the target's level as far as that does not clip."""
        (audio,) = self.synth.play(patch[None], self.note, DAW_RATE, len(self.target.audio))
        loud, peak = float(np.linalg.norm(audio)), float(np.abs(audio).max())
        return audio * min(float(np.linalg.norm(self.target.audio)) / loud, 0.99 / peak) if peak else audio
