"""What a search for loops found, and its place in the run file."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from evo.melody.frame import Frame
from evo.melody.performance import Performer, Playing
from evo.search.individuals import Individuals
from evo.search.map import EliteMap
from evo.store import Run

KIND = "melody"


@dataclass(frozen=True)
class Collection:
    style: str
    performer: Performer
    seed: int
    map: EliteMap
    loops: Individuals  # good and clearly different, best first
    evaluations: int
    seconds: float

    def played(self, **changes: Any) -> Self:
        """The same trees in another key, over other chords, or with any other of Playing's fields changed."""
        if "chords" in changes and self.performer.frame.phrase is not None:
            changes.setdefault("key", self.performer.playing.key)  # chords alone never transpose what was played
        return replace(self, performer=replace(self.performer, playing=self.performer.playing.changed(**changes)))

    def record(self, run: Run, lane: int, search: int | None = None) -> None:
        """Only the map's elites and the loops are kept: the rest took microseconds each to find."""
        settings = {
            "style": self.style,
            "frame": self.performer.frame.to_json(),
            "playing": asdict(self.performer.playing),
            "seed": self.seed,
            "axes": self.map.shown,
            "loops": self.loops.serials.tolist(),
        }
        kept = (self.map.all_elites() + self.loops).distinct()
        search = run.add_search(lane, [], KIND, settings, self.map.axes, kept.genomes.dtype, search=search)
        run.record(search, kept, kept.serials, self.map.visits, self.evaluations, self.seconds)

    @classmethod
    def read(cls, run: Run, search: int) -> Self:
        saved = run.search(search)
        settings, frame = saved.settings, Frame.from_json(saved.settings["frame"])
        assert saved.elites, "a search is saved with its elites"
        kept = replace(
            saved.elites, genomes=saved.elites.genomes.reshape(len(saved.elites), len(frame.form.stops), -1, 4)
        )
        elite_map = replace(saved, elites=kept).map()
        loops = kept[np.array([kept.serials.tolist().index(serial) for serial in settings["loops"]], np.intp)]
        performer = Performer(frame, Playing(**settings["playing"]))
        return cls(settings["style"], performer, settings["seed"], elite_map, loops, saved.evaluations, saved.seconds)
