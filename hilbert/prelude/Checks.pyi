# Written from Prelude.Checks by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Input checks, for the other modules and for yours. Each gives 1, or stops the call with the caller's name for the
argument and the position that broke it. Use one as `require checkFinite(x) in …`. Each takes one pass.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def checkFinite(x: _t.Any) -> _t.Any:
    """def checkFinite(x)

    Every entry is a number, and not ±∞.
    >>> checkFinite([1, 2])
    1
    """

@_definition
def checkWeights(w: _t.Any) -> _t.Any:
    """def checkWeights(w)

    Every entry is finite and 0 or more, as probabilities and likelihoods are.
    >>> checkWeights([0, 2.5])
    1
    """

@_definition
def checkSteps(steps: _t.Any) -> _t.Any:
    """def checkSteps(steps)

    A number of steps is whole, and 0 or more.
    >>> checkSteps(12)
    1
    """

@_definition
def checkDistribution(p: _t.Any) -> _t.Any:
    """def checkDistribution(p)

    Probabilities that sum to 1 along the last axis. Rows typed to a few digits may miss by 0.005.
    >>> checkDistribution([[0.33, 0.67], [1, 0]])
    1
    """

@_definition
def checkEvents(d: _t.Any) -> _t.Any:
    """def checkEvents(d)

    Event indicators: 1 for an event, 0 for a subject who was censored.
    >>> checkEvents([1, 0, 1])
    1
    """
