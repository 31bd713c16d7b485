"""Where a value waits while control flows: across the arms of a branch, and from one turn of a loop to the next."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from hilbert.assembly.code import POINTER, REAL
from hilbert.assembly.frame import Frame
from hilbert.assembly.tensors import Buffer, Home, Sizes, Tensor, is_small, scalar


class Phi:
    """Receives a value from one of several paths. A small one is copied, and a large one passed by address."""

    def __init__(self, frame: Frame, rank: int, sizes: Sizes | None) -> None:
        self._frame, self.homes = frame, frozenset[Home]()
        self._cell = frame.cell(POINTER if rank else REAL)._replace(is_pinned=frame.keeping)
        self._small = frame.new(sizes) if rank and sizes is not None and is_small(sizes) else None

    def receive(self, tensor: Tensor) -> None:
        if self._small is not None:
            self._small.fill(tensor)
        elif not tensor.sizes:
            self._cell.set(tensor.real())
        else:
            buffer = tensor if isinstance(tensor, Buffer) and tensor.whole else self._frame.copy(tensor)
            self._cell.set(buffer.address)
            self.homes |= buffer.homes

    def value(self, sizes: Sizes) -> Tensor:
        return self._small or (Buffer(self._cell.get(), sizes, self.homes) if sizes else scalar(self._cell.get()))


class Carried:
    """One argument of a loop, in memory that the loop has to itself."""

    def __init__(self, frame: Frame, start: Tensor, is_writable: bool, varies: bool) -> None:
        self._frame, self._growable = frame, frame.growable() if varies else None
        self._cell = frame.cell(REAL)
        self._buffer: Buffer | None = None
        if not start.sizes:
            self._cell.set(start.real())
        elif self._growable:
            frame.reserve(self._growable, start.sizes).fill(start)
        else:
            # The schedule has handed a writable tensor over, so the loop may keep its memory.
            self._buffer = frame.stored(start) if is_writable and not is_small(start.sizes) else frame.copy(start)
        self.homes = self._buffer.homes if self._buffer else frozenset(filter(None, [self._growable]))

    def value(self, sizes: Sizes) -> Tensor:
        if self._growable:
            return self._frame.contents(self._growable, sizes)
        return self._buffer or scalar(dataclasses.replace(self._cell.get(), is_late=True))

    def _write(self, tensor: Tensor) -> None:
        frame = self._frame
        if not tensor.sizes:
            self._cell.set(tensor.real())
        elif isinstance(tensor, Buffer) and tensor.homes & self.homes:
            # It was updated in place, on some paths or on all.
            mine = self.value(tensor.sizes)
            assert isinstance(mine, Buffer)
            with frame.when(~tensor.address.equals(mine.address)):
                self._store(tensor)
        else:
            self._store(tensor)

    def _store(self, tensor: Tensor) -> None:
        target = self._frame.reserve(self._growable, tensor.sizes) if self._growable else self._buffer
        assert target is not None
        target.fill(tensor)

    @staticmethod
    def advance(frame: Frame, places: Sequence[Carried], tensors: Sequence[Tensor]) -> None:
        """Sets all the arguments at once. What is computed from an old one is put aside before any is overwritten."""
        every = frozenset[Home]().union(*(place.homes for place in places))
        staged = []
        for place, tensor in zip(places, tensors, strict=True):
            at_risk = (every - place.homes) | (place.homes & tensor.read_elsewhere())
            staged.append(frame.copy(tensor) if tensor.homes & at_risk else tensor)
        for place, tensor in zip(places, staged, strict=True):
            place._write(tensor)
