"""Carries changes through one primitive, either way, by the rule in its table entry."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Container, Mapping, Sequence

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives import PRIMITIVES, gives_truth
from hilbert.ir.primitives.indexing import first_of_run
from hilbert.ir.primitives.layout import filled
from hilbert.ir.primitives.rules import FLAT, Differential, Linear, LocalRule, Multilinear, Slopes, Step, Term
from hilbert.passes.derivatives import products
from hilbert.passes.derivatives.builder import DerivativeBuilder
from hilbert.passes.derivatives.changes import Change, added, cleaned, nothing, presence, scaled, summed

_IDENTITY = Slopes(lambda *_: 1)


def rule_of(node: Node, varying: Container[int] | None = None) -> LocalRule | None:
    if node.op == "varying":
        return _IDENTITY
    rule = FLAT if gives_truth(node.op) else PRIMITIVES[node.op].derivative
    return rule(node, range(len(node.args)) if varying is None else varying) if callable(rule) else rule


def carriers(node: Node) -> list[int]:
    """Lists the positions of the operands that the result can vary with."""
    match rule_of(node):
        case Slopes(slopes=slopes):
            return [position for position, slope in enumerate(slopes) if slope]
        case Linear(operands=operands):
            return [position for position in range(len(node.args)) if position in operands(node)]
    return list(range(len(node.args)))


def is_linear(node: Node, varying: Collection[int]) -> bool:
    """Says whether a primitive is linear in these operands taken together, apart from an added constant."""
    if node.op in ("+", "−", "negate", "plus", "varying"):
        return True
    if node.op in ("/", "select"):
        return (1 if node.op == "/" else 0) not in varying
    rule = rule_of(node, varying)
    return isinstance(rule, Linear) or (len(varying) == 1 and (node.op == "·" or isinstance(rule, Multilinear)))


def direct(node: Node) -> Node:
    """Gives an equivalent node that reads or writes a table's entries directly, and not through a row or a column, so
    that the cotangent of that whole row or column need not be made.
    """
    if node.op not in ("read", "put"):
        return node
    x, *rest = node.args
    if node.op == "put" and node.attr is None and rest[-1].op == "put" and rest[-1].attr is None:
        row = direct(rest[-1])
        if row.args[0].op == "read" and row.args[0].args == node.args[:-1] and not _has_tensors(rest[:-1]):
            return Node("put", node.args[:-1] + row.args[1:], node.shape)
    if node.op == "read" and (start := first_of_run(*rest)):
        return Node("window", (x, start), node.shape)
    if node.op == "read" and x.op == "read" and not _has_tensors(x.args[1:]):
        return direct(Node("read", (*x.args, *rest), node.shape))
    if node.op == "read" and x.op == "spread" and len(x.axes) == x.rank and not _has_tensors(rest):
        ranges = [Node("range", (size,), (size,)) for size in node.shape]
        laid = [Node("spread", (each,), node.shape, (axis,)) for axis, each in enumerate(ranges)]
        along = [*rest, *(laid if node.rank > 1 else ranges)]
        return Node("read", (x.args[0], *(along[axis] for axis in x.axes)), node.shape)
    return node


def _has_tensors(indices: Sequence[Node]) -> bool:
    return any(index.rank for index in indices)


def _slope(step: Step, rule: Slopes, position: int) -> list[Node]:
    """Builds the slope in one operand, as a list of factors."""
    formula = rule.slopes[position]
    assert formula is not None
    slope = formula(*(Term(step.builder, each) for each in (step.result, *step.args)))
    factors = slope if isinstance(slope, tuple) else [slope]
    return [each.node if isinstance(each, Term) else step.builder.constant(each) for each in factors]


def forward(step: Step, rule: Slopes | Linear | Multilinear, changes: Mapping[int, Change]) -> Change:
    if isinstance(rule, Multilinear):
        return products.forward(step, changes)
    if isinstance(rule, Linear):
        return _forward_linear(step, rule, changes)
    builder, shape = step.builder, step.result.shape
    shares = (functools.reduce(functools.partial(scaled, builder), _slope(step, rule, k), changes[k]) for k in changes)
    wide = (each if each.node.rank else each._replace(node=filled(builder, each.node, shape)) for each in shares)
    return summed(builder, wide)


def _forward_linear(step: Step, rule: Linear, changes: Mapping[int, Change]) -> Change:
    builder, node = step.builder, step.node
    positions = [k for k in range(len(step.args)) if k in rule.operands(node)]

    def applied(*operands: Node) -> Node:
        args = dict(enumerate(step.args)) | dict(zip(positions, operands, strict=True))
        # What a `pick` gives where there is no row is a constant.
        return builder.add(node.op, tuple(args.values()), step.result.shape, 0.0 if node.op == "pick" else node.attr)

    given = [changes.get(k) or nothing(builder, step.args[k].shape) for k in positions]
    return _mapped(builder, applied, given, rule.mixes, rule.has_gaps(node))


def _mapped(builder: Builder, linear: Callable[..., Node], given: list[Change], mixes: bool, has_gaps: bool) -> Change:
    """Applies a linear map to some changes. If it only moves their entries, it moves their masks alike."""
    present, *others = {change.present for change in given}
    if not (others or present.rank or has_gaps):
        is_clean = all(change.is_clean for change in given) and not mixes
        return Change(linear(*(change.node for change in given)), present, is_clean)
    result = linear(*(cleaned(builder, change) for change in given))
    if mixes:
        return Change(result, products.total(builder, *given).present, is_clean=False)
    return Change(result, linear(*(presence(builder, change) for change in given)))


def backward(
    step: Step, rule: Slopes | Linear | Multilinear, position: int, change: Change, total: Change | None
) -> Change:
    """Adds the share that comes through this step to the total of an operand's cotangent."""
    builder = step.builder
    if isinstance(rule, Multilinear):
        return added(builder, total, products.backward(step, position, change))
    if isinstance(rule, Slopes):
        share = functools.reduce(functools.partial(scaled, builder), _slope(step, rule, position)[::-1], change)
        return added(builder, total, share if step.args[position].rank else products.total(builder, share))
    if rule.add_to and total is not None:
        node = rule.add_to(step, cleaned(builder, change), cleaned(builder, total))
        if total.present.equals(1):
            return Change(node, total.present)
        return Change(node, rule.add_to(step, presence(builder, change), presence(builder, total)))
    transposed = functools.partial(rule.transpose, step, position)
    return added(builder, total, _mapped(builder, transposed, [change], rule.mixes, rule.drops(step.node, position)))


def expanded(
    builder: DerivativeBuilder, step: Step, rule: Differential, varying: Container[int]
) -> tuple[list[Node], dict[int, Node], Node]:
    """Builds a differential rule. Gives its nodes, placeholders for the operands' differentials, and its result."""
    placeholders = {k: builder.fresh(filled(builder, 0, x.shape)) for k, x in enumerate(step.args) if k in varying}
    with builder.noting() as nodes:
        result = rule.rule(step, placeholders)
    return nodes, placeholders, result
