# Written from Prelude.Core by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Shapes, sums and selections. This module is always open.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def rows(m: _t.Any) -> _t.Any:
    """def rows(m)

    The number of rows of a tensor: the size of its first axis. Free.
    >>> rows([[1, 2, 3], [4, 5, 6]])
    2
    """

@_definition
def columns(m: _t.Any) -> _t.Any:
    """def columns(m)

    The number of columns of a matrix: the size of its second axis. Free.
    >>> columns([[1, 2, 3], [4, 5, 6]])
    3
    """

@_definition
def count(v: _t.Any) -> _t.Any:
    """def count(v)

    The length of a vector. Free.
    >>> count([7, 8, 9])
    3
    """

@_definition
def positions(v: _t.Any) -> _t.Any:
    """def positions(v)

    The vector 0 … n−1, for a vector of length n. Free until it is stored.
    >>> positions([7, 8, 9])
    [0, 1, 2]
    """

@_definition
def ones(x: _t.Any, second: _t.SupportsFloat = ..., third: _t.SupportsFloat = ...) -> _t.Any:
    """def ones(x, second?: [], third?: [])

    Ones in the shape of a tensor x; or, as for `zeros`, with up to three sizes. Free until they are stored.
    >>> [ones([7, 8]), ones(2)]
    [[1, 1], [1, 1]]
    """

@_definition
def zeroed(x: _t.Any) -> _t.Any:
    """def zeroed(x)

    Zeros in the shape of x. Free until they are stored.
    >>> zeroed([7, 8])
    [0, 0]
    """

@_definition
def rowOnes(m: _t.Any) -> _t.Any:
    """def rowOnes(m)

    A vector with one 1 for each row of m. Free until it is stored.
    >>> rowOnes([[1, 2, 3], [4, 5, 6]])
    [1, 1]
    """

@_definition
def lifted(m: _t.Any, v: _t.Any) -> _t.Any:
    """def lifted(m, v)

    The vector v spread over the shape of m: entry i, j is vᵢ. Free until it is stored.
    >>> lifted([[0, 0], [0, 0]], [1, 2])
    [[1, 1], [2, 2]]
    """

@_definition
def safe(v: _t.Any) -> _t.Any:
    """def safe(v)

    v with each 0 replaced by 1, to divide by. One pass.
    >>> safe([0, 4])
    [1, 4]
    """

@_definition
def apply(m: _npt.ArrayLike, v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def apply(m: [n, p], v: [p])

    A matrix n×p times a vector p. O(n·p).
    >>> apply([[1, 2], [3, 4]], [1, 10])
    [21, 43]
    """

@_definition
def sum(x: _t.Any) -> _t.Any:
    """def sum(x)

    The sum of all the entries of a tensor of any rank; 0 if it has none. One pass.
    >>> sum([[1, 2], [3, 4]])
    10
    """

@_definition
def maximum(x: _t.Any) -> _t.Any:
    """def maximum(x)

    The largest entry of a tensor of any rank; −∞ if it has none, and NaN if it holds one. One pass.
    >>> maximum([3, 9, 4])
    9
    """

@_definition
def minimum(x: _t.Any) -> _t.Any:
    """def minimum(x)

    The smallest entry of a tensor of any rank; ∞ if it has none, and NaN if it holds one. One pass.
    >>> minimum([3, 9, 4])
    3
    """

@_definition
def argmax(v: _npt.ArrayLike) -> float:
    """def argmax(v: [n])

    The first position at which a vector is largest. One pass.
    >>> argmax([3, 9, 9])
    1
    """

@_definition
def argmin(v: _npt.ArrayLike) -> float:
    """def argmin(v: [n])

    The first position at which a vector is smallest. One pass.
    >>> argmin([9, 3, 3])
    1
    """

@_definition
def all(x: _t.Any) -> _t.Any:
    """def all(x)

    Whether every entry of a tensor of any rank holds; 1 if it has none. One pass.
    >>> all([1, 2, 3] > 1)
    0
    """

@_definition
def any(x: _t.Any) -> _t.Any:
    """def any(x)

    Whether some entry of a tensor of any rank holds; 0 if it has none. One pass.
    >>> any([1, 2, 3] > 1)
    1
    """

@_definition
def product(x: _t.Any) -> _t.Any:
    """def product(x)

    The product of all the entries of a tensor of any rank; 1 if it has none. One pass.
    >>> product([2, −3, 4])
    -24
    """

@_definition
def logSumExp(x: _t.Any) -> _t.Any:
    """def logSumExp(x)

    ln Σ exp(x) over all the entries of a tensor of any rank, without overflow; −∞ if it has none. Two passes.
    >>> logSumExp([1000, 1000]) − ln(2)
    1000
    """

@_definition
def softmax(v: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def softmax(v: [n])

    The probabilities that are proportional to exp(v), for a vector, without overflow. O(n).
    >>> softmax([1000, 1000, −∞])
    [0.5, 0.5, 0]
    """

@_definition
def sigmoid(x: _t.Any) -> _t.Any:
    """def sigmoid(x)

    The logistic function 1 / (1 + exp(−x)) of each entry, accurate in both tails. One pass.
    >>> sigmoid([−∞, 0, ln(3)])
    [0, 0.5, 0.75]
    """

@_definition
def logit(p: _t.Any) -> _t.Any:
    """def logit(p)

    The log-odds ln(p / (1 − p)) of each probability: the inverse of `sigmoid`. One pass.
    >>> logit([0, 0.5, 0.75])
    [-inf, 0, 1.098612]
    """

@_definition
def softplus(x: _t.Any) -> _t.Any:
    """def softplus(x)

    ln(1 + exp(x)) for each entry, accurate in both tails. One pass.
    >>> softplus([−∞, 0, 800])
    [0, 0.693147, 800]
    """

@_definition
def digamma(x: _t.Any) -> _t.Any:
    """def digamma(x)

    The slope of `lnGamma` at each entry. One pass.
    >>> digamma([1, 2])
    [-0.577216, 0.422784]
    """

@_definition
def gammaTail(a: _t.Any, x: _t.Any) -> _t.Any:
    """def gammaTail(a, x)

    The upper regularised incomplete gamma function, for each entry. One pass.
    >>> gammaTail(1, ln([2, 4]))
    [0.5, 0.25]
    """

@_definition
def sign(x: _t.Any) -> _t.Any:
    """def sign(x)

    −1, 0 or 1 for each entry, and NaN for NaN. One pass.
    >>> sign([−4, 0, 0.5])
    [-1, 0, 1]
    """

@_definition
def round(x: _t.Any) -> _t.Any:
    """def round(x)

    The whole number nearest to each entry; a half goes to the even one. One pass.
    >>> round([0.5, 1.5, −2.7])
    [0, 2, -3]
    """

@_definition
def mod(x: _t.Any, y: _t.Any) -> _t.Any:
    """def mod(x, y)

    The remainder of x / y for each entry, with the sign of y. One pass.
    >>> mod([7, −1], 3)
    [1, 2]
    """

@_definition
def slice(x: _t.Any, start: _t.SupportsFloat, stop: _t.SupportsFloat) -> _t.Any:
    """def slice(x, start: [], stop: [])

    The rows of x from start up to, but not including, stop. Costs the rows taken.
    >>> slice([10, 20, 30, 40], 1, 3)
    [20, 30]
    """

@_definition
def reversed(x: _t.Any) -> _t.Any:
    """def reversed(x)

    The rows of x, last first. One pass.
    >>> reversed([1, 2, 3])
    [3, 2, 1]
    """

@_definition
def binned(codes: _npt.ArrayLike, weights: _t.Any, k: _t.SupportsFloat) -> _t.Any:
    """def binned(codes: [n], weights, k: [])

    For each code 0 … k−1, the sum of the weights, or rows of weights, that carry it. Other codes are left out. O(n + k).
    >>> binned([2, 0, 2], [1, 10, 100], 3)
    [10, 0, 101]
    """

@_definition
def which(mask: _npt.ArrayLike) -> _npt.NDArray[_np.int64]:
    """def which(mask: [n])

    The positions at which a vector holds, in order. O(n).
    >>> which([0, 1, 0, 1])
    [1, 3]
    """
