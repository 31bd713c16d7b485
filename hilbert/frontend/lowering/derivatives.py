"""Lowers ∂, and the built-ins with which a definition states its own derivative."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hilbert.errors import CompileError, IndeterminateError, ShapeError, ShortcutError, Site
from hilbert.frontend.lowering.scopes import Arguments, Scope
from hilbert.frontend.lowering.values import (
    ABSENT,
    Local,
    Record,
    Value,
    describe,
    map_tensors,
    rebuilt,
    record,
    tensors,
)
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Node, walk
from hilbert.ir.primitives.layout import filled
from hilbert.passes.derivatives import products, remove_markers
from hilbert.passes.derivatives.activity import Activity, Stated, differentials
from hilbert.passes.derivatives.builder import DerivativeBuilder
from hilbert.passes.derivatives.changes import everywhere
from hilbert.passes.derivatives.kinks import choose_sides, holds_a_slope_of_abs
from hilbert.passes.derivatives.plan import inputs
from hilbert.passes.derivatives.steps import is_linear

_IN_RULE = "in the rule of a withDerivative"


def derivative(builder: Builder, u: Value, x: Value) -> Value:
    # Most programs have no ∂, and need not wait for this import.
    from hilbert.passes.derivatives.jacobians import jacobian
    from hilbert.passes.derivatives.pinning import agreed, pinned

    for value in (u, x):
        if not isinstance(value, Node | Record):
            raise ShapeError(f"∂ takes numbers or records, but this is {describe(builder, value)}", builder.site)
    unchecked, us, xs = DerivativeBuilder(builder), tensors(u), tensors(x)
    if any(each.op != "varying" for each in xs):
        problem = "∂ cannot vary a size"
        raise CompileError(f"{problem}; to vary its number, bind that afresh first, as in let n ≔ n in …", builder.site)
    if builder.is_sketching:
        blanks = (filled(builder, 0, each.shape + other.shape) for each in us for other in xs)
        return _each_tensor(u, (_each_tensor(x, blanks, builder.site) for _ in us), builder.site)
    blocks = _open_since(unchecked, xs)
    if xs:
        _refuse_earlier_turns(builder, blocks, us, xs)
    site, points = builder.site, us
    if builder.options.is_careful and xs:
        points = pinned(unchecked, _since(xs, blocks), _seeds(unchecked, _since(xs, blocks)), us)
    is_nested = holds_a_slope_of_abs(_since(xs, blocks), points)
    unchecked.site = site
    slopes = jacobian(unchecked, _since(xs, blocks), points, xs)
    slopes = list(agreed(unchecked, us, xs, slopes)) if len(points) > len(us) else slopes
    choose_sides(builder, _since(xs, blocks), is_nested)
    if slopes and not builder.options.is_careful:
        _retry_if_indeterminate(unchecked, us, slopes)
    return _each_tensor(u, (_each_tensor(x, each, site) for each in [iter(slopes)] * len(us)), site)


def _retry_if_indeterminate(builder: DerivativeBuilder, us: Sequence[Node], slopes: Sequence[Node]) -> None:
    """Builds a check that starts again if a derivative has a NaN at a finite value; after a shortcut, at ±∞ too."""
    op = builder.apply

    def total(nodes: Iterable[Node]) -> Node:
        sums = (products.total(builder, everywhere(builder, node)).node for node in nodes)
        return builder.joined("+", sums)

    if not (has_nan := op("isMissing", total(slopes))).equals(0):
        with builder.inside(Block(results=())) as doubt:
            finite = total(op("≤" if builder.shortcuts else "<", op("abs", each), math.inf) for each in us)
            kind = ShortcutError if builder.shortcuts else IndeterminateError
            builder.check(op("=", finite, 0), [], kind, "a derivative is NaN")
        builder.branch(has_nan, (doubt, Block(results=())))


def _seeds(builder: DerivativeBuilder, nodes: Sequence[Node]) -> list[Node]:
    """Lists the values that this ∂, or one around it, could vary. An entry that depends on one is never pinned."""
    around = _open_since(builder, builder.variables)
    params = [param for block in around[1:] for param in block.params]
    varied = Activity(_since(builder.variables, around)).varied([*builder.variables, *params])
    outside = inputs(Node("branch", blocks=(Block(nodes=list(nodes)),), outputs=()))
    return [*(node for node in nodes if node.op == "varying"), *(value for value in outside if value in varied)]


def _open_since(builder: DerivativeBuilder, xs: Sequence[Node]) -> list[Block]:
    """Lists the open blocks from the first that holds one of the xs."""
    return list(itertools.dropwhile(lambda block: set(xs).isdisjoint(block.nodes), builder.open_blocks))


def _since(xs: Sequence[Node], blocks: Sequence[Block]) -> Sequence[Node]:
    """Lists the nodes of the blocks from the first of the xs on."""
    starts, nodes = set(xs), (node for block in blocks for node in block.nodes)
    return list(itertools.dropwhile(lambda node: node not in starts, nodes))


def _each_tensor(model: Value, values: Iterator[Value], site: Site | None) -> Value:
    """Gives the model with its tensors replaced in order. Fields that are neither tensors nor records are left out."""
    if not isinstance(model, Record):
        return next(values)
    kept = [(name, inner) for name, inner in model.fields if isinstance(inner, Node | Record)]
    fields = {name: _each_tensor(inner, values, site) for name, inner in kept}
    own, changed = (tensors(each["values"]) if model.holds_sequences else [] for each in (dict(kept), fields))
    # The gradient of ragged sequences keeps their lengths.
    is_cut = bool(own) and [node.shape for node in own] == [node.shape for node in changed]
    lengths = {"lengths": dict(kept)["lengths"]} if is_cut else {}
    return replace(record(list((fields | lengths).items()), site), holds_sequences=is_cut)


def _refuse_earlier_turns(builder: Builder, blocks: Sequence[Block], us: Sequence[Node], xs: Sequence[Node]) -> None:
    """Refuses a ∂ in a loop whose other turns use x, as it cannot see them. The test waits for the finished loop."""
    nodes, site = _since(xs, blocks), builder.site
    given = [param for block in blocks[1:] for param in block.params]
    given += [value for node in walk(nodes, into_loops=False) if node.op == "recurse" for value in node.values]
    if not given or not (used := Activity(nodes).before(us).intersection(given)):
        return

    def check() -> None:
        varied = Activity(_since(xs, blocks[:1]), sees_rule_values=True).varied(xs)
        if not varied.isdisjoint(used):
            problem = (
                "this ∂ is inside a loop or a table, whose other turns have used the name that it differentiates by"
            )
            raise CompileError(f"{problem}; return the value from the loop, and take ∂ of that", site)

    builder.last_checks.append(check)


def finish(builder: Builder) -> None:
    """Makes the tests that had to wait for the whole program, and takes out the nodes that only ∂ reads."""
    for check in builder.last_checks:
        check()
    remove_markers(builder.top)


def with_derivative(scope: Scope, arguments: Arguments) -> Value:
    builder, (value, label, _), rule = scope.builder, scope.local(arguments[0], ""), scope.lower(arguments[1])
    if not isinstance(value, Node | Record) or isinstance(rule, Node | Record) or rule is ABSENT:
        example = "withDerivative(exp(x), y ↦ y · differential(x))"
        raise CompileError(f"withDerivative takes a value and a rule, as in {example}", builder.site)
    if not builder.variables:
        return value
    nodes = tensors(value)
    with builder.inside(Block()) as block:
        block.params = builder.like(nodes)
        builder.remember(_IN_RULE, block)
        stated = scope.apply(rule, [Local(rebuilt(value, block.params), "the value")])
        matches = list(
            _matched(
                builder, value, stated, label or f"this value of {(scope.closure or scope.definition).name}", not label
            )
        )
        block.results = tuple(
            result or filled(builder, 0, node.shape) for node, (_, result) in zip(nodes, matches, strict=True)
        )
    _check_rule(block, names := tuple(name for name, _ in matches), builder.site)
    refused = frozenset(position for position, (_, result) in enumerate(matches) if result is None)
    outputs = tuple(builder.variable(node.shape, node.whole) for node in nodes)
    builder.append(Node("stated", tuple(nodes), attr=Stated(names, refused), blocks=(block,), outputs=outputs))
    # A constant that stays one may still settle an `if` when compiling.
    is_constant = [node.op == result.op == "constant" for node, result in zip(nodes, block.results, strict=True)]
    return rebuilt(
        value, (node if stays else output for node, output, stays in zip(nodes, outputs, is_constant, strict=True))
    )


def _matched(
    builder: Builder, value: Value, stated: Value, name: str, is_whole: bool
) -> Iterator[tuple[str, Node | None]]:
    """Yields the name of each tensor of the value, with its differential if the rule gives one."""
    is_zero = isinstance(stated, Node) and stated.equals(0)
    if isinstance(value, Record) and (is_zero or stated is ABSENT or isinstance(stated, Record)):
        fields = dict(stated.fields) if isinstance(stated, Record) else dict.fromkeys(value.names, stated)
        if unknown := [each for each in fields if each not in value.names]:
            raise ShapeError(f"the rule gives {unknown[0]}, but {name} has no such field", builder.site)
        for field, inner in value.fields:
            its = f"the field {field} of {name}" if is_whole else f"{name}.{field}"
            yield from _matched(builder, inner, fields.get(field, ABSENT), its, is_whole)
    elif isinstance(value, Node) and (is_zero or stated is ABSENT):
        yield name, filled(builder, 0, value.shape) if is_zero else None
    elif isinstance(value, Node) and isinstance(stated, Node):
        builder.same_shape(value, stated, _misfit(name, "{0}", "{1}"))
        yield name, stated
    elif isinstance(value, Node | Record):
        raise ShapeError(_misfit(name, describe(builder, value), describe(builder, stated)), builder.site)


def _misfit(name: str, its: str, stated: str) -> str:
    return f"a differential is shaped like its value, but {name} is {its}, and the rule gives {stated}"


def _check_rule(rule: Block, names: Sequence[str], site: Site | None) -> None:
    """Refuses a rule that is not linear in its differentials, since the rest of it would silently count as 0."""
    linear = Activity(rule.nodes).varied(differentials(rule))
    for node in walk(rule.nodes):
        varying = [position for position, arg in enumerate(node.args) if arg in linear]
        if node in linear and varying and node.op != "differential" and not is_linear(node, varying):
            raise CompileError("a rule must be linear in its differentials, but this step is not", node.site)
    for name, result in zip(names, rule.results or (), strict=True):
        source = result.args[0] if result.op == "spread" else result
        if result not in linear and not source.equals(0):
            fix = "multiply the slope by differential(x), or give 0"
            raise CompileError(f"the rule for {name} takes the differential of nothing; {fix}", site)


def differential(scope: Scope, arguments: Arguments) -> Value:
    builder, value = scope.builder, scope.lower(arguments[0])
    if builder.recall(_IN_RULE) is not DerivativeBuilder(builder).open_blocks[-1]:
        fix = "under a run-time if or in a loop, use a name that was bound to it outside"
        raise CompileError(f"differential stands only in the rule of a withDerivative; {fix}", builder.site)
    if not isinstance(value, Node | Record):
        raise ShapeError(
            f"differential takes numbers or a record, but this is {describe(builder, value)}", builder.site
        )
    return map_tensors(value, lambda node: builder.append(Node("differential", (node,), node.shape)))
