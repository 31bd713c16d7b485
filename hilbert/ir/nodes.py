"""The intermediate representation: blocks of nodes in the order they run.

A node is a primitive, or one of the forms below. Every size in a shape is itself a scalar node.

    constant   a number; stands in no block
    variable   a block's parameter, or one output of a node that has several
    check      stops the call unless its first argument holds; the others are details for the message
    branch     runs one of its two blocks
    loop       runs its block on its arguments
    again      in tail position: restarts the nearest loop. The blocks that end in it have no results
    recurse    anywhere else: runs the nearest loop afresh, and carries on with its results

`attr` holds whatever else a node needs: a constant's number, a check's `Complaint`, a loop's `Looping`, a spread's
axes, a contraction's `Subscripts`. Only the file that defines a primitive gives its attribute a meaning, and it is
read through `attr_as`, by its type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

from hilbert.errors import HilbertError, Site, number_text
from hilbert.ir.operations import Op

A = TypeVar("A")
Shape: TypeAlias = tuple["Node", ...]
# These cost nothing to make, so the engines make them anew at each use.
VIEWS: tuple[Op, ...] = ("spread", "range")
SELF_CALLS: tuple[Op, ...] = ("again", "recurse")
# The attribute of a branch that only works out the message of a check that has failed.
ON_FAILURE = "on failure"


@dataclass(eq=False, slots=True, repr=False)
class Node:
    op: Op
    args: tuple[Node, ...] = ()
    shape: Shape = ()
    attr: object = None
    site: Site | None = None
    # How many blocks enclose it.
    depth: int = 0
    # Whether Python receives it as integers.
    whole: bool = False
    blocks: tuple[Block, ...] = ()
    outputs: tuple[Node, ...] | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def values(self) -> tuple[Node, ...]:
        """What it defines."""
        return (self,) if self.outputs is None else self.outputs

    def attr_as(self, kind: type[A]) -> A:
        assert isinstance(self.attr, kind), f"a {self.op} node has no {kind.__name__}"
        return self.attr

    @property
    def number(self) -> float:
        """Of a constant."""
        return self.attr_as(float)

    @property
    def axes(self) -> tuple[int, ...]:
        """Of a spread: where each axis of its operand lies."""
        return self.attr_as(tuple)

    @property
    def heading(self) -> int | None:
        """For a size whose entries have names, the key under which a call's `Headings` lists them."""
        return self.attr if self.op == "variable" and isinstance(self.attr, int) else None

    def equals(self, number: float) -> bool:
        return self.op == "constant" and self.attr == number


@dataclass(eq=False, slots=True)
class Block:
    params: tuple[Node, ...] = ()
    nodes: list[Node] = field(default_factory=list)
    results: tuple[Node, ...] | None = None


class Looping(NamedTuple):
    """The attribute of a loop."""

    name: str
    # Set for a comprehension, whose turns may run in any order while its arguments are only the position, which
    # counts from 0, and the tables, in each of which a turn writes the row at its position and reads none.
    is_independent: bool = False


class Headings(NamedTuple):
    """What a data frame called things: the entries along a size, and whole arguments."""

    along: Mapping[int | None, Sequence[str]]
    arguments: Mapping[str, str]

    def entry(self, heading: int | None, position: float) -> str:
        """The name of the entry at a position, or else the position itself."""
        return f"`{names[int(position)]}`" if (names := self.along.get(heading)) else number_text(position)


class Failure(NamedTuple):
    """Where a check first failed, and its details there."""

    position: Sequence[int]
    details: Sequence[float]
    labels: Headings


Message: TypeAlias = str | Callable[[Failure], str]


class Complaint(NamedTuple):
    """The attribute of a check. It is data, so that it is stored with the program.

    The message is a text, or else a function at the top level of a module with its first arguments bound by `partial`.
    """

    kind: type[HilbertError]
    message: Message

    def worded(self, failure: Failure) -> str:
        return self.message if isinstance(self.message, str) else self.message(failure)


class CheckFailed(Exception):
    """How an engine reports a failed check. The caller, who knows the labels, words it."""

    def __init__(self, check: Node, position: Sequence[int], details: Sequence[float]) -> None:
        self.check, self.position, self.details = check, position, details

    def error(self, labels: Headings) -> HilbertError:
        complaint = self.check.attr_as(Complaint)
        return complaint.kind(complaint.worded(Failure(self.position, self.details, labels)), self.check.site)


def walk(nodes: Iterable[Node], *, into_loops: bool = True) -> Iterator[Node]:
    for node in nodes:
        yield node
        if node.blocks and (into_loops or node.op != "loop"):
            for block in node.blocks:
                yield from walk(block.nodes, into_loops=into_loops)


def defined_in(node: Node) -> set[Node]:
    """Its values, and all those of the blocks inside it."""
    nodes = list(walk([node]))
    params = {param for each in nodes for block in each.blocks for param in block.params}
    return params.union(*(each.values for each in nodes))


def replace(top: Block, substitutes: Mapping[Node, Node]) -> None:
    """Changes every use of some values, in place."""

    def replaced(values: Sequence[Node]) -> tuple[Node, ...]:
        for view in (value for value in values if value.op in VIEWS):
            view.args, view.shape = replaced(view.args), replaced(view.shape)
        return tuple([substitutes.get(value, value) for value in values])

    for node in walk(top.nodes):
        node.args = replaced(node.args)
        for value in (*node.values, *(param for block in node.blocks for param in block.params)):
            value.shape = replaced(value.shape)
        for block in node.blocks:
            block.results = block.results and replaced(block.results)
    top.results = top.results and replaced(top.results)


def broadcasts(node: Node) -> bool:
    """Whether it is a view that repeats a tensor's entries."""
    return node.op == "spread" and 0 < node.args[0].rank < node.rank


def self_calls(body: Block) -> list[Node]:
    return [node for node in walk(body.nodes, into_loops=False) if node.op in SELF_CALLS]


def is_recursive(loop: Node) -> bool:
    """Whether it needs a stack."""
    return any(call.op == "recurse" for call in self_calls(loop.blocks[0]))


def reads(values: Iterable[Node]) -> list[Node]:
    """The stored values that an engine needs to use these: sizes included, constants left out, views seen through."""
    found: list[Node] = []
    for value in values:
        for size in value.shape:
            if size.op != "constant":
                found.append(size)
        if value.op in VIEWS:
            found += reads(value.args)
        elif value.op != "constant":
            found.append(value)
    return found


def needs(nodes: Sequence[Node], results: Iterable[Node] = (), params: Iterable[Node] = ()) -> dict[Node, None]:
    """What these nodes read from outside, as an ordered set."""
    if len(nodes) == 1 and nodes[0].outputs is None and not (results or params):
        return dict.fromkeys(reads(nodes[0].args + nodes[0].shape))
    used, defined, waiting = list(results), list(params), list(nodes)
    for node in waiting:
        used += node.args
        for value in (node,) if node.outputs is None else node.outputs:
            used += value.shape
            defined.append(value)
        for block in node.blocks:
            used += block.results or ()
            defined += block.params
            waiting += block.nodes
    found = dict.fromkeys(reads(dict.fromkeys(used)))
    for value in defined:
        found.pop(value, None)
    return found
