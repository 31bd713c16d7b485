"""Defines `isFew`, which says whether to visit every pair of items and queries takes less time than to sort them."""

from __future__ import annotations

from hilbert.assembly.registers import REAL
from hilbert.assembly.tensors import Tensor, scalar
from hilbert.ir.primitives.table import Destination, Structured, define

# Each engine gets through this many terms in the time that it needs for a sort.
_FEW_IN_NUMPY, _FEW_IN_KERNELS = 2**13, 2**19


def _native_is_few(target: Destination[None], terms: Tensor) -> Tensor:
    count = terms.real()
    if count.known is None:
        return scalar(count <= _FEW_IN_KERNELS)
    return scalar(target.frame.constant(count.known <= _FEW_IN_KERNELS, REAL))


define(Structured("isFew", lambda _, shape, terms: float(terms <= _FEW_IN_NUMPY), _native_is_few))
