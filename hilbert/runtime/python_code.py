"""Writes a program as Python for the NumPy engine. Nothing from the source text enters the code, except numbers."""

from __future__ import annotations

import functools
import marshal
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hilbert.ir.nodes import VIEWS, Block, CheckFailed, Node, is_recursive
from hilbert.ir.primitives import ENTRYWISE, PRIMITIVES, gives_truth
from hilbert.ir.primitives.reports import catch, verify
from hilbert.passes.schedule import Program
from hilbert.runtime.derived import derived
from hilbert.runtime.regions import Region, loop_region, partition

_INFIX = {"+": "+", "−": "-", "·": "*", "<": "<", "≤": "<=", "=": "==", "≠": "!="}
_TRY = ("try:", "except CheckFailed as failed:")
_SPELLED = {"/": "divide", "^": "power", "∧": "both", "∨": "either", "¬": "negation"}

_GLOBALS = {"verify": verify, "catch": catch, "CheckFailed": CheckFailed, "inf": math.inf, "nan": math.nan}


def _numpy_name(op: str) -> str:
    return f"np_{_SPELLED.get(op, op)}"


def source(program: Program) -> str:
    """Gives the text of all of a program's functions."""
    writers = [_Writer(program, "main", None)]
    for writer in writers:
        writers += [_Writer(program, *each) for each in writer.regions.items()]
    return "\n\n".join(writer.text for writer in writers) + "\n"


class PythonCode:
    """Makes `main`, and a function for each region when that is asked for. It calls each region as `run_<name>`."""

    def __init__(self, program: Program, run_first: Callable[..., Any]) -> None:
        """`run_first` is called with a region's name and inputs, until the namespace has another runner for it."""
        self.namespace: dict[str, Any] = _GLOBALS | {_numpy_name(op): each.numpy for op, each in PRIMITIVES.items()}
        self.regions: dict[str, Region] = {}
        self._program, self._run_first = program, run_first

    def function(self, name: str) -> Callable[..., Any]:
        def written() -> tuple[bytes, dict[str, Region], dict[int, Node]]:
            writer = _Writer(self._program, name, self.regions.get(name))
            return marshal.dumps(compile(writer.text, "<hilbert>", "exec")), writer.regions, writer.cited

        bytecode, regions, cited = derived(self._program, name, written)
        self.regions |= regions
        self.namespace |= {f"run_{inner}": functools.partial(self._run_first, inner) for inner in regions}
        self.namespace |= {f"data{k}": node if node.op == "check" else node.attr for k, node in cited.items()}
        exec(marshal.loads(bytecode), self.namespace)
        function: Callable[..., Any] = self.namespace[name]
        return function


class _Writer:
    """Writes the function for one region, or with none for the whole program."""

    def __init__(self, program: Program, name: str, region: Region | None) -> None:
        # These are the regions that the function calls, and the nodes whose data it refers to.
        self.regions: dict[str, Region] = {}
        self.cited: dict[int, Node] = {}
        self._once, self._needs, self._numbers = program.once, program.needs, program.numbers
        self._lines: list[str] = []
        self._indent, self._region = 0, region
        # These values are held as booleans. They become numbers where they leave the function.
        self._truths: set[Node] = set()
        if region and region.loop:
            self._write_loop(name, region, region.loop)
        else:
            block = Block(region.inputs, list(region.nodes), region.outputs) if region else program.block
            with self._suite(f"def {name}({', '.join(self._names(block.params))}):"):
                if not region:
                    self._write("memo = {}")
                self._block(block, outlined=not region)
                self._write(f"return {self._tuple(block.results or ())}")
        self.text = "\n".join(self._lines)

    def _names(self, values: Iterable[Node]) -> list[str]:
        return [f"v{self._numbers[value]}" for value in values]

    def _data(self, node: Node) -> str:
        """Gives the name under which the code finds a check, or the attribute of any other node."""
        self.cited[self._numbers[node]] = node
        return f"data{self._numbers[node]}"

    def _real(self, value: Node) -> str:
        if value.op == "constant":
            return f"({value.number!r})" if math.copysign(1, value.number) < 0 else repr(value.number)
        if value.op in VIEWS:
            return self._expression(value)
        return f"(1.0 * v{self._numbers[value]})" if value in self._truths else f"v{self._numbers[value]}"

    def _truth(self, value: Node) -> str:
        return f"v{self._numbers[value]}" if value in self._truths else f"(abs({self._real(value)}) > 0)"

    def _tuple(self, values: Iterable[Node]) -> str:
        return f"({''.join(f'{self._real(value)}, ' for value in values).rstrip()})"

    def _write(self, line: str) -> None:
        self._lines.append("    " * self._indent + line)

    def _assign(self, targets: Sequence[Node], expression: str) -> None:
        self._write(f"{', '.join(self._names(targets))}, = {expression}" if targets else expression)

    @contextmanager
    def _suite(self, header: str) -> Iterator[None]:
        self._write(header)
        self._indent += 1
        yield
        self._indent -= 1

    def _block(self, block: Block, outlined: bool = True) -> None:
        parts = list(partition(block, self._needs) if outlined else block.nodes)
        last = self._needs.last_uses(block)
        alive = set[Node]()
        for part in parts:
            nodes = part.nodes if isinstance(part, Region) else [part]
            if isinstance(part, Region):
                self._stretch(part)
            else:
                self._statement(part, outlined)
            alive.update(value for value in (part.outputs if isinstance(part, Region) else part.values) if value.rank)
            # Arrays are let go as soon as they have been used.
            if dead := [value for value in self._needs.of(nodes) if value in alive and last[value] in nodes]:
                self._write(f"del {', '.join(self._names(dead))}")

    def _stretch(self, region: Region) -> None:
        self.regions[name := f"part{self._numbers[region.nodes[0]]}"] = region
        self._assign(region.outputs, f"run_{name}({', '.join(map(self._real, region.inputs))})")

    def _statement(self, node: Node, outlined: bool) -> None:
        if node not in self._once:
            return self._compute(node, outlined)
        memo = f"memo[{self._numbers[self._once[node]]}]"
        with self._suite(f"if {self._numbers[node]} not in {memo}:"):
            self._compute(node, outlined)
            self._write(f"{memo}[{self._numbers[node]}] = {self._tuple(node.values)}")
        self._truths.discard(node)
        if node.values:
            self._assign(node.values, f"{memo}[{self._numbers[node]}]")

    def _compute(self, node: Node, outlined: bool) -> None:
        if node.op == "check":
            holds, details = self._truth(node.args[0]), map(self._real, node.args[1:])
            call = f"verify({', '.join([self._data(node), holds, *details])})"
            self._write(f"if not {holds}{'.all()' if node.args[0].rank else ''}: {call}")
        elif node.op in ("branch", "attempt"):
            headers = (f"if {self._truth(node.args[0])}:", "else:") if node.args else _TRY
            for header, arm in zip(headers, node.blocks, strict=True):
                with self._suite(header):
                    if header == _TRY[1]:
                        self._write("catch(failed)")
                    self._block(arm, outlined)
                    self._assign(
                        node.values if arm.results else (), self._tuple(arm.results) if arm.results else "pass"
                    )
        elif node.op == "loop":
            self._call_loop(node)
        elif node.op == "again" and self._region:
            self._assign(self._region.inputs[: len(node.args)], self._tuple(node.args))
            self._write("continue")
        elif node.op == "recurse" and self._region:
            name = f"loop{self._numbers[self._region.nodes[0]]}"
            self._assign(node.values, f"yield {name}({self._loop_arguments(self._region, node)})")
        elif node.outputs is not None:
            self._assign(node.outputs, self._expression(node))
        else:
            self._write(f"v{self._numbers[node]} = {self._expression(node)}")
            if gives_truth(node.op):
                self._truths.add(node)

    def _expression(self, node: Node) -> str:
        name = _numpy_name(node.op)
        if primitive := ENTRYWISE.get(node.op):
            args = [self._truth(arg) if k < primitive.truths else self._real(arg) for k, arg in enumerate(node.args)]
            return f" {_INFIX[node.op]} ".join(args) if node.op in _INFIX else f"{name}({', '.join(args)})"
        sizes = "".join(f"int({self._real(size)}), " for size in node.shape)
        attr = repr(node.attr) if node.attr is None or node.op in VIEWS else self._data(node)
        return f"{name}({', '.join([attr, f'({sizes.rstrip()})', *map(self._real, node.args)])})"

    def _loop_arguments(self, loop: Region, call: Node) -> str:
        return ", ".join(["memo", *map(self._real, (*call.args, *loop.inputs[len(call.args) :]))])

    def _call_loop(self, loop: Node) -> None:
        region = self.regions[name := f"loop{self._numbers[loop]}"] = loop_region(loop, self._needs)
        self._write(f"memo[{self._numbers[loop]}] = {{}}")
        self._assign(loop.values, f"run_{name}({self._loop_arguments(region, loop)})")
        self._write(f"del memo[{self._numbers[loop]}]")

    def _write_loop(self, name: str, region: Region, loop: Node) -> None:
        """Writes a loop's function. A tail loop runs some turns, and gives (turns used, ended, results or state)."""
        body, on_stack = loop.blocks[0], is_recursive(loop)
        params = [*([] if on_stack else ["turns"]), "memo", *self._names(region.inputs)]
        with self._suite(f"def {name}({', '.join(params)}):"):
            with self._suite("while True:" if on_stack else "for turn in range(turns):"):
                self._block(body, outlined=False)
                self._write(f"return {'' if on_stack else 'turn + 1, True, '}{self._tuple(body.results or ())}")
            if not on_stack:
                self._write(f"return turns, False, {self._tuple(body.params)}")
