# Written from Prelude.FactoredKalman by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""How Prelude.Kalman computes its values: in factors, so that no covariance is ever subtracted from another.

A step sets its variables side by side, as the columns of one factor: the m measurements zₜ, the k states xₜ and, for
the smoother, the k sources of xₜ₋₁'s factor. Making that factor triangular is the whole of the Kalman update:

  sources     their variances                their loadings
  first m     S, one sensor after another    the gains K
  next k      P, given zₜ                    the new factor; on the old sources, the smoother's gains J
  the rest    what zₜ and xₜ leave unknown of the old sources

The state's mean is a `centre`, plus the loadings times the sources' own means, their `drift`. A mean that has grown
with its variance is kept in the drift, and leaves with its source instead of being cancelled.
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
from .Checks import checkFinite as checkFinite
from .Checks import checkWeights as checkWeights
from .Checks import checkDistribution as checkDistribution
from .Checks import checkEvents as checkEvents
from .StateSpace import matrixAt as matrixAt
from .StateSpace import modelAt as modelAt
from .StateSpace import stateSpace as stateSpace
from .StateSpace import checkMeasured as checkMeasured
from .StateSpace import measurementTable as measurementTable

__all__ = []

@_t.type_check_only
class FactoredFilterResult_state(_Result):
    means: _t.Any
    covariances: _t.Any

@_t.type_check_only
class FactoredFilterResult_forecast(_Result):
    means: _t.Any
    covariances: _t.Any
    standardised: _t.Any

@_t.type_check_only
class FactoredFilterResult(_Result):
    state: FactoredFilterResult_state
    forecast: FactoredFilterResult_forecast
    logLikelihood: _t.Any

@_definition
def factoredFilter(zs: _t.Any, model: _t.Any, P0: _t.Any) -> FactoredFilterResult:
    """def factoredFilter(zs, model, P0)

    The filter, for a model from `stateSpace`: {state, forecast, logLikelihood}. The first two hold `means` and
    `covariances`: of the state after each measurement, and of the measurement beforehand. The forecast also has the
    `standardised` errors. O((k + m)³) a step, and O((k + m)²) once the gains have settled.
    >>> factoredFilter([[4]], stateSpace(1, [[1]], [[1]], [[0]], [[1]], [0]), [[1]]).state.means
    [[2]]
    """

@_t.type_check_only
class FactoredSmootherResult_state(_Result):
    means: _t.Any
    covariances: _t.Any

@_t.type_check_only
class FactoredSmootherResult_forecast(_Result):
    means: _t.Any
    covariances: _t.Any
    standardised: _t.Any

@_t.type_check_only
class FactoredSmootherResult(_Result):
    state: FactoredSmootherResult_state
    forecast: FactoredSmootherResult_forecast
    logLikelihood: _t.Any

@_definition
def factoredSmoother(zs: _npt.ArrayLike, model: _t.Any, P0: _npt.ArrayLike) -> FactoredSmootherResult:
    """def factoredSmoother(zs: [T, m], model, P0: [k, k])

    What `factoredFilter` gives, but with the state given all the measurements. Two to three times its work, and
    O(T·(k² + m)) memory.
    >>> factoredSmoother([[4], [5]], stateSpace(2, [[1]], [[1]], [[0]], [[1]], [0]), [[1]]).state.means
    [[3], [3]]
    """

@_definition
def checkHeld(F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, P: _t.Any) -> _t.Any:
    """def checkHeld(F, H, Q, R, P)

    A matrix holds each variance to 2⁻⁵² of itself. This refuses a P in which a state is a combination of the others to
    nearly that, if a sensor sees the state with less noise: what was known of the combination has been rounded away.
    O((k + m)³).
    >>> checkHeld([[1]], [[1]], [[1]], [[1]], [[1e16]])
    1
    """
