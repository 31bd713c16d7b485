"""Moves exponents towards 0, and keeps every difference between them that shows in an exponential."""

from __future__ import annotations

import numpy as np

from hilbert.ir.primitives.rules import FLAT
from hilbert.ir.primitives.table import Array, Structured, define

# The exponential of minus this is 0.
_WIDEST_GAP = 1500.0


def _closer(attr: None, shape: tuple[int, ...], x: Array, *tensors: Array) -> Array:
    """The entries of x are among those of the tensors, whose wide gaps are closed up."""
    numbers = np.unique(np.concatenate([[0.0], *map(np.ravel, tensors)]))
    numbers = numbers[np.isfinite(numbers)]
    places = np.cumsum(np.minimum(np.diff(numbers, prepend=numbers[0]), _WIDEST_GAP))
    return np.where(np.isfinite(x), places[np.minimum(np.searchsorted(numbers, x), len(numbers) - 1)], x)


define(Structured("closer", _closer, derivative=FLAT))
