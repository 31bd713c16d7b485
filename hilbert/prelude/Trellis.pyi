# Written from Prelude.Trellis by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Forward–backward and Viterbi, written once for every hidden Markov module.

The emissions are read through a definition: observe(source, t) gives step t's likelihoods as the record
{weights, shift, logs}, where logs = ln(weights) + shift. `tr` is S×S, or has a leading axis whose entry t leads
from step t. `lengths` is the number of steps, or a vector for several sequences laid end to end.
With fromLogLikelihoods, the rows of `tr` must sum to about 1.
The passes do not check their input. Tables that the caller does not use are never made.
These are the quick forms. Prelude.ForwardBackward has the recursions as they stand on paper.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .ForwardBackward import sequenceEdges as sequenceEdges
from .ForwardBackward import transitionAt as transitionAt
from .ForwardBackward import forwardBackward as forwardBackward
from .ForwardBackward import chainDifferential as chainDifferential

__all__ = []

@_t.type_check_only
class FromLikelihoodsResult(_Result):
    weights: _t.Any
    shift: _t.Any
    logs: _t.Any

@_definition
def fromLikelihoods(em: _t.Any, t: _t.Any) -> FromLikelihoodsResult:
    """def fromLikelihoods(em, t)

    The emissions of step t, from a T×S table of likelihoods.
    >>> fromLikelihoods([[0.5, 1]], 0).weights
    [0.5, 1]
    """

@_t.type_check_only
class FromLogLikelihoodsResult(_Result):
    weights: _t.Any
    shift: _t.Any
    logs: _t.Any

@_definition
def fromLogLikelihoods(logEm: _t.Any, t: _t.Any) -> FromLogLikelihoodsResult:
    """def fromLogLikelihoods(logEm, t)

    The emissions of step t, from a T×S table of log-likelihoods.
    >>> fromLogLikelihoods([[−900, −900]], 0).weights
    [1, 1]
    """

@_definition
def logAhead(logs: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def logAhead(logs: [S], tr: [S, S])

    Carries log-probabilities through a transition matrix, losing no state however unlikely. O(S²).
    >>> logAhead([0, −2000], [[1, 0], [0, 1]])
    [0, -2000]
    """

@_t.type_check_only
class TrellisFilterResult(_Result):
    score: _t.Any
    stuck: _t.Any
    filtered: _t.Any

@_definition
def trellisFilter(observe: _t.Any, source: _t.Any, tr: _t.Any, p0: _npt.ArrayLike, steps: _t.SupportsFloat, lengths: _t.Any) -> TrellisFilterResult:
    """def trellisFilter(observe, source, tr, p0: [S], steps: [], lengths)

    The forward pass: {score, stuck, filtered}, the last T×S. `stuck` is the first impossible step, or −1 if there is
    none; `score` is the log-likelihood of all that comes before it. O(T·S²).
    >>> trellisFilter(fromLikelihoods, [[1, 0], [0, 1]], [[1, 0], [0, 1]], [0.5, 0.5], 2, 2).stuck
    1
    """

@_t.type_check_only
class TrellisFilterPartResult(_Result):
    score: _t.Any
    stuck: _t.Any
    filtered: _t.Any

@_definition
def trellisFilterPart(observe: _t.Any, source: _t.Any, tr: _t.Any, p0: _npt.ArrayLike, first: _t.SupportsFloat, stop: _t.SupportsFloat, table: _npt.ArrayLike) -> TrellisFilterPartResult:
    """def trellisFilterPart(observe, source, tr, p0: [S], first: [], stop: [], table: [T, S])

    trellisFilter of the steps from `first` up to `stop` as one sequence, written into `table`. O(S²) a step.
    >>> trellisFilterPart(fromLikelihoods, [[1, 1], [0, 1]], [[1, 0], [0, 1]], [0.5, 0.5], 1, 2, zeros(2, 2)).filtered
    [[0, 0], [0, 1]]
    """

@_t.type_check_only
class TrellisCountsResult(_Result):
    score: _t.Any
    stuck: _t.Any
    start: _t.Any
    transition: _t.Any
    occupancy: _t.Any

@_definition
def trellisCounts(observe: _t.Any, source: _t.Any, tr: _t.Any, p0: _npt.ArrayLike, steps: _t.SupportsFloat, lengths: _t.Any) -> TrellisCountsResult:
    """def trellisCounts(observe, source, tr, p0: [S], steps: [], lengths)

    Forward–backward: {score, stuck, start, transition, occupancy}, the expected counts S, S×S and T×S. They mean
    nothing unless `stuck` is −1. O(T·S²).
    >>> trellisCounts(fromLikelihoods, [[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]], [0.5, 0.5], 2, 2).transition
    [[0, 1], [0, 0]]
    """

@_t.type_check_only
class TrellisPathResult(_Result):
    score: _t.Any
    stuck: _t.Any
    path: _t.Any

@_definition
def trellisPath(observe: _t.Any, source: _t.Any, tr: _t.Any, p0: _npt.ArrayLike, steps: _t.SupportsFloat, lengths: _t.Any) -> TrellisPathResult:
    """def trellisPath(observe, source, tr, p0: [S], steps: [], lengths)

    Viterbi: {score, stuck, path}, the log-probability and the T states of the likeliest path. O(T·S²).
    >>> trellisPath(fromLikelihoods, [[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]], [0.5, 0.5], 2, 2).path
    [0, 1]
    """

@_t.type_check_only
class PlaceAmongResult(_Result):
    sequence: float
    step: float

@_definition
def placeAmong(lengths: _npt.ArrayLike, t: _t.SupportsFloat) -> PlaceAmongResult:
    """def placeAmong(lengths: [N], t: [])

    Where step t lies among sequences laid end to end: {sequence, step}, both from 0. O(N).
    >>> placeAmong([2, 0, 3], 3).sequence
    2
    """

@_t.type_check_only
class BatchesOfResult(_Result):
    sequences: _npt.NDArray[_np.float64]
    steps: _npt.NDArray[_np.float64]

@_definition
def batchesOf(lengths: _npt.ArrayLike) -> BatchesOfResult:
    """def batchesOf(lengths: [N])

    Groups neighbouring sequences into B batches of much the same number of steps, to be shared among threads:
    {sequences, steps}, each the B + 1 positions at which batches begin and end. O(N).
    >>> batchesOf([5000, 3000, 2000]).steps
    [0, 5000, 10000]
    """

@_t.type_check_only
class IfPossibleResult(_Result):
    stuck: _t.Any
    score: _t.Any

@_definition
def ifPossible(pass_: _t.Any, lengths: _t.Any = ...) -> IfPossibleResult:
    """def ifPossible(pass, lengths ≔ 0)

    Gives the result of a pass back, or stops the call at the step where its sequence became impossible.
    >>> ifPossible({ stuck ≔ −1, score ≔ 0 }).score
    0
    """

@_definition
def trellisScore(pass_: _t.Any) -> _t.Any:
    """def trellisScore(pass)

    The log-likelihood that a pass found, −∞ if a sequence is impossible.
    >>> trellisScore({ stuck ≔ −1, score ≔ −2 })
    -2
    """

@_definition
def checkLengths(lengths: _t.Any, steps: _t.SupportsFloat) -> _t.Any:
    """def checkLengths(lengths, steps: [])

    `lengths` cuts that many steps into sequences. Gives 1, or stops the call. O(N).
    >>> checkLengths([2, 0, 3], 5)
    1
    """

@_definition
def proportionsOr(counts: _t.Any, kept: _t.Any) -> _t.Any:
    """def proportionsOr(counts, kept)

    Expected counts as probabilities along the last axis. A row with no counts is taken from `kept`. One pass.
    >>> proportionsOr([[1, 3], [0, 0]], [[1, 0], [1, 0]])
    [[0.25, 0.75], [1, 0]]
    """
