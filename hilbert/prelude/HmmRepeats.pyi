# Written from Prelude.HmmRepeats by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""Repeated values in a Gaussian fit.

A normal state that closes in on one value has an unbounded likelihood, so such runs of EM are discarded. That is
right for the ties that rounding makes. But if the value is a regime of its own, as when a device reads 0 while it is
off, those were the good runs, and the best of the others is no answer.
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
from .LinearAlgebra import mul as mul
from .LinearAlgebra import transpose as transpose
from .LinearAlgebra import dot as dot
from .LinearAlgebra import outer as outer
from .LinearAlgebra import trace as trace
from .LinearAlgebra import identity as identity
from .LinearAlgebra import diagonal as diagonal
from .LinearAlgebra import inverse as inverse
from .LinearAlgebra import logDet as logDet
from .LinearAlgebra import eigenSymmetric as eigenSymmetric
from .LinearAlgebra import svd as svd
from .Distributions import normalTail as normalTail
from .Distributions import chiSquareTail as chiSquareTail
from .Distributions import normalQuantile as normalQuantile
from .Distributions import checkMeasurements as checkMeasurements
from .Distributions import checkCounts as checkCounts
from .Distributions import checkSymbols as checkSymbols
from .Distributions import normalLogEm as normalLogEm
from .Distributions import poissonLogEm as poissonLogEm
from .Distributions import categoricalLogEm as categoricalLogEm
from .Distributions import seenCovariance as seenCovariance
from .Distributions import multiNormalLogEm as multiNormalLogEm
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
from .HmmStarts import observedSteps as observedSteps
from .HmmStarts import drawnBy as drawnBy
from .HmmStarts import randomStretches as randomStretches
from .HmmStarts import randomWeights as randomWeights
from .HmmStarts import randomTransition as randomTransition
from .HmmFamilies import stateMeans as stateMeans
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

__all__ = []

@_definition
def normalDiagnose(x: _npt.ArrayLike, collapsed: _t.Any, isDoubtful: _t.SupportsFloat) -> _t.Any:
    """def normalDiagnose(x: [T], collapsed, isDoubtful: [])

    fitHmm's `diagnose` for the normal family. It stops the call if a repeated value is a regime of x. O(T log T).
    >>> normalDiagnose([1, 2], { means ≔ [1], variances ≔ [0] }, 1)
    1
    """

@_definition
def multiNormalDiagnose(x: _npt.ArrayLike, collapsed: _t.Any, isDoubtful: _t.SupportsFloat) -> _t.Any:
    """def multiNormalDiagnose(x: [T, D], collapsed, isDoubtful: [])

    The same for the multivariate normal family, and a value that is repeated in one column. O(T·(D + log T)).
    >>> multiNormalDiagnose([[1], [2]], { means ≔ [[1]], covariances ≔ [[[0]]] }, 1)
    1
    """
