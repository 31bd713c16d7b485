# Written from Prelude.Summits by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""How Prelude.Optimize tells a peak from a ridge, a saddle, or a slope that levels off. The derivatives speak first,
and values check them, by walking away from the summit.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition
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
from .Climbing import climbToSummit as climbToSummit

__all__ = []

@_definition
def surveySummit(problem: _t.Any, summit: _t.Any) -> _t.Any:
    """def surveySummit(problem, summit)

    Judges a summit of `climbToSummit`: whether it `isPeak`, or the climb `isHeldUp` at a kink, a wall, a saddle or a
    jump. Gives the `best` point seen and the Newton `step` that is left; and for each parameter, whether the function
    `levelsOff` in it, whether it `isLoose` on a ridge, and whether it `isMoving` yet. Two values or more for each walk.
    >>> let problem ≔ { f ≔ x ↦ −sum(exp(x)), start ≔ [0], lower ≔ [−∞], upper ≔ [∞], directions ≔ 1 }
    ... in surveySummit(problem, climbToSummit(problem, [0])).levelsOff
    [1]
    """
