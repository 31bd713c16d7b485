"""Defines the nodes by which one program runs another: a `call` of a definition, and that definition's `callback`s.

A callback runs a definition that was passed to the callee. Its body belongs to the caller, so the callee is the same
whatever is passed to it. The first output of either node is 1, and a check reads it, so that no pass drops the node.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hilbert.errors import Site
from hilbert.ir.primitives.table import Structured, define


@dataclass(eq=False)
class Call:
    """Holds a call's attribute. Until the callbacks are lifted out, the node holds their bodies as its blocks."""

    name: str
    site: Site | None
    # This is the callee's program.
    callee: Any
    # For each of the callee's sizes, this has the heading of the caller's size that it receives.
    headings: Sequence[int | None]
    # Each callback has its program, and a count of the node's last operands that it has captured.
    callbacks: Sequence[tuple[Any, int]] = ()

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class Callback:
    """Holds a callback's attribute, which says which of the call's bodies it runs."""

    position: int
    site: Site | None


# The runtime sets this around each program that has such nodes. It is given the node's attribute and operands.
RUN: contextvars.ContextVar[Callable[[Any, Sequence[Any]], Sequence[Any]]] = contextvars.ContextVar("run")


def _run(attr: Call | Callback, shape: tuple[int, ...], *operands: Any) -> Sequence[Any]:
    return RUN.get()(attr, operands)


define(Structured("call", _run), Structured("callback", _run))
