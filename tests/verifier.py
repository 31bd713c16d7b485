"""Checks that IR is well formed, and that no write in place can be seen through another value."""

import operator

from hilbert.ir.nodes import SELF_CALLS, VIEWS, reads
from hilbert.ir.primitives import ENTRYWISE, PRIMITIVES
from hilbert.passes.pipeline import PASSES

_NAMES = [each.name for each in PASSES]
_WRITES = ("put", "append")
_FIELDS = operator.attrgetter("op", "args", "shape", "attr", "blocks", "outputs")
_latest = None


def verify(name, program):
    """Checks a program after the pass of this name."""
    global _latest
    try:
        # Most passes leave most programs as they were.
        if _latest is None or not _latest.still_describes(program.block):
            _latest = _WellFormed(program.block)
        if name in _NAMES[_NAMES.index("insert copies") :]:
            _Ownership(program).visit(program.block, set(), set(), (), ())
    except AssertionError as error:
        raise AssertionError(f"after `{name}`: {error}") from error


class _WellFormed:
    """Checks the scopes and ranks in a block, and remembers all that it has looked at."""

    def __init__(self, top):
        self._blocks, self._nodes = [], []
        self._visit(top, (), None)
        self._seen = self._contents()

    def still_describes(self, top):
        return top is self._blocks[0] and self._contents() == self._seen

    def _contents(self):
        return [(each.params, *each.nodes, each.results) for each in self._blocks], list(map(_FIELDS, self._nodes))

    def _visit(self, block, outside, loop):
        self._blocks.append(block)
        self._nodes += (*block.params, *block.nodes)
        known = {*outside, *block.params}
        for param in block.params:
            self._assert_known(param.shape, known)
        for node in block.nodes:
            self._assert_known(node.args, known)
            self._nodes += node.outputs or ()
            values = node.values
            for inner in node.blocks:
                self._visit(inner, known, node if node.op == "loop" else loop)
                assert inner.results is None or node.op == "call" or _ranks(inner.results) == _ranks(values)
            assert known.isdisjoint(values), f"{node.op} is defined twice"
            known.update(values)
            for value in values:
                if value.shape:
                    self._assert_known(value.shape, known)
                    assert not any(_ranks(value.shape)), "a size is not a scalar"
            _verify_operands(node, loop)
        self._assert_known(block.results or (), known)
        assert (block.results is None) == _ends_in_again(block)

    def _assert_known(self, values, known):
        for value in values:
            if value.op in VIEWS:
                self._nodes.append(value)
                self._assert_known((*value.args, *value.shape), known)
            else:
                assert value.op == "constant" or value in known, f"{value.op} is used where it is not defined"


def _ranks(values):
    return [len(value.shape) for value in values]


def _ends_in_again(block):
    return any(
        node.op == "again" or (node.op == "branch" and all(map(_ends_in_again, node.blocks))) for node in block.nodes
    )


def _verify_operands(node, loop):
    if node.op in ENTRYWISE:
        assert {0, *_ranks(node.args)} == {0, node.rank}
    elif node.op == "contract":
        assert _ranks(node.args) == list(map(len, node.attr.inputs))
        assert node.rank == len(node.attr.output)
    elif node.op in ("branch", "attempt"):
        assert _ranks(node.args) == [0] * (node.op == "branch")
    elif node.op == "check":
        assert set(_ranks(node.args)) <= {0, node.args[0].rank}
    elif node.op in ("loop", *SELF_CALLS):
        assert _ranks(node.args) == _ranks((node if node.op == "loop" else loop).blocks[0].params)
    else:
        assert node.op in PRIMITIVES


class _Ownership:
    """Follows each path through a scheduled program, and keeps the set of tensors that have been given up on it."""

    def __init__(self, program):
        self._writable, self._once = program.writable, program.once
        # The other tensors whose memory a tensor may share.
        self._lenders, self._taken_over = {}, {}

    def _memory(self, values):
        return {each for value in reads(values) if value.rank for each in (value, *self._lenders.get(value, ()))}

    def _read(self, values, spent):
        assert spent.isdisjoint(self._memory(values)), "a tensor is read after its memory was handed on"

    def _hand_on(self, values, receivers, owned, spent, user=None):
        """A writable receiver takes over a tensor's memory, and any other only borrows it."""
        borrowed = list(values[len(receivers) :])
        for value, receiver in zip(values, receivers, strict=False):
            if receiver in self._writable:
                self._read([value], spent)
                assert value in owned and not self._lenders.get(value), f"{value.op} is written to, but not owned"
                assert value not in self._once or user in self._once, "a remembered tensor is written to"
                # A slice takes over its table's memory, but spoils the other views of it only once it is handed on.
                given_up = {value, *self._taken_over.get(value, ())}
                if _is_view(receiver):
                    self._taken_over[receiver] = given_up
                else:
                    spent |= given_up
            else:
                borrowed.append(value)
                self._lenders[receiver] = self._lenders.get(receiver, set()) | self._memory([value])
        self._read(borrowed, spent)

    def visit(self, block, owned, spent, receivers, params):
        """Gives what has been given up when the block ends. `params` receive the arguments of its self-calls."""
        for node in block.nodes:
            if node.op in ("branch", "attempt"):
                arms = [(arm, self.visit(arm, set(owned), set(spent), node.values, params)) for arm in node.blocks]
                spent = spent.union(*(its for arm, its in arms if arm.results is not None))
            elif node.op == "loop":
                (body,) = node.blocks
                self._hand_on(node.args, body.params, owned, spent, node)
                self.visit(body, set(body.params), set(spent), node.values, body.params)
            elif node.op in SELF_CALLS:
                self._hand_on(node.args, params, owned, spent, node)
            elif node.op in _WRITES or _is_view(node):
                assert node.op not in _WRITES or node in self._writable, f"a {node.op} is not writable"
                self._hand_on(node.args, [node], owned, spent, node)
            else:
                self._read(node.args, spent)
            owned.update(node.values)
        self._hand_on(block.results or (), receivers, owned, spent)
        return spent


def _is_view(node):
    may_alias = getattr(PRIMITIVES.get(node.op), "aliases", False)
    return may_alias and node.rank > 0 and not any(arg.rank for arg in node.args[1:])
