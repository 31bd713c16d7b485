"""Lowers `landmarks(f, x)`, which reads from the formula of f what no samples of it need show."""

from __future__ import annotations

from hilbert.analysis.flow import Flow, reached, sources
from hilbert.errors import ShapeError
from hilbert.frontend.lowering.scopes import Use
from hilbert.frontend.lowering.values import Local, Value, record
from hilbert.ir.nodes import Needs, Node, walk
from hilbert.ir.primitives.indexing import window
from hilbert.ir.primitives.layout import concatenate, product, reshape, stack
from hilbert.passes.derivatives.builder import DerivativeBuilder
from hilbert.trampoline import Task

_MEETINGS = ("+", "−", "<", "≤", "max", "min")
# This many operands of each are factors of its value.
_FACTORS = {"·": 2, "/": 1, "negate": 1}
_MOST_OF_A_TENSOR = 500


def landmarks(use: Use) -> Task[Value]:
    builder, f, at = use.lowerer.builder, (yield use.value(0)), (yield use.value(1))
    if not isinstance(at, Node) or at.rank:
        raise ShapeError("landmarks takes a definition and a scalar", use.site)
    # A node of its own keeps the work on x apart from all that was built before.
    x = builder.append(Node("+", (at, builder.constant(0))))
    value = yield use.lowerer.apply(f, [Local(x, "x")], use.scope, use.site)
    if not isinstance(value, Node) or value.rank:
        raise ShapeError("landmarks takes a definition that gives a scalar", use.site)
    nodes = DerivativeBuilder(builder).open_blocks[-1].nodes
    nodes = nodes[nodes.index(x) :]
    varying = Flow(nodes, lambda node: node.args).after([x])
    meetings = [node for node in walk(nodes[1:]) if node.op in _MEETINGS and node in varying]
    # What an inner branch or loop works out cannot be read from here, so its operands stand for it.
    met = reached(
        (arg for node in meetings for arg in node.args if arg not in varying),
        lambda node: node.args if node.depth > builder.depth else (),
    )
    factors = reached([value], lambda node: node.args[: _FACTORS.get(node.op, 0)])
    operands = dict.fromkeys([value, *(arg for node in walk(nodes) for arg in node.args)])
    numbers = [each for each in operands if each in met and each.depth <= builder.depth]
    # A multiple of x meets a number c where x is c over that multiple.
    pairs = (
        sorted(node.args, key=varying.__contains__)
        for node in meetings
        if node.depth == builder.depth and not node.rank
    )
    scaled = [(c, u) for c, u in pairs if c not in varying and u.op in _FACTORS]
    crossings = [builder.apply("/", c, builder.apply("/", u, x)) for c, u in scaled]
    places = stack(builder, [*(each for each in numbers if not each.rank), *crossings])
    for tensor in (each for each in numbers if each.rank):
        flat = reshape(builder, tensor, size := product(builder, tensor.shape))
        first = window(builder, flat, builder.constant(0), builder.apply("min", size, _MOST_OF_A_TENSOR))
        places = concatenate(builder, places, first)
    fixed = [each for each in operands if each in factors and x not in sources(nodes, [each], Needs())]
    is_zero = builder.joined("∨", [builder.constant(0), *(builder.apply("=", each, 0) for each in fixed)])
    return record([("places", places), ("isZero", is_zero)], use.site)
