"""Holds the values of a recursion's calls in a kernel.

A return jumps into the middle of the body, so every value that outlives a self-call is first given a place in memory,
which the call saves and restores. The place of a small tensor holds its entries, and that of a large one its address.
Large tensors that a call makes lie in an arena, which shrinks again as calls return.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import POINTER, Register
from hilbert.assembly.tensors import Buffer, Home, Sizes, Tensor, entries, is_small, scalar


class Address(Buffer):
    """Holds the address of a large tensor, and is saved like a scalar."""

    def __init__(self, frame: Frame, homes: frozenset[Home] = frozenset()) -> None:
        super().__init__(frame.on_stack(()).address, (), homes | {Home()})

    def tensor(self, sizes: Sizes) -> Buffer:
        return Buffer(self.code.load(self.address, POINTER), sizes, self.homes, whole=False)


def _entries(frame: Frame, tensors: Iterable[Tensor]) -> Register:
    return sum((entries(frame, tensor.sizes) for tensor in tensors), frame.value(0))


class _Memory:
    """Manages memory as a stack. When it grows, its contents are copied over if `moves` is set, and else stay put."""

    def __init__(self, frame: Frame, moves: bool) -> None:
        self._frame, self._home, self._moves = frame, frame.room(keeps_all=not moves), moves
        self.top, self._capacity, self._address = frame.variable(0), frame.variable(-1), frame.variable(frame.null)

    def push(self, tensors: Sequence[Tensor]) -> list[Buffer]:
        frame, top, copies = self._frame, self.top.get(), []
        end = top + _entries(frame, tensors)
        with frame.when(end > self._capacity.get(), rarely=True):
            larger = frame.reserve(self._home, (end * 2,))
            if self._moves:
                larger.reshaped((top,)).fill(self._at(frame.value(0), (top,)))
            self._address.set(larger.address)
            self._capacity.set(end * 2)
        for tensor in tensors:
            copies.append(self._at(top, tensor.sizes))
            copies[-1].fill(tensor)
            top += entries(frame, tensor.sizes)
        self.top.set(top)
        return copies

    def pop(self, places: Sequence[Buffer]) -> None:
        for place in reversed(places):
            self.top.set(self.top.get() - entries(self._frame, place.sizes))
            place.fill(self._at(self.top.get(), place.sizes))

    def _at(self, offset: Register, sizes: Sizes) -> Buffer:
        return Buffer(self._frame.offset(self._address.get(), offset), sizes, frozenset(), whole=False)


class CallStack:
    def __init__(self, frame: Frame, outside: Iterable[Tensor], has_large: bool) -> None:
        self._frame, self._saved, self.has_large = frame, _Memory(frame, moves=True), has_large
        self._arena = _Memory(frame, moves=False) if has_large else None
        # The running call has taken the arena from here on.
        self._base = frame.copy(scalar(frame.value(0).real()))
        # No call overwrites this memory, so an address in it can stand for a tensor.
        self.lasting = {home for tensor in outside for home in tensor.homes}

    def place(self, sizes: Sizes | None, like: Tensor | None = None) -> Buffer:
        """Makes a place for a value. None stands for sizes that differ from call to call."""
        if sizes is not None and is_small(sizes):
            return self._frame.on_stack(sizes)
        address = Address(self._frame, like.homes if like and self._is_lasting(like) else frozenset())
        self.lasting |= address.homes
        return address

    def _is_lasting(self, tensor: Tensor) -> bool:
        return isinstance(tensor, Buffer) and tensor.homes <= self.lasting

    def made_lasting(self, tensor: Tensor) -> Buffer:
        """Gives a large tensor itself if no call overwrites it, and otherwise a copy in the arena."""
        assert self._arena
        if isinstance(tensor, Buffer) and self._is_lasting(tensor):
            return tensor
        self.lasting.add(home := Home())
        return Buffer(self._arena.push([tensor])[0].address, tensor.sizes, frozenset([home]), whole=False)

    def assign(self, pairs: Sequence[tuple[Buffer, Tensor]], ends_call: bool = False) -> None:
        """Sets these places all at once. If a call ends here, whatever else it has put in the arena is dead."""
        frame, arena = self._frame, self._arena
        small = [(place, frame.copy(tensor)) for place, tensor in pairs if not isinstance(place, Address)]
        large = {place: self.made_lasting(tensor) for place, tensor in pairs if isinstance(place, Address)}
        for place, tensor in large.items():
            frame.store(place.address, tensor.address)
        if arena and ends_call:
            base = self._base.real().index()
            # Live tensors move down only when there is more dead memory than live, so the copying is amortised.
            with frame.when(arena.top.get() - base > _entries(frame, large.values()) * 2):
                copies = arena.push(list(large.values()))
                arena.top.set(base)
                for place, tensor in zip(large, arena.push(copies), strict=True):
                    frame.store(place.address, tensor.address)
        for target, copy in small:
            target.fill(copy)

    def save(self, places: Sequence[Buffer], resumption: int) -> None:
        """Begins a call, which will return to the resumption point with that number."""
        base = [self._base] if self._arena else []
        self._saved.push([*places, *base, scalar(self._frame.value(resumption).real())])
        if self._arena:
            self._base.set((), self._arena.top.get())

    def resumption(self) -> Register:
        self._saved.pop([number := self._frame.on_stack(())])
        return number.real()

    def restore(self, places: Sequence[Buffer]) -> None:
        self._saved.pop([*places, self._base] if self._arena else places)
