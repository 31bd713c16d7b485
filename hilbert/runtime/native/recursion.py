"""Translates self-calls that are not in tail position, with an explicit stack.

A return jumps into the middle of the body, so every value that outlives a self-call is first given a place in memory,
which the call saves and restores. The place of a small tensor holds its entries, and that of a large one its address.
Large tensors that a call makes lie in an arena, which shrinks again as calls return.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from hilbert import limits
from hilbert.analysis.flow import Flow, back_edges, exits
from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import POINTER, Register
from hilbert.assembly.tensors import Buffer, Home, Sizes, Tensor, entries, is_small, scalar
from hilbert.ir.nodes import SELF_CALLS, Block, Node, is_recursive, self_calls, walk
from hilbert.runtime.native.translator import Translator
from hilbert.runtime.regions import too_deep


class _Address(Buffer):
    """The place of a large tensor. It is saved like a scalar."""

    def __init__(self, frame: Frame, homes: frozenset[Home] = frozenset()) -> None:
        super().__init__(frame.on_stack(()).address, (), homes | {Home()})

    def tensor(self, sizes: Sizes) -> Buffer:
        return Buffer(self.code.load(self.address, POINTER), sizes, self.homes, whole=False)


def _entries(frame: Frame, tensors: Iterable[Tensor]) -> Register:
    return sum((entries(frame, tensor.sizes) for tensor in tensors), frame.value(0))


class _Memory:
    """Memory that is taken and given back at one end. When it grows, what it held stays at the old address too."""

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


class _Recursion:
    def __init__(self, frame: Frame, loop: Node, outside: dict[Node, Tensor], has_large: bool) -> None:
        self.frame, self.loop, self.outside = frame, loop, set(outside)
        self.places: dict[Node, Buffer] = {}
        # The arguments and results that are one large table, which all the calls write in place.
        self.tables: dict[Node, Buffer] = {}
        # The memory that no call overwrites, so that an address in it can stand for a tensor.
        self.lasting = {home for tensor in outside.values() for home in tensor.homes}
        self.start, self.resumptions, self.depth = frame.fresh("call"), list[str](), frame.variable(1)
        self.stack, self.arena = _Memory(frame, moves=True), _Memory(frame, moves=False) if has_large else None
        # Where the part of the arena begins that the running call has taken.
        self.base = frame.copy(scalar(frame.value(0).real()))

    def place(self, sizes: Sizes | None, homes: frozenset[Home] = frozenset()) -> Buffer:
        if sizes is not None and is_small(sizes):
            return self.frame.on_stack(sizes)
        address = _Address(self.frame, homes)
        self.lasting |= address.homes
        return address

    def is_lasting(self, tensor: Tensor) -> bool:
        return isinstance(tensor, Buffer) and tensor.homes <= self.lasting

    def made_lasting(self, tensor: Tensor) -> Tensor:
        return tensor if self.is_lasting(tensor) or not self.arena else self.arena.push([tensor])[0]

    def assign(self, values: Sequence[Node], tensors: Sequence[Tensor], ends_call: bool = False) -> None:
        """Sets the places of these values, all at once. If a call ends, what else it has put in the arena is dead."""
        frame, pairs = (
            self.frame,
            [(self.places[v], t) for v, t in zip(values, tensors, strict=True) if v not in self.tables],
        )
        small = [(place, frame.copy(tensor)) for place, tensor in pairs if not isinstance(place, _Address)]
        if self.arena:
            large = {place: self.made_lasting(t) for place, t in pairs if isinstance(place, _Address)}
            self._point(large, list(large.values()))
            if ends_call:
                base, needed = self.base.real().index(), _entries(frame, large.values())
                # The survivors move down only once more than they take is dead, so the copying is amortised.
                with frame.when(self.arena.top.get() - base > needed * 2):
                    copies = self.arena.push(list(large.values()))
                    self.arena.top.set(base)
                    self._point(large, self.arena.push(copies))
        for place, copy in small:
            place.fill(copy)

    def _point(self, places: Iterable[Buffer], tensors: Sequence[Tensor]) -> None:
        for place, tensor in zip(places, tensors, strict=True):
            assert isinstance(tensor, Buffer)
            self.frame.store(place.address, tensor.address)


def _refuse(loop: Node, frame: list[Any]) -> None:
    raise too_deep(loop)


class RecursiveTranslator(Translator):
    _recursion: _Recursion | None = None

    def _get(self, value: Node) -> Tensor:
        tensor = super()._get(value)
        if isinstance(tensor, _Address):
            return tensor.tensor(self._sizes(value))
        return scalar(tensor.real()) if isinstance(tensor, Buffer) and not value.rank else tensor

    def _block(self, block: Block) -> list[Tensor]:
        """Each arm puts its own results in the arena, so that one that only hands a tensor on need not copy it."""
        results, recursion = super()._block(block), self._recursion
        if recursion is None or self.frame.keeping:
            return results
        return [each if is_small(each.sizes) else recursion.made_lasting(each) for each in results]

    def _remembered(self, node: Node) -> list[Tensor]:
        tensors = super()._remembered(node)
        if self._recursion:
            self._recursion.lasting.update(*(tensor.homes for tensor in tensors))
        return tensors

    def _loop(self, node: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        outer, self._recursion = (self._recursion, self.frame.is_repeated), None
        results = self._recursive_loop(node, starts) if is_recursive(node) else super()._loop(node, starts)
        self._recursion, self.frame.is_repeated = outer
        return results

    def _known_sizes(self, value: Node) -> Sizes | None:
        return (
            self._sizes(value) if all(size in self._values or size.op == "constant" for size in value.shape) else None
        )

    def _recursive_loop(self, loop: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        frame, body = self.frame, loop.blocks[0]
        for param in body.params:
            self._values.pop(param, None)
        made = [
            *body.params,
            *loop.values,
            *(each for node in walk(body.nodes, into_loops=False) for each in node.values),
        ]
        sizes = {value: self._known_sizes(value) for value in made}
        has_large = not all(each is not None and is_small(each) for each in sizes.values())
        self._recursion = recursion = _Recursion(frame, loop, self._values, has_large)
        for param, start in zip(body.params, starts, strict=True):
            recursion.lasting |= start.homes
            if param in self._program.writable and (its := sizes[param]) and not is_small(its):
                recursion.tables |= dict.fromkeys(_versions(loop, param), table := frame.stored(start))
                recursion.lasting |= table.homes
        for value in (*body.params, *loop.values):
            recursion.places[value] = recursion.tables.get(value) or recursion.place(sizes[value])
        recursion.assign(body.params, starts)
        self._forget(loop)
        frame.is_repeated = True
        frame.enter(recursion.start)
        frame.spend(frame.value(100 * len(body.nodes)))
        frame.poll()
        self._values |= {param: recursion.places[param] for param in body.params}
        with frame.heated(True):
            recursion.assign(loop.values, self._block(body), ends_call=True)
        recursion.depth.set(recursion.depth.get() - 1)
        with frame.when(recursion.depth.get() > 0):
            recursion.stack.pop([resumption := frame.on_stack(())])
            for number, label in enumerate(recursion.resumptions):
                frame.jump_if(resumption.real().equals(number), label)
        for param in body.params:
            del self._values[param]
        # The arena will serve the next run of this loop, so the results leave it.
        pairs = zip(loop.values, self._results(recursion, loop), strict=True)
        return [frame.copy(each) if isinstance(recursion.places[value], _Address) else each for value, each in pairs]

    def _results(self, recursion: _Recursion, call: Node) -> list[Tensor]:
        """One result may be the size of the next."""
        self._values |= {
            its: recursion.places[value] for its, value in zip(call.values, recursion.loop.values, strict=True)
        }
        return list(map(self._get, call.values))

    def _node(self, node: Node) -> Sequence[Tensor]:
        frame, recursion = self.frame, self._recursion
        if recursion is None or not self_calls(Block(nodes=[node])):
            return super()._node(node)
        saved = self._placed(recursion) if any(call.op == "recurse" for call in self_calls(Block(nodes=[node]))) else []
        if node.op not in SELF_CALLS:
            return super()._node(node)
        resume, args = frame.fresh("resume"), list(map(self._get, node.args))
        if node.op == "recurse":
            recursion.depth.set(recursion.depth.get() + 1)
            with frame.when(recursion.depth.get() > limits.RECURSION_DEPTH, rarely=True):
                frame.ask(functools.partial(_refuse, recursion.loop))
            saved += [recursion.base] if recursion.arena else []
            recursion.stack.push([*saved, scalar(frame.value(len(recursion.resumptions)).real())])
            recursion.resumptions.append(resume)
            if recursion.arena:
                recursion.base.set((), recursion.arena.top.get())
        recursion.assign(recursion.loop.blocks[0].params, args, ends_call=node.op == "again")
        frame.jump(recursion.start)
        frame.label(resume)
        if node.op == "again":
            return ()
        recursion.stack.pop(saved)
        return self._results(recursion, node)

    def _placed(self, recursion: _Recursion) -> list[Buffer]:
        """Moves each live value of the running call to a place of its own, and gives the places."""
        places = []
        for value, tensor in self._values.items():
            if value in recursion.outside or (
                not isinstance(tensor, Buffer) and not value.rank and tensor.at(()).known is not None
            ):
                continue
            if value in recursion.tables:
                self._values[value] = recursion.tables[value]
                continue
            if tensor is not recursion.places.get(value):
                recursion.places[value] = recursion.place(
                    tensor.sizes, tensor.homes if recursion.is_lasting(tensor) else frozenset()
                )
                recursion.assign([value], [tensor])
                self._values[value] = recursion.places[value]
            places.append(recursion.places[value])
        return places


def _versions(loop: Node, table: Node) -> set[Node]:
    """Gives all that an argument becomes by being written to and handed on, unless others may take its place."""
    (body,) = loop.blocks
    flow = Flow(body.nodes, lambda node: node.args[: node.op == "put"])
    flow.add((*back_edges(loop), *exits(loop)))
    versions = flow.after([table])
    return versions if flow.before(versions) == versions and versions.intersection(body.params) == {table} else set()
