"""Holds the names in scope at a place in the source, and lowers expressions there."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias, cast

from hilbert.errors import ShapeError, Site, Span
from hilbert.frontend.lowering import control
from hilbert.frontend.lowering.values import Absent, Closure, Local, Record, Unfinished, Value, describe, map_tensors
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node

# An intrinsic is handed its arguments before they are lowered.
Arguments: TypeAlias = Sequence[tree.Expression]
_TO_NUMBERS: dict[type, str] = {
    Record: "pick one of its fields",
    Absent: "pass it, or test for it with given",
    Unfinished: "read its earlier entries, with subscripts",
}


@dataclass
class Job:
    """Holds what all the scopes of one program share."""

    # This gives the value of a call that is not to be inlined, and None for any other.
    outlined: Callable[[Scope, Definition, dict[str, Local]], Value | None] = lambda *_: None
    has_sought_a_callee: bool = False
    # These are the calls that are being inlined, with their names, from the outermost.
    active: dict[object, str] = field(default_factory=dict)
    most_active: int = 0
    # Only an expression that has been written out before counts towards the limit on growth.
    written: set[int] = field(default_factory=set)
    repeats: int = 0


@dataclass
class Scope(abc.ABC):
    builder: Builder
    job: Job
    definition: Definition
    # This is set if the definition is a local one.
    closure: Closure | None = None
    caller: Site | None = None
    locals: dict[str, Local] = field(default_factory=dict)
    loop: control.Loop | None = None
    # This lists the named values that have been read so far, for a `require` to show.
    read: list[Local] = field(default_factory=list)

    @abc.abstractmethod
    def lower(self, expression: tree.Expression, tail: bool = False) -> Value:
        """Builds an expression at its own site, and leaves the builder at the site where it stood."""

    def local(self, expression: tree.Expression, otherwise: str = "this") -> Local:
        """Lowers an expression, and labels its value. `otherwise` is the label for one that has no name."""
        value = self.lower(expression)
        return self.read[-1] if self.label(expression) else Local(value, otherwise)

    def operands(self, expressions: Sequence[tree.Expression]) -> list[Node]:
        """Lowers tensors, and leaves the builder with their names, for the messages of an operation on them."""
        nodes, names = [], {}
        for expression in expressions:
            value, label, _ = self.local(expression, "")
            if not isinstance(value, Node):
                fix = _TO_NUMBERS.get(type(value), "call it with its arguments")
                if isinstance(value, Record) and value.holds_sequences:
                    fix = "its sequences are read one at a time, and its first size name counts them"
                found = f"{label or 'this'} is {describe(self.builder, value)}"
                raise ShapeError(f"numbers are needed here, but {found}; {fix}", self.site(expression.span))
            nodes.append(value)
            if label:
                names[value] = label
        self.builder.names = names
        return nodes

    def apply(self, callee: Value, arguments: Sequence[Local]) -> Value:
        """Calls a definition, a closure or a built-in on values, at the builder's site."""
        site = cast(Site, self.builder.site)
        given = {str(position): local for position, local in enumerate([Local(callee, "this"), *arguments])}
        function, *names = (tree.Name(site.span, name) for name in given)
        return replace(self, locals=given).lower(tree.Call(site.span, function, tuple(names)))

    def bind(self, name: str, local: Local) -> None:
        """Binds a name. If some ∂ differentiates by it, its value is a copy with an identity of its own."""
        is_varying = name in self.definition.outermost.varying
        self.locals[name] = local._replace(value=map_tensors(local.value, self._variable)) if is_varying else local

    def _variable(self, node: Node) -> Node:
        self.builder.variables.append(self.builder.append(Node("varying", (node,), node.shape, whole=node.whole)))
        return self.builder.variables[-1]

    def inner(self) -> Scope:
        """Gives a copy of the scope in which further names can be bound."""
        return replace(self, locals=dict(self.locals))

    def read_since(self, start: int) -> list[Local]:
        """Lists the values read since then, without those of finished blocks, which no message can show now."""
        depth = self.builder.depth
        return [each for each in self.read[start:] if each.depth <= depth]

    def site(self, span: Span) -> Site:
        return Site(span, (self.closure or self.definition).name, self.caller)

    def label(self, expression: tree.Expression) -> str | None:
        """Gives what messages call an expression that is only a local name or a field of one, and otherwise None."""
        words = tree.dotted(expression)
        return ".".join([self.locals[words[0]].label, *words[1:]]) if words and words[0] in self.locals else None
