"""Lowers `x ∼ d`, which is `d.logDensity(x)` summed over its entries."""

from __future__ import annotations

import math

from hilbert.analysis.flow import reached
from hilbert.errors import CompileError, ShapeError
from hilbert.frontend.lowering.scopes import Arguments, Scope
from hilbert.frontend.lowering.values import at_path, describe, tensors
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.ir.primitives.layout import product

_LOOSE = "∼ binds more loosely than + and −, so put it in parentheses, as in a + (y ∼ d)"
_SUMS = ("+", "−", "negate", "spread", "stack", "contract")


def log_density(chain: tree.Chain, scope: Scope) -> Node:
    builder, (left, right) = scope.builder, chain.operands
    site = builder.site = scope.site(chain.operators[0].span)
    if isinstance(right, tree.Chain):
        raise CompileError(f"a distribution alone stands after ∼; {_LOOSE}", site)
    written = " ".join(left.span.source.text[left.span.start : left.span.end].split())
    observed = scope.local(left, f"`{written}`")
    if isinstance(left, tree.Chain) and isinstance(observed.value, Node) and _adds_a_density(builder, observed.value):
        raise CompileError(f"this adds a log density to the observation; {_LOOSE}", site)
    distribution, label, _ = scope.local(right)
    if (density := at_path(distribution, ["logDensity"])) is None:
        found = f"{label} is {describe(builder, distribution)}"
        raise ShapeError(f"∼ needs a distribution, which is a record with a logDensity, but {found}", site)
    terms = scope.apply(density, [observed])
    if not isinstance(terms, Node):
        raise ShapeError(f"a logDensity must give numbers, but this one gives {describe(builder, terms)}", site)
    summed = total(builder, SUM, terms)
    if summed.op != "constant":
        builder.remember(("log density", summed), observed.value)
    return summed


def _adds_a_density(builder: Builder, value: Node) -> bool:
    terms = reached([value], lambda term: term.args if term.op in _SUMS else ())
    return any(builder.recall(("log density", term)) for term in terms)


def observations(scope: Scope, arguments: Arguments) -> Node:
    """Counts the entries on the left of each ∼ in a sum, other than the effects. Any other term gives NaN."""
    builder, (value, *effects) = scope.builder, scope.operands(arguments)
    count, terms = builder.constant(0), [value]
    for term in terms:
        if observed := builder.recall(("log density", term)):
            for data in (each for each in tensors(observed) if reached([each], lambda n: n.args).isdisjoint(effects)):
                count = builder.apply("+", count, product(builder, data.shape))
        elif term.op in ("+", "stack", "contract"):
            terms += [each for each in term.args if each not in terms]
        else:
            return builder.constant(math.nan)
    return count
