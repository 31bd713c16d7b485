"""Defines the syntax tree. Long sums and runs of `let` are flat lists, so only visible nesting adds depth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from hilbert.errors import Span

RAGGED = "*"
ANONYMOUS = "↦"
# A parameter may declare that it takes one of these instead of numbers.
Kind: TypeAlias = Literal["labels", "covariates"]
Symbol: TypeAlias = Literal["+", "−", "·", "/", "@", "^", "=", "≠", "<", "≤", ">", "≥", "∼", "∧", "∨", "¬"]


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
    """Stands for `name ≔ value` in a `let`, a record or a call."""

    span: Span
    name: str
    value: Expression

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


class Unpacking(NamedTuple):
    """Stands for `{ a, b } ≔ value` or `[a, b] ≔ value`."""

    span: Span
    names: tuple[str, ...]
    value: Expression
    takes_fields: bool


class Operator(NamedTuple):
    """Holds an operator by its Unicode symbol, even if its ASCII spelling was typed."""

    span: Span
    symbol: Symbol


class Prefix(NamedTuple):
    span: Span
    symbol: Symbol
    operand: Expression


class Chain(NamedTuple):
    """Holds operands with operators of one precedence between them."""

    span: Span
    operands: tuple[Expression, ...]
    operators: tuple[Operator, ...]


class Call(NamedTuple):
    span: Span
    callee: Expression
    arguments: tuple[Expression | Binding, ...]

    @property
    def values(self) -> list[Expression]:
        return [each.value if isinstance(each, Binding) else each for each in self.arguments]

    @property
    def keywords(self) -> list[str | None]:
        return [each.name if isinstance(each, Binding) else None for each in self.arguments]


class Slice(NamedTuple):
    span: Span
    start: Expression | None
    stop: Expression | None


class Subscripted(NamedTuple):
    span: Span
    target: Expression
    subscripts: tuple[Expression | Slice, ...]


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
    # This is the record before `with`, if there is one.
    base: Expression | None = None
    # These tell the interface such things as which fields to print.
    notes: tuple[tuple[str, str], ...] = ()


class If(NamedTuple):
    span: Span
    condition: Expression
    then: Expression
    otherwise: Expression


class Require(NamedTuple):
    """The message alternates plain text with what stood between braces. It is empty if there is no `else`."""

    span: Span
    value: Expression
    message: tuple[str, ...]
    only_warns: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return ()


class Steps(NamedTuple):
    span: Span
    steps: tuple[Binding | Unpacking | Require, ...]
    body: Expression


class Iteration(NamedTuple):
    """Holds an index, and what it runs over if that is written out."""

    span: Span
    name: str
    source: Expression | None


class Comprehension(NamedTuple):
    span: Span
    body: Expression
    indices: tuple[Iteration, ...]
    condition: Expression | None = None
    # This is set for a table, which can read its own earlier entries under this name.
    name: str = ""


class Derivative(NamedTuple):
    span: Span
    of: Expression
    by: Name


class Parameter(NamedTuple):
    span: Span
    name: str
    shape: tuple[str | int, ...] | None
    default: Expression | None
    is_optional: bool = False
    kind: Kind | None = None
    # This names the size G of `g: [n] in G`, whose entries are positions below G. Its kind is `labels`.
    levels: str | None = None

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.is_optional

    @property
    def names(self) -> list[str]:
        """Lists the parameter's own name, and then the names of its sizes."""
        sizes = (*(self.shape or ()), self.levels)
        return [self.name, *(size for size in sizes if isinstance(size, str) and size != RAGGED)]

    @property
    def is_ragged(self) -> bool:
        return self.shape is not None and RAGGED in self.shape

    @property
    def shape_text(self) -> str:
        return f"[{', '.join(map(str, self.shape or ()))}]"


class Declaration(NamedTuple):
    """Stands for a `def`, an `fn`, `f(a) ≔ e` in a `let`, or an ANONYMOUS `a ↦ e`. A constant has no parameters."""

    span: Span
    name: str
    parameters: tuple[Parameter, ...] | None
    body: Expression
    is_entry: bool = False
    doc: str = ""


# fmt: off
Expression: TypeAlias = (
    Number | Text | Name | Prefix | Chain | Call | Subscripted | FieldAccess | TensorLiteral | RecordLiteral | If
    | Steps | Declaration | Comprehension | Derivative
)
# fmt: on
_FORMS = frozenset(get_args(Expression))


class Opening(NamedTuple):
    span: Span
    module: str


class File(NamedTuple):
    openings: tuple[Opening, ...]
    declarations: tuple[Declaration, ...]


def scoped(expression: Expression) -> Iterator[tuple[Sequence[str], Expression]]:
    """Yields each part of an expression with the names that come into scope there, for it and the later parts."""
    match expression:
        case Steps(_, steps, body):
            bound: Sequence[str] = ()
            for step in steps:
                yield bound, step.value
                bound = step.names
            yield bound, body
        case Comprehension(_, body, indices, condition, name):
            bound = []
            for index in indices:
                if index.source is not None:
                    yield bound, index.source
                bound = [*bound, index.name]
            yield from (([name, *bound], part) for part in (condition, body) if part is not None)
        case Declaration(_, name, parameters):
            bound = [name, *(name for parameter in parameters or () for name in parameter.names)]
            yield from ((bound, part) for part in children(expression))
        case _:
            yield from (((), part) for part in children(expression))


def children(form: tuple[object, ...]) -> list[Expression]:
    """Lists the outermost expressions in the fields of a form."""
    found = list[Any]()
    for part in form:
        if type(part) in _FORMS:
            found.append(part)
        elif isinstance(part, tuple) and not isinstance(part, Span):
            found += children(part)
    return found


def expressions(declaration: Declaration) -> list[Expression]:
    """Lists every expression in a declaration, including those of its defaults."""
    found = children(declaration)
    for expression in found:
        found += children(expression)
    return found


def free_names(expression: Expression) -> dict[str, list[Name]]:
    """Gives the names that an expression uses but does not bind, each with those uses."""
    if isinstance(expression, Name):
        return {expression.name: [expression]}
    free, hidden = dict[str, list[Name]](), set[str]()
    for bound, part in scoped(expression):
        hidden.update(bound)
        for name, uses in free_names(part).items():
            if name not in hidden:
                free.setdefault(name, []).extend(uses)
    return free


def dotted(expression: Expression) -> list[str]:
    """Lists the words of `a.b.c`, or none if the expression is anything else."""
    words = []
    while isinstance(expression, FieldAccess):
        words.append(expression.name)
        expression = expression.target
    return [expression.name, *reversed(words)] if isinstance(expression, Name) else []
