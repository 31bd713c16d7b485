"""Describes a contraction by a semiring, and by labels for the axes of its operands and its result, and builds it."""

from __future__ import annotations

import functools
import math
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node
from hilbert.ir.operations import Op
from hilbert.ir.primitives.layout import checked_rank, spread

T = TypeVar("T")
Labels: TypeAlias = tuple[int, ...]
Shapes: TypeAlias = tuple[tuple[int, ...], ...]
_LETTERS = string.ascii_letters[8:] + string.ascii_letters[:8]
MOST_LABELS = len(_LETTERS)


class Semiring(NamedTuple):
    """`times` names the entrywise primitive that joins the operands, and `plus` how the terms are reduced."""

    name: str
    times: Op
    plus: str
    # This is set where the operands are known to hold neither NaN nor +∞, so that no sum of them is NaN.
    is_nan_free: bool = False
    # This is set where the operands are known to be finite, 0 or more, and not empty.
    is_nonnegative: bool = False

    @property
    def one(self) -> float:
        return 1.0 if self.times == "·" else 0.0

    @property
    def distributes(self) -> bool:
        """Says whether a factor may be taken out of the reduction. A negative one cannot leave a max of products."""
        return self.is_nonnegative or self.name not in ("einmax", "einargmax")


SUM = Semiring("einsum", "·", "sum")
MAX = Semiring("einmax", "·", "max")
MAX_PLUS = Semiring("einmaxplus", "+", "max")
ARG_MAX = Semiring("einargmax", "+", "argmax")
LOG_SUM = Semiring("einlogsum", "+", "logsum")
SEMIRINGS = {semiring.name: semiring for semiring in (SUM, MAX, MAX_PLUS, ARG_MAX, LOG_SUM)}
# Each reduction gives this when it has no terms.
EMPTY = {"sum": 0.0, "max": -math.inf, "logsum": -math.inf}


def distinct(groups: Iterable[Iterable[int]]) -> Labels:
    return tuple(dict.fromkeys(label for group in groups for label in group))


class Subscripts(NamedTuple):
    semiring: Semiring
    inputs: tuple[Labels, ...]
    output: Labels

    @property
    def labels(self) -> Labels:
        return distinct(self.inputs)

    @property
    def reduced(self) -> Labels:
        return tuple(label for label in self.labels if label not in self.output)

    @property
    def is_one_pass(self) -> bool:
        """Says whether a single pass over all the labels is as good as any other contraction order."""
        covered = any(len(set(labels)) == len(self.labels) for labels in self.inputs)
        return len(self.inputs) < 3 or covered or not self.semiring.distributes

    def renumbered(self) -> Subscripts:
        """Numbers the labels by first use, so that equal contractions are one node."""
        number = self.labels.index
        inputs = tuple(tuple(map(number, labels)) for labels in self.inputs)
        return Subscripts(self.semiring, inputs, tuple(map(number, self.output)))

    def sizes(self, shapes: Iterable[Sequence[T]]) -> dict[int, T]:
        """Gives the size of each label, from the operands' shapes."""
        return dict(zip(sum(self.inputs, ()), (size for shape in shapes for size in shape), strict=True))

    def __str__(self) -> str:
        *inputs, output = ("".join(_LETTERS[label] for label in labels) for labels in (*self.inputs, self.output))
        return f"{','.join(inputs)}->{output}"


def label_sizes(node: Node) -> dict[int, Node]:
    return node.attr_as(Subscripts).sizes(arg.shape for arg in node.args)


def in_steps(subscripts: Subscripts, shapes: Shapes, operands: Sequence[T], one_pass: Callable[..., T]) -> T:
    """Contracts a few operands at a time, in a good order for these shapes. Each step is a call of `one_pass`."""
    for taken, step in steps(subscripts, shapes):
        result = one_pass(step, *(operands[k] for k in taken))
        operands = [*(operand for k, operand in enumerate(operands) if k not in taken), result]
    return operands[0]


@functools.lru_cache(maxsize=1024)
def steps(subscripts: Subscripts, shapes: Shapes) -> list[tuple[Sequence[int], Subscripts]]:
    """Lists the steps, each of which takes some operands off the list and puts their contraction at its end."""
    if subscripts.is_one_pass:
        return [(range(len(shapes)), subscripts)]
    import opt_einsum

    path, _ = opt_einsum.contract_path(str(subscripts), *([max(n, 1) for n in shape] for shape in shapes), shapes=True)
    waiting, found = list(subscripts.inputs), list[tuple[Sequence[int], Subscripts]]()
    for taken in map(sorted, path):
        inputs = tuple(waiting[position] for position in taken)
        waiting = [labels for position, labels in enumerate(waiting) if position not in taken]
        needed = distinct([*waiting, subscripts.output])
        output = tuple(label for label in distinct(inputs) if label in needed) if waiting else subscripts.output
        found.append((taken, Subscripts(subscripts.semiring, inputs, output)))
        waiting.append(output)
    return found


def total(builder: Builder, semiring: Semiring, *factors: Node) -> Node:
    """Reduces all the entries of tensors that have one shape."""
    labels = tuple(range(factors[0].rank))
    return contraction(builder, semiring, [(each, labels) for each in factors], (), dict(enumerate(factors[0].shape)))


def contraction(
    builder: Builder,
    semiring: Semiring,
    operands: Sequence[tuple[Node, Labels]],
    output: Labels,
    sizes: Mapping[int, Node],
) -> Node:
    """Builds a contraction. One that reduces nothing becomes entrywise work on spreads, which the rules know."""
    subscripts = Subscripts(semiring, tuple(labels for _, labels in operands), output)
    shape = checked_rank(builder, tuple(sizes[label] for label in output))
    if subscripts.reduced:
        # A scalar becomes a factor of the first tensor, so that the engines see tensors alone.
        tensors = [(operand, labels) for operand, labels in operands if labels]
        for operand in (operand for operand, labels in operands if not labels):
            tensors[0] = builder.apply(semiring.times, tensors[0][0], operand), tensors[0][1]
        subscripts = Subscripts(semiring, tuple(labels for _, labels in tensors), output).renumbered()
        return builder.add("contract", tuple(node for node, _ in tensors), shape, subscripts, semiring == ARG_MAX)
    factors = []
    for operand, labels in operands:
        if len(kept := distinct([labels])) < len(labels):
            diagonal = Subscripts(semiring, (labels,), kept).renumbered()
            operand = builder.add("contract", (operand,), tuple(sizes[label] for label in kept), diagonal)
        factors.append(spread(builder, operand, [output.index(label) for label in kept], shape))
    return builder.joined(semiring.times, factors)
