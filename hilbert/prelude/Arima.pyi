# Written from Prelude.Arima by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The workings of `fitArima`. With B the lag and s the period, the model is

  φ(B)·Φ(Bˢ)·(1 − B)ᵈ·(1 − Bˢ)ᴰ·(yₜ − xₜ·β) = θ(B)·Θ(Bˢ)·εₜ

where φ(B) = 1 − φ₁B − … and θ(B) = 1 + θ₁B + …, as in R. An `arima` is the record {counts, period, δ}: the numbers
{p, q, P, Q} of coefficients, s, and the differences as a polynomial.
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
from .SeriesRegression import regressorMatrix as regressorMatrix
from .SeriesRegression import checkSeries as checkSeries
from .SeriesRegression import seriesRegression as seriesRegression
from .SeriesRegression import leastSquaresFit as leastSquaresFit
from .SeriesRegression import concentratedLikelihood as concentratedLikelihood
from .SeriesRegression import inUserUnits as inUserUnits
from .SeriesRegression import withCoefficients as withCoefficients
from .Stencils import highestPeak as highestPeak

__all__ = []

@_t.type_check_only
class ArimaPartsResult(_Result):
    ar: _t.Any
    ma: _t.Any
    seasonalAr: _t.Any
    seasonalMa: _t.Any

@_definition
def arimaParts(counts: _t.Any, coefficients: _t.Any) -> ArimaPartsResult:
    """def arimaParts(counts, coefficients)

    The coefficients, from one vector that holds them in turn: {ar, ma, seasonalAr, seasonalMa}. Free.
    >>> arimaParts({ p ≔ 1, q ≔ 0, P ≔ 0, Q ≔ 2 }, [7, 8, 9]).seasonalMa
    [8, 9]
    """

@_t.type_check_only
class ArimaEstimatesResult_regressors(_Result):
    coef: _t.Any
    stdErr: _t.Any
    offset: _t.Any
    offsetStdErr: _t.Any

@_t.type_check_only
class ArimaEstimatesResult_system(_Result):
    F: _t.Any
    H: _t.Any
    Q: _t.Any
    R: _t.Any
    x: _t.Any
    P: _t.Any

@_t.type_check_only
class ArimaEstimatesResult(_Result):
    coefficients: _t.Any
    stdErr: _t.Any
    regressors: ArimaEstimatesResult_regressors
    variance: _t.Any
    logLikelihood: _t.Any
    residuals: _t.Any
    converged: _t.Any
    system: ArimaEstimatesResult_system

@_definition
def arimaEstimates(arima: _t.Any, degree: _t.Any, y: _npt.ArrayLike, x: _npt.ArrayLike) -> ArimaEstimatesResult:
    """def arimaEstimates(arima, degree, y: [T], x: [T, p])

    Fits the model to y, with the regressors x, and with a constant if δ's `degree` is 0: {coefficients, stdErr,
    regressors, variance, logLikelihood, residuals, converged, system}. `system` is what forecasts go on from. β's
    covariance is that of least squares, plus what comes of its moving with the other coefficients.
    >>> arimaEstimates({ counts ≔ { p ≔ 0, q ≔ 0, P ≔ 0, Q ≔ 0 }, period ≔ 1, δ ≔ [1, 0] }, 0, [1, 5], zeros(2, 0)).variance
    4
    """
