# Written from Prelude.TimeSeries by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Seasonal ARIMA and structural models of one series, fitted by exact maximum likelihood, with their forecasts.

`y` is a vector of T equally spaced values, with NaN at each gap. `x` holds regressors, T×p or a vector. The fits
need no starting values, and work in any units.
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
from .Distributions import Normal as Normal
from .Distributions import LogNormal as LogNormal
from .Distributions import StudentT as StudentT
from .Distributions import Cauchy as Cauchy
from .Distributions import Logistic as Logistic
from .Distributions import Laplace as Laplace
from .Distributions import Uniform as Uniform
from .Distributions import Exponential as Exponential
from .Distributions import Weibull as Weibull
from .Distributions import Gamma as Gamma
from .Distributions import InverseGamma as InverseGamma
from .Distributions import Beta as Beta
from .Distributions import VonMises as VonMises
from .Distributions import Poisson as Poisson
from .Distributions import Bernoulli as Bernoulli
from .Distributions import Binomial as Binomial
from .Distributions import NegativeBinomial as NegativeBinomial
from .Distributions import BetaBinomial as BetaBinomial
from .Distributions import Categorical as Categorical
from .Distributions import logBetween as logBetween
from .Distributions import Truncated as Truncated
from .Distributions import ZeroInflated as ZeroInflated
from .Distributions import Mixture as Mixture
from .Distributions import MultiNormal as MultiNormal
from .Distributions import Dirichlet as Dirichlet
from .Distributions import Lkj as Lkj
from .Distributions import normalTail as normalTail
from .Distributions import chiSquareTail as chiSquareTail
from .Distributions import normalQuantile as normalQuantile
from .Distributions import criticalValue as criticalValue
from .Distributions import chiSquareTest as chiSquareTest
from .Distributions import checkMeasurements as checkMeasurements
from .Distributions import checkCounts as checkCounts
from .Distributions import checkSymbols as checkSymbols
from .Distributions import distributionLogEm as distributionLogEm
from .Distributions import normalLogEm as normalLogEm
from .Distributions import poissonLogEm as poissonLogEm
from .Distributions import categoricalLogEm as categoricalLogEm
from .Distributions import seenCovariance as seenCovariance
from .Distributions import multiNormalLogEm as multiNormalLogEm

__all__ = ['fitArima', 'autoArima', 'fitStructural', 'forecastSeries', 'forecastEach', 'acf', 'pacf', 'correlogram', 'ljungBox', 'checkResiduals']

@_t.type_check_only
class FitArimaResult_stdErr(_Result):
    ar: _t.Any
    ma: _t.Any
    seasonalAr: _t.Any
    seasonalMa: _t.Any
    mean: _t.Any
    coef: _t.Any
    drift: _t.Any

@_t.type_check_only
class FitArimaResult_model_system(_Result):
    F: _t.Any
    H: _t.Any
    Q: _t.Any
    R: _t.Any
    x: _t.Any
    P: _t.Any

@_t.type_check_only
class FitArimaResult_model(_Result):
    system: FitArimaResult_model_system
    offset: _t.Any

@_t.type_check_only
class FitArimaResult(_Result):
    ar: _t.Any
    ma: _t.Any
    seasonalAr: _t.Any
    seasonalMa: _t.Any
    mean: _t.Any
    coef: _t.Any
    variance: _t.Any
    stdErr: FitArimaResult_stdErr
    logLikelihood: _t.Any
    aic: _t.Any
    residuals: _t.Any
    series: _t.Any
    observations: _t.Any
    converged: _t.Any
    model: FitArimaResult_model
    drift: _t.Any
    aicc: _t.Any
    bic: _t.Any
    order: _t.Any
    seasonal: _t.Any
    period: _t.Any

@_definition
def fitArima(y: _npt.ArrayLike, order: _npt.ArrayLike, seasonal: _npt.ArrayLike = ..., period: _t.SupportsFloat = ..., x: _t.Any = ..., drift: _t.SupportsFloat = ..., mean: _t.SupportsFloat = ...) -> FitArimaResult:
    """fn fitArima(y: [T], order: [3], seasonal: [3] ≔ [0, 0, 0], period: [] ≔ 0, x?: covariates, drift: [] ≔ 0, mean: [] ≔ 1)

    Fits ARIMA(p, d, q)(P, D, Q) with the given period to y − x·β, as R's arima(method = "ML") does. `order` is [p, d, q]
    and `seasonal` is [P, D, Q]. With `drift` 1, y also rises by a fixed amount each step. Without differences there is a
    mean, unless `mean` is 0. It gives the coefficients {ar, ma, seasonalAr, seasonalMa, mean, coef, drift}, the shocks'
    `variance`, the record `stdErr` with the same seven names, logLikelihood, aic, aicc, bic, residuals, and the orders.
    A mean or drift that the model lacks is 0, with NaN for its error. The log-likelihood is that of the differenced
    series. The residuals are the one-step errors, scaled to the shocks' variance, and NaN at a gap and where
    differencing uses a value up. With k the longest lag, each trial costs O(T·k), or O(T·k²) with many gaps.
    >>> fitArima([1, 3, 2, 6], [0, 1, 0]).variance
    7
    """

@_t.type_check_only
class AutoArimaResult_stdErr(_Result):
    ar: _t.Any
    ma: _t.Any
    seasonalAr: _t.Any
    seasonalMa: _t.Any
    mean: _t.Any
    coef: _t.Any
    drift: _t.Any

@_t.type_check_only
class AutoArimaResult_model_system(_Result):
    F: _t.Any
    H: _t.Any
    Q: _t.Any
    R: _t.Any
    x: _t.Any
    P: _t.Any

@_t.type_check_only
class AutoArimaResult_model(_Result):
    system: AutoArimaResult_model_system
    offset: _t.Any

@_t.type_check_only
class AutoArimaResult(_Result):
    ar: _t.Any
    ma: _t.Any
    seasonalAr: _t.Any
    seasonalMa: _t.Any
    mean: _t.Any
    coef: _t.Any
    variance: _t.Any
    stdErr: AutoArimaResult_stdErr
    logLikelihood: _t.Any
    aic: _t.Any
    residuals: _t.Any
    series: _t.Any
    observations: _t.Any
    converged: _t.Any
    model: AutoArimaResult_model
    drift: _t.Any
    aicc: _t.Any
    bic: _t.Any
    order: _t.Any
    seasonal: _t.Any
    period: _t.Any

@_definition
def autoArima(y: _npt.ArrayLike, period: _t.SupportsFloat = ..., x: _t.Any = ..., differences: _npt.ArrayLike = ...) -> AutoArimaResult:
    """fn autoArima(y: [T], period: [] ≔ 0, x?: covariates, differences?: [2])

    Chooses an ARIMA model for y, with any regressors x, and gives its fit as `fitArima` does; see `order` and
    `seasonal`. Unless the `differences` [d, D] are given, D is 1 if the season is strong, and d is what KPSS tests ask
    for. It then searches p, q ≤ 5 and P, Q ≤ 2, with and without a mean or drift, for the least AICc among the models
    whose roots all lie beyond 1.01. A `period` needs two whole periods of values. It tries about a hundred models.
    >>> autoArima([10, 21, 30, 41, 50], differences ≔ [1, 0]).drift
    10
    """

@_t.type_check_only
class FitStructuralResult_variances(_Result):
    noise: _t.Any
    level: _t.Any
    slope: _t.Any
    season: _t.Any

@_t.type_check_only
class FitStructuralResult_model_system(_Result):
    F: _t.Any
    H: _t.Any
    R: _t.Any
    Q: _t.Any
    x: _t.Any
    P: _t.Any

@_t.type_check_only
class FitStructuralResult_model(_Result):
    system: FitStructuralResult_model_system
    offset: _t.Any

@_t.type_check_only
class FitStructuralResult(_Result):
    variances: FitStructuralResult_variances
    coef: _t.Any
    stdErr: _t.Any
    level: _t.Any
    season: _t.Any
    logLikelihood: _t.Any
    aic: _t.Any
    residuals: _t.Any
    slope: _t.Any
    levelStdErr: _t.Any
    series: _t.Any
    observations: _t.Any
    converged: _t.Any
    model: FitStructuralResult_model
    regression: _t.Any
    trend: _t.Any
    trendStdErr: _t.Any
    period: _t.Any

@_definition
def fitStructural(y: _npt.ArrayLike, slope: _t.SupportsFloat = ..., period: _t.SupportsFloat = ..., x: _t.Any = ...) -> FitStructuralResult:
    """fn fitStructural(y: [T], slope: [] ≔ 0, period: [] ≔ 0, x?: covariates)

    Fits y as a wandering level plus noise, with a wandering slope if `slope` is 1, a season if `period` is 2 or more,
    and regressors. The first states and the coefficients are diffuse. It gives the record `variances` of {noise, level,
    slope, season}, any of which may be exactly 0; `coef` and its `stdErr`; the smoothed `level`, `season` and `slope` at
    each step, and `levelStdErr`; x·coef as `regression`, and with the level as `trend` and `trendStdErr`; the diffuse
    logLikelihood; aic, which counts the variances and the diffuse states; and the standardised one-step errors as
    `residuals`, NaN at a gap and while the forecast is diffuse. With k states, each trial costs O(T·k²), and the
    smoothing O(T·k³).
    >>> fitStructural([1, 3, 1, 3, 2]).level
    [2, 2, 2, 2, 2]
    """

@_t.type_check_only
class ForecastSeriesResult(_Result):
    mean: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any

@_definition
def forecastSeries(fit: _t.Any, steps: _t.SupportsFloat, x: _t.Any = ..., level: _t.SupportsFloat = ...) -> ForecastSeriesResult:
    """fn forecastSeries(fit, steps: [], x?: covariates, level: [] ≔ 0.95)

    The next `steps` values, from either fit: {mean, stdErr, lower, upper}, with a normal band at the given `level`. A
    fit with regressors needs their coming values as x. The errors take the fitted parameters as known, except for a
    structural model's `coef`. O(k³) a step.
    >>> forecastSeries(fitArima([1, 3, 1, 3], [0, 1, 0]), 4).stdErr²
    [4, 8, 12, 16]
    """

@_t.type_check_only
class ForecastEachResult(_Result):
    mean: _npt.NDArray[_np.float64]
    stdErr: _npt.NDArray[_np.float64]
    lower: _npt.NDArray[_np.float64]
    upper: _npt.NDArray[_np.float64]
    order: _npt.NDArray[_np.float64]
    seasonal: _npt.NDArray[_np.float64]
    aicc: _npt.NDArray[_np.float64]
    isFitted: _npt.NDArray[_np.float64]

@_definition
def forecastEach(series: _t.Any, steps: _t.SupportsFloat, period: _t.SupportsFloat = ..., level: _t.SupportsFloat = ...) -> ForecastEachResult:
    """fn forecastEach(series: [N, *], steps: [], period: [] ≔ 0, level: [] ≔ 0.95)

    The next `steps` values of each of N series, from the model that `autoArima` chooses for it: {mean, stdErr, lower,
    upper}, N×steps, with that model's `order` and `seasonal`, N×3, and `aicc`. A series that cannot be fitted gets a
    warning that names it, NaN in every field, and 0 in `isFitted`. The series may differ in length, and share all cores.
    >>> forecastEach([[4, 6, 5, 5], [9, 8, 8, 7]], 2).mean
    [[5, 5], [8, 8]]
    """

@_definition
def acf(y: _npt.ArrayLike, lags: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """fn acf(y: [T], lags: [])

    The autocorrelations at lags 1 … `lags`, as R's `acf` gives them: each sum of products is divided by the length of
    y. A NaN is left out, with the pairs that it is in. O(T·lags).
    >>> acf([1, −1, 1, −1], 2)
    [-0.75, 0.5]
    """

@_definition
def pacf(y: _npt.ArrayLike, lags: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """fn pacf(y: [T], lags: [])

    The partial autocorrelations at lags 1 … `lags`, as R's `pacf` gives them: the last coefficient of each
    autoregression that `acf` implies. O(T·lags).
    >>> pacf([1, −1, 1, −1], 2) · 28
    [-21, -4]
    """

@_t.type_check_only
class CorrelogramResult(_Result):
    acf: _npt.NDArray[_np.float64]
    pacf: _npt.NDArray[_np.float64]
    bound: float
    lag: _npt.NDArray[_np.float64]

@_definition
def correlogram(y: _npt.ArrayLike, lags: _t.SupportsFloat = ..., level: _t.SupportsFloat = ...) -> CorrelogramResult:
    """fn correlogram(y: [T], lags: [] ≔ min(floor(10 · ln(T) / ln(10)), T − 1), level: [] ≔ 0.95)

    `acf` and `pacf` by lag, as a table and a picture: {acf, pacf, bound}. Those of white noise lie within ±`bound` with
    the chance `level`. O(T·lags).
    >>> correlogram([1, −1, 1, −1], 2).bound
    0.979982
    """

@_t.type_check_only
class LjungBoxResult(_Result):
    statistic: float
    df: float
    pValue: float

@_definition
def ljungBox(residuals: _npt.ArrayLike, lags: _t.SupportsFloat, fitted: _t.SupportsFloat = ...) -> LjungBoxResult:
    """fn ljungBox(residuals: [T], lags: [], fitted: [] ≔ 0)

    Ljung and Box's test that the first `lags` autocorrelations are all 0: {statistic, df, pValue}. For the residuals of
    a fit, `fitted` is its number of ARMA coefficients. A NaN is left out, with the pairs that it is in. O(T·lags).
    >>> ljungBox([1, −1, 1, −1], 1).statistic
    4.5
    """

@_t.type_check_only
class CheckResidualsResult(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any
    residuals: _t.Any
    acf: _t.Any
    bound: _t.Any
    lag: _t.Any

@_definition
def checkResiduals(fit: _t.Any, lags: _t.SupportsFloat = ...) -> CheckResidualsResult:
    """fn checkResiduals(fit, lags?: [])

    The usual checks of either fit, to print or to draw: {statistic, df, pValue} of `ljungBox`, the `residuals`, and
    their `acf` with its 95% `bound`. The test allows for the ARMA coefficients, or for all but one of the variances.
    Unless it is given, `lags` is two periods or else 10, at most a fifth of the series, and leaves 3 degrees of freedom.
    O(T·lags).
    >>> checkResiduals({ residuals ≔ [1, −1, 1, −1, 1], slope ≔ 0, season ≔ 0 }, 2).acf[0]
    -0.8
    """
