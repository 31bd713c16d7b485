# Written from Prelude.RandomEffects by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Models with random effects. You write the joint density, and the effects are integrated out by Laplace's method.

Which effects interact is found from the density itself. Groups, nests and chains take time and memory in proportion
to the data. Up to 2,000 effects may be dense: those that cross the largest factor, or interact with all the others.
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
from .Optimize import maximize as maximize
from .Optimize import Simplex as Simplex
from .Optimize import Ordered as Ordered
from .Optimize import Covariance as Covariance
from .Optimize import Correlation as Correlation
from .Optimize import Stationary as Stationary
from .Optimize import maximumLikelihood as maximumLikelihood
from .Optimize import derived as derived
from .Optimize import likelihoodRatio as likelihoodRatio

__all__ = ['logIntegral', 'fitMixed']

@_definition
def logIntegral(f: _t.Any, start: _t.Any, nodes: _t.SupportsFloat = ...) -> _t.Any:
    """fn logIntegral(f, start, nodes: [] ≔ 1)

    ln ∫ exp f(u) du by Laplace's method, which is exact if f is quadratic. The mode is sought from `start`, a tensor or
    a record of them, and it is an error if there is none. If f gives a vector, its terms are summed. If each term
    depends on its own row of u alone, more `nodes` give adaptive Gauss–Hermite quadrature. The result has derivatives in
    all that f captures. It costs some tens of gradients of f for groups, nests and chains, and several for each dense
    effect.
    >>> exp(logIntegral(u ↦ 5 · u − exp(u), 0, nodes ≔ 61))
    24
    """

@_t.type_check_only
class FitMixedResult_effects(_Result):
    at: _t.Any
    stdErr: _t.Any

@_t.type_check_only
class FitMixedResult(_Result):
    at: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    covariance: _t.Any
    logLikelihood: _t.Any
    aic: _t.Any
    iterations: _t.Any
    robust: _t.Any
    effects: FitMixedResult_effects
    level: _t.Any
    observed: _t.Any

@_definition
def fitMixed(joint: _t.Any, start: _t.Any, effects: _t.Any, atLeast: _t.Any = ..., atMost: _t.Any = ..., within: _t.Any = ..., nodes: _t.SupportsFloat = ..., level: _t.SupportsFloat = ...) -> FitMixedResult:
    """fn fitMixed(joint, start, effects, atLeast?, atMost?, within?, nodes: [] ≔ 1, level: [] ≔ 0.95)

    Maximises ln ∫ exp joint(p, u) du over the parameters p. `start`, `atLeast`, `atMost`, `within` and `level` are as
    for `maximumLikelihood`, and so are the fields of the result. It also has `effects`, which is {at, stdErr}: the modes
    of u, and their errors given the estimates. Both are like the argument `effects`, which is the start of u. A variance
    of 0 is an answer on its bound. `nodes` is as for `logIntegral`. It costs a hundred or so Hessians in u, and ten
    or twenty more for each parameter.
    >>> let y ≔ [1, 3, 5, 7], joint(p, u) ≔ sum([u ∼ Normal(0, p.sd), y ∼ Normal(p.μ + u[[0, 0, 1, 1]], sqrt(2))])
    ... in round(1000 · fitMixed(joint, { μ ≔ 0, sd ≔ 1 }, zeros(2), atLeast ≔ { sd ≔ 0 }).effects.at)
    [-1500, 1500]
    """
