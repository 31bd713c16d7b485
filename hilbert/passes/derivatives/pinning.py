"""Marks the entries that stay the same all around a point, so that their change is nothing, whatever multiplies it.

A dose of 0 stays 0 over any positive scale, and a cut of −∞ stays −∞ after any shift. The slopes beyond such an entry
are often ∞ or NaN. A first attempt at a derivative ignores this, and only one that comes out as NaN is taken carefully.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence

from hilbert.ir.nodes import Node, broadcasts, walk
from hilbert.ir.primitives import ENTRYWISE, entrywise
from hilbert.ir.primitives.layout import filled
from hilbert.ir.primitives.rules import Multilinear, Step, is_mask
from hilbert.ir.primitives.spectral import APART, DECOMPOSITIONS
from hilbert.passes.derivatives import products, steps
from hilbert.passes.derivatives.activity import Activity
from hilbert.passes.derivatives.builder import Copies, DerivativeBuilder
from hilbert.passes.derivatives.changes import Change, cleaned, everywhere, nothing, presence
from hilbert.passes.derivatives.forward import ForwardSweep


def pinned(
    builder: DerivativeBuilder, nodes: Sequence[Node], variables: Collection[Node], results: Sequence[Node]
) -> tuple[Node, ...]:
    """Builds the results again, with a pin on each entry that none of the variables can move.

    The masks of a forward pass show those entries. Its tangents are never used, and so are pruned.
    """
    seeds = {each: everywhere(builder, filled(builder, 1, each.shape)) for each in variables}
    varied = Activity(nodes).varied(seeds)
    # A pin would make a comparison of every pair with every other take all its n² terms.
    has_pairs = any(is_mask(node) and any(map(broadcasts, node.args)) for node in walk(nodes))
    sweep, copies = _Pinning(builder, varied, seeds, 1 if has_pairs else math.inf), Copies(builder)
    sweep.run(nodes, results, copies)
    return copies.values(results)


class _Pinning(ForwardSweep):
    copies_all = True

    def __init__(self, builder: DerivativeBuilder, varied: set[Node], seeds: dict[Node, Change], rank: float) -> None:
        super().__init__(builder, varied, seeds)
        self._op, self._highest_rank = functools.partial(entrywise, builder), rank

    def primitive(self, node: Node, copies: Copies) -> None:
        builder, op, rule = self.builder, self._op, steps.rule_of(node)
        if node.op in DECOMPOSITIONS:
            copies[node] = builder.add(node.op, copies.values(node.args), copies[node].shape, APART)
        if rule is None:
            self.changes[node] = everywhere(builder, copies[node])
            return
        super().primitive(node, copies)
        if node not in self.changes or max(each.rank for each in (node, *node.args)) > self._highest_rank:
            return
        step = Step(builder, copies.values(node.args), copies[node], node)
        pairs = zip(node.args, step.args, strict=True)
        moves = [presence(builder, self.changes.get(arg) or nothing(builder, copy.shape)) for arg, copy in pairs]
        if node.op == "contract" and isinstance(rule, Multilinear):
            is_still = self._is_still_sum(step, moves)
        elif node.op in ENTRYWISE and (absorbing := ENTRYWISE[node.op].absorbing):
            operands = zip(step.args, moves, absorbing, strict=True)
            tests = (self._stays_at(arg, its, number) for arg, its, numbers in operands for number in numbers)
            is_still = functools.reduce(functools.partial(op, "∨"), tests)
        else:
            return
        change, can_move = self.changes[node], op("¬", is_still)
        self.changes[node] = Change(change.node, op("∧", presence(builder, change), can_move), is_clean=False)
        copies[node] = op("pin", copies[node], can_move)

    def _stays_at(self, value: Node, moves: Node, number: float) -> Node:
        op = self._op
        return op("∧", op("¬", moves), op("=", op("abs", value) if number == math.inf else value, number))

    def _is_still_sum(self, step: Step, moves: Sequence[Node]) -> Node:
        """Tests where a sum of products is constant: each term that would move has a fixed 0, or one has a fixed ∞."""
        op = self._op

        def terms(chosen: Callable[[int], Node], others: Sequence[Node]) -> Node:
            changes: Mapping[int, Change] = {k: everywhere(self.builder, chosen(k)) for k in range(len(moves))}
            return cleaned(self.builder, products.forward(step._replace(args=tuple(others)), changes))

        alive = [op("¬", self._stays_at(arg, its, 0)) for arg, its in zip(step.args, moves, strict=True)]
        infinite = terms(lambda k: self._stays_at(step.args[k], moves[k], math.inf), alive)
        return op("∨", op("=", terms(moves.__getitem__, alive), 0), op("<", 0, infinite))
