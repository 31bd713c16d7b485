"""Keeps spread vectors from being written out."""

from __future__ import annotations

from hilbert.ir.nodes import ON_FAILURE, Block, Node, broadcasts
from hilbert.ir.primitives.contraction import contraction, total
from hilbert.ir.primitives.contraction.subscripts import EMPTY, MAX, MAX_PLUS, SUM, Labels, Subscripts, distinct
from hilbert.ir.primitives.indexing import first_of_run, pick, window
from hilbert.ir.primitives.layout import filled, product, spread
from hilbert.passes.rewrites.filters import shifts_of_range
from hilbert.passes.rewrites.formulas import Entry, Formula, Formulas, Operation, operands_of, operation, parts
from hilbert.passes.rewrites.rewriter import Rewriter


def drop_identity(rewriter: Rewriter, node: Node) -> Node | None:
    # 1 · x = x and select(c, x, x) = x, for every x
    if node.op == "·" and any(arg.equals(1) for arg in node.args):
        return node.args[node.args[0].equals(1)]
    if node.op == "select" and node.args[1] is node.args[2]:
        return node.args[1] if node.args[1].rank else filled(rewriter, node.args[1], node.shape)
    return None


def work_before_spreading(rewriter: Rewriter, node: Node) -> Node | None:
    # f(spread u, spread v) = spread f(u, v), when u and v together leave some axis out
    if not any(arg.op == "spread" for arg in node.args):
        return None
    axes = tuple(range(node.rank))
    entries = [
        Entry(arg.args[0], arg.axes) if arg.op == "spread" else Entry(arg, axes[: arg.rank]) for arg in node.args
    ]
    return Formulas(rewriter, dict(enumerate(node.shape))).build(operation(node.op, *entries), axes)


def read_before_spreading(rewriter: Rewriter, node: Node) -> Node | None:
    # f(uᵢ, vⱼ)[k] = f(u[k], vⱼ), and range(n)[k] = k
    x, *indices = node.args
    if x.op == "range":
        return indices[0]
    if x not in rewriter.patterned and not (x.op == "spread" and not x.axes):
        return None
    index_rank = node.rank - (x.rank - len(indices))
    index_labels, rest = tuple(range(index_rank)), tuple(range(index_rank, node.rank))
    read_labels = tuple(range(node.rank, node.rank + len(indices)))
    formulas = Formulas(rewriter, dict(enumerate(node.shape + x.shape[: len(indices)])))
    formula = formulas.read(x, read_labels + rest)
    if formula == Entry(x, read_labels + rest):
        return None
    at = {label: Entry(index, index_labels[: index.rank]) for label, index in zip(read_labels, indices, strict=True)}
    return formulas.build(formulas.at(formula, at), index_labels + rest)


def gather_before_spreading(rewriter: Rewriter, node: Node) -> Node | None:
    # x[spread k] = spread x[k]. If the spread is empty, k has not been checked.
    x, index, *more = node.args
    if more or not broadcasts(index):
        return None
    rows = pick(rewriter, x, index.args[0], 0.0)
    return spread(rewriter, rows, [*index.axes, *range(index.rank, node.rank)], node.shape)


def check_by_counting(rewriter: Rewriter, node: Node) -> Node | None:
    # A condition holds over a whole matrix if Σ ¬cᵢⱼ is 0. Only a failure needs the entries, to say where it is.
    condition, fired = node.args[0], len(rewriter.fired)
    if condition.rank < 2 or condition not in rewriter.patterned:
        return None
    failures = total(rewriter, SUM, rewriter.apply("¬", condition))
    return _only_if(rewriter, failures, node) if len(rewriter.fired) > fired else None


def _only_if(rewriter: Rewriter, may_fail: Node, check: Node) -> Node:
    with rewriter.inside(Block(results=())) as failing:
        rewriter.append(check)
    return Node("branch", (may_fail,), attr=ON_FAILURE, blocks=(failing, Block(results=())), outputs=())


def check_the_ends(rewriter: Rewriter, node: Node) -> Node | None:
    # All of c ± range(n) are valid indices if the first and the last are.
    test, op = node.args[0], rewriter.apply
    if test.op != "isIndex" or test.rank != 1 or test.args[1].rank or (shifts := shifts_of_range(test.args[0])) is None:
        return None
    ends, tests = [rewriter.constant(0), op("−", test.shape[0], 1)], []
    for shift in reversed(shifts):
        ends = [op(shift.op, *(end if arg.rank else arg for arg in shift.args)) for end in ends]
        # A fraction on the way might be rounded off at the ends alone.
        tests += [] if shift is shifts[0] else [op("isSize", op("abs", ends[0]))]
    holds = rewriter.joined("∧", [*tests, *(op("isIndex", end, test.args[1]) for end in ends)])
    return _only_if(rewriter, op("∧", op("<", 0, test.shape[0]), op("¬", holds)), node)


def read_window(rewriter: Rewriter, node: Node) -> Node | None:
    # x[c + range(n)] is the n neighbouring rows from c, which need no gathering
    start = first_of_run(*node.args[1:])
    return start and window(rewriter, node.args[0], start, node.shape[0])


def contract_factors(formulas: Formulas, term: Formula, subscripts: Subscripts) -> Node | None:
    # Σ (spread u) · (spread v) is the contraction of u with v
    rewriter, (semiring, inputs, output) = formulas.rewriter, subscripts
    if semiring == MAX and isinstance(term, Operation) and term.op == "+":
        semiring = MAX_PLUS
    groups: dict[frozenset[int], Formula] = {}
    for factor in operands_of(term, semiring.times):
        key = frozenset(factor.labels)
        groups[key] = operation(semiring.times, groups[key], factor) if key in groups else factor
    one = formulas.constant(semiring.one)
    groups |= {frozenset([label]): one for label in formulas.sizes if label not in term.labels}
    if groups.keys() - {frozenset()} == set(map(frozenset, inputs)):
        return None
    axes = [_storage_order(group) or tuple(key) for key, group in groups.items()]
    built = [(formulas.build(group, labels), labels) for group, labels in zip(groups.values(), axes, strict=True)]
    result = contraction(rewriter, semiring, built, output, formulas.sizes)
    return rewriter.report("contraction of the unspread factors", result)


def _storage_order(formula: Formula) -> Labels:
    """Orders the labels as the formula's largest tensor has them, so that it needs no transposing."""
    largest = max((part.labels for part in parts(formula) if isinstance(part, Entry)), key=len)
    return distinct([largest, formula.labels])


def reduce_alone(rewriter: Rewriter, node: Node) -> Node | None:
    # Σᵢⱼ uᵢ vⱼ = (Σᵢ uᵢ)(Σⱼ vⱼ)
    semiring, inputs, output = subscripts = node.attr_as(Subscripts)
    sizes = subscripts.sizes(arg.shape for arg in node.args)
    if not semiring.distributes or any(set(labels) == set(sizes) for labels in inputs):
        return None
    alone = [label for label in subscripts.reduced if sum(label in labels for labels in inputs) == 1]
    if not alone:
        return None
    operands: list[tuple[Node, Labels]] = []
    for arg, labels in zip(node.args, inputs, strict=True):
        kept = tuple(label for label in distinct([labels]) if label not in alone)
        operands.append((contraction(rewriter, semiring, [(arg, labels)], kept, sizes), kept))
    terms = product(rewriter, tuple(sizes[label] for label in subscripts.reduced))
    result = contraction(rewriter, semiring, operands, output, sizes)
    return rewriter.report("sums taken one at a time", rewriter.apply("select", terms, result, EMPTY[semiring.plus]))
