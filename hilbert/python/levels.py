"""Numbers the labels of the parameters that are declared `in G`, by the levels that the call gives to each size."""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert.errors import DomainError, ShapeError
from hilbert.frontend.syntax import tree
from hilbert.python.alignment import labelled_arguments
from hilbert.python.axes import Groups, Names, is_counted, listed
from hilbert.python.columns import Categories, Column, DataTable, categories_of, level_name
from hilbert.python.labels import labels_of, merged
from hilbert.python.origins import origin_of
from hilbert.python.tensors import Labelled


class Remembered(NamedTuple):
    """Holds the levels that an earlier result, the argument `source`, was given for a size."""

    size: str
    source: str
    names: Names


@functools.lru_cache(maxsize=16)
def remembered_in(note: str, source: str) -> list[Remembered]:
    try:
        return [Remembered(size, source, Groups(map(str, names))) for size, names in json.loads(note).items()]
    except (AttributeError, TypeError, ValueError):
        raise DomainError(f"the levels that {source} remembers cannot be read; make that result again") from None


def remembered_by(values: Mapping[str, Any], parameters: Mapping[str, tree.Parameter]) -> Iterator[Remembered]:
    """Finds the levels that arrays from a result remember, among the values under their dotted names.

    An array that stands alone counts if it has an axis of its levels or their contrasts, and its parameter lacks one.
    It does not if it has a row for each label, as the data of a second stage do.
    """
    rows = {size for each in parameters.values() if each.levels for size in each.shape or ()}
    for path, value in values.items():
        if (origin := origin_of(value)) and origin.levels:
            source, is_field, _ = path.partition(".")
            for each in remembered_in(origin.levels, source):
                has_axis = len(each.names) in value.shape or len(each.names) - 1 in value.shape
                if is_field or (has_axis and {each.size, *rows}.isdisjoint(parameters[source].shape or ())):
                    yield each


def with_levels(
    frames: Mapping[str, DataTable],
    others: Mapping[str, Any],
    parameters: Mapping[str, tree.Parameter],
    remembered: Sequence[Remembered],
) -> dict[str, Labelled]:
    """Gives the frames as positions, and the other arguments that state such a size with its names along it."""
    found: dict[str, Labelled] = {}
    for size in dict.fromkeys(parameters[name].levels or "" for name in frames):
        labels = {
            name: _columns(frame, name, parameters[name])
            for name, frame in frames.items()
            if parameters[name].levels == size
        }
        stating = _stating(size, {**others, **found}, parameters)
        given = _given(size, stating, remembered)
        levels: Names | int
        if stating and not given:
            source, (tensor, axis) = next(iter(stating.items()))
            levels = tensor.values.shape[axis]
        else:
            own = _own_levels([column for each in labels.values() for column in each])
            given = given or _fitting(own, others, parameters, remembered)
            source, levels = _agreed(given, size) if given else ("", Groups(own))
            found |= _named_along(stating, levels)
        for name, columns in labels.items():
            each, frame = [_positions(column, levels, name, source) for column in columns], frames[name]
            values, title = np.stack(each, -1) if len(each) > 1 else each[0], ", ".join(frame.titles or ()) or None
            found[name] = Labelled(values.astype(float), name=title, rows=frame.rows, levels=levels)
    return found


def check_levels(remembered: Sequence[Remembered]) -> None:
    """Refuses two results whose levels would pair wrongly: they share some, and are as many, but differ."""
    for first, second in itertools.combinations({id(each): each for each in remembered}.values(), 2):
        if first.size == second.size and len(first.names) == len(second.names) and set(first.names) & set(second.names):
            _agreed([first, second], first.size)


def _columns(frame: DataTable, name: str, parameter: tree.Parameter) -> list[Column]:
    """Several columns label their combinations, unless the parameter is a matrix."""
    if len(parameter.shape or ()) == 2 and not frame.is_series:
        return [labels_of(frame.picked([k]), name) for k in range(len(frame.columns))]
    return [labels_of(frame, name)]


def _stating(
    size: str, others: Mapping[str, Any], parameters: Mapping[str, tree.Parameter]
) -> dict[str, tuple[Labelled, int]]:
    """Finds the arguments whose stated shapes hold the size, each with that axis."""
    found = {}
    for name, each in others.items():
        shape, tensor = parameters[name].shape or (), Labelled(each) if isinstance(each, np.ndarray) else each
        if size in shape and isinstance(tensor, Labelled) and tensor.values.ndim == len(shape):
            found[name] = tensor, shape.index(size)
    return found


def _given(
    size: str, stating: Mapping[str, tuple[Labelled, int]], remembered: Sequence[Remembered]
) -> list[Remembered]:
    """Finds the names that arguments have along the size, and those that results remember for it."""
    named = [Remembered(size, name, names) for name, (each, axis) in stating.items() if (names := _names(each, axis))]
    return named + [each for each in remembered if each.size == size]


def _named_along(stating: Mapping[str, tuple[Labelled, int]], levels: Names) -> dict[str, Labelled]:
    return {
        name: tensor._replace(kept=[levels if k == axis else its for k, its in enumerate(tensor.axes)])
        for name, (tensor, axis) in stating.items()
        if tensor.values.shape[axis] == len(levels)
    }


def _names(tensor: Labelled, axis: int) -> Names | None:
    if tensor.axes[axis] or axis or tensor.rows is None:
        return tensor.axes[axis]
    names = Groups(map(level_name, tensor.rows))
    return None if is_counted(names) else names


def _own_levels(columns: Sequence[Column]) -> list[str]:
    if not any(isinstance(each, Categories) for each in columns):
        return categories_of(np.concatenate([np.ravel(each) for each in columns])).names
    return list(merged(categories_of(each).names for each in columns))


def _fitting(
    labels: Sequence[str],
    others: Mapping[str, Any],
    parameters: Mapping[str, tree.Parameter],
    remembered: Sequence[Remembered],
) -> list[Remembered]:
    """Finds names that hold all the labels: along an argument that states no shape, or else kept for another size."""
    sizes = {parameter.levels for parameter in parameters.values()}
    found, taken = [], [each.names for each in remembered if each.size in sizes]
    for path, tensor in labelled_arguments({k: each for k, each in others.items() if not parameters[k].shape}).items():
        for axis in range(np.ndim(tensor.values)):
            if isinstance(names := _names(tensor, axis), Groups) and names not in taken and set(labels) <= set(names):
                # Beside one label for each row, an index of numbers says which rows they are, and names no levels.
                is_of_rows = tensor.kept is None and tensor.rows.dtype.kind in "iuf" and len(names) > len(labels)
                found += [Remembered("", path, names)] * (len(set(names)) == len(names) and not is_of_rows)
    return found or [each for each in remembered if each.names not in taken and set(labels) <= set(each.names)]


def _agreed(given: Sequence[Remembered], size: str) -> tuple[str, Names]:
    _, source, names = given[0]
    if len(set(names)) < len(names):
        raise ShapeError(f"{source} gives the levels of {size}, but has a name twice among {listed(names)}")
    for _, other, its in given:
        if tuple(its) != tuple(names):
            raise ShapeError(f"the levels of {size} are {listed(names)} in {source}, but {listed(its)} in {other}")
    return source, names


def _positions(column: Column, levels: Names | int, name: str, source: str) -> Any:
    """Where only the number of the levels is known, the labels are positions already."""
    if not isinstance(levels, int):
        return categories_of(column).among(levels, name, source)
    if isinstance(column, Categories):
        fix = f"give {source} names, as a series has, or give {name} as positions from 0"
        raise DomainError(f"{name} has levels such as {listed(column.names[:1])}, but {source} has no names; {fix}")
    return column
