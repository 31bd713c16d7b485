# Written from Prelude.Random by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Seeded random draws, in the style of `uniform(seed, counter)`. A draw depends on its arguments alone, so
`normal(seed, range(n))` gives n independent ones, the same on every run. Draws that differ in their seed, their
counter or their distribution are independent. Parameters are scalars, or have the counter's shape.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def normal(seed: _t.Any, counter: _t.Any) -> _t.Any:
    """def normal(seed, counter)

    Standard normal draws, in the shape of the counter. O(n).
    >>> round(sum(normal(1, range(10000))²) / 10000)
    1
    """

@_definition
def exponential(seed: _t.Any, counter: _t.Any) -> _t.Any:
    """def exponential(seed, counter)

    Exponential draws with mean 1, in the shape of the counter; divide them by a rate. O(n).
    >>> round(sum(exponential(1, range(10000))) / 10000)
    1
    """

@_definition
def gamma(seed: _t.Any, counter: _t.Any, shape: _t.Any) -> _t.Any:
    """def gamma(seed, counter, shape)

    Gamma draws with the given shape and scale 1, so that their mean is `shape`; multiply them by a scale. O(n).
    >>> round(sum(gamma(1, range(10000), 3)) / 10000)
    3
    """

@_definition
def poisson(seed: _t.Any, counter: _t.Any, rate: _t.Any) -> _t.Any:
    """def poisson(seed, counter, rate)

    Poisson counts with mean `rate`, which is at most 10¹⁵. O(n), whatever the rate.
    >>> round(sum(poisson(1, range(10000), 30)) / 10000)
    30
    """

@_definition
def categorical(seed: _t.Any, counter: _t.Any, weights: _t.Any) -> _t.Any:
    """def categorical(seed, counter, weights)

    Positions 0 … k−1, drawn in proportion to a vector of k weights, for a counter that is a scalar or a vector.
    O((n + k) log k). An n×k matrix gives each of n counters its own row of weights, in O(n·k).
    >>> categorical(1, range(3), [0, 5, 0])
    [1, 1, 1]
    """
