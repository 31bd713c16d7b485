"""Finds what an index runs over: the rows of what follows its `in`, or the axes that it subscripts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hilbert.errors import CompileError, ShapeError
from hilbert.frontend.lowering.control import NoValue
from hilbert.frontend.lowering.counted_loops import EntryName
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.subscripts import length, subscripted
from hilbert.frontend.lowering.values import ABSENT, Local, Record, Unfinished, Value, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node


class Range(NamedTuple):
    name: str
    size: Node
    # These are the value that follows `in`, and what the source calls it.
    rows: Value | None = None
    label: str | None = None

    def bind(self, scope: Scope, position: Node) -> EntryName:
        """Gives the index its value at a position that is known to be in range."""
        value = self.at(builder := scope.builder, position)
        scope.bind(self.name, Local(value, self.name))
        if self.rows is None or value is _worked_out(builder, self.rows, position):
            return EntryName(f"{self.name} is", tensors(value)[0], self.size if value is position else None)
        entry = f"the entry of {self.label}" if self.label else "the entry"
        return EntryName(f"{self.name} is {entry} at position", position, self.size)

    def at(self, builder: Builder, position: Node) -> Value:
        if self.rows is None:
            return position
        builder.names = {}
        return _worked_out(builder, self.rows, position) or subscripted(builder, self.rows, self.label, [position])


def _worked_out(builder: Builder, rows: Value, position: Node, depth: int = 6) -> Node | None:
    """Gives an entry of a vector that is only arithmetic on a range, by doing that arithmetic on the position."""
    if not isinstance(rows, Node) or rows.rank != 1 or not depth:
        return None
    if rows.op == "range":
        return position
    if rows.op == "read" and len(rows.args) == 2 and (index := _worked_out(builder, rows.args[1], position, depth - 1)):
        return _worked_out(builder, rows.args[0], index, depth - 1)
    if rows.op not in ("+", "−", "·", "negate"):
        return None
    args = [_worked_out(builder, arg, position, depth - 1) if arg.rank else arg for arg in rows.args]
    return builder.apply(rows.op, *filter(None, args)) if all(args) else None


def range_of(index: tree.Iteration, form: tree.Comprehension, scope: Scope) -> Range:
    builder, outer, scope.builder.site = scope.builder, scope.builder.site, scope.site(index.span)
    if index.source is None:
        found = Range(index.name, _subscripted_length(index, form, scope))
    else:
        rows, label, _ = scope.local(index.source, "")
        if isinstance(rows, Node) and not rows.rank:
            fix = f"to count up to it, write {index.name} in range({label or '…'})"
            raise ShapeError(f"{index.name} runs over rows, but {label or 'this'} is a scalar; {fix}", builder.site)
        found = Range(index.name, length(builder, rows, label or f"what {index.name} runs over"), rows, label)
    builder.site = outer
    return found


def _subscripted_length(index: tree.Iteration, form: tree.Comprehension, scope: Scope) -> Node:
    """Gives the one length of the axes of which an index is a bare subscript."""
    builder, axes = scope.builder, list[Range]()

    def search(expression: tree.Expression, inside: set[str]) -> None:
        for target, axis in _bare(expression, index.name, inside) if isinstance(expression, tree.Subscripted) else ():
            axes.extend(_axis(scope, target, axis, index.name))
        # An arm that is dropped when compiling sets no range.
        if isinstance(expression, tree.If) and inside.isdisjoint(tree.free_names(expression.condition)):
            with builder.inside(Block()):
                condition = scope.lower(expression.condition)
            if isinstance(condition, Node) and condition.op == "constant":
                return search(expression.then if abs(condition.number) > 0 else expression.otherwise, inside)
        for bound, part in tree.scoped(expression):
            if index.name in bound:
                return
            search(part, inside := inside.union(bound) if bound else inside)

    for part in tree.children((form.indices[form.indices.index(index) :], form.condition, form.body)):
        search(part, {form.name, *(each.name for each in form.indices)})
    builder.site = scope.site(index.span)
    if not axes:
        problem = f"{index.name} has no range: it is not by itself a subscript of any tensor from outside"
        raise CompileError(f"{problem}; write {index.name} in range(n)", builder.site)
    first, count = axes[0], axes[0].size
    for other in axes[1:]:
        both = f"{first.name} has length {{0.length}} and {other.name} has length {{1.length}}"
        message = f"{index.name} needs one range, but {both}; to use part of one, write {index.name} in range(n)"
        vectors = [Node("variable", shape=(each.size,)) for each in (first, other)]
        count = builder.same_size(count, other.size, vectors, message)
    return count


def _bare(read: tree.Subscripted, index: str, inside: set[str]) -> list[tuple[tree.Expression, int]]:
    """Lists the axes at which the index stands by itself, if the tensor uses none of the names bound `inside`."""
    axes = [k for k, each in enumerate(read.subscripts) if isinstance(each, tree.Name) and each.name == index]
    target = read.target
    while axes and not inside.isdisjoint(tree.free_names(target)):
        # In m[i][j], j runs along the second axis of m.
        if not isinstance(target, tree.Subscripted) or any(isinstance(each, tree.Slice) for each in target.subscripts):
            return []
        axes, target = [axis + len(target.subscripts) for axis in axes], target.target
    return [(target, axis) for axis in axes]


def _axis(scope: Scope, target: tree.Expression, axis: int, index: str) -> list[Range]:
    """Gives an axis under the words for it, if it is known. The tensor is worked out only if its size needs that."""
    builder, scope.builder.site = scope.builder, scope.site(target.span)
    with builder.inside(Block()):
        value, label, _ = scope.local(target, "a tensor")
    if isinstance(value, Unfinished):
        if axis >= len(value.sizes) and builder.is_sketching:
            raise NoValue
        return [Range(f"axis {axis} of {label}", size) for size in value.sizes[axis : axis + 1]]
    if value is ABSENT:
        return []
    if not all(builder.is_known_size(size) for node in tensors(value) for size in node.shape[axis : axis + 1]):
        value = scope.lower(target)
    if isinstance(value, Record) and value.holds_sequences and axis:
        raise ShapeError(f"the sequences of {label} differ in length, so {index} needs its own in", builder.site)
    is_vector = all(node.rank == 1 for node in tensors(value))
    return [Range(label if is_vector else f"axis {axis} of {label}", length(builder, value, label, axis))]


def depends(indices: Sequence[tree.Iteration], position: int) -> bool:
    """Says whether what an index runs over mentions an index before it."""
    source = indices[position].source
    return source is not None and any(each.name in tree.free_names(source) for each in indices[:position])
