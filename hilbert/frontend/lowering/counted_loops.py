"""Builds loops that count from 0, which comprehensions and tables become where they cannot be vectorised."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hilbert.errors import DomainError
from hilbert.ir.builder import Builder
from hilbert.ir.copying import Copier
from hilbert.ir.nodes import Block, Diagnostic, Failure, Looping, Node, Shape, needs
from hilbert.passes.grouping import append_loop

# The builder remembers this inside the body of a comprehension or a table.
IN_AN_ENTRY = "in an entry"


class EntryName(NamedTuple):
    """Names the entry that an error came from, as `lead` and then the entry's number or its name along `size`."""

    lead: str
    number: Node
    size: Node | None


@dataclass(frozen=True)
class _AtEntry:
    """Adds the failing entry to a check's message. The last details give one number for each (lead, heading) place."""

    inner: Diagnostic
    places: tuple[tuple[str, int | None], ...]

    def __call__(self, failure: Failure) -> str:
        own = len(failure.details) - len(self.places)
        numbered = zip(self.places, failure.details[own:], strict=True)
        shown = [f"{lead} {failure.labels.entry(heading, number)}" for (lead, heading), number in numbered]
        message = self.inner.worded(failure._replace(details=failure.details[:own]))
        return f"{message} (where {' and '.join(shown[::-1])})"


def at_entries(diagnostic: Diagnostic, places: Sequence[tuple[str, int | None]]) -> Diagnostic:
    """Gives the same diagnostic for a check that has gained one detail for each of these places."""
    named = diagnostic.message if isinstance(diagnostic.message, _AtEntry) else _AtEntry(diagnostic, ())
    return diagnostic._replace(message=_AtEntry(named.inner, (*named.places, *places)))


class CountedLoop:
    def __init__(self, builder: Builder, name: str, count: Node) -> None:
        self.builder, self.name, self.count = builder, name, count
        # It counts as made inside the turn, so that no arithmetic on it moves ahead of the test.
        self.position = Node("variable", site=builder.site, depth=builder.depth + 2)
        self.body = Block()
        self._head, self._depth, self._site = Block(), builder.depth, builder.site

    @contextmanager
    def turn(self) -> Iterator[Node]:
        """Builds inside the loop's body, and yields the counter. It may be entered more than once."""
        with self.builder.inside(self._head), self.builder.inside(self.body):
            self.builder.bounds.assume_index(self.position, self.count)
            self.builder.remember(IN_AN_ENTRY, True)
            yield self.position
        self.builder.site = self._site

    def carried(self, shape: Shape) -> Node:
        self._head.params += (Node("variable", shape=shape, site=self._site, depth=self._depth + 1),)
        return self._head.params[-1]

    def name_entries(self, places: Sequence[EntryName]) -> None:
        """Makes the checks that can differ between turns say which entry failed. The others can still be hoisted."""
        varying = {self.position, *self._head.params, *self._head.nodes}
        _name_entries(self.body, varying, tuple(places[::-1]), False)

    def close(self, state: Mapping[Node, tuple[Node, Node]], is_independent: bool = False) -> dict[Node, Node]:
        """Ends the loop. `state` maps each carried value to its start and next value; the result, to its last value."""
        builder, starts, nexts = self.builder, *zip(*state.values(), strict=True)
        with self.turn() as position:
            builder.append(Node("again", (builder.apply("+", position, 1), *nexts), outputs=()))
        position.depth, self.body.results = self._depth + 1, None
        with builder.inside(self._head) as head:
            head.params, head.results = (position, *state), Copier(builder, {}).declared(list(state))
            goes_on = builder.apply("<", position, self.count)
            builder.branch(goes_on, (self.body, Block(results=tuple(state))), head.results)
        outputs = Copier(builder, {}).declared(list(state))
        args, looping = (builder.constant(0), *starts), Looping(self.name, is_independent)
        append_loop(builder, Node("loop", args, attr=looping, blocks=(head,), outputs=outputs))
        return dict(zip(state, outputs, strict=True))


def _name_entries(block: Block, varying: set[Node], places: tuple[EntryName, ...], is_chosen: bool) -> None:
    """Adds the entry's position to each check that varies. `is_chosen` says that only some entries reach the block."""
    for node in block.nodes:
        varies = not varying.isdisjoint(needs([node]))
        known = tuple(place for place in places if place.number in varying)
        leads = [(lead, size.heading if size else None) for lead, _, size in known]
        if node.op == "trace" and varies:
            search: Any = node.attr
            node.attr = replace(search, places=(*search.places, *leads))
            node.args += tuple(place.number for place in known)
        if node.op == "check":
            diagnostic = node.attr_as(Diagnostic)
            if known and (varies or (is_chosen and diagnostic.kind is DomainError and not node.args[0].rank)):
                node.attr = at_entries(diagnostic, leads)
                node.args += tuple(place.number for place in known)
        elif varies:
            varying.update(node.values)
            for inner_block in node.blocks:
                varying.update(inner_block.params)
                _name_entries(
                    inner_block, varying, places, is_chosen or (node.op == "branch" and node.args[0] in varying)
                )
