"""Hilbert pairs entries by position, so it refuses arguments whose labels say that they pair otherwise."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.errors import ShapeError
from hilbert.frontend.modules.scope import Definition
from hilbert.interface.axes import listed
from hilbert.interface.tensors import Labelled


def labelled_arguments(arguments: Mapping[str, object], prefix: str = "") -> dict[str, Labelled]:
    found = {}
    for name, argument in arguments.items():
        if isinstance(argument, Labelled):
            found[prefix + name] = argument
        elif isinstance(argument, dict):
            found.update(labelled_arguments(argument, f"{prefix}{name}."))
    return found


def check_alignment(definition: Definition, labelled: Mapping[str, Labelled]) -> None:
    stated = {each.name: each.shape[0] for each in definition.parameters if each.shape}
    indexed = {name: each.rows for name, each in labelled.items() if each.rows is not None}
    for a, b in itertools.combinations(indexed, 2):
        # Sizes with different stated names are equal only by chance.
        if a not in stated or b not in stated or stated[a] == stated[b]:
            check_indexes(a, indexed[a], b, indexed[b])
    _check_columns(labelled)
    _check_lone_columns(labelled)


def check_indexes(a: str, first: Any, b: str, second: Any) -> None:
    if first is None or second is None or len(first) != len(second):
        return
    if first.equals(second):
        return
    pairs = enumerate(zip(map(str, first), map(str, second), strict=True))
    if difference := next(((row, one, other) for row, (one, other) in pairs if one != other), None):
        row, one, other = difference
        raise ShapeError(
            f"the indexes of {a} and {b} disagree: row {row} is labelled {one} in {a}, but {other} in {b}; "
            "align them with .reindex or .loc, or pass .to_numpy() to pair them by position"
        )


def _check_columns(labelled: Mapping[str, Labelled]) -> None:
    headers = {each.columns: name for name, each in reversed(list(labelled.items())) if each.columns}
    widths = set(map(len, headers))
    # The names in a fit, or on a vector such as coefficients, hold for just those columns.
    fitted = {each.columns for each in labelled.values() if each.columns and (each.kept or np.ndim(each.values) == 1)}
    tables = [each.rows for each in labelled.values() if each.rows is not None and np.ndim(each.values) > 1]
    for name, each in labelled.items():
        if each.rows is not None and len(each.rows) in widths and all(isinstance(row, str) for row in each.rows):
            headers.setdefault(names := tuple(each.rows), f"the index of {name}")
            if np.ndim(each.values) == 1 and not any(map(each.rows.equals, tables)):
                fitted.add(names)
    known = set(map(_folded, fitted))
    strangers = {each.columns for each in labelled.values() if each.columns and _folded(each.columns) not in known}
    for (second, b), (first, a) in itertools.combinations(headers.items(), 2):
        ours, theirs, pair = _folded(first), _folded(second), {first, second}
        if len(ours) != len(theirs) or ours == theirs:
            continue
        if sorted(ours) == sorted(theirs) or (fitted & pair and (strangers & pair or set(ours) & set(theirs))):
            raise ShapeError(
                f"{a} has the names {listed(first)}, but {b} has {listed(second)}; "
                "entries pair by position, so give the same columns in the same order"
            )


def _folded(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.casefold() for name in names)


def _check_lone_columns(labelled: Mapping[str, Labelled]) -> None:
    """A column that has as many rows as a fit has columns would pass for one whole row."""
    for (a, fit), (b, lone) in itertools.permutations(labelled.items(), 2):
        names = fit.columns if fit.columns and np.ndim(fit.values) == 1 else ()
        if len(names) > 1 and lone.name in names and np.shape(lone.values) == (len(names),):
            raise ShapeError(f"{a} has the names {listed(names)}, but {b} is the column `{lone.name}` alone")
