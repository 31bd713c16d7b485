# Written from Prelude.HmmTraining by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Expectation–maximisation for a hidden Markov model with any family of emissions.

A family is a few definitions over its `data` and its parameters, `emission`. Either may be a tensor or a record.
  logEm(data, emission)             the T×S table of log-likelihoods
  update(data, weights, emission)   better parameters, given the T×S chance of each state at each step
  guess(data, states, seed)         random parameters to start from
  isSound(data, emission)           0 for parameters that have degenerated; logEm never sees those. Optional.
  diagnose(data, emission, doubt)   a check that can say why `emission` has degenerated. `doubt` is 1 if the other
                                    runs give no answer to be trusted. Optional.
`known` holds the state of each step, or NaN where it is hidden. The log-likelihood is then that of the observations
together with those states.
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

__all__ = ['refineHmm', 'fitHmm']

@_definition
def startOf(fit: _t.Any) -> _t.Any:
    """def startOf(fit)

    Where a new sequence starts under a fit or a model. A fit to one sequence has learned only how that one began, so
    this is each state's share of the steps. O(S), or O(S³) for a fit that has no `shares`.
    >>> startOf({ start ≔ [1, 0], shares ≔ [0.4, 0.6], sequences ≔ 1 })
    [0.4, 0.6]
    """

@_t.type_check_only
class RefineHmmResult(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any
    logLikelihood: _t.Any
    iterations: _t.Any
    converged: _t.Any
    shares: _t.Any
    sequences: _t.Any
    rates: _t.Any
    means: _t.Any
    covariances: _t.Any
    diagonal: _t.Any
    tied: _t.Any

@_definition
def refineHmm(logEm: _t.Any, update: _t.Any, data: _t.Any, model: _t.Any, lengths: _t.Any = ..., tolerance: _t.SupportsFloat = ..., maxIterations: _t.SupportsFloat = ..., isSound: _t.Any = ..., known: _t.Any = ...) -> RefineHmmResult:
    """fn refineHmm(logEm, update, data, model, lengths ≔ rows(data), tolerance: [] ≔ 1e-9 · sum(lengths), maxIterations: [] ≔ 2000, isSound ≔ _anySound, known?)

    EM from the model {start, transition, emission}, or from a fit, until a step gains no more than `tolerance` in
    log-likelihood: {start, transition, emission, logLikelihood, iterations, converged, shares, sequences}. A fit's
    `rates`, or `means` and `covariances`, come back under those names too. Zeros in a model's start and transition stay
    zeros, and the states keep their order. O(T·S²) an iteration, plus the family's own cost.
    >>> refineHmm(poissonLogEm, poissonUpdate, [1, 3], { start ≔ [1], transition ≔ [[1]], emission ≔ [9] }).emission
    [2]
    """

@_definition
def restartsFor(states: _t.SupportsFloat, steps: _t.SupportsFloat) -> float:
    """def restartsFor(states: [], steps: [])

    The default number of restarts, from 10 to 100. More states bring more false summits; long series cost more.
    >>> [restartsFor(3, 100), restartsFor(3, 1e6)]
    [54, 10]
    """

@_t.type_check_only
class FitHmmResult(_Result):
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
def fitHmm(logEm: _t.Any, update: _t.Any, guess: _t.Any, data: _t.Any, states: _t.SupportsFloat, perState: _t.SupportsFloat, lengths: _t.Any = ..., restarts: _t.SupportsFloat = ..., seed: _t.SupportsFloat = ..., tolerance: _t.SupportsFloat = ..., maxIterations: _t.SupportsFloat = ..., isSound: _t.Any = ..., observed: _t.SupportsFloat = ..., diagnose: _t.Any = ..., known: _t.Any = ...) -> FitHmmResult:
    """fn fitHmm(logEm, update, guess, data, states: [], perState: [], lengths ≔ rows(data), restarts: [] ≔ restartsFor(states, sum(lengths)), seed: [] ≔ 0, tolerance: [] ≔ 1e-9 · sum(lengths), maxIterations: [] ≔ 2000, isSound ≔ _anySound, observed: [] ≔ sum(observedSteps(data)), diagnose ≔ _noDiagnosis, known?)

    The best of `restarts` runs of EM from seeded random starts: {start, transition, emission, logLikelihood,
    iterations, converged, aic, bic, shares, sequences, observed}. `perState` is the number of free emission parameters
    of one state. A run that degenerates is discarded, and it is an error if all do. If `data` is a record, give
    `lengths` and `observed`, the number of steps that are not missing. Each restart gets a short trial; the best sixth
    run to the end.
    >>> fitHmm(poissonLogEm, poissonUpdate, poissonGuess, [1, 3], 1, 1).emission
    [2]
    """
