"""`ecotone melody --method thesis`"""

from argparse import Namespace
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from evo.melody.keys import parse_key
from evo.melody.library import Source
from evo.melody.metre import QUARTER, Metre
from evo.melody.midi.writing import loop_paths, write_loop
from evo.melody.performance import Playing
from evo.melody.settings import DEFAULT_COUNT
from evo.melody.thesis.evolution import Evolution
from evo.melody.thesis.settings import Thesis
from evo.melody.tune import FINE, Notes
from evo.names import output_folder
from evo.search.loop import Limits
from evo.store import RUN_FILE, Run
from tui.arguments import given
from tui.console import INTERRUPTED, say, stop_request

KIND = "thesis"
SETTINGS = tuple(field.name for field in fields(Thesis))


def _barred(notes: Notes, metre: Metre, bars: int | None) -> tuple[Notes, int]:
    """The method knows no bars: its melody is cut at the last bar line, or filled out to it with a rest."""
    bars = bars or metre.bars_for(notes["length"].sum())
    notes = notes[notes["onset"] < bars * metre.ticks]
    notes["length"] = np.minimum(notes["length"], bars * metre.ticks - notes["onset"]) * FINE // QUARTER
    notes["onset"] *= FINE // QUARTER
    return notes, bars


def run(source: Source, options: Namespace) -> int:
    """A run converges on one melody, so each loop has a run of its own."""
    folder = output_folder(options.out, source.name, "thesis")
    playing, metre = Playing(**given(options, "key", "bpm")), options.metre or Metre()
    key = parse_key(playing.key)
    from_key: dict[str, Any] = {"scale": sorted(set(key.scale)), "pitch_reference": 54 + (key.tonic + 6) % 12}
    thesis, targets = Thesis(**from_key | given(options, *SETTINGS)), source.thesis_targets()
    limits, rng = given(options, "seconds", "evaluations"), np.random.default_rng(options.seed)
    with stop_request() as stop, Run.new(folder / RUN_FILE) as saved:
        lane = saved.add_lane(source.name)
        for path in loop_paths(folder, options.count or DEFAULT_COUNT):
            evolution = Evolution(thesis, targets, rng)
            for _ in evolution.generations(Limits(**limits) if limits else None):
                if stop.is_set():
                    break
            best, search, elites = evolution.best(), evolution.search, evolution.map.all_elites()
            write_loop(path, *_barred(evolution.notes(best.genomes[0]), metre, options.bars), metre, key, playing.bpm)
            number = saved.add_search(lane, [], KIND, asdict(thesis), evolution.map.axes, elites.genomes.dtype)
            saved.record(number, elites, elites.serials, evolution.map.visits, search.evaluations, search.seconds)
            say(f"{path}: fitness {1 - best.errors[0]:.3f}; {search.evaluations:,} tried in {search.seconds:.1f} s")
            if stop.is_set():
                break
    saved.close()
    say(f"The seed was {options.seed}.")
    return INTERRUPTED if stop.is_set() else 0
