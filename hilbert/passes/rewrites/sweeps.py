"""Reduces, for every query, the items that stand in given relations to it, without visiting the pairs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from hilbert.errors import DomainError
from hilbert.ir.nodes import Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives.contraction import contraction
from hilbert.ir.primitives.contraction.subscripts import EMPTY, LOG_SUM, MAX_PLUS, SUM, Labels, Semiring, distinct
from hilbert.ir.primitives.indexing import pick
from hilbert.ir.primitives.layout import concatenate, counting, product, spread
from hilbert.ir.primitives.sorting import argsort, ranks
from hilbert.ir.primitives.sweeps import Sweep
from hilbert.passes.rewrites.cases import ABOVE, EQUAL, MOST_ORDERS, Case, Pair, Relation, Split
from hilbert.passes.rewrites.formulas import Entry, Formula
from hilbert.passes.rewrites.rewriter import Rewriter

_COST_OF_EXP = 16


class Condition(NamedTuple):
    """Requires item − query to have one of the signs."""

    items: Node
    queries: Node
    signs: frozenset[float]


class _Keys(NamedTuple):
    """The keys are whole numbers below `size`, or NaN."""

    items: Node
    queries: Node
    size: Node


def swept(split: Split, semiring: Semiring, case: Case, term: Formula) -> Entry:
    """Reduces a term that does not depend on the query, over the items that stand in the case's relations to it."""
    formulas, rewriter = split.formulas, split.formulas.rewriter
    asked = distinct(pair.query.labels for pair, _ in case.relations)
    shared = [label for label in term.labels if label in asked]
    items = distinct([[split.label], *(pair.item.labels for pair, _ in case.relations), shared])
    queries = distinct([asked, items[1:]])
    rest = tuple(label for label in term.labels if label not in items)
    if not case.relations:
        return formulas.reduced(semiring, term, items + rest, rest)

    def listed(formula: Formula, labels: Labels, rest: Labels = ()) -> Node:
        """Builds the formula with one row for each combination of the labels."""
        node, rank = formulas.build(formula, labels + rest), len(labels)
        shape = (product(rewriter, node.shape[:rank]), *node.shape[rank:])
        return node if rank < 2 else rewriter.add("reshape", (node,), shape)

    # In xⱼₚ < xᵢₚ, an item meets only the queries with its own p.
    places = [Entry(counting(rewriter, formulas.sizes[label]), (label,)) for label in items[1:]]
    relations = [*case.relations, *(Relation(Pair(place, place), frozenset([EQUAL])) for place in places)]
    conditions = [Condition(listed(a, items), listed(b, queries), signs) for (a, b), signs in relations]
    rows = _sweep(rewriter, semiring.plus, listed(term, items, rest), conditions)
    shape = tuple(formulas.sizes[label] for label in queries + rest)
    return Entry(rows if len(queries) < 2 else rewriter.add("reshape", (rows,), shape), queries + rest)


def _sweep(rewriter: Rewriter, plus: str, values: Node, conditions: Sequence[Condition]) -> Node:
    """Builds the reduction. `values` has a row for each item, and the result has one for each query."""
    ties = [condition for condition in conditions if condition.signs == {EQUAL}]
    orders = [condition for condition in conditions if condition.signs != {EQUAL}]
    if not orders and len(ties) == 1:
        items, queries, _ = ties[0]
        if items.op == "range":
            # Σⱼ [j = cᵢ] wⱼ = w[cᵢ]
            rows = pick(rewriter, values, queries, EMPTY[plus])
            return rewriter.report("gather" if queries.rank else "row read", rows)
        if queries.op == "range":
            # Σⱼ [cⱼ = k] wⱼ: each wⱼ goes to bucket cⱼ
            return rewriter.report("scatter", _scatter(rewriter, plus, values, items, queries.shape[0]))
    by_sorting = _sorted(rewriter, plus, values, ties, orders)
    sides = [side for condition in conditions for side in condition[:2]]
    if not any(map(rewriter.varies, sides)):
        return by_sorting
    # A loop would sort on every turn, so a short input is compared pair by pair instead.
    cost = rewriter.constant(_COST_OF_EXP if plus == "logsum" else 1)
    is_few = rewriter.add("isFew", (product(rewriter, (cost, sides[1].shape[0], *values.shape)),))
    chosen = rewriter.either(is_few, lambda: _pair_by_pair(rewriter, plus, values, conditions), lambda: by_sorting)
    return rewriter.report("pair by pair, if short", chosen)


def _pair_by_pair(rewriter: Rewriter, plus: str, values: Node, conditions: Sequence[Condition]) -> Node:
    """Builds the dense formula, of nodes that no rule sees. Its axes are the item, the query, and those of a row."""
    shape = (values.shape[0], conditions[0].queries.shape[0], *values.shape[1:])
    labels, nothing = tuple(range(len(shape))), rewriter.constant(EMPTY[plus])
    terms = spread(rewriter, values, (0, *labels[2:]), shape)
    for items, queries, signs in conditions:
        sides = spread(rewriter, items, [0], shape), spread(rewriter, queries, [1], shape)
        op: Op = "=" if signs == {EQUAL} else "≤" if EQUAL in signs else "<"
        holds = rewriter.append(Node(op, sides[::-1] if ABOVE in signs else sides, shape))
        terms = rewriter.append(Node("select", (holds, terms, nothing), shape))
    semiring = {"sum": SUM, "max": MAX_PLUS, "logsum": LOG_SUM}[plus]
    return contraction(rewriter, semiring, [(terms, labels)], labels[1:], dict(enumerate(shape)))


def _sorted(rewriter: Rewriter, plus: str, values: Node, ties: list[Condition], orders: list[Condition]) -> Node:
    groups = None
    for items, queries, _ in ties:
        groups = _within(rewriter, groups, _Keys(*ranks(rewriter, items, queries)))
    if len(orders) == MOST_ORDERS:
        return rewriter.report("sort and tree of partial sums", _dominated(rewriter, plus, values, groups, orders))
    if orders and not ties and orders[0].items is orders[0].queries and orders[0].items.op == "range":
        # Σⱼ [j ≤ i] wⱼ has its rows in order already
        running = rewriter.add("running", (values,), values.shape, _direction(plus, orders[0]))
        return rewriter.report("sort and running sum", running)
    if orders:
        keys, table = _running(rewriter, plus, values, groups, orders[0])
        return rewriter.report("sort and running sum", pick(rewriter, table, keys.queries, EMPTY[plus]))
    assert groups is not None
    table = _scatter(rewriter, plus, values, groups.items, groups.size)
    return rewriter.report("grouped sum", pick(rewriter, table, groups.queries, EMPTY[plus]))


def _ordered(rewriter: Rewriter, order: Condition) -> _Keys:
    """Gives keys in the order of both sides. Against a range, rounding replaces the sort: v ≤ k just when ⌈v⌉ ≤ k."""
    counted = next((side for side in (order.queries, order.items) if side.op == "range"), None)
    if counted is None:
        return _Keys(*ranks(rewriter, order.items, order.queries))
    op, size = rewriter.apply, counted.shape[0]
    rounds_up = ((ABOVE in order.signs) != (EQUAL in order.signs)) == (counted is order.queries)
    rounded = (op("ceil" if rounds_up else "floor", side) for side in (order.items, order.queries))
    items, queries = (op("+", op("max", op("min", side, size), -1), 1) for side in rounded)
    return _Keys(items, queries, op("+", size, 2))


def _scatter(rewriter: Rewriter, plus: str, values: Node, buckets: Node, count: Node) -> Node:
    return rewriter.add("scatter", (values, buckets), (count, *values.shape[1:]), plus)


def _within(rewriter: Rewriter, groups: _Keys | None, keys: _Keys) -> _Keys:
    """Gives keys that compare by group first."""
    if groups is None:
        return keys
    op = rewriter.apply
    is_exact = op("<", op("·", groups.size, keys.size), 2.0**53)
    rewriter.check(is_exact, [], DomainError, "too many rows to compare on two keys; the limit is 47 million")
    return _Keys(*ranks(rewriter, *(op("+", op("·", groups[side], keys.size), keys[side]) for side in (0, 1))))


def _running(rewriter: Rewriter, plus: str, values: Node, groups: _Keys | None, order: Condition) -> tuple[_Keys, Node]:
    """Builds a table whose row for each key reduces the keys before it, or after it, in its group."""
    keys = _within(rewriter, groups, _ordered(rewriter, order))
    args = [_scatter(rewriter, plus, values, keys.items, keys.size)]
    if groups is not None:
        seen = rewriter.apply("max", *(_scatter(rewriter, "max", groups[k], keys[k], keys.size) for k in (0, 1)))
        # A key that no item or query has joins the group before it.
        args.append(rewriter.add("running", (seen,), seen.shape, Sweep("max")))
    return keys, rewriter.add("running", tuple(args), args[0].shape, _direction(plus, order))


def _direction(plus: str, order: Condition) -> Sweep:
    return Sweep(plus, backward=ABOVE in order.signs, strict=EQUAL not in order.signs)


def _flipped(rewriter: Rewriter, keys: _Keys) -> _Keys:
    last = rewriter.apply("−", keys.size, 1)
    return _Keys(rewriter.apply("−", last, keys.items), rewriter.apply("−", last, keys.queries), keys.size)


def _at_most(rewriter: Rewriter, order: Condition) -> _Keys:
    """Gives keys for which the condition reads item ≤ query."""
    keys = _ordered(rewriter, order)
    keys = _flipped(rewriter, keys) if ABOVE in order.signs else keys
    if EQUAL in order.signs:
        return keys
    return _Keys(rewriter.apply("+", keys.items, 1), keys.queries, rewriter.apply("+", keys.size, 1))


def _dominated(rewriter: Rewriter, plus: str, values: Node, groups: _Keys | None, orders: Sequence[Condition]) -> Node:
    # Groups run upward in the first key and downward in the second, so both ≤ hold only within one group.
    times = _within(rewriter, groups, _at_most(rewriter, orders[0]))
    heights = _within(rewriter, groups and _flipped(rewriter, groups), _at_most(rewriter, orders[1]))
    events = argsort(rewriter, concatenate(rewriter, times.items, times.queries))
    known = (rewriter.apply("select", rewriter.apply("isMissing", times[k]), math.nan, heights[k]) for k in (0, 1))
    return rewriter.add(
        "dominated", (values, events, *known, heights.size), times.queries.shape + values.shape[1:], plus
    )
