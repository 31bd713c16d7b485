"""Checks that an array can fit in memory before it is made."""

from __future__ import annotations

import math
from collections import Counter

from hilbert import limits
from hilbert.errors import LimitError
from hilbert.ir.builder import shape_text
from hilbert.ir.nodes import VIEWS, Block, Diagnostic, Failure, Node, Shape
from hilbert.passes.schedule import Program

_SURELY_FITS = 2**20


def bytes_text(count: float) -> str:
    power = min(max(int(math.log10(max(count, 1)) // 3), 0), 6)
    return f"{count / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB', 'PB', 'EB')[power]}"


def _too_large(failure: Failure) -> str:
    needed = bytes_text(8 * math.prod(max(size, 1) for size in failure.details))
    limit = f"{bytes_text(limits.ARRAY_BYTES)}, half of the memory that this process may use"
    return f"this needs {shape_text(failure.details)} ({needed}), past the limit of {limit}"


def guard_memory(program: Program) -> None:
    _guard_block(program.block, {})


def _guard_block(block: Block, fitting: dict[Shape, Counter[Node]]) -> None:
    """Adds a check for each shape, unless it is small or its sizes are among those of a shape that is known to fit."""
    known = fitting | {param.shape: Counter(param.shape) for param in block.params}
    nodes, block.nodes = block.nodes, []

    def guard(shape: Shape, at: Node) -> None:
        if shape and shape not in known and not _is_small(shape):
            if not any(map(Counter(shape).__le__, known.values())):
                fits, diagnostic = Node("fits", shape, site=at.site), Diagnostic(LimitError, _too_large)
                block.nodes += [fits, Node("check", (fits, *shape), (), diagnostic, at.site, outputs=())]
            known[shape] = Counter(shape)

    for node in nodes:
        for view in (arg for arg in node.args if arg.op in VIEWS):
            guard(view.shape, node)
        if node.op == "window":
            known[node.shape] = Counter(node.shape)
        guard(node.shape, node)
        for inner in node.blocks:
            _guard_block(inner, known)
        block.nodes.append(node)
    for view in (result for result in block.results or () if result.op in VIEWS):
        guard(view.shape, view)


def _is_small(shape: Shape) -> bool:
    return math.prod(max(size.number, 1) if size.op == "constant" else math.inf for size in shape) <= _SURELY_FITS
