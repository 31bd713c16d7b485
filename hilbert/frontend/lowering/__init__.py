"""Turns syntax trees into IR. Records are taken apart, and most calls inlined. `programs.py` is the way in."""

from typing import NamedTuple, TypeAlias

from hilbert.analysis.kinds import Marked
from hilbert.frontend.lowering.values import Record
from hilbert.frontend.modules.scope import Definition

# An outline is an argument without its numbers. A tensor's outline lists where its sizes are in a list of `Size`s.
Outline: TypeAlias = tuple[int, ...] | Marked | Record | Definition


class Size(NamedTuple):
    """Says how messages show one size of the arguments, and whether its entries have names."""

    text: str
    labelled: bool = False
