"""The syntax tree. Long sums and runs of `let` are flat lists, so depth follows what the eye sees."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from hilbert.errors import Span

RAGGED = "*"
Symbol: TypeAlias = Literal["+", "−", "·", "/", "^", "=", "≠", "<", "≤", ">", "≥", "∧", "∨", "¬"]


class Number(NamedTuple):
    span: Span
    value: float


class Text(NamedTuple):
    span: Span
    value: str


class Name(NamedTuple):
    span: Span
    name: str


class Binding(NamedTuple):
    """`name ≔ value`, in a `let`, a record or a call."""

    span: Span
    name: str
    value: Expression


class Operator(NamedTuple):
    """An operator by its symbol, whichever twin was typed."""

    span: Span
    symbol: Symbol


class Prefix(NamedTuple):
    span: Span
    symbol: Symbol
    operand: Expression


class Chain(NamedTuple):
    """Operands with operators of one precedence between them."""

    span: Span
    operands: tuple[Expression, ...]
    operators: tuple[Operator, ...]


class Call(NamedTuple):
    span: Span
    callee: Expression
    arguments: tuple[Expression | Binding, ...]


class Subscripted(NamedTuple):
    """A read. A subscript of None is `:`."""

    span: Span
    target: Expression
    subscripts: tuple[Expression | None, ...]


class FieldAccess(NamedTuple):
    span: Span
    target: Expression
    name: str


class TensorLiteral(NamedTuple):
    span: Span
    rows: tuple[Expression, ...]


class RecordLiteral(NamedTuple):
    span: Span
    fields: tuple[Binding, ...]


class If(NamedTuple):
    span: Span
    condition: Expression
    then: Expression
    otherwise: Expression


class Require(NamedTuple):
    """The message alternates plain text with what stood between braces."""

    span: Span
    condition: Expression
    message: tuple[str, ...]


class Steps(NamedTuple):
    span: Span
    steps: tuple[Binding | Require, ...]
    body: Expression


Expression: TypeAlias = (
    Number
    | Text
    | Name
    | Prefix
    | Chain
    | Call
    | Subscripted
    | FieldAccess
    | TensorLiteral
    | RecordLiteral
    | If
    | Steps
)


class Parameter(NamedTuple):
    span: Span
    name: str
    shape: tuple[str | int, ...] | None
    default: Expression | None

    @property
    def is_ragged(self) -> bool:
        return self.shape is not None and RAGGED in self.shape

    @property
    def shape_text(self) -> str:
        return f"[{', '.join(map(str, self.shape or ()))}]"


class Declaration(NamedTuple):
    """A `def` or an `fn`. A constant has no parameter list."""

    span: Span
    name: str
    parameters: tuple[Parameter, ...] | None
    body: Expression
    is_entry: bool
    doc: str


class Opening(NamedTuple):
    span: Span
    module: str


class File(NamedTuple):
    openings: tuple[Opening, ...]
    declarations: tuple[Declaration, ...]


def children(expression: Expression) -> list[Expression]:
    match expression:
        case Prefix(operand=inner) | FieldAccess(target=inner):
            return [inner]
        case Chain(operands=parts) | TensorLiteral(rows=parts):
            return list(parts)
        case Call(_, callee, arguments):
            return [callee, *(each.value if isinstance(each, Binding) else each for each in arguments)]
        case Subscripted(_, target, subscripts):
            return [target, *(each for each in subscripts if each is not None)]
        case RecordLiteral(_, fields):
            return [each.value for each in fields]
        case If(_, condition, then, otherwise):
            return [condition, then, otherwise]
        case Steps(_, steps, body):
            return [*(step.value if isinstance(step, Binding) else step.condition for step in steps), body]
    return []


def mentions(expression: Expression, name: str) -> bool:
    if isinstance(expression, Name):
        return expression.name == name
    return any(mentions(part, name) for part in children(expression))


def dotted(expression: Expression) -> list[str]:
    """The words of `a.b.c`, or none if the expression is anything else."""
    words = []
    while isinstance(expression, FieldAccess):
        words.append(expression.name)
        expression = expression.target
    return [expression.name, *reversed(words)] if isinstance(expression, Name) else []
