"""Describes what is known of a value when the arguments are not: its kind, and perhaps its shape or its fields."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from hilbert import limits
from hilbert.errors import Span, number_text
from hilbert.frontend.modules.scope import Callee, Definition

# A size, or the value of a scalar, is a constant, the name of a stated size, or None if it is not known.
Size: TypeAlias = float | str | None
Shape: TypeAlias = tuple[Size, ...]


class Numbers(NamedTuple):
    shape: Shape | None = None
    value: Size = None
    # This is set where they surely depend on data, so that an `if` on them compiles both of its branches.
    vary: bool = False


class Named(NamedTuple):
    """Holds what a name or a field stands for. `origin` starts at or before the place that introduces the name."""

    form: Form
    origin: Span | None = None
    # Messages call it by this, if it was passed on unchanged.
    label: str = ""


Names: TypeAlias = Mapping[str, Named]


@dataclass(frozen=True, eq=False)
class Record:
    fields: Names
    count: int


@dataclass(frozen=True, eq=False)
class Closure:
    definition: Definition
    # This is None inside the definition itself, where a call is a further turn of its loop.
    captured: Names | None
    # This names the definition that it stands in.
    outer: str = ""
    # It may instead be this one, which has the same text but has captured other values.
    alternative: Closure | None = None


class Blank(enum.Enum):
    UNKNOWN = "not known"
    ABSENT = "not given"
    # The value of a self-call, or an earlier entry of a table, is like whatever the other branch gives.
    PENDING = "pending"


UNKNOWN, ABSENT, PENDING = Blank
SCALAR = Numbers(())
Form: TypeAlias = Numbers | Record | Closure | Callee | Blank


def is_known(form: Form) -> bool:
    return form is not UNKNOWN and form is not PENDING


def record(fields: Names) -> Form:
    count = len(fields) + sum(each.form.count for each in fields.values() if isinstance(each.form, Record))
    return Record(fields, count) if count <= limits.RECORD_FIELDS else UNKNOWN


def mapped(form: Form, change: Callable[[Numbers], Form]) -> Form:
    """Changes a tensor, or each tensor of a record."""
    if isinstance(form, Record):
        return record({name: each._replace(form=mapped(each.form, change)) for name, each in form.fields.items()})
    return change(form) if isinstance(form, Numbers) else form


def joined(one: Form, other: Form) -> Form:
    """Gives what holds of a value that may be either of two. A record lacks only the fields that both lack."""
    if one is PENDING or other is PENDING or one == other:
        return other if one is PENDING else one
    if isinstance(one, Record) and isinstance(other, Record):
        fields = {name: each._replace(form=UNKNOWN) for name, each in {**one.fields, **other.fields}.items()}
        for name in one.fields.keys() & other.fields.keys():
            fields[name] = fields[name]._replace(form=joined(one.fields[name].form, other.fields[name].form))
        return record(fields)
    if isinstance(one, Closure) and isinstance(other, Closure) and not one.alternative:
        return (
            replace(one, alternative=other) if one.definition.declaration is other.definition.declaration else UNKNOWN
        )
    if not (isinstance(one, Numbers) and isinstance(other, Numbers)):
        return UNKNOWN
    if one.shape is None or other.shape is None or len(one.shape) != len(other.shape):
        return Numbers()
    return Numbers(tuple(a if a == b else None for a, b in zip(one.shape, other.shape, strict=True)))


def differ(one: Shape, other: Shape) -> bool:
    """Says whether two shapes cannot be equal, whatever their named sizes turn out to be."""
    pairs = zip(one, other, strict=False)
    return len(one) != len(other) or any(isinstance(a, float) and isinstance(b, float) and a != b for a, b in pairs)


def shape_text(shape: Shape) -> str:
    return f"[{', '.join(number_text(size) if isinstance(size, float) else size or '?' for size in shape)}]"


def describe(form: Form) -> str:
    match form:
        case Numbers(None):
            return "a tensor"
        case Numbers([]):
            return "a scalar"
        case Numbers([size]):
            return "a vector" if size is None else f"a vector of length {shape_text((size,))[1:-1]}"
        case Numbers(tuple(shape)):
            return f"{'a matrix' if len(shape) == 2 else 'a tensor'} of shape {shape_text(shape)}"
        case Record(fields):
            return f"a record {{{', '.join(name for name, each in fields.items() if each.form is not ABSENT)}}}"
    return form.value if isinstance(form, Blank) else "a definition"
