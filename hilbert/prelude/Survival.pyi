# Written from Prelude.Survival by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Survival analysis: curves, the log-rank test, concordance, Cox and parametric regression, and competing risks.

Throughout, t holds n times, and d is 1 for an event and 0 for a censoring. Times that differ only by rounding are
one time. The options mean the same everywhere:
  entry    row j is at risk on (entryⱼ, tⱼ]; without it, from the start, time 0 included
  strata   a label for each row; only rows with the same label are compared
  weights  a row of weight 3 stands for three subjects, and one of weight 0 for none. If any weight is fractional
           they are sampling weights, and errors are robust
  cluster  a label for each row; rows with the same label may be correlated, and errors are robust
  robust   1 or 0, to overrule that choice of errors
  level    of the confidence bands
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
from .Times import startsOfRuns as startsOfRuns
from .Times import distinctValues as distinctValues
from .Times import codesIn as codesIn
from .Times import sortedTimeline as sortedTimeline
from .Times import timeline as timeline
from .Times import timesOf as timesOf
from .Times import roundingError as roundingError
from .Times import withTies as withTies
from .RiskSets import followUp as followUp
from .RiskSets import hasEntries as hasEntries
from .RiskSets import hasStrata as hasStrata
from .RiskSets import laidOver as laidOver
from .RiskSets import sameStratum as sameStratum
from .RiskSets import hasEntered as hasEntered
from .RiskSets import riskSets as riskSets
from .RiskSets import eventMoments as eventMoments
from .RiskSets import lastMoment as lastMoment
from .RiskSets import harrellC as harrellC

__all__ = ['kaplanMeier', 'survivalAt', 'bandAt', 'restrictedMean', 'logRank', 'concordance', 'cox', 'coxResiduals', 'effectsOverTime', 'proportionalHazards', 'coxSurvival', 'coxPrediction', 'weibullRegression', 'logNormalRegression', 'logLogisticRegression', 'parametricPrediction', 'parametricQuantile', 'cumulativeIncidence', 'incidenceAt', 'grayTest', 'fineGray', 'fineGrayPrediction']

@_t.type_check_only
class KaplanMeierResult(_Result):
    time: _t.Any
    atRisk: _t.Any
    events: _t.Any
    survival: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    cumulativeHazard: _t.Any
    median: _t.Any
    medianLower: _t.Any
    medianUpper: _t.Any
    censored: _t.Any

@_definition
def kaplanMeier(t: _npt.ArrayLike, d: _npt.ArrayLike, entry: _t.Any = ..., weights: _t.Any = ..., level: _t.SupportsFloat = ..., group: _t.Any = ..., robust: _t.SupportsFloat = ...) -> KaplanMeierResult:
    """fn kaplanMeier(t: [n], d: [n], entry?, weights?, level: [] ≔ 0.95, group?: labels, robust?: [])

    The Kaplan–Meier table: {time, atRisk, events, survival, stdErr, lower, upper, cumulativeHazard, censored} at each
    distinct time. The standard error is Greenwood's, the band is log-log, and the cumulative hazard is Nelson and
    Aalen's. median, medianLower and medianUpper are the first times at which survival, lower and upper are ½ or less,
    or ∞. With `group`, the groups' tables follow one another, the column `group` tells them apart, and the medians have
    an entry for each of the `groups`. O(n log n).
    >>> kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]).survival
    [0.75, 0.75, 0.375, 0.375]
    """

@_definition
def survivalAt(curve: _t.Any, times: _t.Any) -> _t.Any:
    """fn survivalAt(curve, times)

    A curve from kaplanMeier, read at one time, or at a vector or matrix of them in any order; with groups, a row for
    each. It is 1 before the first time, and NaN after the last, unless it has reached 0. O((n + k) log n) for k
    readings.
    >>> survivalAt(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), [0, 1, 3.5])
    [1, 0.75, 0.375]
    """

@_t.type_check_only
class BandAtResult(_Result):
    survival: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    atRisk: _t.Any
    times: _t.Any

@_definition
def bandAt(curve: _t.Any, times: _t.Any) -> BandAtResult:
    """fn bandAt(curve, times)

    {survival, stdErr, lower, upper, atRisk}, read as survivalAt reads. atRisk is that of the curve's first row at or
    after each time, and 0 past its end. O((n + k) log n).
    >>> bandAt(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), [0, 2.5]).atRisk
    [4, 2]
    """

@_t.type_check_only
class RestrictedMeanResult(_Result):
    mean: _t.Any
    stdErr: _t.Any

@_definition
def restrictedMean(curve: _t.Any, horizon: _t.SupportsFloat) -> RestrictedMeanResult:
    """fn restrictedMean(curve, horizon: [])

    The mean of min(T, horizon), which is the area under a curve from kaplanMeier: {mean, stdErr}, with an entry for each
    group if it has groups. It is NaN if the horizon is past the curve's last time, unless the curve has reached 0.
    O(n log n).
    >>> restrictedMean(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), 4).mean
    2.875
    """

@_t.type_check_only
class LogRankResult(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_definition
def logRank(t: _npt.ArrayLike, d: _npt.ArrayLike, group: _npt.ArrayLike, entry: _t.Any = ..., strata: _t.Any = ...) -> LogRankResult:
    """fn logRank(t: [n], d: [n], group: labels [n], entry?, strata?: labels)

    The log-rank test that all groups share one survival curve: {statistic, df, pValue}. group holds any labels.
    df is one less than the number of groups, leaving out any that are never at risk beside another.
    O(n·groups·log n + n·groups²).
    >>> logRank([1, 2, 3, 4], [1, 1, 1, 1], [0, 0, 1, 1]).statistic
    2.882353
    """

@_definition
def concordance(t: _npt.ArrayLike, d: _npt.ArrayLike, risk: _npt.ArrayLike, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ...) -> _t.Any:
    """fn concordance(t: [n], d: [n], risk: [n], entry?, strata?: labels, weights?)

    Harrell's C: of the pairs in which one subject is seen to fail before the other, the share in which that one has the
    higher risk. Equal risks count ½, two events at one time are no pair, and a censoring outlasts an event at its time.
    For a fit of cox, the risk is x·coef. O(n log n).
    >>> concordance([1, 2, 3, 4], [1, 1, 1, 0], [9, 5, 7, 1])
    0.833333
    """

@_t.type_check_only
class CoxResult_likelihoodRatioTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class CoxResult_waldTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class CoxResult_scoreTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class CoxResult_baseline(_Result):
    time: _t.Any
    stratum: _t.Any
    strata: _t.Any
    logHazard: _t.Any

@_t.type_check_only
class CoxResult_workings(_Result):
    breslow: _t.Any
    ridge: _t.Any
    logVariance: _t.Any
    mean: _t.Any
    jackknife: _t.Any
    lastTime: _t.Any
    areCounts: _t.Any

@_t.type_check_only
class CoxResult(_Result):
    coef: _t.Any
    stdErr: _t.Any
    hazardRatio: _t.Any
    lower: _t.Any
    upper: _t.Any
    z: _t.Any
    pValue: _t.Any
    covariance: _t.Any
    logLikelihood: _t.Any
    nullLogLikelihood: _t.Any
    iterations: _t.Any
    likelihoodRatioTest: CoxResult_likelihoodRatioTest
    waldTest: CoxResult_waldTest
    scoreTest: CoxResult_scoreTest
    baseline: CoxResult_baseline
    subjects: _t.Any
    events: _t.Any
    concordance: _t.Any
    robust: _t.Any
    workings: CoxResult_workings
    aic: _t.Any
    cause: _t.Any
    level: _t.Any

@_definition
def cox(t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., breslow: _t.SupportsFloat = ..., ridge: _t.SupportsFloat = ..., level: _t.SupportsFloat = ..., cluster: _npt.ArrayLike = ..., robust: _t.SupportsFloat = ...) -> CoxResult:
    """fn cox(t: [n], d: [n], x: covariates, entry?, strata?: labels, weights?, breslow: [] ≔ 0, ridge: [] ≔ 0, level: [] ≔ 0.95, cluster?: labels [n], robust?: [])

    Cox regression: the hazard of row j is a baseline times exp(xⱼ·coef). t holds the times, d is 1 for an event and 0
    for a censoring, and x is n×p, or a vector for one covariate. Columns need no centring or scaling.
      entry    row j is at risk on (entryⱼ, tⱼ]: for late entry, and for covariates that change
      strata   a label for each row; each stratum has a baseline of its own
      weights  counts of repeats, or, if any is fractional, sampling weights
      breslow  1 for Breslow's rule for tied events, 0 for Efron's
      ridge    subtracts ½·ridge·‖coef‖² from the log partial likelihood
      level    of the band on the hazard ratio
      cluster  a label for each row; rows with the same label may be correlated
      robust   1 for sandwich errors, 0 for model-based ones; by default 1 if there is a cluster or a fractional weight
    Gives {coef, stdErr, hazardRatio, lower, upper, z, pValue}, each of length p; the p×p covariance; logLikelihood and
    nullLogLikelihood, without the penalty; iterations; likelihoodRatioTest, waldTest and scoreTest of coef = 0, each
    {statistic, df, pValue}; the numbers of subjects (rows) and events; the concordance; whether it is robust; the
    baseline and workings that predictions read; and aic. O(n·p·log n + n·p²) an iteration, in O(n·p) memory.
    >>> cox([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 0, 0]).coef
    [1.687846]
    """

@_t.type_check_only
class CoxResidualsResult(_Result):
    martingale: _t.Any
    deviance: _t.Any
    score: _t.Any
    schoenfeld: _t.Any
    times: _t.Any

@_definition
def coxResiduals(fit: _t.Any, t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., scaled: _t.SupportsFloat = ..., censored: _t.Any = ..., censoringGroup: _t.Any = ...) -> CoxResidualsResult:
    """fn coxResiduals(fit, t: [n], d: labels [n], x: covariates, entry?, strata?: labels, weights?, scaled: [] ≔ 0, censored?: labels, censoringGroup?: labels)

    The residuals of a fit of cox, given the data that it was fitted to: {martingale, deviance}, one for each row; score,
    n×p; and schoenfeld, with a row for each event, in order of its `times`. They are not multiplied by the weights. With
    `scaled` 1, the Schoenfeld residuals are Grambsch and Therneau's, whose mean at a time is near the coefficient at
    that time. For a fit of fineGray, d holds the causes. O(n·p·log n).
    >>> coxResiduals(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).schoenfeld
    [[0.414214], [-0.414214], [0]]
    """

@_t.type_check_only
class EffectsOverTimeResult(_Result):
    residual: _t.Any
    effect: _t.Any
    lower: _t.Any
    upper: _t.Any
    coef: _t.Any
    times: _t.Any

@_definition
def effectsOverTime(fit: _t.Any, t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., level: _t.SupportsFloat = ..., censored: _t.Any = ..., censoringGroup: _t.Any = ...) -> EffectsOverTimeResult:
    """fn effectsOverTime(fit, t: [n], d: labels [n], x: covariates, entry?, strata?: labels, weights?, level: [] ≔ 0.95, censored?: labels, censoringGroup?: labels)

    How the effects in a fit of cox or fineGray change with time, given the data that it was fitted to. For each event,
    in order of its `times`, and each column: the scaled Schoenfeld `residual`, and a smooth `effect` through them, in a
    band from `lower` to `upper`. Under proportional hazards it stays near the fit's `coef`. O(n·p·log n).
    >>> effectsOverTime(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).residual
    [[2.214087], [-2.907234], [-0.346574]]
    """

@_t.type_check_only
class ProportionalHazardsResult_overall(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class ProportionalHazardsResult(_Result):
    statistic: _t.Any
    pValue: _t.Any
    overall: ProportionalHazardsResult_overall

@_definition
def proportionalHazards(fit: _t.Any, t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., cluster: _npt.ArrayLike = ..., censored: _t.Any = ..., censoringGroup: _t.Any = ...) -> ProportionalHazardsResult:
    """fn proportionalHazards(fit, t: [n], d: labels [n], x: covariates, entry?, strata?: labels, weights?, cluster?: labels [n], censored?: labels, censoringGroup?: labels)

    Tests whether the effects in a fit of cox or fineGray change with time, given the data that it was fitted to. Gives
    {statistic, pValue} for each column, and the `overall` test {statistic, df, pValue}. Time is on the Kaplan–Meier
    scale. The test is robust for fineGray, or if it is given a `cluster`, or the `weights` of a robust fit.
    O(n·p·log n + n·p²).
    >>> proportionalHazards(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [1, 2, 3], [1, 1, 1], [1, 0, 1]).statistic
    [1.414214]
    """

@_definition
def coxSurvival(fit: _t.Any, x: _t.Any, times: _t.Any, strata: _t.Any = ...) -> _t.Any:
    """fn coxSurvival(fit, x: covariates, times, strata?: labels)

    The survival curves that a fit of cox predicts: one row for each of the m rows of x, one column for each of the k
    times. A vector x is one subject, or, when the fit has one covariate, one value for each subject. A stratified fit
    needs strata: a label for each subject, or one for all. The baseline follows the fit's rule for ties. Past the last
    time that the fit saw in the stratum, a curve is NaN, unless it has reached 0. O(m·p + (m·k + n) log n).
    >>> coxSurvival(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0, 1], [0, 1])
    [[1, 0.660860], [1, 0.746102]]
    """

@_t.type_check_only
class CoxPredictionResult(_Result):
    survival: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    times: _t.Any

@_definition
def coxPrediction(fit: _t.Any, x: _t.Any, times: _t.Any, strata: _t.Any = ..., level: _t.SupportsFloat = ...) -> CoxPredictionResult:
    """fn coxPrediction(fit, x: covariates, times, strata?: labels, level: [] ≔ 0.95)

    coxSurvival's curves, with their standard errors and log-log bands: {survival, stdErr, lower, upper}, each m×k.
    For a fit that has no `workings`, the last three are NaN. O(m·k·p² + (m·k + n)·p·log n).
    >>> coxPrediction(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0], [1]).stdErr
    [[0.357655]]
    """

@_t.type_check_only
class WeibullRegressionResult_likelihoodRatioTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class WeibullRegressionResult_waldTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class WeibullRegressionResult(_Result):
    coef: _t.Any
    stdErr: _t.Any
    timeRatio: _t.Any
    lower: _t.Any
    upper: _t.Any
    z: _t.Any
    pValue: _t.Any
    covariance: _t.Any
    intercept: _t.Any
    interceptStdErr: _t.Any
    scale: _t.Any
    scaleStdErr: _t.Any
    logLikelihood: _t.Any
    nullLogLikelihood: _t.Any
    aic: _t.Any
    iterations: _t.Any
    likelihoodRatioTest: WeibullRegressionResult_likelihoodRatioTest
    waldTest: WeibullRegressionResult_waldTest
    subjects: _t.Any
    events: _t.Any
    robust: _t.Any
    family: _t.Any
    fullCovariance: _t.Any
    level: _t.Any

@_definition
def weibullRegression(t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., level: _t.SupportsFloat = ..., cluster: _t.Any = ..., robust: _t.SupportsFloat = ..., entry: _t.Any = ...) -> WeibullRegressionResult:
    """fn weibullRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels, robust?: [], entry?)

    Weibull regression: ln T = intercept + x·coef + scale·Z, where Z has the survival function exp(−exp z). So a positive
    coefficient lengthens life, the Weibull shape is 1 / scale, and a hazard ratio is exp(−coef / scale). x may be left
    out. Each of the `strata` has a scale of its own. A row is known to have lasted until its `entry`.
    Gives {coef, stdErr, timeRatio, lower, upper, z, pValue}, each of length p, where timeRatio is exp(coef), and the
    band is on that; the p×p covariance; intercept and scale, with interceptStdErr and scaleStdErr; logLikelihood,
    nullLogLikelihood and aic; likelihoodRatioTest and waldTest of coef = 0; subjects, events, iterations and robust; the
    number of its `family`; and the fullCovariance of the intercept, coef and each ln scale, in that order.
    O(n log n), and O(n·p²) an iteration.
    >>> weibullRegression([1, 2, 4, 8], [1, 1, 1, 1], [0, 0, 1, 1]).timeRatio
    [4]
    """

@_t.type_check_only
class LogNormalRegressionResult_likelihoodRatioTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class LogNormalRegressionResult_waldTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class LogNormalRegressionResult(_Result):
    coef: _t.Any
    stdErr: _t.Any
    timeRatio: _t.Any
    lower: _t.Any
    upper: _t.Any
    z: _t.Any
    pValue: _t.Any
    covariance: _t.Any
    intercept: _t.Any
    interceptStdErr: _t.Any
    scale: _t.Any
    scaleStdErr: _t.Any
    logLikelihood: _t.Any
    nullLogLikelihood: _t.Any
    aic: _t.Any
    iterations: _t.Any
    likelihoodRatioTest: LogNormalRegressionResult_likelihoodRatioTest
    waldTest: LogNormalRegressionResult_waldTest
    subjects: _t.Any
    events: _t.Any
    robust: _t.Any
    family: _t.Any
    fullCovariance: _t.Any
    level: _t.Any

@_definition
def logNormalRegression(t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., level: _t.SupportsFloat = ..., cluster: _t.Any = ..., robust: _t.SupportsFloat = ..., entry: _t.Any = ...) -> LogNormalRegressionResult:
    """fn logNormalRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels, robust?: [], entry?)

    As weibullRegression, with a standard normal Z: the times are log-normal. O(n log n), and O(n·p²) an iteration.
    >>> logNormalRegression(exp([1, 3]), [1, 1]).scale
    1
    """

@_t.type_check_only
class LogLogisticRegressionResult_likelihoodRatioTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class LogLogisticRegressionResult_waldTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class LogLogisticRegressionResult(_Result):
    coef: _t.Any
    stdErr: _t.Any
    timeRatio: _t.Any
    lower: _t.Any
    upper: _t.Any
    z: _t.Any
    pValue: _t.Any
    covariance: _t.Any
    intercept: _t.Any
    interceptStdErr: _t.Any
    scale: _t.Any
    scaleStdErr: _t.Any
    logLikelihood: _t.Any
    nullLogLikelihood: _t.Any
    aic: _t.Any
    iterations: _t.Any
    likelihoodRatioTest: LogLogisticRegressionResult_likelihoodRatioTest
    waldTest: LogLogisticRegressionResult_waldTest
    subjects: _t.Any
    events: _t.Any
    robust: _t.Any
    family: _t.Any
    fullCovariance: _t.Any
    level: _t.Any

@_definition
def logLogisticRegression(t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., level: _t.SupportsFloat = ..., cluster: _t.Any = ..., robust: _t.SupportsFloat = ..., entry: _t.Any = ...) -> LogLogisticRegressionResult:
    """fn logLogisticRegression(t: [n], d: [n], x?: covariates, strata?: labels, weights?, level: [] ≔ 0.95, cluster?: labels, robust?: [], entry?)

    As weibullRegression, with a standard logistic Z: the times are log-logistic. O(n log n), and O(n·p²) an iteration.
    >>> logLogisticRegression(exp([1, 3]), [1, 1]).intercept
    2
    """

@_t.type_check_only
class ParametricPredictionResult(_Result):
    survival: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    times: _t.Any

@_definition
def parametricPrediction(fit: _t.Any, x: _t.Any = ..., times: _t.Any = ..., strata: _t.Any = ..., level: _t.SupportsFloat = ..., regression: _t.Any = ...) -> ParametricPredictionResult:
    """fn parametricPrediction(fit, x?: covariates, times, strata?: labels, level: [] ≔ 0.95, regression?)

    The survival curves that a parametric fit predicts: {survival, stdErr, lower, upper}, each m×k, for the m rows of x
    and the k times. x and strata are as for coxSurvival; a fit without covariates needs no x. The errors are the delta
    method's. A fit that has no `family` needs the `regression` that made it, and its errors are NaN. O(m·(p² + k)).
    >>> parametricPrediction(weibullRegression([1, 2, 4, 8], [1, 1, 1, 1], [0, 0, 1, 1]), [0, 1], [2]).survival
    [[0.159844], [0.985004]]
    """

@_t.type_check_only
class ParametricQuantileResult(_Result):
    time: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    p: _t.Any

@_definition
def parametricQuantile(fit: _t.Any, x: _t.Any = ..., p: _t.Any = ..., strata: _t.Any = ..., level: _t.SupportsFloat = ..., regression: _t.Any = ...) -> ParametricQuantileResult:
    """fn parametricQuantile(fit, x?: covariates, p, strata?: labels, level: [] ≔ 0.95, regression?)

    The times by which the shares p have failed, under a parametric fit: {time, stdErr, lower, upper}, each m×k, for the
    m rows of x and the k shares. p = 0.5 gives the medians. The rest is as for parametricPrediction. O(m·(p² + k)).
    >>> parametricQuantile(logNormalRegression([1, 2, 4, 8], [1, 1, 1, 1], [0, 0, 1, 1]), [0, 1], [0.5]).time
    [[1.414214], [5.656854]]
    """

@_t.type_check_only
class CumulativeIncidenceResult(_Result):
    time: _t.Any
    incidence: _t.Any
    causes: _t.Any

@_definition
def cumulativeIncidence(t: _npt.ArrayLike, cause: _npt.ArrayLike, entry: _t.Any = ..., weights: _t.Any = ..., group: _t.Any = ..., censored: _t.Any = ...) -> CumulativeIncidenceResult:
    """fn cumulativeIncidence(t: [n], cause: labels [n], entry?, weights?, group?: labels, censored?: labels)

    The Aalen–Johansen estimate under competing risks: {time, incidence}, the chance of having failed from each of the
    `causes` by each distinct time. With `group`, the groups' tables follow one another as in kaplanMeier, with the
    fields group, groups and atRisk. O(n log n + n·causes).
    >>> cumulativeIncidence([1, 2, 3, 4], [1, 2, 0, 1]).incidence
    [[0.25, 0], [0.25, 0.25], [0.25, 0.25], [0.75, 0.25]]
    """

@_t.type_check_only
class IncidenceAtResult(_Result):
    incidence: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    groups: _t.Any
    times: _t.Any
    causes: _t.Any

@_definition
def incidenceAt(t: _npt.ArrayLike, cause: _npt.ArrayLike, times: _t.Any, entry: _t.Any = ..., weights: _t.Any = ..., level: _t.SupportsFloat = ..., group: _t.Any = ..., robust: _t.SupportsFloat = ..., censored: _t.Any = ...) -> IncidenceAtResult:
    """fn incidenceAt(t: [n], cause: labels [n], times, entry?, weights?, level: [] ≔ 0.95, group?: labels, robust?: [], censored?: labels)

    The cumulative incidence at the given times, with its standard error and log-log band: {incidence, stdErr, lower,
    upper}, each times × causes; with `group`, for each of the `groups`. Past the last time it is NaN, unless all have
    failed. O(causes·(n + k) log n).
    >>> incidenceAt([1, 2, 3, 4], [1, 2, 0, 1], [2]).stdErr
    [[0.216506, 0.216506]]
    """

@_t.type_check_only
class GrayTestResult(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any
    causes: _t.Any

@_definition
def grayTest(t: _npt.ArrayLike, cause: _npt.ArrayLike, group: _npt.ArrayLike, strata: _t.Any = ..., rho: _t.SupportsFloat = ..., censored: _t.Any = ...) -> GrayTestResult:
    """fn grayTest(t: [n], cause: labels [n], group: labels [n], strata?: labels, rho: [] ≔ 0, censored?: labels)

    Gray's test that all groups share one cumulative incidence: {statistic, df, pValue}, with an entry for each of the
    `causes`. A cause that cannot be compared has df 0 and a pValue of NaN. A `rho` above 0 gives early times more
    weight. O(causes·(n·groups·log n + n·groups³)).
    >>> grayTest([1, 2, 3, 4], [1, 2, 1, 0], [0, 1, 0, 1]).statistic
    [2.492846, 0.8]
    """

@_t.type_check_only
class FineGrayResult_likelihoodRatioTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class FineGrayResult_waldTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class FineGrayResult_scoreTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class FineGrayResult_baseline(_Result):
    time: _t.Any
    stratum: _t.Any
    strata: _t.Any
    logHazard: _t.Any

@_t.type_check_only
class FineGrayResult_workings_jackknife(_Result):
    variance: _t.Any
    covariance: _t.Any

@_t.type_check_only
class FineGrayResult_workings(_Result):
    breslow: _t.Any
    ridge: _t.Any
    logVariance: _t.Any
    mean: _t.Any
    jackknife: FineGrayResult_workings_jackknife
    lastTime: _t.Any
    areCounts: _t.Any

@_t.type_check_only
class FineGrayResult(_Result):
    coef: _t.Any
    stdErr: _t.Any
    hazardRatio: _t.Any
    lower: _t.Any
    upper: _t.Any
    z: _t.Any
    pValue: _t.Any
    covariance: _t.Any
    logLikelihood: _t.Any
    nullLogLikelihood: _t.Any
    iterations: _t.Any
    likelihoodRatioTest: FineGrayResult_likelihoodRatioTest
    waldTest: FineGrayResult_waldTest
    scoreTest: FineGrayResult_scoreTest
    baseline: FineGrayResult_baseline
    subjects: _t.Any
    events: _t.Any
    concordance: _t.Any
    robust: _t.Any
    workings: FineGrayResult_workings
    aic: _t.Any
    cause: _t.Any
    level: _t.Any

@_definition
def fineGray(t: _npt.ArrayLike, cause: _npt.ArrayLike, x: _t.Any, of: _t.Any = ..., censored: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., censoringGroup: _t.Any = ..., level: _t.SupportsFloat = ..., cluster: _npt.ArrayLike = ..., robust: _t.SupportsFloat = ...) -> FineGrayResult:
    """fn fineGray(t: [n], cause: labels [n], x: covariates, of: labels [] ≔ 1, censored?: labels, strata?: labels, weights?, censoringGroup?: labels, level: [] ≔ 0.95, cluster?: labels [n], robust?: [])

    Fine and Gray's regression: the incidence of the cause `of` is 1 − exp(−Λ(t)·exp(x·coef)), for a baseline Λ. So a
    hazardRatio above 1, which is that of the subdistribution, means a higher incidence. Ties follow Breslow's rule.
      strata          each has a baseline, and a curve of censoring, of its own
      censoringGroup  a label for each row, if the censoring differs between groups
      robust          1 if the weights are sampling weights, 0 if they count repeats
    Gives the fields of cox, and the `cause`. The errors are always robust, and allow for the estimate of the censoring.
    O(n·p·log n + n·p²) an iteration.
    >>> fineGray([1, 2, 3, 4, 5, 6], [1, 2, 1, 0, 1, 2], [1, 0, 0, 1, 1, 0]).coef
    [1.007]
    """

@_t.type_check_only
class FineGrayPredictionResult(_Result):
    incidence: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    times: _t.Any

@_definition
def fineGrayPrediction(fit: _t.Any, x: _t.Any, times: _t.Any, strata: _t.Any = ..., level: _t.SupportsFloat = ...) -> FineGrayPredictionResult:
    """fn fineGrayPrediction(fit, x: covariates, times, strata?: labels, level: [] ≔ 0.95)

    The cumulative incidence that a fit of fineGray predicts: {incidence, stdErr, lower, upper}, each m×k, for the m rows
    of x and the k times. x and strata are as for coxSurvival, and the band is log-log in 1 − incidence. Past the last
    time that the fit saw, it is NaN. O(m·k·p² + (m·k + n)·p·log n).
    >>> fineGrayPrediction(fineGray([1, 2, 3, 4, 5, 6], [1, 2, 1, 0, 1, 2], [1, 0, 0, 1, 1, 0]), [0], [3]).incidence
    [[0.187132]]
    """
