"""Stores values that cross control flow: out of the arms of a branch, and from one turn of a loop to the next."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Sequence

from hilbert.assembly.code import LANES
from hilbert.assembly.frame import STACK_TENSOR, Frame
from hilbert.assembly.registers import INDEX, POINTER, REAL
from hilbert.assembly.tensors import Buffer, Home, Mapped, Sizes, Tensor, entries, fill_together, is_small, scalar


class Place(abc.ABC):
    """Keeps a value that several paths write."""

    # These are the memory that it owns, and the part of that which `write` is sure to overwrite.
    owns = overwrites = frozenset[Home]()
    # The present contents of this memory will still be read once `write` has begun.
    needed = frozenset[Home]()

    @abc.abstractmethod
    def value(self, sizes: Sizes) -> Tensor: ...

    @abc.abstractmethod
    def write(self, tensor: Tensor) -> None: ...

    def clashes_with(self, tensor: Tensor) -> bool:
        """Says whether writing the tensor here could overwrite entries that it has yet to read."""
        return False


def for_result(frame: Frame, sizes: Sizes | None, is_whole_number: bool) -> Place:
    """Makes the place for a result of a branch. None stands for sizes that differ between its arms."""
    if sizes == ():
        return _Number(frame, is_whole_number, None)
    return Fixed(frame.new(sizes, is_kept=True)) if sizes and is_small(sizes) else _Reference(frame)


def for_argument(frame: Frame, start: Tensor, is_writable: bool, varies: bool, is_whole_number: bool) -> Place:
    """Makes the place for an argument of a loop, and writes its start there."""
    if not start.sizes:
        return _Number(frame, is_whole_number, start)
    if is_writable and varies:
        return _Growing(frame, start, frame.room_of(start) or frame.room())
    if is_writable and not is_small(start.sizes):
        # The schedule has handed a writable tensor over, so the loop may keep its memory.
        return Fixed(frame.stored(start))
    is_fixed = not varies and is_small(start.sizes, STACK_TENSOR)
    return Fixed(frame.copy(start)) if is_fixed else _DoubleBuffered(frame, start)


def advance(frame: Frame, places: Sequence[Place], tensors: Sequence[Tensor]) -> None:
    """Sets all the arguments at once. What is computed from an old one is put aside before any is overwritten."""
    staged = []
    for place, tensor in zip(places, tensors, strict=True):
        at_risk = any(tensor.homes & other.overwrites for other in places if other is not place)
        staged.append(frame.copy(tensor) if at_risk or place.clashes_with(tensor) else tensor)
    waiting = dict(zip(places, staged, strict=True))
    while waiting:
        place, first = next(iter(waiting.items()))
        # Formulas of one size are worked out in one pass.
        alike = {each: its for each, its in waiting.items() if _is_formula(each, its) and its.sizes == first.sizes}
        together = alike if place in alike else {place: first}
        waiting = {each: its for each, its in waiting.items() if each not in together}
        needed = [*(its.read_behind() for its in together.values()), *(its.homes for its in waiting.values())]
        for each in together:
            each.needed = frozenset[Home]().union(*needed)
        if len(together) == 1:
            place.write(first)
        else:
            fill_together(
                [each.target(first.sizes) for each in alike if isinstance(each, _DoubleBuffered)], [*alike.values()]
            )


def _is_formula(place: Place, tensor: Tensor) -> bool:
    return isinstance(place, _DoubleBuffered) and isinstance(tensor, Mapped)


def rejoined(frame: Frame, table: Tensor, others: Sequence[Tensor]) -> Tensor:
    """Moves a growing table that one arm of a branch replaced back into its room, so that it can go on growing."""
    rooms = [home for home in table.homes if home.is_roomy and home not in frame.anchored]
    if len(rooms) != 1 or len(table.homes) == 1 or any(rooms[0] in other.homes for other in others):
        return table
    return _Growing(frame, table, rooms[0]).value(table.sizes)


class _Number(Place):
    def __init__(self, frame: Frame, is_whole_number: bool, start: Tensor | None) -> None:
        self._cell, self._is_carried = frame.cell(INDEX if is_whole_number else REAL), start is not None
        self._cell = self._cell.pinned() if frame.keeping and not start else self._cell
        if start:
            self.write(start)

    def value(self, sizes: Sizes) -> Tensor:
        return scalar(dataclasses.replace(self._cell.get(), is_carried=self._is_carried).real())

    def write(self, tensor: Tensor) -> None:
        number = tensor.at(())
        self._cell.set(number.index() if self._cell.kind == INDEX else number.real())
        self._is_carried |= number.is_carried


class _Reference(Place):
    """Keeps the address of a large tensor, wherever that lies."""

    def __init__(self, frame: Frame) -> None:
        self._frame, self._homes, self._whole = frame, frozenset[Home](), True
        self._address = frame.cell(POINTER).pinned() if frame.keeping else frame.cell(POINTER)

    def value(self, sizes: Sizes) -> Tensor:
        return Buffer(self._address.get(), sizes, self._homes, self._whole)

    def write(self, tensor: Tensor) -> None:
        buffer = self._frame.stored(tensor)
        self._address.set(buffer.address)
        self._homes, self._whole = self._homes | buffer.homes, self._whole and buffer.whole


class Fixed(Place):
    """Keeps a small tensor, or one that is written in place, at one address throughout."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer, self.owns, self.overwrites = buffer, buffer.homes, buffer.homes

    def value(self, sizes: Sizes) -> Tensor:
        return self._buffer

    def clashes_with(self, tensor: Tensor) -> bool:
        return bool(self.overwrites & tensor.read_behind())

    def write(self, tensor: Tensor) -> None:
        if isinstance(tensor, Buffer) and tensor.homes & self.overwrites:
            # It was updated in place, on some paths or on all.
            with tensor.code.when(~tensor.address.equals(self._buffer.address)):
                self._buffer.fill(tensor)
        else:
            self._buffer.fill(tensor)


class _Movable(Place):
    """Keeps a tensor by its address, so that passing on a part of it copies nothing."""

    def __init__(self, frame: Frame, home: Home) -> None:
        self._frame, self._home, self._homes, self._address = frame, home, frozenset([home]), frame.cell(POINTER)
        self.owns = self._homes

    def value(self, sizes: Sizes) -> Tensor:
        return Buffer(self._address.get(), sizes, self._homes, whole=False)

    def write(self, tensor: Tensor) -> None:
        if not (isinstance(tensor, Buffer) and self._home in tensor.homes):
            self._store(tensor)
        elif tensor.homes <= self._homes:
            self._address.set(tensor.address)
        else:
            place, capacity = self._frame.locate(self._home, tensor.address)
            for is_outside in self._frame.arms((place < 0) | (place >= capacity)):
                self._store(tensor) if is_outside else self._address.set(tensor.address)

    @abc.abstractmethod
    def _store(self, tensor: Tensor) -> None: ...


class _Growing(_Movable):
    """Keeps a tensor that is written in place and changes size. An inner loop goes on in the same memory."""

    def __init__(self, frame: Frame, start: Tensor, room: Home) -> None:
        super().__init__(frame, room)
        self.overwrites = self._homes
        self.write(start)

    def clashes_with(self, tensor: Tensor) -> bool:
        return not isinstance(tensor, Buffer) and self._home in tensor.homes

    def _store(self, tensor: Tensor) -> None:
        target = self._frame.reserve(self._home, tensor.sizes)
        target.fill(tensor)
        self._address.set(target.address)


class _DoubleBuffered(_Movable):
    """Stores a new value over the old one if it can, and otherwise in the other half of its memory."""

    def __init__(self, frame: Frame, start: Tensor) -> None:
        super().__init__(frame, frame.room())
        first = frame.stored(start)
        self._address.set(first.address)
        self._homes |= first.homes
        self._count = frame.value(0)

    def value(self, sizes: Sizes) -> Tensor:
        self._count = entries(self._frame, sizes)
        return super().value(sizes)

    def _store(self, tensor: Tensor) -> None:
        self.target(tensor.sizes).fill(tensor)

    def target(self, sizes: Sizes) -> Buffer:
        """Moves to where the next value is to be stored."""
        frame, count, old = self._frame, entries(self._frame, sizes), self._address.get()
        memory = frame.reserve(self._home, ((count + LANES) * 2,))
        place, capacity = frame.locate(self._home, old)
        half = frame.aligned(frame.offset(memory.address, (place < capacity // 2).select(capacity // 2, 0)))
        fits = (place >= 0) & (place < capacity) & (count <= self._count)
        self._address.set(half if self._home in self.needed else fits.select(old, half))
        return Buffer(self._address.get(), sizes, self._homes)
