"""Labels on their way into a call and back.

Numbers that a float holds stand for themselves. Any other label gets a code from a range that no data comes near. So a
code can be recognised wherever it ends up, in a result or in a message, and never passes for a numeric label.
"""

from __future__ import annotations

import graphlib
import itertools
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbert.errors import DomainError
from hilbert.interface.columns import NO_LEVEL, Categories, Column, DataTable, categories_of, refuse_missing
from hilbert.interface.tensors import EXACT
from hilbert.ir.primitives.table import Array

_FIRST_CODE = 7_391_846_250_000_000


class Codebook:
    """One call's named labels. A name has the same code in every argument, and codes keep the order of the levels."""

    def __init__(self, orders: Iterable[Sequence[str]]) -> None:
        self._positions = {name: position for position, name in enumerate(merged(orders))}

    def codes(self, labels: Categories) -> Array:
        positions = [self._positions.setdefault(name, len(self._positions)) for name in labels.names]
        return labels.spread(_FIRST_CODE + np.array(positions, float))

    def categories(self, values: Array | float) -> Categories | None:
        """The labels that these are the codes of, if they are codes. NaN is a missing label."""
        positions = np.asarray(values) - _FIRST_CODE
        is_code = (positions >= 0) & (positions < len(self._positions))
        if not is_code.any() or not (is_code | np.isnan(positions)).all():
            return None
        return Categories(list(self._positions), np.where(is_code, positions, NO_LEVEL).astype(np.intp))

    def worded(self, message: str) -> str:
        names = list(self._positions)

        def named(digits: re.Match[str]) -> str:
            position = int(digits[0]) - _FIRST_CODE
            return f"`{names[position]}`" if 0 <= position < len(names) else digits[0]

        return re.sub(r"\b\d{16}\b", named, message)


def labels_of(frame: DataTable, name: str, known: set[str]) -> NDArray[Any] | Categories:
    """Numbers, or else the categories that need codes. `known` are the named labels of the fits in the call."""
    columns = [_complete(column, name, frame.title(k)) for k, column in enumerate(frame.columns)]
    if len(columns) > 1:
        return _combined(list(map(categories_of, columns)))
    (column,) = columns
    if not isinstance(column, Categories) and not known and not _has_large_integers(column):
        return column
    labels = categories_of(column)
    levels = list(labels.levels)
    are_floats = labels.text is None and all(isinstance(each, float) or abs(each) < EXACT for each in levels)
    if are_floats and levels == sorted(levels) and known.isdisjoint(labels.names):
        return labels.spread(np.array(levels, float))
    return labels


def text_of(labels: Categories) -> NDArray[np.str_]:
    return np.array([*labels.names, ""])[labels.codes]


def _complete(column: Column, name: str, title: str | None) -> Column:
    if not isinstance(column, Categories) and column.dtype == object:
        if strange := [kind for kind in set(map(type, column.flat)) if not issubclass(kind, Hashable)]:
            raise DomainError(f"a label is a number or text, but {name} holds a {strange[0].__name__}")
        column = categories_of(column)
    is_missing = column.codes == NO_LEVEL if isinstance(column, Categories) else np.asarray(column != column)
    refuse_missing(is_missing, f"{name} has a missing label", title)
    return column


def _has_large_integers(column: NDArray[Any]) -> bool:
    return column.dtype.kind in "iu" and column.size > 0 and max(int(column.max()), -int(column.min())) >= EXACT


def _combined(columns: Sequence[Categories]) -> Categories:
    """A level for each combination that occurs."""
    rows, codes = np.unique(np.column_stack([each.codes for each in columns]), axis=0, return_inverse=True)
    names = [each.names for each in columns]
    parts = ([own[code] for own, code in zip(names, row, strict=True)] for row in rows.tolist())
    return Categories(
        [", ".join(f'"{part}"' if "," in part else part for part in each) for each in parts], codes.ravel()
    )


def merged(orders: Iterable[Sequence[str]]) -> Iterable[str]:
    """An order that agrees with each of these. If there is none, the first has its way."""
    distinct = list(dict.fromkeys(map(tuple, orders)))
    names = dict.fromkeys(itertools.chain(*distinct))
    if len(names) in (sum(map(len, distinct)), len(distinct[0]) if distinct else 0):
        return names
    if all(list(order) == sorted(order) for order in distinct):
        return sorted(names)
    graph: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter(dict.fromkeys(names, ()))
    for before, after in itertools.chain(*map(itertools.pairwise, distinct)):
        graph.add(after, before)
    try:
        return list(graph.static_order())
    except graphlib.CycleError:
        return names
