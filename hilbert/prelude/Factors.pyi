# Written from Prelude.Factors by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Covariance matrices held as factors, in which a variance of 1 survives beside one of 1e16, or an infinite one.

A factor is the record {loadings, weights}. It describes v variables as sums of s independent sources: source i has
the variance weights[i], and adds loadings[i, j] times itself to variable j. So the covariance is Lᵀ·diag(w)·L, which
is symmetric and positive semidefinite whatever the rounding.

A negative weight −c marks a diffuse source. Its variance is c·κ, and every result is the limit as κ grows.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .Checks import checkFinite as checkFinite
from .Checks import checkWeights as checkWeights
from .Checks import checkSteps as checkSteps
from .Checks import checkDistribution as checkDistribution
from .Checks import checkEvents as checkEvents
from .LinearAlgebra import mul as mul
from .LinearAlgebra import transpose as transpose
from .LinearAlgebra import dot as dot
from .LinearAlgebra import outer as outer
from .LinearAlgebra import trace as trace
from .LinearAlgebra import identity as identity
from .LinearAlgebra import diagonal as diagonal
from .LinearAlgebra import symmetricPart as symmetricPart
from .LinearAlgebra import sandwiched as sandwiched
from .LinearAlgebra import inverse as inverse
from .LinearAlgebra import logDet as logDet
from .LinearAlgebra import eigenSymmetric as eigenSymmetric
from .LinearAlgebra import svd as svd
from .LinearAlgebra import expm as expm
from .LinearAlgebra import stationary as stationary
from .LinearAlgebra import stationaryCovariance as stationaryCovariance

__all__ = []

@_definition
def unlessRounding(value: _t.Any, terms: _t.Any, isExact: _t.Any = ...) -> _t.Any:
    """def unlessRounding(value, terms, isExact ≔ 0)

    A sum, or 0 if it is so much smaller than its terms as to be only their rounding. Times a vague variance, that would
    pass for information. Rounding is given more room if the 0 `isExact`, and must not be missed. One pass.
    >>> unlessRounding(0.1 + 0.2 − 0.3, 0.3)
    0
    """

@_definition
def loadingsThrough(loadings: _npt.ArrayLike, map: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def loadingsThrough(loadings: [s, v], map: [v, u])

    The matrix product of loadings, s×v, with a linear map, v×u. What cancels is exactly 0. O(s·v·u).
    >>> loadingsThrough([[0.1, 0.3]], [[3, 1], [−1, 0]])
    [[0, 0.1]]
    """

@_t.type_check_only
class FactorThroughResult(_Result):
    loadings: _t.Any
    weights: _t.Any

@_definition
def factorThrough(factor: _t.Any, map: _npt.ArrayLike, isExact: _t.Any = ...) -> FactorThroughResult:
    """def factorThrough(factor, map: [v, u], isExact ≔ 0)

    The factor of mapᵀ·P·map, from that of P. What cancels is exactly 0; if it `isExact`, so is what nearly cancels.
    O(s·v·u).
    >>> factorThrough({ loadings ≔ [[1, 2]], weights ≔ [5] }, [[1], [1]]).loadings
    [[3]]
    """

@_definition
def factorCovariance(factor: _t.Any) -> _t.Any:
    """def factorCovariance(factor)

    The v×v covariance that a factor stands for, or one for each step if it has a leading time axis. A diffuse variable
    has the covariance ±∞ with those that it is correlated with, and 0 with the rest. O(s·v²).
    >>> factorCovariance({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 3] })
    [[1, 2], [2, 7]]
    """

@_definition
def isGraded(weights: _t.Any) -> _t.Any:
    """def isGraded(weights)

    Whether some weights are diffuse, or so much larger than others that their rounding could outweigh those. O(s).
    >>> isGraded([1e16, 1, 0])
    1
    """

@_t.type_check_only
class TriangularFactorResult(_Result):
    loadings: _t.Any
    weights: _t.Any

@_definition
def triangularFactor(loadings: _npt.ArrayLike, weights: _npt.ArrayLike, sources: _t.Any = ..., graded: _t.Any = ..., isExact: _t.Any = ...) -> TriangularFactorResult:
    """def triangularFactor(loadings: [s, v], weights: [s], sources ≔ columns(loadings), graded ≔ isGraded(weights), isExact ≔ 0)

    The same covariance from new sources, of which source j is what is new in variable j, given those before it. So
    weights[j] is that conditional variance, and loadings[j] holds each variable's slope on it. Only the first `sources`
    variables get one. If it `isExact`, a variable that the others determine is sure to get the weight 0. O(s·v²).
    >>> triangularFactor([[1, 1], [0, 1], [1, 0]], [1, 1, 1]).weights
    [2, 1.5]
    """

@_definition
def isSameFactor(a: _t.Any, b: _t.Any) -> _t.Any:
    """def isSameFactor(a, b)

    Whether two triangular factors are the same to rounding. A slope may also differ by too little to move its variable,
    since one near 0 never settles digit for digit. O(v²).
    >>> isSameFactor(covarianceFactor([[0.1 + 0.2]]), covarianceFactor([[0.3]]))
    1
    """

@_t.type_check_only
class RecentredResult(_Result):
    centre: _t.Any
    moved: _t.Any

@_definition
def recentred(factor: _t.Any, mean: _npt.ArrayLike) -> RecentredResult:
    """def recentred(factor, mean: [v])

    Splits a mean into centre + Σ moved[i]·loadings[i], giving each source of a triangular factor what is within 2²⁰ of
    its standard deviation. A diffuse source takes its part once it has grown by as much. O(v²).
    >>> recentred({ loadings ≔ [[1, 2], [0, 1]], weights ≔ [1, 0] }, [3, 10]).centre
    [0, 4]
    """

@_definition
def finitePart(c: _t.Any) -> _t.Any:
    """def finitePart(c)

    A covariance, or each in a stack, with 0 in the row and column of each variable whose variance is ∞. One pass.
    >>> finitePart([[∞, 1], [1, 3]])
    [[0, 0], [0, 3]]
    """

@_definition
def checkCovariance(c: _t.Any) -> _t.Any:
    """def checkCovariance(c)

    A v×v matrix, or each in a T×v×v stack, is finite, symmetric and positive semidefinite. O(v³) for each.
    >>> checkCovariance([[4, 2], [2, 1]])
    1
    """

@_definition
def checkDiffuse(c: _npt.ArrayLike) -> float:
    """def checkDiffuse(c: [v, v])

    The same, but ∞ on the diagonal marks a diffuse variable. The rest of its row and column does not count, and may be
    NaN, as in ∞ times the identity. O(v³).
    >>> checkDiffuse([[∞, 0], [0, 3]])
    1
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

@_t.type_check_only
class DiffuseFactorResult(_Result):
    loadings: _npt.NDArray[_np.float64]
    weights: _npt.NDArray[_np.float64]

@_definition
def diffuseFactor(c: _npt.ArrayLike) -> DiffuseFactorResult:
    """def diffuseFactor(c: [v, v])

    A triangular factor of a v×v covariance in which ∞ on the diagonal marks a diffuse variable. O(v³).
    >>> diffuseFactor([[∞, 0], [0, 3]]).weights
    [-1, 3]
    """
