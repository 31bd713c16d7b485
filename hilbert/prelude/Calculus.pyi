# Written from Prelude.Calculus by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Derivatives, integrals, roots and differential equations. `∂ u / ∂ x` itself needs no `open`.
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

@_definition
def integral(f: _t.Any, a: _t.SupportsFloat, b: _t.SupportsFloat) -> _t.Any:
    """def integral(f, a: [], b: [])

    The integral of f(x) from a to b, where f gives one number for one. A limit may be infinite, and f may have kinks,
    jumps, and singularities at the limits or at 0. The error is about 10⁻¹⁰ of the integral of |f|; one that diverges,
    or may be out by 10⁻⁶ of that, is refused. So is an f that is 0 at every point tried in a range over 1,000 wide,
    unless it has a factor of 0. It reads f's formula to find up to a few hundred narrow peaks. One that comes from a table
    or a search must be a thousandth as wide as the range, or as its distance from 0 if the range is infinite. Costs from
    1,100 values of f, and 2,200 for each infinite limit.
    >>> integral(x ↦ exp(−x²), −∞, ∞)²
    3.141593
    """

@_definition
def findRoot(f: _t.Any, a: _t.SupportsFloat, b: _t.SupportsFloat) -> _t.Any:
    """def findRoot(f, a: [], b: [])

    The x between a and b at which f(x) is 0, to the last digits. f gives one number for one, and has opposite signs at a
    and b. If it changes sign by a pole or a jump, that is an error. Costs about 10 values of a smooth f.
    >>> findRoot(x ↦ x² − 2, 0, 2)
    1.414214
    """

@_definition
def solveOde(f: _t.Any, y0: _t.Any, times: _npt.ArrayLike, tolerance: _t.SupportsFloat = ...) -> _t.Any:
    """def solveOde(f, y0, times: [T], tolerance: [] ≔ 1e-8)

    Solves y′ = f(t, y) from y0 at times[0], and gives a row for each of the `times`, which rise or fall. y0 is a number,
    a tensor or a record, and f gives the same. Each step keeps its error below `tolerance` times each entry's own size.
    An equation that is stiff or explodes is an error. It is Dormand and Prince's method of order 5: a step costs twelve
    values of f, and there is at least one for each time.
    >>> solveOde((t, y) ↦ [y[1], −y[0]], [0, 1], [0, π / 6, π / 2])[:, 0]
    [0, 0.5, 1]
    """
