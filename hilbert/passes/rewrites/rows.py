"""Keeps work on one entry of a table from touching the rest of it."""

from __future__ import annotations

from hilbert.ir.nodes import Node
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.rewrites.rewriter import Rewriter


def _read(rewriter: Rewriter, x: Node, indices: tuple[Node, ...]) -> Node:
    return rewriter.read(x, *indices) if x.rank and indices else x


def _are_scalars(indices: tuple[Node, ...]) -> bool:
    return not any(index.rank for index in indices)


def _is_single_put(node: Node) -> bool:
    return node.op == "put" and node.attr is None and _are_scalars(node.args[1:-1])


def _is_carried(rewriter: Rewriter, x: Node) -> bool:
    return x.op == "variable" and x.rank > 0 and x.depth == rewriter.loop_depth > 0


def gather_directly(rewriter: Rewriter, node: Node) -> Node | None:
    # x[i][js] = x[i, js], where a loop that writes to x would otherwise copy the whole row, or column
    row, indices = node.args[0], node.args[1:]
    if row.op != "read" or not _are_scalars(row.args[1:]) or _are_scalars(indices):
        return None
    table = row.args[0].args[0] if row.args[0].op == "spread" else row.args[0]
    is_worthwhile = _is_carried(rewriter, table) and table not in rewriter.handed_on
    return rewriter.add("read", row.args + indices, node.shape) if is_worthwhile else None


def read_directly(rewriter: Rewriter, node: Node) -> Node | None:
    x, indices = node.args[0], node.args[1:]
    if not _are_scalars(indices) or (x.op == "read" and x.args[0] in rewriter.handed_on):
        return None
    if x.op == "read" and _are_scalars(x.args[1:]):
        # x[i][j] = x[i, j]
        return _read(rewriter, x.args[0], x.args[1:] + indices)
    if x.op == "read" and len(x.args) == 2 and x.args[1].rank == 1:
        # x[is][k] = x[is[k]]
        return _read(rewriter, x.args[0], (_read(rewriter, x.args[1], indices[:1]), *indices[1:]))
    if _is_single_put(x) and x.args[1:-1] == indices and x.args[-1].rank == node.rank:
        # put(x, i, v)[i] = v, so the put can wait until the old x has been read
        return x.args[-1]
    if x.op in ENTRYWISE and any(_is_carried(rewriter, arg) for arg in x.args):
        # f(a, b)[i] = f(a[i], b[i]), where a loop would otherwise work out all of f on every turn
        return rewriter.apply(x.op, *(_read(rewriter, arg, indices) for arg in x.args))
    return None


def put_directly(rewriter: Rewriter, node: Node) -> Node | None:
    # put(x, i, put(x[i], j, v)) = put(x, i, j, v)
    place, row = node.args[:-1], node.args[-1]
    if _is_single_put(node) and _is_single_put(row) and row.args[0].op == "read" and row.args[0].args == place:
        return rewriter.add("put", place + row.args[1:], node.shape)
    return None


def add_in_place(rewriter: Rewriter, node: Node) -> Node | None:
    # x + put(zeros, i, v) = put(x, i, x[i] + v)
    for x, scattered in (node.args, node.args[::-1]) if node.op == "+" else ():
        base = scattered.args[0] if _is_single_put(scattered) else None
        if x.rank and base and base.op == "spread" and base.args[0].equals(0):
            indices = scattered.args[1:-1]
            row = rewriter.apply("+", _read(rewriter, x, indices), scattered.args[-1])
            return rewriter.report("update in place", rewriter.add("put", (x, *indices, row), node.shape))
    return None


def count_from_zero(rewriter: Rewriter, node: Node) -> Node | None:
    # [range(n) + c = t] = [range(n) = t − c], which is exact for a whole c above 0
    for ids, t in (node.args, node.args[::-1]) if node.op in ("=", "≠") else ():
        if ids.op == "+" and ids.rank and not t.rank:
            c, counted = sorted(ids.args, key=lambda arg: arg.rank)
            if counted.op == "range" and c.op == "constant" and 0 < c.number < 2**32 and c.number % 1 == 0:
                return rewriter.apply(node.op, counted, rewriter.apply("−", t, c))
    return None
