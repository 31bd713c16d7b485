"""Describes how a call would run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hilbert.analysis.flow import Flow
from hilbert.analysis.whole_numbers import sizes_among
from hilbert.assembly.ranking import LONGEST_COUNTED
from hilbert.errors import counted, number_text
from hilbert.ir.nodes import SELF_CALLS, Block, Looping, Node, is_recursive, self_calls, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.ir.primitives.contraction.subscripts import Subscripts, steps
from hilbert.ir.printing import printed
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.memory import bytes_text
from hilbert.passes.schedule.ownership import WRITES
from hilbert.passes.vectorizing.temporaries import is_first_arm_exempt
from hilbert.runtime import python_code
from hilbert.runtime.regions import Region, is_too_long, loop_region
from hilbert.runtime.tiers import Engine
from hilbert.runtime.variants import first_variant

_RUNS_AS = {
    "auto": "NumPy, then native code once that pays",
    "numpy": "NumPy",
    "native": "native code",
}
_SLICED, _APPENDED, _REMADE = " (sliced without a copy)", " (appended to in place)", " (made anew, at a new size)"


def explain(name: str, program: Program, inputs: Sequence[Any], engine: Engine) -> str:
    nodes = list(walk(program.block.nodes))
    sizes = _Sizes(dict(zip(program.block.params, inputs, strict=True)), nodes)
    loops = [node for node in nodes if node.op == "loop"]
    exempt = (node.blocks[0] for node in nodes if node.op == "branch" and is_first_arm_exempt(node))
    unmade = set(walk(node for arm in exempt for node in arm.nodes))
    repeated = [node for node in walk(loops) if node not in program.once and node not in unmade]
    hoisted = [node for node in nodes if node in program.once and any(value.rank for value in (node, *node.args))]
    kernels = _Kernels(program, loops, sizes, engine)
    sections = {
        "Loops": [_loop(node, sizes, kernels.runs_as(node)) for node in loops],
        "Contractions": [_contraction(node, sizes) for node in nodes if node.op == "contract"],
        "Rewrites": [
            *(f"{fired.rule}, at {fired.site}" for fired in program.fired),
            *(f"{node.op} hoisted out of {_name(program.once[node])}, at {node.site}" for node in hoisted),
        ],
        "Copies on every turn": [
            *(f"{sizes.text(node)}, at {node.site}" for node in repeated if _is_copy(node)),
            *(f"{sizes.text(node)} in native code, at {node.site}" for node in kernels.copied),
        ],
        "Calls back to Python on every turn": [
            line for node in repeated if (line := _call_back(node, kernels.left_to_numpy.get(node), sizes))
        ],
        "Largest array": _largest([node for node in nodes if node not in unmade], sizes),
    }
    lines = [f"How {name} runs"]
    for title, entries in sections.items():
        lines += ["", title, *(f"  {entry}" for entry in dict.fromkeys(entries or ["none"]))]
    return "\n".join(
        [*lines, "", "Program", "", printed(program.block), "", "Generated code", "", python_code.source(program)]
    )


class _Sizes:
    """The sizes that follow from the arguments' shapes and scalars. The others depend on the data."""

    def __init__(self, inputs: Mapping[Node, Any], nodes: Iterable[Node]) -> None:
        self.known = known = {param: value for param, value in inputs.items() if not param.rank}
        self._longest = max([1, *(known[size] for param in inputs for size in param.shape)])
        for node in nodes:
            operands = [size for arg in node.args if (size := self.of(arg)) is not None]
            if node.op in ENTRYWISE and len(operands) == len(node.args):
                known[node] = ENTRYWISE[node.op].fold(*operands)

    def of(self, size: Node) -> float | None:
        return size.number if size.op == "constant" else self.known.get(size)

    def guessed(self, value: Node) -> tuple[int, ...]:
        sizes = map(self.of, value.shape)
        return tuple(int(size if size is not None and 0 <= size < math.inf else self._longest) for size in sizes)

    def text(self, value: Node) -> str:
        return "×".join("?" if size is None else number_text(size) for size in map(self.of, value.shape)) or "scalar"


class _Kernels:
    """What the loops' machine code would leave undone. Their assembly is written, but not compiled."""

    def __init__(self, program: Program, loops: Sequence[Node], sizes: _Sizes, engine: Engine) -> None:
        self.left_to_numpy: dict[Node, bool] = {}
        self.copied: list[Node] = []
        self._engine, self._refusals, done = engine, dict[Node, str](), set[Node]()
        for loop in loops if engine != "numpy" else ():
            if loop not in done and self._translate(loop_region(loop, program.needs), program, sizes, loop):
                done.update(walk([loop]))

    def _translate(self, region: Region, program: Program, sizes: _Sizes, loop: Node) -> bool:
        if is_too_long(region):
            self._refusals[loop] = "it is too long to compile"
            return False
        try:
            from hilbert.runtime.native.recursion import RecursiveTranslator
        except (ImportError, OSError):
            self._refusals[loop] = "LLVM cannot be loaded"
            return False
        kernel = RecursiveTranslator(region, program, first_variant(region, program, sizes.known))
        self.left_to_numpy |= kernel.left_to_numpy
        self.copied += kernel.copied
        return True

    def runs_as(self, loop: Node) -> str:
        return f"NumPy, since {self._refusals[loop]}" if loop in self._refusals else _RUNS_AS[self._engine]


def _name(loop: Node) -> str:
    return loop.attr_as(Looping).name


def _loop(loop: Node, sizes: _Sizes, runs_as: str) -> str:
    body = loop.blocks[0]
    own_sizes = sizes_among(body.params)
    changes = {param: _change(loop, param) for param in body.params if any(size in own_sizes for size in param.shape)}
    carried = [sizes.text(param) + changes.get(param, "") for param in body.params if param not in own_sizes]
    if not is_recursive(loop):
        kind = "a loop whose memory can grow" if set(changes.values()) - {_SLICED} else "a loop in constant memory"
    elif (calls := _most_self_calls(body)) > 1:
        kind = f"a recursion that branches {calls} ways, so its time can grow exponentially with its depth"
    else:
        kind = "a loop with an explicit stack, which grows with its depth"
    return f"{_name(loop)}: {kind}, carrying {', '.join(carried) or 'nothing'}; runs as {runs_as}; at {loop.site}"


def _change(loop: Node, param: Node) -> str:
    """How an argument whose size varies gets its next value."""
    body = loop.blocks[0]
    turn = Flow(body.nodes, lambda node: node.args[: node.op in ("window", *WRITES)])
    versions = turn.before(call.args[body.params.index(param)] for call in self_calls(body)) - {param}
    makers = {value.op for value in versions if value.op != "variable" or not turn.senders[value]}
    return _REMADE if makers - {"window", *WRITES} else _APPENDED if "append" in makers else _SLICED


def _most_self_calls(block: Block) -> int:
    """On any one path through it."""
    branches = (node.blocks for node in block.nodes if node.op == "branch")
    return sum(node.op in SELF_CALLS for node in block.nodes) + sum(max(map(_most_self_calls, b)) for b in branches)


def _is_copy(node: Node) -> bool:
    """Of rows that were already stored, as against the first storing of new ones."""
    if node.op == "concatenate":
        return any(size.op == "variable" and size.depth for arg in node.args for size in arg.shape[:1])
    return node.op == "copy" and node.args[0].op in ("variable", "read", "window", "reshape", *WRITES)


def _call_back(node: Node, is_certain: bool | None, sizes: _Sizes) -> str | None:
    lengths = [sizes.of(arg.shape[0]) for arg in node.args if arg.rank]
    if is_certain is None or not (is_certain or None in lengths or sum(filter(None, lengths)) > LONGEST_COUNTED):
        return None
    name = node.attr.semiring.name if isinstance(node.attr, Subscripts) else node.op
    unless = "" if is_certain or None not in lengths else f", if it has more than {LONGEST_COUNTED} entries"
    return f"{name} of {', '.join(map(sizes.text, node.args))}{unless}; at {node.site}"


def _contraction(node: Node, sizes: _Sizes) -> str:
    subscripts = node.attr_as(Subscripts)
    path = steps(subscripts, tuple(map(sizes.guessed, node.args)))
    order = f"{counted(len(path), 'step')}: {' then '.join(str(step) for _, step in path)}"
    operands = ", ".join(map(sizes.text, node.args))
    return f"{subscripts.semiring.name} {subscripts} on {operands}, in {order}; at {node.site}"


def _largest(nodes: Sequence[Node], sizes: _Sizes) -> list[str]:
    makers = (node for node in nodes if node.op not in ("reshape", "indices"))
    made = [value for node in makers for value in node.values if value.rank]
    if not made:
        return []
    largest = max(made, key=lambda value: math.prod(sizes.guessed(value)))
    shape = sizes.text(largest)
    about = "if ? is the longest axis of the arguments, " if "?" in shape else ""
    return [f"{shape} ({about}{bytes_text(8 * math.prod(sizes.guessed(largest)))}), at {largest.site}"]
