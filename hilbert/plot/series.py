"""Series along steps or dates: lines with bands, forecasts, and stacked probabilities."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from hilbert.errors import ShapeError
from hilbert.plot.labelling import BAND, Options, columns_of, literal
from hilbert.python.axes import Coordinates
from hilbert.python.dates import Dates
from hilbert.python.tables import Field

_NORMAL_95 = 1.959963984540054
_MOST_STEPS = 5000


class Series(NamedTuple):
    field: Field
    # Each is shaped like the field.
    lower: Any = None
    upper: Any = None
    caption: str = ""

    @staticmethod
    def with_variances(field: Field, variances: Any) -> Series:
        reach = _NORMAL_95 * np.sqrt(np.maximum(variances, 0))
        return Series(field, field.values - reach, field.values + reach, ", with 95% band")

    def along_steps(self) -> Series:
        """A batch of forecasts has a series in each row, and dates or steps for its columns."""
        field = self.field
        if field.values.ndim != 2 or not isinstance(field.axes[1], Dates | Coordinates):
            return self
        return Series(Field(field.name, field.values.T, field.axes[::-1]), self.lower.T, self.upper.T)

    def components(self) -> list[Series]:
        """Each column by itself."""
        if self.field.values.ndim == 1:
            return [self]
        field, found = self.field, []
        for k, (name, values) in enumerate(field.columns()):
            column = Field(name if field.axes[1] else f"{field.name}[{name}]", values, field.axes[:1])
            found.append(Series(column) if self.lower is None else Series(column, self.lower[:, k], self.upper[:, k]))
        return found


def draw_series(ax: Axes, series: Series, options: Options, is_forecast: bool = False) -> None:
    field, data = series.field, options.data
    history = len(data.values) if data is not None and is_forecast else 0
    steps = _steps(ax, field, options, history)
    if data is not None:
        style = {"marker": "", "linestyle": "-", "linewidth": 1} if history else {"marker": ".", "linestyle": ""}
        dots = ax.plot(steps[: len(data.values)], data.values, color="0.5", markersize=4, **style)
        dots[0].set_label(literal(data.name or "data"))
    is_whole = field.values.dtype.kind == "i"
    for (label, values), column in zip(columns_of(field, options), series.components(), strict=True):
        label = label or (None if data is None else "forecast" if history else literal(field.name))
        marker = "o" if len(steps) <= 20 or len(values) == 1 else ""
        (line,) = ax.plot(
            steps[history:], values, label=label, marker=marker, drawstyle="steps-mid" if is_whole else None
        )
        if column.lower is not None:
            _band(ax, steps[history:], values, column.lower, column.upper, line.get_color())
    if is_whole:
        ax.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.set_ylabel(literal((history and data and data.name) or field.name) + series.caption)


def _steps(ax: Axes, field: Field, options: Options, history: int = 0) -> Any:
    """Where the rows lie along the horizontal axis, after those of a history."""
    rows, data = len(field.values), options.data
    if data is not None and not history and len(data.values) != rows:
        raise ShapeError(f"data has {len(data.values)} rows, but {rows} are drawn")
    # A line would zigzag through dates that are out of order, so such rows are drawn by their numbers.
    own, earlier = (
        each if isinstance(each, Dates) and each.as_index.is_monotonic_increasing else None
        for each in (field.axes[0], data and data.axes[0])
    )
    own = own or (earlier.following(rows) if earlier and history else earlier)
    if options.x is not None:
        steps, title = options.x.values, options.x.name or ""
        if history and len(steps) == history > 1 and len(set(np.diff(steps).tolist())) == 1:
            steps = np.r_[steps, steps[-1] + (steps[1] - steps[0]) * np.arange(1, rows + 1)]
    elif own and (earlier or not history):
        steps, title = (
            np.r_[earlier.moments, own.moments] if earlier and history else own.moments,
            own.as_index.name or "",
        )
    else:
        steps, title = np.arange(history + rows), "step"
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if len(steps) != history + rows:
        raise ShapeError(f"x has {len(steps)} rows, but {history + rows} are drawn")
    if steps.dtype.kind == "M":
        ax.xaxis_date()
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    ax.set_xlabel(literal(str(title)))
    ax.margins(x=0.01)
    return steps


def _band(ax: Axes, steps: Any, values: Any, lower: Any, upper: Any, color: Any) -> None:
    """The band of a vague start runs off the picture, since fitting it in would flatten the rest."""
    limits, widths = ax.dataLim.get_points().copy(), upper - lower
    ax.fill_between(steps, lower, upper, color=color, **BAND)
    if (known := np.isfinite(values + widths)).any():
        is_vague = widths > 40 * np.median(widths[known]) + 2 * np.ptp(values[known])
        low, high = (np.where(is_vague, values, bound)[known] for bound in (lower, upper))
        ax.dataLim.set_points(limits)
        ax.update_datalim([(0, low.min()), (0, high.max())], updatex=False)


def draw_shares(ax: Axes, field: Field, options: Options) -> None:
    """Rows that sum to 1, stacked."""
    names = field.axes[1] or [f"state {k}" for k in range(field.values.shape[1])]
    steps = _steps(ax, field, options)
    # Steps narrower than a pixel are averaged, which looks the same and draws far sooner.
    starts = np.arange(0, len(steps), len(steps) // _MOST_STEPS + 1)
    shares = np.add.reduceat(field.values, starts).T / np.diff(starts, append=len(steps))
    ax.stackplot(steps[starts], shares, labels=list(map(literal, names)), step="mid", alpha=0.75, linewidth=0)
    ax.set(ylim=(0, 1), ylabel="probability")
    ax.margins(x=0)
    if options.data is not None:
        beside = ax.twinx()
        beside.plot(steps, options.data.values, ".-", color="black", markersize=3, linewidth=0.6)
        beside.set_ylabel(literal(options.data.name or "data"))
