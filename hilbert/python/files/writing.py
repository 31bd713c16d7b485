"""Writes a result in each of the formats. A writer gives the names of the fields that its format has no room for."""

from __future__ import annotations

import csv
import io
import itertools
import json
import math
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from hilbert.errors import HilbertError
from hilbert.python.dates import Dates
from hilbert.python.files.cells import guarded, is_number
from hilbert.python.files.contents import about, nested
from hilbert.python.files.headers import LABELS
from hilbert.python.summaries import exported
from hilbert.python.tables import ROW_NAMES, Contents, Table

# This is what numpy.savez calls a lone array.
LONE = "arr_0"
NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
# Like the names of the rows, these columns of a table are no fields.
REFERENCES, DATES = "_reference", "_date"
_ROWS_AT_ONCE = 10_000


def json_text(contents: Contents, with_names: bool) -> str:
    if not contents.is_record:
        return json.dumps(_strict(contents.fields[0].values), allow_nan=False, ensure_ascii=False)
    document = nested((field.name, _strict(field.values)) for field in contents.fields)
    return json.dumps(document | (about(contents) if with_names else {}), allow_nan=False, ensure_ascii=False)


def write_json(stream: IO[bytes], contents: Contents) -> list[str]:
    stream.write(f"{json_text(contents, with_names=True)}\n".encode(errors="backslashreplace"))
    return []


def write_npy(stream: IO[bytes], contents: Contents) -> list[str]:
    np.save(stream, contents.fields[0].values, allow_pickle=False)
    return [field.name for field in contents.fields[1:]]


def write_npz(stream: IO[bytes], contents: Contents) -> list[str]:
    if not contents.is_record:
        contents = contents._replace(fields=[contents.fields[0]._replace(name=LONE)])
    arrays = {field.name: field.values for field in contents.fields}
    arrays |= {key: np.array(json.dumps(entry)) for key, entry in about(contents).items()}
    # numpy.savez cannot store a field called `file`.
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return []


def write_csv(stream: IO[bytes], contents: Contents) -> list[str]:
    fields = contents.fields
    table, left_out = exported(contents)
    names = fields[0].axes[1] if not contents.is_record and fields[0].values.ndim == 2 else None
    # A heading that is only a number would be read back as data.
    if names and not any(map(is_number, names)):
        table = Table(list(fields[0].columns()), table.rows)
    scalars = {field.name for field in fields if not field.values.ndim}
    columns = list(_about_rows(table))
    longer = {title: values.dtype.kind for title, values in table.columns if title not in scalars}
    # A lone cell would look like a series that someone typed: beside integers, or if no heading is of Hilbert's own.
    has_own_heading = columns or any("[" in title or kind == "U" for title, kind in longer.items())
    mark = "[]" if longer and (not has_own_heading or not {"i", "u", "b"}.isdisjoint(longer.values())) else ""
    for title, values in table.columns:
        if values.dtype.kind == "U":
            if len(labels := set(values.tolist())) > len(set(map(str.strip, labels))):
                problem = f"some labels in {title} differ only in the spaces around them, which a .csv file loses"
                raise HilbertError(f"{problem}; save it as .json or .npz")
            columns.append((title + LABELS, map(guarded, values[: 1 if title in scalars else None].tolist())))
        elif title in scalars:
            columns.append((title + mark, _cells(values[:1].astype(float))))
        else:
            columns.append((title, _cells(values)))
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="backslashreplace", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(guarded(title) for title, _ in columns)
    writer.writerows(itertools.zip_longest(*(cells for _, cells in columns)))
    text.detach()
    return left_out


WRITERS = {".csv": write_csv, ".json": write_json, ".npz": write_npz, ".npy": write_npy}


def _about_rows(table: Table) -> Iterator[tuple[str, Iterable[Any]]]:
    if isinstance(table.rows, Dates):
        yield DATES, table.rows
    elif table.rows is not None:
        yield ROW_NAMES, map(guarded, table.rows)
        if any(references := [getattr(name, "reference", "") for name in table.rows]):
            yield REFERENCES, map(guarded, references)


def _strict(values: Any) -> Any:
    """Nested lists, with text for the numbers that JSON lacks."""
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return values.tolist()
    entries = values.astype(object)
    for word, number in NOT_FINITE.items():
        entries[np.isnan(values) if math.isnan(number) else values == number] = word
    return entries.tolist()


def _cells(column: Any) -> Iterator[Any]:
    for start in range(0, len(column), _ROWS_AT_ONCE):
        yield from _strict(column[start : start + _ROWS_AT_ONCE])
