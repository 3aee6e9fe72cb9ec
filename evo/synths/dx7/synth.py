"""The DX7 behind the Synth interface."""

from evo.synths.dx7 import batch, reference, spaces
from evo.synths.dx7.tables import PLUGIN_GAIN
from evo.synths.dx7.voice import PARAMETERS
from evo.synths.synth import Synth

DX7 = Synth(
    parameters=PARAMETERS,
    spaces={"full": spaces.full, "paper-3op": lambda *_: spaces.paper(3), "paper-6op": lambda *_: spaces.paper(6)},
    sketch=batch.render,
    quickest_order=batch.quickest_order,
    play=reference.render,
    full_scale=PLUGIN_GAIN,
    audible=0.045,  # so that it peaks above 0.05
)
