# Written from Prelude.Statistics by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Summaries of a sample, and splines. A summary takes all the entries of a tensor of any rank. A NaN is an error; to
leave missing values out of a vector, pass `[v for v in x if ¬isMissing(v)]`.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def total(x: _t.Any) -> _t.Any:
    """def total(x)

    The sum of the entries; 0 if there are none. O(n).
    >>> total([1, 2, 6])
    9
    """

@_definition
def mean(x: _t.Any) -> _t.Any:
    """def mean(x)

    The arithmetic mean of one entry or more. O(n).
    >>> mean([1, 2, 6])
    3
    """

@_definition
def variance(x: _t.Any) -> _t.Any:
    """def variance(x)

    The sample variance of two entries or more, dividing by n − 1. A large mean costs no digits. O(n).
    >>> variance([1, 2, 6])
    7
    """

@_definition
def std(x: _t.Any) -> _t.Any:
    """def std(x)

    The sample standard deviation: the square root of `variance`. O(n).
    >>> std([1, 3, 5])
    2
    """

@_definition
def median(x: _t.Any) -> _t.Any:
    """def median(x)

    The middle entry in order of size, or the mean of the middle two. O(n log n).
    >>> median([7, 1, 2, 4])
    3
    """

@_definition
def quantile(x: _t.Any, p: _t.Any) -> _t.Any:
    """def quantile(x, p)

    The quantiles at the probabilities p, in the shape of p. They interpolate between the sorted entries, which stand at
    0, 1/(n − 1), …, 1; this is the default of R and of NumPy. O(n log n).
    >>> quantile([7, 1, 2, 4], [0, 0.25, 0.5])
    [1, 1.75, 3]
    """

@_definition
def naturalSpline(x: _npt.ArrayLike, knots: _t.Any) -> _t.Any:
    """def naturalSpline(x: [n], knots)

    A basis for a curved effect of x: the natural cubic splines with these k increasing knots, which are straight beyond
    the outer two. It is n×(k − 1), with no constant. Column a is 1 at knot a + 1 and 0 at the others, so its coefficient
    is the effect at that knot, measured from the first. For new data, pass the same knots. O(n·k + k³).
    >>> naturalSpline([0, 0.5, 2, 3], [0, 1, 2])
    [[0, 0], [0.6875, -0.09375], [0, 1], [-1.5, 2.25]]
    """
