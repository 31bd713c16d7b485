"""Turns Python's numbers and arrays into floats, or says why they are none."""

from __future__ import annotations

import contextlib
import numbers
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbert import limits
from hilbert.analysis.kinds import MASK, Kind
from hilbert.errors import DomainError, ShapeError
from hilbert.ir.primitives.table import Array
from hilbert.python.axes import Axes, Names
from hilbert.python.dates import Dates, Stamps
from hilbert.python.origins import is_mask

# From here on, a float stands for more than one integer.
EXACT = 2**53
_LONG = 10_000


class Labelled(NamedTuple):
    """A tensor with the names along its last axis, or a single column with its name."""

    values: Array
    columns: tuple[str, ...] | None = None
    name: str | None = None
    # This is the pandas index, if the tensor came with one.
    rows: Any = None
    # A field of an earlier result keeps the names along each of its axes here.
    kept: Axes | None = None
    # Only a mask or labels have a kind.
    kind: Kind | None = None
    # A stack of dated series has their dates along its second axis.
    across: Dates | None = None
    # This says that its columns were picked from a table, to match those of a fit.
    is_picked: bool = False
    # If its entries are positions among levels, this holds their names, or else their number.
    levels: Names | int | None = None

    @property
    def level_vector(self) -> Labelled:
        """A vector with an entry for each level, by which the program learns their number and their names."""
        names = None if isinstance(self.levels, int) else self.levels
        return Labelled(np.zeros(self.levels if isinstance(self.levels, int) else len(names or ())), kept=[names])

    @property
    def is_fitted(self) -> bool:
        """The names in a fit, or on a vector such as coefficients, hold for just those columns."""
        return self.kept is not None or np.ndim(self.values) == 1

    @property
    def axes(self) -> Axes:
        if self.kept is not None:
            return self.kept
        axes: list[Sequence[str] | None] = [None] * np.ndim(self.values)
        if axes:
            axes[0] = Dates.of(self.rows)
            axes[-1] = self.columns or axes[-1]
        if self.across:
            axes[1] = self.across
        return axes

    @property
    def stamped_axes(self) -> Axes:
        """The axes as a call sees them, which includes times that are only checked."""
        stamps = None if self.kept else Stamps.of(self.rows)
        return [stamps, *self.axes[1:]] if stamps else self.axes


def kind_of(source: Any) -> Kind | None:
    """Booleans are a mask, in an array or in nested lists, and so is one that a call has returned."""
    if is_mask(source):
        return MASK
    if isinstance(source, np.ndarray) and (source.dtype != object or not source.ndim):
        return MASK if source.dtype == bool and source.ndim else None
    if not isinstance(source, list | tuple | np.ndarray) or not len(source):
        return None
    return MASK if all(isinstance(each, bool | np.bool_) or kind_of(each) for each in source) else None


class LargeIntegers:
    """Gathers the integers of one call that a float may round, to refuse those that would become equal."""

    def __init__(self) -> None:
        self._found: list[tuple[str, NDArray[Any]]] = []

    def note(self, name: str, source: Any, floats: Array) -> None:
        # On a long array, two passes that store nothing are the quicker test.
        is_modest = floats.size > _LONG and floats.min() > -EXACT and floats.max() < EXACT
        if is_modest or not np.count_nonzero(is_large := abs(floats) >= EXACT):
            return
        if not (isinstance(source, np.ndarray) and source.dtype.kind in "iu"):
            # NumPy has rounded a list that mixes integers with floats.
            source, is_large = np.asarray(source, object), is_large & np.isfinite(floats)
            entries = source[is_large].tolist()
            self._found.append((name, np.array([int(each) for each in entries], object)))
        else:
            self._found.append((name, source[is_large]))

    def check(self) -> None:
        if not self._found:
            return
        kinds = {each.dtype for _, each in self._found}
        exact = np.sort(np.concatenate([each for _, each in self._found], dtype=object if len(kinds) > 1 else None))
        rounded = exact.astype(float)
        for k in np.flatnonzero((rounded[1:] == rounded[:-1]) & (exact[1:] != exact[:-1]))[:1]:
            pair = exact[k : k + 2].tolist()
            names = dict.fromkeys(next(name for name, each in self._found if one in each.tolist()) for one in pair)
            raise DomainError(
                f"{' and '.join(names)} hold{'s' * (len(names) == 1)} the integers {pair[0]} and {pair[1]}, which "
                "are equal as floats; subtract an origin, or number the ids from 0"
            )


def to_numbers(value: Any, name: str, large: LargeIntegers) -> Array:
    if _has_mask(value):
        return _unmasked(value, name, large)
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
            floats = array.astype(float)
    elif array.dtype.kind == "O":
        entries = [_number(entry, name, position) for position, entry in np.ndenumerate(array)]
        floats = np.array(entries, float).reshape(array.shape)
    else:
        kinds = {"U": "text", "S": "text", "T": "text", "c": "complex numbers", "M": "dates", "m": "durations"}
        raise DomainError(f"{name} must hold real numbers, but holds {kinds.get(array.dtype.kind, f'{array.dtype}')}")
    if array.dtype.kind != "f" and array.itemsize > 4:
        large.note(name, array, floats)
    elif isinstance(value, list | tuple):
        large.note(name, value, floats)
    return floats


def _has_mask(value: Any, depth: int = 0) -> bool:
    masked = sys.modules.get("numpy.ma")
    if masked is None or not isinstance(value, list | tuple):
        return masked is not None and isinstance(value, masked.MaskedArray)
    nested = (list, tuple, masked.MaskedArray)
    has_nested = any(issubclass(kind, nested) for kind in set(map(type, value)))
    return has_nested and depth < limits.RANK and any(_has_mask(each, depth + 1) for each in value)


def _unmasked(value: Any, name: str, large: LargeIntegers) -> Array:
    if isinstance(value, list | tuple):
        return to_numbers([to_numbers(each, name, large) for each in value], name, large)
    return np.where(np.ma.getmaskarray(value), np.nan, to_numbers(value.filled(0), name, large))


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
