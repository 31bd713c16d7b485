# Written from Prelude.Cox by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The workings of Cox's proportional hazards model. Its entry points are in Prelude.Survival.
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

__all__ = []

@_t.type_check_only
class CoxOfStudyResult_likelihoodRatioTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class CoxOfStudyResult_waldTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class CoxOfStudyResult_scoreTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class CoxOfStudyResult_baseline(_Result):
    time: _t.Any
    stratum: _t.Any
    strata: _t.Any
    logHazard: _t.Any

@_t.type_check_only
class CoxOfStudyResult(_Result):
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
    likelihoodRatioTest: CoxOfStudyResult_likelihoodRatioTest
    waldTest: CoxOfStudyResult_waldTest
    scoreTest: CoxOfStudyResult_scoreTest
    baseline: CoxOfStudyResult_baseline

@_definition
def coxOfStudy(study: _t.Any, x: _npt.ArrayLike, breslow: _t.SupportsFloat, ridge: _t.SupportsFloat, level: _t.SupportsFloat) -> CoxOfStudyResult:
    """def coxOfStudy(study, x: [n, p], breslow: [], ridge: [], level: [])

    The fit that Survival's cox gives, for a study from followUp and finite covariates. O(n·p·log n + n·p²) an iteration.
    >>> coxOfStudy(followUp([1, 2, 3], [1, 1, 1], −∞, 0, 1), [[1], [0], [1]], 0, 0, 0.95).coef
    [-0.346574]
    """

@_definition
def coxCurves(baseline: _t.Any, coef: _npt.ArrayLike, x: _npt.ArrayLike, times: _npt.ArrayLike, strata: _t.Any) -> _t.Any:
    """def coxCurves(baseline, coef: [p], x: [m, p], times: [k], strata)

    The m×k curves that Survival's coxSurvival gives, from a fit's baseline and coefficients. O(m·p + (m·k + n) log n).
    >>> coxCurves({ time ≔ [1], stratum ≔ [0], strata ≔ [0], logHazard ≔ [0] }, [1], [[0]], [0, 1], 0)
    [[1, 0.367879]]
    """
