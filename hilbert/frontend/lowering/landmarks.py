"""Lowers `landmarks(f, x)`. A formula turns sharply only where the balance shifts between two of its terms, a and b.

So its relief, which is the sum of every ln(a² + b²), dips from afar towards a peak that no samples of f would show.
"""

from collections.abc import Hashable

from hilbert.analysis.flow import Flow, reached
from hilbert.analysis.loops import range_of
from hilbert.errors import ShapeError
from hilbert.frontend.lowering.scopes import Arguments, Scope
from hilbert.frontend.lowering.values import Local, Value, record
from hilbert.ir.nodes import Block, Looping, Node, needs, walk
from hilbert.ir.primitives.contraction.subscripts import SUM, total
from hilbert.passes.derivatives.builder import Carrier, DerivativeBuilder

_SWITCHES, _CURVES = ("<", "≤", "=", "≠", "max", "min"), ("exp", "expm1", "ln1p", "tanh", "atan", "erfc", "^")
_SHARP, _TINY, _HUGE = (*_SWITCHES, "/", "^", "ln", "abs"), 1e-300, 1e300


class _Relief(Carrier):
    # The first lie between x and the result. A sum that is not among the second shows in the curve that it enters.
    varying: set[Node]
    sharpened: set[Node]

    def keys(self, loop: Node) -> list[Hashable]:
        if is_counted := range_of(loop) and not self.varying.isdisjoint(loop.values):
            loop.attr = Looping(loop.attr_as(Looping).name)
        return ["relief"] if is_counted else []

    def copy(self, node: Node) -> None:
        super().copy(node)
        if node in self.varying and (terms := self._balanced(node, *self.values(node.args))):
            op = self.builder.apply
            size = op("min", self.builder.joined("+", [op("·", each, each) for each in terms]), _HUGE)
            logs = op("ln", op("select", op("<", _TINY, size), size, _TINY))
            self.state["relief"] = op("+", self.state["relief"], total(self.builder, SUM, logs))

    def _balanced(self, node: Node, *args: Node) -> list[Node]:
        op, is_fixed = self.builder.apply, [arg not in self.varying for arg in node.args]
        if node.op in _CURVES:
            exponent = op("·", args[1], op("ln", op("abs", args[0]))) if node.op == "^" else args[0]
            return [exponent, self.builder.constant(1)]
        if node.op in _SWITCHES and not node.rank and not self._keys_of_loop:
            # Any two switches may enclose a peak. Those that stand alone are few enough to follow one by one.
            return [op("−", *args)]
        if len(args) == 2 and not any(is_fixed) and all(arg.op in _SWITCHES for arg in node.args):
            return [op("−", *self.values(switch.args)) for switch in node.args]
        # A fixed 0 sets no scale, so it counts as 1.
        terms = zip(args, is_fixed, strict=True) if node.op in ("+", "−", *_SWITCHES) and node in self.sharpened else ()
        return [op("+", arg, op("=", arg, 0)) if fixed else arg for arg, fixed in terms]


def landmarks(scope: Scope, arguments: Arguments) -> Value:
    builder, f, at = scope.builder, scope.lower(arguments[0]), scope.lower(arguments[1])
    with builder.inside(Block()) as formula:
        value = scope.apply(f, [Local(x := builder.variable(), "x")])
    if not (isinstance(at, Node) and isinstance(value, Node)) or at.rank or value.rank:
        raise ShapeError("landmarks takes a definition that gives a scalar, and a scalar", builder.site)
    flow, copy = Flow(nodes := formula.nodes), _Relief(DerivativeBuilder(builder), {"relief": builder.constant(0)})
    flow.add((arg, each) for node in walk(nodes) for arg in (*node.args, *needs([node])) for each in node.values)
    copy[x], copy.varying = at, flow.after([x]) & flow.before([value])
    logs_or_maxima = [node for node in copy.varying if getattr(node.attr, "semiring", SUM) != SUM]
    copy.sharpened = flow.before([*logs_or_maxima, *(node for node in copy.varying if node.op in _SHARP)])
    copy.copy_all(nodes)
    factors = reached([value], lambda node: node.args[: {"·": 2, "/": 1, "negate": 1}.get(node.op, 0)]) - copy.varying
    fixed = (copy[each] for each in [value, *(arg for node in nodes for arg in node.args)] if each in factors)
    is_zero = builder.joined("∨", [builder.constant(0), *(builder.apply("=", each, 0) for each in fixed)])
    return record([("value", copy[value]), ("relief", copy.state["relief"]), ("isZero", is_zero)], builder.site)
