"""Walks over declarations."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Iterator, Sequence

from hilbert.errors import HilbertError
from hilbert.frontend.syntax import tree


def local_names(declaration: tree.Declaration) -> set[str]:
    """Gives the names that a declaration binds anywhere: parameters, sizes, lets and indices."""
    inner = (name for each in tree.expressions(declaration) for bound, _ in tree.scoped(each) for name in bound)
    return {*inner, *(name for parameter in declaration.parameters or () for name in parameter.names)}


def names_read(declaration: tree.Declaration) -> set[str]:
    """Gives the names that a declaration may read from outside, in its formulas and in its messages."""
    printed = (name for step in _steps(declaration) if isinstance(step, tree.Require) for name in step.message[1::2])
    names = {*printed, *(each.name for each in tree.expressions(declaration) if isinstance(each, tree.Name))}
    return names - {each.name for each in declaration.parameters or () if each.default is None}


def owners(mistakes: Iterable[HilbertError], declarations: Sequence[tree.Declaration]) -> set[str]:
    """Gives the names of the declarations in which the mistakes stand."""

    def position(declaration: tree.Declaration) -> tuple[int, int]:
        return declaration.span.place()[1:3]

    return {declarations[bisect.bisect(declarations, each.places[0][1:3], key=position) - 1].name for each in mistakes}


def _steps(declaration: tree.Declaration) -> Iterator[tree.Binding | tree.Unpacking | tree.Require]:
    return (step for each in tree.expressions(declaration) if isinstance(each, tree.Steps) for step in each.steps)
