"""Marks the entries that stay the same all around a point, so that their change is nothing, whatever multiplies it.

A dose of 0 stays 0 over any positive scale, and a cut of −∞ stays −∞ after any shift. The slopes beyond such an entry
are often ∞ or NaN. A first attempt at a derivative ignores this, and only one that comes out as NaN is taken carefully.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node, broadcasts, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import MAX_PLUS, SUM
from hilbert.ir.primitives.layout import filled
from hilbert.ir.primitives.rules import Multilinear, Step, is_mask
from hilbert.ir.primitives.spectral import DECOMPOSITIONS
from hilbert.passes.derivatives import products, steps
from hilbert.passes.derivatives.activity import Activity
from hilbert.passes.derivatives.builder import Copies, DerivativeBuilder
from hilbert.passes.derivatives.changes import Change, cleaned, everywhere, nothing, presence
from hilbert.passes.derivatives.forward import ForwardSweep

# Repeated eigenvalues are moved apart by each of these shares of their size. That leaves about seven digits of a slope.
_SPACINGS = 3e-8, 7e-8
# Two slopes agree if they differ by less than this share of themselves, or by less than that share of a typical slope.
_SAME_SLOPE, _NEGLIGIBLE = 1e-4, 1e-6
_OVERFLOWING = ("exp", "expm1", "^", "·")


def pinned(
    builder: DerivativeBuilder, nodes: Sequence[Node], variables: Collection[Node], results: Sequence[Node]
) -> list[Node]:
    """Builds the results again, with a pin on each entry that none of the variables can move.

    The masks of a forward pass show those entries. Its tangents are never used, and so are pruned. If there is a
    decomposition among the nodes, the results come twice, once for each spacing.
    """
    seeds = {each: everywhere(builder, filled(builder, 1, each.shape)) for each in variables}
    varied, points = Activity(nodes).varied(seeds), list[Node]()
    # A pin would make a comparison of every pair with every other take all its n² terms.
    has_pairs = any(is_mask(node) and any(map(broadcasts, node.args)) for node in walk(nodes))
    # An overflow is pinned only if the results have absorbed it, as 1 / (1 + exp(x)) does and ln(1 + exp(x)) does not.
    lost = (total(builder, SUM, builder.apply("¬", _is_finite(builder, each))) for each in results)
    are_finite = builder.apply("¬", builder.joined("+", [builder.constant(0), *lost]))
    for spacing in _SPACINGS[: 1 + any(node.op in DECOMPOSITIONS for node in varied)]:
        sweep = _Pinning(Copies(builder), varied, seeds)
        sweep.spacing, sweep.highest_rank, sweep.pins_overflow = spacing, 1 if has_pairs else math.inf, are_finite
        sweep.run(nodes, results)
        points += sweep.copies.values(results)
    return points


def _is_finite(builder: Builder, x: Node) -> Node:
    return builder.apply("<", builder.apply("abs", x), math.inf)


def agreed(builder: Builder, us: Sequence[Node], xs: Sequence[Node], slopes: Sequence[Node]) -> Iterator[Node]:
    """Gives the slopes at the first spacing, with NaN where the second gives others: there the slope does not exist."""
    op, half = builder.apply, len(slopes) // 2

    def largest(x: Node) -> Node:
        return total(builder, MAX_PLUS, op("select", _is_finite(builder, x), op("abs", x), 0))

    for (u, x), a, b in zip(itertools.product(us, xs), slopes[:half], slopes[half:], strict=True):
        excess = op("−", op("abs", op("−", a, b)), op("·", _SAME_SLOPE, op("abs", a)))
        typical = op("max", largest(op("·", a, op("≤", excess, 0))), op("/", largest(u), op("max", largest(x), 1)))
        yield op("·", a, op("select", op("<", op("·", _NEGLIGIBLE, typical), excess), math.nan, 1))


class _Pinning(ForwardSweep):
    copies_all = True
    spacing: float
    highest_rank: float
    pins_overflow: Node

    def primitive(self, node: Node) -> None:
        builder, copies, op, rule = self.builder, self.copies, self.builder.apply, steps.rule_of(node)
        if node.op in DECOMPOSITIONS:
            copies[node] = builder.add(node.op, copies.values(node.args), copies[node].shape, self.spacing)
        if rule is None:
            self.changes[node] = everywhere(builder, copies[node])
            return
        super().primitive(node)
        if node not in self.changes or max(each.rank for each in (node, *node.args)) > self.highest_rank:
            return
        step = Step(builder, copies.values(node.args), copies[node], node)
        pairs = zip(node.args, step.args, strict=True)
        moves = [presence(builder, self.changes.get(arg) or nothing(builder, copy.shape)) for arg, copy in pairs]
        if node.op == "contract" and isinstance(rule, Multilinear):
            is_still = self._is_still_sum(step, moves)
        elif node.op in ENTRYWISE and (ENTRYWISE[node.op].absorbing or node.op in _OVERFLOWING):
            operands = zip(step.args, moves, ENTRYWISE[node.op].absorbing, strict=False)
            tests = (self._stays_at(arg, its, number) for arg, its, numbers in operands for number in numbers)
            is_still = builder.joined("∨", [*tests, *self._overflows(step)])
        else:
            return
        change, can_move = self.changes[node], op("¬", is_still)
        self.changes[node] = Change(change.node, op("∧", presence(builder, change), can_move), is_clean=False)
        copies[node] = op("pin", copies[node], can_move)

    def _stays_at(self, value: Node, moves: Node, number: float) -> Node:
        op = self.builder.apply
        return op("∧", op("¬", moves), op("=", op("abs", value) if number == math.inf else value, number))

    def _overflows(self, step: Step) -> Iterator[Node]:
        """Tests for an ∞ from operands that are finite and not 0. Unlike a pole, it is ∞ all around the point."""
        op = self.builder.apply
        if step.node.op in _OVERFLOWING:
            ordinary = (op("∧", arg, _is_finite(self.builder, arg)) for arg in step.args)
            yield self.builder.joined("∧", [self.pins_overflow, op("=", op("abs", step.result), math.inf), *ordinary])

    def _is_still_sum(self, step: Step, moves: Sequence[Node]) -> Node:
        """Tests where a sum of products is constant: each term that would move has a fixed 0, or one has a fixed ∞."""
        op = self.builder.apply

        def terms(chosen: Callable[[int], Node], others: Sequence[Node]) -> Node:
            changes: Mapping[int, Change] = {k: everywhere(self.builder, chosen(k)) for k in range(len(moves))}
            return cleaned(self.builder, products.forward(step._replace(args=tuple(others)), changes))

        alive = [op("¬", self._stays_at(arg, its, 0)) for arg, its in zip(step.args, moves, strict=True)]
        infinite = terms(lambda k: self._stays_at(step.args[k], moves[k], math.inf), alive)
        return op("∨", op("=", terms(moves.__getitem__, alive), 0), op("<", 0, infinite))
