# Written from Prelude.RelativeRisks by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The sums from which Cox's model is built, safe from overflow and cancellation. Prelude.Cox has the model.

Row j has the risk rⱼ = wⱼ·exp(ηⱼ), and Y[e, j] is its part in the risk set of event e: 1 if it is at risk then, and
else 0. But under Efron's rule, the m events of one moment leave by degrees: for the k-th of them, k = 0 … m − 1,
each of the m has the part 1 − k/m.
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

@_definition
def eventSets(study: _t.Any, moments: _t.Any, breslow: _t.SupportsFloat) -> _t.Any:
    """def eventSets(study, moments, breslow: [])

    Y, for overRiskSet and overFollowUp. An event's row of it is (1 − k/m)·(the set before its moment) + k/m·(the set
    after), so that no sum is taken as a difference. The sets are numbered in order, and serve as the rows' clock.
    Gives the `rows` of the events, in the order of eventMoments, and as `weight` the mean weight of each one's ties.
    O(n log n).
    >>> let study ≔ followUp([1, 1, 2], [1, 1, 0]) in eventSets(study, eventMoments(study), 0).fraction
    [0, 0.5]
    """

@_definition
def relativeRisks(sets: _t.Any, w: _npt.ArrayLike, η: _npt.ArrayLike) -> _t.Any:
    """def relativeRisks(sets, w: [n], η: [n])

    The risks w·exp(η), for overRiskSet and overFollowUp. Event e measures them in units of exp(logUnit[e]). O(n log n).
    >>> let study ≔ followUp([1, 2], [1, 0])
    ... in relativeRisks(eventSets(study, eventMoments(study), 0), [1, 1], [0, 1000]).logUnit
    [1024]
    """

@_definition
def overRiskSet(sets: _t.Any, risks: _t.Any, v: _t.Any) -> _t.Any:
    """def overRiskSet(sets, risks, v)

    Σⱼ Y[e, j]·rⱼ·vⱼ for each event e, in its unit. v has an entry, or a row, for each row of the study. O(n log n).
    >>> let study ≔ followUp([1, 1, 2], [1, 1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
    ... in overRiskSet(Y, relativeRisks(Y, [1, 1, 1], [0, 0, 0]), [1, 1, 1])
    [3, 2]
    """

@_definition
def overFollowUp(sets: _t.Any, risks: _t.Any, v: _t.Any) -> _t.Any:
    """def overFollowUp(sets, risks, v)

    rⱼ·Σₑ Y[e, j]·vₑ for each row j. v has an entry, or a row, for each event, over that event's unit. O(n log n).
    >>> let study ≔ followUp([1, 1, 2], [1, 1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
    ... in overFollowUp(Y, relativeRisks(Y, [1, 1, 1], [0, 0, 0]), [1, 1])
    [1.5, 1.5, 2]
    """

@_definition
def riskSetMeans(sets: _t.Any, risks: _t.Any, x: _npt.ArrayLike) -> _t.Any:
    """def riskSetMeans(sets, risks, x: [n, p])

    x̄ₑ, the mean of x in the risk set of each event e, weighted by Y·r. Tied events share their work: x̄ₑ is
    uₑ·a + vₑ·b, where a and b are the means of the sets before and after its moment, and u + v = 1.
    Gives {ofSets, u, v}. O(n·p·log n).
    >>> let study ≔ followUp([1, 2], [1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
    ... in riskSetMeans(Y, relativeRisks(Y, [1, 1], [0, 0]), [[2], [4]]).ofSets
    [[3]]
    """

@_definition
def meansAtEvents(sets: _t.Any, means: _t.Any) -> _t.Any:
    """def meansAtEvents(sets, means)

    The riskSetMeans as a matrix, with the row x̄ₑ for each event. O(events·p).
    >>> meansAtEvents({ before ≔ [0], after ≔ [1] }, { ofSets ≔ [[2], [4]], u ≔ [0.5], v ≔ [0.5] })
    [[3]]
    """

@_definition
def sumsOfMeans(sets: _t.Any, means: _t.Any, c: _t.Any) -> _t.Any:
    """def sumsOfMeans(sets, means, c)

    Σₑ cₑ·x̄ₑ over the events of each moment, from the riskSetMeans. O(events + sets·p).
    >>> let study ≔ followUp([1, 2], [1, 1]), Y ≔ eventSets(study, eventMoments(study), 0)
    ... in sumsOfMeans(Y, riskSetMeans(Y, relativeRisks(Y, [1, 1], [0, 0]), [[2], [4]]), [10, 1])
    [[30], [4]]
    """

@_definition
def squaresOfMeans(sets: _t.Any, means: _t.Any, c: _t.Any) -> _t.Any:
    """def squaresOfMeans(sets, means, c)

    Σₑ cₑ·x̄ₑx̄ₑᵀ, from the riskSetMeans, by x̄x̄ᵀ = u·aaᵀ + v·bbᵀ − uv·(a − b)(a − b)ᵀ. O(events + sets·p²).
    >>> let study ≔ followUp([1, 2], [1, 0]), Y ≔ eventSets(study, eventMoments(study), 0)
    ... in squaresOfMeans(Y, riskSetMeans(Y, relativeRisks(Y, [1, 1], [0, 0]), [[2], [4]]), [1])
    [[9]]
    """
