# Written from Prelude.Inference by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Bands, tests and robust errors, for the survival models.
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

__all__ = []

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

@_t.type_check_only
class QuadraticTestResult(_Result):
    statistic: float
    df: float
    pValue: float

@_definition
def quadraticTest(u: _npt.ArrayLike, V: _npt.ArrayLike) -> QuadraticTestResult:
    """def quadraticTest(u: [p], V: [p, p])

    The χ² test that a normal vector u with covariance V has mean 0: uᵀV⁻¹u, or NaN if V is singular. O(p³).
    >>> quadraticTest([2, 0], [[1, 0], [0, 9]]).statistic
    4
    """

@_t.type_check_only
class LogLogBandResult(_Result):
    estimate: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any

@_definition
def logLogBand(lnP: _t.Any, σ: _t.Any, level: _t.SupportsFloat) -> LogLogBandResult:
    """def logLogBand(lnP, σ, level: [])

    A probability P as {estimate, stdErr, lower, upper}, from ln P and its standard error σ, entrywise. The band is
    symmetric in ln(−ln P), and closes where P is 0 or 1. One pass.
    >>> logLogBand(ln(0.5), 0.2, 0.95).lower
    0.295172
    """

@_definition
def needsRobustErrors(weights: _t.Any = ..., cluster: _t.Any = ..., robust: _t.SupportsFloat = ...) -> _t.Any:
    """def needsRobustErrors(weights?, cluster?, robust?: [])

    Whether errors are to be robust: as `robust` says, or else if there are clusters or a weight is fractional. O(n).
    >>> needsRobustErrors(weights ≔ [1, 2.5])
    1
    """

@_definition
def clusteredSquares(scores: _npt.ArrayLike, weight: _npt.ArrayLike, cluster: _t.Any = ...) -> _t.Any:
    """def clusteredSquares(scores: [n, p], weight: [n], cluster?)

    Σ uuᵀ over the clusters, where u is a cluster's weighted sum of the rows of `scores`. Without `cluster`, each row is
    one. For the rows' influences on an estimate, this is its robust (sandwich) covariance. O(n log n + n·p²).
    >>> clusteredSquares([[1], [2], [-3]], [1, 1, 1], [7, 7, 8])
    [[18]]
    """
