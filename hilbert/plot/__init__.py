"""Draws results with matplotlib."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as absent:
    raise ImportError("plots need matplotlib: pip install matplotlib") from absent

from hilbert.errors import HilbertError, ShapeError
from hilbert.plot.choosing import OBSERVED, Panel, level_of, panels
from hilbert.plot.draws import draw_chains, entries_of
from hilbert.plot.estimates import as_rows
from hilbert.plot.labelling import Options, add_legend
from hilbert.python.arguments import Argument, convert
from hilbert.python.draws import draws_in
from hilbert.python.results import Result
from hilbert.python.tables import Contents, Field, field_of, select
from hilbert.python.tensors import Labelled

__all__ = ["draw"]

# In inches.
_WIDTH, _HEIGHT, _PANEL_HEIGHT = 7.5, 4.2, 1.6
_MOST_PANELS = 16


def draw(
    result: Any,
    *fields: str,
    x: Any = None,
    data: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
    pairs: bool = False,
) -> Axes:
    """Draws a result, or the named fields of one, and returns the axes: the first, if there are several panels.

    `x` gives the positions of the rows, such as years. `data` are observations to show under a series, or before a
    forecast. To compare results, pass the same `ax` with a `label` for each. The draws of Markov chains are shown as
    traces, or with `pairs` against each other; the names then choose among the quantities that were drawn.
    """
    from matplotlib import pyplot

    found, _, notes, _ = (
        Contents.of(result) if isinstance(result, Result) else Contents(_fields("", convert(result, "the result")))
    )
    for draws in draws_in(found, notes):
        if ax is None and (entries := entries_of(draws, fields)):
            return draw_chains(pyplot.figure(layout="constrained"), draws, entries, pairs)
    if pairs:
        raise ShapeError("pairs needs a result with draws, the names of quantities among them or none, and no ax")
    options = Options(_positions(x), None if data is None else _observations(data, "data"), label)
    chosen = panels(
        as_rows(select(found, fields) if fields else found), options, "_ahead" in notes, may_split=ax is None
    )
    if ax is not None:
        return _fill([ax], chosen)
    return _laid_out(pyplot.figure(layout="constrained"), chosen)


def figure_of(contents: Contents, arguments: Mapping[str, Any]) -> Figure:
    """For the command line, which needs no window, and takes `x` and `data` from the arguments of the call."""
    fields, notes = contents.fields, contents.notes
    given, x, data, figure = {}, None, None, Figure(layout="constrained")
    for draws in draws_in(fields, notes):
        if entries := entries_of(draws, ()):
            draw_chains(figure, draws, entries, in_pairs=False)
            return figure
    for name, value in arguments.items():
        with contextlib.suppress(HilbertError):
            given[name] = _observations(value, name)
    columns, level = [each for each in given.values() if each.name], level_of({field.name: field for field in fields})
    if len(columns) == 1 and ("_ahead" in notes or (level and len(level.field.values) == len(columns[0].values))):
        data = columns[0]
    elif "times" in given and any(len(given["times"].values) in field.values.shape for field in fields):
        x = Labelled(given["times"].values, None, "time")
    _laid_out(figure, panels(as_rows(fields), Options(x, data), "_ahead" in notes, may_split=True))
    return figure


def _laid_out(figure: Figure, chosen: Sequence[Panel]) -> Axes:
    count = min(len(chosen), _MOST_PANELS)
    if count < len(chosen):
        figure.suptitle(f"the first {count} of {len(chosen)} components")
    figure.set_size_inches(_WIDTH, max(_HEIGHT, _PANEL_HEIGHT * count))
    axes = figure.subplots(count, squeeze=False)[:, 0].tolist()
    first = _fill(axes, chosen)
    if len({ax.get_xlabel() for ax in axes}) == 1:
        for ax in axes[:-1]:
            ax.sharex(axes[-1])
            ax.label_outer()
        axes[-1].autoscale(axis="x")
    figure.align_ylabels()
    return first


def _fill(axes: Sequence[Axes], chosen: Sequence[Panel]) -> Axes:
    for ax, panel in zip(axes, chosen, strict=False):
        ax.spines[["top", "right"]].set_visible(False)
        panel(ax)
        add_legend(ax)
    return axes[0]


def _fields(name: str, value: Argument) -> list[Field]:
    if isinstance(value, dict):
        return [field for key, inner in value.items() for field in _fields(f"{name}.{key}".lstrip("."), inner)]
    if isinstance(value, Labelled):
        return [field_of(name or value.name or "", value.values, value.axes)]
    return [field_of(name, value)]


def _observations(value: Any, name: str) -> Labelled:
    """A fit stands for the observations that it keeps."""
    tensor = convert(value, name)
    is_fit = isinstance(tensor, dict) and OBSERVED in tensor
    tensor = tensor[OBSERVED] if isinstance(tensor, dict) and is_fit else tensor
    if not isinstance(tensor, Labelled | np.ndarray):
        raise ShapeError(f"{name} must have an entry for each row that is drawn")
    tensor = tensor if isinstance(tensor, Labelled) else Labelled(tensor)
    return tensor._replace(name=OBSERVED) if is_fit else tensor


def _positions(x: Any) -> Labelled | None:
    """Numbers or dates. A period stands at its start."""
    if x is None:
        return None
    values, name = np.atleast_1d(x), getattr(x, "name", None)
    if values.size and hasattr(values[0], "to_timestamp"):
        values = np.array([period.to_timestamp() for period in values], "datetime64[us]")
    return Labelled(values, None, name if isinstance(name, str) else None)
