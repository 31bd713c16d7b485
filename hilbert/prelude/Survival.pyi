# Written from Prelude.Survival by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Survival analysis: curves, the log-rank test, competing risks, concordance and Cox regression.

Throughout, t holds n times, and d is 1 for an event and 0 for a censoring. The options mean the same everywhere:
  entry    row j is at risk on (entryⱼ, tⱼ]; without it, from the start, time 0 included
  strata   a numeric label for each row; only rows with the same label are compared
  weights  a row of weight 3 stands for three subjects, and one of weight 0 for none
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .Checks import checkFinite as checkFinite
from .Checks import checkWeights as checkWeights
from .Checks import checkDistribution as checkDistribution
from .Checks import checkEvents as checkEvents
from .Distributions import normalTail as normalTail
from .Distributions import chiSquareTail as chiSquareTail
from .Distributions import normalQuantile as normalQuantile
from .Distributions import checkMeasurements as checkMeasurements
from .Distributions import checkCounts as checkCounts
from .Distributions import checkSymbols as checkSymbols
from .Distributions import normalLogEm as normalLogEm
from .Distributions import poissonLogEm as poissonLogEm
from .Distributions import categoricalLogEm as categoricalLogEm
from .Distributions import seenCovariance as seenCovariance
from .Distributions import multiNormalLogEm as multiNormalLogEm
from .Times import startsOfRuns as startsOfRuns
from .Times import roundingError as roundingError
from .Times import timeline as timeline
from .Times import withTies as withTies
from .Times import timesOf as timesOf
from .RiskSets import laidOver as laidOver
from .RiskSets import distinctValues as distinctValues
from .RiskSets import codesIn as codesIn
from .RiskSets import followUp as followUp
from .RiskSets import sameStratum as sameStratum
from .RiskSets import hasEntered as hasEntered
from .RiskSets import riskSets as riskSets
from .RiskSets import eventMoments as eventMoments
from .RiskSets import criticalValue as criticalValue
from .RiskSets import chiSquareTest as chiSquareTest
from .Cox import coxOfStudy as coxOfStudy
from .Cox import coxCurves as coxCurves

__all__ = ['kaplanMeier', 'survivalAt', 'cumulativeIncidence', 'logRank', 'concordance', 'cox', 'coxSurvival']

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

@_definition
def kaplanMeier(t: _npt.ArrayLike, d: _npt.ArrayLike, entry: _t.Any = ..., weights: _t.Any = ..., level: _t.SupportsFloat = ...) -> KaplanMeierResult:
    """fn kaplanMeier(t: [n], d: [n], entry ≔ −∞, weights ≔ 1, level: [] ≔ 0.95)

    The Kaplan–Meier table: {time, atRisk, events, survival, stdErr, lower, upper, cumulativeHazard} at each distinct
    time, and the median. The standard error is Greenwood's, the band is log-log, and the cumulative hazard is
    Nelson and Aalen's. The median is the first time at which survival is ½ or less, or ∞ if there is none. O(n log n).
    >>> kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]).survival
    [0.75, 0.75, 0.375, 0.375]
    """

@_definition
def survivalAt(curve: _t.Any, times: _t.Any) -> _t.Any:
    """fn survivalAt(curve, times)

    A curve from kaplanMeier, read at one time, or at a vector or matrix of them in any order. It is 1 before the first
    time, and NaN after the last, unless it has reached 0. O((n + k) log n) for k times.
    >>> survivalAt(kaplanMeier([3, 1, 4, 2], [1, 1, 0, 0]), [0, 1, 3.5])
    [1, 0.75, 0.375]
    """

@_t.type_check_only
class CumulativeIncidenceResult(_Result):
    time: _t.Any
    incidence: _t.Any

@_definition
def cumulativeIncidence(t: _npt.ArrayLike, cause: _npt.ArrayLike, entry: _t.Any = ..., weights: _t.Any = ...) -> CumulativeIncidenceResult:
    """fn cumulativeIncidence(t: [n], cause: [n], entry ≔ −∞, weights ≔ 1)

    The Aalen–Johansen estimate under competing risks. cause is 0 for a censoring, or 1, 2, … for the kind of event.
    Gives {time, incidence}: at each distinct time, the chance of having failed from each cause, cause c in column c − 1.
    O(n log n + n·causes).
    >>> cumulativeIncidence([1, 2, 3, 4], [1, 2, 0, 1]).incidence
    [[0.25, 0], [0.25, 0.25], [0.25, 0.25], [0.75, 0.25]]
    """

@_t.type_check_only
class LogRankResult(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_definition
def logRank(t: _npt.ArrayLike, d: _npt.ArrayLike, group: _npt.ArrayLike, entry: _t.Any = ..., strata: _t.Any = ...) -> LogRankResult:
    """fn logRank(t: [n], d: [n], group: [n], entry ≔ −∞, strata ≔ 0)

    The log-rank test that all groups share one survival curve: {statistic, df, pValue}. group holds any numeric labels.
    df is one less than the number of groups, leaving out any that are never at risk beside another.
    O(n·groups·log n + n·groups²).
    >>> logRank([1, 2, 3, 4], [1, 1, 1, 1], [0, 0, 1, 1]).statistic
    2.882353
    """

@_definition
def concordance(t: _npt.ArrayLike, d: _npt.ArrayLike, risk: _npt.ArrayLike, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ...) -> _t.Any:
    """fn concordance(t: [n], d: [n], risk: [n], entry ≔ −∞, strata ≔ 0, weights ≔ 1)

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

@_definition
def cox(t: _npt.ArrayLike, d: _npt.ArrayLike, x: _t.Any, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ..., breslow: _t.SupportsFloat = ..., ridge: _t.SupportsFloat = ..., level: _t.SupportsFloat = ...) -> CoxResult:
    """fn cox(t: [n], d: [n], x, entry ≔ −∞, strata ≔ 0, weights ≔ 1, breslow: [] ≔ 0, ridge: [] ≔ 0, level: [] ≔ 0.95)

    Cox regression: the hazard of row j is a baseline times exp(xⱼ·coef). t holds the times, d is 1 for an event and 0
    for a censoring, and x is n×p, or a vector for one covariate. Columns need no centring or scaling.
      entry    row j is at risk on (entryⱼ, tⱼ]: for late entry, and for covariates that change
      strata   a numeric label for each row; each stratum has a baseline of its own
      weights  case weights; standard errors are model-based
      breslow  1 for Breslow's rule for tied events, 0 for Efron's
      ridge    subtracts ½·ridge·‖coef‖² from the log partial likelihood
      level    of the band on the hazard ratio
    Gives {coef, stdErr, hazardRatio, lower, upper, z, pValue}, each of length p; the p×p covariance; logLikelihood and
    nullLogLikelihood, without the penalty; iterations; likelihoodRatioTest, waldTest and scoreTest of coef = 0, each
    {statistic, df, pValue}; and the baseline that coxSurvival reads.
    O(n·p·log n + n·p²) an iteration, in O(n·p) memory.
    >>> cox([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 0, 0]).coef
    [1.687846]
    """

@_definition
def coxSurvival(fit: _t.Any, x: _t.Any, times: _t.Any, strata: _t.Any = ...) -> _t.Any:
    """fn coxSurvival(fit, x, times, strata ≔ 0 / 0)

    The survival curves that a fit of cox predicts: one row for each of the m rows of x, one column for each of the k
    times. A vector x is one subject, or, when the fit has one covariate, one value for each subject. A stratified fit
    needs strata: a label for each subject, or one for all. The baseline follows the fit's rule for ties.
    O(m·p + (m·k + n) log n).
    >>> coxSurvival(cox([1, 2, 3], [1, 1, 1], [1, 0, 1]), [0, 1], [0, 1])
    [[1, 0.660860], [1, 0.746102]]
    """
