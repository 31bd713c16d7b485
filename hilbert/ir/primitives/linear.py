"""Defines solve, cholesky and determinants. A matrix that is singular to rounding gives NaN.

The determinant's relative change under a change dA is Σ (A⁻¹)ⱼᵢ dAᵢⱼ. A matrix counts as singular if rounding its
entries could change the determinant by a good part of itself. That is the same in any units, for rows and columns.
"""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Container, Iterator

import numpy as np

from hilbert.assembly import elementary
from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import REAL, Operand, Register
from hilbert.assembly.tensors import Buffer, Mapped, Tensor, entries, every_index, is_small, scalar
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import contraction, matrix_product
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.ir.primitives.layout import counting, spread, swapped
from hilbert.ir.primitives.rules import Differential, Differentials, Linear, Step
from hilbert.ir.primitives.table import Array, Destination, Structured, WhenSmall, define, need_rank, same_size_as

_ROUNDING = sys.float_info.epsilon
# The estimated relative error in the determinant of an exactly singular matrix comes to about 1, or more.
_MOST_DOUBT = 1 / 16
# LAPACK is faster beyond this many rows.
_NATIVE_ROWS = 48
# From this many rows on, an inverse costs enough to be avoided.
_MANY_ROWS = 100


def square_size(builder: Builder, who: str, a: Node) -> Node:
    need_rank(builder, who, a, 2, 2, "a square matrix")
    name = builder.name(a, "its argument")
    return builder.same_size(a.shape[0], a.shape[1], (a,), f"{who} needs a square matrix, but {name} is {{0}}")


def _solve_rule(builder: Builder, a: Node, b: Node) -> Node:
    size = square_size(builder, "solve", a)
    need_rank(builder, "solve", b, 1, 2, "a vector or a matrix on the right")
    left, right = builder.name(a, "the matrix"), builder.name(b, "the right side")
    builder.same_size(size, b.shape[0], (a, b), f"solve needs equal rows, but {left} is {{0}} and {right} {{1}}")
    return builder.add("solve", (a, b), b.shape)


def _solution(a: Array, b: Array) -> Array | None:
    """Solves a x = b, or gives None if a is singular or not finite. Extra right sides are solved to find that out."""
    size = len(a)
    is_large = size >= _MANY_ROWS
    probes = np.random.default_rng(0).normal(size=(size, 2)) if is_large else np.eye(size)
    try:
        solution, answers = np.hsplit(np.linalg.solve(a, np.column_stack([b, probes])), [-probes.shape[1]])
        if is_large and abs(answers).max() * abs(a).sum(axis=1).max() < 1e10:
            return solution
        shares = a * (np.linalg.inv(a) if is_large else answers).T
    except np.linalg.LinAlgError:
        return None
    # Each row of shares sums to 1, unless the elimination has added rounding of its own.
    doubt = _ROUNDING * abs(shares).sum() + abs(shares.sum(axis=1) - 1).sum()
    return solution if doubt < _MOST_DOUBT else None


def _solve(_: None, shape: tuple[int, ...], a: Array, b: Array) -> Array:
    solution = _solution(a, b) if b.size else None
    return np.full(shape, np.nan) if solution is None else np.ascontiguousarray(solution).reshape(shape)


def _counter(frame: Frame, size: Register) -> Callable[[Operand, Operand], Iterator[Register]]:
    """Gives a function that writes counting loops, which are unrolled for a very small system in hot code."""
    return functools.partial(frame.count, bodies=1 if frame.is_hot and is_small((size,), 4) else math.inf)


def _eliminate(frame: Frame, matrix: Buffer, *solutions: Buffer) -> tuple[Buffer, Buffer]:
    """Solves for some right sides in place, by Gaussian elimination with row exchanges.

    Gives a matrix with the pivots on its diagonal, and whether the solutions can be trusted. If not, they are NaN.
    """
    is_sound, pivots, inverse = frame.new(()), frame.new(matrix.sizes), frame.new(matrix.sizes)
    frame.run("eliminate", _reduce_rows, is_sound, matrix, pivots, inverse, *solutions)
    for each in (matrix, *solutions):
        frame.spend(matrix.sizes[0] * entries(frame, each.sizes))
    return pivots, is_sound


def _reduce_rows(frame: Frame, is_sound: Buffer, matrix: Buffer, a: Buffer, *solved: Buffer) -> None:
    """Reduces a copy of the matrix in `a`. The first of the `solved` receives the inverse."""
    count, inverse = _counter(frame, size := matrix.sizes[0]), solved[0]
    a.fill(matrix)
    inverse.fill(Tensor(a.sizes, lambda at: at[0].equals(at[1])))
    for k in count(0, size):
        for i in count(k + 1, size):
            # Exchanging by selection keeps every address fixed, so a small system stays in registers.
            larger = abs(a.at((i, k))) > abs(a.at((k, k)))
            with contextlib.nullcontext() if is_small(matrix.sizes) else frame.when(larger):
                for rows in (a, *solved):
                    _exchange(rows, i, k, larger)
        for i in count(k + 1, size):
            factor = a.at((i, k)) / a.at((k, k))
            with contextlib.nullcontext() if is_small(matrix.sizes) else frame.when(~factor.equals(0)):
                for rows in (a, *solved):
                    _subtract_row(rows, i, k, factor)
    for turn in count(0, size):
        k = size - 1 - turn
        for j in count(k + 1, size):
            for rows in solved:
                _subtract_row(rows, k, j, a.at((k, j)))
        for rows in solved:
            rows.part((k,)).fill(Mapped(Register.__truediv__, [rows.part((k,)), scalar(a.at((k, k)))]))
    doubt = frame.variable(0.0, REAL)
    for i in count(0, size):
        total = frame.variable(-1.0, REAL)
        for j in count(0, size):
            share = matrix.at((i, j)) * inverse.at((j, i))
            total.set(total.get() + share)
            doubt.set(doubt.get() + abs(share) * _ROUNDING)
        doubt.set(doubt.get() + abs(total.get()))
    is_sound.set((), sound := doubt.get() < _MOST_DOUBT)
    for rows in solved[1:]:
        _unless_failed(rows, sound)


def _if_small(form: Callable[..., Tensor]) -> Callable[..., WhenSmall]:
    def native(target: Destination[None], matrix: Tensor, *sides: Tensor) -> WhenSmall:
        return WhenSmall(matrix.sizes[0] <= _NATIVE_ROWS, lambda: [form(target.frame, matrix, *sides)])

    return native


@_if_small
def _native_solve(frame: Frame, matrix: Tensor, right: Tensor) -> Tensor:
    _eliminate(frame, frame.stored(matrix), solution := frame.copy(right))
    return solution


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


def _determinant_rule(builder: Builder, a: Node) -> Node:
    square_size(builder, "lnAbsDet", a)
    return builder.add("lnAbsDet", (a,))


def _determinant(_: None, shape: tuple[int, ...], a: Array) -> float:
    if not np.isfinite(a).all():
        return math.nan
    return -math.inf if a.size and _solution(a, a[:, :0]) is None else float(np.linalg.slogdet(a)[1])


@_if_small
def _native_determinant(frame: Frame, matrix: Tensor) -> Tensor:
    a, size = frame.stored(matrix), matrix.sizes[0]
    pivots, sound = _eliminate(frame, a)
    total, otherwise = frame.variable(0.0, REAL), frame.variable(-math.inf, REAL)
    count = _counter(frame, size)
    for i in count(0, size):
        total.set(total.get() + elementary.ln(abs(pivots.at((i, i)))))
        for j in count(0, size):
            otherwise.set((abs(a.at((i, j))) < math.inf).select(otherwise.get(), math.nan))
    return scalar(sound.real().truth().select(total.get(), otherwise.get()))


def _cholesky_rule(builder: Builder, a: Node) -> Node:
    square_size(builder, "cholesky", a)
    return same_size_as(builder, "cholesky", a)


def _triangular_inverse(lower: Array) -> Array:
    if len(lower) < _MANY_ROWS:
        return np.linalg.inv(lower)
    from scipy.linalg import lapack

    inverse: Array = lapack.dtrtri(lower.T, overwrite_c=True)[0].T
    return inverse


def _cholesky(_: None, shape: tuple[int, ...], a: Array) -> Array:
    """Gives the factor, or NaN if the matrix is singular. As it is symmetric, the terms aⱼⱼ (A⁻¹)ⱼⱼ show that."""
    try:
        factor = np.linalg.cholesky(a)
        whitening = _triangular_inverse(factor / np.sqrt(a.diagonal())[:, None])
    except np.linalg.LinAlgError:
        return np.full(shape, np.nan)
    return factor if _ROUNDING * np.vdot(whitening, whitening) < _MOST_DOUBT else np.full(shape, np.nan)


@_if_small
def _native_cholesky(frame: Frame, matrix: Tensor) -> Tensor:
    """Eliminates by whole rows, as lanes are then of use. The same steps give the inverse that `_cholesky` tests."""
    size, a, count = matrix.sizes[0], frame.stored(matrix), _counter(frame, matrix.sizes[0])
    upper = frame.copy(Tensor(a.sizes, lambda at: a.at(at[::-1])))
    inverse = frame.copy(Tensor(a.sizes, lambda at: at[0].equals(at[1])))
    for k in count(0, size):
        for i in count(k + 1, size):
            multiple = upper.at((k, i)) / upper.at((k, k))
            for rows in (upper, inverse):
                _subtract_row(rows, i, k, multiple)
    factor, shares = frame.filled(a.sizes, 0), frame.variable(0.0, REAL)
    for k in count(0, size):
        root = frame.intrinsic("sqrt", upper.at((k, k)))
        factor.set((k, k), root)
        for i in count(k + 1, size):
            factor.set((i, k), upper.at((k, i)) / root)
        for j in count(0, k + 1):
            entry = inverse.at((k, j)) / root
            shares.set(shares.get() + a.at((j, j)) * entry * entry)
    return _unless_failed(factor, shares.get() < _MOST_DOUBT / _ROUNDING)


def _row_numbers(builder: Builder, a: Node) -> Node:
    return spread(builder, counting(builder, a.shape[0]), (0,), a.shape)


def _inverse(builder: Builder, a: Node) -> Node:
    i = _row_numbers(builder, a)
    return builder.add("solve", (a, builder.apply("=", i, swapped(builder, i))), a.shape)


def _solve_derivative(_: Node, varying: Container[int]) -> Linear | Differential:
    def transpose(step: Step, _: int, cotangent: Node) -> Node:
        return step.builder.add("solve", (swapped(step.builder, step.args[0]), cotangent), cotangent.shape)

    def differential(step: Step, d: Differentials) -> Node:
        # The differential solves A dx = db − dA x.
        builder, moved = step.builder, matrix_product(step.builder, d[0], step.result)
        right = builder.apply("−", d[1], moved) if 1 in d else builder.apply("negate", moved)
        return builder.add("solve", (step.args[0], right), step.result.shape)

    return Differential(differential) if 0 in varying else Linear(transpose, lambda _: (1,), mixes=True)


def _determinant_differential(step: Step, d: Differentials) -> Node:
    # The rule is d ln |det A| = tr(A⁻¹ dA).
    (a,), builder = step.args, step.builder
    return contraction(builder, SUM, [(_inverse(builder, a), (1, 0)), (d[0], (0, 1))], (), dict(enumerate(a.shape)))


def _cholesky_differential(step: Step, d: Differentials) -> Node:
    # dL = L Φ(L⁻¹ dA L⁻ᵀ), where Φ keeps the lower triangle and half of the diagonal. dA mirrors its lower triangle.
    builder, factor = step.builder, step.result
    op, times = builder.apply, functools.partial(matrix_product, builder)
    i, inverse = _row_numbers(builder, factor), _inverse(builder, factor)
    is_lower, is_diagonal = op("≤", j := swapped(builder, i), i), op("=", i, j)

    def halved(a: Node) -> Node:
        return op("select", is_lower, op("·", a, op("select", is_diagonal, 0.5, 1)), 0)

    whitened = times(times(inverse, halved(d[0])), swapped(builder, inverse))
    return op("select", is_lower, times(factor, halved(op("+", whitened, swapped(builder, whitened)))), 0)


define(
    Structured("solve", _solve, _native_solve, _solve_rule, derivative=_solve_derivative),
    Structured(
        "lnAbsDet",
        _determinant,
        _native_determinant,
        _determinant_rule,
        derivative=Differential(_determinant_differential),
    ),
    Structured(
        "cholesky", _cholesky, _native_cholesky, _cholesky_rule, derivative=Differential(_cholesky_differential)
    ),
)
