"""Lowers the built-ins that treat a tensor or a record as one vector, or field by field."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

from hilbert.errors import ShapeError, suggestion
from hilbert.frontend.lowering.scopes import Use
from hilbert.frontend.lowering.values import ABSENT, Local, Phrase, Record, Value, describe, rebuilt, record
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Failure, Node
from hilbert.ir.primitives.contraction import total
from hilbert.ir.primitives.contraction.subscripts import SUM
from hilbert.ir.primitives.indexing import window
from hilbert.ir.primitives.layout import concatenate, filled, product, reshape, stack
from hilbert.ir.primitives.sweeps import cumsum
from hilbert.trampoline import Task

_NAMES_SHOWN = 4


def _label(use: Use, position: int, otherwise: str) -> str:
    return use.scope.label(use.arguments[position]) or otherwise


def _parts(builder: Builder, value: Value, label: str, path: str = "") -> Iterator[tuple[str, Node]]:
    """Yields each tensor with its path of field names, or with the label if it is in no record."""
    if isinstance(value, Record):
        for name, inner in value.fields:
            yield from _parts(builder, inner, f"{label}.{name}", f"{path}.{name}".lstrip("."))
    elif isinstance(value, Node):
        yield path or label, value
    else:
        raise ShapeError(f"numbers are needed here, but {label} is {describe(builder, value)}", builder.site)


def _total(builder: Builder, parts: Sequence[tuple[str, Node]]) -> Node:
    sizes = [product(builder, node.shape) for _, node in parts] or [builder.constant(0)]
    return builder.joined("+", sizes)


def flatten(use: Use) -> Task[Value]:
    builder, pieces = use.lowerer.builder, list[Node]()
    nodes = [node for _, node in _parts(builder, (yield use.value(0)), _label(use, 0, "this"))]
    for are_scalars, run in itertools.groupby(nodes, lambda node: not node.rank):
        if are_scalars:
            pieces.append(stack(builder, list(run)))
        else:
            pieces += [reshape(builder, node, product(builder, node.shape)) for node in run]
    return functools.reduce(functools.partial(concatenate, builder), pieces or [stack(builder, [])])


def _vector_and_model(use: Use, who: str) -> Task[tuple[Node, Value, list[tuple[str, Node]]]]:
    builder, vector, like = use.lowerer.builder, (yield use.value(0)), (yield use.value(1))
    name, label = _label(use, 0, "its first argument"), _label(use, 1, "the second")
    if not isinstance(vector, Node) or vector.rank != 1:
        raise ShapeError(f"{who} needs a vector, but {name} is {describe(builder, vector)}", use.site)
    parts = list(_parts(builder, like, label))
    length = _total(builder, parts)
    builder.same_size(
        vector.shape[0],
        length,
        (vector, filled(builder, 0, (length,))),
        f"{who} needs {{1}} for the entries of {label}, but {name} is {{0}}",
    )
    return vector, like, parts


def unflatten(use: Use) -> Task[Value]:
    builder, nodes = use.lowerer.builder, list[Node]()
    vector, like, parts = yield _vector_and_model(use, "unflatten")
    start = builder.constant(0)
    for _, model in parts:
        size = product(builder, model.shape)
        if model.rank:
            nodes.append(reshape(builder, window(builder, vector, start, size), *model.shape))
        else:
            nodes.append(builder.add("read", (vector, start), whole=vector.whole))
        start = builder.apply("+", start, size)
    return rebuilt(like, iter(nodes))


def _field(use: Use, part: Local, like: Local, name: str) -> Local:
    """Gives what goes with a field of `like`: a record's field of that name, if any, and otherwise the whole part."""
    if not (isinstance(part.value, Record) and isinstance(like.value, Record)):
        return part
    for extra in (each for each in part.value.names if each not in like.value.names):
        hint = suggestion(extra, like.value.names)
        raise ShapeError(f"{part.label} has a field {extra}, but {like.label} has none{hint}", use.site)
    return Local(dict(part.value.fields).get(name, ABSENT), f"{part.label}.{name}")


def fieldwise(use: Use) -> Task[Value]:
    function, given = (yield use.value(0)), list[Local]()
    for position in range(1, len(use.arguments)):
        given.append(Local((yield use.value(position)), _label(use, position, "this")))

    def mapped(parts: Sequence[Local], path: str) -> Task[Value]:
        like, fields = parts[0], list[tuple[str, Value]]()
        if not isinstance(like.value, Record):
            arguments = [Local(like.value, path[1:] or like.label), *parts[1:]]
            return (yield use.lowerer.apply(function, arguments, use.scope, use.site))  # type: ignore[no-any-return]
        for name in like.value.names:
            fields.append((name, (yield mapped([_field(use, part, like, name) for part in parts], f"{path}.{name}"))))
        return record(fields, use.site)

    return (yield from mapped(given, ""))


def filled_in(use: Use) -> Task[Value]:
    builder = use.lowerer.builder
    given, like, otherwise = (yield use.value(0)), (yield use.value(1)), (yield use.value(2))

    def fill(*pair: Local) -> Iterator[Node]:
        (part, label, _), (model, model_label, _) = pair
        part = otherwise if part is ABSENT else part
        is_scalar = isinstance(part, Node) and not part.rank

        def unlike(found: str, wanted: str) -> str:
            return f"{label} must be one number, or shaped like {model_label}, which is {wanted}; but it is {found}"

        if isinstance(model, Record) and (is_scalar or isinstance(part, Record)):
            for name in model.names:
                yield from fill(_field(use, Local(part, label), pair[1], name), _field(use, pair[1], pair[1], name))
        elif isinstance(part, Node) and isinstance(model, Node):
            if not is_scalar:
                builder.same_shape(part, model, unlike("{0}", "{1}"))
            yield filled(builder, part, model.shape) if is_scalar else part
        else:
            raise ShapeError(unlike(describe(builder, part), describe(builder, model)), use.site)

    labels = _label(use, 0, "the first argument"), _label(use, 1, "the second")
    return rebuilt(like, fill(*map(Local, (given, like), labels)))


def entry_names(use: Use) -> Task[Value]:
    """Lowers entryNames to the scalars that a check can carry: the count, the first few positions, and the sizes."""
    builder = use.lowerer.builder
    mask, _, parts = yield _vector_and_model(use, "entryNames")

    holds = builder.apply("select", mask, 1, 0)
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
