"""Tensors inside a kernel: either memory, or a recipe for any entry. Recipes are how operations fuse."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from hilbert.assembly.code import Cell, Code
from hilbert.assembly.registers import INDEX, REAL, Operand, Progression, Register

LANES = 8


class Run(NamedTuple):
    """Neighbouring positions on one axis, which are handled as the lanes of a vector."""

    start: Register
    width: int


Position: TypeAlias = Register | Run
Index: TypeAlias = tuple[Position, ...]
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


_NOWHERE = frozenset[Home]()


def width_of(index: Sequence[Position]) -> int:
    width = 1
    for position in index:
        if position.width > width:
            width = position.width
    return width


def is_contiguous(index: Index) -> bool:
    return width_of(index) == 1 or (width_of(index[:-1]) == 1 and isinstance(index[-1], Run))


def numbered(position: Position) -> Register:
    return position if isinstance(position, Register) else Progression(position.start, 1, INDEX, position.width)


def entries(code: Code, sizes: Sequence[Register]) -> Register:
    return functools.reduce(operator.mul, sizes, code.value(1))


class Tensor:
    # This says whether every entry is known to be 0 or 1.
    is_truth = False

    def __init__(self, sizes: Sizes, at: Callable[[Index], Register], *sources: Tensor) -> None:
        self.sizes, self.at = sizes, at
        # The memory that it may read.
        self.homes: frozenset[Home] = _NOWHERE.union(*[each.homes for each in sources]) if sources else _NOWHERE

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
        return self._flat()

    def _flatten(self) -> Tensor | None:
        flat = [each for operand in self._operands if (each := operand.flattened())]
        return Mapped(self._function, flat, self.is_truth) if len(flat) == len(self._operands) else None


class Spread(Tensor):
    """Lays each axis of its source along one of its own."""

    def __init__(self, sizes: Sizes, source: Tensor, axes: Sequence[int]) -> None:
        super().__init__(sizes, lambda index: source.at(tuple(index[axis] for axis in axes)), source)
        self.source, self.axes = source, axes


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

    def address_of(self, index: Index) -> Register:
        offset = self.code.value(0)
        for size, position in zip(self.sizes, index, strict=True):
            start = position.start if isinstance(position, Run) else position
            offset = start if offset.known == 0 else offset * size + start
        return self.code.offset(self.address, offset)

    def _load(self, index: Index) -> Register:
        code, width = self.code, width_of(index)
        if width == 1:
            if code.may_reread and len(self.homes) == 1 and (latest := next(iter(self.homes)).latest):
                return self._load_unless_latest(self.address_of(index), *latest)
            is_constant = bool(self.homes) and all(home.is_constant for home in self.homes)
            return code.load(self.address_of(index), is_constant=is_constant)
        positions = tuple(map(numbered, index))

        def address(lane: int) -> Register:
            return self.address_of(tuple(at.lanes([lane]) for at in positions))

        if isinstance(last := positions[-1], Progression) and last.step == 1 and width_of(index[:-1]) == 1:
            return code.load(address(0), REAL, width)
        row, column = positions[-2] if len(positions) > 1 else None, positions[-1]
        is_down = isinstance(row, Progression) and row.step == 1 and width_of((*index[:-2], column)) == 1
        if row and is_down and column.known is not None and is_small(self.sizes[-1:], LANES):
            # The columns of a narrow matrix share these rows, which LLVM then transposes in registers.
            stride, first = self.sizes[-1].known, (*positions[:-2], row.lanes([0]), code.value(0))
            if 0 <= column.known < stride:
                rows = code.load(self.address_of(first), REAL, width * stride)
                return rows.lanes(range(column.known, width * stride, stride))
        # One load for each lane is quicker than the processor's gather.
        return code.join([code.load(address(lane)) for lane in range(width)])

    def _load_unless_latest(self, address: Register, place: Cell, latest: Cell) -> Register:
        """Takes the entry last stored from a register. To load it back would take as long as four additions."""
        value = self.code.variable(latest.get())
        with self.code.when(~address.equals(place.get())):
            value.set(self.code.load(address, is_volatile=True))
        return dataclasses.replace(value.get(), is_carried=True)

    def gather(self, index: Index, present: Register, absent: float) -> Register:
        """Reads lanes from anywhere. Those that are not present touch no memory."""
        code, width = self.code, width_of(index)
        mask, rest, last = present.repeated(width), code.constant(absent, REAL, width), numbered(index[-1])
        if isinstance(last, Progression) and abs(last.step) == 1 and width_of(index[:-1]) == 1:
            order = range(width)[:: last.step]
            address = self.address_of((*index[:-1], last.lanes(order[:1])))
            return code.load_where(mask.lanes(order), address, absent).lanes(order)
        addresses, alignment = self.address_of(tuple(map(numbered, index))), code.constant(8, "i32")
        return code.call(
            f"llvm.masked.gather.v{width}f64.v{width}p0", REAL, addresses, alignment, mask, rest, width=width
        )

    def set(self, index: Index, value: Operand) -> None:
        address, lanes = self.address_of(index), self.code.value(value, REAL).real().repeated(width_of(index))
        self.code.store(address, lanes)
        for place, latest in filter(None, (home.latest for home in self.homes)):
            place.set(address if lanes.width == 1 else self.code.null)
            latest.set(lanes.lanes([0]))

    def part(self, leading: Index) -> Buffer:
        sizes = self.sizes[len(leading) :]
        return Buffer(self.address_of(leading + (self.code.value(0),) * len(sizes)), sizes, self.homes, whole=False)

    def reshaped(self, sizes: Sizes) -> Buffer:
        return Buffer(self.address, sizes, self.homes, whole=False)

    def read_behind(self) -> frozenset[Home]:
        return frozenset()

    def flattened(self) -> Buffer:
        return self.reshaped((entries(self.code, self.sizes),))

    def fill(self, source: Tensor) -> None:
        """Stores a tensor of the same shape, or a scalar everywhere."""
        if isinstance(source, Joined):
            start = self.code.value(0)
            for part in source.parts:
                self.part((start,)).reshaped(part.sizes).fill(part)
                start += part.sizes[0]
            return
        if is_small(self.sizes, LANES) and is_patched(source):
            for home in self.homes:
                home.is_patched = True
            for index in every_entry(self.code, self.sizes):
                self.set(index, source.at(index if source.sizes else ()))
            return
        fill_together([self], [source])


def fill_together(targets: Sequence[Buffer], sources: Sequence[Tensor]) -> None:
    """Stores several tensors in one pass. Each entry is read from all the sources before any target is written."""
    flat = [] if len(targets[0].sizes) < 2 or is_small(targets[0].sizes) else [each.flattened() for each in sources]
    if flat and all(flat):
        targets, sources = [target.flattened() for target in targets], list(filter(None, flat))
    for index in every_index(targets[0].code, targets[0].sizes):
        for target, lanes in zip(targets, [each.at(index if each.sizes else ()) for each in sources], strict=True):
            target.set(index, lanes)


@dataclass(frozen=True)
class WhenSmall:
    """Holds a native form that serves only if a condition on the sizes holds. Otherwise the NumPy form runs."""

    condition: Register
    make: Callable[[], Sequence[Tensor]]


def up_to(
    longest: int, length: Register, make: Callable[[], Sequence[Tensor]]
) -> tuple[Tensor, ...] | WhenSmall | None:
    """Uses a native form for lengths up to a limit. If the length is not compiled in, the kernel chooses as it runs."""
    if length.known is None:
        return WhenSmall(length <= longest, make)
    return tuple(make()) if length.known <= longest else None


def is_patched(tensor: Tensor) -> bool:
    return bool(tensor.sizes) and any(home.is_patched for home in tensor.homes)


def most(size: Register) -> float:
    """Gives the most that a size can be."""
    return max(size.at_most if size.known is None else float(size.known), 0)


def is_small(sizes: Sizes, most: int = 64) -> bool:
    """Says whether the sizes are compiled in, and make no more than that many entries."""
    count = 1
    for size in sizes:
        if size.known is None:
            return False
        count *= size.known
    return count <= most


def run_of(start: Register, width: int) -> Position:
    return Run(start, width) if width > 1 else start


def bodies(sizes: Sizes, in_lanes: bool = False) -> float:
    """Gives how many copies of its innermost work a nest of loops would hold if it were unrolled."""
    counts = [math.inf if size.known is None else max(size.known, 1) for size in sizes]
    if in_lanes and sizes and sizes[-1].known:
        counts[-1] = sizes[-1].known // LANES + (sizes[-1].known % LANES).bit_count()
    return math.prod(counts)


def groups(code: Code, size: Register, most: int, width: int, inner: float = 1) -> Iterator[Sequence[Position]]:
    """Covers an axis, up to `most` runs of `width` at a time. What is left over goes in narrower runs."""
    if size.known is None and size.at_most < LANES:
        yield from ([position] for position in code.count(0, size, inner))
        return
    span = most * width
    if size.known is None or size.known >= span:
        for turn in code.count(0, size // span, most * inner):
            yield [run_of(turn * span + step, width) for step in range(0, span, width)]
    if size.known is None:
        if span > 1:
            yield from ([position] for position in code.count(size // span * span, size))
        return
    rest, start = [], size.known // span * span
    while start < size.known:
        while start + width > size.known:
            width //= 2
        rest.append(run_of(code.value(start), width))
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
