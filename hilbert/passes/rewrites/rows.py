"""Keeps work on one entry of a table from touching the rest of it."""

from __future__ import annotations

import math

from hilbert.ir.nodes import Node
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.rewrites.cases import ABOVE, BELOW, EQUAL, given, pairs_along
from hilbert.passes.rewrites.formulas import Entry, Formulas, is_range
from hilbert.passes.rewrites.rewriter import Rewriter


def _read(rewriter: Rewriter, x: Node, indices: tuple[Node, ...]) -> Node:
    return rewriter.read(x, *indices) if x.rank and indices else x


def _are_scalars(indices: tuple[Node, ...]) -> bool:
    return not any(index.rank for index in indices)


def _is_single_put(node: Node) -> bool:
    return node.op == "put" and node.attr is None and _are_scalars(node.args[1:-1])


def _is_carried(rewriter: Rewriter, x: Node) -> bool:
    return x.op == "variable" and x.rank > 0 and x.depth == rewriter.loop_depth > 0


def read_directly(rewriter: Rewriter, node: Node) -> Node | None:
    x, indices = node.args[0], node.args[1:]
    if x.op == "read" and x.args[0] in rewriter.handed_on:
        return None
    if x.op == "read" and _are_scalars(x.args[1:]):
        # x[i][j] = x[i, j]. Several j are worth it where a loop that writes to x would copy the whole row, or column.
        table = x.args[0].args[0] if x.args[0].op == "spread" else x.args[0]
        is_worthwhile = _are_scalars(indices) or (_is_carried(rewriter, table) and table not in rewriter.handed_on)
        return rewriter.add("read", x.args + indices, node.shape) if is_worthwhile else None
    if not _are_scalars(indices):
        return None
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


def update_row(rewriter: Rewriter, node: Node) -> Node | None:
    # acc + [i = t] · v, or any other formula that is acc outside row t, is acc with that row replaced
    if node not in rewriter.patterned or not rewriter.loop_depth:
        return None
    formulas, axes = Formulas(rewriter, dict(enumerate(node.shape))), tuple(range(node.rank))
    formula = formulas.read(node, axes)
    for pair in (pair for pair in pairs_along(formula, 0) if is_range(pair.item) and not pair.query.labels):
        new, kept, *others = (given(formulas, formula, pair, sign) for sign in (EQUAL, BELOW, ABOVE, math.nan))
        if isinstance(kept, Entry) and kept.labels == axes and others == [kept, kept]:
            x, position = kept.node, formulas.entry(pair.query)
            break
    else:
        return None

    def updated() -> Node:
        return rewriter.put(x, position.node, formulas.build(formulas.at(new, {0: position}), axes[1:]))

    exists = rewriter.apply("isIndex", position.node, x.shape[0])
    return rewriter.report("update in place", rewriter.either(exists, updated, lambda: x))


def count_from_zero(rewriter: Rewriter, node: Node) -> Node | None:
    # [range(n) + c = t] = [range(n) = t − c], which is exact for a whole c above 0
    for ids, t in (node.args, node.args[::-1]) if node.op in ("=", "≠") else ():
        if ids.op == "+" and ids.rank and not t.rank:
            c, counted = sorted(ids.args, key=lambda arg: arg.rank)
            if counted.op == "range" and c.op == "constant" and 0 < c.number < 2**32 and c.number % 1 == 0:
                return rewriter.apply(node.op, counted, rewriter.apply("−", t, c))
    return None
