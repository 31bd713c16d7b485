# Written from Prelude.RiskSets by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Who is at risk when: the formulas that the survival models share.
A matrix of comparisons is made only if it is the result. A sum over one runs as a sort and a running sum.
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

__all__ = []

@_definition
def laidOver(m: _t.Any, v: _t.Any) -> _t.Any:
    """def laidOver(m, v)

    The vector v laid along every row of the matrix m: entry i, j is vⱼ. Free until it is stored.
    >>> laidOver([[0, 0], [0, 0]], [1, 2])
    [[1, 2], [1, 2]]
    """

@_definition
def distinctValues(v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def distinctValues(v: [n])

    The values that a vector holds, in increasing order, once each. O(n log n).
    >>> distinctValues([5, 2, 5, 3])
    [2, 3, 5]
    """

@_definition
def codesIn(levels: _npt.ArrayLike, v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def codesIn(levels: [k], v: [n])

    The position of each entry of v among the increasing `levels`; for a value between two, that of the lower, and −1 for
    one below them all. O(n log n).
    >>> codesIn([2, 3, 5], [5, 2, 4])
    [2, 0, 1]
    """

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
def followUp(t: _npt.ArrayLike, d: _npt.ArrayLike, entry: _t.Any, strata: _t.Any, weights: _t.Any) -> FollowUpResult:
    """def followUp(t: [n], d: [n], entry, strata, weights)

    A study's columns, checked, as the record {entry, time, event, stratum, weight}. Row j is at risk on (entryⱼ, timeⱼ].
    entry, strata and weights are each a vector, or one number for all rows; an entry of −∞ means from time 0 on,
    that instant included. Times and entries that differ by rounding are made equal, and `line` is the timeline of the
    times. O(n log n).
    >>> followUp([5, 8], [1, 0], −∞, 0, 2).weight
    [2, 2]
    """

@_definition
def sameStratum(grid: _t.Any, down: _t.Any, across: _t.Any) -> _t.Any:
    """def sameStratum(grid, down, across)

    A matrix like `grid` that is 1 where label i of `down` equals label j of `across`. If either is one number, there are
    no strata, and it is all ones. Free until it is stored.
    >>> sameStratum(zeros(2, 3), [7, 8], [7, 7, 8])
    [[1, 1, 0], [0, 0, 1]]
    """

@_definition
def hasEntered(study: _t.Any, moments: _t.Any) -> _t.Any:
    """def hasEntered(study, moments)

    The k×n matrix that is 1 where row j of a study is in the stratum of moment i, and entered before its time.
    `moments` is a record {time, stratum} of k times. Free until it is stored.
    >>> hasEntered(followUp([5, 8], [1, 0], [0, 6], 0, 1), { time ≔ [6, 7], stratum ≔ 0 })
    [[1, 0], [1, 1]]
    """

@_definition
def riskSets(study: _t.Any, moments: _t.Any) -> _t.Any:
    """def riskSets(study, moments)

    The risk sets: the k×n matrix that is 1 where row j is in the stratum of moment i, and entryⱼ < timeᵢ ≤ timeⱼ.
    Free until it is stored; a sum over it is O((n + k) log n).
    >>> riskSets(followUp([5, 8], [1, 0], −∞, 0, 1), { time ≔ [5, 7], stratum ≔ 0 })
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
    >>> eventMoments(followUp([5, 2, 5, 3], [1, 1, 1, 0], −∞, 0, 1)).ties
    [1, 2]
    """

@_definition
def criticalValue(level: _t.SupportsFloat) -> float:
    """def criticalValue(level: [])

    The number of standard errors on either side of a normal confidence interval. O(1).
    >>> criticalValue(0.95)
    1.959964
    """

@_t.type_check_only
class ChiSquareTestResult(_Result):
    statistic: float
    df: float
    pValue: float

@_definition
def chiSquareTest(statistic: _t.SupportsFloat, df: _t.SupportsFloat) -> ChiSquareTestResult:
    """def chiSquareTest(statistic: [], df: [])

    A χ² statistic with its degrees of freedom, as the record {statistic, df, pValue}. O(1).
    >>> chiSquareTest(3.841459, 1).pValue
    0.05
    """
