"""Moves exponents towards 0, and keeps every difference between them that shows in an exponential."""

from __future__ import annotations

import numpy as np

from hilbert.ir.primitives.rules import FLAT
from hilbert.ir.primitives.table import Array, Structured, define

# The exponential of minus this underflows to 0.
_WIDEST_GAP = 1500.0


def _closer(attr: None, shape: tuple[int, ...], x: Array, *tensors: Array) -> Array:
    """Narrows the wide gaps between the tensors' entries, and gives where that moves x, which is drawn from them."""
    numbers = np.unique(np.concatenate([[0.0], *map(np.ravel, tensors)]))
    numbers = numbers[np.isfinite(numbers)]
    places = np.cumsum(np.minimum(np.diff(numbers, prepend=numbers[0]), _WIDEST_GAP))
    return np.where(np.isfinite(x), places[np.minimum(np.searchsorted(numbers, x), len(numbers) - 1)], x)


define(Structured("closer", _closer, derivative=FLAT))
