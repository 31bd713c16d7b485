"""Tensors inside a kernel: either memory, or a recipe for any entry. Recipes are how operations fuse."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from hilbert.assembly.code import LANES, Cell, Code
from hilbert.assembly.registers import INDEX, REAL, Operand, Progression, Register

# A position in an index may have lanes. Neighbouring entries are a progression with the step 1.
Index: TypeAlias = tuple[Register, ...]
Sizes: TypeAlias = tuple[Register, ...]


@dataclass(eq=False)
class Home:
    """Names a piece of memory: on the stack, or an array that Python keeps in a slot of the frame."""

    slot: int | None = None
    # This says whether a tensor may lie anywhere in it.
    is_roomy: bool = False
    # This says whether it is written an entry at a time. Reading those back in lanes would make the processor wait.
    is_patched: bool = False
    # This says whether nothing writes to it while the kernel runs.
    is_constant: bool = False
    # The address and the value of the last entry written, where a loop keeps those at hand.
    latest: tuple[Cell, Cell] | None = None


def width_of(index: Index) -> int:
    return max([1, *[position.width for position in index]])


def _step_along(axis: int, index: Index) -> int | None:
    """Gives the step between the lanes of an index, if they differ on this axis alone and by a fixed amount."""
    position, is_alone = index[axis], sum(each.width > 1 for each in index) == 1
    return position.step if is_alone and isinstance(position, Progression) else None


def entries(code: Code, sizes: Sequence[Register]) -> Register:
    return functools.reduce(operator.mul, sizes, code.value(1))


class Tensor:
    # This says whether every entry is known to be 0 or 1.
    is_truth = False

    def __init__(self, sizes: Sizes, at: Callable[[Index], Register], *sources: Tensor) -> None:
        self.sizes, self.at = sizes, at
        # The memory that it may read.
        self.homes: frozenset[Home] = frozenset[Home]().union(*[each.homes for each in sources])

    def real(self, index: Index = ()) -> Register:
        return self.at(index).real()

    def read_behind(self) -> frozenset[Home]:
        """Gives the memory that it cannot be stored in, since an entry may read what an earlier one would overwrite."""
        return self.homes

    def flattened(self) -> Tensor | None:
        """Gives the same entries along one axis, if that needs no division."""
        return self if len(self.sizes) <= 1 else None


def scalar(value: Register) -> Tensor:
    return Tensor((), lambda _: value)


class Mapped(Tensor):
    """Applies a function to the operands' entries at the same index."""

    def __init__(self, function: Callable[..., Register], operands: Sequence[Tensor], is_truth: bool = False) -> None:
        super().__init__(max((operand.sizes for operand in operands), key=len), self._entry, *operands)
        self._function, self._operands, self.is_truth = function, operands, is_truth
        self._last: tuple[Index, Register] | None = None
        self._flat = functools.cache(self._flatten)
        self._behind = frozenset[Home]().union(*(operand.read_behind() for operand in operands))

    def _entry(self, index: Index) -> Register:
        # Several users within one formula ask with the very same index.
        if self._last is None or self._last[0] is not index:
            self._last = index, self._function(*(each.at(index if each.sizes else ()) for each in self._operands))
        return self._last[1]

    def read_behind(self) -> frozenset[Home]:
        return self._behind

    def flattened(self) -> Tensor | None:
        return self._flat(self.sizes[0].code.block) if self.sizes else self

    def _flatten(self, block: str) -> Tensor | None:
        """Its length is worked out in the present block, so the result serves no other."""
        flat = [each for operand in self._operands if (each := operand.flattened())]
        return Mapped(self._function, flat, self.is_truth) if len(flat) == len(self._operands) else None


class Joined(Tensor):
    """Stands for the rows of several tensors, end to end. It can only be stored, which each part does for itself."""

    def __init__(self, parts: Sequence[Tensor]) -> None:
        length = functools.reduce(operator.add, (part.sizes[0] for part in parts))
        super().__init__((length, *parts[0].sizes[1:]), self._refuse, *parts)
        self.parts = parts

    def _refuse(self, index: Index) -> Register:
        raise AssertionError("joined rows have no recipe")


class Buffer(Tensor):
    """Holds entries in memory, last axis fastest. `whole` says that it is all of its home, in the home's own shape."""

    def __init__(self, address: Register, sizes: Sizes, homes: frozenset[Home], whole: bool = True) -> None:
        super().__init__(sizes, self._load)
        self.code, self.address, self.homes, self.whole = address.code, address, homes, whole

    def address_of(self, index: Index, lane: int | None = 0) -> Register:
        """Gives the address of one lane of an index, or for None those of all."""
        offset = self.code.value(0)
        for size, position in zip(self.sizes, index, strict=True):
            start = position if lane is None else position.lanes([lane])
            offset = start if offset.known == 0 else offset * size + start
        return self.code.offset(self.address, offset)

    def _load(self, index: Index) -> Register:
        code, width = self.code, width_of(index)
        if width == 1:
            if code.may_reread and len(self.homes) == 1 and (latest := next(iter(self.homes)).latest):
                return self._load_unless_latest(self.address_of(index), *latest)
            is_constant = bool(self.homes) and all(home.is_constant for home in self.homes)
            return code.load(self.address_of(index), is_constant=is_constant)
        if _step_along(-1, index) == 1:
            return code.load(self.address_of(index), REAL, width)
        column, stride = index[-1].known, self.sizes[-1].known or 0
        if stride <= LANES and column in range(stride) and len(index) > 1 and _step_along(-2, index) == 1:
            # The columns of a narrow matrix share these rows, which LLVM then transposes in registers.
            rows = code.load(self.address_of((*index[:-1], code.value(0))), REAL, width * stride)
            return rows.lanes(range(column, width * stride, stride))
        # One load for each lane is quicker than the processor's gather.
        return code.join([code.load(self.address_of(index, lane)) for lane in range(width)])

    def _load_unless_latest(self, address: Register, place: Cell, latest: Cell) -> Register:
        """Takes the entry last stored from a register. To load it back would take as long as four additions."""
        value = self.code.variable(latest.get())
        with self.code.when(~address.equals(place.get())):
            value.set(self.code.load(address, is_volatile=True))
        return dataclasses.replace(value.get(), is_carried=True)

    def gather(self, index: Index, present: Register, absent: float) -> Register:
        """Reads lanes from anywhere. Those that are not present touch no memory."""
        code, width = self.code, width_of(index)
        if width == 1:
            return code.load(present.select(self.address_of(index), code.table([absent])))
        mask, rest, eight = present.repeated(width), code.constant(absent, REAL, width), code.constant(8, "i32")
        if (step := _step_along(-1, index)) in (1, -1):
            order = range(width)[::step]
            arguments = self.address_of(index, order[0]), eight, mask.lanes(order), rest
            return code.call(f"llvm.masked.load.v{width}f64.p0", REAL, *arguments, width=width).lanes(order)
        arguments = self.address_of(index, None), eight, mask, rest
        return code.call(f"llvm.masked.gather.v{width}f64.v{width}p0", REAL, *arguments, width=width)

    def set(self, index: Index, value: Operand) -> None:
        address, lanes = self.address_of(index), self.code.value(value, REAL).real().repeated(width_of(index))
        self.code.store(address, lanes)
        for place, latest in filter(None, (home.latest for home in self.homes)):
            place.set(address if lanes.width == 1 else self.code.null)
            latest.set(lanes.lanes([0]))

    def part(self, leading: Index) -> Buffer:
        sizes = self.sizes[len(leading) :]
        return Buffer(self.address_of(leading + (self.code.value(0),) * len(sizes)), sizes, self.homes, whole=False)

    def rows(self, start: Register, count: Register) -> Buffer:
        return self.part((start,)).reshaped((count, *self.sizes[1:]))

    def reshaped(self, sizes: Sizes) -> Buffer:
        return Buffer(self.address, sizes, self.homes, whole=False)

    def read_behind(self) -> frozenset[Home]:
        return frozenset()

    def flattened(self) -> Buffer:
        return self.reshaped((entries(self.code, self.sizes),))

    def fill(self, source: Tensor) -> None:
        """Stores a tensor of the same shape, or a scalar everywhere."""
        # A call of `memmove` is short to write, but a loop is quicker on a few entries, and notes the last one written.
        is_inline = self.code.is_hot or any(home.latest for home in self.homes)
        if isinstance(source, Joined):
            start = self.code.value(0)
            for part in source.parts:
                self.rows(start, part.sizes[0]).fill(part)
                start += part.sizes[0]
        elif is_small(self.sizes, LANES) and is_patched(source):
            for home in self.homes:
                home.is_patched = True
            for index in every_entry(self.code, self.sizes):
                self.set(index, source.at(index if source.sizes else ()))
        elif isinstance(source, Buffer) and source.sizes and not (is_small(self.sizes) or is_inline):
            self.code.move(self.address, source.address, entries(self.code, self.sizes))
        else:
            fill_together([self], [source])


def fill_together(targets: Sequence[Buffer], sources: Sequence[Tensor]) -> None:
    """Stores several tensors in one pass. Each entry is read from all the sources before any target is written."""
    flat = [] if len(targets[0].sizes) < 2 or is_small(targets[0].sizes) else [each.flattened() for each in sources]
    if flat and all(flat):
        targets, sources = [target.flattened() for target in targets], list(filter(None, flat))
    for index in every_index(targets[0].code, targets[0].sizes):
        for target, lanes in zip(targets, [each.at(index if each.sizes else ()) for each in sources], strict=True):
            target.set(index, lanes)


def is_patched(tensor: Tensor) -> bool:
    return bool(tensor.sizes) and any(home.is_patched for home in tensor.homes)


def most(size: Register) -> float:
    """Gives the most that a size can be."""
    return max(size.at_most if size.known is None else float(size.known), 0)


def is_small(sizes: Sizes, most: int = 64) -> bool:
    """Says whether the sizes are compiled in, and make no more than that many entries."""
    known = [size.known for size in sizes]
    return None not in known and math.prod(known) <= most


def _run(start: Register, width: int) -> Register:
    return Progression(start, 1, INDEX, width) if width > 1 else start


def bodies(sizes: Sizes, in_lanes: bool = False) -> float:
    """Gives how many copies of its innermost work a nest of loops would hold if it were unrolled."""
    counts = [math.inf if size.known is None else max(size.known, 1) for size in sizes]
    if in_lanes and sizes and sizes[-1].known:
        counts[-1] = sizes[-1].known // LANES + (sizes[-1].known % LANES).bit_count()
    return math.prod(counts)


def groups(code: Code, size: Register, most: int, width: int, inner: float = 1) -> Iterator[Sequence[Register]]:
    """Covers an axis, up to `most` runs of `width` at a time. What is left over goes in narrower runs."""
    if size.known is None and size.at_most < LANES:
        yield from ([position] for position in code.count(0, size, inner))
        return
    span = most * width
    if size.known is None or size.known >= span:
        for turn in code.count(0, size // span, most * inner):
            yield [_run(turn * span + step, width) for step in range(0, span, width)]
    if size.known is None:
        if span > 1:
            yield from ([position] for position in code.count(size // span * span, size))
        return
    rest, start = [], size.known // span * span
    while start < size.known:
        while start + width > size.known:
            width //= 2
        rest.append(_run(code.value(start), width))
        start += width
    if rest:
        yield rest


def every_entry(code: Code, sizes: Sizes, inner: float = 1) -> Iterator[Index]:
    """Writes loops over every entry. `inner` says how many bodies the caller writes for each."""
    if not sizes:
        yield ()
        return
    for leading in every_entry(code, sizes[:-1], inner * bodies(sizes[-1:])):
        for position in code.count(0, sizes[-1], inner):
            yield (*leading, position)


def every_index(code: Code, sizes: Sizes) -> Iterator[Index]:
    """Writes loops like `every_entry`, with the last axis in vector lanes."""
    if not sizes:
        yield ()
        return
    # Entrywise work gains less from being written out than a contraction does, and its bodies are longer.
    for leading in every_entry(code, sizes[:-1], 4 * bodies(sizes[-1:], in_lanes=True)):
        for group in groups(code, sizes[-1], 1, LANES if is_small(sizes[-1:]) else code.lanes, 4):
            yield from ((*leading, position) for position in group)
