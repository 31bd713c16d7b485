"""Infers what each value of a lowered program may hold: numbers, a mask, labels, or positions.

That refuses a program which takes the code of a label for a number, or a mask for positions. It also tells the caller
which results are labels, and along which of the arguments' axes the order of the entries matters.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.analysis.flow import Flow, entries, reached
from hilbert.analysis.loops import steps
from hilbert.errors import CompileError, DomainError, ShapeError, chain
from hilbert.ir.nodes import SELF_CALLS, Block, Diagnostic, Looping, Node, blocks_of, walk
from hilbert.ir.primitives import ENTRYWISE, gives_truth
from hilbert.ir.primitives.calls import Call
from hilbert.ir.primitives.contraction.subscripts import Subscripts

# A kind is the set of the things that a value's entries may be.
Kind: TypeAlias = frozenset[str]

# BLANK is NaN or ±∞, which can stand for "no label".
NUMBER, ZERO, ONE, BLANK, MASK = (frozenset({word}) for word in ("number", "zero", "one", "blank", "mask"))
# A LEVEL is a numeric label, which stands for itself. Any other label has a CODE, which `minimum` negates on its way.
LEVEL, CODE, NEGATED_CODE = (frozenset({word}) for word in ("level", "code", "negated code"))
# A POSITION runs over an axis in any order. A STEP is an offset from one, or the counter of a recurrence.
POSITION, STEP = frozenset({"position"}), frozenset({"step"})

_CODES, _PLACES = CODE | NEGATED_CODE, POSITION | STEP
_NOTHING: Kind = frozenset()
# Each of these gives entries of the operands in its slice, unchanged.
COPIES = {
    **dict.fromkeys(("spread", "reshape", "copy", "read", "window", "pick", "sort"), slice(1)),
    **dict.fromkeys(("stack", "concatenate", "max", "min"), slice(None)),
    "select": slice(1, None),
}
_KEEPS_CODES = ("check", "loop", *SELF_CALLS, "negate", "isMissing", "argsort", "ranks", "search", "progress", "trace")
_COMPARISONS = ("<", "≤", "=", "≠")
_OFFSETS = ("+", "−", "·", "/", "floor", "fmod")
_NEGATED = {"code": "negated code", "negated code": "code", "blank": "blank"}
_NEUTRAL = {"+": ZERO, "·": ONE}
MASK_AS_INDEX = (
    "an index gives positions, but this is a mask of zeros and ones; "
    "for the entries where it holds, write x[which(mask)]"
)


class Marked(NamedTuple):
    """Outlines an argument that holds a mask or labels. It is also the attribute of the argument's variable."""

    axes: tuple[int, ...]
    # The one word of MASK, LEVEL or CODE.
    kind: str
    name: str


class Kinds(NamedTuple):
    results: Sequence[Kind] = ()
    # The headings of the sizes along which the program takes entries as consecutive steps.
    ordered: frozenset[int | None] = frozenset()
    # The headings of the sizes that the program requires to equal another size with names.
    paired: frozenset[int | None] = frozenset()
    # The headings of the sizes along which the order of the entries may matter, though not their spacing.
    placed: frozenset[int | None] = frozenset()
    # Each pair holds the places, among the parameters, of a vector that is an index and of the size that it indexes.
    indexes: tuple[tuple[int, int], ...] = ()


def infer_kinds(top: Block) -> Kinds:
    """Raises an error for a misused label or mask, or adds a check where that depends on the sizes."""
    inference = _Inference(top)
    for block in blocks_of(top):
        for node in block.nodes:
            inference.refuse_misuse(node)
        block.nodes[:] = [each for node in block.nodes for each in (*inference.mask_guard(node), node)]
    has_names = any(size.heading is not None for size in top.params)
    ordered, placed = inference.ordered_sizes() if has_names else (frozenset(), frozenset())
    pairs = ([size.heading for size in _equated(node)] for node in walk(top.nodes))
    paired = {heading for pair in pairs if None not in pair for heading in pair}
    results = list(map(inference.kind, top.results or ()))
    return Kinds(results, ordered, frozenset(paired), placed, tuple(inference.indexes))


class _Inference:
    def __init__(self, top: Block) -> None:
        self._top, self._flow = top, Flow(top.nodes)
        self._kinds = {
            each: frozenset({each.attr.kind}) if isinstance(each.attr, Marked) else NUMBER for each in top.params
        }
        self._counters: dict[Node, Kind] = {}
        self.indexes: list[tuple[int, int]] = []
        for loop in (node for node in walk(top.nodes) if node.op == "loop"):
            if loop.attr_as(Looping).is_independent:
                self._counters[loop.blocks[0].params[0]] = NUMBER | POSITION
            elif loop.attr_as(Looping).name.isidentifier():
                # Only a table or a definition has a name. The other loops serve a comprehension or a derivative.
                moving = (param for param, step in steps(*loop.blocks).items() if step.whole)
                self._counters |= dict.fromkeys(moving, NUMBER | STEP)
        while self._visit(top, set()):
            pass

    def kind(self, value: Node) -> Kind:
        if value.op == "constant":
            return {0.0: ZERO, 1.0: ONE}.get(value.number, NUMBER if math.isfinite(value.number) else BLANK)
        return self._counters.get(value) or self._kinds.get(value, _NOTHING)

    def _visit(self, block: Block, changed: set[Node]) -> bool:
        """Works out the block's kinds once more, and says whether any variable has gained something.

        `changed` gathers the values whose kinds differ from the last round's. Only their users need to be looked at.
        """
        grew = self._receive(block.params, changed)
        for node in block.nodes:
            if node.op == "call":
                self._set((*node.values, *(param for body in node.blocks for param in body.params)), NUMBER, changed)
            for inner in node.blocks:
                grew |= self._visit(inner, changed)
            if node.blocks or node.op in ("call", *SELF_CALLS):
                grew |= self._receive(node.values, changed)
            elif node.values and (node.values[0] not in self._kinds or not changed.isdisjoint(node.args)):
                self._set(node.values, self._given_by(node), changed)
        return grew

    def _receive(self, variables: Sequence[Node], changed: set[Node]) -> bool:
        sent = [_NOTHING.union(*map(self.kind, self._flow.senders[each])) for each in variables]
        for each, kind in zip(variables, sent, strict=True):
            self._set([each], kind | self._kinds.get(each, _NOTHING), changed)
        return not changed.isdisjoint(variables)

    def _set(self, values: Sequence[Node], kind: Kind, changed: set[Node]) -> None:
        for value in values:
            if kind != self._kinds.get(value, _NOTHING):
                changed.add(value)
            self._kinds[value] = kind

    def _copied(self, node: Node) -> Sequence[Node]:
        """Gives the operands whose entries the node passes on, as `x + 0`, `x · 1` and a maximum do."""
        op, args = node.op, node.args
        if op in COPIES:
            return args[COPIES[op]]
        if op == "put" and node.attr is None:
            return args[0], args[-1]
        if op == "contract":
            subscripts = node.attr_as(Subscripts)
            if subscripts.reduced and subscripts.semiring.plus not in ("max", "argmax"):
                return ()
            op = subscripts.semiring.times
        if op in _NEUTRAL and len(others := [arg for arg in args if self.kind(arg) != _NEUTRAL[op]]) <= 1:
            return others or args[:1]
        return ()

    def _given_by(self, node: Node) -> Kind:
        op, kinds = node.op, list(map(self.kind, node.args))
        if op == "range" or _finds_positions(node):
            return NUMBER | POSITION
        if gives_truth(op):
            return MASK
        if op == "table":
            return BLANK if not any(map(math.isfinite, memoryview(node.attr_as(bytes)).cast("d"))) else NUMBER
        if copied := self._copied(node):
            kind = _NOTHING.union(*map(self.kind, copied))
            # A mask plus 0, or times 1, is a number like the result of any other arithmetic.
            return kind - MASK | NUMBER if op in _NEUTRAL and kind >= MASK else kind
        if op == "negate" and kinds[0] & (_CODES | BLANK):
            return frozenset(_NEGATED.get(word, "number") for word in kinds[0])
        if (op, kinds) in (("·", [MASK, MASK]), ("−", [ONE, MASK])):
            return MASK
        if op == "indices":
            return kinds[0] - MASK | NUMBER
        return NUMBER | STEP if op in _OFFSETS and any(kind & _PLACES for kind in kinds) else NUMBER

    def refuse_misuse(self, node: Node) -> None:
        if node.op == "call":
            crossing = (*node.args, *(result for body in node.blocks for result in body.results or ()))
            if any(self.kind(each) & (_CODES | MASK if each.rank else _CODES) for each in crossing):
                raise CompileError("labels and masks are not followed into another program", node.site)
        op, coded = node.op, [arg for arg in node.args if self.kind(arg) & _CODES]
        if not coded or op in _KEEPS_CODES:
            return
        if op in _COMPARISONS:
            for one, other in (map(self.kind, node.args), map(self.kind, node.args[::-1])):
                # Labels that are mixed with a number, as in `if … then label else −1`, may be tested for it.
                if one & _CODES and not one & (NUMBER | ONE) and other - BLANK and not other & (one & _CODES | LEVEL):
                    raise self._misuse(coded[0], f"this compares them with {self._unlike_labels(node)}", node)
            return
        copied = self._copied(node)
        # `ones(x)` selects by x, and takes nothing but its shape.
        if misused := [arg for arg in coded if arg not in copied and not (op == "select" and copied[0] is copied[1])]:
            is_test = op in ("branch", "select", "nonzero", "∧", "∨", "¬")
            use = "takes them as positions or sizes" if op in ("isIndex", "isSize") else "calculates with them"
            fix = "to number them from 0, write codesIn(distinctValues(labels), labels), from Prelude.Times"
            raise self._misuse(misused[0], f"this {'takes them as true or false' if is_test else use}; {fix}", node)

    def _unlike_labels(self, comparison: Node) -> str:
        sources = reached(comparison.args, lambda each: self._flow.senders[each] or self._copied(each))
        if any(each.rank and self.kind(each) == NUMBER for each in sources.intersection(self._top.params)):
            fix = "if that is a fit that was made without them, leave them out, and else declare it as labels too"
            return f"a number from an argument that has no labels; {fix}"
        return "a number; go over them with distinctValues, or pass the one you mean to a parameter declared as labels"

    def _misuse(self, value: Node, problem: str, node: Node) -> DomainError:
        def coded_sources(each: Node) -> list[Node]:
            return [source for source in self._flow.senders[each] or each.args if self.kind(source) & _CODES]

        name = min(each.attr.name for each in reached([value], coded_sources) if isinstance(each.attr, Marked))
        return DomainError(
            f"{name} holds labels, which can only be compared, sorted and copied, but {problem}", node.site
        )

    def mask_guard(self, check: Node) -> Iterator[Node]:
        """Goes by the check of an index, which keeps the rank that the index was written with.

        A mask may choose between the two rows of a table, as long as it could not be meant to filter them.
        """
        test = check.args[0] if check.op == "check" else check
        while test is not check and test.op == "∨":
            test = test.args[0]
        if test is check or test.op != "isIndex" or not test.rank:
            return
        (index, size), kind = test.args, self.kind(test.args[0])
        if index.rank == 1 and {index, size} <= set(params := self._top.params):
            self.indexes.append((params.index(index), params.index(size)))
        if not MASK <= kind <= MASK | ZERO | ONE:
            return
        if size.op != "constant" and size in index.shape:
            raise ShapeError(MASK_AS_INDEX, check.site)
        made = functools.partial(Node, site=check.site, depth=check.depth)
        tests = [made("≤", (size, Node("constant", attr=2.0)))]
        if size.op != "constant" and index.rank == 1:
            tests.append(made("≠", (size, index.shape[0])))
        for holds in tests:
            yield holds
            yield made("check", (holds,), attr=Diagnostic(ShapeError, MASK_AS_INDEX), outputs=())

    def ordered_sizes(self) -> tuple[frozenset[int | None], frozenset[int | None]]:
        """Gives the headings that are `ordered`, and those that are `placed`."""
        nodes, params = list(walk(self._top.nodes)), self._top.params
        unsorted = Flow(self._top.nodes, self._kept_in_order).after(each for each in params if each.rank)
        # Each size flows into those that it equals, starts, or is cut into.
        sizes = Flow()
        for node in nodes:
            if _is_one_sequence(node):
                sizes.add([(node.args[0].shape[0], node.shape[0])])
            elif (pair := _equated(node)) and all(size in params for size in pair):
                sizes.add([(pair[0], pair[1]), (pair[1], pair[0])])
            elif node.op == "loop":
                sizes.add(entries(node))
        stepped = [size for node in nodes for x, size in self._stepped(node) if x is None or x in unsorted]
        # A formula in the positions alone, such as 0.9^(n − i), is a trend where it meets the entries.
        formulas = Flow(self._top.nodes, lambda node: node.args if node.op == "spread" or _calculates(node) else ())
        trends = formulas.after(node for node in nodes if node.op == "range") - unsorted
        for node in nodes:
            if (node.op == "contract" or _calculates(node)) and not trends.isdisjoint(node.args):
                operands = (arg.args[0] if arg.op == "spread" else arg for arg in node.args if arg in unsorted)
                stepped += [each.shape[0] for each in operands if each.rank]
        ordered = frozenset(size.heading for size in sizes.before(stepped))
        # A position counts if it is given out, and not just read at. What a filter keeps is still in order.
        given = Flow(self._top.nodes, lambda node: node.args[: 1 if node.op == "read" else None])
        results = given.before(self._top.results or ())
        for node in (node for node in nodes if node.args and node.args[0] in unsorted):
            # The library looks at a first row only where any row would do.
            if any(site.span.source.is_library for site in chain(node.site)):
                continue
            shape = node.args[0].shape
            if node.op == "read" and node.args[1].rank and self.kind(node.args[1]) >= POSITION:
                sizes.add([(shape[0], node.shape[0])])
            if _finds_positions(node) and node.values[-1] in results:
                stepped += [size for size in shape if size not in node.shape]
            elif node.op == "read" or (node.op == "window" and not _is_one_sequence(node)):
                stepped += [size for index, size in zip(node.args[1:], shape, strict=False) if index.op == "constant"]
        return ordered, frozenset(size.heading for size in sizes.before(stepped))

    def _kept_in_order(self, node: Node) -> Sequence[Node]:
        """Gives the operands, unless the node sorts their entries or reads them at positions that come from data."""
        is_gather = node.op == "read" and any(each.rank and not self.kind(each) & _PLACES for each in node.args[1:])
        return () if is_gather or node.op in ("sort", "argsort") else node.args

    def _stepped(self, node: Node) -> Iterator[tuple[Node | None, Node]]:
        """Yields each operand whose entries the node takes by their places, with the size of that axis.

        It may do so in a recurrence, at a lag, in a running sum, or by weighing or comparing the positions themselves.
        """
        op, args = node.op, node.args
        if op in ("read", "pick"):
            for index, size in zip(args[1:], args[0].shape, strict=False):
                # The last entry is read at `size − 1`, and a vectorised slice is a pick at `start + positions`.
                is_offset = (index.op == "−" and index.args[0] is size) or (op, index.op) == ("pick", "+")
                if is_offset or self.kind(index) >= STEP:
                    yield args[0], size
        elif op == "call":
            # The callee's headings are the positions of its sizes.
            yield from ((None, args[k]) for k in node.attr_as(Call).callee.kinds.ordered if k is not None)
        elif op == "window" and not _is_one_sequence(node):
            if not args[1].equals(0) or self.kind(node.shape[0]) & _PLACES:
                yield args[0], args[0].shape[0]
        elif op == "running" or (op == "concatenate" and args[0].shape[0].op == "constant"):
            yield args[-1], args[-1].shape[0]
        elif op in ("·", "/", "^", "fmod", "<", "≤", "contract"):
            operands = (arg.args[0] if arg.op == "spread" else arg for arg in args)
            yield from ((None, each.shape[0]) for each in operands if each.op == "range")


def _calculates(node: Node) -> bool:
    return node.op in ENTRYWISE and node.op != "select" and not ENTRYWISE[node.op].gives_truth


def _finds_positions(node: Node) -> bool:
    return node.op == "nonzero" or (node.op == "contract" and node.attr_as(Subscripts).semiring.plus == "argmax")


def _equated(node: Node) -> Sequence[Node]:
    """Gives the two values that a check requires to be equal, if it is such a check."""
    return node.args[0].args if node.op == "check" and node.args[0].op == "=" else ()


def _is_one_sequence(node: Node) -> bool:
    """Says whether it takes one of the sequences that lie end to end along its operand."""
    return node.op == "window" and node.shape[0].op == "read"
