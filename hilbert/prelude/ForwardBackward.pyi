# Written from Prelude.ForwardBackward by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The forward–backward recursions as they stand on paper (Rabiner's scaling), and the slopes of the log-likelihood.

Prelude.Trellis computes the same values more quickly, and takes its derivatives from here: its shortcuts drop states
that cannot be reached, but a transition of 0 still has a slope. The arguments are those of Prelude.Trellis.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition

__all__ = []

@_definition
def sequenceEdges(lengths: _t.Any, steps: _t.SupportsFloat) -> _t.Any:
    """def sequenceEdges(lengths, steps: [])

    1 at each of the positions 0 … steps where a sequence begins or ends. O(N + steps).
    >>> sequenceEdges([2, 0, 1], 3)
    [1, 0, 1, 1]
    """

@_definition
def transitionAt(tr: _t.Any, t: _t.Any) -> _t.Any:
    """def transitionAt(tr, t)

    The transitions that lead from step t. Free.
    >>> transitionAt([[[0, 1], [1, 0]]], 0)
    [[0, 1], [1, 0]]
    """

@_definition
def forwardBackward(observe: _t.Any, source: _t.Any, tr: _t.Any, p0: _npt.ArrayLike, steps: _t.SupportsFloat, lengths: _t.Any) -> _t.Any:
    """def forwardBackward(observe, source, tr, p0: [S], steps: [], lengths)

    {score, filtered, occupancy, start, transition, inEm, inTr, inP0}. The first five are as in trellisFilter and
    trellisCounts. The others are the slopes of the score in the observer's `weights`, in `tr` and in `p0`; its slope in
    the observer's `logs` is the occupancy. All are NaN if a sequence is impossible. O(T·S²) time and O(T·S) memory.
    >>> let observe(em, t) ≔ { weights ≔ em[t], shift ≔ 0, logs ≔ ln(em[t]) } in
    ... forwardBackward(observe, [[1, 1], [1, 3]], [[1, 0], [0, 1]], [1, 0], 2, 2).inTr
    [[1, 3], [0, 0]]
    """

@_definition
def chainDifferential(slopes: _t.Any, tr: _t.Any, p0: _t.Any) -> _t.Any:
    """def chainDifferential(slopes, tr, p0)

    For the rule of a `withDerivative`: the change in the score that comes from `tr` and `p0`. O(size of tr).
    >>> let p0 ≔ [1], score ≔ withDerivative(0, y ↦ chainDifferential({ inTr ≔ [[2]], inP0 ≔ [3] }, [[1]], p0)) in
    ... ∂ score / ∂ p0
    [3]
    """
