"""Turns the Python values of one call into tensors and records, or says why one is neither."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from hilbert import limits
from hilbert.errors import DomainError, ShapeError
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.interface.alignment import check_indexes, labelled_arguments
from hilbert.interface.axes import as_columns
from hilbert.interface.columns import Categories, DataTable, array_of, categories_of, column_of, tensor_of
from hilbert.interface.covariates import covariates_of, table_of
from hilbert.interface.frames import frame_of, is_frame
from hilbert.interface.labels import Codebook, labels_of
from hilbert.interface.names import hilbert_name
from hilbert.interface.results import Result
from hilbert.interface.tensors import EXACT, Labelled, LargeIntegers, to_numbers
from hilbert.ir.primitives.table import Array

_FLOAT = np.dtype(float)

Argument: TypeAlias = float | Array | Labelled | Definition | dict[str, "Argument"]


def is_ready(value: Any) -> TypeGuard[float | Array]:
    """Whether an engine can take it as it is."""
    if type(value) is np.ndarray:
        return value.dtype is _FLOAT and value.ndim > 0 and value.flags.aligned
    return type(value) is float


def convert(value: Any, name: str) -> Argument:
    """A value that is no part of a call."""
    return Conversion({name: value}).value(value, name)


class Conversion:
    """The arguments of a call are read together, since they share their labels and their levels."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._large = LargeIntegers()
        self._named: list[Categories] = []
        # None until a label needs a code.
        self.codebook: Codebook | None = None

    def arguments(self, parameters: Mapping[str, tree.Parameter]) -> dict[str, Argument]:
        values = self._values
        declared = [name for name in values if parameters[name].kind and not parameters[name].is_ragged]
        # All the labels are read before any gets its code, and all the fits before any covariates.
        labels = {name: self._labels(values[name], name) for name in declared if parameters[name].kind == "labels"}
        arguments: dict[str, Argument] = {}
        for name, value in values.items():
            if name not in declared:
                arguments[name] = (self._sequences if parameters[name].is_ragged else self.value)(value, name)
        for name in declared:
            is_label = name in labels
            arguments[name] = (
                self._coded(*labels[name], name) if is_label else self._covariates(values[name], name, arguments)
            )
        self._large.check()
        return arguments

    def value(self, value: Any, name: str, depth: int = 0) -> Argument:
        if is_ready(value):
            return value
        if type(value) in (int, bool) and -EXACT < value < EXACT:
            return float(value)
        if type(value) is np.ndarray and value.ndim:
            return to_numbers(value, name, self._large)
        if isinstance(value, Labelled):
            return value._replace(values=self._numbers(value.values, name))
        if isinstance(value, Categories):
            return self.value(self._codes(value), name)
        if isinstance(value, DataTable) or is_frame(value):
            return tensor_of(value if isinstance(value, DataTable) else frame_of(value, name), name, self._large)
        if isinstance(definition := getattr(value, "_hilbert_definition", None), Definition):
            return definition
        fields = self._fields(value) if isinstance(value, tuple) and hasattr(value, "_asdict") else value
        if not isinstance(fields, Mapping):
            if type(value) in (list, tuple) and value and is_frame(value[0]):
                return self._stacked(value, name)
            array = to_numbers(value, name, self._large)
            return array if array.ndim else float(array)
        if depth >= limits.RECORD_NESTING:
            raise DomainError(f"{name} is a record nested past the limit of {limits.RECORD_NESTING}")
        if strange := [key for key in fields if not isinstance(key, str) or not key.isidentifier() or key[0] == "_"]:
            raise DomainError(f"{name} is a dict, which is read as a record, but {strange[0]!r} is no name for a field")
        return {hilbert_name(key): self.value(inner, f"{name}.{key}", depth + 1) for key, inner in fields.items()}

    def _numbers(self, values: Any, name: str) -> Array:
        return values if is_ready(values) and isinstance(values, np.ndarray) else to_numbers(values, name, self._large)

    def _fields(self, record: Any) -> dict[str, Any]:
        """An earlier result brings its labels and its names along."""
        fields: dict[str, Any] = record._asdict()
        if not isinstance(record, Result):
            return fields
        for name, value in fields.items() if record._levels else ():
            if not isinstance(value, Result) and (text := np.asarray(value)).dtype.kind == "U":
                fields[name] = self._codes(categories_of(text))
        for name in record._axes:
            fields[name] = named_field(fields[name], record._axes[name])
        return fields

    def _stacked(self, parts: Sequence[Any], name: str) -> Labelled:
        """A list of series or frames."""
        rows = [self._part(part, f"{name}[{k}]") for k, part in enumerate(parts)]
        for k, row in enumerate(rows):
            check_indexes(f"{name}[0]", rows[0].rows, f"{name}[{k}]", row.rows)
            if row.columns and row.columns != rows[0].columns:
                raise ShapeError(f"the tables {name}[0] and {name}[{k}] have different columns")
        index = rows[0].rows
        is_named = np.ndim(rows[0].values) == 1 and index is not None and all(isinstance(each, str) for each in index)
        values = to_numbers([row.values for row in rows], name, LargeIntegers())
        return Labelled(values, tuple(index) if is_named else rows[0].columns)

    def _part(self, value: Any, name: str) -> Labelled:
        if is_frame(value):
            return tensor_of(frame_of(value, name), name, self._large)
        return Labelled(self._numbers(value, name))

    def _sequences(self, value: Any, name: str) -> Argument:
        """For a parameter of shape [N, *]."""
        is_listed = isinstance(value, list | tuple) and not hasattr(value, "_asdict")
        # NumPy and pandas keep sequences as objects, and polars as lists.
        if not is_listed and (dtype := getattr(value, "dtype", None)) is not None:
            is_listed = dtype.kind == "O" if isinstance(dtype, np.dtype) else str(dtype).lower().startswith("list")
        if not is_listed or getattr(value, "ndim", 1) == 0:
            return self.value(value, name)
        kinds = [each.dtype if type(each) is np.ndarray and each.ndim == 1 else np.dtype(object) for each in value]
        if len(set(kinds)) == 1 and kinds[0].kind in "biuf":
            # Converting short vectors one by one would cost as much as a pass of a model over them.
            joined = self._numbers(np.concatenate(list(value)), name)
            return {"values": joined, "lengths": np.array([len(each) for each in value], float)}
        parts = [self._part(each, f"{name}[{k}]") for k, each in enumerate(value)]
        sequences = [each.values for each in parts]
        filled = [each for each in sequences if each.size] or sequences
        for k, each in enumerate(sequences):
            if not each.ndim:
                fix = f"write [{name}] for one sequence"
                raise ShapeError(f"{name} is a list of sequences, but {name}[{k}] is a number; {fix}")
            if each.size and each.shape[1:] != filled[0].shape[1:]:
                raise ShapeError(f"the rows of {name}[{k}] have shape {list(each.shape[1:])}, unlike those before")
        values = np.concatenate([each for each in filled if each.shape[1:] == filled[0].shape[1:]] or [np.zeros(0)])
        headers = list(dict.fromkeys(each.columns for each in parts if each.columns))
        if len(headers) > 1:
            raise ShapeError(f"the tables in {name} have different columns: {list(headers[0])} and {list(headers[1])}")
        lengths = np.array([len(each) for each in sequences], float)
        return {"values": Labelled(values, headers[0]) if headers else values, "lengths": lengths}

    def _labels(self, value: Any, name: str) -> tuple[Any, DataTable | None]:
        if isinstance(value, DataTable) or is_frame(value):
            frame = value if isinstance(value, DataTable) else frame_of(value, name)
        elif isinstance(value, Labelled):
            frame = DataTable([column_of(np.asarray(value.values))], (value.name,) if value.name else None, True)
        elif _is_record(value) or (entries := array_of(value)) is None or entries.dtype.kind not in "biufOUT":
            return value, None
        else:
            frame = DataTable([column_of(entries)], None, True)
        if not frame.columns:
            raise ShapeError(f"{name} has no columns")
        labels = labels_of(frame, name, {level for levels in _levels_in(self._values.values()) for level in levels})
        if isinstance(labels, Categories):
            self._named.append(labels)
        return labels, frame

    def _coded(self, labels: Any, frame: DataTable | None, name: str) -> Argument:
        values = self.value(labels, name)
        if frame is None or (frame.titles is None and frame.rows is None) or not isinstance(values, np.ndarray):
            return values
        return Labelled(values, None, ", ".join(frame.titles or ()) or None, frame.rows)

    def _codes(self, labels: Categories) -> Array:
        if self.codebook is None:
            self.codebook = Codebook([*_levels_in(self._values.values()), *(each.names for each in self._named)])
        return self.codebook.codes(labels)

    def _covariates(self, value: Any, name: str, others: Mapping[str, Argument]) -> Argument:
        frame = None if _is_record(value) and not isinstance(value, dict | DataTable) else table_of(value, name)
        if frame is None:
            return self.value(value, name)
        headers = [each.columns for each in labelled_arguments(others).values() if each.columns]
        matrix = covariates_of(frame, name, headers, self._large)
        is_plain_vector = frame.is_series and matrix.columns is None
        return matrix._replace(values=matrix.values[:, 0]) if is_plain_vector else matrix


def named_field(values: Any, axes: Sequence[Sequence[str] | None]) -> Labelled:
    """A field of an earlier result, as an argument."""
    return Labelled(values, as_columns(axes[-1]), kept=axes)


def _is_record(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "_asdict") or hasattr(value, "_hilbert_definition")


def _levels_in(values: Iterable[Any], depth: int = 0) -> Iterator[Sequence[str]]:
    for value in values:
        if isinstance(value, Result) and value._levels:
            yield value._levels
        elif isinstance(value, Categories):
            yield value.names
        elif isinstance(value, dict) and depth < limits.RECORD_NESTING:
            yield from _levels_in(value.values(), depth + 1)
