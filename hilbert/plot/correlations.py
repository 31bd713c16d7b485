"""Correlograms, and the checks of a fit's residuals."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from statistics import NormalDist

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from hilbert.plot.labelling import BAND, Options
from hilbert.plot.series import Series, draw_series
from hilbert.python.tables import Field


def correlation_panels(named: Mapping[str, Field], options: Options) -> list[Callable[[Axes], None]]:
    """The vectors `acf` and `pacf` within ±`bound`. Any `residuals` come first in time, and last by size."""
    vectors = {name: field for name, field in named.items() if field.values.ndim == 1}
    if "bound" not in named or named["bound"].values.ndim:
        return []
    bound = float(named["bound"].values)
    stems: list[Callable[[Axes], None]] = [
        functools.partial(_draw_stems, field=vectors[name], bound=bound) for name in ("acf", "pacf") if name in vectors
    ]
    if not stems or "residuals" not in vectors:
        return stems
    residuals = vectors["residuals"]
    in_time = functools.partial(draw_series, series=Series(residuals), options=options)
    return [in_time, *stems, functools.partial(_draw_quantiles, field=residuals)]


def _draw_stems(ax: Axes, field: Field, bound: float) -> None:
    lags = np.arange(1, len(field.values) + 1)
    ax.axhspan(-bound, bound, color="0.5", **BAND)
    ax.axhline(0, color="0.5", linewidth=0.8)
    ax.vlines(lags, 0, field.values)
    ax.plot(lags, field.values, "o", markersize=3)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.set(xlabel="lag", ylabel=field.name)


def _draw_quantiles(ax: Axes, field: Field) -> None:
    """Normal values lie along the line."""
    ordered = np.sort(field.values[np.isfinite(field.values)])
    normal = np.array([NormalDist().inv_cdf((k + 0.5) / len(ordered)) for k in range(len(ordered))])
    ax.plot(normal, ordered.mean() + ordered.std() * normal, color="0.5", linewidth=0.8)
    ax.plot(normal, ordered, ".", markersize=4)
    ax.set(xlabel="normal quantile", ylabel=field.name)
