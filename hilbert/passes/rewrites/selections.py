"""Reads a loop's condition, such as `g[j] = k ∧ t[j] ≤ u`, as a slice of the rows in sorted order.

The keys, g and t, are the same on every turn, so they are sorted once. Each turn then finds its slice by bisection.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.filtering import nonzero
from hilbert.ir.primitives.layout import counting
from hilbert.ir.primitives.sorting import argsort, search

# Formulas are rebuilt on Python's stack, so their size is limited.
_MOST_STEPS = 32


class Comparison(NamedTuple):
    """Stands for `keys op query`, or `query op keys` if it is a lower bound. Only the scalar query changes by turn."""

    keys: Node
    op: Op
    query: Node
    is_lower: bool

    def mask(self, builder: Builder) -> Node:
        return builder.apply(self.op, *(self.keys, self.query)[:: -1 if self.is_lower else 1])


class Selection(NamedTuple):
    """Holds the parts of a mask that are joined by ∧. Those that are the same on every turn are its gates."""

    gates: list[Node]
    equalities: list[Comparison]
    bounds: list[Comparison]
    others: list[Node]
    # If the mask covers only a stretch of the rows, as under `for j in range(i)`, these are its slices of the vectors.
    windows: Sequence[Node] = ()

    @staticmethod
    def of(mask: Node, varies: Callable[[Node], bool]) -> Selection:
        leaves = [each for each in operands(mask, varies) if each.rank]
        stretches = {(each.args[1], each.args[0].shape) if each.op == "window" else None for each in leaves}
        is_stretch = len(stretches) == 1 and None not in stretches and not any(varies(each.args[0]) for each in leaves)
        found, tests = Selection([], [], [], [], leaves if is_stretch and varies(leaves[0]) else ()), [mask]

        def is_fixed(vector: Node) -> bool:
            return all(each in found.windows or not varies(each) for each in operands(vector, varies))

        for test in tests:
            query, keys = (choose(test.args or [test], key=lambda arg: arg.rank) for choose in (min, max))
            if test.rank and is_fixed(test):
                found.gates.append(test)
            elif test.op == "∧" and test.rank and len(tests) < _MOST_STEPS:
                tests += (arg for arg in test.args if arg not in tests)
            elif test.op in ("=", "<", "≤") and keys.rank > query.rank and is_fixed(keys):
                comparison = Comparison(keys, test.op, query, is_lower=test.args[0] is query)
                (found.equalities if test.op == "=" else found.bounds).append(comparison)
            else:
                found.others.append(test)
        return found

    def over_all_rows(
        self, builder: Builder, copy: Callable[[Node], Node], varies: Callable[[Node], bool]
    ) -> Selection:
        """Builds the gates and comparisons from copies of what they read. A stretch becomes bounds on the position."""

        def whole(vector: Node) -> Node:
            copies = {each: copy(each.args[0] if each in self.windows else each) for each in operands(vector, varies)}
            return rebuilt(builder, vector, copies)

        equalities, bounds = (
            [each._replace(keys=whole(each.keys), query=copy(each.query)) for each in comparisons]
            for comparisons in (self.equalities, self.bounds)
        )
        for window in self.windows[:1]:
            positions, start = counting(builder, copy(window.args[0].shape[0])), copy(window.args[1])
            bounds += [Comparison(positions, "≤", start, is_lower=True)] * (not start.equals(0))
            bounds.append(Comparison(positions, "<", builder.apply("+", start, copy(window.shape[0])), False))
        return Selection(list(map(whole, self.gates)), equalities, bounds, [])

    def sorted_slice(self, builder: Builder) -> tuple[Node, Node, Node]:
        """Finds the rows that pass the gates, the equalities and the bounds, which must all be on one vector of keys.

        They are `order[start:stop]`. Rows with equal keys keep their order. NaN sorts last, and is in no slice.
        """
        op, comparisons = builder.apply, self.equalities + self.bounds
        order = counting(builder, comparisons[0].keys.shape[0])
        if self.gates:
            order = nonzero(builder, builder.joined("∧", self.gates))
        for k, keys in enumerate(reversed(dict.fromkeys(each.keys for each in comparisons))):
            if k or keys.op != "range":
                order = gathered(builder, order, argsort(builder, gathered(builder, keys, order)))
        start, stop = builder.constant(0), order.shape[0]
        for keys, relation, query, is_lower in comparisons:
            find = functools.partial(search, builder, gathered(builder, keys, order), start)
            if is_lower and relation != "=":
                # A lower bound runs up to ∞. If it is NaN then so is that maximum, which no key is below.
                stop = find(stop, "≤", op("max", query, math.inf))
            else:
                stop = find(stop, relation, query)
            if is_lower or relation == "=":
                start = find(stop, "≤" if relation == "<" else "<", query)
        return order, start, stop


def gathered(builder: Builder, vector: Node, rows: Node) -> Node:
    if "range" in (vector.op, rows.op):
        return rows if vector.op == "range" else vector
    return builder.read(vector, rows)


def operands(vector: Node, varies: Callable[[Node], bool]) -> list[Node]:
    """Finds the values from which each turn works a vector out, entry by entry."""
    found, leaves = [vector], []
    for value in found:
        if value.op in ENTRYWISE and value.rank and len(found) < _MOST_STEPS and varies(value):
            found += (arg for arg in dict.fromkeys(value.args) if arg not in found)
        else:
            leaves.append(value)
    return leaves


def rebuilt(builder: Builder, vector: Node, copies: dict[Node, Node]) -> Node:
    """Works a vector out again, from a copy of each of its `operands`."""
    if vector not in copies:
        copies[vector] = builder.apply(vector.op, *(rebuilt(builder, arg, copies) for arg in vector.args))
    return copies[vector]
