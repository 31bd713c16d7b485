"""Turns the Python values of one call into tensors and records, or says why one is neither."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from hilbert import limits
from hilbert.analysis.kinds import CODE, LEVEL, MASK_AS_INDEX
from hilbert.errors import DomainError, ShapeError
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.primitives.table import Array
from hilbert.python.alignment import absent_column, check_indexes, fitted_headers, labelled_arguments
from hilbert.python.axes import as_columns
from hilbert.python.columns import Categories, Column, DataTable, array_of, categories_of, column_of, tensor_of
from hilbert.python.covariates import covariates_of, table_of
from hilbert.python.dates import Dates
from hilbert.python.frames import frame_index, frame_of, is_frame
from hilbert.python.labels import Codebook, labels_of
from hilbert.python.levels import Remembered, check_levels, remembered_by, remembered_in, with_levels
from hilbert.python.names import hilbert_name
from hilbert.python.origins import is_binary, origin_of
from hilbert.python.results import LEVEL_NAMES, NUMERIC_LABELS, Result
from hilbert.python.tensors import EXACT, Labelled, LargeIntegers, kind_of, to_numbers

_FLOAT = np.dtype(float)

Argument: TypeAlias = float | Array | Labelled | Definition | dict[str, "Argument"]


def is_ready(value: Any) -> TypeGuard[float | Array]:
    """Says whether an engine can take the value as it is."""
    if type(value) is np.ndarray:
        return value.dtype is _FLOAT and value.ndim > 0 and value.flags.aligned
    return type(value) is float


def convert(value: Any, name: str) -> Argument:
    """Converts a value by itself, outside any call."""
    return Conversion({name: value}).value(value, name)


class Conversion:
    """The arguments of a call are read together, since they share their labels and their levels."""

    def __init__(self, values: Mapping[str, Any], picks_columns: bool = True) -> None:
        # These are the caller's own values. The fields of records join them under dotted names, as they are read.
        self._values, self._picks_columns = dict(values), picks_columns
        self._large = LargeIntegers()
        # The labels in the call, by the dotted names of their arguments. They get their codes once all have been read.
        self._labels: dict[str, Column] = {}
        # Each earlier result that holds text says in which order its labels are.
        self._orders: list[Sequence[str]] = []
        self._remembered: list[Remembered] = []
        # There is a codebook only if some label needs a code.
        self.codebook: Codebook | None = None
        # What is made from an earlier result remembers its levels too, by this note.
        self.level_note: str | None = None

    def arguments(self, parameters: Mapping[str, tree.Parameter]) -> dict[str, Argument]:
        values = {name: each for name, each in self._values.items() if each is not None or parameters[name].is_required}
        declared = [name for name in values if parameters[name].kind and not parameters[name].is_ragged]
        arguments: dict[str, Argument] = {}
        for name, value in values.items():
            if parameters[name].is_ragged:
                arguments[name] = self._sequences(value, name)
            elif name not in declared:
                arguments[name] = self.value(value, name)
        # The fits come first, since they say which columns and levels the covariates have.
        for name in (name for name in declared if not parameters[name].levels):
            is_label = parameters[name].kind == "labels"
            value = values[name]
            arguments[name] = self._labelled(value, name) if is_label else self._covariates(value, name, arguments)
        self._remembered += remembered_by(self._values, parameters)
        if frames := {name: _frame_of_levels(values[name], name) for name in declared if parameters[name].levels}:
            arguments |= with_levels(frames, arguments, parameters, self._remembered)
        check_levels(self._remembered)
        if self._labels:
            self.codebook = Codebook.of(self._orders, self._labels.values())
            arguments = {name: self._coded(each, name) for name, each in arguments.items()}
        self._large.check()
        return arguments

    def refuse_mask(self, name: str) -> None:
        """Refuses an index with an entry for each row if it came as floats of 0 and 1, as a list of a mask does."""
        given = self._values.get(name)
        entries = np.asarray(array_of(given.values if isinstance(given, Labelled) else given))
        if isinstance(entries.flat[0], float | np.floating) and is_binary(entries):
            raise ShapeError(f"{MASK_AS_INDEX}. If these are positions after all, pass them as integers")

    def value(self, value: Any, name: str, depth: int = 0) -> Argument:
        self._values[name] = value
        if is_ready(value):
            return value
        if type(value) in (int, bool) and -EXACT < value < EXACT:
            return float(value)
        if type(value) is np.ndarray and value.ndim:
            return self._tensor(value, name)
        if isinstance(value, Labelled):
            return value._replace(values=self._numbers(value.values, name), kind=value.kind or kind_of(value.values))
        if isinstance(value, Categories):
            return self._kept_for_coding(value, name)
        if isinstance(value, DataTable) or is_frame(value):
            return tensor_of(value if isinstance(value, DataTable) else frame_of(value, name), name, self._large)
        if isinstance(definition := getattr(value, "_hilbert_definition", None), Definition):
            return definition
        if isinstance(value, Result):
            return self._earlier(value, name, depth)
        fields = value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else value
        if not isinstance(fields, Mapping):
            if type(value) in (list, tuple) and value and is_frame(value[0]):
                return self._stacked(value, name)
            return self._tensor(value, name)
        if depth >= limits.RECORD_NESTING:
            raise DomainError(f"{name} is a record nested past the limit of {limits.RECORD_NESTING}")
        if strange := [key for key in fields if not isinstance(key, str) or not key.isidentifier() or key[0] == "_"]:
            raise DomainError(f"{name} is a dict, which is read as a record, but {strange[0]!r} is no name for a field")
        return {hilbert_name(key): self.value(inner, f"{name}.{key}", depth + 1) for key, inner in fields.items()}

    def _numbers(self, values: Any, name: str) -> Array:
        return values if is_ready(values) and isinstance(values, np.ndarray) else to_numbers(values, name, self._large)

    def _tensor(self, value: Any, name: str) -> Argument:
        array = to_numbers(value, name, self._large)
        if kind := kind_of(value):
            return Labelled(array, kind=kind)
        return array if array.ndim else float(array)

    def _earlier(self, result: Result, name: str, depth: int) -> Argument:
        """An earlier result brings its labels and its names along."""
        numeric = result._notes.get(NUMERIC_LABELS, "").split(", ")
        self._orders += [result._levels] * bool(result._levels)
        if note := result._notes.get(LEVEL_NAMES):
            self._remembered += remembered_in(note, name.partition(".")[0])
            self.level_note = self.level_note or note
        fields: dict[str, Argument] = {}
        for key, value in zip(result._fields, result, strict=True):
            field, axes = f"{name}.{hilbert_name(key)}", result._axes.get(key)
            if result._levels and not isinstance(value, Result) and np.asarray(value).dtype.kind == "U":
                argument: Argument = self._kept_for_coding(categories_of(np.asarray(value)), field)
            elif key in numeric:
                argument = self._kept_for_coding(to_numbers(value, field, self._large), field)
            else:
                argument = self.value(value, field, depth + 1)
            if axes and isinstance(argument, Labelled | np.ndarray):
                tensor = argument if isinstance(argument, Labelled) else Labelled(argument)
                argument = tensor._replace(columns=as_columns(axes[-1]), kept=axes)
            fields[hilbert_name(key)] = argument
        return fields

    def _stacked(self, parts: Sequence[Any], name: str) -> Labelled:
        """Joins a list of series or frames into one tensor."""
        rows = [self._part(part, f"{name}[{k}]") for k, part in enumerate(parts)]
        for k, row in enumerate(rows):
            check_indexes(f"{name}[0]", rows[0].rows, f"{name}[{k}]", row.rows)
            if row.columns and row.columns != rows[0].columns:
                raise ShapeError(f"the tables {name}[0] and {name}[{k}] have different columns")
        index = rows[0].rows
        is_named = np.ndim(rows[0].values) == 1 and index is not None and all(isinstance(each, str) for each in index)
        values = to_numbers([row.values for row in rows], name, LargeIntegers())
        return Labelled(values, tuple(index) if is_named else rows[0].columns, across=Dates.of(index))

    def _part(self, value: Any, name: str) -> Labelled:
        if is_frame(value):
            return tensor_of(frame_of(value, name), name, self._large)
        return Labelled(self._numbers(value, name))

    def _sequences(self, value: Any, name: str) -> Argument:
        """Reads an argument of shape [N, *]. A frame whose rows are dates has a sequence in each column."""
        index = frame_index(value)
        if getattr(value, "ndim", 1) == 2 and Dates.of(index):
            wide = self._part(value, name)
            steps, count = wide.values.shape
            dates = index.append([index] * (count - 1))
            lengths = Labelled(np.full(count, float(steps)), wide.columns)
            return {"values": Labelled(wide.values.T.ravel(), rows=dates), "lengths": lengths}
        if is_frame(value) and len(getattr(value, "shape", ())) == 2 and (index is None or not Dates.of(value.columns)):
            fix = "date its rows, or pass a dict of its columns; for a sequence in each row, pass it as an array"
            raise ShapeError(f"{name} is a table with no dates, so its sequences could run either way; {fix}")
        if isinstance(value, dict) and value and "lengths" not in value:
            joined = self._sequences(list(value.values()), name)
            assert isinstance(joined, dict)
            return {**joined, "lengths": Labelled(np.asarray(joined["lengths"]), tuple(map(str, value)))}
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
            return {"values": joined, "lengths": _lengths(value, index)}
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
        indexes = [each.rows for each in parts]
        rows = indexes[0].append(indexes[1:]) if indexes and all(each is not None for each in indexes) else None
        named = Labelled(values, headers[0] if headers else None, rows=rows)
        return {"values": named if headers or rows is not None else values, "lengths": _lengths(sequences, index)}

    def _labelled(self, value: Any, name: str) -> Argument:
        if (frame := _frame_of_labels(value, name)) is None:
            return self.value(value, name)
        labels = self._kept_for_coding(labels_of(frame, name), name)
        return labels._replace(name=", ".join(frame.titles or ()) or None, rows=frame.rows)

    def _kept_for_coding(self, labels: Column, name: str) -> Labelled:
        """Gives a stand-in of the right shape, which `_coded` fills."""
        self._labels[name] = labels
        return Labelled(np.broadcast_to(np.nan, np.shape(labels.codes if isinstance(labels, Categories) else labels)))

    def _coded(self, argument: Argument, name: str) -> Argument:
        if isinstance(argument, dict):
            return {key: self._coded(inner, f"{name}.{key}") for key, inner in argument.items()}
        if name not in self._labels or not isinstance(argument, Labelled):
            return argument
        codes = self.codebook.codes(self._labels[name]) if self.codebook else None
        values = self._numbers(self._labels[name] if codes is None else codes, name)
        return argument._replace(values=values, kind=LEVEL if codes is None else CODE)

    def _covariates(self, value: Any, name: str, others: Mapping[str, Argument]) -> Argument:
        """Takes the levels of a fit or of earlier covariates. Only a fit also says which columns are wanted."""
        named = labelled_arguments(others).values()
        headers = [each.columns for each in named if each.columns]
        fitted = fitted_headers(others) if self._picks_columns else []
        is_table = isinstance(value, dict | DataTable) or not _is_record(value)
        try:
            if not is_table or (frame := table_of(value, name, headers, fitted)) is None:
                return self.value(value, name)
            # Coefficients that were taken out of a fit still know the levels of a named column.
            origins = map(origin_of, self._values.values() if frame.titles else ())
            headers += [origin.columns for origin in origins if origin and origin.columns]
            matrix = covariates_of(frame, name, headers, self._large)
        except DomainError as error:
            # A table that lacks one of a fit's columns is read whole, with columns that were never meant.
            titles = getattr(value, "column_names", getattr(value, "columns", ())) if is_frame(value) else ()
            if absent := absent_column(name, list(map(str, titles)), fitted):
                raise ShapeError(f"{absent}. Nor can {name} be read whole: {error.message}") from None
            raise
        is_plain_vector = frame.is_series and matrix.columns is None
        return matrix._replace(values=matrix.values[:, 0]) if is_plain_vector else matrix


def _frame_of_labels(value: Any, name: str) -> DataTable | None:
    if isinstance(value, DataTable) or is_frame(value):
        frame = value if isinstance(value, DataTable) else frame_of(value, name)
        if not frame.columns:
            raise ShapeError(f"{name} has no columns")
        return frame
    if isinstance(value, Labelled):
        return DataTable([column_of(np.asarray(value.values))], (value.name,) if value.name else None, True)
    if _is_record(value) or (entries := array_of(value)) is None or entries.dtype.kind not in "biufOUT":
        return None
    return DataTable([column_of(entries)], None, True)


def _frame_of_levels(value: Any, name: str) -> DataTable:
    if (frame := _frame_of_labels(value, name)) is None:
        raise DomainError(f"{name} takes text, categories or numbers, but this is a {type(value).__name__}")
    return frame


def _lengths(sequences: Iterable[Any], index: Any) -> Argument:
    """A series of sequences has an index, which must agree with those of the other arguments. Text names them."""
    lengths = np.array([len(each) for each in sequences], float)
    if index is None:
        return lengths
    return Labelled(lengths, tuple(index) if index.inferred_type == "string" else None, rows=index)


def named_field(values: Any, axes: Sequence[Sequence[str] | None]) -> Labelled:
    """Makes an argument of one field of an earlier result."""
    return Labelled(values, as_columns(axes[-1]), kept=axes)


def _is_record(value: Any) -> bool:
    if is_frame(value):
        return False
    return isinstance(value, Mapping) or hasattr(value, "_asdict") or hasattr(value, "_hilbert_definition")
