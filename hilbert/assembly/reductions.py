"""Sums and maxima over some axes of a formula, with the running values in vector registers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from hilbert.assembly.code import LANES, Cell, Code
from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import INDEX, REAL, TRUTH, Register
from hilbert.assembly.tensors import Buffer, Index, Sizes, bodies, every_entry, groups, is_small, width_of

# A term is given its index along the kept axes, and along the reduced ones.
Term: TypeAlias = Callable[[Index, Index], Register]
# This many independent accumulators hide the latency of an addition.
_CHAINS = 8
_ROWS = 4


class _Accumulator:
    """Accumulates one reduction in several independent chains, which are combined at the end."""

    def __init__(self, code: Code, start: float, kind: str, combine: Callable[[Register, Register], Register]) -> None:
        self._code, self._gap, self._start, self._kind, self._combine = code, code.gap(), start, kind, combine
        self._cells: dict[tuple[int, int], Cell] = {}
        self._block = code.block

    def add(self, term: Register, chain: int) -> None:
        key = term.width, chain
        if key not in self._cells and self._code.block == self._block:
            # No loop has begun, so the first term can be the start.
            self._cells[key] = self._code.variable(term)
            return
        if key not in self._cells:
            self._cells[key] = self._code.preset(self._gap, self._code.constant(self._start, self._kind, term.width))
        self._cells[key].set(self._combine(term, self._cells[key].get()))

    def result(self, width: int) -> Register:
        parts = [cell.get() for cell in self._cells.values()] or [self._code.constant(self._start, self._kind, width)]
        while True:
            parts.sort(key=lambda part: -part.width)
            first = parts.pop(0)
            if parts and parts[0].width == first.width:
                parts.append(self._combine(first, parts.pop(0)))
            elif first.width > width and first.kind == TRUTH:
                parts.append(first.any())
            elif first.width > width:
                half = first.width // 2
                parts += [first.lanes(range(half)), first.lanes(range(half, 2 * half))]
            else:
                return first


def _accumulate(term: Register, total: Register) -> Register:
    factors = term.operands_of("mul")
    return factors[0].times_plus(factors[1], total) if factors else term + total


class Sum(_Accumulator):
    def __init__(self, code: Code) -> None:
        super().__init__(code, 0.0, REAL, _accumulate)


class Count(_Accumulator):
    """Sums truth values across the lanes by counting bits."""

    def __init__(self, code: Code) -> None:
        super().__init__(code, 0, INDEX, operator.add)

    def add(self, term: Register, chain: int) -> None:
        super().add(self._code.call("llvm.ctpop.i64", INDEX, term.truth().bits()), 0)


class Largest(_Accumulator):
    """Takes the maximum of terms that cannot be NaN."""

    def __init__(self, code: Code) -> None:
        super().__init__(code, -math.inf, REAL, lambda a, b: (a > b).select(a, b))


class Maximum(Largest):
    """Takes a maximum, and watches for NaN on the side. That leaves a single instruction on the chain."""

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._has_nan = _Accumulator(code, False, TRUTH, operator.or_)

    def add(self, term: Register, chain: int) -> None:
        super().add(term, chain)
        self._has_nan.add(term.is_nan(), 0)

    def result(self, width: int) -> Register:
        return super().result(width).unless(self._has_nan.result(width), lambda: math.nan)


class Nest(NamedTuple):
    """Writes a reduction's loops. Lanes run along the last reduced axis if `across`, and else the last kept one."""

    frame: Frame
    kept: Sizes
    reduced: Sizes
    across: bool
    width: int = LANES

    def reduce(self, kind: type[Sum | Count | Largest], term: Term, result: Buffer | None = None) -> Buffer:
        frame, result = self.frame, result or self.frame.new(self.kept)
        for tile in self._tiles():
            totals = [kind(frame) for _ in tile]
            for chain, inner in self._terms(len(tile)):
                for outer, total in zip(tile, totals, strict=True):
                    value = term(outer, inner).repeated(width_of(outer + inner))
                    if self.across and (value.width == 1 or self.reduced[-1].known is None):
                        # A single chain waits less for an addition than for a multiply-add, so the two are kept apart.
                        value.origin = None
                    total.add(value, chain)
            for outer, total in zip(tile, totals, strict=True):
                result.set(outer, total.result(width_of(outer)))
        return result

    def one_sum(self, term: Term, outer: Index) -> Register:
        """Adds up the few terms of one result. Such short sums need not be stored, so they fuse with their user."""
        total = Sum(self.frame)
        for inner in every_entry(self.frame, self.reduced):
            total.add(term(outer, inner).repeated(width_of(outer)), 0)
        return total.result(width_of(outer))

    @property
    def _is_cold(self) -> bool:
        """Says whether the work is small and seldom done. It is then written compactly, which is quicker to compile."""
        is_brief = is_small(self.kept + self.reduced, 2**12 if self.frame.is_repeated else 2**16)
        return self.frame.lanes == 1 or (is_brief and not self.frame.is_hot)

    @property
    def _chains(self) -> int:
        """Gives the number of accumulators. They may take half the registers, since more would spill to memory."""
        return min(_CHAINS, self.frame.register_entries // (2 * LANES))

    def _tiles(self) -> Iterator[list[Index]]:
        """Gives the sets of results that are worked out together, in one pass over the reduced axes."""
        frame, kept = self.frame, self.kept
        inner = math.inf if self._is_cold else bodies(self.reduced, in_lanes=self.across)
        if self.across or not kept or self._is_cold:
            yield from ([index] for index in every_entry(frame, kept, inner))
        else:
            for together in self._rows(inner * bodies(kept[-1:], in_lanes=True)):
                for group in groups(frame, kept[-1], self._chains if kept[-1].known else 1, LANES, inner):
                    yield [(*row, run) for row in together for run in group]

    def _rows(self, inner: float) -> Iterator[Sequence[Index]]:
        """Groups the rows of a large matrix product to share their loads, as far as the registers allow."""
        frame, kept = self.frame, self.kept
        runs = min(bodies(kept[-1:], in_lanes=True), self._chains)
        together = min(int(frame.register_entries * 3 / 4 / (runs * LANES)), _ROWS)
        if len(kept) != 2 or together < 2 or is_small(kept + self.reduced, 2**12) or not is_small(kept, 2**16):
            yield from ([row] for row in every_entry(frame, kept[:-1], inner))
        else:
            yield from ([(row,) for row in group] for group in groups(frame, kept[0], together, 1, math.inf))

    def _terms(self, tile: int) -> Iterator[tuple[int, Index]]:
        """Gives the index of each term along the reduced axes, with the chain that it goes to."""
        if not self.reduced:
            yield 0, ()
            return
        last, width = self.reduced[-1], self.width if self.across else 1
        chains = max(1, min(self._chains // max(tile, 2), (last.known or 0) // 2))
        if self._is_cold:
            yield from ((0, index) for index in every_entry(self.frame, self.reduced, math.inf))
            return
        for leading in every_entry(self.frame, self.reduced[:-1], tile * bodies((last,), in_lanes=self.across)):
            for group in groups(self.frame, last, chains, width, tile):
                yield from ((chain, (*leading, position)) for chain, position in enumerate(group))
