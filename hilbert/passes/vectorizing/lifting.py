"""Gives each node of a body its form for all the entries at once.

No check can stop the work part of the way, since an earlier entry might fail a later check. So failures are counted,
and if there are any the body runs again for the first entry that has one, which gives the very error that a loop would.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from hilbert.analysis.flow import sources
from hilbert.errors import IndeterminateError, ShapeError, ShortcutError
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import ON_FAILURE, VIEWS, Block, Diagnostic, Needs, Node, needs, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, SUM, Subscripts
from hilbert.ir.primitives.layout import counting, filled, spread, swapped
from hilbert.ir.primitives.rules import is_mask
from hilbert.passes.vectorizing import temporaries
from hilbert.passes.vectorizing.batch import Batch, Lifted, Padding, Refused
from hilbert.passes.vectorizing.reading import lift_read, lift_window


class Lifter(Batch):
    def __init__(self, builder: Builder, position: Node, count: Node, has_entries: bool) -> None:
        super().__init__(builder, position, count, has_entries)
        # Each check so far has a vector here, which holds for the entries that fail it.
        self._failures: list[Node] = []

    def lift(self, body: Block) -> tuple[Node, ...]:
        site = self.builder.site
        results = self._block(body)
        if any(self.varies(result.shape) for result in body.results or ()):
            raise Refused
        self.builder.site = site
        if self._failures:
            self._report(body)
        return results

    def is_lean(self, block: Block) -> bool:
        """Says whether the lifted block needs no large array. The builder must still stand inside it."""
        for node in block.nodes:
            if node.op == "check" and node.args[0].op == "=" and node.attr_as(Diagnostic).kind is ShapeError:
                self.builder.equate(*node.args[0].args)
        return temporaries.is_lean(self.builder, block, self.count, self.masked_sums)

    def _block(self, block: Block) -> tuple[Node, ...]:
        for node in _needed(block):
            self.builder.site = node.site
            self._node(node)
        return tuple(map(self.full, block.results or ()))

    def _node(self, node: Node) -> None:
        is_shared = self.values.keys().isdisjoint(needs([node]))
        if is_shared and (self.is_reached or _is_total(node)):
            self.shape(tuple(size for value in (node, *node.args) for size in value.shape))
            self.shared.copy(node)
        elif node.op == "check":
            self._check(node, is_shared)
        elif node.op == "branch" and node.attr == ON_FAILURE:
            self._fail(self.full(node.args[0]))
        elif node.op == "branch" and not any(size in node.values for value in node.values for size in value.shape):
            if self.active is None and not self.varies(node.args):
                self._branch(node, self.get(node.args[0]).node)
            elif (
                node.args[0].op == "isMissing"
                and not node.blocks[1].nodes
                and self.varies(node.args)
                and _has_check(node)
            ):
                # This repairs a NaN, so its first arm is skipped unless some entry takes it.
                tested = self.full(node.args[0].args[0])
                tested = self.apply("select", self.active, tested, self.builder.constant(0)) if self.active else tested
                self._branch(node, self.builder.apply("isMissing", total(self.builder, SUM, tested)), is_mixed=True)
            else:
                self._select(node)
        elif node.op == "stated":
            self._stated(node)
        elif node.op == "nonzero":
            self._nonzero(node)
        elif (lifted := self._primitive(node)) is None:
            raise self.unsafe() if is_shared else Refused
        elif is_shared:
            self.shared.copies[node] = lifted.node
        else:
            self.values[node] = lifted

    def _primitive(self, node: Node) -> Lifted | None:
        builder, op, args = self.builder, node.op, node.args
        if op in ENTRYWISE:
            return self._entrywise(node)
        if op == "contract":
            return self._contract(node)
        if op in ("read", "pick", "window"):
            return lift_window(self, node) if op == "window" else lift_read(self, node)
        if op == "differential":
            return Lifted(builder.add(op, (changed := self.get(args[0]).node,), changed.shape), True)
        if op == "varying":
            return self.get(args[0])
        for row in args if op == "stack" else ():
            self.match(row.shape, node.shape[1:])
        if op != "stack" and any(self.varies(value.shape) for value in (node, *args)):
            return None
        if op in ("reshape", "indices"):
            return Lifted(builder.add(op, (self.full(args[0]),), (self.count, *self.shape(node.shape))), True)
        if op in ("stack", "concatenate") or (op == "running" and len(args) == 1):
            # These work along the first axis, so the batch axis goes second.
            parts = tuple(self.full(arg) if op == "stack" else swapped(builder, self.full(arg)) for arg in args)
            first, *rest = self.shape(node.shape)
            return Lifted(swapped(builder, builder.add(op, parts, (first, self.count, *rest), node.attr)), True)
        if op == "put" and len(args) == 3 and args[1].rank <= 1 and not self.varies(args[1:2]):
            return self._put(node)
        return None

    def _put(self, node: Node) -> Lifted:
        """Lifts a `put` in which all the entries write to the same rows, by making the batch axis the second."""
        if not self.is_reached:
            raise self.unsafe()
        builder, (x, index, rows) = self.builder, node.args
        table, new = swapped(builder, self.full(x)), self.full(rows, (*index.shape, *x.shape[1:]))
        args = (table, self.get(index).node, swapped(builder, new) if index.rank else new)
        return Lifted(swapped(builder, builder.add("put", args, table.shape, node.attr)), True)

    def _entrywise(self, node: Node) -> Lifted:
        for arg in node.args:
            self.match(arg.shape, node.shape[: arg.rank])
        lifted = list(map(self.get, node.args))
        is_batched = any(each.is_batched for each in lifted)
        operands = (
            self.full(arg, node.shape) if is_batched and each.node.rank else each.node
            for arg, each in zip(node.args, lifted, strict=True)
        )
        return Lifted(
            self.builder.add(node.op, tuple(operands), (self.count,) * is_batched + self.shape(node.shape)), is_batched
        )

    def _contract(self, node: Node) -> Lifted:
        subscripts = node.attr_as(Subscripts)
        semiring, inputs, output = subscripts
        originals: dict[int, Node] = {}
        operands, batch = [], len(subscripts.labels)
        for arg, labels in zip(node.args, inputs, strict=True):
            self.match(arg.shape, [originals.setdefault(*pair) for pair in zip(labels, arg.shape, strict=True)])
            operand, is_batched = self.get(arg)
            operands.append((operand, (batch,) * is_batched + labels))
        sizes = {batch: self.count} | dict(zip(originals, self.shape(tuple(originals.values())), strict=True))
        is_batched = any(batch in labels for _, labels in operands)
        if not self.varies(originals[label] for label in subscripts.reduced):
            return Lifted(
                contraction(self.builder, semiring, operands, (batch,) * is_batched + output, sizes), is_batched
            )
        if semiring == ARG_MAX:
            raise Refused
        labels = tuple(originals)
        terms = contraction(self.builder, semiring, operands, (batch,) * is_batched + labels, sizes)
        terms = spread(
            self.builder, terms, range(not is_batched, len(labels) + 1), tuple(sizes[k] for k in (batch, *labels))
        )
        return Lifted(self.reduced(semiring, terms, tuple(originals.values()), list(map(labels.index, output))), True)

    def _nonzero(self, node: Node) -> None:
        """Lifts a filter by keeping every position, with a mask of those that pass."""
        (holds,), (count, places) = node.args, node.values
        mask, around = self.full(holds), self.paddings.get(holds.shape[0])
        if around and around.aligned != "start":
            raise Refused
        if around or not is_mask(holds):
            mask = self.apply("∧", mask, around.mask if around else self.builder.constant(1))
        self.paddings[count] = Padding(mask.shape[1], mask, aligned=None)
        self.values[count] = Lifted(self.reduced(SUM, mask, mask.shape[1:]), True)
        self.values[places] = Lifted(counting(self.builder, mask.shape[1]), False)

    def _stated(self, node: Node) -> None:
        """Lifts a `withDerivative`, with its rule."""
        builder, (rule,), paddings = self.builder, node.blocks, dict(self.paddings)
        if _has_check(node) or any(self.varies(value.shape) for value in node.values):
            raise Refused
        values = tuple(map(self.full, node.args))
        with builder.inside(Block()) as block:
            block.params = tuple(builder.variable(value.shape) for value in values)
            self.values |= {old: Lifted(new, True) for old, new in zip(rule.params, block.params, strict=True)}
            block.results = self._block(rule)
        outputs, self.paddings = tuple(builder.variable(value.shape, value.whole) for value in values), paddings
        self.values |= {old: Lifted(new, True) for old, new in zip(node.values, outputs, strict=True)}
        builder.append(Node("stated", values, attr=node.attr, blocks=(block,), outputs=outputs))

    def _branch(self, node: Node, condition: Node, is_mixed: bool = False) -> None:
        """Lifts a branch by one condition for all the entries. If `is_mixed`, the first arm chooses for each."""
        builder, before = self.builder, self._failures
        if any(self.varies(value.shape) for value in node.values):
            return self._select(node)
        is_batched, arms, failures = not self.values.keys().isdisjoint(needs([node])), (Block(), Block()), []
        paddings = self.paddings
        for holds, original, arm in zip((True, False), node.blocks, arms, strict=True):
            # What is padded inside an arm does not exist after it.
            self._failures, self.paddings = [], dict(paddings)
            with builder.inside(arm):
                builder.bounds.assume(condition, holds)
                if is_mixed and holds:
                    self._select(node)
                results = tuple(map(self.full, node.values)) if is_mixed and holds else self._block(original)
                arm.results = results if is_batched else tuple(self.get(each).node for each in original.results or ())
                failures.append(self._failed())
        outputs = [builder.variable((self.count,) * is_batched + self.shape(value.shape)) for value in node.values]
        for value, output in zip(node.values, outputs, strict=True):
            if is_batched:
                self.values[value] = Lifted(output, True)
            else:
                self.shared.copies[value] = output
        self._failures, self.paddings = before, paddings
        if not all(each.op == "spread" and each.args[0].equals(0) for each in failures):
            outputs.append(builder.variable((self.count,)))
            before.append(outputs[-1])
            for arm, failed in zip(arms, failures, strict=True):
                arm.results = (*(arm.results or ()), failed)
        builder.site = node.site
        builder.branch(condition, arms, outputs, node.attr)

    def _select(self, node: Node) -> None:
        """Lifts a branch by running both arms, and selecting for each entry."""
        condition, outer, arms = node.args[0], self.arms, []
        holds = self.full(condition)
        for mask, arm in zip((holds, self.apply("¬", holds)), node.blocks, strict=True):
            self.arms = (*outer, self.where_active(mask))
            arms.append(self._block(arm))
            self.arms = outer
        for k, value in enumerate(node.values):
            for arm in node.blocks:
                self.match((arm.results or ())[k].shape, value.shape)
            self.values[value] = Lifted(
                self.apply("select", self.full(condition, value.shape), arms[0][k], arms[1][k]), True
            )

    def _check(self, node: Node, is_shared: bool) -> None:
        builder, condition, kind = self.builder, node.args[0], node.attr_as(Diagnostic).kind
        is_on_sizes = kind is ShapeError
        if is_shared and self.active is None:
            holds, *details = (self.get(arg).node for arg in node.args)
            # What follows is unsafe on sizes that disagree, whether or not there are entries.
            holds = holds if is_on_sizes else builder.apply("∨", holds, builder.apply("=", self.count, 0))
            builder.append(Node("check", (holds, *details), attr=node.attr, outputs=()))
        elif is_on_sizes:
            raise Refused
        else:
            failed = self.reduced(SUM, self.apply("¬", self.full(condition)), condition.shape)
            if kind not in (ShortcutError, IndeterminateError):
                return self._fail(failed)
            # These start the call again, which has to happen before any other check sees their NaN.
            holds = builder.apply("=", total(builder, SUM, self.where_active(failed)), 0)
            builder.append(Node("check", (holds,), attr=node.attr, outputs=()))

    def _fail(self, failed: Node) -> None:
        self._failures.append(self.where_active(failed))
        self.is_unchecked = True

    def _failed(self) -> Node:
        none = filled(self.builder, 0, (self.count,))
        return functools.reduce(functools.partial(self.apply, "+"), self._failures or [none])

    def _report(self, body: Block) -> None:
        # Each check is counted by itself, since some do not change from one turn of a loop to the next.
        builder, counts = self.builder, (total(self.builder, SUM, failed) for failed in self._failures)
        failures = functools.reduce(functools.partial(builder.apply, "+"), counts)
        with builder.inside(Block(results=())) as failing:
            first = total(builder, ARG_MAX, builder.apply("<", 0, self._failed()))
            Copier(builder, {self.position: first}).copy_all(_needed(Block(nodes=body.nodes)))
        builder.branch(failures, (failing, Block(results=())), attr=ON_FAILURE)


def _is_total(node: Node) -> bool:
    """Says whether the node is safe to run on any numbers at all."""
    if node.op == "stated":
        return all(map(_is_total, node.blocks[0].nodes))
    return not node.blocks and node.op not in ("check", "read", "window", "put")


def _has_check(node: Node) -> bool:
    return any(each.op == "check" for each in walk([node]))


def _needed(block: Block) -> Sequence[Node]:
    nodes = [node for node in block.nodes if node.op not in VIEWS]
    return sources(nodes, block.results or (), Needs(), _has_check)
