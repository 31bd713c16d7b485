# Written from Prelude.StateSpace by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The checks on a linear Gaussian model's arguments, for Prelude.Kalman.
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

__all__ = []

@_definition
def matrixAt(matrix: _t.Any, t: _t.Any) -> _t.Any:
    """def matrixAt(matrix, t)

    The matrix that serves step t: entry t of a time axis, or the only one. Free.
    >>> matrixAt([[[1]], [[2]]], 1)
    [[2]]
    """

@_t.type_check_only
class ModelAtResult(_Result):
    F: _t.Any
    H: _t.Any
    Q: _t.Any
    R: _t.Any

@_definition
def modelAt(model: _t.Any, t: _t.Any) -> ModelAtResult:
    """def modelAt(model, t)

    The {F, H, Q, R} of step t. Free.
    >>> modelAt({ F ≔ [[[1]], [[2]]], H ≔ [[1]], Q ≔ [[1]], R ≔ [[1]] }, 1).F
    [[2]]
    """

@_t.type_check_only
class StateSpaceResult(_Result):
    F: _t.Any
    H: _t.Any
    Q: _t.Any
    R: _t.Any
    x0: _t.Any
    k: _t.Any
    m: _t.Any
    isConstant: _t.Any

@_definition
def stateSpace(steps: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _t.Any) -> StateSpaceResult:
    """def stateSpace(steps, F, H, Q, R, x0)

    The record {F, H, Q, R, x0, k, m, isConstant}, once the shapes agree with each other and with the number of steps.
    One pass over F and H.
    >>> stateSpace(5, [[1]], [[1], [2]], [[1]], [[1, 0], [0, 1]], [0]).m
    2
    """

@_definition
def checkMeasured(zs: _t.Any) -> _t.Any:
    """def checkMeasured(zs)

    Every measurement is a number, or NaN for one that is missing. One pass.
    >>> checkMeasured([1, 0 / 0])
    1
    """

@_definition
def measurementTable(zs: _t.Any, H: _t.Any) -> _t.Any:
    """def measurementTable(zs, H)

    Measurements as a T×m table, with a column for each row of H. One sensor's may be given as a vector. One pass.
    >>> measurementTable([1, 2], [[1, 0]])
    [[1], [2]]
    """
