# Written from Prelude.Optimize by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The maximum of any function, and maximum likelihood with standard errors.

Both climb by Newton's method on exact derivatives, with L-BFGS if there are many parameters, and check the top by
its values. At a kink or a wall of −∞, an evolution strategy searches on.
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

__all__ = ['maximize', 'maximumLikelihood', 'derived', 'likelihoodRatio']

@_t.type_check_only
class MaximizeResult(_Result):
    at: _t.Any
    value: _t.Any
    iterations: _t.Any
    converged: _t.Any

@_definition
def maximize(objective: _t.Any, start: _t.Any, data: _t.Any = ...) -> MaximizeResult:
    """fn maximize(objective, start, data?)

    Climbs objective(parameters, data) from `start` to a local maximum; without `data`, objective(parameters). `start` is
    a tensor, or a record of them, in any units. Gives {at, value, iterations, converged}, with `at` like `start`. The
    objective may give −∞ to mark a bound. `converged` is 1 only at a maximum: it is 0 beside NaN, and where the function
    levels off or has no limit. An iteration costs a Hessian for up to 12 parameters, and otherwise mostly a gradient and
    O(n); at a kink or a bound, 8n + 20 values and O(n³).
    >>> maximize(p ↦ ln(p.rate) − 4 · p.rate, { rate ≔ 1 }).at.rate
    0.25
    """

@_t.type_check_only
class SimplexResult(_Result):
    start: _t.Any
    lower: _t.Any
    upper: _t.Any
    isFree: _t.Any
    isGuided: _t.Any
    parameters: _t.Any
    logJacobian: _t.Any

@_definition
def Simplex(start: _t.Any, least: _t.Any, most: _t.Any, guide: _t.Any) -> SimplexResult:
    """def Simplex(start, least, most, guide)

    The domain of probabilities that sum to 1 along the last axis, such as weights, or the rows of a transition matrix.
    `atMost` may hold some of them at 0. A row of k has k − 1 free parameters. O(n) at each evaluation.
    >>> Simplex([0.25, 0.75], −∞, ∞, [0, 1]).start
    [0.25, 0]
    """

@_t.type_check_only
class OrderedResult(_Result):
    start: _t.Any
    lower: _t.Any
    upper: _t.Any
    isFree: _t.Any
    parameters: _t.Any
    logJacobian: _t.Any

@_definition
def Ordered(start: _t.Any, least: _t.Any, most: _t.Any, guide: _t.Any) -> OrderedResult:
    """def Ordered(start, least, most, guide)

    The domain of numbers that never fall along the last axis, such as cut points. `atLeast` and `atMost` may bound
    them too. O(n) at each evaluation.
    >>> Ordered([1, 3], −∞, ∞, 0).start
    [1, 2]
    """

@_t.type_check_only
class CovarianceResult(_Result):
    start: _t.Any
    lower: _t.Any
    upper: _t.Any
    isFree: _t.Any
    isGuided: _t.Any
    isCovariance: _t.Any
    parameters: _t.Any
    logJacobian: _t.Any

@_definition
def Covariance(start: _t.Any, least: _t.Any, most: _t.Any, guide: _t.Any) -> CovarianceResult:
    """def Covariance(start, least, most, guide)

    The domain of covariance matrices, on the last two axes. The start is positive definite, but an estimate may be
    singular. A k×k matrix has k(k + 1) / 2 free parameters. O(k³) at each evaluation.
    >>> Covariance([[4]], −∞, ∞, [[1]]).start
    [[2]]
    """

@_t.type_check_only
class CorrelationResult(_Result):
    start: _t.Any
    lower: _t.Any
    upper: _t.Any
    isFree: _t.Any
    isGuided: _t.Any
    parameters: _t.Any
    logJacobian: _t.Any

@_definition
def Correlation(start: _t.Any, least: _t.Any, most: _t.Any, guide: _t.Any) -> CorrelationResult:
    """def Correlation(start, least, most, guide)

    The domain of correlation matrices, on the last two axes. The start is positive definite, but an estimate may be
    singular. A k×k matrix has k(k − 1) / 2 free parameters. O(k³) at each evaluation.
    >>> Correlation([[1]], −∞, ∞, [[1]]).start
    [[0]]
    """

@_t.type_check_only
class StationaryResult(_Result):
    start: _t.Any
    lower: _t.Any
    upper: _t.Any
    isFree: _t.Any
    parameters: _t.Any
    logJacobian: _t.Any

@_definition
def Stationary(start: _t.Any, least: _t.Any, most: _t.Any, guide: _t.Any) -> StationaryResult:
    """def Stationary(start, least, most, guide)

    The domain of the coefficients φ, along the last axis, for which yₜ = φ₀·yₜ₋₁ + φ₁·yₜ₋₂ + … + εₜ is stationary.
    O(k²) at each evaluation.
    >>> Stationary([0.5], −∞, ∞, 0).start
    [0.5]
    """

@_t.type_check_only
class MaximumLikelihoodResult(_Result):
    at: _t.Any
    stdErr: _t.Any
    lower: _t.Any
    upper: _t.Any
    covariance: _t.Any
    logLikelihood: _t.Any
    aic: _t.Any
    iterations: _t.Any
    robust: _t.Any
    level: _t.Any
    observed: _t.Any

@_definition
def maximumLikelihood(logLikelihood: _t.Any, start: _t.Any, data: _t.Any = ..., atLeast: _t.Any = ..., atMost: _t.Any = ..., level: _t.SupportsFloat = ..., within: _t.Any = ..., robust: _t.SupportsFloat = ..., cluster: _t.Any = ..., profile: _t.SupportsFloat = ...) -> MaximumLikelihoodResult:
    """fn maximumLikelihood(logLikelihood, start, data?, atLeast?, atMost?, level: [] ≔ 0.95, within?, robust?: [], cluster?: labels, profile: [] ≔ 0)

    Fits logLikelihood(parameters, data), or logLikelihood(parameters), from `start`, a tensor or a record of them. It
    may give one number, or a term for each row, which are summed. Gives {at, stdErr, lower, upper, covariance,
    logLikelihood, aic, iterations, robust, level, observed}. The first four are like `start`, with Wald's band at `level`;
    `covariance` is the inverse of minus the exact Hessian, in the order of `flatten(start)`.
    `atLeast` and `atMost` are like `start`, but may leave fields out, and one number bounds a whole field. `within`
    names domains in the same way, such as { weights ≔ Simplex }. An estimate on its bound has NaN for its error, and is
    held fixed for the others'. `robust ≔ 1` gives the sandwich of the terms, and `cluster` labels those that may be
    correlated; a parameter that one cluster has to itself has ∞ for its error, and too few clusters are refused.
    `profile ≔ 1` takes the band from the profile likelihood, at about ten more fits for each parameter.
    If there is no maximum, or the data do not determine it, the error names the parameters. It costs as `maximize`, and
    at least one Hessian and O(n³).
    >>> maximumLikelihood(p ↦ 100 · ln(p.rate) − 50 · p.rate, { rate ≔ 1 }, atLeast ≔ { rate ≔ 0 }).stdErr.rate
    0.2
    >>> maximumLikelihood(p ↦ [1, 3] · ln(p), [0.5, 0.5], within ≔ Simplex).at
    [0.25, 0.75]
    """

@_t.type_check_only
class DerivedResult(_Result):
    mean: _t.Any
    stdDev: _t.Any
    lower: _t.Any
    upper: _t.Any
    ess: _t.Any
    rHat: _t.Any
    draws: _t.Any
    tailEss: _t.Any
    isDivergent: _t.Any
    level: _t.Any
    at: _t.Any
    stdErr: _t.Any

@_definition
def derived(fit: _t.Any, g: _t.Any, level: _t.SupportsFloat = ...) -> DerivedResult:
    """fn derived(fit, g, level: [] ≔ if given(fit.level) then fit.level else 0.95)

    The estimate of g(parameters), a tensor or a record, from a fit that has `at` and `covariance`. Gives {at, stdErr,
    lower, upper}, each like it, by the delta method, at the fit's `level` unless another is given. Parameters on a bound
    are held fixed, and what depends on those alone has NaN for its error. It costs the Jacobian of g. For a `posterior`
    it gives the draws of g and their summaries, {mean, stdDev, lower, upper, ess, rHat, draws, tailEss, isDivergent,
    level}, at the cost of one g for each draw.
    >>> derived(maximumLikelihood(a ↦ 100 · a − 50 · exp(a), 0), a ↦ exp(a)).stdErr
    0.2
    """

@_t.type_check_only
class LikelihoodRatioResult(_Result):
    statistic: _t.Any
    df: _t.Any
    pValue: _t.Any

@_definition
def likelihoodRatio(smaller: _t.Any, larger: _t.Any, onBound: _t.SupportsFloat = ...) -> LikelihoodRatioResult:
    """fn likelihoodRatio(smaller, larger, onBound: [] ≔ _effects(smaller) < _effects(larger))

    Tests a model against a larger one that contains it, from two fits to the same data that have `logLikelihood` and
    `aic`. Gives {statistic, df, pValue}, by the χ² distribution. `onBound` says that the smaller model puts a parameter
    of the larger on its bound, as it does a variance if it has fewer random effects. The p-value is then the mean of
    those for df and df − 1 (Self and Liang), which is an upper limit if there are several such parameters. O(1).
    >>> likelihoodRatio({ logLikelihood ≔ −10, aic ≔ 22 }, { logLikelihood ≔ −7, aic ≔ 20 }).pValue
    0.049787
    """
