# Written from Prelude.Times by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Putting times in order, with those that differ only by rounding taken as one.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def startsOfRuns(v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def startsOfRuns(v: [n])

    1 where a vector differs from the entry before, and at its start. O(n).
    >>> startsOfRuns([2, 2, 5])
    [1, 0, 1]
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
class SortedTimelineResult(_Result):
    rows: _npt.NDArray[_np.int64]
    times: _npt.NDArray[_np.float64]
    tick: _npt.NDArray[_np.float64]

@_definition
def sortedTimeline(t: _npt.ArrayLike) -> SortedTimelineResult:
    """def sortedTimeline(t: [n])

    The timeline of any numbers but NaN, by a sort. Its rows are in increasing order. O(n log n).
    >>> sortedTimeline([5, 2, 5]).rows
    [1, 0, 2]
    """

@_t.type_check_only
class TimelineResult(_Result):
    rows: _npt.NDArray[_np.float64]
    times: _npt.NDArray[_np.float64]
    tick: _npt.NDArray[_np.float64]

@_definition
def timeline(t: _npt.ArrayLike) -> TimelineResult:
    """def timeline(t: [n])

    Finite times as {rows, times, tick}: the distinct `times` in increasing order, and for each of the `rows`, which are
    listed in any order, the position of its time among them. O(n log n); many rows of rounded times need no sort.
    >>> timeline([5, 2, 5]).times
    [2, 5]
    """

@_definition
def timesOf(line: _t.Any) -> _t.Any:
    """def timesOf(line)

    The time of each row of a timeline, in the rows' own order. O(n).
    >>> timesOf(timeline([5, 2, 5]))
    [5, 2, 5]
    """

@_definition
def roundingError(times: _t.Any, known: _npt.ArrayLike) -> _t.Any:
    """def roundingError(times, known: [k])

    How far rounding may have moved the given times, in a study whose distinct times are `known`. It is more than their
    last bit, as in durations taken from dates, but far less than their spacing, or a clock's tick. One pass.
    >>> roundingError([1, 1e12], [1, 2, 3]) < [1e-9, 1e-3]
    [1, 1]
    """

@_definition
def withTies(line: _t.Any) -> _t.Any:
    """def withTies(line)

    A timeline in which times that differ by rounding have become the earliest of them. O(n).
    >>> count(withTies(timeline([0.1 + 0.2, 0.3])).times)
    1
    """
