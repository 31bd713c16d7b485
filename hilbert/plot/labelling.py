"""What every picture shares: the caller's options, and names as text on the axes."""

from __future__ import annotations

from typing import Any, NamedTuple

from matplotlib.axes import Axes

from hilbert.python.display import printable
from hilbert.python.tables import Field
from hilbert.python.tensors import Labelled

BAND: dict[str, Any] = {"alpha": 0.2, "linewidth": 0}
MOST_LINES, MOST_NAMES = 10, 60
# In characters.
_LEGEND_WIDTH, _LEGEND_MARK = 85, 8


class Options(NamedTuple):
    x: Labelled | None = None
    data: Labelled | None = None
    label: str | None = None


def literal(name: str) -> str:
    """matplotlib reads a formula between dollar signs, and hides a label that starts with an underscore."""
    shown = printable(name[:60]).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def columns_of(field: Field, options: Options) -> list[tuple[str | None, Any]]:
    """Each column, with what the legend calls it."""
    columns = list(field.columns())
    if len(columns) == 1:
        return [(options.label and literal(options.label), columns[0][1])]
    names = (
        at if field.axes[1] else f"{field.name or 'column '}{f'[{at}]' if field.name else at}" for at, _ in columns
    )
    labels = (literal(f"{options.label}: {name}" if options.label else name) for name in names)
    return [(label, values) for label, (_, values) in zip(labels, columns, strict=True)]


def name_rows(ax: Axes, field: Field) -> None:
    count = len(field.values)
    if count <= MOST_NAMES:
        names = field.axes[0] or [str(k) for k in range(count)]
        ax.set_yticks(range(count), list(map(literal, names)), fontsize=min(10, 240 / count))


def add_legend(ax: Axes) -> None:
    """It goes above the axes where it would hide something."""
    labels = ax.get_legend_handles_labels()[1]
    if 0 < (entries := len(labels)) <= 2 * MOST_LINES:
        columns = min(5, _LEGEND_WIDTH // (max(map(len, labels)) + _LEGEND_MARK)) or 1
        above: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": columns, "borderaxespad": 0}
        ax.legend(frameon=False, **(above if entries > 2 or not ax.lines else {"loc": "best"}))
