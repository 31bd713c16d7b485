"""Checks that IR is well formed."""

from hilbert.ir.nodes import SELF_CALLS, VIEWS
from hilbert.ir.primitives import ENTRYWISE, PRIMITIVES


def verify(block, outside=frozenset(), loop=None):
    known = {*outside, *block.params}
    for param in block.params:
        _assert_known(param.shape, known)
    for node in block.nodes:
        _assert_known(node.args, known)
        for inner in node.blocks:
            verify(inner, known, node if node.op == "loop" else loop)
            assert inner.results is None or _ranks(inner.results) == _ranks(node.values)
        assert known.isdisjoint(node.values), f"{node.op} is defined twice"
        known.update(node.values)
        for value in node.values:
            _assert_known(value.shape, known)
            assert not any(_ranks(value.shape)), "a size is not a scalar"
        _verify_operands(node, loop)
    _assert_known(block.results or (), known)
    assert (block.results is None) == _ends_in_again(block)


def _ranks(values):
    return [value.rank for value in values]


def _assert_known(values, known):
    for value in values:
        if value.op in VIEWS:
            _assert_known((*value.args, *value.shape), known)
        else:
            assert value.op == "constant" or value in known, f"{value.op} is used where it is not defined"


def _ends_in_again(block):
    return any(
        node.op == "again" or (node.op == "branch" and all(map(_ends_in_again, node.blocks))) for node in block.nodes
    )


def _verify_operands(node, loop):
    if node.op in ENTRYWISE:
        assert set(_ranks(node.args)) - {0} == {node.rank} - {0}
    elif node.op == "contract":
        assert _ranks(node.args) == list(map(len, node.attr.inputs))
        assert node.rank == len(node.attr.output)
    elif node.op == "branch":
        assert _ranks(node.args) == [0]
    elif node.op == "check":
        assert set(_ranks(node.args)) <= {0, node.args[0].rank}
    elif node.op in ("loop", *SELF_CALLS):
        assert _ranks(node.args) == _ranks((node if node.op == "loop" else loop).blocks[0].params)
    else:
        assert node.op in PRIMITIVES
