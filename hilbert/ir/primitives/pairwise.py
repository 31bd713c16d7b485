"""Reduces over the items that compare in given ways with each query, by visiting every pair.

Its value is that of the sort that replaces it on more terms. But a few terms take less time than any sort.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert.assembly.registers import REAL, Register
from hilbert.assembly.tensors import Index, Tensor, scalar
from hilbert.ir.primitives.contraction import native_form, numpy_form
from hilbert.ir.primitives.contraction.subscripts import EMPTY, LOG_SUM, MAX_PLUS, SUM, Subscripts
from hilbert.ir.primitives.table import Array, Destination, NativeResult, Structured, define

# Each engine gets through this many terms in the time that it needs for a sort.
_FEW_IN_NUMPY, _FEW_IN_KERNELS = 2**13, 2**19
_TESTS = {"<": operator.lt, "≤": operator.le, "=": operator.eq, "≥": operator.ge, ">": operator.gt}


class Pairing(NamedTuple):
    """The operands are the values, and then the items and the queries of each relation."""

    plus: str
    relations: tuple[str, ...]

    def subscripts(self, rank: int) -> Subscripts:
        """Gives the subscripts of the terms, whose axes are the item, the query, and the values' further axes."""
        labels = tuple(range(rank + 1))
        return Subscripts({"sum": SUM, "max": MAX_PLUS, "logsum": LOG_SUM}[self.plus], (labels,), labels[1:])


def _pairwise(pairing: Pairing, shape: tuple[int, ...], values: Array, *sides: Array) -> Any:
    tests = (_TESTS[name](sides[2 * k][:, None], sides[2 * k + 1]) for k, name in enumerate(pairing.relations))
    holds = functools.reduce(operator.and_, tests)[(..., *[None] * (values.ndim - 1))]
    terms = np.where(holds, values[:, None], EMPTY[pairing.plus])
    return numpy_form.contract(pairing.subscripts(values.ndim), shape, terms)


def _test(relation: str, item: Register, query: Register) -> Register:
    holds: Register = item.equals(query) if relation == "=" else _TESTS[relation](item, query)
    return holds


def _native_pairwise(target: Destination[Pairing], *operands: Tensor) -> NativeResult:
    frame, pairing = target.frame, target.attr
    values, *sides = (frame.stored(each) if each.homes else each for each in operands)

    def term(index: Index) -> Register:
        item, query, *rest = index
        pairs: Sequence[Register] = [side.real((query if k % 2 else item,)) for k, side in enumerate(sides)]
        holds = functools.reduce(operator.and_, map(_test, pairing.relations, pairs[::2], pairs[1::2]))
        return holds.select(values.real((item, *rest)), EMPTY[pairing.plus])

    terms = Tensor((values.sizes[0], *target.sizes), term, values, *sides)
    return native_form.contract(Destination(frame, pairing.subscripts(len(values.sizes)), target.sizes), terms)


def _native_is_few(target: Destination[None], terms: Tensor) -> Tensor:
    count = terms.real()
    if count.known is None:
        return scalar(count <= _FEW_IN_KERNELS)
    return scalar(target.frame.constant(count.known <= _FEW_IN_KERNELS, REAL))


define(
    Structured("pairwise", _pairwise, _native_pairwise),
    Structured("isFew", lambda _, shape, terms: float(terms <= _FEW_IN_NUMPY), _native_is_few),
)
