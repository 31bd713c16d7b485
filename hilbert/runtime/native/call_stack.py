"""Holds the values of a recursion's calls in a kernel.

A return jumps into the middle of the body, so every value that outlives a self-call is first given a place in memory,
which the call saves and restores. The place of a small tensor holds its entries, and that of a large one its address.
Large tensors that a call makes lie in an arena, which shrinks again as calls return.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import POINTER, Register
from hilbert.assembly.tensors import Buffer, Home, Joined, Sizes, Tensor, entries, is_small


class Address(Buffer):
    """Holds the address of a large tensor, and is saved like a scalar."""

    def __init__(self, frame: Frame, homes: frozenset[Home] = frozenset()) -> None:
        super().__init__(frame.on_stack(()).address, (), homes | {Home()})

    def tensor(self, sizes: Sizes) -> Buffer:
        return Buffer(self.code.load(self.address, POINTER), sizes, self.homes, whole=False)


class CallStack:
    def __init__(self, frame: Frame, outside: Iterable[Tensor], has_large: bool) -> None:
        self._frame, self.has_large = frame, has_large
        self._stack, self._height = frame.growable(keeps_contents=True), frame.variable(0)
        # When the arena grows, its contents stay in the old array, so their addresses hold.
        self._arena, self._top = frame.room(keeps_all=True), frame.variable(0)
        # The running call has taken the arena from here on.
        self._base = frame.filled((), 0)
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
        """Gives a tensor itself if no call overwrites it, and otherwise a copy in the arena."""
        return tensor if isinstance(tensor, Buffer) and self._is_lasting(tensor) else self._pushed(tensor)

    def _pushed(self, tensor: Tensor) -> Buffer:
        frame, top = self._frame, self._top.get()
        self._top.set(end := top + entries(frame, tensor.sizes))
        self.lasting.add(home := Home())
        address = frame.offset(frame.reserve(self._arena, (end,)).address, top)
        (copy := Buffer(address, tensor.sizes, frozenset([home]), whole=False)).fill(tensor)
        return copy

    def assign(self, pairs: Sequence[tuple[Buffer, Tensor]], ends_call: bool = False) -> None:
        """Sets these places all at once. If a call ends here, whatever else it has put in the arena is dead."""
        frame = self._frame
        small = [(place, frame.copy(tensor)) for place, tensor in pairs if not isinstance(place, Address)]
        large = {place: self.made_lasting(tensor) for place, tensor in pairs if isinstance(place, Address)}
        for place, tensor in large.items():
            frame.store(place.address, tensor.address)
        if ends_call and self.has_large:
            base = self._base.real().index()
            live = sum((entries(frame, tensor.sizes) for tensor in large.values()), frame.value(0))
            # Live tensors move down only when there is more dead memory than live, so the copying is amortised.
            with frame.when(self._top.get() - base > live * 2):
                copies = list(map(self._pushed, large.values()))
                self._top.set(base)
                for place, copy in zip(large, copies, strict=True):
                    frame.store(place.address, self._pushed(copy).address)
        for target, copy in small:
            target.fill(copy)

    def save(self, places: Sequence[Buffer], resumption: int) -> None:
        """Begins a call, which will return to the resumption point with that number."""
        saved = (*places, *[self._base] * self.has_large, self._frame.filled((), resumption))
        record, height = Joined([each.flattened() for each in saved]), self._height.get()
        self._height.set(end := height + record.sizes[0])
        self._frame.reserve(self._stack, (end,)).rows(height, record.sizes[0]).fill(record)
        self._base.set((), self._top.get())

    def _popped(self, sizes: Sizes) -> Buffer:
        self._height.set(height := self._height.get() - entries(self._frame, sizes))
        return self._frame.contents(self._stack).part((height,)).reshaped(sizes)

    def resumption(self) -> Register:
        return self._popped(()).real()

    def restore(self, places: Sequence[Buffer]) -> None:
        for place in reversed((*places, *[self._base] * self.has_large)):
            place.fill(self._popped(place.sizes))
