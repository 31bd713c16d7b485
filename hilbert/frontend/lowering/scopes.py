"""Holds the names in scope at a place in the source, and the calls of intrinsics there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from hilbert.errors import Site, Span
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.values import Closure, Local, Value, tensors
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Node
from hilbert.trampoline import Task

if TYPE_CHECKING:
    from hilbert.frontend.lowering.expressions import Lowering


@dataclass
class Scope:
    lowerer: Lowering
    callee: Definition | Closure
    caller: Site | None
    locals: dict[str, Local] = field(default_factory=dict)
    loop: control.Loop | None = None
    # This lists the named values that have been read so far, for a `require` to show.
    read: list[Local] = field(default_factory=list)

    @property
    def definition(self) -> Definition:
        return self.callee.definition if isinstance(self.callee, Closure) else self.callee

    def inner(self) -> Scope:
        """Gives a copy of the scope in which further names can be bound."""
        return replace(self, locals=dict(self.locals))

    def forget_inner(self, start: int, depth: int) -> None:
        """Forgets the values read since `start` that belong to a finished block, since no message can show them now."""
        self.read[start:] = [
            each for each in self.read[start:] if all(node.depth <= depth for node in tensors(each.value))
        ]

    def site(self, span: Span) -> Site:
        return Site(span, self.callee.name, self.caller)

    def label(self, expression: tree.Expression) -> str | None:
        """Gives what messages call an expression that is only a local name or a field of one, and otherwise None."""
        words = tree.dotted(expression)
        return ".".join([self.locals[words[0]].label, *words[1:]]) if words and words[0] in self.locals else None


class Use(NamedTuple):
    """Holds a call of an intrinsic, whose arguments have not been lowered yet."""

    arguments: Sequence[tree.Expression]
    scope: Scope
    site: Site

    @property
    def lowerer(self) -> Lowering:
        return self.scope.lowerer

    def tensors(self) -> Task[list[Node]]:
        return self.lowerer.operands(self.arguments, self.scope, self.site)

    def value(self, position: int) -> Task[Value]:
        value: Value = yield self.lowerer.lower(self.arguments[position], self.scope)
        self.lowerer.builder.site = self.site
        return value
