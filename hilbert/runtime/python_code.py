"""Writes a program as Python for the NumPy engine. Nothing from the source text enters the code, except numbers."""

from __future__ import annotations

import functools
import hashlib
import marshal
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hilbert.ir.nodes import VIEWS, Block, CheckFailed, Node, is_recursive
from hilbert.ir.primitives import ENTRYWISE, PRIMITIVES, gives_truth
from hilbert.ir.primitives.reports import catch, verify
from hilbert.passes.schedule import Program
from hilbert.runtime import cache
from hilbert.runtime.regions import Region, loop_region, partition

_INFIX = {"+": "+", "−": "-", "·": "*", "<": "<", "≤": "<=", "=": "==", "≠": "!="}
_TRY = ("try:", "except CheckFailed as failed:")
_SPELLED = {"/": "divide", "^": "power", "∧": "both", "∨": "either", "¬": "negation"}


_GLOBALS = {"verify": verify, "catch": catch, "CheckFailed": CheckFailed, "inf": math.inf, "nan": math.nan}
# A shorter text is compiled as quickly as it is looked up.
_LONG_TEXT = 2000


def _bytecode(text: str, may_store: bool) -> Any:
    if not may_store or len(text) < _LONG_TEXT:
        return compile(text, "<hilbert>", "exec")
    if stored := cache.read(key := hashlib.sha256(f"{sys.version}\n{text}".encode()).hexdigest()):
        return marshal.loads(stored)
    cache.write(key, marshal.dumps(code := compile(text, "<hilbert>", "exec")))
    return code


class PythonCode:
    """Writes `main`, and a function for each region when that is asked for. It calls each region as `run_<name>`."""

    def __init__(self, program: Program, run_first: Callable[..., Any] | None = None) -> None:
        """`run_first` is called with a region's name and inputs, until the namespace has another runner for it."""
        self.namespace: dict[str, Any] = dict(_GLOBALS)
        self.regions: dict[str, Region] = {}
        self._program, self._once, self._needs, self._run_first = program, program.once, program.needs, run_first
        self._numbers: dict[Node, int] = {}
        self._lines: list[str] = []
        self._indent = 0
        # These values are held as booleans. They become numbers where they leave their function.
        self._truths: set[Node] = set()
        self._loop: Node | None = None

    def source(self) -> str:
        texts = [self._text("main")]
        while len(texts) <= len(self.regions):
            texts.append(self._text(list(self.regions)[len(texts) - 1]))
        return "\n\n".join(texts) + "\n"

    def function(self, name: str) -> Callable[..., Any]:
        exec(_bytecode(self._text(name), bool(self._program.digest)), self.namespace)
        function: Callable[..., Any] = self.namespace[name]
        return function

    def _text(self, name: str) -> str:
        region, top = self.regions.get(name), self._program.block
        self._lines, self._truths, self._loop = [], set(), region.loop if region else None
        if region and region.loop:
            self._write_loop(name, region, region.loop)
        else:
            block = Block(region.inputs, list(region.nodes), region.outputs) if region else top
            with self._suite(f"def {name}({', '.join(self._names(block.params))}):"):
                if not region:
                    self._write("memo = {}")
                self._block(block, outlined=not region)
                self._write(f"return {self._tuple(block.results or ())}")
        return "\n".join(self._lines)

    def _add(self, name: str, region: Region) -> None:
        self.regions[name] = region
        if self._run_first:
            self.namespace[f"run_{name}"] = functools.partial(self._run_first, name)

    def _number(self, node: Node) -> int:
        return self._numbers.setdefault(node, len(self._numbers))

    def _names(self, values: Iterable[Node]) -> list[str]:
        return [f"v{self._number(value)}" for value in values]

    def _datum(self, prefix: str, node: Node, datum: object) -> str:
        self.namespace[name := f"{prefix}{self._number(node)}"] = datum
        return name

    def _real(self, value: Node) -> str:
        if value.op == "constant":
            return f"({value.number!r})" if math.copysign(1, value.number) < 0 else repr(value.number)
        if value.op in VIEWS:
            return self._expression(value)
        return f"(1.0 * v{self._number(value)})" if value in self._truths else f"v{self._number(value)}"

    def _truth(self, value: Node) -> str:
        return f"v{self._number(value)}" if value in self._truths else f"(abs({self._real(value)}) > 0)"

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
        self._add(name := f"part{len(self.regions)}", region)
        self._assign(region.outputs, f"run_{name}({', '.join(map(self._real, region.inputs))})")

    def _statement(self, node: Node, outlined: bool) -> None:
        if node not in self._once:
            return self._compute(node, outlined)
        memo = f"memo[{self._number(self._once[node])}]"
        with self._suite(f"if {self._number(node)} not in {memo}:"):
            self._compute(node, outlined)
            self._write(f"{memo}[{self._number(node)}] = {self._tuple(node.values)}")
        self._truths.discard(node)
        if node.values:
            self._assign(node.values, f"{memo}[{self._number(node)}]")

    def _compute(self, node: Node, outlined: bool) -> None:
        if node.op == "check":
            holds, details = self._truth(node.args[0]), map(self._real, node.args[1:])
            call = f"verify({', '.join([self._datum('check', node, node), holds, *details])})"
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
        elif node.op == "again" and self._loop:
            self._assign(self._loop.blocks[0].params, self._tuple(node.args))
            self._write("continue")
        elif node.op == "recurse" and self._loop:
            self._assign(node.values, f"yield loop{self._number(self._loop)}({self._loop_arguments(self._loop, node)})")
        elif node.outputs is not None:
            self._assign(node.outputs, self._expression(node))
        else:
            self._write(f"v{self._number(node)} = {self._expression(node)}")
            if gives_truth(node.op):
                self._truths.add(node)

    def _expression(self, node: Node) -> str:
        self.namespace[name := f"np_{_SPELLED.get(node.op, node.op)}"] = PRIMITIVES[node.op].numpy
        if primitive := ENTRYWISE.get(node.op):
            args = [self._truth(arg) if k < primitive.truths else self._real(arg) for k, arg in enumerate(node.args)]
            return f" {_INFIX[node.op]} ".join(args) if node.op in _INFIX else f"{name}({', '.join(args)})"
        sizes = "".join(f"int({self._real(size)}), " for size in node.shape)
        attr = "None" if node.attr is None else self._datum("attr", node, node.attr)
        return f"{name}({', '.join([attr, f'({sizes.rstrip()})', *map(self._real, node.args)])})"

    def _loop_arguments(self, loop: Node, call: Node) -> str:
        captured = self.regions[f"loop{self._number(loop)}"].inputs[len(call.args) :]
        return ", ".join(["memo", *map(self._real, (*call.args, *captured))])

    def _call_loop(self, loop: Node) -> None:
        self._add(name := f"loop{self._number(loop)}", loop_region(loop, self._needs))
        self._write(f"memo[{self._number(loop)}] = {{}}")
        self._assign(loop.values, f"run_{name}({self._loop_arguments(loop, loop)})")
        self._write(f"del memo[{self._number(loop)}]")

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
