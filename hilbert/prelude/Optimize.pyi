# Written from Prelude.Optimize by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Maximising a function of a few numbers, such as a log-likelihood, without its derivatives.

A quasi-Newton climb does the work wherever the function is smooth. Where it is held up, at a boundary, a kink or a
saddle, an evolution strategy takes over. Both learn the scale of each parameter, and how they depend on each other.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = ['maximize']

@_t.type_check_only
class MaximizeResult(_Result):
    at: _t.Any
    value: _t.Any
    iterations: _t.Any
    converged: _t.Any

@_definition
def maximize(objective: _t.Any, start: _t.Any, data: _t.Any) -> MaximizeResult:
    """fn maximize(objective, start, data)

    Climbs objective(parameters, data) from `start`, a scalar, vector or matrix, to a local maximum. `data` is any tensor
    or record. The result is {at, value, iterations, converged}, with `at` in the shape of `start`. Parameters may be in
    any units. The objective may give NaN or −∞ to mark those that are out of bounds, but not at the start. For n
    parameters, an iteration costs about 2n + 1 evaluations and O(n²); at a boundary or a kink, 8n + 20 and O(n³).
    >>> maximize(min, 1, 3).value
    3
    """
