"""Gives the derivatives of reading and replacing rows. In a loop, each costs only the rows that it touches."""

from __future__ import annotations

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.adding import ADDS, add_at
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.ir.primitives.layout import counting, filled, product, spread
from hilbert.ir.primitives.rules import Linear, Step


def _add_rows(step: Step, rows: Node, x: Node) -> Node:
    builder, indices = step.builder, step.args[1:]
    if step.node.op == "window":
        indices = (builder.apply("+", indices[0], counting(builder, rows.shape[0])),)
    if step.node.op == "pick" or any(index.rank for index in indices):
        return add_at(builder, x, indices, rows)
    row = builder.apply("+", builder.add("read", (x, *indices), rows.shape), rows)
    return builder.put(x, *indices, row)


def _unread(step: Step, _: int, rows: Node) -> Node:
    """Transposes a read. A slice is padded with zeros by `concatenate`, which a loop can do in place."""
    builder, (x, start, *_more), op = step.builder, step.args, step.builder.apply
    if step.node.op != "window":
        return _add_rows(step, rows, filled(builder, 0, x.shape))
    stop, rest = rows.shape[0], x.shape[1:]
    if not start.equals(0):
        # An empty slice may start anywhere.
        before = op("select", stop, start, 0)
        stop = op("+", before, stop)
        rows = builder.add("concatenate", (filled(builder, 0, (before, *rest)), rows), (stop, *rest))
    return builder.add("concatenate", (rows, filled(builder, 0, (op("−", x.shape[0], stop), *rest))), x.shape)


READING = Linear(_unread, add_to=_add_rows, has_gaps=lambda node: node.op == "pick", drops=lambda *_: True)


def _unput(step: Step, position: int, cotangent: Node) -> Node:
    builder, (_, *indices, row) = step.builder, step.args
    places = max((index.shape for index in indices), key=len)
    shape = places + cotangent.shape[len(indices) :]
    if step.node.attr == ADDS:
        return builder.add("pick", (cotangent, *indices), shape, 0.0) if position else cotangent
    rows = builder.read(cotangent, *indices)
    if places:
        # If several rows go to one position, only the last counts. Writing their numbers there shows which that is.
        numbers = builder.add("reshape", (counting(builder, product(builder, places)),), places)
        numbers = spread(builder, numbers, range(len(places)), shape)
        cotangent = builder.put(cotangent, *indices, numbers)
        is_last = builder.apply("=", builder.read(cotangent, *indices), numbers)
        rows = builder.apply("select", is_last, rows, 0)
    if position:
        return rows if row.rank else total(builder, SUM, rows)
    return builder.put(cotangent, *indices, builder.constant(0))


REPLACING = Linear(
    _unput,
    lambda node: (0, len(node.args) - 1),
    drops=lambda node, position: any(index.rank for index in node.args[1:-1]) if position else node.attr != ADDS,
)
