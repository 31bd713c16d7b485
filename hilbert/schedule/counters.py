"""Drops a loop's spare counters, such as those with which reverse mode counts the turns and the rows of its tape."""

from __future__ import annotations

from hilbert.counting import WholeNumbers, sizes_among, step_of
from hilbert.ir import Block, Node, replace, self_calls, walk


def merge_counters(top: Block, whole: WholeNumbers) -> bool:
    """Gives whether it has left something to prune."""
    same: dict[Node, Node] = {}
    for loop in (node for node in walk(top.nodes) if node.op == "loop"):
        body, firsts = loop.blocks[0], dict[tuple[object, float], Node]()
        for param, start in zip(body.params, loop.args, strict=True):
            if param in whole and param not in sizes_among(body.params) and (step := step_of(loop, param)):
                first = firsts.setdefault((start.number if start.op == "constant" else start, step), param)
                if first is not param:
                    same[param] = first
        if (counter := firsts.get((0, 1))) and (count := _count(body, counter, top)):
            ends = zip(loop.values, _on_leaving(body), strict=True)
            same |= {value: count for value, end in ends if same.get(end, end) is counter}
    if same:
        replace(top, same)
    return bool(same)


def _count(body: Block, counter: Node, top: Block) -> Node | None:
    """n, if the loop goes on exactly while the counter is below the size n of an argument."""
    branch = body.nodes[-1]
    if branch.op != "branch" or branch.blocks[0].results is not None or self_calls(branch.blocks[1]):
        return None
    test = branch.args[0]
    is_counted = test.op == "<" and test.args[0] is counter and test.args[1] in sizes_among(top.params)
    return test.args[1] if is_counted else None


def _on_leaving(body: Block) -> list[Node]:
    branch = body.nodes[-1]
    given = dict(zip(branch.values, branch.blocks[1].results or (), strict=True))
    return [given.get(result, result) for result in body.results or ()]
