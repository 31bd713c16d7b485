# Written from Prelude.Cox by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Cox's proportional hazards model, as in Therneau and Grambsch's Modeling Survival Data. Its entry points are in
Prelude.Survival.

j counts the rows, e the events, and a and b the columns of x. A moment is a time at which a stratum has events.
Row j has the weight wⱼ, the event indicator dⱼ, the predictor ηⱼ = xⱼ·β and the risk rⱼ = wⱼ·exp(ηⱼ).
Y[e, j] is 1 if it is at risk at event e, and else 0; but by Efron's rule, m tied events each have the part 1 − k/m
at the k-th of them, k = 0 … m − 1. Y.rows[e] is the row of event e, and Y.weight[e] is w̄ₑ, the mean weight of the
events at its moment.

Y, r and x̄ are records from Prelude.RelativeRisks, which takes these sums by sorting, and without overflow:
  overRiskSet(Y, r, v)[e] = Σⱼ Y[e, j]·rⱼ·vⱼ           overFollowUp(Y, r, v)[j] = rⱼ·Σₑ Y[e, j]·vₑ
  riskSetMeans(Y, r, x) is x̄ₑ = Σⱼ Y[e, j]·rⱼ·xⱼ / Σⱼ Y[e, j]·rⱼ, and meansAtEvents(Y, x̄) is its matrix
  squaresOfMeans(Y, x̄, c) = Σₑ cₑ·x̄ₑx̄ₑᵀ               sumsOfMeans(Y, x̄, c) = Σₑ cₑ·x̄ₑ within each moment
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
from .LifeTables import lifeTable as lifeTable
from .LifeTables import survivalBefore as survivalBefore
from .LifeTables import productLimit as productLimit
from .LifeTables import areaUnder as areaUnder
from .LifeTables import aalenJohansen as aalenJohansen
from .LifeTables import incidenceVariance as incidenceVariance
from .Regression import covariateMatrix as covariateMatrix
from .Regression import weightedSquares as weightedSquares
from .Regression import newtonMaximum as newtonMaximum
from .RelativeRisks import eventSets as eventSets
from .RelativeRisks import relativeRisks as relativeRisks
from .RelativeRisks import overRiskSet as overRiskSet
from .RelativeRisks import overFollowUp as overFollowUp
from .RelativeRisks import riskSetMeans as riskSetMeans
from .RelativeRisks import meansAtEvents as meansAtEvents
from .RelativeRisks import sumsOfMeans as sumsOfMeans
from .RelativeRisks import squaresOfMeans as squaresOfMeans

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
class CoxOfStudyResult_workings(_Result):
    breslow: _t.Any
    ridge: _t.Any
    logVariance: _t.Any
    mean: _t.Any
    lastTime: _t.Any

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
    subjects: _t.Any
    events: _t.Any
    concordance: _t.Any
    robust: _t.Any
    workings: CoxOfStudyResult_workings

@_definition
def coxOfStudy(study: _t.Any, x: _npt.ArrayLike, breslow: _t.SupportsFloat, ridge: _t.SupportsFloat, level: _t.SupportsFloat, cluster: _t.Any = ..., robust: _t.SupportsFloat = ...) -> CoxOfStudyResult:
    """def coxOfStudy(study, x: [n, p], breslow: [], ridge: [], level: [], cluster?, robust: [] ≔ 0)

    The fit that Survival's cox gives, for a study from followUp and finite covariates. O(n·p·log n + n·p²) an iteration.
    >>> coxOfStudy(followUp([1, 2, 3], [1, 1, 1]), [[1], [0], [1]], 0, 0, 0.95).coef
    [-0.346574]
    """

@_definition
def coxResidualsOf(fit: _t.Any, study: _t.Any, x: _npt.ArrayLike) -> _t.Any:
    """def coxResidualsOf(fit, study, x: [n, p])

    The residuals that Survival's coxResiduals gives. For a martingale residual M, the deviance residual is
    sign(M)·√(−2·(M + d·ln(d − M))). O(n·p·log n).
    >>> let study ≔ followUp([1, 2, 3], [1, 1, 1]), x ≔ [[1], [0], [1]]
    ... in coxResidualsOf(coxOfStudy(study, x, 0, 0, 0.95), study, x).martingale
    [0.707107, 0, -0.707107]
    """

@_definition
def grambschTherneau(fit: _t.Any, study: _t.Any, x: _npt.ArrayLike) -> _t.Any:
    """def grambschTherneau(fit, study, x: [n, p])

    Grambsch and Therneau's test, as Survival's proportionalHazards gives it: the score test of θ = 0, if the
    coefficients at time t are β + θ·g(t). g is 1 − the Kaplan–Meier curve of all the rows, just before t, without
    weights, and centred over the events. The score for θ is Σₑ gₑ·(wₑ·xₑ − w̄ₑ·x̄ₑ). Its variance, with β estimated, is
    Iθθ − Iβθ·Iββ⁻¹·Iβθ, where the blocks weight each event's information by g², g and 1. A ridge acts on θ as on β.
    O(n·p·log n + n·p²).
    >>> let study ≔ followUp([1, 2, 3], [1, 1, 1]), x ≔ [[1], [0], [1]]
    ... in grambschTherneau(coxOfStudy(study, x, 0, 0, 0.95), study, x).statistic
    [1.414214]
    """

@_definition
def coxCurves(baseline: _t.Any, coef: _npt.ArrayLike, x: _npt.ArrayLike, times: _npt.ArrayLike, strata: _t.Any = ..., lastTime: _t.Any = ...) -> _t.Any:
    """def coxCurves(baseline, coef: [p], x: [m, p], times: [k], strata?, lastTime?)

    The m×k curves exp(−H) that Survival's coxSurvival gives, from a fit's baseline and coefficients, and the last time
    that it saw in each stratum. O(m·p + (m·k + n) log n).
    >>> coxCurves({ time ≔ [1], stratum ≔ [0], strata ≔ [0], logHazard ≔ [0] }, [1], [[0]], [0, 1], 0)
    [[1, 0.367879]]
    """

@_t.type_check_only
class CoxBandsResult(_Result):
    survival: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any

@_definition
def coxBands(fit: _t.Any, x: _npt.ArrayLike, times: _npt.ArrayLike, level: _t.SupportsFloat, strata: _t.Any = ...) -> CoxBandsResult:
    """def coxBands(fit, x: [m, p], times: [k], level: [], strata?)

    The curves and bands that Survival's coxPrediction gives. The variance of ln H is Tsiatis's:
      Σ var(dΛ) / (Σ dΛ)² + (x − x̄)ᵀ·V·(x − x̄), where x̄ is the mean of x under the steps dΛ so far.
    O(m·k·p² + (m·k + n)·p·log n).
    >>> coxBands(coxOfStudy(followUp([1, 2, 3], [1, 1, 1]), [[1], [0], [1]], 0, 0, 0.95), [[0]], [1], 0.95).stdErr
    [[0.357655]]
    """
