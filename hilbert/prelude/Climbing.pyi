# Written from Prelude.Climbing by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""How Prelude.Optimize climbs: by damped Newton steps on exact derivatives, with L-BFGS between them if there are many
parameters. A problem is {f, start, lower, upper, directions}: a function of one vector, three such vectors, and the
most directions in which to take the Hessian. Each mention of f is compiled anew, so there are only two.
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
class ClimbToSummitResult_top(_Result):
    at: _t.Any
    value: _t.Any
    slope: _t.Any
    gained: _t.Any
    isByNaN: _t.Any

@_t.type_check_only
class ClimbToSummitResult_quadratic(_Result):
    basis: _t.Any
    slope: _t.Any
    bend: _t.Any
    isSmooth: _t.Any
    response: _t.Any
    D: _t.Any

@_t.type_check_only
class ClimbToSummitResult_shape(_Result):
    vectors: _t.Any
    axes: _t.Any
    slope: _t.Any
    λ: _t.Any
    noise: _t.Any

@_t.type_check_only
class ClimbToSummitResult(_Result):
    top: ClimbToSummitResult_top
    sizes: _t.Any
    quadratic: ClimbToSummitResult_quadratic
    shape: ClimbToSummitResult_shape
    decrement: _t.Any
    steps: _t.Any
    isSpent: _t.Any

@_definition
def climbToSummit(problem: _t.Any, from_: _npt.ArrayLike, gained: _t.SupportsFloat = ..., isEven: _t.SupportsFloat = ...) -> ClimbToSummitResult:
    """def climbToSummit(problem, from: [n], gained: [] ≔ 0, isEven: [] ≔ 0)

    Climbs from a point until nothing is left to gain, or its patience `isSpent`. Gives the `top` ({at, value, slope,
    gained, isByNaN}), the parameters' `sizes`, the `quadratic` model there with its principal `shape` and `decrement`,
    and the number of `steps`. A step costs a Hessian and O(n³), or in L-BFGS a gradient and O(n).
    >>> climbToSummit({ f ≔ x ↦ −sum((x − 3)²), start ≔ [0], lower ≔ [−9], upper ≔ [2], directions ≔ 1 }, [0]).top.at
    [2]
    """
