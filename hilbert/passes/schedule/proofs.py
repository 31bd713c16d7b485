"""Drops the checks that counting proves, such as that of x[t] in a loop from 0 to count(x).

Facts come from the branches and checks on the way to a node, and
from guesses about each loop's counters, of which those that every self-call keeps true remain.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hilbert.analysis.counting import WholeNumbers, quotient, sizes_among
from hilbert.ir.affine import Affine, Unknown, implied, required
from hilbert.ir.nodes import SELF_CALLS, Block, Node, walk
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.sums import Sums

# Giving up costs only a check.
_STEPS, _DEEPEST = 60, 8


def drop_proved_checks(program: Program) -> None:
    top, prover = program.block, _Prover(program.whole)
    while prover.is_revised:
        prover.is_revised, prover.proved = False, set()
        prover.visit(top, None, [])
    for block in (top, *(inner for node in walk(top.nodes) for inner in node.blocks)):
        block.nodes = [node for node in block.nodes if node not in prover.proved]


class _Prover:
    def __init__(self, whole: WholeNumbers) -> None:
        self.is_revised = True
        self.proved = set[Node]()
        self._whole, self._sums = whole, Sums(whole)
        self._guesses: dict[Node, list[Affine]] = {}
        # A fact is filed under the unknown in it that was defined last, and is used only to remove that one.
        self._facts: dict[Unknown, list[Affine]] = defaultdict(list)
        self._order: dict[Unknown, int] = {}
        self._steps = 0

    def visit(self, block: Block, loop: Node | None, facts: list[Affine]) -> None:
        self._declare(block.params)
        filed = self._learn([*facts, *map(self._sums.of, sizes_among(block.params))])
        for node in block.nodes:
            self._sums.note(node)
            if node.op == "check":
                if self._holds(node.args[0]):
                    self.proved.add(node)
                else:
                    filed += self._learn(list(self._implied(node.args[0], True)))
            elif node.op == "branch":
                for arm, holds in zip(node.blocks, (True, False), strict=True):
                    self.visit(arm, loop, list(self._implied(node.args[0], holds)))
            elif node.op == "loop":
                if node not in self._guesses:
                    self._guesses[node] = list(dict.fromkeys(self._guess(node)))
                self._keep_true_guesses(node, node)
                self.visit(node.blocks[0], node, self._guesses[node])
            elif node.op in SELF_CALLS and loop:
                self.is_revised |= self._keep_true_guesses(loop, node)
            self._declare(node.values)
            filed += self._learn(list(self._evident(node)))
        for facts_of_one in filed:
            facts_of_one.pop()

    def _declare(self, values: Sequence[Node]) -> None:
        for value in values:
            self._order.setdefault(value, len(self._order))

    def _latest(self, total: Affine) -> Unknown:
        return max(total.terms, key=self._order.__getitem__)

    def _learn(self, facts: Sequence[Affine]) -> list[list[Affine]]:
        """With each fact comes what it gives with an opposite one: i < j and j ≤ n give i < n."""
        filed = []
        for fact in (fact for fact in facts if fact.terms):
            unknown = self._latest(fact)
            factor = fact.terms[unknown]
            opposite = [other for other in self._facts[unknown][-_DEEPEST:] if other.terms[unknown] * factor < 0]
            for each in (fact, *(fact * abs(other.terms[unknown]) + other * abs(factor) for other in opposite)):
                if each.terms and each not in (known := self._facts[self._latest(each)]):
                    known.append(each)
                    filed.append(known)
        return filed

    def _evident(self, node: Node) -> Iterator[Affine]:
        of = self._sums.of
        if node.outputs:
            yield from map(of, sizes_among(node.outputs))
        elif node.op in ("min", "max") and node in self._whole:
            yield from ((of(node) - of(arg)) * (1 if node.op == "max" else -1) for arg in node.args)
        elif node.op == "abs" and node in self._whole:
            yield of(node) - of(node.args[0])
            yield of(node.args[0]) - of(node) if self._follows(of(node.args[0])) else of(node)
        elif (divided := quotient(node)) and node in self._whole:
            remainder = of(divided[0]) - of(node) * divided[1]
            yield from (remainder, Affine(divided[1] - 1) - remainder)

    def _guess(self, loop: Node) -> Iterator[Affine]:
        """A counter stays above 0 or 1, on one side of its start, and on one side of what it is tested to equal."""
        body, of = loop.blocks[0], self._sums.of
        counters = {param: start for param, start in zip(body.params, loop.args, strict=True) if param in self._whole}
        for counter, start in counters.items():
            yield from (of(counter), of(counter) - 1)
            if start in self._whole:
                yield from (of(counter) - of(start), of(start) - of(counter))
        for node in walk(body.nodes, into_loops=False):
            self._sums.note(node)
            if node.op in ("=", "≠") and (gap := self._gap(node)) and not counters.keys().isdisjoint(gap.terms):
                is_outside = (unknown in counters or unknown in self._order for unknown in gap.terms)
                yield from (gap, gap * -1) if all(is_outside) else ()

    def _keep_true_guesses(self, loop: Node, call: Node) -> bool:
        """Gives whether any was dropped."""
        pairs = list(zip(loop.blocks[0].params, call.args, strict=True))
        values: dict[Unknown, Affine] = {p: self._sums.of(arg) for p, arg in pairs if arg in self._whole}
        unsure = {param for param, arg in pairs if arg not in self._whole}
        guesses = self._guesses[loop]
        self._guesses[loop] = [g for g in guesses if unsure.isdisjoint(g.terms) and self._follows(g.given(values))]
        return len(self._guesses[loop]) < len(guesses)

    def _gap(self, test: Node) -> Affine | None:
        """The second operand less the first."""
        if test.rank or not all(arg in self._whole for arg in test.args):
            return None
        return self._sums.of(test.args[1]) - self._sums.of(test.args[0])

    def _implied(self, test: Node, holds: bool) -> Iterator[Affine]:
        yield from implied(test, holds, self._gap, self._follows)
        if test.op in ("isIndex", "isSize") and holds and not test.rank and test.args[0] in self._whole:
            yield self._sums.of(test.args[0])
            if test.op == "isIndex" and (gap := self._gap(test)):
                yield gap - 1

    def _holds(self, test: Node, depth: int = _DEEPEST) -> bool:
        if test.op in ("∧", "spread") and depth:
            return all(self._holds(arg, depth - 1) for arg in test.args)
        if test.op == "approaches" and all(arg in self._whole for arg in test.args):
            counter, step, goal = map(self._sums.of, test.args)
            return not step.terms and self._follows((goal - counter) * step.constant)
        is_whole = test.args and all(arg in self._whole for arg in test.args)
        goals = required(test, self._sums.of(test.args[0]), self._sums.of(test.args[-1])) if is_whole else None
        return all(self._follows_everywhere(goal, test.shape) for goal in goals) if goals else test.equals(1)

    def _follows_everywhere(self, goal: Affine, shape: Sequence[Node]) -> bool:
        """Along each axis it is least at one end."""
        ends: dict[Unknown, Affine] = {}
        for axis, size in enumerate(shape):
            is_falling = goal.terms.get(axis, 0) < 0
            if is_falling and size not in self._whole:
                return False
            ends[axis] = self._sums.of(size) - 1 if is_falling else Affine()
        return self._follows(goal.given(ends))

    def _follows(self, goal: Affine) -> bool:
        self._steps = _STEPS
        return self._search(goal)

    def _search(self, goal: Affine) -> bool:
        if not goal.terms:
            return goal.constant >= 0
        unknown = self._latest(goal)
        factor, self._steps = goal.terms[unknown], self._steps - 1
        for fact in reversed(self._facts[unknown]):
            own = fact.terms[unknown]
            # A whole number above −1 is 0 or more.
            if self._steps > 0 and own * factor > 0 and self._search((goal + 1) * abs(own) - 1 - fact * abs(factor)):
                return True
        if isinstance(unknown, Node) and unknown.op in ("min", "max") and self._steps > 0:
            return all(self._search(goal.given({unknown: self._sums.of(arg)})) for arg in unknown.args)
        return False
