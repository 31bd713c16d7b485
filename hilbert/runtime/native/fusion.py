"""Chooses the tensors that are never stored, because their users can work out each entry as they need it."""

from __future__ import annotations

from collections import defaultdict

from hilbert.ir.nodes import Block, Node, broadcasts, is_repair
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.schedule import Program

# Recipes (lazy tensors) call one another on Python's stack, so their nesting is limited.
_DEEPEST = 24


def fused(block: Block, program: Program) -> set[Node]:
    """Gives the block's tensors that stay recipes: those with one user or one pass of users, and very cheap ones."""
    # None stands for a user that would ask for an entry more than once, or outlives the block.
    users: dict[Node, set[Node | None]] = defaultdict(set)
    for result in block.results or ():
        users[result].add(None)
    for node in block.nodes:
        for arg in node.args:
            is_view = arg.op == "spread"
            users[arg.args[0] if is_view else arg].add(None if broadcasts(arg) else node)
            if is_view and node.op in ENTRYWISE:
                users[arg.args[0]].add(arg)
        for inner in node.blocks:
            for value in program.needs.of(inner.nodes, inner.results or (), inner.params):
                # A repair works entries out again, so that the usual path need not store them.
                if not (value.op in ENTRYWISE and is_repair(node) and inner is node.blocks[0]):
                    users[value].add(None)
    # Entrywise users that belong to one pass ask with the same index, so they share the answer.
    pass_of: dict[Node | None, Node | None] = {}
    depth: dict[Node | None, int] = defaultdict(int)
    # An invariant value is remembered, unless only the formulas straight after it need it, which are remembered too.
    formulas: dict[Node | None, Node | None] = {}
    for node in reversed(block.nodes):
        mine, loop = users[node], program.once.get(node)
        is_remembered = loop and not (node.op in ENTRYWISE and all(formulas.get(user) is loop for user in mine))
        formulas[node] = loop
        if not loop or not (node.op in ENTRYWISE or node.op in ("check", "contract")):
            formulas.clear()
        if not node.rank or not mine or None in mine or is_remembered or node in program.writable:
            continue
        if node.op == "concatenate" and not all(map(_only_stores, mine)):
            continue
        in_step = all(user and (user.op in ENTRYWISE or user.op == "check") for user in mine)
        passes = {pass_of.get(user, user) for user in mine}
        level = 1 + max(depth[user] for user in mine)
        if level <= _DEEPEST and ((len(passes) if in_step else len(mine)) == 1 or _is_as_cheap_as_a_load(node)):
            depth[node], pass_of[node] = (
                level,
                passes.pop() if in_step and node.op in ENTRYWISE and len(passes) == 1 else node,
            )
    return {node for node in pass_of if node}


def _is_as_cheap_as_a_load(node: Node) -> bool:
    tensors = [arg for arg in node.args if arg.rank]
    return node.op in ("+", "−", "·", "negate") and len(tensors) == 1 and tensors[0].op in ("variable", "window")


def _only_stores(user: Node | None) -> bool:
    return user is not None and user.op in ("concatenate", "append", "again") and not any(map(_is_view, user.args))


def _is_view(node: Node) -> bool:
    return node.op == "spread" and node.args[0].rank > 0
