"""Says what the operators and built-ins give, as far as that follows from the forms of their operands."""

from __future__ import annotations

from collections.abc import Sequence

from hilbert.errors import ShapeError, suggestion
from hilbert.frontend.modules.scope import Builtin, check_arity
from hilbert.ir.primitives import PRIMITIVES, Entrywise, Structured
from hilbert.ir.primitives.contraction.subscripts import Semiring
from hilbert.tools.forms import (
    UNKNOWN,
    Form,
    Numbers,
    Record,
    Shape,
    Size,
    describe,
    differ,
    joined,
    mapped,
)

_PRIMITIVES = {str(name): each for name, each in PRIMITIVES.items()}


def called(built_in: Builtin, keywords: Sequence[str | None], operands: Sequence[Form]) -> Form:
    if not isinstance(built_in, Semiring):
        check_arity(built_in, keywords, None)
    return result(built_in.name, operands)


def result(name: str, operands: Sequence[Form]) -> Form:
    """Gives the form of a call or an operation, or raises a ShapeError if it fails at every shape."""
    tensors = [each if isinstance(each, Numbers) else Numbers() for each in operands]
    match name, operands, [each.shape for each in tensors]:
        case "@", _, [tuple(left), tuple(right)] if left and right:
            if differ(left[-1:], right[:1]) and max(len(left), len(right)) <= 2:
                raise ShapeError(f"@ cannot multiply {describe(operands[0])} by {describe(operands[1])}")
            return Numbers(left[:-1] + right[1:] if max(len(left), len(right)) <= 2 else None)
        case "rank", _, [shape]:
            return Numbers((), None if shape is None else float(len(shape)))
        case "size", [_, Numbers(value=float(axis))], [tuple(shape), _]:
            if axis not in range(len(shape)):
                raise ShapeError(f"this is {describe(operands[0])}, so it has no axis {axis:g}")
            return Numbers((), shape[int(axis)])
        case "size", _, _:
            return Numbers(())
        case "zeros" | "reshape", _, _:
            return Numbers(tuple(each.value for each in tensors[name == "reshape" :]))
        case "range", [_], _:
            return Numbers((tensors[0].value,))
        case "range" | "flatten" | "nonzero", _, _:
            return Numbers((None,))
        case "put" | "cumsum" | "sort" | "argsort" | "indices" | "cholesky", _, [shape, *_]:
            return Numbers(shape)
        case "unflatten", [_, like], _:
            return mapped(like, lambda each: Numbers(each.shape, vary=True))
        case "filledIn", [part, like, _], _:
            return filled_in(part, like)
        case ("withDerivative" | "differential", [value, *_], _) | ("progress" | "shortcut", [_, value], _):
            return mapped(value, lambda each: each._replace(value=None))
        case "forAllSizes", [value], _:
            return value
        case "orElse", [value, fallback], _:
            return joined(value, fallback)
    if name in ("min", "max", ">", "≥") or isinstance(_PRIMITIVES.get(name), Entrywise):
        return entrywise(name, tensors)
    return Numbers() if name == "@" or isinstance(_PRIMITIVES.get(name), Structured) else UNKNOWN


def entrywise(name: str, operands: Sequence[Numbers]) -> Numbers:
    shapes = [each.shape for each in operands]
    first, *others = [each for each in operands if each.shape] or [Numbers(None if None in shapes else ())]
    for other in others:
        if differ(first.shape or (), other.shape or ()):
            raise ShapeError(f"{name} needs equal shapes or a scalar, but has {describe(first)} and {describe(other)}")
    constants = [each.value for each in operands if isinstance(each.value, float)]
    if len(constants) == len(operands) and name in ("=", "≠", "<", "≤", "¬", "∧", "∨"):
        primitive = _PRIMITIVES[name]
        return Numbers((), primitive.fold(*constants) if isinstance(primitive, Entrywise) else None)
    # One constant operand may settle these three, whatever the others are.
    vary = (all if name in ("∧", "∨", "select") else any)(each.vary for each in operands)
    return Numbers(first.shape, vary=vary)


def stacked(rows: Sequence[Numbers]) -> Numbers:
    first, *others = [row for row in rows if row.shape is not None] or [Numbers()]
    for other in others:
        if differ(first.shape or (), other.shape or ()):
            raise ShapeError(
                f"the rows of a tensor need one shape, but here are {describe(first)} and {describe(other)}"
            )
    return Numbers(None if first.shape is None else (float(len(rows)), *first.shape))


def contraction(subscripts: str, operands: Sequence[Numbers]) -> Numbers:
    inputs, _, output = subscripts.replace(" ", "").partition("->")
    sizes: dict[str, Size] = {}
    for labels, operand in zip(inputs.split(","), operands, strict=False):
        if operand.shape is not None and "." not in labels:
            if len(labels) != len(operand.shape):
                raise ShapeError(
                    f'"{labels}" labels {len(labels)} of the axes of {describe(operand)}, but must label all'
                )
            sizes = dict(zip(labels, operand.shape, strict=True)) | sizes
    return Numbers(None if "." in output else tuple(map(sizes.get, output)))


def subscripted(form: Form, subscripts: Sequence[Numbers | slice]) -> Form:
    if isinstance(form, Record) and {"values", "lengths"} <= form.fields.keys():
        # It may hold sequences, and then a subscript picks one of them.
        return UNKNOWN
    vary = any(isinstance(each, Numbers) and each.vary for each in subscripts)
    return mapped(form, lambda each: Numbers(_part(each.shape, subscripts), vary=vary or each.vary))


def _part(shape: Shape | None, subscripts: Sequence[Numbers | slice]) -> Shape | None:
    ranked = [each for each in subscripts if isinstance(each, Numbers) and each.shape != ()]
    if shape is None or len(shape) < len(subscripts):
        return None
    if ranked:
        return ranked[0].shape + shape[1:] if ranked[0].shape and len(subscripts) == 1 else None
    pairs = zip(subscripts, shape, strict=False)
    kept = (size if each == slice(None) else None for each, size in pairs if isinstance(each, slice))
    return (*kept, *shape[len(subscripts) :])


def filled_in(part: Form, like: Form) -> Form:
    if isinstance(part, Record) and isinstance(like, Record):
        for name in (name for name in part.fields if name not in like.fields):
            raise ShapeError(f"{name} is no field of {describe(like)}{suggestion(name, like.fields)}")
    return mapped(like, lambda each: Numbers(each.shape))
