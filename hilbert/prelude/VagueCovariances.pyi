# Written from Prelude.VagueCovariances by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Covariances that keep a vague start apart from the noise that has come in since, for Prelude.Kalman's formulas.

The record {reach, rest} stands for reach·P0·reachᵀ + rest. That sum would round `rest` away, so it is never formed.
No step here asks whether a variance is 0, so derivatives hold there too. A `start` is the record {finite, diffuse}:
P0 without its ∞s, and 1 for each state that had one.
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
from .Factors import unlessRounding as unlessRounding
from .Factors import loadingsThrough as loadingsThrough
from .Factors import factorThrough as factorThrough
from .Factors import factorCovariance as factorCovariance
from .Factors import isGraded as isGraded
from .Factors import triangularFactor as triangularFactor
from .Factors import isSameFactor as isSameFactor
from .Factors import recentred as recentred
from .Factors import finitePart as finitePart
from .Factors import covarianceFactor as covarianceFactor
from .Factors import diffuseFactor as diffuseFactor

__all__ = []

@_t.type_check_only
class StartingCovarianceResult_start(_Result):
    finite: _npt.NDArray[_np.float64]
    diffuse: _npt.NDArray[_np.float64]

@_t.type_check_only
class StartingCovarianceResult_P(_Result):
    reach: _npt.NDArray[_np.float64]
    rest: _npt.NDArray[_np.float64]

@_t.type_check_only
class StartingCovarianceResult(_Result):
    start: StartingCovarianceResult_start
    P: StartingCovarianceResult_P

@_definition
def startingCovariance(P0: _npt.ArrayLike) -> StartingCovarianceResult:
    """def startingCovariance(P0: [k, k])

    P0 itself, as {start, P}. O(k²).
    >>> startingCovariance([[∞, 0], [0, 3]]).start.diffuse
    [1, 0]
    """

@_t.type_check_only
class PropagatedResult(_Result):
    reach: _t.Any
    rest: _t.Any

@_definition
def propagated(A: _t.Any, P: _t.Any, N: _t.Any) -> PropagatedResult:
    """def propagated(A, P, N)

    A·P·Aᵀ + N. The start is let go before its reach underflows, which is slow. O(k³).
    >>> propagated([[2]], { reach ≔ [[1]], rest ≔ [[1]] }, [[3]]).rest
    [[7]]
    """

@_definition
def assembled(start: _t.Any, P: _t.Any) -> _t.Any:
    """def assembled(start, P)

    P as one matrix, without what is still diffuse. O(k³).
    >>> assembled({ finite ≔ [[5]] }, { reach ≔ [[2]], rest ≔ [[1]] })
    [[21]]
    """

@_t.type_check_only
class KalmanGainResult(_Result):
    K: _t.Any
    decorrelate: _t.Any
    s: _t.Any

@_definition
def kalmanGain(start: _t.Any, P: _t.Any, H: _npt.ArrayLike, R: _t.Any, seen: _t.Any, isDiffuse: _t.Any) -> KalmanGainResult:
    """def kalmanGain(start, P, H: [m, k], R, seen, isDiffuse)

    The gain K = P·Hᵀ·S⁻¹ for S = H·P·Hᵀ + R, found by regressing on one sensor after another. It gives {K, decorrelate,
    s}, where decorrelate·S·decorrelateᵀ is diagonal and holds the variances s. A sensor that is not `seen` has no
    gain. One that `isDiffuse` gets the limit of its gain, and its variance over κ. O(m·(k + m)²).
    >>> kalmanGain({ finite ≔ [[3]], diffuse ≔ [0] }, { reach ≔ [[1]], rest ≔ [[0]] }, [[1]], [[1]], [1], [0]).K
    [[0.75]]
    """

@_definition
def freshSteps(step: _t.Any, P: _t.Any, seen: _npt.ArrayLike, isConstant: _t.Any) -> _t.Any:
    """def freshSteps(step, P, seen: [T, m], isConstant)

    1 at each step that needs a gain of its own. `step(t, P)` gives the next {P, covariance, loop}. While a constant model
    sees the same sensors, its gain has settled, derivatives and all, once the covariance has stood nearly still for so
    long that the loops since then have wiped out any error. A step for each 1, and O(m) for the rest.
    >>> freshSteps((t, P) ↦ { P, covariance ≔ [[1]], loop ≔ [[0]] }, { rest ≔ [[1]] }, zeros(4, 1), 1)
    [1, 1, 0, 0]
    """
