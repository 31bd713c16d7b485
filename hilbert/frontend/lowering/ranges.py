"""Finds what an index runs over: the rows of what follows its `in`, or the axes that it subscripts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbert.errors import CompileError, ShapeError
from hilbert.frontend.lowering.control import NoValue
from hilbert.frontend.lowering.counted_loops import EntryName
from hilbert.frontend.lowering.maps import tried
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.subscripts import length, subscripted
from hilbert.frontend.lowering.values import ABSENT, Local, Record, Unfinished, Value, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.trampoline import Task


class Range(NamedTuple):
    name: str
    size: Node
    # These are the value that follows `in`, and what the source calls it.
    rows: Value | None = None
    label: str | None = None

    def bind(self, scope: Scope, position: Node) -> EntryName:
        """Gives the index its value at a position that is known to be in range."""
        value = self.at(builder := scope.lowerer.builder, position)
        scope.lowerer.bind(scope, self.name, Local(value, self.name))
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


def range_of(index: tree.Iteration, form: tree.Comprehension | tree.Recurrence, scope: Scope) -> Task[Range]:
    builder, site = scope.lowerer.builder, scope.site(index.span)
    if index.source is not None:
        rows: Value = yield scope.lowerer.lower(index.source, scope)
        label, builder.site = scope.label(index.source), site
        if isinstance(rows, Node) and not rows.rank:
            fix = f"to count up to it, write {index.name} in range({label or '…'})"
            raise ShapeError(f"{index.name} runs over rows, but {label or 'this'} is a scalar; {fix}", site)
        return Range(index.name, length(builder, rows, label or f"what {index.name} runs over"), rows, label)
    inside = {each.name for each in form.indices} | ({form.name} if isinstance(form, tree.Recurrence) else set())
    later = [each.source for each in form.indices[form.indices.index(index) + 1 :] if each.source]
    parts = [*later, *([form.condition] if isinstance(form, tree.Comprehension) and form.condition else []), form.body]
    finder = _Uses(scope, index.name)
    for part in parts:
        yield finder.search(part, inside)
    builder.site = site
    if not finder.found:
        problem = f"{index.name} has no range: it is not by itself a subscript of any tensor from outside"
        raise CompileError(f"{problem}; write {index.name} in range(n)", site)
    first, *others = finder.found
    count = first.size
    for other in others:
        both = f"{first.name} has length {{0.length}} and {other.name} has length {{1.length}}"
        message = f"{index.name} needs one range, but {both}; to use part of one, write {index.name} in range(n)"
        vectors = [Node("variable", shape=(each.size,)) for each in (first, other)]
        count = builder.same_size(count, other.size, vectors, message)
    return Range(index.name, count)


class _Uses:
    """Finds where an index is a bare subscript of something that is known outside its comprehension."""

    def __init__(self, scope: Scope, index: str) -> None:
        self._lowerer, self._builder, self._scope, self._index = scope.lowerer, scope.lowerer.builder, scope, index
        # Each of these is an axis, under the words by which a message names it.
        self.found: list[Range] = []

    def search(self, expression: tree.Expression, inside: set[str]) -> Task[None]:
        if isinstance(expression, tree.Subscripted):
            for target, axis in self._bare(expression, inside):
                yield self._note(target, axis)
        # An arm that is dropped when compiling sets no range.
        if isinstance(expression, tree.If) and inside.isdisjoint(tree.free_names(expression.condition)):
            condition, _ = yield tried(self._builder, lambda: self._lowerer.lower(expression.condition, self._scope))
            if isinstance(condition, Node) and condition.op == "constant":
                yield self.search(expression.then if abs(condition.number) > 0 else expression.otherwise, inside)
                return
        for bound, part in tree.scoped(expression):
            if self._index in bound:
                return
            inside = inside.union(bound) if bound else inside
            yield self.search(part, inside)

    def _bare(self, read: tree.Subscripted, inside: set[str]) -> Iterator[tuple[tree.Expression, int]]:
        axes = [k for k, each in enumerate(read.subscripts) if isinstance(each, tree.Name) and each.name == self._index]
        target = read.target
        while axes and not inside.isdisjoint(tree.free_names(target)):
            # In m[i][j], j runs along the second axis of m.
            if not isinstance(target, tree.Subscripted) or any(
                isinstance(each, tree.Slice) for each in target.subscripts
            ):
                return
            axes, target = [axis + len(target.subscripts) for axis in axes], target.target
        yield from ((target, axis) for axis in axes)

    def _note(self, target: tree.Expression, axis: int) -> Task[None]:
        """Notes the size of an axis. The tensor itself is worked out here only if its size cannot be had otherwise."""
        builder, label = self._builder, self._scope.label(target) or "a tensor"
        value, _ = yield tried(builder, lambda: self._lowerer.lower(target, self._scope))
        if isinstance(value, Unfinished):
            if axis >= len(value.sizes) and builder.is_sketching:
                raise NoValue
            self.found += [Range(f"axis {axis} of {label}", size) for size in value.sizes[axis : axis + 1]]
        if value is ABSENT or isinstance(value, Unfinished):
            return
        if not all(builder.is_known_size(size) for node in tensors(value) for size in node.shape[axis : axis + 1]):
            value = yield self._lowerer.lower(target, self._scope)
        builder.site = self._scope.site(target.span)
        if isinstance(value, Record) and value.holds_sequences and axis:
            raise ShapeError(
                f"the sequences of {label} differ in length, so {self._index} needs its own in", builder.site
            )
        is_vector = all(node.rank == 1 for node in tensors(value))
        self.found.append(Range(label if is_vector else f"axis {axis} of {label}", length(builder, value, label, axis)))


def depends(indices: Sequence[tree.Iteration], position: int) -> bool:
    """Says whether what an index runs over mentions an index before it."""
    source = indices[position].source
    return source is not None and not tree.free_names(source).isdisjoint(each.name for each in indices[:position])
