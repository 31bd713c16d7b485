"""The formats in which results are saved, and from which they come back."""

from __future__ import annotations

import csv
import io
import itertools
import json
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from hilbert import limits
from hilbert.cli.sheets import FORMULA_STARTS
from hilbert.errors import HilbertError
from hilbert.interface.arguments import Labelled, to_numbers
from hilbert.interface.names import python_name
from hilbert.interface.tables import ROW_NAMES, Field, Table, main_table

# No field can have this name.
_AXES = "_axes"
# What numpy.savez calls a lone array.
_LONE = "arr_0"
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_ROWS_AT_ONCE = 10_000


def json_text(fields: Sequence[Field], is_record: bool, with_names: bool) -> str:
    if not is_record:
        return json.dumps(_strict(fields[0].values), allow_nan=False)
    document = nested((field.name, _strict(field.values)) for field in fields)
    if with_names and (names := _names(fields)):
        document[_AXES] = names
    return json.dumps(document, allow_nan=False, ensure_ascii=False)


def write_json(stream: IO[bytes], fields: Sequence[Field], is_record: bool) -> list[str]:
    """Like the other writers, it gives the names of the fields that the format has no room for."""
    stream.write(f"{json_text(fields, is_record, with_names=True)}\n".encode(errors="backslashreplace"))
    return []


def write_npy(stream: IO[bytes], fields: Sequence[Field], is_record: bool) -> list[str]:
    np.save(stream, fields[0].values, allow_pickle=False)
    return [field.name for field in fields[1:]]


def write_npz(stream: IO[bytes], fields: Sequence[Field], is_record: bool) -> list[str]:
    arrays = {field.name if is_record else _LONE: field.values for field in fields}
    if names := _names([field if is_record else field._replace(name=_LONE) for field in fields]):
        arrays[_AXES] = np.array(json.dumps(names))
    # numpy.savez cannot store a field called `file`.
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return []


def write_csv(stream: IO[bytes], fields: Sequence[Field], is_record: bool) -> list[str]:
    table, left_out = main_table(fields)
    if not is_record and fields[0].values.ndim == 2 and fields[0].axes[1]:
        table = Table(list(fields[0].columns()), table.rows)
    scalars = {field.name for field in fields if not field.values.ndim}
    columns = [(title, _cells(values[:1] if title in scalars else values)) for title, values in table.columns]
    if table.rows is not None:
        columns.insert(0, (ROW_NAMES, map(_guarded, table.rows)))
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="backslashreplace", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_guarded(title) for title, _ in columns)
    writer.writerows(itertools.zip_longest(*(cells for _, cells in columns)))
    text.detach()
    return left_out


WRITERS = {".csv": write_csv, ".json": write_json, ".npz": write_npz, ".npy": write_npy}


def parse_json(text: str | bytes, source: str) -> Any:
    """A tensor, or a dict for a record."""
    try:
        document = json.loads(text, object_pairs_hook=lambda pairs: _distinct(pairs, source))
        names = document.pop(_AXES, {}) if isinstance(document, dict) else {}
        return _labelled(_decoded(document, source, 0), names, source)
    except json.JSONDecodeError as slip:
        raise HilbertError(f"{source} is not JSON: {slip.msg} at line {slip.lineno}, column {slip.colno}") from None
    except UnicodeDecodeError:
        raise HilbertError(f"{source} is not UTF-8 text; save it with that encoding") from None
    except (RecursionError, ValueError):
        raise HilbertError(f"{source} is nested too deeply, or has a number of thousands of digits") from None


def read_json(file: Path) -> Any:
    return parse_json(file.read_bytes(), str(file))


def read_numpy(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            arrays = dict(loaded)
        names = json.loads(str(arrays.pop(_AXES, "{}")))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise HilbertError(f"{file} is damaged, or holds Python objects where arrays of numbers are needed") from None
    document = _labelled(nested(arrays.items()), names, str(file))
    return document[_LONE] if list(document) == [_LONE] else document


READERS = {".json": read_json, ".npy": read_numpy, ".npz": read_numpy}


def nested(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Dotted names become inner records."""
    document: dict[str, Any] = {}
    for name, value in entries:
        *outer, last = name.split(".")
        inner = document
        for word in outer:
            inner = inner.setdefault(word, {})
            if not isinstance(inner, dict):
                raise HilbertError(f"{name} is given, but {word} is no record")
        if last in inner:
            raise HilbertError(f"{name} is given twice")
        inner[last] = value
    return document


def for_python(value: Any) -> Any:
    """Files spell fields as Hilbert does."""
    return {python_name(key): for_python(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _strict(values: Any) -> Any:
    """Nested lists, with text for the numbers that JSON lacks."""
    if np.isfinite(values).all():
        return values.tolist()
    entries = values.astype(object)
    for word, number in _NOT_FINITE.items():
        entries[np.isnan(values) if math.isnan(number) else values == number] = word
    return entries.tolist()


def _cells(column: Any) -> Iterator[Any]:
    for start in range(0, len(column), _ROWS_AT_ONCE):
        yield from _strict(column[start : start + _ROWS_AT_ONCE])


def _guarded(name: str) -> str:
    return f"'{name}" if name.lstrip("' ").startswith(FORMULA_STARTS) else name


def _names(fields: Sequence[Field]) -> dict[str, Any]:
    return {field.name: field.axes for field in fields if any(field.axes)}


def _distinct(pairs: list[tuple[str, Any]], source: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise HilbertError(f"{source} has the key {key!r} twice")
        entries[key] = value
    return entries


def _decoded(value: Any, source: str, depth: int) -> Any:
    if depth > limits.RECORD_NESTING + limits.RANK:
        raise RecursionError
    if isinstance(value, dict):
        return {key: _decoded(inner, source, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [each if type(each) is float else _decoded(each, source, depth + 1) for each in value]
    # Text is refused only if it is used, so a file may hold notes beside the field that is wanted.
    return math.nan if value is None else _NOT_FINITE.get(value, value)


def _labelled(document: Any, names: Mapping[str, Any], source: str) -> Any:
    try:
        for name, axes in names.items():
            *outer, last = name.split(".")
            record = document
            for word in outer:
                record = record[word]
            if axes[-1] is not None and last in record:
                values = to_numbers(record[last], f"{source}:{name}")
                if not values.size:
                    values = values.reshape(*[0] * (len(axes) - 1), len(axes[-1]))
                if values.shape[-1] != len(axes[-1]):
                    raise ValueError
                record[last] = Labelled(values, tuple(map(str, axes[-1])))
    except (AttributeError, LookupError, TypeError, ValueError):
        raise HilbertError(f"the names under {_AXES} in {source} do not fit its fields; correct or delete it") from None
    return document
