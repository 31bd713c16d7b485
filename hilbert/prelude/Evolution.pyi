# Written from Prelude.Evolution by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""How Prelude.Optimize searches where derivatives mislead: a natural evolution strategy. Each generation is a normal
sample, centre + draws @ spread. Its centre and its spread move towards the points that rank best.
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

__all__ = []

@_t.type_check_only
class SearchByEvolutionResult_best(_Result):
    at: _t.Any
    value: _t.Any

@_t.type_check_only
class SearchByEvolutionResult(_Result):
    best: SearchByEvolutionResult_best
    isSettled: _t.Any
    tolerance: _t.Any
    isByNaN: _t.Any
    turns: _t.Any

@_definition
def searchByEvolution(problem: _t.Any, from_: _npt.ArrayLike, reach: _npt.ArrayLike, seed: _t.SupportsFloat) -> SearchByEvolutionResult:
    """def searchByEvolution(problem, from: [n], reach: [n], seed: [])

    Searches {f, lower, upper} around a point, at first as far as `reach` along each axis. Gives the `best` {at, value};
    whether it `isSettled`, with a generation's values within `tolerance` of each other; whether it ended beside NaN
    (`isByNaN`); and its `turns`, each of 8n + 20 values and O(n³).
    >>> searchByEvolution({ f ≔ x ↦ 1 − sum(abs(x − 3)), lower ≔ [−9], upper ≔ [9] }, [0], [1], 0).best.at
    [3]
    """
