# Written from Prelude.LocalLevel by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The workings of `fitLocalLevel`: a random walk with steps of variance q, measured with noise of variance r.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_t.type_check_only
class SmoothedLevelResult(_Result):
    x: _t.Any
    P: _t.Any

@_definition
def smoothedLevel(zs: _npt.ArrayLike, q: _t.Any, r: _t.Any) -> SmoothedLevelResult:
    """def smoothedLevel(zs: [T], q, r)

    The level's mean x and variance P at each step, given all the measurements. This is `kalmanSmooth` with every matrix
    a scalar, and a diffuse start. O(T).
    >>> smoothedLevel([0 / 0, 0, 3], 1, 1).x
    [1, 1, 2]
    """

@_t.type_check_only
class LevelProfileResult(_Result):
    q: _t.Any
    r: _t.Any
    logLikelihood: _t.Any

@_definition
def levelProfile(zs: _npt.ArrayLike, logRatio: _t.Any) -> LevelProfileResult:
    """def levelProfile(zs: [T], logRatio)

    The best fit with a given ln(q / r), or with each of a vector of them, ±∞ included: {q, r, logLikelihood}. A diffuse
    start leaves the level at the first measurement, with variance r. The common scale of q and r then has a closed form.
    O(T) for each.
    >>> levelProfile([0, 1, 3], ∞).q
    2.5
    """

@_definition
def bestLogRatio(zs: _npt.ArrayLike) -> float:
    """def bestLogRatio(zs: [T])

    The ln(q / r) at which the likelihood is highest. It moves with the data so as to keep the slope there at 0. O(T).
    >>> bestLogRatio([0, 1, 2, 3])
    inf
    """
