# Written from Prelude.RiskSets by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""A study, and who is at risk in it when: what the survival models share.
A matrix of comparisons is made only if it is the result. A sum over one runs as a sort and a running sum.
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

__all__ = []

@_t.type_check_only
class FollowUpResult_line(_Result):
    rows: _t.Any
    times: _t.Any
    tick: _t.Any

@_t.type_check_only
class FollowUpResult(_Result):
    entry: _t.Any
    time: _t.Any
    event: _t.Any
    stratum: _t.Any
    weight: _t.Any
    line: FollowUpResult_line

@_definition
def followUp(t: _npt.ArrayLike, d: _npt.ArrayLike, entry: _t.Any = ..., strata: _t.Any = ..., weights: _t.Any = ...) -> FollowUpResult:
    """def followUp(t: [n], d: [n], entry ≔ −∞, strata ≔ 0, weights ≔ 1)

    A study's columns, checked, as the record {entry, time, event, stratum, weight, line}. Row j is at risk on
    (entryⱼ, timeⱼ]. entry, strata and weights are each a vector, or one number for all rows; an entry of −∞ means from
    time 0 on, that instant included. Times and entries that differ by rounding are made equal, and `line` is the
    timeline of the times. O(n log n).
    >>> followUp([5, 8], [1, 0], weights ≔ 2).weight
    [2, 2]
    """

@_definition
def hasEntries(study: _t.Any) -> _t.Any:
    """def hasEntries(study)

    Whether the rows of a study have entries of their own. Settled when compiling.
    >>> hasEntries(followUp([5, 8], [1, 0], [0, 6]))
    1
    """

@_definition
def hasStrata(study: _t.Any) -> _t.Any:
    """def hasStrata(study)

    Whether the rows of a study have strata of their own. Settled when compiling.
    >>> hasStrata(followUp([5, 8], [1, 0]))
    0
    """

@_definition
def laidOver(m: _npt.ArrayLike, v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def laidOver(m: [k, n], v: [n])

    The vector v laid along every row of the matrix m: entry i, j is vⱼ. Free until it is stored.
    >>> laidOver([[0, 0], [0, 0]], [1, 2])
    [[1, 2], [1, 2]]
    """

@_definition
def sameStratum(grid: _npt.ArrayLike, down: _t.Any, across: _t.Any) -> _t.Any:
    """def sameStratum(grid: [k, n], down, across)

    A matrix like `grid` that is 1 where label i of `down` equals label j of `across`. If either is one number, there are
    no strata, and it is all ones. Free until it is stored.
    >>> sameStratum(zeros(2, 3), [7, 8], [7, 7, 8])
    [[1, 1, 0], [0, 0, 1]]
    """

@_definition
def hasEntered(study: _t.Any, moments: _t.Any) -> _t.Any:
    """def hasEntered(study, moments)

    The k×n matrix that is 1 where row j of a study is in the stratum of moment m, and entered before its time.
    `moments` is a record {time, stratum} of k times. Free until it is stored.
    >>> hasEntered(followUp([5, 8], [1, 0], [0, 6]), { time ≔ [6, 7], stratum ≔ 0 })
    [[1, 0], [1, 1]]
    """

@_definition
def riskSets(study: _t.Any, moments: _t.Any) -> _t.Any:
    """def riskSets(study, moments)

    The risk sets: the k×n matrix that is 1 where row j is in the stratum of moment m, and entryⱼ < timeₘ ≤ timeⱼ.
    Free until it is stored; a sum over it is O((n + k) log n).
    >>> riskSets(followUp([5, 8], [1, 0]), { time ≔ [5, 7], stratum ≔ 0 })
    [[1, 1], [0, 1]]
    """

@_t.type_check_only
class EventMomentsResult(_Result):
    time: _t.Any
    stratum: _t.Any
    ties: _t.Any
    rows: _t.Any
    moment: _t.Any
    place: _t.Any

@_definition
def eventMoments(study: _t.Any) -> EventMomentsResult:
    """def eventMoments(study)

    The moments at which a study has events, in order of stratum and then of time: {time, stratum, ties}, where ties
    counts the events. `rows` lists the events' rows in that order, `moment` gives the moment of each, and `place` how
    many come before it there. Rows of weight 0 are left out. O(n log n).
    >>> eventMoments(followUp([5, 2, 5, 3], [1, 1, 1, 0])).ties
    [1, 2]
    """

@_definition
def lastMoment(study: _t.Any, moments: _t.Any, times: _npt.ArrayLike) -> _t.Any:
    """def lastMoment(study, moments, times: [n])

    For each row of a study, the last of the moments in its stratum that come at or before `times`, or −1. O(n log n).
    >>> let study ≔ followUp([5, 2, 1, 3], [1, 1, 0, 0]) in lastMoment(study, eventMoments(study), study.time)
    [1, 0, -1, 0]
    """

@_definition
def harrellC(study: _t.Any, moments: _t.Any, risks: _t.Any) -> _t.Any:
    """def harrellC(study, moments, risks)

    Harrell's C, or NaN if no event has a subject who outlasts it. `risks` is the timeline of the rows' risks, and is
    quickest if sorted. O(n log n).
    >>> let study ≔ followUp([1, 2, 3], [1, 1, 0]) in harrellC(study, eventMoments(study), timeline([9, 5, 7]))
    0.666667
    """
