"""map.png: the map beside some of its sounds, after Figure 4 of Masuda and Saito."""

import warnings
from pathlib import Path

import librosa
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from evo.search.individuals import Individuals
from evo.search.map import SIDE, Axis
from evo.sound.match import Match
from evo.sound.results import Results
from evo.sound.settings import DAW_RATE, DESCRIPTORS
from evo.sound.spectrogram import Frames
from evo.synths.synth import Audio

CONTRASTS = {"Purer": ("flatness", -1), "Noisier": ("flatness", 1), "Brighter": ("centroid", 1)}
STYLES = {  # told apart by shape as well as colour
    "Target": ("X", "white"),
    "Best match": ("*", "#e6352b"),
    "Purer": ("o", "#c77dff"),
    "Noisier": ("s", "#22d3ee"),
    "Brighter": ("^", "#ff9f1c"),
}
RANGE_DB = 70


def contrasting(elites: Individuals, axes: tuple[Axis, ...], descriptor: str, direction: int) -> int | None:
    """The best elite that lies clearly to one side of the best of all. `elites` come best first."""
    column = list(DESCRIPTORS).index(descriptor)
    values = elites.descriptors[:, column]
    places = axes[column].place(values)
    beyond = direction * (places - places[0])
    if beyond.max() <= 0:  # at the edge of the map, where only the values themselves differ
        beyond = direction * (values - values[0])
    return int(np.argmax(beyond >= beyond.max() / 2)) if beyond.max() > 0 else None


def _edges(axis: Axis) -> np.ndarray:
    return (np.geomspace if axis.logarithmic else np.linspace)(axis.low, axis.high, SIDE + 1)


def _draw_grid(part: SubFigure, match: Match, results: Results, marks: dict[str, np.ndarray]) -> None:
    plot = part.subplots()
    shown = [match.map.axes[column] for column in match.map.columns]
    errors = results.elites.errors
    grid = np.full((SIDE, SIDE), np.nan)
    across, up = match.map.cells(results.elites.descriptors).T
    grid[up, across] = errors
    colours = Normalize(errors[0], float(np.quantile(errors, 0.9)))
    mesh = plot.pcolormesh(*map(_edges, shown), grid, cmap="viridis_r", norm=colours)
    part.colorbar(mesh, extend="max", label=f"{match.settings.loss} error (lighter is closer; white was not reached)")
    for axis, side, set_scale in zip(shown, (plot.xaxis, plot.yaxis), (plot.set_xscale, plot.set_yscale), strict=True):
        unit, low, high = DESCRIPTORS[axis.name]
        side.set_label_text(f"{low}  ←  {axis.name} ({unit})  →  {high}")
        if axis.logarithmic:
            set_scale("log")
            side.set_major_locator(LogLocator(subs=(1, 2, 5)))
            side.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            side.set_minor_formatter(NullFormatter())
    for label, descriptors in marks.items():
        x, y = (np.clip(descriptors[c], axis.low, axis.high) for c, axis in zip(match.map.columns, shown, strict=True))
        shape, colour = STYLES[label]
        size = 20 if shape == "*" else 12
        plot.plot(x, y, shape, color=colour, markeredgecolor="black", markersize=size, label=label, clip_on=False)
    plot.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(marks), frameon=False, columnspacing=1)


def _draw_sound(plot: Axes, audio: Audio, title: str) -> None:
    frames = Frames.spread(len(audio), DAW_RATE, 2048 if len(audio) > DAW_RATE else 1024, overlap=4)
    power = frames.analyse(audio).power
    filters = librosa.filters.mel(sr=DAW_RATE, n_fft=len(frames.window), n_mels=128, fmax=16000, norm=None)
    bands = np.pad(filters @ power.T, ((0, 0), (0, len(frames.starts) - len(power)))) + 1e-20
    extent = (0, len(audio) / DAW_RATE, 0, float(librosa.hz_to_mel(16000)))
    levels = 10 * np.log10(bands / max(bands.max(), 1e-10))
    plot.imshow(levels, "magma", origin="lower", aspect="auto", extent=extent, vmin=-RANGE_DB, vmax=0)
    plot.set_yticks(librosa.hz_to_mel([250, 1000, 4000, 16000]), ["250", "1k", "4k", "16k"])
    plot.set_title(title, loc="left", fontsize=10)


def draw_map(match: Match, results: Results, path: Path) -> None:
    elites = results.elites
    picks = {"Best match": 0} | {label: contrasting(elites, match.map.axes, *way) for label, way in CONTRASTS.items()}
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    halves = figure.add_gridspec(1, 2, width_ratios=(3, 2))
    left, right = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    plots = right.subplots(len(STYLES), sharex=True)

    marks = {"Target": np.array(match.scorer.target_descriptors)}
    _draw_sound(plots[0], match.target.audio, "Target")
    for plot, (label, pick) in zip(plots[1:], picks.items(), strict=True):
        if pick is None:
            plot.set_title(f"{label}: none was found", loc="left", fontsize=10)
            plot.set_yticks([])
        else:
            marks[label] = elites.descriptors[pick]
            _draw_sound(plot, match.scorer.play(elites.genomes[pick]), f"{label}, error {elites.errors[pick]:.3g}")
    plots[-1].set_xlabel("seconds")
    right.supylabel("Hz", fontsize=10)
    _draw_grid(left, match, results, marks)
    facts = f"{match.settings.method}, {match.search.evaluations:,} evaluations, {results.metrics.coverage:.0%} filled"
    figure.suptitle(f"{match.target.name[:80]}: {facts}", parse_math=False)
    with warnings.catch_warnings(action="ignore"):  # the font may lack letters of the target's name
        figure.savefig(path, dpi=100)
