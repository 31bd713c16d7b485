"""Defines the intermediate representation (IR): blocks of nodes in the order they run.

A node is a primitive, or one of the forms below. Every size in a shape is itself a scalar node.

    constant   a number; stands in no block
    variable   a block's parameter, or one output of a node that has several
    check      stops the call unless its first argument holds; the others are details for the message
    branch     runs one of its two blocks
    attempt    runs its first block, and turns to the second as soon as a check of values fails there
    loop       runs its block on its arguments
    again      in tail position: restarts the nearest loop. The blocks that end in it have no results
    recurse    anywhere else: runs the nearest loop afresh, and carries on with its results

`attr` holds whatever else a node needs: a constant's number, a check's `Diagnostic`, a loop's `Looping`, a spread's
axes, a contraction's `Subscripts`. Only the file that defines a primitive gives its attribute a meaning, and it is
read through `attr_as`, by its type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

from hilbert.errors import DomainError, HilbertError, HilbertWarning, Site, called_from, number_text
from hilbert.ir.operations import Op

A = TypeVar("A")
Shape: TypeAlias = tuple["Node", ...]
# These cost nothing to make, so the engines make them anew at each use.
VIEWS: tuple[Op, ...] = ("spread", "range")
SELF_CALLS: tuple[Op, ...] = ("again", "recurse")
# This attribute marks a branch that only works out the message of a check that has failed.
ON_FAILURE = "on failure"


@dataclass(eq=False, slots=True, repr=False)
class Node:
    op: Op
    args: tuple[Node, ...] = ()
    shape: Shape = ()
    attr: object = None
    site: Site | None = None
    # This counts the blocks that enclose the node.
    depth: int = 0
    # This says whether Python receives the value as integers.
    whole: bool = False
    blocks: tuple[Block, ...] = ()
    outputs: tuple[Node, ...] | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def values(self) -> tuple[Node, ...]:
        """Gives the values that the node defines."""
        return (self,) if self.outputs is None else self.outputs

    def attr_as(self, kind: type[A]) -> A:
        assert isinstance(self.attr, kind), f"a {self.op} node has no {kind.__name__}"
        return self.attr

    @property
    def number(self) -> float:
        """Gives a constant's number."""
        return self.attr_as(float)

    @property
    def axes(self) -> tuple[int, ...]:
        """Gives the axis of a spread along which each axis of its operand lies."""
        return self.attr_as(tuple)

    @property
    def heading(self) -> int | None:
        """Gives the key under which a call's `Headings` lists the names along this size, or None if it has none."""
        return self.attr if self.op == "variable" and isinstance(self.attr, int) else None

    def equals(self, number: float) -> bool:
        return self.op == "constant" and self.attr == number


@dataclass(eq=False, slots=True)
class Block:
    params: tuple[Node, ...] = ()
    nodes: list[Node] = field(default_factory=list)
    results: tuple[Node, ...] | None = None


class Looping(NamedTuple):
    """Holds the attribute of a loop."""

    name: str
    # This is set for a comprehension. Its turns may run in any order, as long as it carries only its counter, which
    # starts at 0, and tables in which each turn writes its own row and reads none.
    is_independent: bool = False


class Headings(NamedTuple):
    """Holds the names that came from data frames, for the entries along a size and for whole arguments."""

    along: Mapping[int | None, Sequence[str]]
    arguments: Mapping[str, str]

    def entry(self, heading: int | None, position: float) -> str:
        """Gives the name of the entry at a position, or else the position itself."""
        return f"`{names[int(position)]}`" if (names := self.along.get(heading)) else number_text(position)


class Failure(NamedTuple):
    """Holds the position at which a check first failed, and the values of its details there."""

    position: Sequence[int]
    details: Sequence[float]
    labels: Headings


Message: TypeAlias = str | tuple[str | int, ...] | Callable[[Failure], str]


class Diagnostic(NamedTuple):
    """Holds the attribute of a check. It is plain data, so that it can be stored with the program.

    The message is a text; or texts, and between them the positions of the details to print; or a function at the top
    level of a module, with its first arguments bound by `partial`.
    """

    kind: type[HilbertError | HilbertWarning]
    message: Message

    @property
    def is_caught(self) -> bool:
        """Says whether an `attempt` gets past this failure. A warning always stands in one of its own."""
        return self.kind in (DomainError, HilbertWarning)

    def worded(self, failure: Failure) -> str:
        if isinstance(self.message, str | tuple):
            return "".join(
                each if isinstance(each, str) else number_text(failure.details[each]) for each in self.message
            )
        return self.message(failure)


class CheckFailed(Exception):
    """Carries a failed check out of an engine. The caller, who knows the labels, words the message."""

    def __init__(self, check: Node, position: Sequence[int], details: Sequence[float]) -> None:
        self.check, self.position, self.details = check, position, details
        # These are the calls of other programs that led here, and the caller's heading for each of the callee's sizes.
        self.callers: list[Site | None] = []
        self.headings: Sequence[int | None] | None = None

    def error(self, labels: Headings) -> HilbertError:
        if self.headings is not None:
            along = {own: labels.along[its] for own, its in enumerate(self.headings) if its in labels.along}
            labels = labels._replace(along=dict(along.items()))
        diagnostic, site = self.check.attr_as(Diagnostic), called_from([self.check.site, *self.callers])
        kind = diagnostic.kind if issubclass(diagnostic.kind, HilbertError) else DomainError
        return kind(diagnostic.worded(Failure(self.position, self.details, labels)), site)


def walk(nodes: Iterable[Node], *, into_loops: bool = True) -> Iterator[Node]:
    """Gives the nodes in the order in which they are written, each followed by those of its blocks."""
    # Nested generators would pass each node up through every block around it.
    waiting = list(nodes)[::-1]
    while waiting:
        yield (node := waiting.pop())
        if node.blocks and (into_loops or node.op != "loop"):
            for block in node.blocks[::-1]:
                waiting += block.nodes[::-1]


def blocks_of(top: Block) -> list[Block]:
    """Lists a block and all those inside it, each before its own inner ones."""
    blocks = [top]
    for block in blocks:
        blocks += [inner for node in block.nodes for inner in node.blocks]
    return blocks


def defined_in(node: Node) -> set[Node]:
    """Gives a node's values, with all those of the blocks inside it."""
    found = set[Node]()
    for each in walk([node]):
        found.update(each.values, *[block.params for block in each.blocks])
    return found


def replace(top: Block, substitutes: Mapping[Node, Node]) -> None:
    """Changes every use of some values, in place."""

    def replaced(values: Sequence[Node]) -> tuple[Node, ...]:
        for value in values:
            if value.op in VIEWS:
                value.args, value.shape = replaced(value.args), replaced(value.shape)
        return tuple(map(substitutes.get, values, values))

    for block in blocks_of(top) if substitutes else ():
        for node in block.nodes:
            node.args = replaced(node.args)
        for value in (*block.params, *[value for node in block.nodes for value in node.values]):
            value.shape = value.shape and replaced(value.shape)
        block.results = block.results and replaced(block.results)


def broadcasts(node: Node) -> bool:
    """Says whether the node is a view that repeats a tensor's entries."""
    return node.op == "spread" and 0 < node.args[0].rank < node.rank


def self_calls(body: Block) -> list[Node]:
    """Lists the `again` and `recurse` nodes of a block that belong to its own loop."""
    calls = []
    for node in body.nodes:
        if node.op in SELF_CALLS:
            calls.append(node)
        elif node.blocks and node.op != "loop":
            calls += [call for block in node.blocks for call in self_calls(block)]
    return calls


def is_repair(node: Node) -> bool:
    """Says whether this is `if isMissing(total) then …`, where a contraction gives the total. It is seldom taken."""
    return node.op == "branch" and node.args[0].op == "isMissing" and node.args[0].args[0].op == "contract"


def is_recursive(loop: Node) -> bool:
    """Says whether a loop needs a stack, because it has a self-call that is not in tail position."""
    return any(call.op == "recurse" for call in self_calls(loop.blocks[0]))


def reads(values: Iterable[Node]) -> list[Node]:
    """Lists the stored values behind these. It includes sizes, leaves out constants, and sees through views."""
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


class Needs(dict[Node, dict[Node, None]]):
    """Maps each node to what it reads from outside itself, as an ordered set.

    Each answer is worked out when it is first asked for, and kept. So it is good only until the IR changes.
    """

    def __missing__(self, node: Node) -> dict[Node, None]:
        found = self[node] = dict.fromkeys(reads(node.args + node.shape))
        for block in node.blocks:
            found |= self.of(block.nodes, block.results or (), block.params)
        if node.outputs:
            found |= dict.fromkeys(size for size in reads(node.outputs) if size not in node.outputs)
        return found

    def of(self, nodes: Sequence[Node], results: Iterable[Node] = (), params: Iterable[Node] = ()) -> dict[Node, None]:
        """Gives what several nodes and some results read, other than the nodes' own values and the parameters."""
        found, defined = dict.fromkeys(reads(results)), list(params)
        for node in nodes:
            found |= self[node]
            defined += node.values
        for value in defined:
            found.pop(value, None)
        return found

    def last_uses(self, block: Block) -> dict[Node, Node | None]:
        """Gives the last node of the block that needs each value. None stands for the block's results."""
        last: dict[Node, Node | None] = {value: node for node in block.nodes for value in self[node]}
        return last | dict.fromkeys(reads(block.results or ()))


def needs(nodes: Sequence[Node], results: Iterable[Node] = (), params: Iterable[Node] = ()) -> dict[Node, None]:
    """Gives what some nodes read from outside, for IR that is still being built."""
    return Needs().of(nodes, results, params)
