# Written from Prelude.Distributions by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Probability distributions, for `y ∼ Normal(μ, σ)`; the tables of log-likelihoods for hidden Markov models; and the
tails and quantiles that tests and bands need.

A distribution is a record of definitions: `logDensity(x)`, `logCdf(x)`, `logTail(x)`, which is ln P(X > x),
`quantile(p)` and `draw(seed, counter)`. All are entrywise: each parameter is a scalar, or has the shape of x. A
single counter gives an independent draw for each entry of the parameters. Outside the support the log-density is −∞.
A parameter out of range, a NaN or a fractional count is an error. A density takes one pass. The tails of StudentT,
the gammas, Beta and the counts take 56 terms for each entry, and their quantiles about ten tails.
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

@_t.type_check_only
class NormalResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Normal(μ: _t.Any, σ: _t.Any) -> NormalResult:
    """def Normal(μ, σ)

    The normal distribution, with mean μ and standard deviation σ.
    >>> [1 ∼ Normal(0, 2), Normal(0, 1).logTail(40), Normal(0, 1).quantile(0.975)]
    [-1.737086, -804.608442, 1.959964]
    """

@_t.type_check_only
class LogNormalResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def LogNormal(μ: _t.Any, σ: _t.Any) -> LogNormalResult:
    """def LogNormal(μ, σ)

    The distribution of exp(X), where X is Normal(μ, σ).
    >>> [1 ∼ LogNormal(0, 1), LogNormal(2, 1).quantile(0.5)]
    [-0.918939, 7.389056]
    """

@_t.type_check_only
class StudentTResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def StudentT(ν: _t.Any, μ: _t.Any, σ: _t.Any) -> StudentTResult:
    """def StudentT(ν, μ, σ)

    μ + σ·T, where T is Student's t with ν degrees of freedom. ν = ∞ gives the normal distribution.
    >>> [1 ∼ StudentT(1, 0, 1), StudentT(10, 0, 1).quantile(0.975)]
    [-1.837877, 2.228139]
    """

@_t.type_check_only
class CauchyResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Cauchy(μ: _t.Any, σ: _t.Any) -> CauchyResult:
    """def Cauchy(μ, σ)

    Cauchy's distribution, with median μ and quartiles μ ± σ.
    >>> [1 ∼ Cauchy(0, 1), Cauchy(0, 2).quantile(0.75)]
    [-1.837877, 2]
    """

@_t.type_check_only
class LogisticResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Logistic(μ: _t.Any, s: _t.Any) -> LogisticResult:
    """def Logistic(μ, s)

    The logistic distribution, whose cdf is sigmoid((x − μ) / s).
    >>> exp([0 ∼ Logistic(0, 1), Logistic(0, 1).logCdf(ln(3))])
    [0.25, 0.75]
    """

@_t.type_check_only
class LaplaceResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Laplace(μ: _t.Any, b: _t.Any) -> LaplaceResult:
    """def Laplace(μ, b)

    Laplace's distribution, with median μ and mean absolute deviation b.
    >>> 3 ∼ Laplace(1, 0.5)
    -4
    """

@_t.type_check_only
class UniformResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Uniform(a: _t.Any, b: _t.Any) -> UniformResult:
    """def Uniform(a, b)

    The uniform distribution from a to b.
    >>> exp([2 ∼ Uniform(1, 5), 6 ∼ Uniform(1, 5), Uniform(1, 5).logTail(2)])
    [0.25, 0, 0.75]
    """

@_t.type_check_only
class ExponentialResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Exponential(rate: _t.Any) -> ExponentialResult:
    """def Exponential(rate)

    Waiting times with mean 1 / rate.
    >>> [1 ∼ Exponential(2), Exponential(2).logTail(3)]
    [-1.306853, -6]
    """

@_t.type_check_only
class WeibullResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Weibull(shape: _t.Any, scale: _t.Any) -> WeibullResult:
    """def Weibull(shape, scale)

    Lifetimes that outlast x with chance exp(−(x / scale)^shape).
    >>> [1 ∼ Weibull(2, 1), Weibull(2, 1).logTail(3)]
    [-0.306853, -9]
    """

@_t.type_check_only
class GammaResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Gamma(shape: _t.Any, rate: _t.Any) -> GammaResult:
    """def Gamma(shape, rate)

    The gamma distribution, with mean shape / rate.
    >>> [1 ∼ Gamma(2, 1), Gamma(0.5, 0.5).quantile(0.95)]
    [-1, 3.841459]
    """

@_t.type_check_only
class InverseGammaResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def InverseGamma(shape: _t.Any, scale: _t.Any) -> InverseGammaResult:
    """def InverseGamma(shape, scale)

    The distribution of 1 / X, where X is Gamma(shape, scale).
    >>> [1 ∼ InverseGamma(2, 1), InverseGamma(1, 3).logCdf(1)]
    [-1, -3]
    """

@_t.type_check_only
class BetaResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Beta(a: _t.Any, b: _t.Any) -> BetaResult:
    """def Beta(a, b)

    Shares between 0 and 1, with mean a / (a + b).
    >>> [exp(0.5 ∼ Beta(2, 2)), Beta(2, 1).quantile(0.25)]
    [1.5, 0.5]
    """

@_t.type_check_only
class VonMisesResult(_Result):
    logDensity: _t.Any
    draw: _t.Any
    isContinuous: _t.Any

@_definition
def VonMises(μ: _t.Any, κ: _t.Any) -> VonMisesResult:
    """def VonMises(μ, κ)

    Angles in radians about the direction μ, with concentration κ ≥ 0. The density repeats with each turn, and draws lie
    within π of μ. It has no tails or quantiles.
    >>> [0 ∼ VonMises(0, 0), 0 ∼ VonMises(0, 2)]
    [-1.837877, -0.661871]
    """

@_t.type_check_only
class PoissonResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Poisson(λ: _t.Any = ..., log: _t.Any = ...) -> PoissonResult:
    """def Poisson(λ?, log?)

    Counts with mean λ, or with `log ≔` its logarithm.
    >>> [2 ∼ Poisson(1), 2 ∼ Poisson(log ≔ 0), Poisson(100).quantile(0.5)]
    [-1.693147, -1.693147, 100]
    """

@_t.type_check_only
class BernoulliResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Bernoulli(p: _t.Any = ..., logit: _t.Any = ...) -> BernoulliResult:
    """def Bernoulli(p?, logit?)

    1 with chance p, and otherwise 0; or with `logit ≔` the log-odds.
    >>> [1 ∼ Bernoulli(0.25), 0 ∼ Bernoulli(logit ≔ 800)]
    [-1.386294, -800]
    """

@_t.type_check_only
class BinomialResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Binomial(n: _t.Any, p: _t.Any = ..., logit: _t.Any = ...) -> BinomialResult:
    """def Binomial(n, p?, logit?)

    The successes in n trials, each with chance p; or with `logit ≔` the log-odds.
    >>> exp([1 ∼ Binomial(2, 0.5), Binomial(2, logit ≔ 0).logTail(0)])
    [0.5, 0.75]
    """

@_t.type_check_only
class NegativeBinomialResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def NegativeBinomial(μ: _t.Any, a: _t.Any) -> NegativeBinomialResult:
    """def NegativeBinomial(μ, a)

    Counts with mean μ and variance μ + a·μ². a = 0 gives the Poisson distribution, and R's `size` is 1 / a.
    >>> 3 ∼ NegativeBinomial(2, 1)
    -2.315008
    """

@_t.type_check_only
class BetaBinomialResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def BetaBinomial(n: _t.Any, a: _t.Any, b: _t.Any) -> BetaBinomialResult:
    """def BetaBinomial(n, a, b)

    The successes in n trials that share one chance, which is drawn from Beta(a, b). A tail takes n terms, up to 10⁷.
    >>> exp([1 ∼ BetaBinomial(3, 1, 1), BetaBinomial(3, 1, 1).logCdf(2)])
    [0.25, 0.75]
    """

@_t.type_check_only
class CategoricalResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    isCount: _t.Any

@_definition
def Categorical(p: _t.Any) -> CategoricalResult:
    """def Categorical(p)

    Positions 0 … K−1 with the chances p: a vector, or a matrix with a row for each observation. O(n + K), or O(n·K).
    >>> exp([[2, 0] ∼ Categorical([0.2, 0.3, 0.5]), [1, 0] ∼ Categorical([[0.5, 0.5], [0.2, 0.8]])])
    [0.1, 0.1]
    """

@_definition
def logBetween(d: _t.Any, a: _t.Any, b: _t.Any) -> _t.Any:
    """def logBetween(d, a, b)

    ln P(a < X ≤ b), entrywise, for censored and ordinal data; −∞ unless a < b. The ends may be ±∞. It keeps its digits
    far into either tail, and costs d's tails at both ends.
    >>> logBetween(Normal(0, 1), [−∞, −1, 39], [0, 1, 40])
    [-0.693147, -0.381715, -765.083157]
    """

@_t.type_check_only
class TruncatedResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any

@_definition
def Truncated(d: _t.Any, least: _t.Any = ..., most: _t.Any = ...) -> TruncatedResult:
    """def Truncated(d, least?, most?)

    d, given that it lies from `least` to `most`, both included. Either may be left out. So Truncated(Poisson(λ), 1) has
    no zeros. It costs d's tails at the ends; and far out in a tail, a quantile or a draw costs 65 more.
    >>> exp([1 ∼ Truncated(Uniform(0, 9), 1, 5), 1 ∼ Truncated(Binomial(2, 0.5), 1)])
    [0.25, 0.666667]
    """

@_t.type_check_only
class ZeroInflatedResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any

@_definition
def ZeroInflated(chance: _t.Any, d: _t.Any) -> ZeroInflatedResult:
    """def ZeroInflated(chance, d)

    0 with the given chance, and otherwise a draw from d. If d is continuous, the density at 0 is just that chance. A
    hurdle model is ZeroInflated(chance, Truncated(d, 1)). It costs about as d does.
    >>> exp(ZeroInflated(0.5, Binomial(2, 0.5)).logDensity([0, 1]))
    [0.625, 0.25]
    """

@_t.type_check_only
class MixtureResult(_Result):
    logDensity: _t.Any
    logCdf: _t.Any
    logTail: _t.Any
    quantile: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    axes: _t.Any

@_definition
def Mixture(weights: _npt.ArrayLike, d: _t.Any) -> MixtureResult:
    """def Mixture(weights: [K], d)

    One of K parts, by the chances `weights`. d's parameters have an entry, or a row, for each part, and every entry of x
    is an observation. O(n·K); a quantile costs 65 cdfs.
    >>> exp(Mixture([0.25, 0.75], Uniform([0, 1], [2, 2])).logDensity([0.5, 1.5]))
    [0.125, 0.875]
    """

@_t.type_check_only
class MultiNormalResult(_Result):
    logDensity: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    axes: _t.Any
    logTable: _t.Any

@_definition
def MultiNormal(μ: _t.Any, Σ: _t.Any) -> MultiNormalResult:
    """def MultiNormal(μ, Σ)

    Vectors with mean μ and covariance Σ. x and μ are each a vector, or a matrix with a row for each observation; Σ is
    one matrix, or one for each row. n counters give n rows. O(D³ + n·D²), or O(n·D³).
    >>> [[1, 1], [0, 0]] ∼ MultiNormal([0, 0], [[1, 0.5], [0.5, 1]])
    -4.054739
    """

@_t.type_check_only
class DirichletResult(_Result):
    logDensity: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    axes: _t.Any

@_definition
def Dirichlet(α: _t.Any) -> DirichletResult:
    """def Dirichlet(α)

    Shares that sum to 1, with means in proportion to α. x and α are each a vector, or a matrix with a row for each
    observation. n counters give n rows. O(n·K).
    >>> [0.2, 0.8] ∼ Dirichlet([2, 3])
    0.429182
    """

@_t.type_check_only
class LkjResult(_Result):
    logDensity: _t.Any
    draw: _t.Any
    isContinuous: _t.Any
    axes: _t.Any

@_definition
def Lkj(η: _t.SupportsFloat, size: _t.SupportsFloat = ...) -> LkjResult:
    """def Lkj(η: [], size?: [])

    K×K correlation matrices, with a density in proportion to det(x)^(η − 1). x is one matrix, or a stack of them. A draw
    needs the `size` K, or else a counter with the shape of the result. O(K³) for each.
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
def distributionLogEm(x: _t.Any, d: _t.Any) -> _t.Any:
    """def distributionLogEm(x, d)

    The T×S table of any distribution whose parameters have an entry, or a row, for each state. O(T·S) densities.
    >>> distributionLogEm([0, 0 / 0], Exponential([1, 2]))
    [[0, 0.693147], [0, 0]]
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
