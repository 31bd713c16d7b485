"""Lowers the built-ins that treat a tensor or a record as one vector, or field by field."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hilbert.errors import ShapeError, suggestion
from hilbert.frontend.lowering.values import ABSENT, Local, Phrase, Record, Value, describe, rebuilt, record, tensors
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Failure, Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.ir.primitives.indexing import window
from hilbert.ir.primitives.layout import concatenate, filled, product, reshape, stack
from hilbert.ir.primitives.sweeps import cumsum

# A stored program names this module for its messages, and should not bring in all of lowering.
if TYPE_CHECKING:
    from hilbert.frontend.lowering.scopes import Arguments, Scope

_NAMES_SHOWN = 4


def _parts(builder: Builder, like: Local, path: str = "") -> list[tuple[str, Node]]:
    """Lists each tensor with its path of field names, or with the label if it is in no record."""
    value, label, _ = like
    if isinstance(value, Record):
        fields = ((Local(inner, f"{label}.{name}"), f"{path}.{name}") for name, inner in value.fields)
        return [part for field in fields for part in _parts(builder, *field)]
    if not isinstance(value, Node):
        raise ShapeError(f"numbers are needed here, but {label} is {describe(builder, value)}", builder.site)
    return [(path[1:] or label, value)]


def flatten(scope: Scope, arguments: Arguments) -> Value:
    builder, pieces = scope.builder, list[Node]()
    nodes = [node for _, node in _parts(builder, scope.local(arguments[0]))]
    for are_scalars, run in itertools.groupby(nodes, lambda node: not node.rank):
        if are_scalars:
            pieces.append(stack(builder, list(run)))
        else:
            pieces += [reshape(builder, node, product(builder, node.shape)) for node in run]
    return functools.reduce(functools.partial(concatenate, builder), pieces or [stack(builder, [])])


def _vector_and_model(scope: Scope, arguments: Arguments, who: str) -> tuple[Node, Local]:
    """Lowers two arguments, and checks that the first is a vector with an entry for each entry of the second."""
    builder, (vector, name, _) = scope.builder, scope.local(arguments[0], "its first argument")
    like = scope.local(arguments[1], "the second")
    if not isinstance(vector, Node) or vector.rank != 1:
        raise ShapeError(f"{who} needs a vector, but {name} is {describe(builder, vector)}", builder.site)
    sizes = [product(builder, node.shape) for _, node in _parts(builder, like)]
    wanted = Node("variable", shape=(builder.joined("+", sizes or [builder.constant(0)]),))
    builder.same_shape(vector, wanted, f"{who} needs {{1}} for the entries of {like.label}, but {name} is {{0}}")
    return vector, like


def unflatten(scope: Scope, arguments: Arguments) -> Value:
    builder, (vector, like) = scope.builder, _vector_and_model(scope, arguments, "unflatten")
    start, nodes = builder.constant(0), list[Node]()
    for model in tensors(like.value):
        size = product(builder, model.shape)
        if model.rank:
            nodes.append(reshape(builder, window(builder, vector, start, size), *model.shape))
        else:
            nodes.append(builder.add("read", (vector, start), whole=vector.whole))
        start = builder.apply("+", start, size)
    return rebuilt(like.value, nodes)


def _field(builder: Builder, part: Local, like: Local, name: str) -> Local:
    """Gives what goes with a field of `like`: a record's field of that name, if any, and otherwise the whole part."""
    if not (isinstance(part.value, Record) and isinstance(like.value, Record)):
        return part
    for extra in (each for each in part.value.names if each not in like.value.names):
        hint = suggestion(extra, like.value.names)
        raise ShapeError(f"{part.label} has a field {extra}, but {like.label} has none{hint}", builder.site)
    return Local(dict(part.value.fields).get(name, ABSENT), f"{part.label}.{name}")


def fieldwise(scope: Scope, arguments: Arguments) -> Value:
    builder, function = scope.builder, scope.lower(arguments[0])

    def mapped(parts: Sequence[Local], path: str) -> Value:
        if not isinstance((like := parts[0]).value, Record):
            return scope.apply(function, [Local(like.value, path[1:] or like.label), *parts[1:]])
        inner = ((name, [_field(builder, part, like, name) for part in parts]) for name in like.value.names)
        return record([(name, mapped(its, f"{path}.{name}")) for name, its in inner], builder.site)

    return mapped([Local(*scope.local(each)[:2]) for each in arguments[1:]], "")


def filled_in(scope: Scope, arguments: Arguments) -> Value:
    builder, given = scope.builder, scope.local(arguments[0], "the first argument")
    whole, otherwise = scope.local(arguments[1], "the second"), scope.lower(arguments[2])

    def fill(label: str, part: Value, like: Local) -> Iterator[Node]:
        part, model = otherwise if part is ABSENT else part, like.value
        is_scalar = isinstance(part, Node) and not part.rank
        unlike = f"{label} must be one number, or shaped like {like.label}, which is {{1}}; but it is {{0}}"
        if isinstance(model, Record) and (is_scalar or isinstance(part, Record)):
            for name in model.names:
                inner = _field(builder, Local(part, label), like, name)
                yield from fill(inner.label, inner.value, _field(builder, like, like, name))
        elif isinstance(part, Node) and isinstance(model, Node):
            if not is_scalar:
                builder.same_shape(part, model, unlike)
            yield filled(builder, part, model.shape) if is_scalar else part
        else:
            raise ShapeError(
                unlike.replace("{0}", describe(builder, part)).replace("{1}", describe(builder, model)), builder.site
            )

    return rebuilt(whole.value, fill(given.label, given.value, whole))


def entry_names(scope: Scope, arguments: Arguments) -> Value:
    """Lowers entryNames to the scalars that a check can carry: the count, the first few positions, and the sizes."""
    builder, (mask, like) = scope.builder, _vector_and_model(scope, arguments, "entryNames")
    holds, parts = builder.apply("select", mask, 1, 0), _parts(builder, like)
    places = [total(builder, SUM, builder.apply("≤", cumsum(builder, holds), k)) for k in range(_NAMES_SHOWN)]
    sizes = [size for _, node in parts for size in node.shape]
    headings = [(name, [size.heading for size in node.shape]) for name, node in parts]
    return Phrase((total(builder, SUM, holds), *places, *sizes), functools.partial(_listed, headings))


def _listed(parts: Sequence[tuple[str, Sequence[int | None]]], failure: Failure) -> str:
    count, *numbers = map(int, failure.details)
    places, sizes, names, start = numbers[: min(count, _NAMES_SHOWN)], iter(numbers[_NAMES_SHOWN:]), [], 0
    # An indicator's effect is relative to the level that has no column, so that level may be the one to blame.
    references = dict[str, None]()
    for name, headings in parts:
        shape = [next(sizes) for _ in headings]
        for place in (place - start for place in places if 0 <= place - start < math.prod(shape)):
            position = [place // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]
            shown = list(map(failure.labels.entry, headings, position))
            names.append(f"{name}[{', '.join(shown)}]" if shown else name)
            named = (
                along[at] for along, at in zip(map(failure.labels.along.get, headings), position, strict=True) if along
            )
            references |= {f"`{each.reference}`": None for each in named if hasattr(each, "reference")}
        start += math.prod(shape)
    if count > len(names):
        names.append(f"{count - len(names)} more")
    against = f" (against {' and '.join(references)})" if references else ""
    return (" and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "nothing") + against
