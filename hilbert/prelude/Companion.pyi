# Written from Prelude.Companion by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The workings of Prelude.TimeSeries: a Kalman filter for one series, in O(k²) a step.

The state holds the signal and its next k − 1 forecasts. So F moves each entry up one place, and finds the last from
the recurrence that the forecasts obey; H reads the first. A model is the record {polynomial, Q, R, P}: the
recurrence as k + 1 coefficients of a polynomial in the lag B, the two noises, and the state's first covariance.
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
def lagMatrix(c: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def lagMatrix(c: [n])

    The n×n matrix that multiplies by a polynomial. O(n²).
    >>> lagMatrix([1, 2, 3])
    [[1, 0, 0], [2, 1, 0], [3, 2, 1]]
    """

@_definition
def lagPolynomial(c: _npt.ArrayLike, step: _t.SupportsFloat, n: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def lagPolynomial(c: [p], step: [], n: [])

    1 + c₁·B^step + c₂·B^(2·step) + …, as n coefficients. O(n).
    >>> lagPolynomial([7, 8], 2, 6)
    [1, 0, 7, 0, 8, 0]
    """

@_definition
def differencing(d: _t.SupportsFloat, D: _t.SupportsFloat, period: _t.SupportsFloat, n: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def differencing(d: [], D: [], period: [], n: [])

    (1 − B)ᵈ·(1 − B^period)ᴰ, as n coefficients. O((d + D)·n²).
    >>> differencing(1, 1, 2, 4)
    [1, -1, -1, 1]
    """

@_definition
def advanced(polynomial: _t.Any, states: _npt.ArrayLike) -> _t.Any:
    """def advanced(polynomial, states: [k, c])

    F·states, for the companion matrix F of a polynomial: each column moves on one step. O(k) for each.
    >>> advanced([1, −2, 1], [[3], [5]])
    [[5], [7]]
    """

@_t.type_check_only
class DiffuseStepsResult(_Result):
    isDiffuse: _npt.NDArray[_np.float64]
    isCounted: _npt.NDArray[_np.float64]
    gains: _npt.NDArray[_np.float64]

@_definition
def diffuseSteps(δ: _npt.ArrayLike, degree: _t.SupportsFloat, seen: _npt.ArrayLike) -> DiffuseStepsResult:
    """def diffuseSteps(δ: [n], degree: [], seen: [T])

    Where the series may start on any solution of δ(B)·y = 0, its first `degree` independent values only say which. For
    the steps that are `seen`, this gives {isDiffuse, isCounted, gains}: which those values are, which the others are,
    and the gain that takes each of the former in. None of it depends on the model's parameters. O(k²) a diffuse step.
    >>> diffuseSteps([1, −1], 1, [0, 1, 1]).isDiffuse
    [0, 1, 0]
    """

@_t.type_check_only
class WhitenedResult(_Result):
    errors: _t.Any
    logVariances: _t.Any
    x: _t.Any
    P: _t.Any

@_definition
def whitened(model: _t.Any, steps: _t.Any, columns: _npt.ArrayLike) -> WhitenedResult:
    """def whitened(model, steps, columns: [T, c])

    Filters each column of `columns`, T×c, with the same gains, by `steps` from `diffuseSteps`. It gives {errors,
    logVariances, x, P}: the one-step errors over their standard deviations, with 0 at steps that are not counted; the
    sum of the logarithms of their variances; and the state that it predicts after the last step. O(k·(k + c)) a step.
    >>> whitened({ polynomial ≔ [1, 0], Q ≔ [[4]], R ≔ 0, P ≔ [[4]] }, diffuseSteps([1, 0], 0, [1]), [[6]]).errors
    [[3]]
    """
