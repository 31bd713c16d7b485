# Written from Prelude.Structural by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The workings of `fitStructural`: Harvey's basic structural model, with a season of period s.

  yₜ      = levelₜ + seasonₜ + xₜ·β + noise
  levelₜ  = levelₜ₋₁ + slopeₜ₋₁ + a step          slopeₜ = slopeₜ₋₁ + a step
  seasonₜ = −seasonₜ₋₁ − … − seasonₜ₋ₛ₊₁ + a step

The `variances` are a vector of four: those of the noise, and of the steps of the level, slope and season. `slope` is
1 or 0, and a model without a season has s = 1.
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
class StructuralSystemResult(_Result):
    F: _t.Any
    H: _t.Any
    R: _t.Any
    Q: _t.Any
    x: _t.Any
    P: _t.Any

@_definition
def structuralSystem(slope: _t.Any, s: _t.Any, variances: _npt.ArrayLike) -> StructuralSystemResult:
    """def structuralSystem(slope, s, variances: [4])

    The model as Prelude.Kalman takes it, {F, H, Q, R, x, P}, with H as a vector and a diffuse start. The states are
    the level, the slope if there is one, and the latest s − 1 seasons. O(k²).
    >>> structuralSystem(0, 3, [1, 1, 0, 1]).F
    [[1, 0, 0], [0, -1, -1], [0, 1, 0]]
    """

@_t.type_check_only
class StructuralVariancesResult(_Result):
    variances: _t.Any
    converged: _t.Any

@_definition
def structuralVariances(slope: _t.Any, s: _t.Any, y: _npt.ArrayLike, x: _npt.ArrayLike) -> StructuralVariancesResult:
    """def structuralVariances(slope, s, y: [T], x: [T, p])

    The variances of greatest diffuse likelihood, as {variances, converged}, for y and its T×p regressors. The search is
    over standard deviations, so that 0 is an ordinary peak. It starts from equal ones, from mostly noise, and
    from mostly the level's steps. O(T·k²) a trial.
    >>> structuralVariances(0, 1, [0, 1, 2, 3], zeros(4, 0)).variances
    [0, 1, 0, 0]
    """
