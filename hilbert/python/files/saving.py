"""`hilbert.save` and `hilbert.read`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hilbert.errors import HilbertError
from hilbert.python.arguments import convert
from hilbert.python.columns import Categories
from hilbert.python.files import selections
from hilbert.python.files.contents import Contents, contents_of, dotted
from hilbert.python.files.destinations import check_destination, replacing
from hilbert.python.files.sheets import Sheet
from hilbert.python.files.stored import READERS
from hilbert.python.files.writing import WRITERS
from hilbert.python.labels import merged, text_of
from hilbert.python.names import hilbert_name
from hilbert.python.results import Result, notes_of
from hilbert.python.tables import Field, field_of, fields_of
from hilbert.python.tensors import Labelled

_BARE = "value"


def save(result: Any, path: str | os.PathLike[str]) -> None:
    file = Path(path).expanduser()
    check_destination("hilbert.save", file, WRITERS, ())
    if left_out := write(_contents(result), file):
        warnings.warn(left_out, stacklevel=3)


def write(contents: Contents, file: Path) -> str | None:
    """Says what the format had no room for, if anything."""
    with replacing(file) as stream:
        left_out = ", ".join(WRITERS[file.suffix.lower()](stream, contents))
    return f"{file} has no room for {left_out}; a .json or .npz file holds every field" if left_out else None


def read(path: str | os.PathLike[str]) -> Any:
    file = Path(path).expanduser()
    if file.suffix.lower() not in WRITERS:
        raise HilbertError(f"hilbert.read reads {', '.join(WRITERS)}, but is given {file}")
    value = READERS.get(file.suffix.lower(), _read_table)(file)
    if isinstance(value, dict):
        return contents_of(dotted(value), {}, str(file)).to_result()
    if isinstance(value, Result):
        return value
    (field,) = contents_of([(_BARE, value.values if isinstance(value, Labelled) else value)], {}, str(file)).fields
    return field.values if field.values.ndim else field.values.item()


def _read_table(file: Path) -> Any:
    sheet = Sheet(file, [], ",")
    contents = _contents(selections.record(sheet, None) or selections.tensor(sheet, [], False))
    return contents.fields[0].values if len(contents.fields) == 1 else contents.to_result()


def _contents(value: Any) -> Contents:
    if isinstance(value, Result):
        return Contents.of(value)
    if not isinstance(value, Mapping):
        return Contents(list(_fields(_BARE, value)), False)
    leaves = {hilbert_name(name): leaf for name, leaf in dotted(value)}
    contents_of([(name, 0) for name in leaves], {}, "the record")
    results = {name: leaf for name, leaf in leaves.items() if isinstance(leaf, Result)}
    notes = {key: text for name, leaf in results.items() for key, text in notes_of(leaf, f"{name}.").items()}
    orders = [leaf.names for leaf in leaves.values() if isinstance(leaf, Categories)]
    orders += [list(leaf._levels) for leaf in results.values()]
    fields = [field for name, leaf in leaves.items() for field in _fields(name, leaf)]
    return Contents(fields, True, notes, list(merged(orders)))


def _fields(name: str, value: Any) -> Iterator[Field]:
    if isinstance(value, Result):
        yield from fields_of(value, f"{name}.")
    elif isinstance(value, Categories):
        yield field_of(name, text_of(value))
    elif isinstance(value, int | np.ndarray) and np.asarray(value).dtype.kind in "biu":
        yield field_of(name, value)
    elif isinstance(tensor := convert(value, name), Labelled):
        yield field_of(name, tensor.values, tensor.axes)
    elif isinstance(tensor, float | np.ndarray):
        yield field_of(name, tensor)
    else:
        raise HilbertError(f"only a result, a tensor or a dict of them can be saved, but {name} is {value!r:.60}")
