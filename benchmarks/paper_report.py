"""The tables and the picture that paper.py makes of its runs."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from common import heading, row
from matplotlib.figure import Figure
from scipy.stats import wilcoxon

Run = dict[str, Any]
Runs = Mapping[tuple[str, str, str], Sequence[Run]]
"""By domain, space and method: one run for each target, in the same order."""

DOMAINS = {"in-domain": "In", "out-of-domain": "Out"}
SPACES = {"analog": "analog", "paper-3op": "3-op", "paper-6op": "6-op"}
SEARCHES = {"ga": "GA", "ns-gc": "NS-GC", "ns-lc": "NS-LC", "map-elites": "MAP-Elites", "auto": "`auto`"}
METHODS = SEARCHES | {"lstm": "LSTM", "silence": "Silence"}
METRICS = {"coverage": "Coverage", "uniformity": "Uniformity", "qd_score": "QD-score"}
COLUMNS = list(product(DOMAINS, SPACES))
FIGURE_3 = ("out-of-domain", "paper-6op")
PAIRS = (("ns-gc", "ga"), ("ns-lc", "ga"), ("map-elites", "ga"), ("ns-gc", "ns-lc"), ("auto", "ns-gc"))
MISSING = "not run"
BEGIN, END = "<!-- The tables of benchmarks/paper.py begin. -->\n", "\n<!-- They end. -->"

# Table 1 of Masuda and Saito, "Quality Diversity for Synthesizer Sound Matching" (DAFx 2021, CC BY 3.0).
PUBLISHED = {
    "ga": ("11.47 (7.89)", "22.22 (15.19)", "30.50 (10.47)", "11.73 (4.47)", "36.20 (16.59)", "32.93 (14.14)"),
    "ns-gc": ("9.55 (5.64)", "18.71 (13.47)", "27.91 (10.72)", "11.45 (4.35)", "32.26 (14.66)", "31.19 (14.91)"),
    "ns-lc": ("10.71 (6.83)", "19.03 (12.98)", "29.92 (11.00)", "11.78 (4.48)", "32.87 (14.89)", "32.68 (14.71)"),
    "lstm": ("22.77 (13.83)", "43.45 (22.86)", "70.47 (33.74)", "19.52 (6.55)", "55.22 (24.03)", "54.73 (23.24)"),
}


def _values(runs: Runs, column: tuple[str, str], method: str, name: str = "lsd") -> np.ndarray:
    """Each target's figure; a map's is that at the end of its search."""
    return np.array([(run["curve"][-1] if name in METRICS else run)[name] for run in runs.get((*column, method), ())])


def _summary(values: np.ndarray, digits: int = 2) -> str:
    return f"{values.mean():.{digits}f} ({values.std():.{digits}f})" if len(values) else MISSING


def _lower(first: np.ndarray, second: np.ndarray) -> str:
    """On how many targets the first is lower, and the two-sided p of Wilcoxon's signed-rank test."""
    if not len(first) or len(first) != len(second):
        return MISSING
    chance = wilcoxon(first, second).pvalue if (first != second).any() else 1
    return f"{np.sum(first < second)}/{len(first)}, p = {chance:.2g}"


def _matches(runs: Runs) -> None:
    names = [f"{DOMAINS[domain]}, {SPACES[space]}" for domain, space in COLUMNS]
    heading("Mean LSD (deviation)", *names)
    for method, label in METHODS.items():
        row(label, *(_summary(_values(runs, column, method)) for column in COLUMNS))
        if method in PUBLISHED:
            row(f"*{label}, paper*", *(f"*{cell}*" for cell in PUBLISHED[method]))
    heading("Targets with the lower LSD", *names)
    for first, second in (*PAIRS, ("ga", "lstm")):
        cells = (_lower(_values(runs, column, first), _values(runs, column, second)) for column in COLUMNS)
        row(f"{METHODS[first]} against {METHODS[second]}", *cells)
    heading("Out of domain", *SEARCHES.values())
    six, three = FIGURE_3, ("out-of-domain", "paper-3op")
    row("6-op against 3-op", *(_lower(_values(runs, six, each), _values(runs, three, each)) for each in SEARCHES))
    heading("LSTM", *SPACES.values())
    losses = (_values(runs, ("in-domain", space), "lstm", "validation_loss") for space in SPACES)
    row("Validation loss; a constant guess has 0.0833", *(each[0] if len(each) else MISSING for each in losses))


def _maps(runs: Runs) -> None:
    heading("Maps out of domain, 6-op: mean (deviation)", *METRICS.values())
    for method, label in SEARCHES.items():
        row(label, *(_summary(_values(runs, FIGURE_3, method, name)) for name in METRICS))
    heading("Targets with the higher figure", *METRICS.values())
    for pair in PAIRS:
        cells = (_lower(*(-_values(runs, FIGURE_3, method, name) for method in pair)) for name in METRICS)
        row(" against ".join(METHODS[method] for method in pair), *cells)


def tables(runs: Runs) -> None:
    _matches(runs)
    _maps(runs)


def update(runs: Runs, page: Path) -> None:
    before, _, rest = page.read_text("utf-8").partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise SystemExit(f"{page} has no place for the tables. Mark one with these lines:\n{BEGIN}{END}")
    with contextlib.redirect_stdout(io.StringIO()) as text:
        tables(runs)
    page.write_text(before + BEGIN + text.getvalue() + END + after, "utf-8")


def _mean_curve(runs: Sequence[Run], name: str) -> tuple[np.ndarray, np.ndarray]:
    curves = [np.array([(point["evaluations"], point[name]) for point in run["curve"]]).T for run in runs]
    steps = np.linspace(max(counts[0] for counts, _ in curves), max(counts[-1] for counts, _ in curves), 200)
    return steps, np.mean([np.interp(steps, *curve) for curve in curves], axis=0)


def draw(runs: Runs, path: Path) -> None:
    figure = Figure((11, 3.4), layout="constrained")
    for plot, (name, title) in zip(figure.subplots(1, len(METRICS)), METRICS.items(), strict=True):
        for (method, label), line in zip(SEARCHES.items(), (":", "-", "--", "-.", "-"), strict=True):
            if found := runs.get((*FIGURE_3, method)):
                plot.plot(*_mean_curve(found, name), line, label=label.strip("`"))
        plot.set(title=title, xlabel="Evaluations", xlim=(0, None), ylim=(0, None if name == "qd_score" else 1))
        plot.locator_params(axis="x", nbins=5)
        plot.grid(alpha=0.3)
    plot.legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=100)
