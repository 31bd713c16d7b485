"""Step functions of time: life tables, and curves that were read or predicted at given times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hilbert.errors import ShapeError
from hilbert.plot.labelling import BAND, MOST_LINES, Options, columns_of, literal
from hilbert.python.display import number
from hilbert.python.tables import Field

# The value of each kind of curve before its first step.
STARTS = {"survival": 1.0, "incidence": 0.0, "cumulativeHazard": 0.0}
_MOST_MARKS, _MOST_BANDS = 1000, 6
# In points.
_BELOW_AXIS, _LINE_HEIGHT = 38, 13


def draw_life_table(
    ax: Axes, curve: Field, band: Sequence[Field], beside: Mapping[str, Field], options: Options
) -> None:
    """`beside` holds the fields with the curve's rows: `time`, and perhaps `group`, `censored` and `atRisk`."""
    time, at_risk = beside["time"].values, []
    groups = beside["group"].values if "group" in beside else np.zeros(len(time))
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    start = [STARTS[curve.name]] if curve.name in STARTS else []
    for group in groups[firsts]:
        rows = np.flatnonzero(groups == group)
        rows = rows[np.argsort(time[rows], kind="stable")]
        name = (group if isinstance(group, str) else f"group {number(group)}") if "group" in beside else None
        own = options._replace(label=": ".join(filter(None, (options.label, name))) or None)
        times = np.r_[[min(0.0, time.min())] * len(start), time[rows]]
        for label, values in columns_of(curve, own):
            bounds = [np.r_[start, bound.values[rows]] for bound in band if len(firsts) <= _MOST_BANDS]
            color = _draw_steps(ax, times, np.r_[start, values[rows]], bounds, label)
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


def draw_predicted(ax: Axes, curve: Field, band: Sequence[Field], options: Options) -> None:
    """Survival is curves × times, and incidence is [groups ×] times × causes."""
    has_causes = curve.name == "incidence" and curve.values.ndim > 1
    along = curve.values.ndim - 1 - has_causes
    values, *bounds = (np.moveaxis(field.values, along, -1) for field in (curve, *band))
    names = [its for axis, its in enumerate(curve.axes) if axis != along]
    times = np.arange(values.shape[-1]) if options.x is None else options.x.values
    if len(times) != values.shape[-1]:
        raise ShapeError(f"x has {len(times)} entries, but {curve.name} is given at {values.shape[-1]} times")
    order = np.argsort(times, kind="stable")
    for place in np.ndindex(values.shape[:-1]):
        words = [its[k] if its else f"row {k}" for k, its in zip(place, names, strict=True)]
        words[len(words) - has_causes :] = [f"cause {k + 1}" for k in place[-1:]] * has_causes
        label = literal(", ".join(filter(None, [options.label, *words]))) or None
        shown = [bound[place][order] for bound in bounds if values[..., 0].size <= _MOST_BANDS]
        _draw_steps(ax, times[order], values[place][order], shown, label)
    _label(ax, "position among the times" if options.x is None else options.x.name or "time", curve)


def _draw_steps(ax: Axes, times: Any, values: Any, bounds: Sequence[Any], label: str | None) -> Any:
    """Gives the colour."""
    (line,) = ax.step(times, values, where="post", label=label)
    if bounds:
        ax.fill_between(times, bounds[0], bounds[1], step="post", color=line.get_color(), **BAND)
    return line.get_color()


def _label(ax: Axes, time: str, curve: Field) -> None:
    ax.set(xlabel=literal(time), ylabel=literal(curve.name))
    ax.margins(x=0)
    if curve.name == "survival" and not np.any(curve.values > 1):
        ax.set_ylim(0, 1.02)
