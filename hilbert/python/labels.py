"""Labels on their way into a call and back.

Numbers that a float holds stand for themselves. Any other label gets a code, which the compiler lets no program take
for a number. Codes come from a range that no data comes near, so that a message can show them by name.
"""

from __future__ import annotations

import graphlib
import itertools
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbert.errors import DomainError, number_text
from hilbert.ir.primitives.table import Array
from hilbert.python.columns import NO_LEVEL, Categories, Column, DataTable, categories_of, refuse_missing
from hilbert.python.tensors import EXACT

_FIRST_CODE = 7_391_846_250_000_000


class Codebook:
    """One call's named labels. A name has the same code in every argument, and codes keep the order of the levels."""

    def __init__(self, orders: Iterable[Sequence[str]]) -> None:
        self._positions = {name: position for position, name in enumerate(merged(orders))}

    @staticmethod
    def of(orders: Sequence[Sequence[str]], labels: Collection[Column]) -> Codebook | None:
        """Makes the codebook for these labels, beside earlier results whose text is in these orders.

        Numbers need codes too if one of them is among the named labels, or the two would not be equal.
        """
        named = [*orders, *(each.names for each in labels if isinstance(each, Categories))]
        if not named:
            return None
        names = set[str]().union(*named)
        numeric = [categories_of(each).names for each in labels if not isinstance(each, Categories)]
        while shared := [each for each in numeric if not names.isdisjoint(each)]:
            numeric = [each for each in numeric if each not in shared]
            names.update(*shared)
        # An earlier result may be sorted by its labels, so its order comes first, and wins over the others.
        rest = (each.names for each in map(categories_of, labels))
        return Codebook([*orders, *(each for each in rest if not names.isdisjoint(each))])

    def codes(self, labels: Column) -> Array | None:
        """Gives each label its code, or gives None for numbers that can stand for themselves."""
        levels = categories_of(labels)
        if not isinstance(labels, Categories) and self._positions.keys().isdisjoint(levels.names):
            return None
        codes = levels.spread(_FIRST_CODE + np.array([self._positions[name] for name in levels.names], float))
        # An infinity in an earlier result stands for no label.
        return codes if isinstance(labels, Categories) else np.where(np.isinf(labels), labels, codes)

    def categories(self, values: Array | float, name: str) -> Categories | None:
        """The labels in a result, where NaN and ±∞ are no label. None if it holds numbers instead."""
        positions = np.asarray(values) - _FIRST_CODE
        is_code = (positions >= 0) & (positions < len(self._positions))
        if (is_number := np.isfinite(positions) & ~is_code).any():
            if not is_code.any():
                return None
            number = number_text(np.asarray(values)[is_number][0])
            raise DomainError(
                f"{name} mixes labels with numbers, such as {number}; write 0 / 0 where there is no label"
            )
        return Categories(list(self._positions), np.where(is_code, positions, NO_LEVEL).astype(np.intp))

    def worded(self, message: str) -> str:
        names = list(self._positions)

        def named(digits: re.Match[str]) -> str:
            position = int(digits[0]) - _FIRST_CODE
            return f"`{names[position]}`" if 0 <= position < len(names) else digits[0]

        return re.sub(r"\b\d{16}\b", named, message)


def labels_of(frame: DataTable, name: str) -> Column:
    """Reads labels as numbers if they can stand for themselves, or else as categories that need codes."""
    columns = [_complete(column, name, frame.title(k)) for k, column in enumerate(frame.columns)]
    if len(columns) > 1:
        return _combined(list(map(categories_of, columns)))
    (column,) = columns
    # True is the label 1, as it is the number 1.
    if isinstance(column, Categories):
        column = column._replace(levels=[int(each) if isinstance(each, bool) else each for each in column.levels])
    elif column.dtype == bool:
        column = column.astype(float)
    if not isinstance(column, Categories) and not _has_large_integers(column):
        return column
    labels = categories_of(column)
    levels = list(labels.levels)
    are_floats = labels.text is None and all(isinstance(each, float) or abs(each) < EXACT for each in levels)
    return np.asarray(labels.spread(np.array(levels, float))) if are_floats and levels == sorted(levels) else labels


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
    """Makes a level for each combination that occurs."""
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
