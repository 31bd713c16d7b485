"""Defines the values that an expression can have during lowering, and how they pass through branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias, cast

from hilbert import limits
from hilbert.errors import CompileError, ShapeError, ShortcutError, Site, suggestion
from hilbert.frontend.modules.scope import Callee, Definition
from hilbert.frontend.syntax.tree import ANONYMOUS
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Failure, Node


@dataclass(frozen=True)
class Record:
    fields: tuple[tuple[str, Value], ...]
    count: int = field(default=0, compare=False)
    depth: int = field(default=0, compare=False)
    # This is set for the {values, lengths} of a parameter of shape [N, *], whose rows are the sequences.
    holds_sequences: bool = False
    notes: tuple[tuple[str, str], ...] = ()

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.fields]

    @property
    def coordinates(self) -> list[str]:
        """The fields that only name the axes of the others."""
        listed = map(str.strip, dict(self.notes).get("_coordinates", "").split(","))
        return [name for name in listed if name in self.names]

    def without_coordinates(self) -> Record:
        return replace(self, fields=tuple(each for each in self.fields if each[0] not in self.coordinates))


@dataclass(frozen=True, eq=False, repr=False)
class Closure:
    """Holds a local definition, the names that were in scope where it stood, and how many blocks enclosed it."""

    definition: Definition
    name: str
    captured: Mapping[str, Local]
    depth: int


class Absent:
    """Stands for an optional parameter that was not given."""


@dataclass(frozen=True, eq=False)
class Phrase:
    """Holds part of the message of a `require`, which is worded from these scalars if the check fails."""

    details: tuple[Node, ...]
    worded: Callable[[Failure], str]


@dataclass(frozen=True, eq=False, repr=False)
class Unfinished:
    """Stands for a table inside its own body. `sizes` are those of its axes, as far as they are known."""

    name: str
    sizes: Sequence[Node]
    read: Callable[[Sequence[Subscript]], Value]


@dataclass(frozen=True, eq=False)
class Pointer:
    """Stands for a definition passed in from another program. `call_back` takes the keywords and the arguments."""

    call_back: Callable[[Sequence[str | None], Sequence[Value]], Value]
    name: str = "that was passed"


ABSENT = Absent()
# This stands for a field that a `shortcut` leaves out. Any use of it is an error, and has lowering start again.
OMITTED: Pointer = Pointer(lambda *_: tensors(OMITTED)[0], "that was left out")
Value: TypeAlias = Node | Record | Callee | Closure | Pointer | Absent | Phrase | Unfinished


class Window(NamedTuple):
    """Holds the ends of a slice, either of which may be left out."""

    start: Node | None
    stop: Node | None


Subscript: TypeAlias = Node | Window


class Local(NamedTuple):
    value: Value
    # Messages call it by this: the outermost name under which it was passed on unchanged.
    label: str
    # These are the parameters that a `let` computed it from, with their labels.
    origins: tuple[tuple[str, Node], ...] = ()

    @property
    def depth(self) -> int:
        """Counts the blocks around what a message could show of it."""
        return max([self.value.depth if isinstance(self.value, Node) else 0, *(node.depth for _, node in self.origins)])


def definition_of(callee: Definition | Closure) -> Definition:
    return callee.definition if isinstance(callee, Closure) else callee


def record(fields: Sequence[tuple[str, Any]], site: Site | None = None) -> Record:
    inner = [value for _, value in fields if isinstance(value, Record)]
    count, depth = len(fields) + sum(each.count for each in inner), 1 + max((each.depth for each in inner), default=0)
    if count > limits.RECORD_FIELDS or depth > limits.RECORD_NESTING:
        limit = f"{limits.RECORD_FIELDS:,} fields in all, nested {limits.RECORD_NESTING} deep"
        raise CompileError(f"this record is past the limit of {limit}", site)
    return Record(tuple(fields), count, depth)


def bundled(values: Sequence[Any]) -> Record:
    """Gives several values as one, to pass through a branch or a loop together."""
    return Record(tuple((str(position), value) for position, value in enumerate(values)))


def describe(builder: Builder, value: Value) -> str:
    if isinstance(value, Record):
        return f"a record {{{', '.join(value.names)}}}"
    if isinstance(value, Absent):
        return "not given"
    if isinstance(value, Closure) and value.definition.name == ANONYMOUS:
        return "a definition without a name"
    if isinstance(value, Unfinished):
        return "a table that is still being filled"
    if isinstance(value, Phrase):
        return "words for a message"
    return builder.shape_text(value) if isinstance(value, Node) else f"the definition {value.name}"


def field_of(builder: Builder, value: Value, label: str, name: str) -> Value:
    if isinstance(value, Record) and name in value.names:
        return dict(value.fields)[name]
    if value is ABSENT:
        raise ShapeError(f"{label} is not given, so it has no field {name}", builder.site)
    if isinstance(value, Unfinished):
        raise ShapeError(
            f"{label} is still being filled, so read an entry first, as in {label}[t − 1].{name}", builder.site
        )
    hint = suggestion(name, value.names) if isinstance(value, Record) else ""
    if isinstance(value, Node) and value.rank == 2:
        hint = f"; a table comes in as a matrix, so pass its columns as a record, with one called {name}"
    raise ShapeError(f"{label} is {describe(builder, value)}, which has no field {name}{hint}", builder.site)


def at_path(value: Value | None, names: Sequence[str]) -> Value | None:
    """Gives the field of a field that the names lead to, or None if there is none."""
    for name in names:
        value = dict(value.fields).get(name) if isinstance(value, Record) else None
    return value


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Record):
        for _, inner in value.fields:
            yield from leaves(inner)
    else:
        yield value


def tensors(value: Value) -> list[Node]:
    if OMITTED in (found := list(leaves(value))):
        raise ShortcutError("a field was left out")
    return [leaf for leaf in found if isinstance(leaf, Node)]


def with_leaves(model: Any, change: Callable[[Any], Any]) -> Value:
    """Gives the same records, with each of the leaves changed."""
    if isinstance(model, Record):
        return replace(model, fields=tuple((name, with_leaves(inner, change)) for name, inner in model.fields))
    return cast(Value, change(model))


def map_tensors(model: Value, change: Callable[[Node], Node]) -> Value:
    return rebuilt(model, list(map(change, tensors(model))))


def rebuilt(model: Value, nodes: Iterable[Node]) -> Value:
    """Gives the model with its tensors replaced, in order."""
    rest = iter(nodes)
    return with_leaves(model, lambda leaf: next(rest) if isinstance(leaf, Node) else leaf)


def without_absent(value: Value) -> Value:
    if not isinstance(value, Record):
        return value
    fields = tuple((name, without_absent(inner)) for name, inner in value.fields if inner is not ABSENT)
    return replace(value, fields=fields)


def check_contained(builder: Builder, value: Value, depth: int) -> None:
    """Refuses a closure or a phrase that would leave its block, since what it captured does not exist outside."""
    for leaf in leaves(value):
        if isinstance(leaf, Closure) and leaf.depth > depth:
            problem = "a local definition cannot leave the run-time if, loop or comprehension in which it stands"
            raise CompileError(f"{problem}; call it there", leaf.definition.declaration.span)
        if isinstance(leaf, Phrase) and any(node.depth > depth for node in leaf.details):
            raise CompileError("words for a message cannot leave a run-time if, loop or comprehension", builder.site)


def paired(model: Value, value: Value, label: str) -> Iterator[tuple[str, Value, Value]]:
    """Lines two values up field by field, in the model's order, as far down as their fields agree."""
    if isinstance(model, Record) and isinstance(value, Record) and set(model.names) == set(value.names):
        others = dict(value.fields)
        for name, inner in model.fields:
            yield from paired(inner, others[name], f"{label}.{name}".lstrip("."))
    elif isinstance(model, Node) or model is not value:
        yield label, model, value


def labelled(value: Value, label: str) -> list[tuple[str, Node]]:
    """Lists the tensors, each under the label with its path of fields."""
    return [(path, leaf) for path, leaf, _ in paired(value, value, label) if isinstance(leaf, Node)]


class Slot(NamedTuple):
    """Describes the tensors that pass through one branch or loop variable. A size of None varies, and is passed too."""

    sizes: tuple[Node | None, ...]
    whole: bool

    @staticmethod
    def of(node: Node, depth: int) -> Slot:
        """Gives the slot for a tensor. Sizes that are computed deeper than `depth` count as varying."""
        return Slot(tuple(size if size.depth <= depth else None for size in node.shape), node.whole)

    def admitting(self, builder: Builder, node: Node) -> Slot:
        pairs = zip(self.sizes, node.shape, strict=True)
        sizes = tuple(
            size if size and builder.settled(size) is builder.settled(other) else None for size, other in pairs
        )
        return Slot(sizes, self.whole and node.whole)


def packed(slots: Sequence[Slot], nodes: Sequence[Node]) -> tuple[Node, ...]:
    """Lists the nodes to pass: each tensor comes after those of its sizes that vary."""
    return tuple(
        each
        for slot, node in zip(slots, nodes, strict=True)
        for each in (*(size for size, fixed in zip(node.shape, slot.sizes, strict=True) if fixed is None), node)
    )


def received(builder: Builder, slots: Sequence[Slot]) -> list[Node]:
    return [builder.variable(tuple(size or builder.variable() for size in slot.sizes), slot.whole) for slot in slots]
