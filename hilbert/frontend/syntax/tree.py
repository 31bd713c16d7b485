"""Defines the syntax tree. Long sums and runs of `let` are flat lists, so only visible nesting adds depth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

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


class LocalDefinition(NamedTuple):
    """Stands for `f(a) ≔ e` in a `let`, or for `a ↦ e`, whose name is ANONYMOUS."""

    span: Span
    declaration: Declaration


class Iteration(NamedTuple):
    """Holds an index, and what it runs over if that is written out."""

    span: Span
    name: str
    source: Expression | None


class Comprehension(NamedTuple):
    span: Span
    body: Expression
    indices: tuple[Iteration, ...]
    condition: Expression | None


class Recurrence(NamedTuple):
    """Stands for a table: a comprehension that can read its own earlier entries under its name."""

    span: Span
    name: str
    indices: tuple[Iteration, ...]
    body: Expression


class Derivative(NamedTuple):
    span: Span
    of: Expression
    by: Name


# fmt: off
Expression: TypeAlias = (
    Number | Text | Name | Prefix | Chain | Call | Subscripted | FieldAccess | TensorLiteral | RecordLiteral | If
    | Steps | LocalDefinition | Comprehension | Recurrence | Derivative
)
# fmt: on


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
    """Stands for a `def` or an `fn`. A constant has no parameter list."""

    span: Span
    name: str
    parameters: tuple[Parameter, ...] | None
    body: Expression
    is_entry: bool = False
    doc: str = ""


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
        case Comprehension(indices=indices, body=body) | Recurrence(indices=indices, body=body):
            bound = []
            for index in indices:
                if index.source is not None:
                    yield bound, index.source
                bound = [*bound, index.name]
            if isinstance(expression, Recurrence):
                bound = [expression.name, *bound]
            elif expression.condition is not None:
                yield bound, expression.condition
            yield bound, body
        case LocalDefinition(_, declaration):
            parameters = declaration.parameters or ()
            bound = [declaration.name, *(name for parameter in parameters for name in parameter.names)]
            yield from ((bound, each.default) for each in parameters if each.default is not None)
            yield bound, declaration.body
        case _:
            yield from (((), part) for part in _operands(expression) if part is not None)


def _operands(expression: Expression) -> Sequence[Expression | None]:
    match expression:
        case Prefix(operand=inner) | FieldAccess(target=inner):
            return [inner]
        case Chain(operands=parts) | TensorLiteral(rows=parts):
            return parts
        case Call(_, callee):
            return [callee, *expression.values]
        case Subscripted(_, target, subscripts):
            ends = ([each.start, each.stop] if isinstance(each, Slice) else [each] for each in subscripts)
            return [target, *(end for pair in ends for end in pair)]
        case RecordLiteral(_, fields, base):
            return [base, *(each.value for each in fields)]
        case If(_, condition, then, otherwise):
            return [condition, then, otherwise]
        case Derivative(_, of, by):
            return [of, by]
    return []


def children(expression: Expression) -> list[Expression]:
    return [part for _, part in scoped(expression)]


def expressions(declaration: Declaration) -> list[Expression]:
    """Lists every expression in a declaration, including those of its defaults."""
    found = [declaration.body, *(each.default for each in declaration.parameters or () if each.default is not None)]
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
