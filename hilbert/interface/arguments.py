"""Turns Python's values into tensors and records, or says why one is neither."""

from __future__ import annotations

import contextlib
import functools
import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hilbert import limits
from hilbert.errors import DomainError, ShapeError
from hilbert.interface.names import hilbert_name
from hilbert.interface.results import Result
from hilbert.modules.scope import Definition
from hilbert.primitives.table import Array

_FLOAT = np.dtype(float)
_EXACT = 2**53


class Labelled(NamedTuple):
    """A tensor with the names along its last axis, or a single column with its name."""

    values: Array
    columns: tuple[str, ...] | None = None
    name: str | None = None
    # A pandas index.
    rows: Any = None


Argument: TypeAlias = float | Array | Labelled | Definition | dict[str, "Argument"]


def convert(value: Any, name: str, depth: int = 0) -> Argument:
    if type(value) is np.ndarray and value.dtype is _FLOAT and value.ndim and value.flags.aligned:
        return value
    if type(value) is float or (type(value) is int and -_EXACT <= value <= _EXACT):
        return float(value)
    if type(value) is np.ndarray and value.dtype.kind in "biuf" and 0 < value.ndim <= limits.RANK:
        return value.astype(float)
    if isinstance(value, Labelled):
        return value
    if isinstance(definition := getattr(value, "_hilbert_definition", None), Definition):
        return definition
    fields = _fields(value) if isinstance(value, tuple) and hasattr(value, "_asdict") else value
    if not isinstance(fields, Mapping):
        if _is_frame(value) or (type(value) in (list, tuple) and value and _is_frame(value[0])):
            from hilbert.interface.frames import from_frame

            return from_frame(value, name)
        array = to_numbers(value, name)
        return array if array.ndim else float(array)
    if depth >= limits.RECORD_NESTING:
        raise DomainError(f"{name} is a record nested past the limit of {limits.RECORD_NESTING}")
    if strange := [key for key in fields if not isinstance(key, str) or not key.isidentifier() or key[0] == "_"]:
        raise DomainError(f"{name} is a dict, which is read as a record, but {strange[0]!r} is no name for a field")
    return {hilbert_name(key): convert(inner, f"{name}.{key}", depth + 1) for key, inner in fields.items()}


def convert_sequences(value: Any, name: str) -> Argument:
    """For a parameter of shape [N, *]."""
    is_listed = isinstance(value, list | tuple) and not hasattr(value, "_asdict")
    # NumPy and pandas keep sequences as objects, and polars as lists.
    if not is_listed and (dtype := getattr(value, "dtype", None)) is not None:
        is_listed = dtype.kind == "O" if isinstance(dtype, np.dtype) else str(dtype).startswith("List")
    if not is_listed or getattr(value, "ndim", 1) == 0:
        return convert(value, name)
    parts = [
        each if type(each) is np.ndarray and each.dtype.kind in "biuf" else _sequence(each, f"{name}[{k}]")
        for k, each in enumerate(value)
    ]
    sequences = [each.values if isinstance(each, Labelled) else each for each in parts]
    filled = [each for each in sequences if each.size] or sequences
    for position, each in enumerate(sequences):
        if not each.ndim:
            raise ShapeError(
                f"{name} is a list of sequences, but {name}[{position}] is a number; write [{name}] for one sequence"
            )
        if each.size and each.shape[1:] != filled[0].shape[1:]:
            raise ShapeError(f"the rows of {name}[{position}] have shape {list(each.shape[1:])}, unlike those before")
    values = np.concatenate(
        [each for each in filled if each.shape[1:] == filled[0].shape[1:]] or [np.zeros(0)], dtype=float
    )
    headers = list(dict.fromkeys(each.columns for each in parts if isinstance(each, Labelled) and each.columns))
    if len(headers) > 1:
        raise ShapeError(f"the tables in {name} have different columns: {list(headers[0])} and {list(headers[1])}")
    lengths = np.array([len(each) for each in sequences], float)
    return {"values": Labelled(values, headers[0]) if headers else values, "lengths": lengths}


def _sequence(value: Any, name: str) -> Array | Labelled:
    converted = convert(value, name) if _is_frame(value) else None
    return converted if isinstance(converted, Labelled) else to_numbers(value, name)


def _fields(record: Any) -> dict[str, Any]:
    """An earlier result brings its column names along."""
    fields: dict[str, Any] = record._asdict()
    for field, axes in record._axes.items() if isinstance(record, Result) else ():
        if axes[-1] is not None:
            fields[field] = Labelled(np.asarray(fields[field], float), tuple(axes[-1]))
    return fields


def _is_frame(value: Any) -> bool:
    return _is_frame_type(type(value))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=64)
def _is_frame_type(kind: type) -> bool:
    """Goes by names, so that neither library is imported."""
    return any(
        base.__module__.partition(".")[0] in ("pandas", "polars")
        and base.__name__ in ("Series", "DataFrame", "LazyFrame")
        for base in kind.__mro__
    )


def to_numbers(value: Any, name: str) -> Array:
    if _has_mask(value):
        return _unmasked(value, name)
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as problem:
        if not isinstance(value, Sequence):
            raise DomainError(f"{name} cannot be read as an array: {problem}") from None
        fix = "a parameter takes sequences of unequal length if it states the shape [N, *]"
        raise ShapeError(f"{name} is no tensor, since its rows differ in length; {fix}") from None
    if array.ndim > limits.RANK:
        raise ShapeError(f"{name} has more than the limit of {limits.RANK} axes")
    if array.dtype.kind in "biuf":
        with np.errstate(over="ignore") if array.itemsize > 8 else contextlib.nullcontext():
            return array.astype(float)
    if array.dtype.kind == "O":
        entries = [_number(entry, name, position) for position, entry in np.ndenumerate(array)]
        return np.array(entries, float).reshape(array.shape)
    kinds = {"U": "text", "S": "text", "T": "text", "c": "complex numbers", "M": "dates", "m": "durations"}
    raise DomainError(f"{name} must hold real numbers, but holds {kinds.get(array.dtype.kind, f'{array.dtype}')}")


def _has_mask(value: Any, depth: int = 0) -> bool:
    masked = sys.modules.get("numpy.ma")
    if masked is None or not isinstance(value, list | tuple):
        return masked is not None and isinstance(value, masked.MaskedArray)
    nested = (list, tuple, masked.MaskedArray)
    has_nested = any(issubclass(kind, nested) for kind in set(map(type, value)))
    return has_nested and depth < limits.RANK and any(_has_mask(each, depth + 1) for each in value)


def _unmasked(value: Any, name: str) -> Array:
    if isinstance(value, list | tuple):
        return to_numbers([to_numbers(each, name) for each in value], name)
    return np.where(np.ma.getmaskarray(value), np.nan, to_numbers(value.filled(0), name))


def _number(entry: Any, name: str, position: Sequence[int]) -> float:
    pandas = sys.modules.get("pandas")
    if pandas is not None and entry is pandas.NA:
        return np.nan
    place = f"{name}{list(position) if position else ''}"
    if not isinstance(entry, numbers.Real | np.bool_) and type(entry).__name__ != "Decimal":
        hint = "; write NaN for a missing value" if entry is None else ""
        hint = "; only a Hilbert definition can be passed as a function" if callable(entry) else hint
        raise DomainError(f"{place} must be a real number, but is {repr(entry)[:40]}{hint}")
    try:
        return float(entry)
    except (OverflowError, TypeError, ValueError):
        raise DomainError(f"{place} cannot be held in a float") from None
