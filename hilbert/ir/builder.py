"""Builds IR, sharing equal nodes and keeping track of which sizes are known to be equal."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hilbert import limits
from hilbert.errors import CompileError, DomainError, HilbertError, HilbertWarning, ShapeError, Site, number_text
from hilbert.ir.bounds import Bounds
from hilbert.ir.nodes import Block, Diagnostic, Failure, Message, Node, Shape
from hilbert.ir.operations import Op
from hilbert.ir.options import DEFAULTS, Options

# The table of primitives enters here how each entrywise one works on constants.
FOLDS: dict[Op, Callable[..., float]] = {}


@dataclass
class _OpenBlock:
    block: Block
    known: dict[Hashable, Any] = field(default_factory=dict)


def shape_text(sizes: Sequence[float | str]) -> str:
    shown = [size if isinstance(size, str) else number_text(size) for size in sizes]
    match shown:
        case []:
            return "a scalar"
        case [length]:
            return f"a vector of length {length}"
    return f"a {'×'.join(shown)} {'matrix' if len(shown) == 2 else 'tensor'}"


def _filled_in(template: str, shapes: Sequence[str]) -> str:
    def shown(place: re.Match[str]) -> str:
        return shapes[int(place[1])].rpartition(" ")[2] if place[2] else shapes[int(place[1])]

    return re.sub(r"\{([01])(\.length)?\}", shown, template)


def _misfit(template: str, ranks: Sequence[int], failure: Failure) -> str:
    sizes = iter(failure.details)
    return _filled_in(template, [shape_text([next(sizes) for _ in range(rank)]) for rank in ranks])


class Builder:
    def __init__(self, params: tuple[Node, ...] = (), options: Options = DEFAULTS) -> None:
        self.top, self.options = Block(params), options
        # These say whether a shortcut was taken, and whether `_isHot` was asked.
        self.shortcuts = self.has_hot_version = False
        self.bounds = Bounds(self.recall, self.remember, self.settled)
        # The first is set while only the shapes of what is built matter, and the second once a shape has been guessed.
        self.is_sketching = self.has_guessed = False
        self.site: Site | None = None
        # Messages use these names for the current operands, and these texts for the sizes of the arguments.
        self.names: dict[Node, str] = {}
        self.size_texts: dict[Node, str] = {}
        # Some ∂ may yet differentiate by these variables. The last checks run once the whole program is lowered.
        self.variables: list[Node] = []
        self.last_checks: list[Callable[[], None]] = []
        self._scopes = [_OpenBlock(self.top)]
        self._entered: dict[Block, _OpenBlock] = {}
        self._constants: dict[str, Node] = {}

    @property
    def depth(self) -> int:
        return len(self._scopes) - 1

    def constant(self, value: float) -> Node:
        if (text := float(value).hex()) not in self._constants:
            self._constants[text] = Node("constant", attr=float(value))
        return self._constants[text]

    def variable(self, shape: Shape = (), whole: bool = False) -> Node:
        self._note_sizes(shape)
        return Node("variable", shape=shape, site=self.site, depth=self.depth, whole=whole)

    def like(self, nodes: Iterable[Node]) -> tuple[Node, ...]:
        return tuple(self.variable(node.shape) for node in nodes)

    def _note_sizes(self, shape: Shape) -> None:
        for size in shape:
            self.bounds.note_size(size)

    def recall(self, key: Hashable) -> Any:
        """Gives what was remembered under the key in this block or one around it, or None."""
        for scope in reversed(self._scopes):
            if key in scope.known:
                return scope.known[key]
        return None

    def remember(self, key: Hashable, value: Any) -> None:
        self._scopes[-1].known[key] = value

    def add(self, op: Op, args: tuple[Node, ...], shape: Shape = (), attr: object = None, whole: bool = False) -> Node:
        key = (op, args, shape, attr)
        node: Node | None = self.recall(key)
        if node is None:
            node = self.append(Node(op, args, shape, attr, whole=whole))
            self.remember(key, node)
            self._note_sizes(shape)
        return node

    def apply(self, op: Op, *operands: Node | float) -> Node:
        """Builds an entrywise operation on scalars and tensors of one shape."""
        args = tuple([each if isinstance(each, Node) else self.constant(each) for each in operands])
        if all(arg.op == "constant" for arg in args):
            return self.constant(FOLDS[op](*(arg.number for arg in args)))
        if not (tensors := [arg for arg in args if arg.shape]):
            return self.arithmetic(op, *args)
        shape = tensors[0].shape
        for other in tensors[1:]:
            shape = self.same_shape(tensors[0], other, self._unequal(op, tensors[0], other))
        return self.add(op, args, shape)

    def joined(self, op: Op, operands: Iterable[Node]) -> Node:
        """Joins one or more operands by an entrywise operation, from the left."""
        return functools.reduce(functools.partial(self.apply, op), operands)

    def read(self, x: Node, *indices: Node) -> Node:
        """Builds `x[indices]`, which must be known to be there. Tensor indices are read in step."""
        return self.add(
            "read", (x, *indices), max((index.shape for index in indices), key=len) + x.shape[len(indices) :]
        )

    def put(self, x: Node, *indices_and_rows: Node) -> Node:
        return self.add("put", (x, *indices_and_rows), x.shape)

    def arithmetic(self, op: Op, *args: Node) -> Node:
        """Builds scalar arithmetic, which cannot fail, in the outermost block that it can, so `n − 1` is one node."""
        depth = max(arg.depth for arg in args)
        scope = self._scopes[depth]
        if (op, args) not in scope.known:
            scope.known[op, args] = Node(op, args, site=self.site, depth=depth)
            scope.block.nodes.append(scope.known[op, args])
        node: Node = scope.known[op, args]
        return node

    def append(self, node: Node) -> Node:
        node.site, node.depth = self.site, self.depth
        self._scopes[-1].block.nodes.append(node)
        return node

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        """Builds in a nested block. One that was left can be entered again, with all that was known there."""
        if self.depth >= limits.BLOCK_NESTING:
            fix = "for many cases, index a table, or use select"
            raise CompileError(f"branches and loops are nested more than {limits.BLOCK_NESTING} deep; {fix}", self.site)
        self._scopes.append(self._entered.setdefault(block, _OpenBlock(block)))
        try:
            yield block
        finally:
            self._scopes.pop()

    def block_of(self, results: Callable[[], Iterable[Node]]) -> Block:
        """Gives a nested block that holds what the function builds."""
        with self.inside(Block()) as block:
            block.results = tuple(results())
        return block

    def branch(self, condition: Node, arms: Sequence[Block], outputs: Sequence[Node] = (), attr: object = None) -> None:
        self.append(Node("branch", (condition,), attr=attr, blocks=tuple(arms), outputs=tuple(outputs)))

    def either(self, condition: Node, then: Callable[[], Node], otherwise: Callable[[], Node]) -> Node:
        """Builds a branch with one result. The schedule moves work that only one arm needs into that arm."""
        arms = self.block_of(lambda: [then()]), self.block_of(lambda: [otherwise()])
        first, second = (result for arm in arms for result in arm.results or ())
        # If an arm works out the length of its result, then that length is a result too.
        lengths = [self.variable()] * any(size.depth > self.depth for size in (*first.shape[:1], *second.shape[:1]))
        arms[0].results, arms[1].results = ((*each.shape[: len(lengths)], each) for each in (first, second))
        self.branch(condition, arms, (*lengths, result := self.variable((*lengths, *first.shape[len(lengths) :]))))
        return result

    @contextmanager
    def sketching(self) -> Iterator[None]:
        outer, self.is_sketching = (self.is_sketching, self.has_guessed), True
        try:
            yield
        finally:
            self.is_sketching, self.has_guessed = outer

    def check(
        self, condition: Node, details: Sequence[Node], kind: type[HilbertError | HilbertWarning], message: Message
    ) -> None:
        """Builds a check, unless it is known to hold. Details are scalars, or have the condition's shape."""
        is_known = condition.equals(1) or self.recall(("holds", condition))
        if not is_known and not (self.options.optimize and self.bounds.proves(condition)):
            self.remember(("holds", condition), True)
            self.append(Node("check", (condition, *details), attr=Diagnostic(kind, message), outputs=()))

    def as_size(self, size: Node) -> Node:
        name = self.name(size, "a size")
        if size.rank:
            raise ShapeError(f"a size is a scalar, but {self.describe(size)}", self.site)
        if size not in self.size_texts and not (size.op == "constant" and size.number >= 0 and size.number % 1 == 0):
            message = f"{name} must be a whole number, 0 or more, but is ", 0
            self.check(self.arithmetic("isSize", size), [size], DomainError, message)
        return size

    def is_known_size(self, size: Node) -> bool:
        """Says whether a size, perhaps from a block that has ended, is known to be a valid size here."""
        return size.depth <= self.depth and self.bounds.is_size(size)

    def sound_size(self, size: Node) -> Node:
        """Gives the size, or 0 if it is not a valid size."""
        return self.apply("select", self.apply("isSize", size), size, 0)

    def unlabelled(self, shape: Shape) -> Shape:
        """Gives the same sizes without their names, for a reordered result. |n| equals n, but is a different node."""
        return tuple(self.arithmetic("abs", size) if size.heading is not None else size for size in shape)

    def settled(self, size: Node) -> Node:
        """Gives the representative of all the sizes that are known here to equal this one."""
        while (equal := self.recall(("equals", size))) is not None:
            size = equal
        return size

    def same_size(self, a: Node, b: Node, operands: Sequence[Node], template: str) -> Node:
        """Checks two sizes against each other. In the message, {0} and {1} stand for the operands' shapes, and
        {0.length} for the length of a vector."""
        a, b = self.settled(a), self.settled(b)
        if a is b:
            return a
        if a.op == b.op == "constant":
            raise self._mismatch(template, operands)
        message = functools.partial(_misfit, template, [each.rank for each in operands])
        self.check(self.arithmetic("=", a, b), [size for each in operands for size in each.shape], ShapeError, message)
        return self.equate(a, b)

    def equate(self, a: Node, b: Node) -> Node:
        """Notes that two sizes are equal, and gives their representative. One that has names is preferred."""
        pair = self.settled(a), self.settled(b)
        kept, dropped = sorted(pair, key=lambda size: (size.heading is None, size.op != "constant", size.depth))
        if kept is not dropped:
            self.remember(("equals", dropped), kept)
        return kept

    def same_shape(self, a: Node, b: Node, template: str) -> Shape:
        if a.rank != b.rank:
            raise self._mismatch(template, (a, b))
        return tuple(self.same_size(m, n, (a, b), template) for m, n in zip(a.shape, b.shape, strict=True))

    def _mismatch(self, template: str, operands: Sequence[Node]) -> ShapeError:
        return ShapeError(_filled_in(template, list(map(self.shape_text, operands))), self.site)

    def _unequal(self, op: Op, a: Node, b: Node) -> str:
        first, second = self.name(a, "one side"), self.name(b, "the other")
        fix = "; say which axis goes with which, as in [m[i, j] · v[j] for i, j]; v[i] there is what lifted(m, v) gives"
        return (
            f"{op} needs equal shapes or a scalar, but {first} is {{0}} and {second} is {{1}}{fix * (a.rank != b.rank)}"
        )

    def name(self, node: Node, otherwise: str) -> str:
        return self.names.get(node, otherwise)

    def shape_text(self, node: Node) -> str:
        return shape_text([n.number if n.op == "constant" else self.size_texts.get(n, "?") for n in node.shape])

    def describe(self, node: Node, otherwise: str = "this") -> str:
        return f"{self.name(node, otherwise)} is {self.shape_text(node)}"
