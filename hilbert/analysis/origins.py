"""Runs a scheduled block node by node, to find where each NaN or ∞ in its results came from."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert.analysis.kinds import COPIES
from hilbert.ir.nodes import VIEWS, Block, CheckFailed, Node
from hilbert.ir.primitives import ENTRYWISE, PRIMITIVES
from hilbert.ir.primitives.contraction.subscripts import Subscripts, distinct
from hilbert.ir.primitives.reports import catch, verify
from hilbert.trampoline import TooLong

# The search gives up after this many nodes, where this many entries count as one more. That is a few seconds.
_MOST_STEPS, _ENTRIES_IN_A_STEP = 1_000_000, 1000
# Origins count up from here, so that the least is the earliest. An entry that has none holds 0.
_FIRST_ORIGIN = -(2.0**52)


class Traced(NamedTuple):
    """Holds a value, and the origin of each entry, or None if no entry has one."""

    numbers: Any
    origins: Any = None


class Loss(NamedTuple):
    """Says which node first gave entries that are not finite, from which operands, and in which turns of loops."""

    node: Node
    numbers: Any
    operands: Sequence[Any]
    turns: Sequence[tuple[Node, int]]


class Tracer:
    def __init__(self, block: Block, inputs: Sequence[Any]) -> None:
        self._losses, self._starts, self._steps = list[Loss](), [_FIRST_ORIGIN], 0.0
        self._turns: list[tuple[Node, int]] = []
        self.values = {param: self._lost(param, each, [], 0) for param, each in zip(block.params, inputs, strict=True)}
        # If a check has failed on a value that was lost earlier, that value stands for the results.
        self.failed: CheckFailed | None = None
        try:
            self.results = self._run(block)[0]
        except CheckFailed as failed:
            read = [self._get(each) for each in failed.check.args[1:] if each not in block.params]
            origins = (
                each.origins[tuple(failed.position)[: each.origins.ndim]] for each in read if each.origins is not None
            )
            self.failed, self.results = failed, [Traced(np.nan, origin) for origin in origins if origin]
            if not self.results:
                raise

    def loss(self, origin: float) -> tuple[Loss, tuple[int, ...]]:
        """Gives the loss that an origin stands for, and the position in it."""
        loss = self._losses[number := bisect.bisect(self._starts, origin) - 1]
        return loss, tuple(map(int, np.unravel_index(int(origin - self._starts[number]), np.shape(loss.numbers))))

    def _get(self, value: Node) -> Traced:
        if value.op == "constant":
            return Traced(value.number)
        return self._primitive(value)[0] if value.op in VIEWS else self.values[value]

    def _run(self, block: Block) -> tuple[list[Traced], bool]:
        """Gives the block's results, or else the arguments with which it starts its loop again, and True."""
        for node in block.nodes:
            args, goes_on = list(map(self._get, node.args)) if node.op not in PRIMITIVES else [], False
            if node.op == "check":
                verify(node, abs(args[0].numbers) > 0, *(each.numbers for each in args[1:]))
            elif node.op == "branch":
                args, goes_on = self._run(node.blocks[not abs(args[0].numbers) > 0])
            elif node.op == "attempt":
                try:
                    args = self._run(node.blocks[0])[0]
                except CheckFailed as failed:
                    catch(failed)
                    args = self._run(node.blocks[1])[0]
            elif node.op == "loop":
                args = self._loop(node, args)
            elif node.op == "recurse":
                waiting, args = dict(self.values), self._loop(self._turns[-1][0], args)
                self.values, self._steps = waiting, self._steps + len(waiting) / 100
            elif node.op != "again":
                args = self._primitive(node)
            if goes_on or node.op == "again":
                return args, True
            self.values.update(zip(node.values, args, strict=False))
        return list(map(self._get, block.results or ())), False

    def _loop(self, loop: Node, state: list[Traced]) -> list[Traced]:
        goes_on, turn = True, 0
        while goes_on:
            self.values.update(zip(loop.blocks[0].params, state, strict=True))
            self._turns.append((loop, turn))
            try:
                (state, goes_on), turn = self._run(loop.blocks[0]), turn + 1
            finally:
                self._turns.pop()
        return state

    def _primitive(self, node: Node) -> list[Traced]:
        args, compute = list(map(self._get, node.args)), PRIMITIVES[node.op].numpy
        assert compute
        if node.op not in ENTRYWISE:
            compute = functools.partial(compute, node.attr, tuple(int(self._get(size).numbers) for size in node.shape))
        operands, truths = [each.numbers for each in args], getattr(PRIMITIVES[node.op], "truths", 0)
        operands[:truths] = [abs(each) > 0 for each in operands[:truths]]
        numbers = compute(*operands)
        copied: Sequence[int] = (
            range(len(args))[COPIES.get(node.op, slice(0))] if node.op not in ("sort", *ENTRYWISE) else ()
        )
        copied = (0, len(args) - 1) if node.op == "append" or (node.op, node.attr) == ("put", None) else copied
        entries = 0 if copied or node.outputs else max(map(np.size, [numbers, *operands]))
        self._steps += 1 + entries / _ENTRIES_IN_A_STEP
        if self._steps > _MOST_STEPS:
            raise TooLong
        if node.outputs is not None or node.op in ("table", "blank"):
            return list(map(Traced, [numbers] if node.outputs is None else numbers))
        if (copied or node.op == "select") and any(each.origins is not None for each in args):
            for k in copied or (1, 2):
                operands[k] = np.zeros(np.shape(operands[k])) if args[k].origins is None else args[k].origins
            inherited = compute(*operands)
        else:
            inherited = None if copied else _inherited(node, args)
        if copied:
            return [Traced(numbers, inherited)]
        return [self._lost(node, 1.0 * numbers, [each.numbers for each in args], inherited)]

    def _lost(self, node: Node, numbers: Any, operands: Sequence[Any], inherited: Any) -> Traced:
        """Gives each entry that is not finite the origin that it inherits, or else a new one."""
        if not (is_lost := ~np.isfinite(numbers)).any():
            return Traced(numbers)
        if (is_lost & ~np.less(inherited, 0)).any():
            places = self._starts[-1] + np.arange(np.size(numbers)).reshape(np.shape(numbers))
            inherited = np.where(np.less(inherited, 0), inherited, places)
            self._losses.append(Loss(node, np.array(numbers), operands, tuple(self._turns)))
            self._starts.append(self._starts[-1] + np.size(numbers))
        return Traced(numbers, np.where(is_lost, inherited, 0))


def _inherited(node: Node, args: Sequence[Traced]) -> Any:
    """Gives the earliest origin among the entries that go into each entry of the result."""
    found: Any = 0
    for k, origins in ((k, each.origins) for k, each in enumerate(args) if each.origins is not None):
        if isinstance(node.attr, Subscripts):
            labels, output = distinct([node.attr.inputs[k]]), node.attr.output
            order = [*(each for each in output if each in labels), *(each for each in labels if each not in output)]
            ordered, kept = np.einsum(origins, node.attr.inputs[k], order), len(set(labels) & set(output))
            least = ordered.min(tuple(range(kept, len(order))), initial=0)
            origins = np.expand_dims(least, [axis for axis, each in enumerate(output) if each not in labels])
        elif node.op not in ENTRYWISE:
            origins = np.min(origins, initial=0)
        found = np.minimum(found, origins)
    return found
