"""Shares work between the turns of a loop that each reduce many of the same rows.

| each turn takes | what runs | in |
|---|---|---|
| a loop over a prefix of the rows | the loop resumes from a state that an earlier turn stored | `folds.py` |
| a sum, a count or an extreme under comparisons | one sort for all the turns, before the loop | `fission.py` |
| anything else of a group that other turns take too | the first such turn stores the results | `memos.py` |

This happens while lowering, so that a derivative shares the same work. What is left of a group is a slice of the
sorted rows, by the rule in `rewrites/filters.py`.
"""

from __future__ import annotations

import itertools

from hilbert.analysis.flow import entries
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Node, blocks_of, is_recursive, replace, self_calls, walk
from hilbert.passes.derivatives.builder import DerivativeBuilder
from hilbert.passes.grouping.fission import sum_beforehand
from hilbert.passes.grouping.folds import resume_folds
from hilbert.passes.grouping.memos import memoize_groups
from hilbert.passes.grouping.turns import Turn


def append_loop(builder: Builder, loop: Node) -> None:
    """Appends a finished loop, or an equal one that repeats less."""
    # A deferred ∂ check knows a loop by its own nodes, so none may be dropped or replaced while one is pending.
    _bypass_unchanged(builder, loop)
    is_open = builder.options.optimize and not builder.is_sketching and not builder.last_checks
    if is_open and _may_repeat(builder, loop) and not is_recursive(loop):
        turn, site = Turn(DerivativeBuilder(builder), loop), builder.site
        for plan in (resume_folds, sum_beforehand, memoize_groups):
            plan(turn)
        loop, builder.site = turn.edited() if turn.edits or turn.counts else loop, site
    builder.append(loop)


def _bypass_unchanged(builder: Builder, loop: Node) -> None:
    """Has the body read from outside what every self-call passes on as it is, such as a field of a record."""
    (body,), calls = loop.blocks, self_calls(loop.blocks[0])
    # A table that a recursion hands down, to write on its way back, stays its own.
    own = {each for way in blocks_of(body) for each in way.results or () if each.rank} if is_recursive(loop) else ()
    changes = [param in own or any(call.args[k] is not param for call in calls) for k, param in enumerate(body.params)]
    replace(body, {param: start for (start, param), moves in zip(entries(loop), changes, strict=True) if not moves})
    if not builder.last_checks:
        body.params = tuple(itertools.compress(body.params, changes))
        for call in (loop, *calls):
            call.args = tuple(itertools.compress(call.args, changes))


def _may_repeat(builder: Builder, loop: Node) -> bool:
    """Says whether a turn holds a loop, or a tensor whose size is computed inside the turn."""
    nodes = list(walk(loop.blocks[0].nodes, into_loops=False))
    repeated = {
        node
        for node in nodes
        if node.op == "loop" or any(size.depth > builder.depth for value in node.values for size in value.shape)
    }
    # Work that may fail half way cannot be shared with a later turn.
    return bool(repeated) and repeated.isdisjoint(walk(node for node in nodes if node.op == "attempt"))
