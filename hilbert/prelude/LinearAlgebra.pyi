# Written from Prelude.LinearAlgebra by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Products, inverses, decompositions and exponentials of matrices, and the steady states of linear systems. `solve` and
`cholesky` are built in.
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

__all__ = []

@_definition
def mul(a: _npt.ArrayLike, b: _t.Any) -> _t.Any:
    """def mul(a: [n, p], b)

    The product of an n×p matrix with a p×q matrix, or with a vector of length p. O(n·p·q).
    >>> mul([[1, 2], [3, 4]], [[0, 1], [1, 0]])
    [[2, 1], [4, 3]]
    """

@_definition
def transpose(a: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def transpose(a: [n, p])

    An n×p matrix with its rows as columns, p×n. Free until it is stored.
    >>> transpose([[1, 2, 3], [4, 5, 6]])
    [[1, 4], [2, 5], [3, 6]]
    """

@_definition
def dot(u: _npt.ArrayLike, v: _npt.ArrayLike) -> float:
    """def dot(u: [n], v: [n])

    The inner product of two vectors of one length. O(n).
    >>> dot([1, 2], [3, 4])
    11
    """

@_definition
def outer(u: _npt.ArrayLike, v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def outer(u: [n], v: [p])

    The n×p matrix whose entry i, j is uᵢ·vⱼ. O(n·p).
    >>> outer([1, 2], [1, 10, 100])
    [[1, 10, 100], [2, 20, 200]]
    """

@_definition
def trace(a: _npt.ArrayLike) -> float:
    """def trace(a: [n, n])

    The sum of the diagonal of a square matrix. O(n).
    >>> trace([[1, 2], [3, 4]])
    5
    """

@_definition
def identity(n: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def identity(n: [])

    The n×n identity matrix. O(n²).
    >>> identity(2)
    [[1, 0], [0, 1]]
    """

@_definition
def diagonal(v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def diagonal(v: [n])

    The n×n matrix with the vector v on its diagonal, and 0 elsewhere. O(n²).
    >>> diagonal([1, 2])
    [[1, 0], [0, 2]]
    """

@_definition
def symmetricPart(a: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def symmetricPart(a: [n, n])

    The mean of a square matrix and its transpose. One pass.
    >>> symmetricPart([[1, 2], [4, 1]])
    [[1, 3], [3, 1]]
    """

@_definition
def sandwiched(a: _npt.ArrayLike, P: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def sandwiched(a: [n, p], P: [p, p])

    a·P·aᵀ, which is the covariance of a·x if x has the covariance P. O(n·p·(n + p)).
    >>> sandwiched([[1, 1]], [[1, 0], [0, 2]])
    [[3]]
    """

@_definition
def inverse(a: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def inverse(a: [n, n])

    The inverse of a square matrix, whose rows and columns may be in any units. It is an error if the matrix is
    singular to rounding. To multiply by an inverse, `solve` is quicker and more accurate. O(n³).
    >>> inverse([[1, 2], [3, 4]])
    [[-2, 1], [1.5, -0.5]]
    """

@_definition
def logDet(a: _npt.ArrayLike) -> float:
    """def logDet(a: [n, n])

    ln |det a| for a square matrix, without overflow; −∞ if it is singular to rounding. The sign is dropped, so this is
    no test of a covariance: `cholesky` is. O(n³).
    >>> exp(logDet([[2, 1], [1, 3]]))
    5
    """

@_t.type_check_only
class EigenSymmetricResult(_Result):
    values: _npt.NDArray[_np.float64]
    vectors: _npt.NDArray[_np.float64]

@_definition
def eigenSymmetric(a: _npt.ArrayLike) -> EigenSymmetricResult:
    """def eigenSymmetric(a: [n, n])

    The eigenvalues of a symmetric matrix, smallest first, and orthonormal eigenvectors as columns: {values, vectors},
    with a = vectors · diagonal(values) · vectorsᵀ. The first large entry of each vector is positive. O(n³).
    >>> eigenSymmetric([[2, 1], [1, 2]]).values
    [1, 3]
    """

@_t.type_check_only
class SvdResult(_Result):
    u: _npt.NDArray[_np.float64]
    s: _npt.NDArray[_np.float64]
    v: _npt.NDArray[_np.float64]

@_definition
def svd(a: _npt.ArrayLike) -> SvdResult:
    """def svd(a: [n, p])

    The singular value decomposition {u, s, v} of an n×p matrix: a = u · diagonal(s) · vᵀ. For k = min(n, p), the k
    values in s come largest first, and u (n×k) and v (p×k) have orthonormal columns. O(n·p·k).
    >>> svd([[3, 0], [0, −4], [0, 0]]).s
    [4, 3]
    """

@_definition
def expm(a: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def expm(a: [n, n])

    The exponential I + a + a²/2 + … of a square matrix, by scaling and squaring. For the rates Q of a Markov chain in
    continuous time, `expm(t · Q)` holds the chances of moving in a time t, and small ones keep their digits.
    O(n³·(6 + log ‖a‖)).
    >>> expm(ln(2) · [[−1, 1], [0, 0]])
    [[0.5, 0.5], [0, 1]]
    """

@_definition
def stationary(tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def stationary(tr: [n, n])

    The distribution p = p·tr of a Markov chain in the long run, where tr[i, j] is the chance of moving from i to j. Rare
    moves keep their digits. A state that the chain leaves for good gets 0; it is an error if the chain can be caught in
    either of two sets of states. O(n³).
    >>> stationary([[0.9, 0.1], [0.3, 0.7]])
    [0.75, 0.25]
    """

@_definition
def stationaryCovariance(F: _npt.ArrayLike, Q: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def stationaryCovariance(F: [k, k], Q: [k, k])

    The covariance P = F·P·Fᵀ + Q that the state of xₜ = F·xₜ₋₁ + noise settles to, where Q is the noise's covariance.
    Every eigenvalue of F must lie inside the unit circle. It sums Q + F·Q·Fᵀ + …, doubling the terms at each turn:
    O(k³) for each of about log₂(50 / (1 − ρ)) turns, where ρ is the largest eigenvalue's size.
    >>> stationaryCovariance([[0.5]], [[3]])
    [[4]]
    """
