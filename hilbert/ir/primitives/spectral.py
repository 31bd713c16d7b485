"""Eigenvalues and singular values, by LAPACK. A primitive has one result, so each stacks its factors in one matrix."""

from __future__ import annotations

import numpy as np

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.linear import square_size
from hilbert.ir.primitives.table import Array, Structured, define, entrywise, need_rank


def _signs(vectors: Array) -> Array:
    """LAPACK's signs differ between builds. These make the first large entry of each column positive."""
    is_large = abs(vectors) > 0.9 * abs(vectors).max(axis=0)
    signs: Array = np.sign(vectors[is_large.argmax(axis=0), range(vectors.shape[1])])
    return signs


def _eigen_rule(builder: Builder, a: Node) -> Node:
    size = square_size(builder, "stackedEigen", a)
    return builder.add("stackedEigen", (a,), (entrywise(builder, "+", size, 1), *builder.unlabelled((size,))))


def _eigen(_: None, shape: tuple[int, ...], a: Array) -> Array:
    if not (a.size and np.isfinite(a).all()):
        return np.full(shape, np.nan)
    values, vectors = np.linalg.eigh(a)
    return np.vstack([values, vectors * _signs(vectors)])


def _svd_rule(builder: Builder, a: Node) -> Node:
    need_rank(builder, "stackedSvd", a, 2, 2, "a matrix")
    rows = entrywise(builder, "+", entrywise(builder, "+", *a.shape), 1)
    return builder.add("stackedSvd", (a,), (rows, entrywise(builder, "min", *a.shape)))


def _svd(_: None, shape: tuple[int, ...], a: Array) -> Array:
    if not (a.size and np.isfinite(a).all()):
        return np.full(shape, np.nan)
    left, values, right = np.linalg.svd(a, full_matrices=False)
    return np.vstack([values, np.vstack([left, right.T]) * _signs(right.T)])


define(
    Structured("stackedEigen", _eigen, None, _eigen_rule),
    Structured("stackedSvd", _svd, None, _svd_rule),
)
