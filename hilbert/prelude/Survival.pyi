# Written from Prelude.Survival by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Survival analysis: curves, the log-rank test, competing risks, concordance and, from Prelude.Cox, regression.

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
from .Cox import cox as cox
from .Cox import coxSurvival as coxSurvival

__all__ = ['kaplanMeier', 'survivalAt', 'cumulativeIncidence', 'logRank', 'concordance']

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
    time, and keeps its last value after the last. O((n + k) log n) for k times.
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
