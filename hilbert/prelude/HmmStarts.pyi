# Written from Prelude.HmmStarts by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Seeded random starting points for fitting hidden Markov models.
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
from .Trellis import fromLikelihoods as fromLikelihoods
from .Trellis import fromLogLikelihoods as fromLogLikelihoods
from .Trellis import logAhead as logAhead
from .Trellis import trellisFilter as trellisFilter
from .Trellis import trellisFilterPart as trellisFilterPart
from .Trellis import trellisCounts as trellisCounts
from .Trellis import trellisPath as trellisPath
from .Trellis import placeAmong as placeAmong
from .Trellis import batchesOf as batchesOf
from .Trellis import ifPossible as ifPossible
from .Trellis import trellisScore as trellisScore
from .Trellis import checkLengths as checkLengths
from .Trellis import proportionsOr as proportionsOr

__all__ = []

@_definition
def observedSteps(x: _t.Any) -> _t.Any:
    """def observedSteps(x)

    1 for each step of a vector or T×D matrix that has an entry that is not NaN. One pass.
    >>> observedSteps([[1, 0 / 0], [0 / 0, 0 / 0]])
    [1, 0]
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
def randomTransition(states: _t.SupportsFloat, seed: _t.SupportsFloat) -> _npt.NDArray[_np.float64]:
    """def randomTransition(states: [], seed: [])

    A random S×S transition matrix with no zeros, from a chain that wanders freely to one that mostly stays put. O(S²).
    >>> einsum("ij->i", randomTransition(2, 0))
    [1, 1]
    """
