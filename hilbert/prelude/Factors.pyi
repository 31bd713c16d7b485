# Written from Prelude.Factors by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Covariance matrices held as factors, in which a variance of 1 survives beside one of 1e16.

A factor is the record {loadings, weights}. It describes v variables as sums of s independent sources: source i has
the variance weights[i], and adds loadings[i, j] times itself to variable j. So the covariance is Lᵀ·diag(w)·L, which
is symmetric and positive semidefinite whatever the rounding.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def loadingsThrough(loadings: _npt.ArrayLike, map: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def loadingsThrough(loadings: [s, v], map: [v, u])

    The matrix product of loadings, s×v, with a linear map, v×u. What cancels is exactly 0. O(s·v·u).
    >>> loadingsThrough([[0.1, 0.3]], [[3, 1], [−1, 0]])
    [[0, 0.1]]
    """

@_definition
def factorCovariance(factor: _t.Any) -> _t.Any:
    """def factorCovariance(factor)

    The v×v covariance that a factor stands for, or one for each step if it has a leading time axis. O(s·v²).
    >>> factorCovariance({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 3] })
    [[1, 2], [2, 7]]
    """

@_t.type_check_only
class TriangularFactorResult(_Result):
    loadings: _npt.NDArray[_np.float64]
    weights: _npt.NDArray[_np.float64]

@_definition
def triangularFactor(loadings: _npt.ArrayLike, weights: _npt.ArrayLike) -> TriangularFactorResult:
    """def triangularFactor(loadings: [s, v], weights: [s])

    The same covariance from v sources, of which source j is what is new in variable j, given those before it. So
    weights[j] is that conditional variance, and loadings[j] holds each variable's slope on it. O(s·v²).
    >>> triangularFactor([[1, 1], [0, 1], [1, 0]], [1, 1, 1]).weights
    [2, 1.5]
    """

@_t.type_check_only
class CovarianceFactorResult(_Result):
    loadings: _t.Any
    weights: _t.Any

@_definition
def covarianceFactor(c: _t.Any) -> CovarianceFactorResult:
    """def covarianceFactor(c)

    A factor of a v×v covariance matrix, or of each in a T×v×v stack. It may be singular; it is an error if it is not
    finite, symmetric and positive semidefinite. O(v³) for each.
    >>> covarianceFactor([[4, 2], [2, 1]]).weights
    [4, 0]
    """

@_definition
def isSameFactor(a: _t.Any, b: _t.Any) -> _t.Any:
    """def isSameFactor(a, b)

    Whether two triangular factors are the same to rounding. A slope may also differ by too little to move its variable,
    since one near 0 never settles digit for digit. O(v²).
    >>> isSameFactor(covarianceFactor([[0.1 + 0.2]]), covarianceFactor([[0.3]]))
    1
    """
