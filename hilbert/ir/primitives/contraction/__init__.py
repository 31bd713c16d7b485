"""Defines one contraction over five semirings. This file reads its subscripts as programs write them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hilbert.errors import CompileError, ShapeError, Site, Span, counted
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.primitives.contraction import derivative, native_form, numpy_form
from hilbert.ir.primitives.contraction.subscripts import ARG_MAX, MOST_LABELS, SUM, Labels, Semiring, contraction, total
from hilbert.ir.primitives.table import Structured, define, need_rank

__all__ = ["contraction", "matrix_product", "read_subscripts", "total", "written_contraction"]
_REST = "…"
# NumPy's einsum takes no more operands than this.
_MOST_OPERANDS = 32


def read_subscripts(semiring: Semiring, text: str, operands: int, where: Site | Span | None) -> list[str]:
    """Gives the letters of each operand, and then those of the result."""

    def refuse(problem: str) -> CompileError:
        return CompileError(f'{semiring.name} "{text}" {problem}', where)

    sides = re.split("->|→", "".join(text.split()).replace("...", _REST))
    if len(sides) != 2:
        raise refuse('needs one -> before the labels of its result, as in "ij,j->i"')
    inputs, output = sides[0].split(","), sides[1]
    for letter in "".join(inputs) + output:
        if not letter.isalpha() and letter != _REST:
            raise refuse(f"has {letter} among its labels, which must be letters")
    if len(inputs) != operands:
        raise refuse(f"labels {counted(len(inputs), 'operand')}, but is given {operands}")
    if operands > _MOST_OPERANDS:
        raise refuse(f"has more than the limit of {_MOST_OPERANDS} operands")
    if any(letters.count(_REST) > 1 for letters in inputs):
        raise refuse("has ... twice for one operand")
    for letter in output:
        if output.count(letter) > 1:
            raise refuse(f"has {letter} twice in its result")
        if letter not in sides[0]:
            raise refuse(f"has {letter} in its result, but in no operand")
    reduced = set("".join(inputs)) - set(output)
    if semiring == ARG_MAX and (len(reduced) != 1 or _REST in reduced):
        raise refuse("must leave exactly one label out of its result")
    return [*inputs, output]


def written_contraction(builder: Builder, semiring: Semiring, text: str, operands: Sequence[Node]) -> Node:
    *inputs, output = read_subscripts(semiring, text, len(operands), builder.site)
    title = f'{semiring.name} "{text}"'
    names = [builder.name(operand, f"operand {k + 1}") for k, operand in enumerate(operands)]
    pairs = list(zip(operands, inputs, strict=True))
    unnamed = max([0, *(operand.rank - len(letters) + 1 for operand, letters in pairs if _REST in letters)])
    numbers: dict[str, int] = {}

    def number(letters: str) -> Labels:
        spelled = [each for letter in letters for each in ([letter] if letter != _REST else map(str, range(unnamed)))]
        return tuple(numbers.setdefault(letter, len(numbers)) for letter in spelled)

    labelled = [(operand, number(letters)) for operand, letters in pairs]
    if len(numbers) > MOST_LABELS:
        raise CompileError(f"{title} has more than the limit of {MOST_LABELS} labels", builder.site)
    sizes: dict[int, Node] = {}
    first: dict[int, int] = {}
    for k, (operand, labels) in enumerate(labelled):
        if len(labels) != operand.rank:
            found = f"{names[k]} is {builder.shape_text(operand)}"
            raise ShapeError(f"{title} labels {counted(len(labels), 'axis', 'axes')}, but {found}", builder.site)
        for label, size in zip(labels, operand.shape, strict=True):
            j, letter = first.setdefault(label, k), list(numbers)[label]
            lead = f"{title} needs one size for {letter if letter.isalpha() else '...'}, but"
            message = f"{lead} {names[j]} is {{0}}" + (f" and {names[k]} is {{1}}" if j != k else "")
            sizes[label] = builder.same_size(sizes.get(label, size), size, (operands[j], operand), message)
    kept = number(output)
    if semiring == ARG_MAX:
        choices = next(size for label, size in sizes.items() if label not in kept)
        builder.check(builder.apply("<", 0, choices), [], ShapeError, f"{title} has nothing to choose from")
    return contraction(builder, semiring, labelled, kept, sizes)


def matrix_product(builder: Builder, a: Node, b: Node) -> Node:
    for side in (a, b):
        need_rank(builder, "@", side, 1, 2, "vectors or matrices")
    lead = "@ needs as many columns on its left as rows on its right, but"
    message = f"{lead} {builder.name(a, 'the left side')} is {{0}} and {builder.name(b, 'the right side')} is {{1}}"
    sizes = {0: a.shape[0], 1: builder.same_size(a.shape[-1], b.shape[0], (a, b), message), 2: b.shape[-1]}
    left, right = (0, 1)[-a.rank :], (1, 2)[: b.rank]
    return contraction(builder, SUM, [(a, left), (b, right)], left[:-1] + right[1:], sizes)


define(Structured("contract", numpy_form.contract, native_form.contract, derivative=derivative.choose))
