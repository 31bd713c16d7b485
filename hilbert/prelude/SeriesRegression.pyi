# Written from Prelude.SeriesRegression by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The workings that Prelude.TimeSeries' fits share: a series and its regressors, in units that suit the search.

Filtering is linear, so the one-step errors of y − x·β are those of y less β times those of x. Least squares on them
gives the best β for any other parameters, and the search leaves it out.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .LinearAlgebra import mul as mul
from .LinearAlgebra import transpose as transpose
from .LinearAlgebra import dot as dot
from .LinearAlgebra import outer as outer
from .LinearAlgebra import trace as trace
from .LinearAlgebra import identity as identity
from .LinearAlgebra import diagonal as diagonal
from .LinearAlgebra import inverse as inverse
from .LinearAlgebra import logDet as logDet
from .LinearAlgebra import eigenSymmetric as eigenSymmetric
from .LinearAlgebra import svd as svd
from .Companion import lagMatrix as lagMatrix
from .Companion import lagPolynomial as lagPolynomial
from .Companion import differencing as differencing
from .Companion import advanced as advanced
from .Companion import diffuseSteps as diffuseSteps
from .Companion import whitened as whitened
from .Factors import unlessRounding as unlessRounding
from .Factors import loadingsThrough as loadingsThrough
from .Factors import factorThrough as factorThrough
from .Factors import factorCovariance as factorCovariance
from .Factors import isGraded as isGraded
from .Factors import triangularFactor as triangularFactor
from .Factors import isSameFactor as isSameFactor
from .Factors import recentred as recentred
from .Factors import finitePart as finitePart
from .Factors import covarianceFactor as covarianceFactor
from .Factors import diffuseFactor as diffuseFactor

__all__ = []

@_definition
def regressorMatrix(steps: _t.Any, x: _t.Any = ...) -> _t.Any:
    """def regressorMatrix(steps, x?)

    A matrix with a column for each regressor: x itself, a vector as one column, or none if x is left out. Free.
    >>> regressorMatrix(2, [7, 8])
    [[7], [8]]
    """

@_definition
def checkSeries(y: _npt.ArrayLike, x: _npt.ArrayLike) -> float:
    """def checkSeries(y: [T], x: [T, p])

    y has values, each finite or NaN, and x is finite wherever y is. One pass.
    >>> checkSeries([1, 0 / 0], [[1], [0 / 0]])
    1
    """

@_t.type_check_only
class SeriesRegressionResult(_Result):
    columns: _t.Any
    basis: _t.Any
    origin: _t.Any
    unit: _t.Any
    hasMean: _t.Any

@_definition
def seriesRegression(y: _npt.ArrayLike, x: _npt.ArrayLike, hasMean: _t.Any, steps: _t.Any, model: _t.Any) -> SeriesRegressionResult:
    """def seriesRegression(y: [T], x: [T, p], hasMean, steps, model)

    Prepares a regression of y on x, and on a constant if `hasMean`, with the diffuse `steps` and under a first `model`.
    It gives {columns, basis, origin, unit, hasMean}. The columns are ([x 1 y] − origin)·basis, whose one-step errors
    under that model are uncorrelated and of size 1; `unit` is that size for y. O(T·(k + c)²).
    >>> seriesRegression([1, 3, 5], zeros(3, 0), 0, diffuseSteps([1, −1], 1, [1, 1, 1]), { polynomial ≔ [1, −1], Q ≔ [[1]], R ≔ 0, P ≔ [[0]] }).unit
    2
    """

@_t.type_check_only
class LeastSquaresFitResult(_Result):
    β: _npt.NDArray[_np.float64]
    squares: float
    products: _npt.NDArray[_np.float64]

@_definition
def leastSquaresFit(errors: _npt.ArrayLike) -> LeastSquaresFitResult:
    """def leastSquaresFit(errors: [T, c])

    Least squares of the last column of `errors` on the others: {β, squares, products}, with the residual sum of squares
    and the others' cross products. O(T·c²).
    >>> leastSquaresFit([[1, 1], [1, 3]]).squares
    2
    """

@_definition
def concentratedLikelihood(n: _t.Any, squares: _t.Any, logVariances: _t.Any) -> _t.Any:
    """def concentratedLikelihood(n, squares, logVariances)

    The log-likelihood of n errors at their best common scale, from their whitened sum of squares. Free.
    >>> concentratedLikelihood(2, 2 / (2 · π), 0)
    -1
    """

@_t.type_check_only
class InUserUnitsResult(_Result):
    coef: _t.Any
    stdErr: _t.Any
    offset: _t.Any
    offsetStdErr: _t.Any

@_definition
def inUserUnits(regression: _t.Any, β: _npt.ArrayLike, covariance: _npt.ArrayLike) -> InUserUnitsResult:
    """def inUserUnits(regression, β: [b], covariance: [b, b])

    From the coefficients of a regression's columns and their covariance, {coef, stdErr, offset, offsetStdErr} in the
    user's units, where y = offset + x·coef + the rest. O(c³).
    >>> inUserUnits({ basis ≔ [[1, 0], [0, 0.5]], origin ≔ [0, 0], unit ≔ 2, hasMean ≔ 0 }, [3], [[4]]).coef
    [6]
    """

@_t.type_check_only
class WithCoefficientsResult(_Result):
    F: _t.Any
    H: _t.Any
    Q: _t.Any
    R: _t.Any
    x: _t.Any
    P: _t.Any

@_definition
def withCoefficients(system: _t.Any, coef: _npt.ArrayLike, variance: _t.SupportsFloat) -> WithCoefficientsResult:
    """def withCoefficients(system, coef: [p], variance: [])

    A system {F, H, Q, R, x, P} of one sensor, with the regression's coefficients as further states that never change.
    H stays as it is, to be followed by a step's regressors. O((k + p)²).
    >>> withCoefficients({ F ≔ [[0.5]], H ≔ [1], Q ≔ [[2]], R ≔ 0, x ≔ [0], P ≔ [[1]] }, [7], 0).F
    [[0.5, 0], [0, 1]]
    """
