"""Runs contractions in NumPy."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hilbert.ir.primitives.contraction.subscripts import EMPTY, SUM, Shapes, Subscripts, distinct, in_steps
from hilbert.ir.primitives.layout import aligned
from hilbert.ir.primitives.table import ENTRYWISE, Array

# Below this many terms, choosing a route takes longer than the work.
_FEW_TERMS = 4096
# The other semirings write their terms out, this many at a time.
_TERMS_AT_ONCE = 2**21
_OF_A_VECTOR: dict[str, Callable[..., Any]] = {"sum": np.add.reduce, "max": np.maximum.reduce}


def contract(subscripts: Subscripts, shape: tuple[int, ...], *operands: Array) -> Any:
    return _planned(subscripts, tuple([operand.shape for operand in operands]))(*operands)


@functools.lru_cache(maxsize=1024)
def _planned(subscripts: Subscripts, shapes: Shapes) -> Callable[..., Any]:
    sizes = subscripts.sizes(shapes)
    terms, shape = math.prod(sizes.values()), [sizes[label] for label in subscripts.output]
    if terms == 0:
        # Argmax has no empty value, but then it is the result that is empty.
        return lambda *_: np.full(shape, EMPTY.get(subscripts.semiring.plus, 0.0))
    if subscripts.inputs == ((0,),) and subscripts.reduced and subscripts.semiring.plus in _OF_A_VECTOR:
        return _OF_A_VECTOR[subscripts.semiring.plus]
    if subscripts.semiring != SUM or not subscripts.reduced:
        return lambda *operands: in_steps(subscripts, shapes, operands, functools.partial(_one_pass, sizes))
    if terms < _FEW_TERMS and len(shapes) < 3:
        return functools.partial(np.einsum, str(subscripts))
    if 1 in sizes.values():
        return _without_unit_axes(subscripts, shapes, sizes)
    import opt_einsum

    expression: Callable[..., Any] = opt_einsum.contract_expression(str(subscripts), *shapes)
    return expression


def _without_unit_axes(subscripts: Subscripts, shapes: Shapes, sizes: dict[int, int]) -> Callable[..., Any]:
    """Drops the axes of length 1. BLAS takes a lone entry for a scale, and if that is 0 it would lose a NaN."""
    *inputs, output = (tuple(k for k in labels if sizes[k] > 1) for labels in (*subscripts.inputs, subscripts.output))
    squeezed = tuple(tuple(size for size in shape if size > 1) for shape in shapes)
    planned = _planned(Subscripts(SUM, tuple(inputs), output), squeezed)
    shape = [sizes[label] for label in subscripts.output]
    return lambda *operands: np.reshape(planned(*map(np.squeeze, operands)), shape)[()]


def _one_pass(sizes: dict[int, int], step: Subscripts, *operands: Array) -> Any:
    order = step.output + step.reduced
    laid = [_laid_out(operand, labels, order) for operand, labels in zip(operands, step.inputs, strict=True)]
    return _in_parts(step, laid, [sizes[label] for label in order])


def _laid_out(operand: Array, labels: tuple[int, ...], order: tuple[int, ...]) -> Array:
    kept = distinct([labels])
    if len(kept) < len(labels):
        operand = np.einsum(operand, list(labels), list(kept))
    return aligned(operand, [order.index(label) for label in kept], len(order))


def _in_parts(step: Subscripts, operands: list[Array], shape: list[int]) -> Any:
    """Reduces the terms, halving the longest axis until they fit in the memory allowed."""
    kept, plus = len(step.output), step.semiring.plus
    if math.prod(shape) <= max(_TERMS_AT_ONCE, *(operand.size for operand in operands)):
        terms = functools.reduce(ENTRYWISE[step.semiring.times].numpy, operands)
        return _reduce(plus, terms, tuple(range(kept, len(shape))))
    axis = int(np.argmax(shape[:kept] if plus == "argmax" else shape))
    halves = []
    for part in (range(shape[axis] // 2), range(shape[axis] // 2, shape[axis])):
        cut = (*[slice(None)] * axis, slice(part.start, part.stop))
        pieces = [operand[cut] if operand.shape[axis] > 1 else operand for operand in operands]
        halves.append(_in_parts(step, pieces, [*shape[:axis], len(part), *shape[axis + 1 :]]))
    return np.concatenate(halves, axis) if axis < kept else _reduce(plus, np.stack(halves), (0,))


def _reduce(plus: str, terms: Array, axes: tuple[int, ...]) -> Any:
    if not axes:
        return np.array(terms)
    if plus == "argmax":
        return terms.argmax(axes[0]).astype(float)
    top = terms.max(axes, initial=-np.inf, keepdims=plus == "logsum")
    if plus == "max":
        return top
    top = np.where(np.isfinite(top), top, 0.0)
    return np.log(np.exp(terms - top).sum(axes)) + top.squeeze(axes)
