"""solve and cholesky. A pivot that is only the rounding left by a cancellation counts as zero, and gives NaN."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Iterator

import numpy as np

from hilbert.assembly.code import REAL, TRUTH, Operand, Register
from hilbert.assembly.frame import Frame
from hilbert.assembly.tensors import Buffer, Mapped, Tensor, every_index, is_small, scalar
from hilbert.builder import Builder
from hilbert.ir import Node
from hilbert.primitives.table import Array, Destination, Structured, define, need_rank, same_size_as

_NOISE = 2 * sys.float_info.epsilon
# LAPACK is faster from here on.
_NATIVE_ENTRIES = 48**2


def _square(builder: Builder, who: str, a: Node) -> Node:
    need_rank(builder, who, a, 2, 2, "a square matrix")
    name = builder.name(a, "its argument")
    return builder.same_size(
        a.shape[0], a.shape[1], (a,), lambda shape: f"{who} needs a square matrix, but {name} is {shape}"
    )


def _solve_rule(builder: Builder, a: Node, b: Node) -> Node:
    size = _square(builder, "solve", a)
    need_rank(builder, "solve", b, 1, 2, "a vector or a matrix on the right")
    left, right = builder.name(a, "the matrix"), builder.name(b, "the right side")
    builder.same_size(
        size, b.shape[0], (a, b), lambda x, y: f"solve needs equal rows, but {left} is {x} and {right} {y}"
    )
    return builder.add("solve", (a, b), b.shape)


def _solve(_: None, shape: tuple[int, ...], a: Array, b: Array) -> Array:
    from scipy.linalg import lapack

    if b.size and np.isfinite(a).all():
        factors, pivots, _ = lapack.dgetrf(a)
        cancelled = np.tril(abs(factors * factors.T), -1).sum(axis=1)
        if (abs(factors.diagonal()) > len(a) * _NOISE * cancelled).all():
            solution: Array = lapack.dgetrs(factors, pivots, b)[0]
            return solution
    return np.full(shape, np.nan)


def _counter(frame: Frame, size: Register) -> Callable[[Operand, Operand], Iterator[Register]]:
    """The loops of a very small system are written out in full."""
    return functools.partial(frame.count, bodies=1 if frame.is_hot and size.known <= 4 else math.inf)


def _native_solve(target: Destination[None], matrix: Tensor, right: Tensor) -> Tensor | None:
    """Gaussian elimination with row exchanges."""
    if not is_small(matrix.sizes, _NATIVE_ENTRIES):
        return None
    frame, size = target.frame, matrix.sizes[0]
    a, x, sound = frame.copy(matrix), frame.copy(right), frame.variable(True, TRUTH)
    count = _counter(frame, size)
    for k in count(0, size):
        for i in count(k + 1, size):
            # Exchanging by selection keeps every address fixed, so a small system stays in registers.
            larger = abs(a.at((i, k))) > abs(a.at((k, k)))
            _exchange(a, i, k, larger)
            _exchange(x, i, k, larger)
        pivot, cancelled = a.at((k, k)), frame.variable(0.0, REAL)
        for j in count(0, k):
            cancelled.set(cancelled.get() + abs(a.at((k, j)) * a.at((j, k))))
        sound.set(sound.get() & (abs(pivot) > cancelled.get() * (size.known * _NOISE)) & (abs(pivot) < math.inf))
        for i in count(k + 1, size):
            factor = a.at((i, k)) / pivot
            a.set((i, k), factor)
            for j in count(k + 1, size):
                a.set((i, j), a.at((i, j)) - factor * a.at((k, j)))
            _subtract_row(x, i, k, factor)
    for turn in count(0, size):
        k = size - 1 - turn
        for j in count(k + 1, size):
            _subtract_row(x, k, j, a.at((k, j)))
        x.part((k,)).fill(Mapped(Register.__truediv__, [x.part((k,)), scalar(a.at((k, k)))]))
    return _unless_failed(x, sound.get())


def _exchange(rows: Buffer, i: Register, k: Register, wanted: Register) -> None:
    for rest in every_index(rows.code, rows.sizes[1:]):
        first, second = rows.at((i, *rest)), rows.at((k, *rest))
        rows.set((i, *rest), wanted.select(second, first))
        rows.set((k, *rest), wanted.select(first, second))


def _subtract_row(rows: Buffer, i: Register, k: Register, factor: Register) -> None:
    for rest in every_index(rows.code, rows.sizes[1:]):
        rows.set((i, *rest), rows.at((i, *rest)) - factor * rows.at((k, *rest)))


def _unless_failed(result: Buffer, sound: Register) -> Buffer:
    result.fill(Mapped(lambda value: sound.select(value, math.nan), [result]))
    return result


def _cholesky_rule(builder: Builder, a: Node) -> Node:
    _square(builder, "cholesky", a)
    return same_size_as(builder, "cholesky", a)


def _cholesky(_: None, shape: tuple[int, ...], a: Array) -> Array:
    try:
        factor = np.linalg.cholesky(a)
    except np.linalg.LinAlgError:
        return np.full(shape, np.nan)
    return factor if (factor.diagonal() ** 2 > len(a) * _NOISE * a.diagonal()).all() else np.full(shape, np.nan)


def _native_cholesky(target: Destination[None], matrix: Tensor) -> Tensor | None:
    if not is_small(matrix.sizes, _NATIVE_ENTRIES):
        return None
    frame, size = target.frame, matrix.sizes[0]
    a, factor, sound = frame.stored(matrix), frame.new(matrix.sizes), frame.variable(True, TRUTH)
    factor.fill(scalar(frame.value(0).real()))
    count = _counter(frame, size)

    def remainder(i: Register, j: Register) -> Register:
        left = frame.variable(a.at((i, j)))
        for k in count(0, j):
            left.set(left.get() - factor.at((i, k)) * factor.at((j, k)))
        return left.get()

    for j in count(0, size):
        pivot = remainder(j, j)
        sound.set(sound.get() & (pivot > abs(a.at((j, j))) * (size.known * _NOISE)))
        root = frame.intrinsic("sqrt", pivot)
        factor.set((j, j), root)
        for i in count(j + 1, size):
            factor.set((i, j), remainder(i, j) / root)
    return _unless_failed(factor, sound.get())


define(
    Structured("solve", _solve, _native_solve, _solve_rule),
    Structured("cholesky", _cholesky, _native_cholesky, _cholesky_rule),
)
