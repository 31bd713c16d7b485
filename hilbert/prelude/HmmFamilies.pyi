# Written from Prelude.HmmFamilies by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The Poisson, categorical, normal and multivariate normal families, as fitHmm and refineHmm take them.

`weights` is T×S: the chance of each state at each step. A NaN observation is missing, and carries no weight. The
normal families' parameters may hold the flags `diagonal` and `tied`, which every update then respects.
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

__all__ = []

@_definition
def stateMeans(x: _t.Any, weights: _npt.ArrayLike) -> _t.Any:
    """def stateMeans(x, weights: [T, S])

    For each state, the weighted mean of x, a vector or a T×S table, over the entries that are not NaN. O(T·S).
    >>> stateMeans([1, 3, 0 / 0], [[1, 0], [1, 1], [1, 1]])
    [2, 3]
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
def poissonUpdate(counts: _npt.ArrayLike, weights: _npt.ArrayLike, rates: _t.Any) -> _t.Any:
    """def poissonUpdate(counts: [T], weights: [T, S], rates)

    The rates that the weights make likeliest. A state with no weight keeps its rate. O(T·S).
    >>> poissonUpdate([1, 3], [[1, 0], [1, 1]], [9, 9])
    [2, 3]
    """

@_definition
def poissonGuess(counts: _npt.ArrayLike, states: _t.SupportsFloat, seed: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def poissonGuess(counts: [T], states: [], seed: [])

    Random rates, within the range of the counts. O(T·S).
    >>> poissonGuess([4, 4], 2, 0)
    [4, 4]
    """

@_definition
def categoricalUpdate(obs: _npt.ArrayLike, weights: _npt.ArrayLike, emission: _npt.ArrayLike) -> _npt.NDArray[_np.float64]:
    """def categoricalUpdate(obs: [T], weights: [T, S], emission: [S, K])

    The emission table that the weights make likeliest. A state with no weight keeps its row. O((T + K)·S).
    >>> categoricalUpdate([0, 1], [[3], [1]], [[0.5, 0.5]])
    [[0.75, 0.25]]
    """

@_definition
def categoricalGuess(obs: _npt.ArrayLike, symbols: _t.SupportsFloat, states: _t.SupportsFloat, seed: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def categoricalGuess(obs: [T], symbols: [], states: [], seed: [])

    A random emission table: the frequencies of the symbols, in a stretch of time or shaken. O((T + K)·S).
    >>> categoricalGuess([1, 1], 2, 1, 0)
    [[0, 1]]
    """

@_definition
def isTied(law: _t.Any) -> _t.Any:
    """def isTied(law)

    Whether the states of a normal family, or of a fit, share one covariance. Free.
    >>> isTied({ means ≔ [0, 1], variances ≔ [1, 1], tied ≔ 1 })
    1
    """

@_definition
def isDiagonal(law: _t.Any) -> _t.Any:
    """def isDiagonal(law)

    Whether the covariances of a normal family, or of a fit, are held to be diagonal. Free.
    >>> isDiagonal({ means ≔ [[0]], covariances ≔ [[[1]]] })
    0
    """

@_t.type_check_only
class ColumnMomentsResult(_Result):
    means: _npt.NDArray[_np.float64]
    variances: _npt.NDArray[_np.float64]

@_definition
def columnMoments(x: _npt.ArrayLike) -> ColumnMomentsResult:
    """def columnMoments(x: [T, D])

    {means, variances} of the columns of a T×D matrix, over the entries that are not NaN. O(T·D).
    >>> columnMoments([[1], [3], [0 / 0]]).variances
    [1]
    """

@_definition
def normalTable(x: _npt.ArrayLike, emission: _t.Any) -> _t.Any:
    """def normalTable(x: [T], emission)

    normalLogEm, for the parameters {means, variances}. O(T·S).
    >>> normalTable([0], { means ≔ [0], variances ≔ [1] })
    [[-0.918939]]
    """

@_definition
def normalUpdate(x: _npt.ArrayLike, weights: _npt.ArrayLike, emission: _t.Any) -> _t.Any:
    """def normalUpdate(x: [T], weights: [T, S], emission)

    The {means, variances} that the weights make likeliest. O(T·S).
    >>> normalUpdate([1, 5], [[1], [1]], { means ≔ [0], variances ≔ [1] }).variances
    [4]
    """

@_t.type_check_only
class NormalGuessResult(_Result):
    means: _npt.NDArray[_np.float64]
    variances: _npt.NDArray[_np.float64]

@_definition
def normalGuess(x: _npt.ArrayLike, states: _t.SupportsFloat, seed: _t.SupportsFloat, tied: _t.SupportsFloat = ...) -> NormalGuessResult:
    """def normalGuess(x: [T], states: [], seed: [], tied?: [])

    Random {means, variances} on the scale of x. O(T·S).
    >>> normalGuess([4, 4], 1, 0).means
    [4]
    """

@_definition
def multiNormalTable(x: _npt.ArrayLike, emission: _t.Any) -> _t.Any:
    """def multiNormalTable(x: [T, D], emission)

    multiNormalLogEm, for the parameters {means, covariances}. O(T·S·D²), or O(T·S·D) if they are `diagonal`.
    >>> multiNormalTable([[0]], { means ≔ [[0]], covariances ≔ [[[1]]] })
    [[-0.918939]]
    """

@_definition
def multiNormalUpdate(x: _npt.ArrayLike, weights: _npt.ArrayLike, emission: _t.Any) -> _t.Any:
    """def multiNormalUpdate(x: [T, D], weights: [T, S], emission)

    The next {means, covariances} of EM. A row with some entries missing counts through the others. O(T·S·D²), or
    O(T·S·D) if they are `diagonal`.
    >>> multiNormalUpdate([[1], [5]], [[1], [1]], { means ≔ [[0]], covariances ≔ [[[1]]] }).covariances
    [[[4]]]
    """

@_t.type_check_only
class MultiNormalGuessResult(_Result):
    means: _npt.NDArray[_np.float64]
    covariances: _npt.NDArray[_np.float64]

@_definition
def multiNormalGuess(x: _npt.ArrayLike, states: _t.SupportsFloat, seed: _t.SupportsFloat, diagonal: _t.SupportsFloat = ..., tied: _t.SupportsFloat = ...) -> MultiNormalGuessResult:
    """def multiNormalGuess(x: [T, D], states: [], seed: [], diagonal?: [], tied?: [])

    Random {means, covariances} on the scale of x. The covariances are diagonal. O(T·S·D).
    >>> multiNormalGuess([[4, 7], [4, 7]], 1, 0).means
    [[4, 7]]
    """

@_definition
def normalIsSound(x: _npt.ArrayLike, emission: _t.Any) -> _t.Any:
    """def normalIsSound(x: [T], emission)

    0 if a state's variance has collapsed beside that of x. O(T).
    >>> normalIsSound([1, 5], { means ≔ [1, 5], variances ≔ [1, 1e-20] })
    0
    """

@_definition
def multiNormalIsSound(x: _npt.ArrayLike, emission: _t.Any) -> _t.Any:
    """def multiNormalIsSound(x: [T, D], emission)

    0 if a state has collapsed onto a point, a line or a plane. O(T·D + S·D³).
    >>> multiNormalIsSound([[0, 0], [1, 2]], { means ≔ [[0, 0]], covariances ≔ [[[1, 2], [2, 4]]] })
    0
    """
