# Written from Prelude.Bayes by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Draws from a posterior, by the No-U-Turn sampler on exact gradients.

The domains of `within`, and `derived`, come with it from Prelude.Optimize.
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
from .Optimize import maximize as maximize
from .Optimize import Simplex as Simplex
from .Optimize import Ordered as Ordered
from .Optimize import Covariance as Covariance
from .Optimize import Correlation as Correlation
from .Optimize import Stationary as Stationary
from .Optimize import maximumLikelihood as maximumLikelihood
from .Optimize import derived as derived
from .Optimize import likelihoodRatio as likelihoodRatio

__all__ = ['posterior']

@_t.type_check_only
class PosteriorResult(_Result):
    mean: _t.Any
    stdDev: _t.Any
    lower: _t.Any
    upper: _t.Any
    ess: _t.Any
    rHat: _t.Any
    draws: _t.Any
    divergences: _t.Any
    converged: _t.Any
    tailEss: _t.Any
    isDivergent: _t.Any
    rejections: _t.Any
    gradients: _t.Any
    stepSize: _t.Any
    level: _t.Any
    thinning: _t.Any

@_definition
def posterior(logDensity: _t.Any, start: _t.Any, data: _t.Any = ..., atLeast: _t.Any = ..., atMost: _t.Any = ..., within: _t.Any = ..., draws: _t.SupportsFloat = ..., warmup: _t.SupportsFloat = ..., chains: _t.SupportsFloat = ..., seed: _t.SupportsFloat = ..., level: _t.SupportsFloat = ..., acceptance: _t.SupportsFloat = ...) -> PosteriorResult:
    """fn posterior(logDensity, start, data?, atLeast?, atMost?, within?, draws: [] ≔ 1000, warmup: [] ≔ 1000, chains: [] ≔ 4, seed: [] ≔ 0, level: [] ≔ 0.95, acceptance: [] ≔ 0.8)

    Draws from the density in proportion to exp(logDensity(parameters, data)), or to exp(logDensity(parameters)). Write
    it on the natural scale; the Jacobians are added. `start`, `atLeast`, `atMost` and `within` are as for
    `maximumLikelihood`. Gives {mean, stdDev, lower, upper, ess, rHat, draws, divergences, converged, tailEss,
    isDivergent, rejections, gradients, stepSize, level, thinning}. The first six and `tailEss` are like `start`, with
    the central interval at `level`; `draws` has chains × draws before each field's axes. Divergences, chains that
    disagree, a mode that they have missed, or fewer than 400 effective draws give a warning, and `converged` 0. An
    improper posterior is an error. A point where a check fails or the density is 0 ends its trajectory, and counts in
    `rejections`. Warm-up ends before `warmup` if the chains agree. A higher `acceptance` takes smaller steps. Where the
    chains mix slowly, a draw takes `thinning` transitions, up to 6. One costs from 1 to about 2,000 gradients, and each
    chain has a thread.
    >>> round(posterior(rate ↦ 29 · ln(rate) − 10 · rate, 1, atLeast ≔ 0, warmup ≔ 100, chains ≔ 2).mean)
    3
    """
