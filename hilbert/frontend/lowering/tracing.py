"""Builds the search of a `whyNotFinite`: its value becomes a program of its own, which is run node by node."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilbert.analysis.flow import Flow, sources
from hilbert.analysis.origins import Loss, Tracer
from hilbert.errors import DomainError, Site, chain, number_text
from hilbert.frontend.lowering.counted_loops import at_entries
from hilbert.frontend.lowering.requirements import Requirement
from hilbert.frontend.lowering.scopes import Scope
from hilbert.frontend.lowering.values import tensors
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse
from hilbert.ir.nodes import Block, CheckFailed, Diagnostic, Failure, Looping, Needs, Node, needs, self_calls, walk
from hilbert.ir.primitives import ENTRYWISE
from hilbert.passes.closures import closed
from hilbert.passes.derivatives import remove_markers
from hilbert.passes.derivatives.builder import DerivativeBuilder
from hilbert.passes.pipeline import run_passes
from hilbert.passes.schedule import Program
from hilbert.trampoline import TooLong

_VALUES_SHOWN = 3


def search(scope: Scope, subject: str, value: tree.Expression) -> None:
    builder = scope.builder
    with builder.inside(Block()) as body:
        body.results = tuple(tensors(scope.lower(value)))
    for lost in (each.number for each in body.results if each.op == "constant" and not math.isfinite(each.number)):
        builder.check(builder.constant(0), [], DomainError, f"{subject} is {number_text(lost)}, whatever the data")
    # The work that led up to it is done again, since the loss may lie there.
    earlier = (node for block in DerivativeBuilder(builder).open_blocks for node in block.nodes)
    repeatable = [node for node in earlier if not self_calls(Block(nodes=[node])) and not _calls(node)]
    nodes = [*sources(repeatable, needs(body.nodes, body.results), Needs()), *body.nodes]
    block, captured = closed(Block((), nodes, body.results))
    remove_markers(block)
    pairs = list(zip(block.params, captured, strict=True))
    names = {param: name for param, node in pairs if (name := builder.recall(("argument", node)))}
    attr = _Search(
        subject, run_passes(Program(block, is_careful=True)).block, names, [node.heading for node in captured]
    )
    builder.check(builder.append(Node("trace", captured, attr=attr)), [], DomainError, "the search did not run")


def _calls(node: Node) -> bool:
    return any(each.op in ("call", "callback") for each in walk([node]))


@dataclass(frozen=True, eq=False)
class _Search:
    subject: str
    block: Block
    # These are the parameters that are the user's arguments, and the heading of each parameter that is a size.
    names: Mapping[Node, str]
    headings: Sequence[int | None]
    # These name the entries of the loops around the search. The last inputs are their numbers.
    places: tuple[tuple[str, int | None], ...] = ()

    def __call__(self, *inputs: Any) -> float:
        try:
            return self._traced(inputs[: len(self.headings)])
        except CheckFailed as failed:
            if self.places:
                named = at_entries(failed.check.attr_as(Diagnostic), self.places)
                failed.check = Node("check", attr=named, site=failed.check.site)
                failed.details = [*failed.details, *inputs[len(self.headings) :]]
            raise

    def _traced(self, inputs: Sequence[Any]) -> float:
        try:
            tracer = Tracer(self.block, inputs)
        except (TooLong, RecursionError):
            return 1.0
        for numbers, origins in tracer.results:
            if origins is not None and (origin := np.min(origins, initial=0)):
                value = np.ravel(numbers)[np.argmin(origins)]
                raise self._failure(
                    tracer, "" if tracer.failed else f"{self.subject} is {number_text(value)}", *tracer.loss(origin)
                )
        return 1.0

    def _failure(self, tracer: Tracer, lead: str, loss: Loss, position: tuple[int, ...]) -> CheckFailed:
        node, nodes, found = loss.node, self.block.nodes, number_text(loss.numbers[position])
        if node.op == "variable":
            name, shown = self.names.get(node, "a value from outside"), {}
            site = next((each.site for each in walk(nodes) if node in needs([each]) and not each.blocks), None)
            text = f"{lead}, because {name} is {found}"
        else:
            feeding = Flow(nodes, lambda each: each.args).before([node])
            alike = (each for each in self.names if each in feeding and each.rank and each.shape == node.shape)
            shown = {self.names[each]: tracer.values[each].numbers[position] for each in list(alike)[:_VALUES_SHOWN]}
            turns = "".join(f", in turn {turn} of {loop.attr_as(Looping).name}" for loop, turn in loss.turns)
            name, site, text = (
                next(iter(shown), ""),
                node.site,
                f"{lead}, because {_step(loss, position)} {found}{turns}",
            )
        headings = dict(zip(self.block.params, self.headings, strict=True))
        first = [(0, functools.partial(_worded, tracer.failed))] if tracer.failed else []
        worded = Requirement([*first, text], list(map(headings.get, node.shape)), list(shown), name, [], False)
        return CheckFailed(Node("check", attr=Diagnostic(DomainError, worded), site=site), position, [*shown.values()])


def _worded(failed: CheckFailed, later: Failure) -> str:
    return failed.error(later.labels).message


def _chooser(site: Site) -> str:
    """Names the public definition through which the caller's own file came to a site, or else the site's definition."""
    sites = chain(site)
    inner = itertools.takewhile(lambda each: each.span.source != sites[-1].span.source, sites)
    around = ([each for each in parse(at.source).declarations if each.span.offset <= at.offset][-1] for at, *_ in inner)
    return [site.definition, *(each.name for each in around if each.name[0] != "_")][-1]


def _step(loss: Loss, position: tuple[int, ...]) -> str:
    """Words an operation as it was written. A derivative or a rewrite may have made another node of it."""
    node, site = loss.node, loss.node.site
    written = site and re.match(r"\w+|.", site.span.source.text[site.span.offset :][:100])
    word = written[0] if written else node.op
    if word == "select" and site:
        return f"{_chooser(site)} gives"
    if node.op not in ENTRYWISE or node.op != {"*": "·", "⋅": "·", "-": "−"}.get(word, word):
        return f"`{word}` gives"
    operands = [number_text(each[position] if np.ndim(each) else each) for each in loss.operands]
    return f"{word}({', '.join(operands)}) is" if word.isidentifier() else f"{f' {word} '.join(operands)} is"
