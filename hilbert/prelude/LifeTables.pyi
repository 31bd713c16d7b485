# Written from Prelude.LifeTables by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The life table, and the curves that are estimated from it: Kaplan and Meier's, and Aalen and Johansen's.
A table has a cell for each distinct time in each group, in order of group and then of time. A study's strata are
its groups. The entry points are in Prelude.Survival.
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

__all__ = []

@_t.type_check_only
class LifeTableResult_spans(_Result):
    entry: _t.Any
    time: _t.Any
    stratum: _t.Any

@_t.type_check_only
class LifeTableResult(_Result):
    time: _t.Any
    events: _t.Any
    censored: _t.Any
    survivors: _t.Any
    atRisk: _t.Any
    hazard: _t.Any
    logSurvival: _t.Any
    group: _t.Any
    groups: _t.Any
    rows: _t.Any
    spans: LifeTableResult_spans
    d: _t.Any
    w: _t.Any

@_definition
def lifeTable(study: _t.Any) -> LifeTableResult:
    """def lifeTable(study)

    A study's life table. For each cell: its time, the weight that fails there, is censored there, is at risk, and is at
    risk and does not fail; the hazard; and ln of the product limit S = Π (1 − hazard). With strata, `group` numbers the
    cells by the labels in `groups`. O(n log n).
    >>> lifeTable(followUp([3, 1, 4, 2], [1, 1, 0, 0])).hazard
    [0.25, 0, 0.5, 0]
    """

@_definition
def survivalBefore(table: _t.Any) -> _t.Any:
    """def survivalBefore(table)

    The product limit just before each cell of a life table. O(n).
    >>> survivalBefore(lifeTable(followUp([3, 1, 4, 2], [1, 1, 0, 0])))
    [1, 0.75, 0.75, 0.375]
    """

@_t.type_check_only
class ProductLimitResult(_Result):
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
def productLimit(table: _t.Any, level: _t.SupportsFloat, robust: _t.SupportsFloat = ...) -> ProductLimitResult:
    """def productLimit(table, level: [], robust?: [])

    The curve that Survival's kaplanMeier gives, from a life table. The variance of ln S is Greenwood's
    Σ hazard / survivors, or, if `robust` is given and holds, Σ (wⱼuⱼ)². O(n log n).
    >>> productLimit(lifeTable(followUp([3, 1, 4, 2], [1, 1, 0, 0])), 0.95).median
    3
    """

@_t.type_check_only
class AreaUnderResult(_Result):
    mean: _t.Any
    variance: _t.Any

@_definition
def areaUnder(cells: _t.Any, groups: _t.SupportsFloat, τ: _t.SupportsFloat, sample: _t.Any = ...) -> AreaUnderResult:
    """def areaUnder(cells, groups: [], τ: [], sample?)

    The area under a curve up to the horizon τ, as {mean, variance} for each group. `cells` is the curve in order, with
    its groups numbered from 0. With R the area from a cell on to τ, the variance is Σ R²·hazard / survivors; or, from a
    robust curve's `sample`, Σ (wⱼuⱼ)². O(n log n).
    >>> areaUnder({ time ≔ [1, 3], group ≔ [0, 0], survival ≔ [0.5, 0], atRisk ≔ [2, 1], events ≔ [1, 1] }, 1, 2).mean
    [1.5]
    """

@_definition
def aalenJohansen(table: _t.Any, cause: _t.Any, causes: _t.SupportsFloat) -> _t.Any:
    """def aalenJohansen(table, cause, causes: [])

    For each cell and each cause 1 … causes, the incidence F = Σ S(before)·(the hazard of that cause). `cause` has an
    entry for each row of the study. O(n log n + n·causes).
    >>> aalenJohansen(lifeTable(followUp([1, 2], [1, 1])), [2, 1], 2)
    [[0, 0.5], [0.5, 0.5]]
    """

@_definition
def incidenceVariance(table: _t.Any, isCause: _t.Any, F: _t.Any, robust: _t.SupportsFloat) -> _t.Any:
    """def incidenceVariance(table, isCause, F, robust: [])

    The variance of the incidence F of one cause in each cell, by the infinitesimal jackknife. A row acts through that
    cause's hazard, and through the curve S before each later step: its influence is a − F·b. O(n log n).
    >>> incidenceVariance(lifeTable(followUp([1, 2], [1, 1])), [0, 1], [0, 0.5], 0)
    [0, 0.125]
    """
