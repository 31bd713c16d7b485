# Written from Prelude.Kalman by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The Kalman filter and smoother, for k states x and m sensors z:

  xₜ = F·xₜ₋₁ + noise of covariance Q        zₜ = H·xₜ + noise of covariance R

`zs` is T×m, or a vector for one sensor, with NaN for each measurement that is missing. `F` and `Q` are k×k, `H` is
m×k and `R` is m×m; each may have a leading time axis, whose entry t serves step t. `x0` and `P0` are the mean and
covariance of the state before the first step. Q, R and P0 may be singular. For a state of which nothing is known,
put ∞ on the diagonal of P0: a diffuse start.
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
from .Optimize import maximize as maximize
from .Optimize import Simplex as Simplex
from .Optimize import Ordered as Ordered
from .Optimize import Covariance as Covariance
from .Optimize import Correlation as Correlation
from .Optimize import Stationary as Stationary
from .Optimize import maximumLikelihood as maximumLikelihood
from .Optimize import derived as derived
from .Optimize import likelihoodRatio as likelihoodRatio

__all__ = ['kalmanFilter', 'kalmanSmooth', 'kalmanDraw', 'kalmanInnovations', 'kalmanStep', 'kalmanForecast', 'fitLocalLevel']

@_t.type_check_only
class KalmanFilterResult(_Result):
    means: _t.Any
    covariances: _t.Any
    logLikelihood: _t.Any

@_definition
def kalmanFilter(zs: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _npt.ArrayLike, P0: _npt.ArrayLike) -> KalmanFilterResult:
    """fn kalmanFilter(zs, F, H, Q, R, x0: [k], P0: [k, k])

    The state at each step, given the measurements up to it: {means, covariances, logLikelihood}, T×k, T×k×k and a
    scalar. O((k + m)³) a step, and O((k + m)²) once the covariance of a constant model has settled.
    >>> kalmanFilter([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
    [[1], [1.5], [3]]
    """

@_t.type_check_only
class KalmanSmoothResult(_Result):
    means: _t.Any
    covariances: _t.Any
    logLikelihood: _t.Any

@_definition
def kalmanSmooth(zs: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _npt.ArrayLike, P0: _npt.ArrayLike) -> KalmanSmoothResult:
    """fn kalmanSmooth(zs, F, H, Q, R, x0: [k], P0: [k, k])

    The state at each step, given all the measurements: {means, covariances, logLikelihood}, T×k, T×k×k and a scalar.
    Up to three times the filter's work, and O(T·(k² + m)) memory.
    >>> kalmanSmooth([1, 2, 6], [[1]], [[1]], [[0]], [[1]], [0], [[∞]]).means
    [[3], [3], [3]]
    """

@_definition
def kalmanDraw(zs: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _npt.ArrayLike, P0: _npt.ArrayLike, seed: _t.SupportsFloat = ...) -> _t.Any:
    """fn kalmanDraw(zs, F, H, Q, R, x0: [k], P0: [k, k], seed: [] ≔ 0)

    One draw of all the states, T×k, from their joint distribution given all the measurements. A `seed` always gives the
    same draw. A diffuse state must be determined by the measurements. It costs what the smoother does.
    >>> kalmanDraw([1, 2], [[1]], [[1]], [[1]], [[0]], [0], [[∞]], seed ≔ 7)
    [[1], [2]]
    """

@_t.type_check_only
class KalmanInnovationsResult(_Result):
    errors: _t.Any
    covariances: _t.Any
    standardised: _t.Any

@_definition
def kalmanInnovations(zs: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _npt.ArrayLike, P0: _npt.ArrayLike) -> KalmanInnovationsResult:
    """fn kalmanInnovations(zs, F, H, Q, R, x0: [k], P0: [k, k])

    Each measurement less its forecast from the earlier steps: {errors, covariances, standardised}, T×m, T×m×m and T×m.
    The standardised errors are independent, each sensor's given those before it. They are NaN at a gap, and while the
    forecast is still diffuse. It costs what the filter does.
    >>> kalmanInnovations([1, 3], [[1]], [[1]], [[2]], [[1]], [0], [[∞]]).standardised[1]
    [1]
    """

@_t.type_check_only
class KalmanDiagnosticsResult_state(_Result):
    means: _t.Any
    covariances: _t.Any

@_t.type_check_only
class KalmanDiagnosticsResult(_Result):
    state: KalmanDiagnosticsResult_state
    standardised: _t.Any
    logLikelihood: _t.Any

@_definition
def kalmanDiagnostics(zs: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _npt.ArrayLike, P0: _npt.ArrayLike) -> KalmanDiagnosticsResult:
    """def kalmanDiagnostics(zs, F, H, Q, R, x0: [k], P0: [k, k])

    What `kalmanSmooth` and `kalmanInnovations` give for checking a model, in one pass: {state, standardised,
    logLikelihood}, where `state` has the smoothed {means, covariances}. It costs what the smoother does.
    >>> kalmanDiagnostics([1, 3], [[1]], [[1]], [[2]], [[1]], [0], [[∞]]).standardised[1]
    [1]
    """

@_t.type_check_only
class KalmanStepResult(_Result):
    mean: _t.Any
    covariance: _t.Any
    logLikelihood: _t.Any

@_definition
def kalmanStep(z: _t.Any, F: _npt.ArrayLike, H: _npt.ArrayLike, Q: _npt.ArrayLike, R: _npt.ArrayLike, x: _npt.ArrayLike, P: _npt.ArrayLike) -> KalmanStepResult:
    """fn kalmanStep(z, F: [k, k], H: [m, k], Q: [k, k], R: [m, m], x: [k], P: [k, k])

    One step of the filter, for streams: from the state's mean x and covariance P, predict, then see z, a vector of m
    or a scalar. It gives {mean, covariance, logLikelihood}, the last for this step alone. O((k + m)³).
    >>> kalmanStep(2, [[1]], [[1]], [[0]], [[1]], [0], [[1]]).mean
    [1]
    """

@_t.type_check_only
class KalmanForecastResult(_Result):
    means: _t.Any
    covariances: _t.Any

@_definition
def kalmanForecast(steps: _t.SupportsFloat, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x: _npt.ArrayLike, P: _npt.ArrayLike) -> KalmanForecastResult:
    """fn kalmanForecast(steps: [], F, H, Q, R, x: [k], P: [k, k])

    The coming measurements, from the state's present mean x and covariance P: {means, covariances}, steps×m and
    steps×m×m. The covariances include R. A time axis runs over the coming steps. O((k + m)³) a step.
    >>> kalmanForecast(2, [[1]], [[1]], [[1]], [[1]], [3], [[1]]).covariances
    [[[3]], [[4]]]
    """

@_t.type_check_only
class FitLocalLevelResult(_Result):
    q: float
    r: float
    logLikelihood: float
    level: _npt.NDArray[_np.float64]
    variance: _npt.NDArray[_np.float64]

@_definition
def fitLocalLevel(zs: _npt.ArrayLike) -> FitLocalLevelResult:
    """fn fitLocalLevel(zs: [T])

    Fits a random walk with steps of variance q, measured with noise of variance r, to a vector by maximum likelihood.
    The start is diffuse, so the score is that of the other measurements given the first. NaN is missing. It gives {q, r,
    logLikelihood, level, variance}, the last two the smoothed level and its variance at each step. Either of q and r may
    be exactly 0. O(T).
    >>> fitLocalLevel([1, 3, 1, 3, 2]).level
    [2, 2, 2, 2, 2]
    """
