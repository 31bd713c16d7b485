"""Estimates the work of some nodes and their loops, as a polynomial in the sizes that are known beforehand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.analysis.loops import only_limit
from hilbert.ir.nodes import Node, walk
from hilbert.runtime.regions import shapes_worked_on

# This stands for a size, or a number of turns, that cannot be known beforehand.
_GUESS = 30
_ZERO = Node("constant", attr=0.0)


class Distance(NamedTuple):
    """Stands for |stop − start|, which is a size or a number of turns."""

    stop: Node
    start: Node = _ZERO


class Rates(NamedTuple):
    """Says how many nanoseconds a node takes, and each entry that it passes over."""

    per_node: float
    per_entry: float


# A polynomial maps each product of distances to its coefficient.
Workload: TypeAlias = dict[tuple[Distance, ...], float]


def workload(nodes: Sequence[Node], once: Container[Node], known: Container[Node], rates: Rates) -> Workload:
    terms: Workload = defaultdict(float)

    def add(coefficient: float, factors: Sequence[Distance | None]) -> None:
        variables = []
        for factor in factors:
            if factor is None or not all(each.op == "constant" or each in known for each in factor):
                coefficient *= _GUESS
            elif factor.stop.op == factor.start.op == "constant":
                coefficient *= abs(factor.stop.number - factor.start.number)
            else:
                variables.append(factor)
        terms[tuple(variables)] += coefficient

    def visit(nodes: Sequence[Node], turns: tuple[Distance | None, ...]) -> None:
        for shape in shapes_worked_on(nodes, once):
            add(rates.per_node, turns)
            if shape:
                add(rates.per_entry, (*turns, *map(Distance, shape)))
        for node in walk(nodes, into_loops=False):
            if node.op == "loop" and not (turns and node in once):
                visit(node.blocks[0].nodes, (*turns, turns_of(node)))

    visit(nodes, ())
    return terms


def turns_of(loop: Node) -> Distance | None:
    """Gives the number of turns of a loop that counts by ones to a bound, and has no other way to end."""
    limit = only_limit(loop.blocks[0])
    return limit and Distance(limit.bound, loop.args[loop.blocks[0].params.index(limit.counter)])
