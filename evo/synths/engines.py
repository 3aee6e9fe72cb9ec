"""Any instrument behind the Synth interface."""

from collections.abc import Iterator
from functools import partial
from threading import Semaphore

import numpy as np

from evo.synths.dx7.synth import DX7
from evo.synths.hosted import pool
from evo.synths.hosted.space import KnobSpace
from evo.synths.instrument import Instrument
from evo.synths.synth import Audio, Note, Patches, Synth


def _notes(
    instrument: Instrument, hosts: Semaphore, patches: Patches, note: Note, rate: int, samples: int, *, final: bool
) -> Iterator[Audio]:
    """A patch on which the plug-in fails is silent."""
    for patch in patches.tolist():
        try:
            with hosts:
                audio = pool.render(instrument, patch, [(0, note)], rate, samples, final=final)
        except pool.PatchError:
            audio = np.zeros(samples, np.float32)
        yield audio


def synth_of(instrument: Instrument, jobs: int = 1) -> Synth:
    """However many threads use it, only so many hosts work for it at once."""
    if not instrument.plugin:
        return DX7
    hosts = Semaphore(jobs)
    return Synth(
        parameters=instrument.knobs,
        spaces={"full": lambda *_: KnobSpace(instrument.knobs)},
        sketch=partial(_notes, instrument, hosts, final=False),
        quickest_order=lambda patches: np.arange(len(patches)),
        play=partial(_notes, instrument, hosts, final=True),
        full_scale=instrument.peak,
        audible=0.1 * instrument.peak,
        slow=True,
    )
