"""A result as a pandas or polars frame."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from hilbert.errors import HilbertError, ShapeError
from hilbert.python.axes import Coordinates
from hilbert.python.dates import Dates
from hilbert.python.draws import draws_in
from hilbert.python.summaries import exported, narrowed
from hilbert.python.tables import ROW_NAMES, Contents, select


def chosen(contents: Contents, names: Sequence[str]) -> Contents:
    """Keeps the named fields. Draws that are asked for alone become a table with a row for each."""
    for draws in draws_in(contents.fields, contents.notes):
        if [draws.name] == list(names):
            return contents._replace(fields=draws.as_rows(), notes={})
    return contents._replace(fields=select(contents.fields, names), notes=narrowed(contents, names))


def to_frame(contents: Contents, names: Sequence[str], library: Literal["pandas", "polars"]) -> Any:
    if importlib.util.find_spec(library) is None:
        raise HilbertError(f"to_{library} needs {library}: pip install {library}")
    table, left_out = exported(chosen(contents, names) if names else contents)
    if names and left_out:
        raise ShapeError(f"{left_out[0]} does not have the rows of {names[0]}, so they make no frame together")
    columns: dict[str, Any] = {title: np.array(values) for title, values in table.columns}
    if len(columns) < len(table.columns):
        raise ShapeError("two columns of the frame would have one name; give the argument's columns distinct names")
    rows, module = table.rows, importlib.import_module(library)
    if isinstance(rows, Dates):
        index = rows.as_index if library == "pandas" else rows.moments.astype("datetime64[us]")
    elif isinstance(rows, Coordinates):
        index = module.Index(rows.values, name=rows.name) if library == "pandas" else rows.values
    elif rows is None:
        return module.DataFrame(columns)
    else:
        index = list(map(str, rows))
    return module.DataFrame(columns, index) if library == "pandas" else module.DataFrame({ROW_NAMES: index, **columns})
