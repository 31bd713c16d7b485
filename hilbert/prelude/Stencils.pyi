# Written from Prelude.Stencils by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Newton's method on differences, for the few smooth parameters of Prelude.TimeSeries, each about 1 in size.

`maximize` compiles its objective four times, twice with derivatives, which takes many seconds for these filters, and
again for each new order. This mentions it once.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition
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

__all__ = []

@_t.type_check_only
class HighestPeakResult(_Result):
    at: _t.Any
    converged: _t.Any
    covariance: _t.Any

@_definition
def highestPeak(f: _t.Any, fold: _t.Any, starts: _t.Any, width: _t.Any = ...) -> HighestPeakResult:
    """def highestPeak(f, fold, starts, width ≔ 0)

    The highest peak that is reached from the rows of `starts`, for a log-likelihood f that gives {value, outputs}, with
    `width` outputs. `fold` brings each step back into the region that is searched. The result is {at, converged,
    covariance}: the last is the outputs', by the delta method, and NaN away from a peak. It has no derivative. For n
    parameters, a step costs n² + n + 1 values.
    >>> highestPeak(u ↦ { value ≔ u[0] − (u[0]² − 1)², outputs ≔ u }, u ↦ u, [[−1], [1]], 1).at > 0
    [1]
    """
