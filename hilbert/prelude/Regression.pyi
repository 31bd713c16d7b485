# Written from Prelude.Regression by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Newton's method for the survival regressions, and the column to blame when a likelihood has no maximum.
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

@_definition
def covariateMatrix(t: _npt.ArrayLike, x: _t.Any) -> _t.Any:
    """def covariateMatrix(t: [n], x)

    Finite covariates as a matrix with a row for each of the times t. A vector is one covariate. One pass.
    >>> covariateMatrix([5, 8], [1, 0])
    [[1], [0]]
    """

@_definition
def weightedSquares(w: _npt.ArrayLike, x: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def weightedSquares(w: [n], x: [n, p])

    Σⱼ wⱼ xⱼxⱼᵀ over the rows of x. O(n·p²).
    >>> weightedSquares([1, 10], [[1, 0], [1, 2]])
    [[11, 20], [20, 40]]
    """

@_definition
def newtonMaximum(likelihood: _t.Any, x: _t.Any, ridge: _npt.ArrayLike, events: _t.SupportsFloat) -> _t.Any:
    """def newtonMaximum(likelihood, x, ridge: [p], events: [])

    The maximum of ℓ(β) − ½ Σ ridge·β², from 0, in units in which a coefficient is about 1. `likelihood(β)` gives
    {value, score, information, squares}, where `squares` holds the sums that the information's diagonal is left from,
    and any other fields; `events` is the scale of its value. The first coefficients are those of the columns of x, and
    an error names the one that has no estimate. Gives {β, value, information, covariance, iterations}, the likelihood's
    record `ℓ` at the last step, and `null`: the value and the score statistic at 0.
    One likelihood and O(p³) an iteration.
    >>> let ℓ(β) ≔ { value ≔ −(β[0] − 3)², score ≔ 6 − 2 · β, information ≔ [[2]], squares ≔ [2] }
    ... in newtonMaximum(ℓ, [[1]], [0], 1).β
    [3]
    """
