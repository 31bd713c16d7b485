# Written from Prelude.Multivariate by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Least squares. `x` is n×p, with a row for each observation; for an intercept, give it a column of ones. `y` is a
vector of length n, or n×q for q responses at once.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .Checks import checkFinite as checkFinite
from .Checks import checkWeights as checkWeights
from .Checks import checkSteps as checkSteps
from .Checks import checkDistribution as checkDistribution
from .Checks import checkEvents as checkEvents
from .LinearAlgebra import mul as mul
from .LinearAlgebra import transpose as transpose
from .LinearAlgebra import dot as dot
from .LinearAlgebra import outer as outer
from .LinearAlgebra import trace as trace
from .LinearAlgebra import identity as identity
from .LinearAlgebra import diagonal as diagonal
from .LinearAlgebra import symmetricPart as symmetricPart
from .LinearAlgebra import sandwiched as sandwiched
from .LinearAlgebra import inverse as inverse
from .LinearAlgebra import logDet as logDet
from .LinearAlgebra import eigenSymmetric as eigenSymmetric
from .LinearAlgebra import svd as svd
from .LinearAlgebra import expm as expm
from .LinearAlgebra import stationary as stationary
from .LinearAlgebra import stationaryCovariance as stationaryCovariance

__all__ = []

@_definition
def gram(x: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def gram(x: [n, p])

    The p×p matrix xᵀx. O(n·p²).
    >>> gram([[1, 0], [1, 1], [1, 2]])
    [[3, 3], [3, 5]]
    """

@_definition
def moment(x: _npt.ArrayLike, y: _t.Any) -> _t.Any:
    """def moment(x: [n, p], y)

    xᵀy: a vector of length p, or p×q. O(n·p·q).
    >>> moment([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    [9, 14]
    """

@_definition
def coefficients(x: _npt.ArrayLike, y: _t.Any) -> _t.Any:
    """def coefficients(x: [n, p], y)

    The b that brings x·b closest to y: a vector of length p, or p×q. It never forms xᵀx, so the columns may be in any
    units and nearly collinear. One that is collinear to rounding is an error. O(n·p·(p + q)).
    >>> coefficients([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    [0.5, 2.5]
    """

@_definition
def fitted(x: _npt.ArrayLike, y: _t.Any) -> _t.Any:
    """def fitted(x: [n, p], y)

    x times its `coefficients`, in the shape of y. O(n·p·(p + q)).
    >>> fitted([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    [0.5, 3, 5.5]
    """

@_definition
def residuals(x: _npt.ArrayLike, y: _t.Any) -> _t.Any:
    """def residuals(x: [n, p], y)

    y less its `fitted` values. O(n·p·(p + q)).
    >>> residuals([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    [0.5, -1, 0.5]
    """
