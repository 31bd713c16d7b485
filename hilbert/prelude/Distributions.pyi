# Written from Prelude.Distributions by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Tables of log-likelihoods for hidden Markov models, and the tails and quantiles that tests and bands need.

Each table is T×S: entry t, s is the log-likelihood of observation t in state s. A NaN observation is missing, and
its row is 0.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.python.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .Checks import checkFinite as checkFinite
from .Checks import checkWeights as checkWeights
from .Checks import checkDistribution as checkDistribution
from .Checks import checkEvents as checkEvents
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
from .LinearAlgebra import expm as expm
from .LinearAlgebra import stationary as stationary
from .LinearAlgebra import stationaryCovariance as stationaryCovariance

__all__ = []

@_definition
def Normal(μ: _t.Any, σ: _t.Any) -> _t.Any:
    """def Normal(μ, σ)

    The normal distribution, with mean μ and standard deviation σ. One pass.
    >>> 1 ∼ Normal(0, 2)
    -1.737086
    """

@_definition
def LogNormal(μ: _t.Any, σ: _t.Any) -> _t.Any:
    """def LogNormal(μ, σ)

    The distribution of exp(X), where X is Normal(μ, σ). One pass.
    >>> 1 ∼ LogNormal(0, 1)
    -0.918939
    """

@_definition
def Cauchy(μ: _t.Any, σ: _t.Any) -> _t.Any:
    """def Cauchy(μ, σ)

    Cauchy's distribution, with median μ and quartiles μ ± σ. One pass.
    >>> 1 ∼ Cauchy(0, 1)
    -1.837877
    """

@_definition
def Exponential(rate: _t.Any) -> _t.Any:
    """def Exponential(rate)

    Waiting times with mean 1 / rate. One pass.
    >>> 1 ∼ Exponential(2)
    -1.306853
    """

@_definition
def Gamma(shape: _t.Any, rate: _t.Any) -> _t.Any:
    """def Gamma(shape, rate)

    The gamma distribution, with mean shape / rate. One pass.
    >>> 1 ∼ Gamma(2, 1)
    -1
    """

@_definition
def Poisson(λ: _t.Any = ..., log: _t.Any = ...) -> _t.Any:
    """def Poisson(λ?, log?)

    Counts with mean λ, or with `log ≔` its logarithm. One pass.
    >>> [2 ∼ Poisson(1), 2 ∼ Poisson(log ≔ 0)]
    [-1.693147, -1.693147]
    """

@_definition
def Bernoulli(p: _t.Any = ..., logit: _t.Any = ...) -> _t.Any:
    """def Bernoulli(p?, logit?)

    1 with chance p, and otherwise 0; or with `logit ≔` the log-odds. One pass.
    >>> [1 ∼ Bernoulli(0.25), 0 ∼ Bernoulli(logit ≔ 800)]
    [-1.386294, -800]
    """

@_definition
def Binomial(n: _t.Any, p: _t.Any = ..., logit: _t.Any = ...) -> _t.Any:
    """def Binomial(n, p?, logit?)

    The successes in n trials, each with chance p; or with `logit ≔` the log-odds. One pass.
    >>> 1 ∼ Binomial(2, 0.5)
    -0.693147
    """

@_definition
def MultiNormal(μ: _t.Any, Σ: _npt.ArrayLike) -> _t.Any:
    """def MultiNormal(μ, Σ: [D, D])

    Vectors with mean μ and covariance Σ. x and μ are each a vector, or a matrix with a row for each. O(D³ + n·D²).
    >>> [1, 1] ∼ MultiNormal([0, 0], [[1, 0.5], [0.5, 1]])
    -2.360703
    """

@_definition
def Dirichlet(α: _t.Any) -> _t.Any:
    """def Dirichlet(α)

    Shares that sum to 1, with means in proportion to α. x is a vector, or a matrix with a row for each. One pass.
    >>> [0.2, 0.8] ∼ Dirichlet([2, 3])
    0.429182
    """

@_definition
def Lkj(η: _t.Any) -> _t.Any:
    """def Lkj(η)

    Correlation matrices, with a density in proportion to det(x)^(η − 1). O(K³).
    >>> [[1, 0.5], [0.5, 1]] ∼ Lkj(2)
    -0.575364
    """

@_definition
def normalTail(z: _t.Any) -> _t.Any:
    """def normalTail(z)

    The chance that a standard normal exceeds z, entrywise. It keeps its digits far into the tail. One pass.
    >>> normalTail([0, 1.959964])
    [0.5, 0.025]
    """

@_definition
def chiSquareTail(x: _t.Any, df: _t.Any) -> _t.Any:
    """def chiSquareTail(x, df)

    The chance that a χ² with df degrees of freedom exceeds x, entrywise. One pass.
    >>> chiSquareTail(3.841459, 1)
    0.05
    """

@_definition
def normalQuantile(p: _t.Any) -> _t.Any:
    """def normalQuantile(p)

    The value that a standard normal falls below with chance p, entrywise. One pass.
    >>> normalQuantile([0.5, 0.975])
    [0, 1.959964]
    """

@_definition
def criticalValue(level: _t.SupportsFloat) -> float:
    """def criticalValue(level: [])

    The number of standard errors on either side of a normal confidence interval. O(1).
    >>> criticalValue(0.95)
    1.959964
    """

@_t.type_check_only
class ChiSquareTestResult(_Result):
    statistic: float
    df: float
    pValue: float

@_definition
def chiSquareTest(statistic: _t.SupportsFloat, df: _t.SupportsFloat) -> ChiSquareTestResult:
    """def chiSquareTest(statistic: [], df: [])

    A χ² statistic with its degrees of freedom, as the record {statistic, df, pValue}. O(1).
    >>> chiSquareTest(3.841459, 1).pValue
    0.05
    """

@_definition
def checkMeasurements(x: _t.Any) -> _t.Any:
    """def checkMeasurements(x)

    Every entry is finite, or NaN for a missing one. One pass.
    >>> checkMeasurements([1.5, 0 / 0])
    1
    """

@_definition
def checkCounts(counts: _t.Any) -> _t.Any:
    """def checkCounts(counts)

    Every entry is a whole number, 0 or more, or NaN for a missing one. One pass.
    >>> checkCounts([3, 0 / 0])
    1
    """

@_definition
def checkSymbols(obs: _t.Any, symbols: _t.SupportsFloat) -> _t.Any:
    """def checkSymbols(obs, symbols: [])

    Every entry is one of 0 … symbols − 1, or NaN for a missing one. One pass.
    >>> checkSymbols([2, 0 / 0], 3)
    1
    """

@_definition
def normalLogEm(x: _npt.ArrayLike, means: _npt.ArrayLike, variances: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def normalLogEm(x: [T], means: [S], variances: [S])

    Normal log-densities, T×S, with a mean and a variance for each state. O(T·S).
    >>> normalLogEm([0, 0 / 0], [0, 2], [1, 4])
    [[-0.918939, -2.112086], [0, 0]]
    """

@_definition
def poissonLogEm(counts: _npt.ArrayLike, rates: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def poissonLogEm(counts: [T], rates: [S])

    Poisson log-probabilities, T×S, with a rate for each state. They keep their digits at any count. O(T·S).
    >>> poissonLogEm([0, 3], [1, 2])
    [[-1, -2], [-2.791759, -1.712318]]
    """

@_definition
def categoricalLogEm(obs: _npt.ArrayLike, emission: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def categoricalLogEm(obs: [T], emission: [S, K])

    Log-probabilities of symbols 0 … K−1, T×S. Row s of `emission` is state s's distribution. O((T + K)·S).
    >>> categoricalLogEm([1, 0], [[0.9, 0.1], [0.2, 0.8]])
    [[-2.302585, -0.223144], [-0.105361, -1.609438]]
    """

@_definition
def seenCovariance(covariance: _npt.ArrayLike, seen: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def seenCovariance(covariance: [D, D], seen: [D])

    The covariance of the entries that were seen, with the others made independent and of variance 1. O(D²).
    >>> seenCovariance([[4, 1], [1, 9]], [1, 0])
    [[4, 0], [0, 1]]
    """

@_definition
def multiNormalLogEm(x: _npt.ArrayLike, means: _npt.ArrayLike, covariances: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def multiNormalLogEm(x: [T, D], means: [S, D], covariances: [S, D, D])

    Multivariate normal log-densities, T×S, with a mean and a covariance matrix for each state. A row with some entries
    missing gets the density of the others. O(T·S·D²), and O(S·D³) for each such row.
    >>> multiNormalLogEm([[1, 1], [1, 0 / 0]], [[0, 0]], [[[1, 0.5], [0.5, 1]]])
    [[-2.360703], [-1.418939]]
    """
