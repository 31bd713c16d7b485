"""Draws results with matplotlib. The picture follows from a result's fields and shapes, whatever made it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert.errors import ShapeError
from hilbert.interface.arguments import Argument, convert
from hilbert.interface.display import number, printable
from hilbert.interface.results import Result
from hilbert.interface.tables import Field, field_of, fields_of, select
from hilbert.interface.tensors import Labelled

try:
    from matplotlib import ticker
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as absent:
    raise ImportError("plots need matplotlib: pip install matplotlib") from absent

__all__ = ["draw"]

_SIZE = (7.5, 4.2)
_BAND = {"alpha": 0.2, "linewidth": 0}
_NORMAL_95 = 1.959963984540054
_MOST_LINES, _MOST_NAMES, _MOST_WRITTEN, _MOST_STEPS = 10, 60, 8, 5000
# Estimates, each with the field that holds its variance.
_LEVELS = {"level": "variance", "means": "covariances", "mean": "variance"}


class _Options(NamedTuple):
    x: Labelled | None = None
    data: Labelled | None = None
    label: str | None = None


def draw(
    result: Any, *fields: str, x: Any = None, data: Any = None, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draws a result, or the named fields of one, and returns the axes.

    `x` gives the positions of the rows, such as years. `data` are observations to show as dots under a series.
    To compare results, pass the same `ax` with a `label` for each.
    """
    found = fields_of(result) if isinstance(result, Result) else _fields("", convert(result, "the result"))
    options = _Options(_positions(x), None if data is None else _tensor(data, "data"), label)
    chosen = select(found, fields) if fields else found
    _check_drawable(chosen)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=_SIZE, layout="constrained").add_subplot()
    _draw(ax, chosen, options)
    return ax


def figure_of(fields: Sequence[Field], arguments: Mapping[str, Any]) -> Figure:
    """For the command line, which needs no window, and takes `x` and `data` from the arguments of the call."""
    _check_drawable(fields)
    options = _Options()
    columns = [each for each in arguments.values() if isinstance(each, Labelled) and each.name]
    level = _level({field.name: field for field in fields})
    if level and len(columns) == 1 and level[0].values.size == len(level[0].values) == len(columns[0].values):
        options = _Options(data=columns[0])
    elif len(fields) == 1 and isinstance(times := arguments.get("times"), list | np.ndarray | Labelled):
        values = _tensor(times, "times").values
        if values.shape == fields[0].values.shape[-1:] and np.all(np.diff(values) > 0):
            options = _Options(x=Labelled(values, None, "time"))
    figure = Figure(figsize=_SIZE, layout="constrained")
    _draw(figure.add_subplot(), fields, options)
    return figure


def _fields(name: str, value: Argument) -> list[Field]:
    if isinstance(value, dict):
        return [field for key, inner in value.items() for field in _fields(f"{name}.{key}".lstrip("."), inner)]
    if isinstance(value, Labelled):
        return [field_of(name or value.name or "", value.values, [*[None] * (value.values.ndim - 1), value.columns])]
    return [field_of(name, value)]


def _tensor(value: Any, name: str) -> Labelled:
    tensor = convert(value, name)
    if not isinstance(tensor, Labelled | np.ndarray):
        raise ShapeError(f"{name} must have an entry for each row that is drawn")
    return tensor if isinstance(tensor, Labelled) else Labelled(tensor)


def _positions(x: Any) -> Labelled | None:
    """Positions may be dates, so matplotlib gets them as they are."""
    name = getattr(x, "name", None)
    return None if x is None else Labelled(np.atleast_1d(x), None, name if isinstance(name, str) else None)


def _check_drawable(fields: Sequence[Field]) -> None:
    if not any(field.values.ndim in (1, 2) and field.values.size for field in fields):
        raise ShapeError("there is nothing to draw: the result has no vector or matrix with entries")


def _draw(ax: Axes, fields: Sequence[Field], options: _Options) -> None:
    named = {field.name: field for field in fields}
    drawable = [field for field in fields if field.values.ndim in (1, 2) and field.values.size]
    estimate, time = _banded(named), named.get("time")
    timed = [f for f in drawable if time and time.values.ndim == 1 and f is not time and f.rows == time.rows]
    ax.spines[["top", "right"]].set_visible(False)
    if estimate is not None and not any(estimate is field for field in timed):
        _intervals(ax, estimate, named["lower"], named["upper"], options)
    elif time and timed:
        curve = estimate or next((f for f in timed if f.name in ("survival", "incidence")), timed[0])
        _curve(ax, time, curve, [named["lower"], named["upper"]] if estimate else [], options)
    elif level := _level(named):
        _series(ax, level[0], level[1], options)
    else:
        _tensor_alone(ax, max(drawable, key=lambda field: (len(field.values), field.values.ndim)), options)
    _legend(ax)


def _legend(ax: Axes) -> None:
    """It goes above the axes where it would hide something."""
    entries = len(ax.get_legend_handles_labels()[0])
    if 0 < entries <= 2 * _MOST_LINES:
        above: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 5, "borderaxespad": 0}
        ax.legend(frameon=False, **(above if entries > 2 or not ax.lines else {"loc": "best"}))


def _banded(named: Mapping[str, Field]) -> Field | None:
    """The vector that `lower` and `upper` are the bounds of."""
    lower, upper = named.get("lower"), named.get("upper")
    if lower is None or upper is None or lower.values.ndim != 1 or lower.values.shape != upper.values.shape:
        return None
    within = [
        field
        for field in named.values()
        if field.name not in ("lower", "upper", "time") and field.values.shape == lower.values.shape
        if field.values.size and not np.any((field.values < lower.values) | (field.values > upper.values))
    ]
    # Another field may lie inside the band by chance.
    return min(within, key=lambda field: field.name != "survival" and not _is_ratio(field), default=None)


def _is_ratio(field: Field) -> bool:
    return field.name.lower().endswith("ratio")


def _level(named: Mapping[str, Field]) -> tuple[Field, Any] | None:
    """A series of estimates, with the variance of each. Beside a `transition` matrix, the rows are states instead."""
    for name, spread in _LEVELS.items():
        if name in named and spread in named and "transition" not in named:
            means, variances = named[name].values, named[spread].values
            if means.ndim == 2 and variances.shape == (*means.shape, means.shape[1]):
                variances = np.einsum("tii->ti", variances)
            if means.ndim in (1, 2) and means.size and variances.shape == means.shape:
                return named[name], variances
    return None


def _tensor_alone(ax: Axes, field: Field, options: _Options) -> None:
    values = field.values
    if values.ndim == 1:
        is_named = field.axes[0] is not None and len(values) <= _MOST_NAMES
        return _bars(ax, field) if is_named else _series(ax, field, None, options)
    rows, columns = values.shape
    if options.x is not None:
        is_tall, is_wide = len(options.x.values) != columns or rows == columns, len(options.x.values) == columns
    else:
        is_tall = columns < rows and columns <= _MOST_LINES
        is_wide = rows < columns and rows <= _MOST_LINES and columns > _MOST_WRITTEN
    if is_tall:
        are_shares = columns > 1 and values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=0.005)
        return _shares(ax, field, options) if are_shares else _series(ax, field, None, options)
    if is_wide:
        names = field.axes[0] or [f"row {k}" for k in range(rows)]
        return _series(ax, Field(field.name, values.T, [None, names]), None, options)
    return _heat_map(ax, field)


def _text(name: str) -> str:
    """matplotlib reads a formula between dollar signs, and hides a label that starts with an underscore."""
    shown = printable(name[:60]).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def _lines(field: Field, options: _Options) -> list[tuple[str | None, Any]]:
    """Each column, with what the legend calls it."""
    columns = list(field.columns())
    if len(columns) == 1:
        return [(options.label and _text(options.label), columns[0][1])]
    names = (
        at if field.axes[1] else f"{field.name or 'column '}{f'[{at}]' if field.name else at}" for at, _ in columns
    )
    labels = (_text(f"{options.label}: {name}" if options.label else name) for name in names)
    return [(label, values) for label, (_, values) in zip(labels, columns, strict=True)]


def _steps(ax: Axes, field: Field, options: _Options) -> Any:
    """Where the rows lie along the horizontal axis."""
    for name, given in ("x", options.x), ("data", options.data):
        if given is not None and len(given.values) != len(field.values):
            raise ShapeError(f"{name} has {len(given.values)} rows, but {len(field.values)} are drawn")
    if options.x is None:
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlabel("step" if options.x is None else _text(options.x.name or ""))
    ax.margins(x=0.01)
    return np.arange(len(field.values)) if options.x is None else options.x.values


def _curve(ax: Axes, time: Field, curve: Field, band: Sequence[Field], options: _Options) -> None:
    """Step functions of time. Survival starts from 1, and incidence from 0."""
    order = np.argsort(time.values, kind="stable")
    start = {"survival": [1.0], "incidence": [0.0], "cumulativeHazard": [0.0]}.get(curve.name, [])
    times = np.r_[[min(0.0, time.values.min())] * len(start), time.values[order]]
    for label, values in _lines(curve, options):
        (line,) = ax.step(times, np.r_[start, values[order]], where="post", label=label)
        if band:
            lower, upper = (np.r_[start, bound.values[order]] for bound in band)
            ax.fill_between(times, lower, upper, step="post", color=line.get_color(), **_BAND)  # type: ignore[arg-type]
    ax.set(xlabel="time", ylabel=_text(curve.name))
    ax.margins(x=0)
    if curve.name == "survival" and curve.values.max() <= 1:
        ax.set_ylim(0, 1.02)


def _intervals(ax: Axes, estimate: Field, lower: Field, upper: Field, options: _Options) -> None:
    """A forest plot. Ratios go on a logarithmic axis, around 1."""
    is_ratio = _is_ratio(estimate) and not np.any(estimate.values <= 0)
    earlier = len(ax.collections)
    rows = np.arange(len(estimate.values)) + 0.18 * earlier
    (dots,) = ax.plot(estimate.values, rows, "o", label=options.label and _text(options.label))
    ax.hlines(rows, lower.values, upper.values, color=dots.get_color())
    ax.axvline(1 if is_ratio else 0, color="0.5", linewidth=0.8, linestyle="--", zorder=0)
    if is_ratio:
        ax.set_xscale("log")
        span = np.log10(ax.get_xlim()[1] / ax.get_xlim()[0])
        even = ticker.MaxNLocator(7, steps=[1, 2, 5, 10])
        ax.xaxis.set_major_locator(even if span < 0.9 else ticker.LogLocator(subs=(1, 2, 5) if span < 3 else (1,)))
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    _name_rows(ax, estimate)
    ax.set_ylim(rows[-1] + 0.5, -0.5)
    ax.set_xlabel(_text(estimate.name))


def _name_rows(ax: Axes, field: Field) -> None:
    count = len(field.values)
    if count <= _MOST_NAMES:
        names = field.axes[0] or [str(k) for k in range(count)]
        ax.set_yticks(range(count), list(map(_text, names)), fontsize=min(10, 240 / count))


def _series(ax: Axes, field: Field, variances: Any, options: _Options) -> None:
    """Lines along the rows, with 95% bands if there are variances."""
    steps = _steps(ax, field, options)
    lines = _lines(field, options)
    if options.data is not None:
        dots = ax.plot(steps, options.data.values, ".", color="0.55", markersize=4)
        dots[0].set_label(_text(options.data.name or "data"))
    is_whole = field.values.dtype.kind == "i"
    for column, (label, values) in enumerate(lines):
        label = label or (_text(field.name) if options.data is not None else None)
        style = {"drawstyle": "steps-mid" if is_whole else "default", "marker": "o" if len(values) <= 20 else ""}
        (line,) = ax.plot(steps, values, label=label, **style)  # type: ignore[arg-type]
        if variances is not None:
            spread = np.sqrt(np.maximum(variances.reshape(len(values), -1)[:, column], 0))
            _band(ax, steps, values, _NORMAL_95 * spread, line.get_color())
    if is_whole:
        ax.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.set_ylabel(_text(field.name) + ("" if variances is None else ", with 95% band"))


def _band(ax: Axes, steps: Any, values: Any, reach: Any, color: Any) -> None:
    """The band of a vague start runs off the picture, since fitting it in would flatten the rest."""
    limits = ax.dataLim.get_points().copy()
    ax.fill_between(steps, values - reach, values + reach, color=color, **_BAND)  # type: ignore[arg-type]
    if (known := np.isfinite(values + reach)).any():
        usual = np.where(reach > 20 * np.median(reach[known]) + np.ptp(values[known]), 0, reach)[known]
        ax.dataLim.set_points(limits)
        ax.update_datalim([(0, np.min(values[known] - usual)), (0, np.max(values[known] + usual))], updatex=False)


def _shares(ax: Axes, field: Field, options: _Options) -> None:
    """Rows that sum to 1, stacked."""
    names = field.axes[1] or [f"state {k}" for k in range(field.values.shape[1])]
    steps = _steps(ax, field, options)
    # Steps narrower than a pixel are averaged, which looks the same and draws far sooner.
    starts = np.arange(0, len(steps), len(steps) // _MOST_STEPS + 1)
    shares = np.add.reduceat(field.values, starts).T / np.diff(starts, append=len(steps))
    ax.stackplot(steps[starts], shares, labels=list(map(_text, names)), step="mid", alpha=0.75, linewidth=0)
    ax.set(ylim=(0, 1), ylabel="probability")
    ax.margins(x=0)
    if options.data is not None:
        beside = ax.twinx()
        beside.plot(steps, options.data.values, ".-", color="black", markersize=3, linewidth=0.6)
        beside.set_ylabel(_text(options.data.name or "data"))


def _bars(ax: Axes, field: Field) -> None:
    ax.barh(range(len(field.values)), np.where(np.isfinite(field.values), field.values, np.nan), height=0.6)
    ax.axvline(0, color="0.5", linewidth=0.8)
    _name_rows(ax, field)
    ax.set(xlabel=_text(field.name), ylim=(len(field.values) - 0.5, -0.5))


def _heat_map(ax: Axes, field: Field) -> None:
    values = np.ma.masked_invalid(field.values)
    image = ax.imshow(values, aspect="auto", interpolation="nearest", cmap="Blues")
    ax.figure.colorbar(image, ax=ax, label=_text(field.name))
    if field.axes[0] or len(values) <= _MOST_WRITTEN:
        _name_rows(ax, field)
    if values.shape[1] <= 2 * _MOST_WRITTEN:
        ax.set_xticks(range(values.shape[1]), [_text(at) for at, _ in field.columns()])
    if max(values.shape) <= _MOST_WRITTEN:
        for (row, column), value in np.ndenumerate(field.values):
            ink = (
                "white" if np.isfinite(value) and value > values.min() + 0.6 * np.ptp(values.compressed()) else "black"
            )
            ax.text(column, row, number(float(f"{value:.3g}")), ha="center", va="center", color=ink)
