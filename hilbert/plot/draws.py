"""Draws Markov chains: as traces beside densities, or in pairs. Red marks the draws that diverged."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from hilbert.errors import ShapeError
from hilbert.plot.labelling import literal
from hilbert.python.draws import Draws

_MOST_TRACES, _MOST_PAIRED, _BINS = 10, 5, 200
_CHAINS, _DIVERGED = ["tab:blue", "tab:orange", "tab:green", "tab:purple", "tab:cyan", "tab:gray"], "tab:red"


def entries_of(draws: Draws, names: Sequence[str]) -> list[tuple[str, Any]]:
    """The named fields or entries, if all are there. With no names, all that vary, and the smallest fields first."""

    def entries() -> Iterator[tuple[str, str, Any]]:
        for field in sorted(draws.as_rows()[2:-1], key=lambda field: field.values.size):
            for at, values in field.columns():
                yield field.name, f"{field.name}[{at}]" if at else field.name, values.reshape(draws.is_divergent.shape)

    known = list(entries())
    if not names:
        return [(title, x) for _, title, x in known if x.dtype.kind != "U" and x.min() < x.max()]
    chosen = [[(title, x) for field, title, x in known if name in (field, title)] for name in names]
    return list(itertools.chain(*chosen)) if all(chosen) else []


def draw_chains(figure: Figure, draws: Draws, entries: Sequence[tuple[str, Any]], in_pairs: bool) -> Axes:
    shown = entries[: _MOST_PAIRED if in_pairs else _MOST_TRACES]
    if in_pairs and len(shown) < 2:
        raise ShapeError("a plot of pairs needs the draws of two quantities or more")
    remarks = [f"the first {len(shown)} of {len(entries)} quantities"] * (len(shown) < len(entries))
    remarks += [f"{draws.is_divergent.sum()} divergent draws in red"] * int(draws.is_divergent.any())
    figure.suptitle("; ".join(remarks), fontsize=10)
    (_pairs if in_pairs else _traces)(figure, shown, draws.is_divergent)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    figure.align_ylabels()
    return figure.axes[0]


def _traces(figure: Figure, entries: Sequence[tuple[str, Any]], is_divergent: Any) -> None:
    figure.set_size_inches(7.5, 0.8 + 1.2 * len(entries))
    grid = figure.subplots(len(entries), 2, sharex="col", sharey="row", squeeze=False, width_ratios=[4, 1])
    for (title, x), (trace, density) in zip(entries, grid, strict=True):
        for chain, colour in zip(x.astype(float), itertools.cycle(_CHAINS)):
            trace.plot(chain, color=colour, linewidth=0.5, alpha=0.6)
            counts, edges = np.histogram(finite := chain[np.isfinite(chain)], _BINS)
            if len(finite) and (spread := np.subtract(*np.percentile(finite, [75, 25]))):
                # This is Silverman's bandwidth, in bins.
                width = 0.67 * spread * len(finite) ** -0.2 / (edges[1] - edges[0])
                heights = gaussian_filter1d(counts.astype(float), width)
                density.plot(heights / heights.max(), (edges[1:] + edges[:-1]) / 2, color=colour, linewidth=1)
        trace.plot(np.nonzero(is_divergent)[1], x[is_divergent], "o", color=_DIVERGED, markersize=3)
        trace.set_ylabel(literal(title))
        density.set_xticks([])
    trace.set_xlabel("draw")
    density.set_xlabel("density")


def _pairs(figure: Figure, entries: Sequence[tuple[str, Any]], is_divergent: Any) -> None:
    side = len(entries) - 1
    figure.set_size_inches(3 + 1.5 * side, 3 + 1.5 * side)
    grid = figure.subplots(side, side, sharex="col", sharey="row", squeeze=False)
    for (row, column), ax in np.ndenumerate(grid):
        if column > row:
            ax.remove()
            continue
        (across, x), (up, y) = entries[column], entries[row + 1]
        ax.plot(x.ravel(), y.ravel(), ".", markersize=3, markeredgewidth=0, alpha=0.3, rasterized=True)
        ax.plot(x[is_divergent], y[is_divergent], "o", color=_DIVERGED, markersize=3)
        ax.set(xlabel=literal(across), ylabel=literal(up))
        ax.label_outer()
