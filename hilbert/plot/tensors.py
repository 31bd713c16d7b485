"""A vector or a matrix by itself."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from hilbert.plot.labelling import MOST_LINES, MOST_NAMES, Options, literal, name_rows
from hilbert.plot.series import Series, draw_series, draw_shares
from hilbert.python.dates import Dates
from hilbert.python.display import number
from hilbert.python.tables import Field

_MOST_WRITTEN = 8


def draw_tensor(ax: Axes, field: Field, options: Options) -> None:
    values = field.values
    if values.ndim == 1:
        is_named = not isinstance(field.axes[0], Dates | None) and len(values) <= MOST_NAMES
        return _bars(ax, field) if is_named else draw_series(ax, Series(field), options)
    rows, columns = values.shape
    if options.x is not None:
        is_tall, is_wide = len(options.x.values) != columns or rows == columns, len(options.x.values) == columns
    else:
        is_tall = columns < rows and columns <= MOST_LINES
        is_wide = rows < columns and rows <= MOST_LINES and columns > _MOST_WRITTEN
    if is_tall:
        are_shares = columns > 1 and values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=0.005)
        return draw_shares(ax, field, options) if are_shares else draw_series(ax, Series(field), options)
    if is_wide:
        names = field.axes[0] or [f"row {k}" for k in range(rows)]
        return draw_series(ax, Series(Field(field.name, values.T, [None, names])), options)
    return _heat_map(ax, field)


def _bars(ax: Axes, field: Field) -> None:
    ax.barh(range(len(field.values)), np.where(np.isfinite(field.values), field.values, np.nan), height=0.6)
    ax.axvline(0, color="0.5", linewidth=0.8)
    name_rows(ax, field)
    ax.set(xlabel=literal(field.name), ylim=(len(field.values) - 0.5, -0.5))


def _heat_map(ax: Axes, field: Field) -> None:
    values = np.ma.masked_invalid(field.values)
    image = ax.imshow(values, aspect="auto", interpolation="nearest", cmap="Blues")
    ax.figure.colorbar(image, ax=ax, label=literal(field.name))
    if field.axes[0] or len(values) <= _MOST_WRITTEN:
        name_rows(ax, field)
    if values.shape[1] <= 2 * _MOST_WRITTEN:
        ax.set_xticks(range(values.shape[1]), [literal(at) for at, _ in field.columns()])
    if max(values.shape) <= _MOST_WRITTEN:
        for (row, column), value in np.ndenumerate(field.values):
            ink = (
                "white" if np.isfinite(value) and value > values.min() + 0.6 * np.ptp(values.compressed()) else "black"
            )
            ax.text(column, row, number(float(f"{value:.3g}")), ha="center", va="center", color=ink)
