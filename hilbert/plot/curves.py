"""Functions of time: life tables, curves that were read or predicted at given times, and residuals."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hilbert.errors import ShapeError
from hilbert.plot.labelling import BAND, MOST_LINES, Options, columns_of, literal
from hilbert.python.axes import Coordinates, Names
from hilbert.python.display import number
from hilbert.python.tables import Field

# The value of each kind of curve before its first step.
STARTS = {"survival": 1.0, "incidence": 0.0, "cumulativeHazard": 0.0}
_MOST_MARKS, _MOST_BANDS, _MOST_POINTS, _FEW_TIMES = 1000, 6, 5000, 10
# Beside groups, which have a colour each, these tell the causes apart.
_DASHES = ("-", "--", ":", "-.")
# In points.
_BELOW_AXIS, _LINE_HEIGHT = 38, 13


def draw_life_table(
    ax: Axes, curve: Field, band: Sequence[Field], beside: Mapping[str, Field], options: Options
) -> None:
    """`beside` holds the fields with the curve's rows: `time`, and perhaps `group`, `censored` and `atRisk`."""
    time, at_risk = beside["time"].values, []
    groups = beside["group"].values if "group" in beside else np.zeros(len(time))
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    curve = curve._replace(axes=list(map(_worded, curve.axes)))
    start = [STARTS[curve.name]] if curve.name in STARTS else []
    for group in groups[firsts]:
        rows = np.flatnonzero(groups == group)
        rows = rows[np.argsort(time[rows], kind="stable")]
        name = (group if isinstance(group, str) else f"group {number(group)}") if "group" in beside else None
        own = options._replace(label=": ".join(filter(None, (options.label, name))) or None)
        times = np.r_[[min(0.0, time.min())] * len(start), time[rows]]
        color = None
        for (label, values), dash in zip(columns_of(curve, own), itertools.cycle(_DASHES)):
            style: dict[str, Any] = {"color": color, "linestyle": dash} if name else {}
            bounds = [np.r_[start, bound.values[rows]] for bound in band if len(firsts) <= _MOST_BANDS]
            color = _draw_steps(ax, times, np.r_[start, values[rows]], bounds, label, **style)
            marked = rows[beside["censored"].values[rows] > 0] if "censored" in beside else rows[:0]
            if 0 < len(marked) <= _MOST_MARKS:
                ax.plot(time[marked], values[marked], "|", color=color, markersize=6)
        if name and "atRisk" in beside:
            at_risk.append((name, color, time[rows], beside["atRisk"].values[rows]))
    _label(ax, "time", curve)
    if 0 < len(at_risk) <= MOST_LINES:
        _tabulate_at_risk(ax, at_risk)


def _tabulate_at_risk(ax: Axes, groups: Sequence[tuple[str, Any, Any, Any]]) -> None:
    """Under each tick: those at risk at the first time that is no earlier."""
    low, high = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticks() if low <= tick <= high]
    ax.set_xticks(ticks)

    def write(text: str, line: int, x: float | None = None, **style: Any) -> None:
        """With no x, in the margin."""
        offset = (-22 if x is None else 0, -_BELOW_AXIS - line * _LINE_HEIGHT)
        frame, side = (ax.transAxes, "right") if x is None else (ax.get_xaxis_transform(), "center")
        ax.annotate(text, (x or 0, 0), offset, frame, "offset points", ha=side, va="top", size="small", **style)

    write("at risk", 0, weight="bold")
    for line, (name, color, times, counts) in enumerate(groups, 1):
        write(literal(name[:24]), line, color=color)
        for tick, count in zip(ticks, np.r_[counts, 0][np.searchsorted(times, ticks)], strict=True):
            write(f"{count:,.0f}", line, tick, color=color)


def _worded(names: Names | None) -> Names | None:
    """A bare number would say nothing in a legend, so the first of the `causes` is "cause 1"."""
    if not isinstance(names, Coordinates) or isinstance(names.values[0], str):
        return names
    return [f"{names.name.removesuffix('s')} {each}" for each in names]


def is_times(names: Names | None) -> bool:
    return isinstance(names, Coordinates) and names.name == "times"


def draw_predicted(ax: Axes, curve: Field, band: Sequence[Field], options: Options) -> None:
    """Curves run along their `times`, or else their last axis. Incidence may be [groups ×] times × causes."""
    has_causes = curve.name == "incidence" and curve.values.ndim > 1 and not is_times(curve.axes[-1])
    along = curve.values.ndim - 1 - has_causes
    values, *bounds = (np.moveaxis(field.values, along, -1) for field in (curve, *band))
    names, own = [_worded(its) for axis, its in enumerate(curve.axes) if axis != along], curve.axes[along]
    if options.x is not None:
        times, title = options.x.values, options.x.name or "time"
    elif isinstance(own, Coordinates):
        times, title = np.array(own.values), own.name.removesuffix("s")
    else:
        times, title = np.arange(values.shape[-1]), "position among the times"
    if len(times) != values.shape[-1]:
        raise ShapeError(f"x has {len(times)} entries, but {curve.name} is given at {values.shape[-1]} times")
    if has_causes:
        names[-1] = names[-1] or [f"cause {k + 1}" for k in range(curve.values.shape[-1])]
    order = np.argsort(times, kind="stable")
    # Steps between a few readings would claim that nothing happened in between.
    is_sparse = isinstance(own, Coordinates) and len(times) <= _FEW_TIMES
    style: dict[str, Any] = {
        "is_stepped": curve.name in STARTS and not is_sparse,
        "marker": "o" * is_sparse,
        "clip_on": not is_sparse,
    }
    for place in np.ndindex(values.shape[:-1]):
        words = [its[k] if its else f"row {k}" for k, its in zip(place, names, strict=True)]
        label = literal(", ".join(filter(None, [options.label, *words]))) or None
        shown = [bound[place][order] for bound in bounds if values[..., 0].size <= _MOST_BANDS]
        _draw_steps(ax, times[order], values[place][order], shown, label, **style)
    _label(ax, title, curve)


def draw_residuals(ax: Axes, column: int, residuals: Field, named: Mapping[str, Field]) -> None:
    """One column against the times of its rows. A trend in a band, and a constant `coef`, go over it."""
    times = np.array(getattr(residuals.axes[0], "values", ()))
    every = slice(None, None, -(-len(times) // _MOST_POINTS))
    own = {
        name: each.values[every, column] for name, each in named.items() if each.values.shape == residuals.values.shape
    }
    ax.plot(times[every], own[residuals.name], ".", color="0.6", markersize=3, alpha=0.6, clip_on=False)
    if {"effect", "lower", "upper"} <= own.keys():
        _draw_steps(ax, times[every], own["effect"], [own["lower"], own["upper"]], None, is_stepped=False)
    ax.axhline(named["coef"].values[column] if "coef" in named else 0, color="0.2", linewidth=0.8, linestyle="--")
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) > 1:
        # Events thin out with time, so the axis spaces them evenly.
        ranks = np.cumsum(counts) - counts / 2
        ax.set_xscale(
            "function", functions=(lambda at: np.interp(at, distinct, ranks), lambda at: np.interp(at, ranks, distinct))
        )
        ticks = np.unique(np.quantile(distinct, np.linspace(0.02, 0.98, 8)))
        digits = -int(np.floor(np.log10(np.diff(ticks).min())))
        ax.set(xticks=ticks.round(digits), xlim=distinct[[0, -1]])
    names = residuals.axes[1]
    ax.set(xlabel="time", ylabel=literal(names[column] if names else f"{residuals.name}[{column}]"))


def _draw_steps(
    ax: Axes, times: Any, values: Any, bounds: Sequence[Any], label: str | None, is_stepped: bool = True, **style: Any
) -> Any:
    """Gives the colour."""
    (line,) = ax.plot(times, values, drawstyle="steps-post" if is_stepped else "default", label=label, **style)
    if bounds:
        ax.fill_between(
            times, bounds[0], bounds[1], step="post" if is_stepped else None, color=line.get_color(), **BAND
        )
    return line.get_color()


def _label(ax: Axes, time: str, curve: Field) -> None:
    ax.set(xlabel=literal(time), ylabel=literal(curve.name))
    ax.margins(x=0)
    if curve.name == "survival" and not np.any(curve.values > 1):
        ax.set_ylim(0, 1.02)
