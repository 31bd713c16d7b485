# Written from Prelude.Sequences by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Models that read time: hidden Markov models, the scalar Kalman filter, Kaplan–Meier and Cox.

`em` is T×S, the likelihood of step t's observation in state s. `tr` is S×S, with tr[i, j] the chance of moving from
i to j, and `p0` is the distribution of the first state. Each of n subjects has a time `t`, an indicator `d` (1 for
an event, 0 if censored) and a row of the n×p covariates `x`.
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
def stepIds(em: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def stepIds(em: [T, S])

    The step numbers 0 … T−1 of a T×S matrix. Free.
    >>> stepIds([[5, 6], [7, 8]])
    [0, 1]
    """

@_definition
def atStep(em: _npt.ArrayLike, ids: _npt.ArrayLike, t: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def atStep(em: [T, S], ids: [T], t: [])

    The sum of the rows of em whose id is t. With stepIds that is row t, and costs O(S); otherwise O(T·S).
    >>> atStep([[5, 6], [7, 8]], [0, 1], 1)
    [7, 8]
    """

@_definition
def scatterAt(v: _npt.ArrayLike, ids: _npt.ArrayLike, t: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def scatterAt(v: [S], ids: [T], t: [])

    A T×S matrix with v in the rows whose id is t, and 0 elsewhere. Adding it to a table in a loop costs O(S).
    >>> scatterAt([5, 6], [0, 1], 1)
    [[0, 0], [5, 6]]
    """

@_definition
def transposed(em: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def transposed(em: [T, S])

    The transpose of a matrix. Free until it is stored.
    >>> transposed([[1, 2], [3, 4]])
    [[1, 3], [2, 4]]
    """

@_definition
def ahead(a: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def ahead(a: [S], tr: [S, S])

    Carries a vector over states one step through the transitions. O(S²).
    >>> ahead([1, 0], [[0.7, 0.3], [0.4, 0.6]])
    [0.7, 0.3]
    """

@_definition
def forwardStep(a: _npt.ArrayLike, at: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def forwardStep(a: [S], at: [S], tr: [S, S])

    One forward step: through the transitions, then weighted by the emissions `at`. O(S²).
    >>> forwardStep([1, 0], [0.1, 0.8], [[0.7, 0.3], [0.4, 0.6]])
    [0.07, 0.24]
    """

@_definition
def forwardLoop(k: _t.SupportsFloat, em: _npt.ArrayLike, ids: _npt.ArrayLike, tr: _npt.ArrayLike, a: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def forwardLoop(k: [], em: [T, S], ids: [T], tr: [S, S], a: [S])

    Applies the last k forward steps to a. O(k·S²).
    >>> forwardLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 0])
    [0.07, 0.24]
    """

@_definition
def scaleOf(a: _npt.ArrayLike, at: _npt.ArrayLike, tr: _npt.ArrayLike) -> float:
    """def scaleOf(a: [S], at: [S], tr: [S, S])

    The total of one forward step, at least 1e-300. O(S²).
    >>> scaleOf([1, 0], [0.1, 0.8], [[0.7, 0.3], [0.4, 0.6]])
    0.31
    """

@_definition
def rescaled(a: _npt.ArrayLike, at: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def rescaled(a: [S], at: [S], tr: [S, S])

    One forward step divided by its total. O(S²).
    >>> rescaled([1, 0], [1, 1], [[0.7, 0.3], [0.4, 0.6]])
    [0.7, 0.3]
    """

@_definition
def firstScale(em: _npt.ArrayLike, p0: _npt.ArrayLike) -> float:
    """def firstScale(em: [T, S], p0: [S])

    The total of the first forward variable, at least 1e-300. O(S).
    >>> firstScale([[0.9, 0.2]], [0.6, 0.4])
    0.62
    """

@_definition
def logLoop(k: _t.SupportsFloat, em: _npt.ArrayLike, ids: _npt.ArrayLike, tr: _npt.ArrayLike, a: _npt.ArrayLike, run: _t.SupportsFloat) -> float:
    """def logLoop(k: [], em: [T, S], ids: [T], tr: [S, S], a: [S], run: [])

    Applies the last k rescaled steps, adding the logarithm of each total to `run`. O(k·S²).
    >>> logLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 0], 0)
    -1.171183
    """

@_definition
def alphaLoop(k: _t.SupportsFloat, em: _npt.ArrayLike, ids: _npt.ArrayLike, tr: _npt.ArrayLike, a: _npt.ArrayLike, acc: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def alphaLoop(k: [], em: [T, S], ids: [T], tr: [S, S], a: [S], acc: [T, S])

    Applies the last k forward steps, adding each result to its row of acc. O(k·S²).
    >>> alphaLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 0], zeros(2, 2))
    [[0, 0], [0.07, 0.24]]
    """

@_definition
def behind(b: _npt.ArrayLike, at: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def behind(b: [S], at: [S], tr: [S, S])

    One backward step, from the next step's backward variable b and emissions `at`. O(S²).
    >>> behind([1, 1], [0.1, 0.8], [[0.7, 0.3], [0.4, 0.6]])
    [0.31, 0.52]
    """

@_definition
def backwardLoop(k: _t.SupportsFloat, em: _npt.ArrayLike, ids: _npt.ArrayLike, tr: _npt.ArrayLike, b: _npt.ArrayLike, acc: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def backwardLoop(k: [], em: [T, S], ids: [T], tr: [S, S], b: [S], acc: [T, S])

    Applies k backward steps, from row k down, adding each result to its row of acc. O(k·S²).
    >>> backwardLoop(1, [[1, 1], [0.1, 0.8]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [1, 1], zeros(2, 2))
    [[0.31, 0.52], [0, 0]]
    """

@_definition
def bestFrom(d: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def bestFrom(d: [S], tr: [S, S])

    For each next state, the largest product of a score and a transition into it. O(S²).
    >>> bestFrom([0.5, 0.5], [[0.7, 0.3], [0.4, 0.6]])
    [0.35, 0.3]
    """

@_definition
def viterbiStep(d: _npt.ArrayLike, at: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def viterbiStep(d: [S], at: [S], tr: [S, S])

    One Viterbi step: the best transition, weighted by the emissions `at`. O(S²).
    >>> viterbiStep([0.5, 0.5], [1, 0.5], [[0.7, 0.3], [0.4, 0.6]])
    [0.35, 0.15]
    """

@_definition
def viterbiLoop(k: _t.SupportsFloat, em: _npt.ArrayLike, ids: _npt.ArrayLike, tr: _npt.ArrayLike, d: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def viterbiLoop(k: [], em: [T, S], ids: [T], tr: [S, S], d: [S])

    Applies the last k Viterbi steps to d. O(k·S²).
    >>> viterbiLoop(1, [[1, 1], [1, 0.5]], [0, 1], [[0.7, 0.3], [0.4, 0.6]], [0.5, 0.5])
    [0.35, 0.15]
    """

@_definition
def forward(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def forward(em: [T, S], tr: [S, S], p0: [S])

    The last forward variable: for each state, the probability of all the observations and of ending there. O(T·S²).
    >>> forward([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [0.08631, 0.02262]
    """

@_definition
def seqLikelihood(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> float:
    """def seqLikelihood(em: [T, S], tr: [S, S], p0: [S])

    The probability of the observations. On long sequences it rounds to 0; seqLogLikelihood does not. O(T·S²).
    >>> seqLikelihood([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    0.10893
    """

@_definition
def seqLogLikelihood(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> float:
    """def seqLogLikelihood(em: [T, S], tr: [S, S], p0: [S])

    The log-probability of the observations, at any length. An impossible step, and each one after it, adds
    ln 1e-300 ≈ −691. O(T·S²) time and O(S²) memory.
    >>> seqLogLikelihood([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    -2.21705
    """

@_definition
def alphas(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def alphas(em: [T, S], tr: [S, S], p0: [S])

    Every forward variable, T×S and unscaled. O(T·S²).
    >>> alphas([[0.9, 0.2], [0.1, 0.8]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [[0.54, 0.08], [0.041, 0.168]]
    """

@_definition
def betas(em: _npt.ArrayLike, tr: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def betas(em: [T, S], tr: [S, S])

    Every backward variable, T×S and unscaled: the probability of what follows step t, given the state there. O(T·S²).
    >>> betas([[0.9, 0.2], [0.1, 0.8]], [[0.7, 0.3], [0.4, 0.6]])
    [[0.31, 0.52], [1, 1]]
    """

@_definition
def joint(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def joint(em: [T, S], tr: [S, S], p0: [S])

    alphas times betas, T×S: the probability of all the observations and of each state at each step. O(T·S²).
    >>> joint([[0.9, 0.2], [0.1, 0.8]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [[0.1674, 0.0416], [0.041, 0.168]]
    """

@_definition
def posteriors(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def posteriors(em: [T, S], tr: [S, S], p0: [S])

    The probability of each state at each step given the whole sequence, T×S, at any length. An impossible sequence is
    an error. O(T·S²).
    >>> posteriors([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [[0.810521, 0.189479], [0.259708, 0.740292], [0.792344, 0.207656]]
    """

@_definition
def emissionCounts(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike, o: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def emissionCounts(em: [T, S], tr: [S, S], p0: [S], o: [T, K])

    How often each state is expected to have emitted each symbol, S×K. Row t of o is the one-hot of step t's symbol.
    O(T·S·(S + K)).
    >>> emissionCounts([[1, 0], [0, 1]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4], [[0, 1], [1, 0]])
    [[0, 1], [1, 0]]
    """

@_definition
def reEmission(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike, o: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def reEmission(em: [T, S], tr: [S, S], p0: [S], o: [T, K])

    The Baum–Welch update of an emission table, S×K. A state that is never visited gets zeros. O(T·S·(S + K)).
    >>> reEmission([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4], [[1, 0], [0, 1], [1, 0]])
    [[0.860565, 0.139435], [0.349153, 0.650847]]
    """

@_definition
def viterbi(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def viterbi(em: [T, S], tr: [S, S], p0: [S])

    For each state, the probability of the likeliest path that ends there, unscaled. O(T·S²).
    >>> viterbi([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [0.046656, 0.015552]
    """

@_definition
def bestPathOdds(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> float:
    """def bestPathOdds(em: [T, S], tr: [S, S], p0: [S])

    The probability of the observations together with their likeliest path. O(T·S²).
    >>> bestPathOdds([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    0.046656
    """

@_definition
def lastState(em: _npt.ArrayLike, tr: _npt.ArrayLike, p0: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def lastState(em: [T, S], tr: [S, S], p0: [S])

    1 at the last state of the likeliest path and 0 elsewhere, at any length. Scores that are equal to rounding tie, and
    are all marked. An impossible sequence is an error. O(T·S²).
    >>> lastState([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])
    [1, 0]
    """

@_definition
def predicted(x: _t.Any, f: _t.Any) -> _t.Any:
    """def predicted(x, f)

    The predicted state. O(1).
    >>> predicted(2, 3)
    6
    """

@_definition
def spreadAhead(p: _t.Any, f: _t.Any, q: _t.Any) -> _t.Any:
    """def spreadAhead(p, f, q)

    The predicted variance. O(1).
    >>> spreadAhead(2, 3, 4)
    22
    """

@_definition
def gainOf(p: _t.Any, f: _t.Any, q: _t.Any, r: _t.Any) -> _t.Any:
    """def gainOf(p, f, q, r)

    The Kalman gain: from 0, ignore the measurement, to 1, trust it alone. O(1).
    >>> gainOf(1, 1, 0, 1)
    0.5
    """

@_definition
def corrected(x: _t.Any, p: _t.Any, f: _t.Any, q: _t.Any, r: _t.Any, z: _t.Any) -> _t.Any:
    """def corrected(x, p, f, q, r, z)

    The estimate after predicting and then seeing z. A NaN z is skipped. It moves from the prediction or from z,
    whichever is trusted more, so that nothing cancels. O(1).
    >>> corrected(0, 1, 1, 0, 1, 2)
    1
    """

@_definition
def narrowed(p: _t.Any, f: _t.Any, q: _t.Any, r: _t.Any) -> _t.Any:
    """def narrowed(p, f, q, r)

    The variance after that step: (1 − K)·P⁻, computed as K·r so that a vague start does not cancel. O(1).
    >>> narrowed(1, 1, 0, 1)
    0.5
    """

@_definition
def pickOne(v: _npt.ArrayLike, ids: _npt.ArrayLike, t: _t.SupportsFloat) -> float:
    """def pickOne(v: [T], ids: [T], t: [])

    The sum of the entries of v whose id is t. With positions(v) that is entry t, and costs O(1); otherwise O(T).
    >>> pickOne([5, 6], [0, 1], 1)
    6
    """

@_definition
def filterLoop(k: _t.SupportsFloat, zs: _npt.ArrayLike, ids: _npt.ArrayLike, f: _t.Any, q: _t.Any, r: _t.Any, x: _t.Any, p: _t.Any) -> _t.Any:
    """def filterLoop(k: [], zs: [T], ids: [T], f, q, r, x, p)

    Applies the last k steps of the filter, and gives the estimate. O(k).
    >>> filterLoop(1, [9, 2], [0, 1], 1, 0, 1, 0, 1)
    1
    """

@_definition
def kalman(zs: _npt.ArrayLike, f: _t.SupportsFloat, q: _t.SupportsFloat, r: _t.SupportsFloat, x0: _t.SupportsFloat, p0: _t.SupportsFloat) -> float:
    """def kalman(zs: [T], f: [], q: [], r: [], x0: [], p0: [])

    The estimate after all the measurements, from a start x0 of variance p0. NaN measurements are skipped. O(T).
    >>> kalman([1, 2, 3], 1, 0, 1, 0, 1e16)
    2
    """

@_definition
def idxHeld(t: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def idxHeld(t: [n])

    The n×n matrix whose entry i, j is i.
    >>> idxHeld([5, 6])
    [[0, 0], [1, 1]]
    """

@_definition
def idxLaid(t: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def idxLaid(t: [n])

    The n×n matrix whose entry i, j is j.
    >>> idxLaid([5, 6])
    [[0, 1], [0, 1]]
    """

@_definition
def sameTime(t: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def sameTime(t: [n])

    The n×n matrix that is 1 where two subjects share a time.
    >>> sameTime([5, 6])
    [[1, 0], [0, 1]]
    """

@_definition
def riskSet(t: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def riskSet(t: [n])

    The n×n matrix that is 1 where subject j is still at risk at subject i's time.
    >>> riskSet([5, 6])
    [[1, 1], [0, 1]]
    """

@_definition
def isFirst(t: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def isFirst(t: [n])

    1 for the first subject listed at each distinct time. O(n log n).
    >>> isFirst([2, 1, 2])
    [1, 1, 0]
    """

@_definition
def atRisk(t: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def atRisk(t: [n])

    For each subject, how many last at least as long. O(n log n).
    >>> atRisk([2, 1, 2])
    [2, 3, 2]
    """

@_definition
def failuresAt(t: _npt.ArrayLike, d: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def failuresAt(t: [n], d: [n])

    For each subject, how many events share its time. O(n log n).
    >>> failuresAt([2, 1, 2], [1, 1, 0])
    [1, 1, 1]
    """

@_definition
def upTo(t: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def upTo(t: [n])

    The n×n matrix that is 1 where subject j is the first at its time, and that time is no later than subject i's.
    >>> upTo([2, 1, 2])
    [[1, 1, 0], [0, 1, 0], [1, 1, 0]]
    """

@_definition
def hazardAt(t: _npt.ArrayLike, d: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def hazardAt(t: [n], d: [n])

    The hazard at each subject's time: events there over the number at risk. O(n log n).
    >>> hazardAt([2, 1, 2], [1, 1, 0])
    [0.5, 0.333333, 0.5]
    """

@_definition
def survival(t: _npt.ArrayLike, d: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def survival(t: [n], d: [n])

    The Kaplan–Meier estimate at each subject's own time, in the order given. A factor of 0 counts as 1e-300.
    O(n log n).
    >>> survival([3, 1, 4, 2, 5, 2], [1, 1, 0, 1, 0, 1])
    [0.333333, 0.833333, 0.333333, 0.5, 0.333333, 0.5]
    """

@_definition
def columnTotals(x: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def columnTotals(x: [n, p])

    The sum of each column. O(n·p).
    >>> columnTotals([[1, 2], [3, 4]])
    [4, 6]
    """

@_definition
def hazardOf(x: _npt.ArrayLike, b: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def hazardOf(x: [n, p], b: [p])

    Each subject's relative hazard exp(x·b), with the exponent held within ±30. O(n·p).
    >>> hazardOf([[0], [1]], [1])
    [1, 2.718282]
    """

@_definition
def riskTotal(t: _npt.ArrayLike, x: _npt.ArrayLike, b: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def riskTotal(t: [n], x: [n, p], b: [p])

    The sum of hazardOf over each subject's risk set. O(n log n + n·p).
    >>> riskTotal([1, 2], [[0], [1]], [1])
    [3.718282, 2.718282]
    """

@_definition
def riskMean(t: _npt.ArrayLike, x: _npt.ArrayLike, b: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def riskMean(t: [n], x: [n, p], b: [p])

    The mean of the covariates over each subject's risk set, weighted by exp(x·b) with no clamp; n×p. O(n log n + n·p).
    >>> riskMean([1, 2], [[0], [1]], [0])
    [[0.5], [1]]
    """

@_definition
def coxLogPartial(t: _npt.ArrayLike, d: _npt.ArrayLike, x: _npt.ArrayLike, b: _npt.ArrayLike) -> float:
    """def coxLogPartial(t: [n], d: [n], x: [n, p], b: [p])

    The log partial likelihood ℓ(b) = Σᵢ dᵢ (xᵢ·b − ln Σ exp(xⱼ·b)), the inner sum over i's risk set. O(n log n + n·p).
    >>> coxLogPartial([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [[1], [1], [0], [1], [0], [0]], [0])
    -6.579251
    """

@_definition
def coxScore(t: _npt.ArrayLike, d: _npt.ArrayLike, x: _npt.ArrayLike, b: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def coxScore(t: [n], d: [n], x: [n, p], b: [p])

    The gradient of ℓ at b: Σᵢ dᵢ (xᵢ − riskMeanᵢ). It is 0 at the maximum. O(n log n + n·p).
    >>> coxScore([1, 2], [1, 1], [[1], [0]], [0])
    [0.5]
    """

@_definition
def coxLoop(k: _t.SupportsFloat, r: _t.SupportsFloat, t: _npt.ArrayLike, d: _npt.ArrayLike, x: _npt.ArrayLike, b: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def coxLoop(k: [], r: [], t: [n], d: [n], x: [n, p], b: [p])

    Takes k steps of gradient ascent of size r from b. O(n log n + k·n·p).
    >>> coxLoop(1, 0.1, [1, 2], [1, 1], [[1], [0]], [0])
    [0.05]
    """

@_definition
def coxFit(k: _t.SupportsFloat, r: _t.SupportsFloat, t: _npt.ArrayLike, d: _npt.ArrayLike, x: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def coxFit(k: [], r: [], t: [n], d: [n], x: [n, p])

    The coefficients after k steps of gradient ascent of size r from 0. It is an error if ℓ ends below its start.
    Prelude.Survival's cox needs no step size. O(n log n + k·n·p).
    >>> coxFit(200, 0.1, [1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1], [[1], [1], [0], [1], [0], [0]])
    [1.687846]
    """
