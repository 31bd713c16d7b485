"""Writes IR as text, at any stage of the pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from hilbert.errors import number_text
from hilbert.ir.nodes import VIEWS, Block, Diagnostic, Looping, Node


def printed(block: Block) -> str:
    printer = _Printer()
    return "\n".join([f"given {printer.declared(block.params)}", *printer.lines(block)])


class _Printer:
    def __init__(self) -> None:
        self._numbers: dict[Node, int] = {}

    def declared(self, values: Iterable[Node]) -> str:
        return ", ".join(self._name(each) + (f": [{self._used(each.shape)}]" if each.rank else "") for each in values)

    def lines(self, block: Block) -> Iterator[str]:
        for node in block.nodes:
            if node.op not in VIEWS:
                yield (f"{self.declared(node.values)} = " if node.values else "") + self._applied(node)
            for inner, arm in zip(node.blocks, ("then", "else"), strict=False):
                yield f"  each turn {self.declared(inner.params)}" if node.op == "loop" else f"  {arm}"
                yield from (f"    {line}" for line in self.lines(inner))
        if block.results:
            yield f"give {self._used(block.results)}"

    def _name(self, value: Node) -> str:
        return f"%{self._numbers.setdefault(value, len(self._numbers))}"

    def _used(self, values: Iterable[Node]) -> str:
        return ", ".join(map(self._operand, values))

    def _operand(self, value: Node) -> str:
        if value.op == "constant":
            return number_text(value.number)
        return f"({self._applied(value)} as [{self._used(value.shape)}])" if value.op in VIEWS else self._name(value)

    def _applied(self, node: Node) -> str:
        return " ".join(filter(None, [node.op + _attribute(node.attr), self._used(node.args)]))


def _attribute(attr: object) -> str:
    match attr:
        case None | () | bytes():
            return ""
        case Diagnostic(kind):
            return f"<{kind.__name__}>"
        case Looping(name, is_independent):
            return f"<{name}{', independent' * is_independent}>"
    return f"<{attr}>"
