# Written from Prelude.HiddenMarkov by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Hidden Markov models with any emissions: scoring, decoding, forecasting, sampling and fitting.

`logEm` is T×S, the log-likelihood of step t's observation in state s, and 0 throughout a row that is missing.
`tr` is S×S, with tr[i, j] the chance of moving from i to j, or (T−1)×S×S, where tr[t] leads from step t. `p0` is
the distribution of the first state. `lengths` cuts the T steps into sequences that each start from p0.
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
from .Distributions import Normal as Normal
from .Distributions import LogNormal as LogNormal
from .Distributions import StudentT as StudentT
from .Distributions import Cauchy as Cauchy
from .Distributions import Logistic as Logistic
from .Distributions import Laplace as Laplace
from .Distributions import Uniform as Uniform
from .Distributions import Exponential as Exponential
from .Distributions import Weibull as Weibull
from .Distributions import Gamma as Gamma
from .Distributions import InverseGamma as InverseGamma
from .Distributions import Beta as Beta
from .Distributions import VonMises as VonMises
from .Distributions import Poisson as Poisson
from .Distributions import Bernoulli as Bernoulli
from .Distributions import Binomial as Binomial
from .Distributions import NegativeBinomial as NegativeBinomial
from .Distributions import BetaBinomial as BetaBinomial
from .Distributions import Categorical as Categorical
from .Distributions import logBetween as logBetween
from .Distributions import Truncated as Truncated
from .Distributions import ZeroInflated as ZeroInflated
from .Distributions import Mixture as Mixture
from .Distributions import MultiNormal as MultiNormal
from .Distributions import Dirichlet as Dirichlet
from .Distributions import Lkj as Lkj
from .Distributions import normalTail as normalTail
from .Distributions import chiSquareTail as chiSquareTail
from .Distributions import normalQuantile as normalQuantile
from .Distributions import criticalValue as criticalValue
from .Distributions import chiSquareTest as chiSquareTest
from .Distributions import checkMeasurements as checkMeasurements
from .Distributions import checkCounts as checkCounts
from .Distributions import checkSymbols as checkSymbols
from .Distributions import distributionLogEm as distributionLogEm
from .Distributions import normalLogEm as normalLogEm
from .Distributions import poissonLogEm as poissonLogEm
from .Distributions import categoricalLogEm as categoricalLogEm
from .Distributions import seenCovariance as seenCovariance
from .Distributions import multiNormalLogEm as multiNormalLogEm
from .HmmFamilies import stateMeans as stateMeans
from .HmmFamilies import randomWeights as randomWeights
from .HmmFamilies import poissonUpdate as poissonUpdate
from .HmmFamilies import poissonGuess as poissonGuess
from .HmmFamilies import categoricalUpdate as categoricalUpdate
from .HmmFamilies import categoricalGuess as categoricalGuess
from .HmmFamilies import isTied as isTied
from .HmmFamilies import isDiagonal as isDiagonal
from .HmmFamilies import columnMoments as columnMoments
from .HmmFamilies import normalTable as normalTable
from .HmmFamilies import normalUpdate as normalUpdate
from .HmmFamilies import normalGuess as normalGuess
from .HmmFamilies import multiNormalTable as multiNormalTable
from .HmmFamilies import multiNormalUpdate as multiNormalUpdate
from .HmmFamilies import multiNormalGuess as multiNormalGuess
from .HmmFamilies import normalIsSound as normalIsSound
from .HmmFamilies import multiNormalIsSound as multiNormalIsSound
from .HmmTraining import startOf as startOf
from .HmmTraining import refineHmm as refineHmm
from .HmmTraining import restartsFor as restartsFor
from .HmmTraining import fitHmm as fitHmm
from .Random import normal as normal
from .Random import exponential as exponential
from .Random import gamma as gamma
from .Random import poisson as poisson
from .Random import categorical as categorical

__all__ = ['logLikelihood', 'filtered', 'smoothed', 'bestPath', 'expectedCounts', 'forecast', 'sampleStates', 'drawPath', 'fitCategorical', 'fitPoisson', 'fitGaussian', 'logEmOf', 'decode', 'hmmErrors', 'pseudoResiduals', 'simulate']

@_definition
def logLikelihood(logEm: _npt.ArrayLike, tr: _t.Any, p0: _npt.ArrayLike, lengths: _t.Any = ...) -> _t.Any:
    """fn logLikelihood(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm))

    The log-probability of the observations, −∞ if they are impossible. O(T·S²) time, and no memory that grows with T.
    >>> logLikelihood(ln([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    -2.21705
    """

@_definition
def filtered(logEm: _npt.ArrayLike, tr: _t.Any, p0: _npt.ArrayLike, lengths: _t.Any = ...) -> _t.Any:
    """fn filtered(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm))

    The chance of each state at each step given the observations up to it, T×S. O(T·S²).
    >>> filtered(ln([[0.9, 0.2], [0.1, 0.8]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [[0.870968, 0.129032], [0.196172, 0.803828]]
    """

@_definition
def smoothed(logEm: _npt.ArrayLike, tr: _t.Any, p0: _npt.ArrayLike, lengths: _t.Any = ...) -> _t.Any:
    """fn smoothed(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm))

    The chance of each state at each step given its whole sequence, T×S. O(T·S²).
    >>> smoothed(ln([[0.9, 0.2], [0.1, 0.8]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [[0.800957, 0.199043], [0.196172, 0.803828]]
    """

@_t.type_check_only
class BestPathResult(_Result):
    path: _t.Any
    logProb: _t.Any

@_definition
def bestPath(logEm: _npt.ArrayLike, tr: _t.Any, p0: _npt.ArrayLike, lengths: _t.Any = ...) -> BestPathResult:
    """fn bestPath(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm))

    {path, logProb}: the likeliest T states (Viterbi), and the log-probability of them with the observations. Of
    paths that tie, it takes the lowest last state, then the lowest before that, and so on. O(T·S²).
    >>> bestPath(ln([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4]).path
    [0, 1, 0]
    """

@_t.type_check_only
class ExpectedCountsResult(_Result):
    start: _t.Any
    transition: _t.Any
    occupancy: _t.Any
    logLikelihood: _t.Any

@_definition
def expectedCounts(logEm: _npt.ArrayLike, tr: _t.Any, p0: _npt.ArrayLike, lengths: _t.Any = ...) -> ExpectedCountsResult:
    """fn expectedCounts(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm))

    {start, transition, occupancy, logLikelihood}: how often each state is expected to have begun a sequence (S), to
    have moved to each other (S×S), and to have held at each step (T×S). O(T·S²) time and O(T·S) memory.
    >>> expectedCounts(ln([[1, 0], [1, 1]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4]).transition
    [[0.7, 0.3], [0, 0]]
    """

@_definition
def forecast(logEm: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike, steps: _t.SupportsFloat, lengths: _t.Any = ...) -> _t.Any:
    """fn forecast(logEm: [T, S], tr: [S, S], p0: [S], steps: [], lengths ≔ rows(logEm))

    The chance of each state at each of the steps that follow the last sequence, steps×S. O((T + steps)·S²).
    >>> forecast(ln([[1, 0]]), [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4], 2)
    [[0.7, 0.3], [0.61, 0.39]]
    """

@_definition
def sampleStates(tr: _t.Any, p0: _npt.ArrayLike, steps: _t.SupportsFloat, seed: _t.SupportsFloat = ...) -> _t.Any:
    """fn sampleStates(tr, p0: [S], steps: [], seed: [] ≔ 0)

    A random path of the chain. The same seed gives the same path. O(steps·S).
    >>> sampleStates([[0, 1], [1, 0]], [1, 0], 4, 7)
    [0, 1, 0, 1]
    """

@_definition
def drawPath(logEm: _npt.ArrayLike, tr: _t.Any, p0: _npt.ArrayLike, lengths: _t.Any = ..., seed: _t.SupportsFloat = ...) -> _t.Any:
    """fn drawPath(logEm: [T, S], tr, p0: [S], lengths ≔ rows(logEm), seed: [] ≔ 0)

    One random draw of all T states, given the observations. The same seed gives the same path. O(T·S²).
    >>> drawPath(ln([[1, 1], [1, 1], [1, 0]]), [[0, 1], [1, 0]], [0.5, 0.5])
    [0, 1, 0]
    """

@_t.type_check_only
class FitCategoricalResult(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any
    logLikelihood: _t.Any
    iterations: _t.Any
    converged: _t.Any
    aic: _t.Any
    bic: _t.Any
    shares: _t.Any
    sequences: _t.Any
    observed: _t.Any

@_definition
def fitCategorical(obs: _npt.ArrayLike, states: _t.SupportsFloat, symbols: _t.SupportsFloat, lengths: _t.Any = ..., restarts: _t.SupportsFloat = ..., seed: _t.SupportsFloat = ..., tolerance: _t.SupportsFloat = ..., maxIterations: _t.SupportsFloat = ..., known: _npt.ArrayLike = ...) -> FitCategoricalResult:
    """fn fitCategorical(obs: [T], states: [], symbols: [], lengths ≔ count(obs), restarts: [] ≔ restartsFor(states, count(obs)), seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · count(obs), maxIterations: [] ≔ 2000, known?: [T])

    Fits symbols 0 … symbols − 1: {start, transition, emission, …}, with emission S×symbols. O(T·S²) an iteration.
    >>> fitCategorical([0, 1, 0, 1, 0, 1], 2, 2).transition
    [[0, 1], [1, 0]]
    """

@_t.type_check_only
class FitPoissonResult(_Result):
    start: _t.Any
    transition: _t.Any
    rates: _t.Any
    logLikelihood: _t.Any
    iterations: _t.Any
    converged: _t.Any
    aic: _t.Any
    bic: _t.Any
    shares: _t.Any
    sequences: _t.Any
    observed: _t.Any

@_definition
def fitPoisson(counts: _npt.ArrayLike, states: _t.SupportsFloat, lengths: _t.Any = ..., restarts: _t.SupportsFloat = ..., seed: _t.SupportsFloat = ..., tolerance: _t.SupportsFloat = ..., maxIterations: _t.SupportsFloat = ..., known: _npt.ArrayLike = ...) -> FitPoissonResult:
    """fn fitPoisson(counts: [T], states: [], lengths ≔ count(counts), restarts: [] ≔ restartsFor(states, count(counts)), seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · count(counts), maxIterations: [] ≔ 2000, known?: [T])

    Fits counts: {start, transition, rates, …}. O(T·S²) an iteration.
    >>> fitPoisson([1, 3, 2, 90, 110, 100], 2).rates
    [2, 100]
    """

@_t.type_check_only
class FitGaussianResult(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any
    rates: _t.Any
    means: _t.Any
    covariances: _t.Any
    logLikelihood: _t.Any
    iterations: _t.Any
    converged: _t.Any
    aic: _t.Any
    bic: _t.Any
    shares: _t.Any
    sequences: _t.Any
    observed: _t.Any
    diagonal: _t.Any
    tied: _t.Any

@_definition
def fitGaussian(x: _t.Any, states: _t.SupportsFloat, lengths: _t.Any = ..., restarts: _t.SupportsFloat = ..., seed: _t.SupportsFloat = ..., tolerance: _t.SupportsFloat = ..., maxIterations: _t.SupportsFloat = ..., diagonal: _t.SupportsFloat = ..., tied: _t.SupportsFloat = ..., known: _t.Any = ...) -> FitGaussianResult:
    """fn fitGaussian(x, states: [], lengths ≔ rows(x), restarts: [] ≔ restartsFor(states, rows(x)), seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · rows(x), maxIterations: [] ≔ 2000, diagonal?: [], tied?: [], known?)

    Fits a vector or a T×D matrix: {start, transition, means, covariances, …}. Means and covariances are S and S for a
    vector, else S×D and S×D×D. With `diagonal` the columns are independent within a state, and with `tied` all states
    share one covariance. A run in which a variance collapses is discarded. O(T·S·(S + D²)) an iteration.
    >>> fitGaussian([1, 3, 1, 3, 90, 110, 90, 110], 2).covariances
    [1, 100]
    """

@_definition
def logEmOf(fit: _t.Any, x: _t.Any) -> _t.Any:
    """fn logEmOf(fit, x)

    The T×S table of log-likelihoods of x under a fit, for the definitions that take `logEm`. O(T·S·D²).
    >>> logEmOf({ rates ≔ [1, 2] }, [0])
    [[-1, -2]]
    """

@_t.type_check_only
class DecodeResult(_Result):
    path: _t.Any
    probabilities: _t.Any
    logLikelihood: _t.Any

@_definition
def decode(fit: _t.Any, x: _t.Any, lengths: _t.Any = ...) -> DecodeResult:
    """fn decode(fit, x, lengths ≔ rows(x))

    {path, probabilities, logLikelihood} of x under a fit: the likeliest T states, the T×S chance of each state given
    the whole sequence, and the score. Sequences start from startOf(fit). O(T·S·(S + D²)).
    >>> decode(fitPoisson([1, 3, 2, 90, 110, 100], 2), [95, 104]).path
    [1, 1]
    """

@_t.type_check_only
class HmmErrorsResult(_Result):
    transition: _t.Any
    emission: _t.Any
    rates: _t.Any
    means: _t.Any
    covariances: _t.Any

@_definition
def hmmErrors(fit: _t.Any, x: _t.Any, lengths: _t.Any = ..., known: _t.Any = ...) -> HmmErrorsResult:
    """fn hmmErrors(fit, x, lengths ≔ rows(x), known?)

    Standard errors of a fit, under the names of its `transition` and parameters, from the observed information with
    `start` held fixed. Give the x, `lengths` and `known` that it was fitted to. A chance or a rate on its bound has NaN,
    and is held fixed for the others' errors. It costs two iterations of EM for each of n ≤ 5000 parameters, and O(n³).
    >>> hmmErrors(fitPoisson([1, 3, 2, 90, 110, 100], 2), [1, 3, 2, 90, 110, 100]).rates
    [0.816497, 5.773503]
    """

@_definition
def pseudoResiduals(fit: _t.Any, x: _t.Any, lengths: _t.Any = ...) -> _t.Any:
    """fn pseudoResiduals(fit, x, lengths ≔ rows(x))

    The normal quantile of each observation under its forecast from the steps before; for a count or a symbol, that of
    the middle of its step. Under the model they are independent and about standard normal. They are shaped like x, with
    NaN at its gaps, and each column is judged by itself. Sequences start from startOf(fit). O(T·S·(S + D²)).
    >>> pseudoResiduals({ start ≔ [1], transition ≔ [[1]], means ≔ [10], covariances ≔ [4] }, [12, 0 / 0, −90])
    [1, NaN, -50]
    """

@_t.type_check_only
class SimulateResult(_Result):
    states: _t.Any
    observations: _t.Any

@_definition
def simulate(fit: _t.Any, steps: _t.SupportsFloat, seed: _t.SupportsFloat = ...) -> SimulateResult:
    """fn simulate(fit, steps: [], seed: [] ≔ 0)

    {states, observations}: a random sequence from a fit, which starts from startOf(fit). The same seed gives the same
    sequence. O(steps·(S + D²)), or O(steps·S·log K) for symbols.
    >>> simulate({ start ≔ [1, 0], transition ≔ [[0, 1], [1, 0]], emission ≔ [[0, 0, 1], [1, 0, 0]] }, 3).observations
    [2, 0, 2]
    """
