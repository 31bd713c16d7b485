"""Defines what a primitive is, and how one is applied."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import Register
from hilbert.assembly.tensors import Sizes, Tensor
from hilbert.errors import ShapeError
from hilbert.ir.builder import FOLDS, Builder
from hilbert.ir.nodes import Node
from hilbert.ir.operations import Op

if TYPE_CHECKING:
    from hilbert.ir.primitives.rules import DerivativeRule

A = TypeVar("A")
Array: TypeAlias = npt.NDArray[Any]


@dataclass(frozen=True)
class WhenSmall:
    """Holds a native form that serves only if a condition on the sizes holds. Otherwise the NumPy form runs."""

    condition: Register
    make: Callable[[], Sequence[Tensor]]


NativeResult: TypeAlias = Tensor | tuple[Tensor, ...] | WhenSmall | None


class Destination(NamedTuple, Generic[A]):
    """Tells a native form the frame to write in, the node's attribute and the sizes of its result."""

    frame: Frame
    attr: A
    sizes: Sizes


@dataclass(frozen=True)
class Entrywise:
    """Describes an operation on single numbers. Its operands have one shape, or are scalars."""

    name: Op
    arity: int
    numpy: Callable[..., Any]
    native: Callable[..., Register] | None
    # These say how many leading operands it takes as truth values, and whether it gives one.
    truths: int = 0
    gives_truth: bool = False
    # This says whether programs can call it by name.
    public: bool = False
    # ∂ refuses a primitive that has none, unless it gives a truth value.
    derivative: DerivativeRule | None = None
    # Each operand decides the result by itself at these values. ∞ stands for either sign.
    absorbing: tuple[tuple[float, ...], ...] = ()
    # Its native form has to load a library, which is worth while only in a loop.
    is_slow_to_load: bool = False

    def fold(self, *numbers: float) -> float:
        with np.errstate(all="ignore"):
            return float(self.numpy(*(abs(x) > 0 if k < self.truths else x for k, x in enumerate(numbers))))


@dataclass(frozen=True)
class Structured:
    """Describes an operation that is not entrywise.

    `rule(builder, *operands)` checks a call and builds its node; only primitives that programs call by name have one.
    `numpy(attr, shape, *operands)` and `native(target, *operands)` compute it. A native form may decline with None,
    and then, as when there is none, the kernel has Python run the NumPy form.
    """

    name: Op
    numpy: Callable[..., Any] | None = None
    native: Callable[..., NativeResult] | None = None
    rule: Callable[..., Node] | None = None
    # This says whether the result may share memory with its first operand.
    aliases: bool = False
    derivative: DerivativeRule | None = None

    @functools.cached_property
    def arity(self) -> tuple[int, float]:
        """Gives the fewest and the most operands that the rule takes."""
        assert self.rule
        _, *operands = inspect.signature(self.rule).parameters.values()
        listed = [operand for operand in operands if operand.kind != operand.VAR_POSITIONAL]
        least = sum(operand.default is operand.empty for operand in listed)
        return least, len(listed) if listed == operands else math.inf


PRIMITIVES: dict[Op, Entrywise | Structured] = {}
ENTRYWISE: dict[Op, Entrywise] = {}


def define(*primitives: Entrywise | Structured) -> None:
    for primitive in primitives:
        PRIMITIVES[primitive.name] = primitive
        if isinstance(primitive, Entrywise):
            ENTRYWISE[primitive.name], FOLDS[primitive.name] = primitive, primitive.fold


def gives_truth(op: Op) -> bool:
    return op in ENTRYWISE and ENTRYWISE[op].gives_truth


def need_rank(builder: Builder, who: str, operand: Node, least: int, most: float, wanted: str) -> None:
    if not least <= operand.rank <= most:
        raise ShapeError(f"{who} needs {wanted}, but {builder.describe(operand, 'its argument')}", builder.site)


def same_size_as(builder: Builder, op: Op, operand: Node, attr: Hashable = None, whole: bool = False) -> Node:
    return builder.add(op, (operand,), operand.shape, attr, whole)
