"""`hilbert.save` and `hilbert.read`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hilbert.errors import HilbertError
from hilbert.python.arguments import convert
from hilbert.python.columns import Categories
from hilbert.python.files import selections
from hilbert.python.files.contents import contents_of, dotted, result_of
from hilbert.python.files.destinations import check_destination, replacing
from hilbert.python.files.sheets import Sheet
from hilbert.python.files.stored import READERS
from hilbert.python.files.writing import WRITERS
from hilbert.python.labels import merged, text_of
from hilbert.python.names import hilbert_name
from hilbert.python.results import Result
from hilbert.python.tables import Contents, field_of
from hilbert.python.tensors import Labelled

_BARE = "value"


def save(result: Any, path: str | os.PathLike[str]) -> None:
    file = Path(path).expanduser()
    check_destination("hilbert.save", file, WRITERS, ())
    if left_out := write(_flattened(result, _BARE), file):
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
        return result_of(contents_of(dotted(value), {}, str(file)))
    if isinstance(value, Result):
        return value
    (field,) = contents_of([(_BARE, value.values if isinstance(value, Labelled) else value)], {}, str(file)).fields
    return field.values if field.values.ndim else field.values.item()


def _read_table(file: Path) -> Any:
    sheet = Sheet(file, [], ",")
    contents = _flattened(selections.record(sheet, None) or selections.tensor(sheet, [], False), _BARE)
    return contents.fields[0].values if len(contents.fields) == 1 else result_of(contents)


def _flattened(value: Any, name: str, prefix: str = "") -> Contents:
    """Lays out a result, a dict or a tensor. The fields of a record get the prefix, and a tensor gets the name."""
    if isinstance(value, Result):
        return Contents.of(value, prefix)
    if isinstance(value, Mapping):
        leaves = {hilbert_name(key): leaf for key, leaf in dotted(value)}
        contents_of([(key, 0) for key in leaves], {}, "the record")
        parts = [_flattened(leaf, key, f"{key}.") for key, leaf in leaves.items()]
        fields, notes = (
            [f for part in parts for f in part.fields],
            {k: v for part in parts for k, v in part.notes.items()},
        )
        return Contents(fields, True, notes, list(merged(part.order for part in parts)))
    if isinstance(value, Categories):
        return Contents([field_of(name, text_of(value))], False, order=value.names)
    is_exact = isinstance(value, int | np.ndarray) and np.asarray(value).dtype.kind in "biu"
    tensor = np.asarray(value) if is_exact else convert(value, name)
    if isinstance(tensor, Labelled):
        return Contents([field_of(name, tensor.values, tensor.axes)], False)
    if isinstance(tensor, float | np.ndarray):
        return Contents([field_of(name, tensor)], False)
    raise HilbertError(f"only a result, a tensor or a dict of them can be saved, but {name} is {value!r:.60}")
