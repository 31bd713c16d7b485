# Written from Prelude.HmmTraining by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Expectation–maximisation for a hidden Markov model with any family of emissions.

A family is a few definitions over its `data` and its parameters, `emission`. Either may be a tensor or a record.
  logEm(data, emission)             the T×S table of log-likelihoods
  update(data, weights, emission)   better parameters, given the T×S chance of each state at each step
  guess(data, states, seed)         random parameters to start from
  isSound(data, emission)           0 for parameters that have degenerated; logEm never sees those. Optional.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .Checks import checkFinite as checkFinite
from .Checks import checkWeights as checkWeights
from .Checks import checkDistribution as checkDistribution
from .Checks import checkEvents as checkEvents
from .Trellis import fromLikelihoods as fromLikelihoods
from .Trellis import fromLogLikelihoods as fromLogLikelihoods
from .Trellis import logAhead as logAhead
from .Trellis import trellisFilter as trellisFilter
from .Trellis import trellisFilterPart as trellisFilterPart
from .Trellis import trellisCounts as trellisCounts
from .Trellis import trellisPath as trellisPath
from .Trellis import placeAmong as placeAmong
from .Trellis import ifPossible as ifPossible
from .Trellis import trellisScore as trellisScore
from .Trellis import checkLengths as checkLengths
from .Trellis import proportionsOr as proportionsOr

__all__ = ['refineHmm', 'fitHmm']

@_definition
def observedSteps(x: _t.Any) -> _t.Any:
    """def observedSteps(x)

    1 for each step of a vector or T×D matrix that has an entry that is not NaN. One pass.
    >>> observedSteps([[1, 0 / 0], [0 / 0, 0 / 0]])
    [1, 0]
    """

@_definition
def refineHmm(logEm: _t.Any, update: _t.Any, data: _t.Any, model: _t.Any, lengths: _t.Any = ..., tolerance: _t.SupportsFloat = ..., maxIterations: _t.SupportsFloat = ..., isSound: _t.Any = ...) -> _t.Any:
    """fn refineHmm(logEm, update, data, model, lengths ≔ rows(data), tolerance: [] ≔ 1e-7, maxIterations: [] ≔ 2000, isSound ≔ _anySound)

    EM from the model {start, transition, emission}, until a step gains no more than `tolerance` in log-likelihood:
    {start, transition, emission, logLikelihood, iterations, converged}. Zeros in start and transition stay zeros, and
    the states keep their order. O(T·S²) an iteration, plus the family's own cost.
    >>> refineHmm(poissonLogEm, poissonUpdate, [1, 3], { start ≔ [1], transition ≔ [[1]], emission ≔ [9] }).emission
    [2]
    """

@_definition
def drawnBy(weights: _npt.ArrayLike, u: _t.SupportsFloat) -> float:
    """def drawnBy(weights: [n], u: [])

    A position, drawn in proportion to the weights by a number u in (0, 1).
    >>> drawnBy([1, 0, 3], 0.25)
    2
    """

@_definition
def randomStretches(steps: _t.SupportsFloat, states: _t.SupportsFloat, seed: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def randomStretches(steps: [], states: [], seed: [])

    Random T×S weights that give each state a stretch of time of its own, for a family's `guess`. O(T·S).
    >>> minimum(randomStretches(10, 2, 0)) > 0
    1
    """

@_definition
def randomWeights(x: _t.Any, states: _t.SupportsFloat, seed: _t.SupportsFloat) -> _t.Any:
    """def randomWeights(x, states: [], seed: [])

    Random T×S weights for a vector or T×D matrix, which `update` can turn into a `guess`. Mostly they give each state
    the steps near one value, and now and then a stretch of time. They do not depend on the units of x. O(T·S·D).
    >>> size(randomWeights([1, 2, 9], 2, 0))
    6
    """

@_definition
def restartsFor(states: _t.SupportsFloat, steps: _t.SupportsFloat) -> float:
    """def restartsFor(states: [], steps: [])

    The default number of restarts, from 10 to 100. More states bring more false summits; long series cost more.
    >>> [restartsFor(3, 100), restartsFor(3, 1e6)]
    [54, 10]
    """

@_definition
def fitHmm(logEm: _t.Any, update: _t.Any, guess: _t.Any, data: _t.Any, states: _t.SupportsFloat, perState: _t.SupportsFloat, lengths: _t.Any = ..., restarts: _t.SupportsFloat = ..., seed: _t.SupportsFloat = ..., tolerance: _t.SupportsFloat = ..., maxIterations: _t.SupportsFloat = ..., isSound: _t.Any = ..., observed: _t.SupportsFloat = ...) -> _t.Any:
    """fn fitHmm(logEm, update, guess, data, states: [], perState: [], lengths ≔ rows(data), restarts: [] ≔ restartsFor(states, sum(lengths)), seed: [] ≔ 0, tolerance: [] ≔ 1e-7, maxIterations: [] ≔ 2000, isSound ≔ _anySound, observed: [] ≔ sum(observedSteps(data)))

    The best of `restarts` runs of EM from seeded random starts: {start, transition, emission, logLikelihood,
    iterations, converged, aic, bic}. `perState` is the number of free emission parameters of one state. A run that
    degenerates is discarded, and it is an error if all do. If `data` is a record, give `lengths` and `observed`, the
    number of steps that are not missing. Every restart costs 10 iterations, and a few run to the end.
    >>> fitHmm(poissonLogEm, poissonUpdate, poissonGuess, [1, 3], 1, 1).emission
    [2]
    """
