# Written from Prelude.Calculus by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Derivatives of a definition. `∂ u / ∂ x` itself needs no `open`.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def gradient(f: _t.Any, x: _t.Any) -> _t.Any:
    """def gradient(f, x)

    The slopes of f at x, with the axes of f(x) and then those of x. For a scalar f(x) and a record x, it is a record
    like x, and costs a small multiple of f(x).
    >>> gradient(v ↦ v[0]² · v[1], [2, 3])
    [12, 4]
    """

@_definition
def hessian(f: _t.Any, x: _t.Any) -> _t.Any:
    """def hessian(f, x)

    The second derivatives of f at x. For a record x, `hessian(f, x).a.b` has the axes of a and then those of b.
    Costs a gradient or two for each entry of x.
    >>> hessian(v ↦ v[0]² · v[1], [2, 3])
    [[6, 4], [4, 0]]
    """
