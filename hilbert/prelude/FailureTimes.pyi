# Written from Prelude.FailureTimes by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Accelerated failure time models: ln T = intercept + x·coef + σ·Z, for a Z of known distribution.
With z = (ln t − intercept − x·coef) / σ, a row adds to the log-likelihood
  ln S(z) + d·(ln λ(z) − ln σ − ln t),
where S and λ are Z's survival and hazard functions. The entry points are in Prelude.Survival.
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
from .Regression import covariateMatrix as covariateMatrix
from .Regression import weightedSquares as weightedSquares
from .Regression import newtonMaximum as newtonMaximum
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
from .Times import distinctValues as distinctValues
from .Times import codesIn as codesIn
from .Times import sortedTimeline as sortedTimeline
from .Times import timeline as timeline
from .Times import timesOf as timesOf
from .Times import roundingError as roundingError
from .Times import withTies as withTies
from .Inference import criticalValue as criticalValue
from .Inference import chiSquareTest as chiSquareTest
from .Inference import quadraticTest as quadraticTest
from .Inference import logLogBand as logLogBand
from .Inference import needsRobustErrors as needsRobustErrors
from .Inference import clusteredSquares as clusteredSquares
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

__all__ = []

@_t.type_check_only
class ExtremeValueErrorsResult(_Result):
    logSurvival: _t.Any
    logHazard: _t.Any
    slope: _t.Any
    curvature: _t.Any

@_definition
def extremeValueErrors(z: _t.Any) -> ExtremeValueErrorsResult:
    """def extremeValueErrors(z)

    The smallest extreme value, for Weibull times: S = exp(−exp z).
    >>> extremeValueErrors(0).logSurvival
    -1
    """

@_t.type_check_only
class LogisticErrorsResult(_Result):
    logSurvival: _t.Any
    logHazard: _t.Any
    slope: _t.Any
    curvature: _t.Any

@_definition
def logisticErrors(z: _t.Any) -> LogisticErrorsResult:
    """def logisticErrors(z)

    The logistic, for log-logistic times: S = 1 / (1 + exp z), and λ = 1 − S.
    >>> logisticErrors(0).slope
    0.5
    """

@_t.type_check_only
class NormalErrorsResult(_Result):
    logSurvival: _t.Any
    logHazard: _t.Any
    slope: _t.Any
    curvature: _t.Any

@_definition
def normalErrors(z: _t.Any) -> NormalErrorsResult:
    """def normalErrors(z)

    The standard normal, for log-normal times: λ = φ / S.
    >>> normalErrors(0).slope
    0.797885
    """

@_t.type_check_only
class FailureTimeFitResult_likelihoodRatioTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class FailureTimeFitResult_waldTest(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_t.type_check_only
class FailureTimeFitResult(_Result):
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
    likelihoodRatioTest: FailureTimeFitResult_likelihoodRatioTest
    waldTest: FailureTimeFitResult_waldTest
    subjects: _t.Any
    events: _t.Any
    robust: _t.Any

@_definition
def failureTimeFit(errors: _t.Any, study: _t.Any, x: _npt.ArrayLike, level: _t.SupportsFloat, cluster: _t.Any = ..., robust: _t.SupportsFloat = ...) -> FailureTimeFitResult:
    """def failureTimeFit(errors, study, x: [n, p], level: [], cluster?, robust: [] ≔ 0)

    The fit that Survival's weibullRegression and its like give, for one of the distributions above, a study from
    followUp with positive times, and finite covariates. O(n·p²) an iteration.
    >>> failureTimeFit(normalErrors, followUp(exp([1, 3]), [1, 1]), zeros(2, 0), 0.95).intercept
    2
    """
