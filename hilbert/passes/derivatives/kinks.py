"""Chooses the slope of `abs` at 0, so that a smooth function that is written with it gets its true derivative there.

That takes every piece from the same side. In max(x, 0) + ln1p(exp(−abs(x))), `abs` has to follow `max`. In abs(x)², the
second derivative has to follow the first. By itself, `abs` keeps the slope 0.
"""

from __future__ import annotations

from collections.abc import Sequence

from hilbert.analysis.flow import sources
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Needs, Node, walk

# This stands for the first less the second, where None is 0.
_Difference = tuple[Node | None, Node | None]


def holds_a_slope_of_abs(nodes: Sequence[Node], results: Sequence[Node]) -> bool:
    has_any = any(node.op == "sign" for node in walk(nodes))
    return has_any and any(node.op == "sign" for node in walk(sources(nodes, results, Needs())))


def choose_sides(builder: Builder, nodes: Sequence[Node], is_higher_order: bool) -> None:
    """Edits the slopes among the nodes. Each goes with a comparison of the same difference, if there is one."""
    sides: dict[_Difference, int] = {}
    signs = [node for node in walk(nodes) if node.op == "sign"]
    for node in (node for node in walk(nodes if signs else ()) if node.op in ("<", "≤")):
        low, high = node.args
        gap = _difference(high) if low.equals(0) else _difference(low)[::-1] if high.equals(0) else (high, low)
        # Where the gap is 0, ≤ comes out as it does above 0, and < as it does below.
        sides.setdefault(gap, 1 if node.op == "≤" else -1)
        sides.setdefault(gap[::-1], -sides[gap])
    for node in signs:
        side = sides.get(_difference(node.args[0]), node.args[1].number or is_higher_order)
        node.args = node.args[0], builder.constant(side)


def _difference(node: Node) -> _Difference:
    if node.op == "negate":
        return _difference(node.args[0])[::-1]
    return (node.args[0], node.args[1]) if node.op == "−" else (node, None)
