"""Finds eigenvalues and singular values by LAPACK. A primitive has one result, so it stacks its factors in a matrix."""

from __future__ import annotations

import numpy as np

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.linear import square_size
from hilbert.ir.primitives.table import Array, Structured, define, need_rank

DECOMPOSITIONS = ("stackedEigen", "stackedSvd")
# The attribute, if there is one, is the share of their size by which repeated values are moved apart. A smooth function
# of the matrix then has its derivative, where the formula for the vectors would divide 0 by 0.
_REPEATED, _ROUNDING = 1e-9, 1e-13


def _apart(values: Array, spacing: float, are_positive: bool) -> Array:
    """Moves repeated values slightly apart. They come in rising order; those that round to 0 count as repeated."""
    scale = abs(values).max() or 1.0
    sizes = np.where(abs(values) > _ROUNDING * scale, abs(values), scale)
    is_new = np.diff(values) > _REPEATED * np.where(sizes[1:] == sizes[:-1], sizes[1:], abs(values[1:]))
    runs = np.split(np.arange(len(values)), np.flatnonzero(is_new) + 1)
    spaced = (values[run].mean() + spacing * sizes[run[0]] * (run - run.mean()) for run in runs)
    return np.concatenate([each - 2 * min(each[0], 0) if are_positive else each for each in spaced])


def _signs(vectors: Array) -> Array:
    """Gives the signs that make each column's first large entry positive, since LAPACK's differ between builds."""
    is_large = abs(vectors) > 0.9 * abs(vectors).max(axis=0)
    signs: Array = np.sign(vectors[is_large.argmax(axis=0), range(vectors.shape[1])])
    return signs


def _eigen_rule(builder: Builder, a: Node) -> Node:
    size = square_size(builder, "stackedEigen", a)
    return builder.add("stackedEigen", (a,), (builder.apply("+", size, 1), *builder.unlabelled((size,))))


def _eigen(attr: float | None, shape: tuple[int, ...], a: Array) -> Array:
    if not (a.size and np.isfinite(a).all()):
        return np.full(shape, np.nan)
    values, vectors = np.linalg.eigh(a)
    return np.vstack([_apart(values, attr, False) if attr else values, vectors * _signs(vectors)])


def _svd_rule(builder: Builder, a: Node) -> Node:
    need_rank(builder, "stackedSvd", a, 2, 2, "a matrix")
    rows = builder.apply("+", builder.apply("+", *a.shape), 1)
    return builder.add("stackedSvd", (a,), (rows, builder.apply("min", *a.shape)))


def _svd(attr: float | None, shape: tuple[int, ...], a: Array) -> Array:
    if not (a.size and np.isfinite(a).all()):
        return np.full(shape, np.nan)
    left, values, right = np.linalg.svd(a, full_matrices=False)
    values = _apart(values[::-1], attr, True)[::-1] if attr else values
    return np.vstack([values, np.vstack([left, right.T]) * _signs(right.T)])


define(Structured("stackedEigen", _eigen, None, _eigen_rule), Structured("stackedSvd", _svd, None, _svd_rule))
