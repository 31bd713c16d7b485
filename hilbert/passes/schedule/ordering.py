"""Moves size checks to the front, and other work into the branch that needs it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from hilbert.analysis.flow import delayed
from hilbert.errors import ShapeError
from hilbert.ir.nodes import SELF_CALLS, Block, Diagnostic, Node, reads
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.ownership import WRITES


def check_shapes_first(program: Program) -> None:
    """Moves the checks of the arguments' sizes to the front, so that a mismatch is reported before any work is done."""
    top = program.block
    early = {param for param in top.params if not param.rank and any(param in each.shape for each in top.params)}
    for node in top.nodes:
        movable = _is_arithmetic(node) or (node.op == "check" and node.attr_as(Diagnostic).kind is ShapeError)
        if movable and early.issuperset(reads(node.args)):
            early.add(node)
    top.nodes.sort(key=lambda node: node not in early)


def _is_arithmetic(node: Node) -> bool:
    return node.op in ENTRYWISE and not node.rank


def sink(program: Program) -> None:
    blocks = [program.block]
    for block in blocks:
        _delay_writes(block, program)
        _move_into_arms(block, program)
        _go_on_from_arms(block)
        blocks += (inner for node in block.nodes for inner in node.blocks)


def _consumes(node: Node, writable: set[Node]) -> bool:
    """Says whether the node takes over the memory of its first operand, given that nothing reads that afterwards."""
    return node.op in WRITES or (node.op == "window" and writable.issuperset([node, node.args[0]]))


def _delay_writes(block: Block, program: Program) -> None:
    """Moves each `put` down to its first user, so that reads of the old table come before it and need no copy."""
    block.nodes = delayed(block.nodes, lambda node: _consumes(node, program.writable), program.needs.__getitem__)


def _go_on_from_arms(block: Block) -> None:
    """Moves a self-call into the branch that gives its tensors, so that each arm can store them where they stay."""
    if [node.op for node in block.nodes[-2:]] != ["branch", "again"]:
        return
    branch, call = block.nodes[-2:]
    views = reads(arg for arg in call.args if arg not in branch.values)
    is_plain = all(arm.results for arm in branch.blocks) and set(branch.values).isdisjoint(views)
    if is_plain and any(value.rank for value in branch.values):
        for arm in branch.blocks:
            given = dict(zip(branch.values, arm.results or (), strict=True))
            arm.nodes.append(dataclasses.replace(call, args=tuple(map(given.get, call.args, call.args))))
            arm.results = None
        block.nodes.pop()
        branch.outputs = ()


def _move_into_arms(block: Block, program: Program) -> None:
    """Moves the work that only one arm of a branch uses into that arm."""
    writable, needs = program.writable, program.needs
    # This maps each value to the arm that holds all its users, or to None if no arm does.
    arm_of: dict[Node, Block | None] = dict.fromkeys(reads(block.results or ()))

    def note(values: Iterable[Node], arm: Block | None) -> None:
        for value in values:
            arm_of[value] = arm if arm_of.get(value, arm) is arm else None

    staying = []
    for node in reversed(block.nodes):
        # A read that moved past a `put` would force a copy.
        is_pure = not node.blocks and node.op not in ("check", *SELF_CALLS)
        may_move = _consumes(node, writable) or (is_pure and writable.isdisjoint(reads(node.args)))
        arms = {arm_of[value] for value in node.values if value in arm_of}
        arm = arms.pop() if may_move and len(arms) == 1 else None
        if arm:
            arm.nodes.insert(0, node)
        else:
            staying.append(node)
        if node.op == "branch":
            note(reads((*node.args, *node.values)), None)
            for inner in node.blocks:
                note(needs.of(inner.nodes, inner.results or ()), inner)
        else:
            note(needs[node], arm)
    block.nodes = staying[::-1]
