"""A result as a pandas or polars frame."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from hilbert.errors import HilbertError, ShapeError
from hilbert.python.axes import Coordinates
from hilbert.python.dates import Dates
from hilbert.python.draws import draw_by_draw
from hilbert.python.summaries import exported, narrowed
from hilbert.python.tables import ROW_NAMES, Field, select


def to_frame(
    fields: Sequence[Field], notes: Mapping[str, str], names: Sequence[str], library: Literal["pandas", "polars"]
) -> Any:
    if importlib.util.find_spec(library) is None:
        raise HilbertError(f"to_{library} needs {library}: pip install {library}")
    if each_draw := draw_by_draw(fields, notes, names):
        fields, notes, names = each_draw, {}, ()
    table, left_out = (
        exported(select(fields, names), narrowed(fields, notes, names)) if names else exported(fields, notes)
    )
    if names and left_out:
        raise ShapeError(f"{left_out[0]} does not have the rows of {names[0]}, so they make no frame together")
    columns: dict[str, Any] = {title: np.array(values) for title, values in table.columns}
    if len(columns) < len(table.columns):
        raise ShapeError("two columns of the frame would have one name; give the argument's columns distinct names")
    rows: Any = table.rows
    if isinstance(rows, Dates):
        rows = rows.as_index if library == "pandas" else rows.moments.astype("datetime64[us]")
    elif isinstance(rows, Coordinates):
        rows = (
            importlib.import_module(library).Index(rows.values, name=rows.name) if library == "pandas" else rows.values
        )
    elif rows is not None:
        rows = list(map(str, rows))
    make = importlib.import_module(library).DataFrame
    return (
        make(columns, index=rows)
        if library == "pandas"
        else make(columns if rows is None else {ROW_NAMES: rows, **columns})
    )
