# Written from Prelude.Cox by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Cox's proportional hazards model. Prelude.Survival opens this module.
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
from .RiskSets import laidOver as laidOver
from .RiskSets import startsOfRuns as startsOfRuns
from .RiskSets import distinctValues as distinctValues
from .RiskSets import codesIn as codesIn
from .RiskSets import followUp as followUp
from .RiskSets import sameStratum as sameStratum
from .RiskSets import hasEntered as hasEntered
from .RiskSets import riskSets as riskSets
from .RiskSets import eventMoments as eventMoments
from .RiskSets import criticalValue as criticalValue
from .RiskSets import chiSquareTest as chiSquareTest

__all__ = ['cox', 'coxSurvival']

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
