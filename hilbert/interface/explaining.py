"""Describes how a call would run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hilbert.engines.regions import needs_stack
from hilbert.engines.tiers import Engine, Executable
from hilbert.errors import counted, number_text
from hilbert.ir import ON_FAILURE, Looping, Node, walk
from hilbert.primitives import ENTRYWISE
from hilbert.primitives.contraction.subscripts import Subscripts, steps
from hilbert.printing import printed
from hilbert.schedule.memory import bytes_text

_RUNS_AS = {
    "auto": "NumPy, then native code once that pays",
    "numpy": "NumPy",
    "native": "native code",
}


def explain(name: str, executable: Executable, inputs: Sequence[Any], engine: Engine) -> str:
    program = executable.program
    nodes = list(walk(program.block.nodes))
    sizes = _Sizes(dict(zip(program.block.params, inputs, strict=True)), nodes)
    hoisted = [node for node in nodes if node in program.once and any(value.rank for value in (node, *node.args))]
    sections = {
        "Loops": [_loop(node, sizes, engine) for node in nodes if node.op == "loop"],
        "Contractions": [_contraction(node, sizes) for node in nodes if node.op == "contract"],
        "Rewrites": [
            *(f"{fired.rule}, at {fired.site}" for fired in program.fired),
            *(
                f"{node.op} hoisted out of {program.once[node].attr_as(Looping).name}, at {node.site}"
                for node in hoisted
            ),
        ],
        "Copies on every turn": [
            f"{sizes.text(node)}, at {node.site}"
            for loop in nodes
            if loop.op == "loop"
            for node in walk(loop.blocks[0].nodes)
            if node.op == "copy" and node not in program.once and node.args[0].op in ("variable", "put")
        ],
        "Largest array": _largest(nodes, sizes),
    }
    lines = [f"How {name} runs"]
    for title, entries in sections.items():
        lines += ["", title, *(f"  {entry}" for entry in dict.fromkeys(entries or ["none"]))]
    return "\n".join(
        [*lines, "", "Program", "", printed(program.block), "", "Generated code", "", executable.code.source]
    )


class _Sizes:
    """The sizes that follow from the arguments' shapes and scalars. The others depend on the data."""

    def __init__(self, inputs: Mapping[Node, Any], nodes: Iterable[Node]) -> None:
        self._known = known = {param: value for param, value in inputs.items() if not param.rank}
        self._longest = max([1, *(known[size] for param in inputs for size in param.shape)])
        for node in nodes:
            operands = [size for arg in node.args if (size := self._of(arg)) is not None]
            if node.op in ENTRYWISE and len(operands) == len(node.args):
                known[node] = ENTRYWISE[node.op].fold(*operands)

    def _of(self, size: Node) -> float | None:
        return size.number if size.op == "constant" else self._known.get(size)

    def guessed(self, value: Node) -> tuple[int, ...]:
        sizes = map(self._of, value.shape)
        return tuple(int(size if size is not None and 0 <= size < math.inf else self._longest) for size in sizes)

    def text(self, value: Node) -> str:
        return "×".join("?" if size is None else number_text(size) for size in map(self._of, value.shape)) or "scalar"


def _loop(loop: Node, sizes: _Sizes, engine: Engine) -> str:
    kind = "a loop with an explicit stack" if needs_stack(loop) else "a loop in constant memory"
    name = loop.attr_as(Looping).name
    carried = ", ".join(map(sizes.text, loop.blocks[0].params)) or "nothing"
    unless = ", unless it keeps large tensors" if needs_stack(loop) and engine != "numpy" else ""
    return f"{name}: {kind}, carrying {carried}; runs as {_RUNS_AS[engine]}{unless}; at {loop.site}"


def _contraction(node: Node, sizes: _Sizes) -> str:
    subscripts = node.attr_as(Subscripts)
    path = steps(subscripts, tuple(map(sizes.guessed, node.args)))
    order = f"{counted(len(path), 'step')}: {' then '.join(str(step.subscripts) for step in path)}"
    operands = ", ".join(map(sizes.text, node.args))
    return f"{subscripts.semiring.name} {subscripts} on {operands}, in {order}; at {node.site}"


def _largest(nodes: Sequence[Node], sizes: _Sizes) -> list[str]:
    unmade = {*walk(node for node in nodes if node.op == "branch" and node.attr == ON_FAILURE)}
    unmade |= {node for node in nodes if node.op in ("reshape", "indices")}
    made = [value for node in nodes if node not in unmade for value in node.values if value.rank]
    if not made:
        return []
    largest = max(made, key=lambda value: math.prod(sizes.guessed(value)))
    shape = sizes.text(largest)
    about = "if ? is the longest axis of the arguments, " if "?" in shape else ""
    return [f"{shape} ({about}{bytes_text(8 * math.prod(sizes.guessed(largest)))}), at {largest.site}"]
