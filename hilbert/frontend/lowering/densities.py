"""Lowers `x ∼ d`, which is `d.logDensity(x)` summed over its entries."""

from __future__ import annotations

from hilbert.errors import CompileError, ShapeError
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.values import Local, Record, Value, describe
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.trampoline import Task

_LOOSE = "∼ binds more loosely than + and −, so put it in parentheses, as in a + (y ∼ d)"


def log_density(chain: tree.Chain, scope: Scope) -> Task[Value]:
    lowerer = scope.lowerer
    builder, (left, right), site = lowerer.builder, chain.operands, scope.site(chain.operators[0].span)
    if isinstance(right, tree.Chain):
        raise CompileError(f"a distribution alone stands after ∼; {_LOOSE}", site)
    observed: Value = yield lowerer.lower(left, scope)
    label = scope.label(left)
    written = " ".join(left.span.source.text[left.span.start : left.span.end].split())
    local = Local(observed, label, scope.read[-1].origins) if label else Local(observed, f"`{written}`")
    if isinstance(left, tree.Chain) and isinstance(observed, Node) and _adds_a_density(builder, observed):
        raise CompileError(f"this adds a log density to the observation; {_LOOSE}", site)
    distribution: Value = yield lowerer.lower(right, scope)
    if not (isinstance(distribution, Record) and "logDensity" in distribution.names):
        found = f"{scope.label(right) or 'this'} is {describe(builder, distribution)}"
        raise ShapeError(f"∼ needs a distribution, which is a record with a logDensity, but {found}", site)
    terms = yield lowerer.apply(dict(distribution.fields)["logDensity"], [local], scope, site)
    builder.site = site
    if not isinstance(terms, Node):
        raise ShapeError(f"a logDensity must give numbers, but this one gives {describe(builder, terms)}", site)
    summed = total(builder, SUM, terms)
    if summed.op != "constant":
        builder.remember(("log density", summed), True)
    return summed


def _adds_a_density(builder: Builder, value: Node) -> bool:
    terms = [value]
    for term in terms:
        if term.op in ("+", "−", "negate", "spread", "stack", "contract"):
            terms += [each for each in term.args if each not in terms]
    return any(builder.recall(("log density", term)) for term in terms)
