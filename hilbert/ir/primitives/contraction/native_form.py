"""Compiles contractions to machine code."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence

from hilbert.assembly import elementary
from hilbert.assembly.code import LANES
from hilbert.assembly.frame import Frame
from hilbert.assembly.reductions import Count, Largest, Maximum, Nest, Sum, Term
from hilbert.assembly.registers import INDEX, TRUTH, Register
from hilbert.assembly.tensors import Buffer, Index, Mapped, Tensor, groups, is_patched, is_small, most, scalar
from hilbert.ir.primitives.contraction.subscripts import EMPTY, SUM, Subscripts, in_steps
from hilbert.ir.primitives.table import Destination, WhenSmall

# This stands in for the length of a long axis when the contraction order is chosen.
_LONG = 10_000
# No more results than this are kept in registers, or close by.
_FEW_RESULTS = 256
# A loop gets through this many terms in the time that a call of NumPy takes.
_TERMS_OF_A_CALL = 32**3


def contract(target: Destination[Subscripts], *given: Tensor) -> Tensor | WhenSmall | None:
    sizes = list(_sizes(target.attr, given).values())
    if not _is_for_numpy(target.attr, sizes):
        return _in_steps(target, given)
    if not target.frame.is_repeated:
        return None
    terms = functools.reduce(operator.mul, (size.real() for size in sizes))
    return WhenSmall(terms <= _TERMS_OF_A_CALL, lambda: [_in_steps(target, given)])


def _in_steps(target: Destination[Subscripts], given: Sequence[Tensor]) -> Tensor:
    subscripts, sizes = target.attr, _sizes(target.attr, given)
    shapes = tuple(tuple(sizes[label].known or _LONG for label in labels) for labels in subscripts.inputs)
    result = in_steps(subscripts, shapes, given, functools.partial(_one_pass, target.frame))
    lengths = [sizes[label] for label in subscripts.reduced if not sizes[label].known]
    if subscripts.is_one_pass or not lengths:
        return result
    # An infinite factor that was taken out of a reduction with no terms has made NaN of it.
    has_terms = functools.reduce(operator.and_, (length > 0 for length in lengths))
    empty = EMPTY[subscripts.semiring.plus]
    return target.frame.copy(Mapped(lambda value: has_terms.select(value.real(), empty), [result]))


def _sizes(subscripts: Subscripts, operands: Sequence[Tensor]) -> dict[int, Register]:
    pairs = zip(sum(subscripts.inputs, ()), (size for operand in operands for size in operand.sizes), strict=True)
    return dict(sorted(pairs, key=lambda pair: pair[1].known is not None))


def _is_for_numpy(subscripts: Subscripts, sizes: Sequence[Register]) -> bool:
    """Says whether to call NumPy: BLAS is best at large products, and several long axes need a plan at run time."""
    known = tuple(size for size in sizes if size.known is not None)
    long_axes = len(sizes) - len(known)
    if not subscripts.is_one_pass and long_axes > 1:
        return True
    is_matrix_product = len(subscripts.inputs) > 1 and all(len(labels) < len(sizes) for labels in subscripts.inputs)
    is_large = long_axes > 1 or not is_small(known, 32**2 if long_axes else 100**3)
    return subscripts.semiring == SUM and is_matrix_product and is_large


def _one_pass(frame: Frame, step: Subscripts, *given: Tensor) -> Tensor:
    plus, operands = step.semiring.plus, list(given)
    if plus != "argmax" and not step.output and step.inputs == (step.labels,) * len(operands) and step.labels:
        flat = [each for operand in operands if (each := operand.flattened())]
        if len(flat) == len(operands) and not is_small(flat[0].sizes):
            step, operands = Subscripts(step.semiring, ((0,),) * len(flat), ()), flat
    is_read_twice = plus in ("logsum", "argmax")
    # A lazy tensor whose entries would be computed twice is stored first.
    operands = [
        frame.stored(operand) if is_read_twice or len(set(labels)) < len(step.labels) else operand
        for operand, labels in zip(operands, step.inputs, strict=True)
    ]
    sizes = _sizes(step, operands)
    lanes = _lane_label(step, sizes)
    reduced = sorted(step.reduced, key=lambda label: label == lanes)
    nest = Nest(frame, tuple(sizes[k] for k in step.output), tuple(sizes[k] for k in reduced), lanes in reduced)
    is_short = not step.output and math.prod(map(most, nest.reduced)) <= LANES
    if is_piecemeal := is_short and any(map(is_patched, operands)):
        nest = nest._replace(width=1)
    times = operator.mul if step.semiring.times == "·" else operator.add

    def term(outer: Index, inner: Index, factors: Sequence[Tensor] = operands) -> Register:
        at = dict(zip((*step.output, *reduced), outer + inner, strict=True))
        indices = (tuple(at[k] for k in labels) for labels in step.inputs)
        with frame.setting(may_reread=is_piecemeal):
            return functools.reduce(times, map(Tensor.real, factors, indices))

    if not reduced:
        return frame.copy(Tensor(nest.kept, lambda index: term(index, ())))
    if plus == "sum" and is_small(nest.reduced, LANES) and not (nest.across or is_small(nest.kept, _FEW_RESULTS)):
        return Tensor(nest.kept, functools.partial(nest.one_sum, term), *operands)
    stored = [each for each in operands if isinstance(each, Buffer) and is_small(each.sizes, _FEW_RESULTS)]
    is_brief = is_small(extent := tuple(sizes.values()), 2**12) and not is_small(extent, LANES)
    if step.semiring == SUM and step.output and is_brief and len(stored) == len(operands):
        # Small products of one shape share their code, so that a draft has far less to compile.
        def write(code: Frame, total: Buffer, *factors: Buffer) -> None:
            own = Nest(code, total.sizes, tuple(code.value(size.known) for size in nest.reduced), nest.across)
            own.reduce(Sum, functools.partial(term, factors=factors), total)

        frame.run(str(step), write, result := frame.new(nest.kept), *stored)
        return result
    if plus == "sum":
        return nest.reduce(Count if nest.across and all(each.is_truth for each in operands) else Sum, term)
    top = nest.reduce(Largest if step.semiring.is_nan_free else Maximum, term)
    if plus == "max":
        return top
    if plus == "argmax" and not step.output and is_small(nest.reduced):
        return _first_in_mask(frame, nest.reduced[0], term, top.real())
    return _log_sum(nest, term, top) if plus == "logsum" else _first_at(nest, term, top, step.semiring.is_nan_free)


def _lane_label(step: Subscripts, sizes: dict[int, Register]) -> int | None:
    """Chooses the label to run along the lanes: one that operands have last, so that its entries are neighbours."""

    def strided(label: int) -> tuple[int, bool]:
        return sum(label in labels[:-1] for labels in step.inputs), sizes[label].known == 1

    # Adding up the lanes of one vector takes longer than fetching them for several results at once.
    terms = math.prod(max(most(sizes[label]), 1) for label in step.reduced)
    if step.output and terms <= min(most(sizes[step.output[-1]]), LANES):
        return step.output[-1]
    return min((*step.output[-1:], *step.reduced), key=strided, default=None)


def _log_sum(nest: Nest, term: Term, top: Tensor) -> Tensor:
    def share(outer: Index, inner: Index) -> Register:
        # Beside the largest term's 1, e⁻⁷⁰⁰ is as good as 0, and keeps exp on its quick path.
        gap = term(outer, inner) - top.at(outer)
        return elementary.exp((gap > -700.0).select(gap, -700.0))

    def restored(total: Register, largest: Register) -> Register:
        return (abs(largest) < math.inf).select(elementary.ln(total) + largest, largest)

    return nest.frame.copy(Mapped(restored, [nest.reduce(Sum, share), top]))


def _first_in_mask(frame: Frame, count: Register, term: Term, top: Register) -> Tensor:
    """Finds the first of up to 64 terms that equals the maximum. Each sets one bit of an integer."""
    mask = frame.value(0)
    for run in (run for group in groups(frame, count, 64, LANES) for run in group):
        value = term((), (run,)).repeated(run.width)
        mask |= (value.equals(top) | value.is_nan()).bits().apply("shl", run.lanes([0]))
    return scalar(frame.call("llvm.cttz.i64", INDEX, mask, frame.constant(0, TRUTH)).real())


def _first_at(nest: Nest, term: Term, top: Tensor, is_nan_free: bool) -> Tensor:
    """Finds the first term that equals the maximum, by a second reduction."""

    def earliness(outer: Index, inner: Index) -> Register:
        value = term(outer, inner)
        is_top = value.equals(top.at(outer))
        return (is_top if is_nan_free else is_top | value.is_nan()).select((last - inner[0]).real(), 0.0)

    # Counted from the end, the other terms can be 0, which takes only a mask.
    last = nest.reduced[0] - 1
    return nest.frame.copy(Mapped(last.real().__sub__, [nest.reduce(Largest, earliness)]))
