"""map.png: the map beside some of its sounds, after Figure 4 of Masuda and Saito."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from evo.search.figure import draw_grid, halves, position, save
from evo.sound.match import Match
from evo.sound.picture import spectrogram
from evo.sound.results import BEST, CONTRASTS, Results
from evo.sound.settings import DAW_RATE, DESCRIPTORS, HIGHEST_HERTZ, LOWEST_HERTZ
from evo.synths.synth import Audio

STYLES = {  # told apart by shape as well as colour
    "Target": ("X", "white"),
    BEST: ("*", "#e6352b"),
    "Purer": ("o", "#c77dff"),
    "Noisier": ("s", "#22d3ee"),
    "Brighter": ("^", "#ff9f1c"),
}


def _draw_grid(part: SubFigure, match: Match, results: Results, marks: dict[str, np.ndarray]) -> None:
    plot = draw_grid(part, match.map, results.elites, DESCRIPTORS, f"{match.settings.loss} error")
    for label, descriptors in marks.items():
        x, y = position(match.map, descriptors)
        shape, colour = STYLES[label]
        size = 20 if shape == "*" else 12
        plot.plot(x, y, shape, color=colour, markeredgecolor="black", markersize=size, label=label, clip_on=False)
    plot.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(marks), frameon=False, columnspacing=1)


def _entitle(plot: Axes, title: str) -> None:
    plot.set_title(title, loc="left", fontsize=10, y=1)  # with no y, every label is measured to find one


def _draw_sound(plot: Axes, audio: Audio, title: str) -> None:
    extent = (0, len(audio) / DAW_RATE, math.log10(LOWEST_HERTZ), math.log10(HIGHEST_HERTZ))
    plot.imshow(spectrogram(audio), "magma", origin="lower", aspect="auto", extent=extent, vmin=0, vmax=1)
    plot.set_yticks([2, 3, 4], ["100", "1k", "10k"])
    _entitle(plot, title)


def draw_map(match: Match, results: Results, path: Path) -> None:
    figure, left, right = halves()
    plots = right.subplots(len(STYLES), subplot_kw={"xlim": (0, len(match.target.audio) / DAW_RATE)})
    for plot in plots[:-1]:
        plot.xaxis.set_visible(False)  # ticks are most of the time that a figure takes

    marks = {"Target": np.array(match.scorer.target_descriptors)}
    _draw_sound(plots[0], match.target.audio, "Target")
    for plot, label in zip(plots[1:], (BEST, *CONTRASTS), strict=True):
        if (pick := results.highlights.get(label)) is None:
            _entitle(plot, f"{label}: none was found")
            plot.set_yticks([])
        else:
            marks[label] = results.selection.descriptors[pick]
            title = f"{label}: voice {pick + 1} of the bank, error {results.selection.errors[pick]:.3g}"
            _draw_sound(plot, match.scorer.play(results.selection.genomes[pick]), title)
    plots[-1].set_xlabel("seconds")
    right.supylabel("Hz", fontsize=10)
    _draw_grid(left, match, results, marks)
    facts = f"{match.settings.method}, {match.search.evaluations:,} evaluations, {results.metrics.coverage:.0%} filled"
    save(figure, match.target.name, facts, path)
