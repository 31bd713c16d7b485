# Written from Prelude.DiscreteHmm by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Hidden Markov models over the symbols 0 … K−1, and their training by Baum–Welch.

A model `m` is the record {start, transition, emission}: S, S×S and S×K. Its entries must be finite and not negative,
but its rows need not sum to 1. `obs` is a vector of T symbols, and `dataset` a list of such vectors of any lengths.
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

__all__ = ['hmmModel', 'hmmInit', 'hmmForwardScaled', 'hmmLogLikelihood', 'hmmForward', 'hmmBatchedLogLikelihood', 'hmmBatchedForward', 'hmmCounts', 'hmmAddCounts', 'hmmUpdate', 'baumWelchStep', 'baumWelchEpoch']

@_t.type_check_only
class HmmModelResult(_Result):
    start: _npt.NDArray[_np.float64]
    transition: _npt.NDArray[_np.float64]
    emission: _npt.NDArray[_np.float64]

@_definition
def hmmModel(start: _npt.ArrayLike, transition: _npt.ArrayLike, emission: _npt.ArrayLike) -> HmmModelResult:
    """fn hmmModel(start: [S], transition: [S, S], emission: [S, K])

    A model from its three tables, whose shapes must agree. Free.
    >>> hmmModel([1], [[1]], [[0.9, 0.1]]).emission
    [[0.9, 0.1]]
    """

@_t.type_check_only
class HmmInitResult(_Result):
    start: _npt.NDArray[_np.float64]
    transition: _npt.NDArray[_np.float64]
    emission: _npt.NDArray[_np.float64]

@_definition
def hmmInit(states: _t.SupportsFloat, symbols: _t.SupportsFloat) -> HmmInitResult:
    """fn hmmInit(states: [], symbols: [])

    The model in which everything is equally likely. Training cannot tell its states apart; fitCategorical, in
    Prelude.HiddenMarkov, starts from random models. O(S·(S + K)).
    >>> hmmInit(2, 4).emission
    [[0.25, 0.25, 0.25, 0.25], [0.25, 0.25, 0.25, 0.25]]
    """

@_definition
def emissionProb(m: _t.Any, state: _t.SupportsFloat, symbol: _t.SupportsFloat) -> _t.Any:
    """def emissionProb(m, state: [], symbol: [])

    The chance that a state emits a symbol. O(1).
    >>> emissionProb(hmmModel([1], [[1]], [[0.9, 0.1]]), 0, 1)
    0.1
    """

@_definition
def emissionVec(m: _t.Any, symbol: _t.SupportsFloat) -> _t.Any:
    """def emissionVec(m, symbol: [])

    The chance of a symbol in each state. O(S).
    >>> emissionVec(hmmInit(2, 4), 3)
    [0.25, 0.25]
    """

@_t.type_check_only
class NormalizeVecResult(_Result):
    unit: _npt.NDArray[_np.float64]
    total: float

@_definition
def normalizeVec(v: _npt.ArrayLike) -> NormalizeVecResult:
    """def normalizeVec(v: [n])

    {unit, total}: v divided by its sum, and that sum. If the sum is 0, unit is uniform. O(n).
    >>> normalizeVec([1, 3]).unit
    [0.25, 0.75]
    """

@_t.type_check_only
class HmmForwardScaledResult(_Result):
    alphas: _t.Any
    scales: _t.Any

@_definition
def hmmForwardScaled(m: _t.Any, obs: _npt.ArrayLike) -> HmmForwardScaledResult:
    """fn hmmForwardScaled(m, obs: [T])

    {alphas, scales}: the distribution of each step's state given the symbols so far, T×S, and the chance of each symbol
    given those before it, T. An impossible step has scale 0, and the pass goes on from a uniform row. O(T·S²).
    >>> hmmForwardScaled(hmmModel([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]), [0, 1]).scales
    [0.62, 0.337097]
    """

@_definition
def hmmLogLikelihood(m: _t.Any, obs: _npt.ArrayLike) -> _t.Any:
    """fn hmmLogLikelihood(m, obs: [T])

    The log-probability of a sequence, at any length: −∞ if it is impossible, 0 if it is empty. O(T·S²) time, and no
    memory that grows with T.
    >>> hmmLogLikelihood(hmmInit(2, 4), [0, 3])
    -2.772589
    """

@_definition
def hmmForward(m: _t.Any, obs: _npt.ArrayLike) -> _t.Any:
    """fn hmmForward(m, obs: [T])

    The probability of a sequence: 0 only if it is impossible, 1 if it is empty. One too small for a float comes back
    as the smallest float, 5e-324, so compare long sequences by hmmLogLikelihood. O(T·S²).
    >>> hmmForward(hmmModel([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]]), [0, 1, 0])
    0.10893
    """

@_definition
def hmmBatchedLogLikelihood(m: _t.Any, dataset: _t.Any) -> _t.Any:
    """fn hmmBatchedLogLikelihood(m, dataset: [N, *])

    hmmLogLikelihood of each of N sequences. O(S²) a symbol.
    >>> hmmBatchedLogLikelihood(hmmInit(2, 4), [[0], [3]])
    [-1.386294, -1.386294]
    """

@_definition
def hmmBatchedForward(m: _t.Any, dataset: _t.Any) -> _t.Any:
    """fn hmmBatchedForward(m, dataset: [N, *])

    hmmForward of each of N sequences. O(S²) a symbol.
    >>> hmmBatchedForward(hmmInit(2, 4), [[0], [3]])
    [0.25, 0.25]
    """

@_t.type_check_only
class HmmCountsResult(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any
    logLikelihood: _t.Any

@_definition
def hmmCounts(m: _t.Any, dataset: _t.Any) -> HmmCountsResult:
    """fn hmmCounts(m, dataset: [N, *])

    {start, transition, emission, logLikelihood}: how often, under m, each entry of the model is expected to have been
    used, and m's log-likelihood. All four add up over the parts of a corpus. O(S²) time and O(S) memory a symbol.
    >>> hmmCounts(hmmInit(2, 2), [[0, 0, 1]]).emission
    [[1, 0.5], [1, 0.5]]
    """

@_t.type_check_only
class HmmAddCountsResult(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any
    logLikelihood: _t.Any

@_definition
def hmmAddCounts(a: _t.Any, b: _t.Any) -> HmmAddCountsResult:
    """fn hmmAddCounts(a, b)

    The hmmCounts of two parts of a corpus together. O(S·(S + K)).
    >>> hmmAddCounts(hmmCounts(hmmInit(1, 2), [[0, 0]]), hmmCounts(hmmInit(1, 2), [[1]])).emission
    [[2, 1]]
    """

@_t.type_check_only
class HmmUpdateResult_model(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any

@_t.type_check_only
class HmmUpdateResult(_Result):
    model: HmmUpdateResult_model
    logLikelihood: _t.Any

@_definition
def hmmUpdate(m: _t.Any, counts: _t.Any) -> HmmUpdateResult:
    """fn hmmUpdate(m, counts)

    {model, logLikelihood}: the model that the hmmCounts of m make likeliest, and m's log-likelihood. A state with no
    counts keeps its row of m. O(S·(S + K)).
    >>> hmmUpdate(hmmInit(1, 2), hmmCounts(hmmInit(1, 2), [[0, 0, 0, 1]])).model.emission
    [[0.75, 0.25]]
    """

@_t.type_check_only
class BaumWelchStepResult_model(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any

@_t.type_check_only
class BaumWelchStepResult(_Result):
    model: BaumWelchStepResult_model
    logLikelihood: _t.Any

@_definition
def baumWelchStep(m: _t.Any, obs: _npt.ArrayLike) -> BaumWelchStepResult:
    """fn baumWelchStep(m, obs: [T])

    {model, logLikelihood}: m after one step of EM on a sequence, and its log-likelihood before it. Zeros stay zeros.
    An impossible sequence is an error. O(T·S²) time and O(T·S) memory.
    >>> baumWelchStep(hmmInit(1, 2), [0, 0, 0, 1]).model.emission
    [[0.75, 0.25]]
    """

@_t.type_check_only
class BaumWelchEpochResult_model(_Result):
    start: _t.Any
    transition: _t.Any
    emission: _t.Any

@_t.type_check_only
class BaumWelchEpochResult(_Result):
    model: BaumWelchEpochResult_model
    logLikelihood: _t.Any

@_definition
def baumWelchEpoch(m: _t.Any, dataset: _t.Any) -> BaumWelchEpochResult:
    """fn baumWelchEpoch(m, dataset: [N, *])

    baumWelchStep on the pooled counts of N sequences, whose log-likelihoods add. O(S²) time and O(S) memory a symbol.
    >>> baumWelchEpoch(hmmInit(1, 2), [[0, 0], [0, 1]]).model.emission
    [[0.75, 0.25]]
    """
