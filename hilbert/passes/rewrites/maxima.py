"""Speeds up maxima, which as written visit every term, and watch each for NaN."""

from __future__ import annotations

import functools
import math
import sys

from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, MAX, MAX_PLUS, Subscripts, label_sizes
from hilbert.ir.primitives.indexing import pick
from hilbert.ir.primitives.layout import counting, product
from hilbert.ir.primitives.sorting import argsort
from hilbert.passes.rewrites.cases import Case, Split, splits
from hilbert.passes.rewrites.expanding import Product
from hilbert.passes.rewrites.formulas import Entry, Formula, Formulas
from hilbert.passes.rewrites.rewriter import Rewriter
from hilbert.passes.rewrites.sweeps import swept


def maximize_in_steps(rewriter: Rewriter, node: Node) -> Node | None:
    # maxⱼₖ AᵢⱼBⱼₖCₖₗ = maxₖ (maxⱼ AᵢⱼBⱼₖ) Cₖₗ, if no entry is negative.
    subscripts, op = node.attr_as(Subscripts), rewriter.apply
    stepwise = subscripts._replace(semiring=MAX._replace(is_nonnegative=True))
    if subscripts.semiring != MAX or stepwise.is_one_pass or len(subscripts.reduced) < 2:
        return None
    tests = [op("∧", op("≤", 0, x), op("<", x, math.inf)) for x in node.args]
    tests.append(product(rewriter, tuple(label_sizes(node).values())))
    in_steps = functools.partial(rewriter.add, "contract", node.args, node.shape, stepwise)
    return rewriter.if_all("maximum in steps, if no entry is negative", tests, in_steps, node)


def watch_once(rewriter: Rewriter, node: Node) -> Node | None:
    # No term of maxᵢ (vᵢ + Aᵢⱼ) is NaN if v and A are below ∞, which is far less to test than every term
    matrix, *others = sorted(node.args, key=lambda arg: arg.depth)
    subscripts = node.attr_as(Subscripts)
    is_step = subscripts.semiring in (MAX_PLUS, ARG_MAX) and (matrix.rank, len(others)) == (2, 1) and node.rank
    if not is_step or matrix.depth >= rewriter.loop_depth:
        return None
    tests = [rewriter.apply("<", each, math.inf) for each in node.args]
    nan_free = subscripts._replace(semiring=subscripts.semiring._replace(is_nan_free=True))
    unwatched = functools.partial(rewriter.add, "contract", node.args, node.shape, nan_free)
    return rewriter.if_all("matrix tested for NaN once", tests, unwatched, node)


def find_first_maximum(formulas: Formulas, term: Formula, subscripts: Subscripts) -> Node | None:
    # The first j that has the largest wⱼ among those with vⱼ ≤ uᵢ is the one that comes first in a stable sort of −w
    op = formulas.apply
    for split in splits(formulas, term, subscripts) if subscripts.semiring == ARG_MAX else ():
        by_item = {case.value.labels for case in split.cases if split.label in case.value.labels}
        if split.partners and by_item <= {(split.label,)}:
            best, first = formulas.constant(-math.inf), formulas.constant(0)
            for value, position in (_best_of(split, case) for case in split.cases):
                wins = op("∨", op("<", best, value), op("∧", op("=", value, best), op("<", position, first)))
                best, first = (formulas.entry(op("select", wins, *pair)) for pair in ((value, best), (position, first)))
            return formulas.build(first, subscripts.output)
    return None


def _best_of(split: Split, case: Case) -> tuple[Formula, Formula]:
    """Gives the largest term of a case, or −∞ if it has none, and its first position. NaN beats all."""
    formulas, op, rewriter, along = split.formulas, split.formulas.apply, split.formulas.rewriter, (split.label,)
    inner, outer = split.sides(Product(case.gates))
    value: Formula = op("select", op("isMissing", case.value), math.inf, op("min", case.value, sys.float_info.max))
    order = places = counting(rewriter, formulas.sizes[split.label])
    if value.labels == along:
        order = argsort(rewriter, formulas.build(op("negate", value), along))
        places = rewriter.add("scatter", (places, order), places.shape, "sum")
    earliness = formulas.where(inner.gates, op("negate", Entry(places, along)), -math.inf)
    top = swept(split, MAX_PLUS, case, earliness)
    position = Entry(pick(rewriter, order, rewriter.apply("negate", top.node), math.nan), top.labels)
    if value.labels == along:
        value = Entry(pick(rewriter, formulas.build(value, along), position.node, 0.0), top.labels)
    return formulas.where([*outer.gates, op("¬", op("isMissing", position))], value, -math.inf), position
