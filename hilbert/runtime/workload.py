"""How much work some nodes are, with the loops among them, as a polynomial in what is known beforehand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.ir.nodes import Block, Node, self_calls, walk
from hilbert.runtime.regions import shapes_worked_on

# Stands for a size, or a number of turns, that cannot be known beforehand.
_GUESS = 30
_ZERO = Node("constant", attr=0.0)


class Distance(NamedTuple):
    """|stop − start|: a size, or a number of turns."""

    stop: Node
    start: Node = _ZERO


class Rates(NamedTuple):
    """In nanoseconds."""

    per_node: float
    per_entry: float


# The coefficient of each product.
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
    """Known if the loop has one way out, which compares a counter with a bound."""
    body, calls = loop.blocks[0], self_calls(loop.blocks[0])
    tests = list(_tests(body))
    if len(tests) != 1 or tests[0].op not in ("<", "≤", "=", "≠"):
        return None
    for k, (param, start) in enumerate(zip(body.params, loop.args, strict=True)):
        if all(_is_step(call.args[k], param) for call in calls):
            for counter, bound in (tests[0].args, tests[0].args[::-1]):
                if counter is param or _is_step(counter, param):
                    return Distance(bound, start)
    return None


def _tests(block: Block) -> Iterator[Node]:
    """The conditions that decide whether there is another turn."""
    for node in walk(block.nodes, into_loops=False):
        may_end = any(arm.results is not None for arm in node.blocks)
        if node.op == "branch" and may_end and any(map(self_calls, node.blocks)):
            yield node.args[0]


def _is_step(value: Node, counter: Node) -> bool:
    return value.op in ("+", "−") and counter in value.args and any(arg.equals(1) for arg in value.args)
