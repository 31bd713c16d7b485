"""Translates a region to LLVM assembly."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from hilbert.analysis.whole_numbers import LARGEST_COUNT, WholeNumbers
from hilbert.assembly import integers
from hilbert.assembly.code import Cell
from hilbert.assembly.frame import STACK_TENSOR, Frame
from hilbert.assembly.registers import REAL, TRUTH, Register
from hilbert.assembly.tensors import Buffer, Joined, Mapped, Sizes, Tensor, is_small, most, scalar
from hilbert.ir.nodes import ON_FAILURE, VIEWS, Block, Node, walk
from hilbert.ir.primitives import ENTRYWISE, PRIMITIVES, Entrywise
from hilbert.ir.primitives.table import Destination
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.ownership import WRITES, is_borrowed
from hilbert.runtime.native import machine, requests
from hilbert.runtime.native.fusion import fused
from hilbert.runtime.native.places import Fixed, Place, advance, for_argument, for_result, rejoined
from hilbert.runtime.native.rereads import rereads
from hilbert.runtime.regions import Region, Variant
from hilbert.runtime.workload import shapes_worked_on

# Doing one of these again costs less than testing whether it has been done.
_CHEAP = frozenset(["read", "pick", "check", "isFew", "negate", "∧", "∨", "¬", "select", "isIndex", "fits"]).union(
    integers.ARITHMETIC, integers.TESTS
)


class _OpenLoop(NamedTuple):
    places: Sequence[Place]
    label: str
    cost_at_start: int


def _on_lanes(primitive: Entrywise, is_whole: bool, *operands: Register) -> Register:
    assert primitive.native is not None
    name, truths = primitive.name, primitive.truths
    if is_whole and name == "floor" and (ratio := operands[0].operands_of("div")) and integers.is_exact(ratio[0]):
        return integers.floor_divide(ratio[0].index(), int(ratio[1].known)).real()
    if all(map(integers.is_exact, operands[truths:])):
        if is_whole and name in integers.ARITHMETIC:
            return integers.ARITHMETIC[name](*(x.index() for x in operands)).real()
        if is_whole and name == "select":
            return operands[0].truth().select(operands[1].index(), operands[2].index()).real()
        if name in integers.TESTS and all(x.width == 1 for x in operands):
            return integers.TESTS[name](*(x.index() for x in operands))
    return primitive.native(*(x.truth() if k < truths else x.real() for k, x in enumerate(operands)))


def _whole_numbers(region: Region, program: Program, variant: Variant) -> WholeNumbers:
    promised = variant.whole_numbers
    given = {value: LARGEST_COUNT if value in promised else program.whole.bound(value) for value in region.inputs}
    # A loop may be taken over at any turn.
    resumed = region.loop and dataclasses.replace(region.loop, args=region.loop.blocks[0].params)
    return WholeNumbers([resumed] if resumed else region.nodes, given, variant.constants)


class Translator:
    def __init__(self, region: Region, program: Program, variant: Variant) -> None:
        self.frame = frame = Frame(len(region.inputs), machine.register_entries())
        self._program, self._whole = program, _whole_numbers(region, program, variant)
        # These are the values that are still needed.
        self._values: dict[Node, Tensor] = {}
        self._flags: dict[Node, Cell] = defaultdict(frame.flag)
        self._rereads: set[Node] = set()
        self._loops: list[_OpenLoop] = []
        # Python runs these nodes' NumPy forms: always if True, and otherwise only when their tensors are large.
        self.left_to_numpy: dict[Node, bool] = {}
        # The kernel copies these tables on each turn of a loop, although the schedule does not.
        self.copied: list[Node] = []
        for slot, value in sorted(enumerate(region.inputs, 1), key=lambda pair: pair[1].rank):
            if value in variant.constants:
                self._values[value] = frame.number(variant.constants[value])
            elif not value.rank and value in self._whole:
                self._values[value] = scalar(frame.receive(slot, ()).real().index().real())
            else:
                self._values[value] = frame.receive(slot, self._sizes(value))
                for home in self._values[value].homes:
                    home.is_constant = value not in program.writable and not is_borrowed(value, program.writable)
        frame.unlock()
        if any(value in program.writable for value in region.inputs):
            for value in (value for value in region.inputs if is_borrowed(value, program.writable)):
                # The kernel could not tell that it shares memory with a table that is written.
                self._values[value] = frame.copy(self._values[value])
        if loop := region.loop:
            for value in region.inputs[len(loop.args) :]:
                # The stack is aligned for vectors, and nothing else can write there.
                if value.rank and is_small(self._sizes(value), STACK_TENSOR):
                    self._values[value] = frame.copy(self._values[value])
            results = self._loop(loop, [self._values[param] for param in loop.blocks[0].params])
        else:
            results = self._block(Block((), list(region.nodes), region.outputs))
        self.outputs = frame.send(results, is_last=True)

    def _get(self, value: Node) -> Tensor:
        if value.op == "constant":
            return self.frame.number(value.number)
        return self._primitive(value)[0] if value.op in VIEWS else self._values[value]

    def _sizes(self, value: Node) -> Sizes:
        sizes = (self._get(size).real().index() for size in value.shape)
        # A negative size has failed its check, but the code after that check must still be well formed.
        return tuple(self.frame.value(0) if size.known is not None and size.known < 0 else size for size in sizes)

    def _fixed_sizes(self, value: Node, owner: Sequence[Node]) -> Sizes | None:
        return None if any(size in owner for size in value.shape) else self._sizes(value)

    def _block(self, block: Block) -> list[Tensor]:
        last, recipes, own = self._program.needs.last_uses(block), fused(block, self._program), set[Node]()
        for node in block.nodes:
            if node in self._values:  # It was hoisted out of the loop.
                continue
            self.frame.recycle(self._values.values())
            needed = self._program.needs[node]
            if node.blocks or node.op in WRITES:
                self._store_readers(node, needed)
            tensors = self._remembered(node) if self._is_remembered(node) and node not in recipes else self._node(node)
            for value, tensor in zip(node.values, tensors, strict=True):
                self._define(value, tensor, value in recipes or (self._is_counted(value) and not tensor.homes))
            own.update(node.values)
            for value in needed:
                if value in own and last[value] is node:
                    del self._values[value]
        results = list(map(self._get, block.results or ()))
        for value in own:
            self._values.pop(value, None)
        return results

    def _store_readers(self, node: Node, needed: Collection[Node]) -> None:
        """Stores the lazy tensors that read memory which this node may write to."""
        targets = [value for value in (needed if node.blocks else node.args[:1]) if value in self._program.writable]
        if homes := [self._values[target].homes for target in targets]:
            for value, tensor in self._values.items():
                if not isinstance(tensor, Buffer) and not all(map(tensor.homes.isdisjoint, homes)):
                    self._values[value] = self.frame.copy(tensor)

    def _is_counted(self, value: Node) -> bool:
        """Says whether it is a read-only whole-number value, such as `t − range(n)`, which is not worth storing."""
        return value in self._whole and value not in self._program.writable

    def _define(self, value: Node, tensor: Tensor, may_fuse: bool) -> None:
        if not value.rank:
            is_position = value.op == "read" and value in self._whole
            with self.frame.setting(may_reread=value in self._rereads):
                self._values[value] = scalar(tensor.at(()).index().real() if is_position else tensor.at(()))
        else:
            self._values[value] = tensor if may_fuse else self.frame.stored(tensor)

    def _is_remembered(self, node: Node) -> bool:
        if node not in self._program.once or self._is_counted(node):
            return False
        is_scalar = not any(value.rank for value in (node, *node.args[node.op in ("read", "pick") :]))
        return not (is_scalar and node.op in _CHEAP)

    def _remembered(self, node: Node) -> list[Tensor]:
        frame, done = self.frame, self._flags[node]

        def first_time() -> Iterator[Sequence[Tensor]]:
            with frame.when(~done.get(), rarely=True):
                yield self._node(node)
                done.set(True)

        with frame.setting(keeping=True, is_hot=False):
            return self._joined(node, first_time())

    def _bound(self, values: Sequence[Node], sources: Iterable[Callable[[Sizes], Tensor]]) -> list[Tensor]:
        """Defines some values in their order, since one may be the size of the next."""
        for value, source in zip(values, sources, strict=True):
            self._values[value] = source(self._sizes(value))
        return [self._values[value] for value in values]

    def _joined(self, node: Node, ways: Iterable[Sequence[Tensor]]) -> list[Tensor]:
        """Gives a node's values, whichever way was taken. Each way is written as it is asked for."""
        frame, values = self.frame, node.values
        places = [for_result(frame, self._fixed_sizes(value, values), value in self._whole) for value in values]
        for tensors in ways:
            for place, tensor in zip(places, tensors, strict=False):
                place.write(tensor)
        results = self._bound(values, (place.value for place in places))
        for k, value in enumerate(values):
            if value in self._program.writable and not frame.keeping:
                results[k] = rejoined(frame, results[k], results[:k] + results[k + 1 :])
        return results

    def _either(self, node: Node, condition: Register, way: Callable[[bool], Sequence[Tensor]]) -> Sequence[Tensor]:
        if condition.known is None:
            return self._joined(node, map(way, self.frame.arms(condition)))
        # A way that ends in a self-call gives nothing.
        return way(bool(condition.known)) or self._joined(node, [])

    def _arm(self, branch: Node, holds: bool) -> list[Tensor]:
        # The way to an error is taken once, so it is written without lanes, which is shorter.
        with self.frame.setting(lanes=1 if holds and branch.attr == ON_FAILURE else self.frame.lanes):
            return self._block(branch.blocks[not holds])

    def _attempts(self, node: Node) -> Iterator[list[Tensor]]:
        frame, handler, after = self.frame, self.frame.fresh("failed"), self.frame.fresh("joined")
        with frame.setting(handlers=[handler]):
            yield self._block(node.blocks[0])
        frame.jump(after)
        frame.label(handler)
        yield self._block(node.blocks[1])
        frame.enter(after)

    def _node(self, node: Node) -> Sequence[Tensor]:
        if node.op in PRIMITIVES:
            return self._primitive(node)
        args = list(map(self._get, node.args))
        if node.op == "branch":
            return self._either(node, args[0].at(()).truth(), functools.partial(self._arm, node))
        if node.op == "attempt":
            return self._joined(node, self._attempts(node))
        if node.op == "loop":
            return self._loop(node, args)
        if node.op == "check":
            requests.check(self.frame, node, args[0], args[1:])
        else:
            self._again(self._loops[-1], args)
        return ()

    def _again(self, loop: _OpenLoop, args: Sequence[Tensor]) -> None:
        frame = self.frame
        for place, tensor in zip(loop.places, args, strict=True):
            is_moved = any(tensor.homes & other.owns for other in loop.places if other is not place)
            if is_moved and isinstance(tensor, Buffer) and not is_small(tensor.sizes):
                self.copied += [value for value, its in self._values.items() if its is tensor][:1]
        advance(frame, loop.places, args)
        frame.spend(frame.value(frame.cost - loop.cost_at_start))
        frame.poll()
        frame.escape(loop.label)

    def _primitive(self, node: Node) -> Sequence[Tensor]:
        frame, primitive, args = self.frame, PRIMITIVES[node.op], list(map(self._get, node.args))
        if node.op in ENTRYWISE and not node.rank:
            known = [arg.at(()).known for arg in args]
            if None not in known:
                return [frame.number(ENTRYWISE[node.op].fold(*known))]
        if isinstance(primitive, Entrywise) and primitive.native and (self._loops or not primitive.is_slow_to_load):
            return [Mapped(functools.partial(_on_lanes, primitive, node in self._whole), args, primitive.gives_truth)]
        result = None
        if not isinstance(primitive, Entrywise) and primitive.native:
            result = primitive.native(Destination(frame, node.attr, self._sizes(node)), *args)
        if node.op == "append" and isinstance(result, Joined):
            self.copied.append(node)
        if isinstance(result, Tensor | tuple):
            return [result] if isinstance(result, Tensor) else result
        is_small_enough, make = (result.condition, result.make) if result else (frame.constant(False, TRUTH), list)
        if not is_small_enough.known:
            self.left_to_numpy[node] = is_small_enough.known is not None
        return self._either(node, is_small_enough, lambda holds: make() if holds else self._by_numpy(node, args))

    def _by_numpy(self, node: Node, args: Sequence[Tensor]) -> list[Tensor]:
        return self._collected(node, requests.call_numpy(self.frame, node, args, list(map(self._get, node.shape))))

    def _collected(self, node: Node, slots: Sequence[int]) -> list[Tensor]:
        return self._bound(node.values, (functools.partial(self.frame.collect, slot) for slot in slots))

    def _forget(self, loop: Node) -> None:
        """Marks the invariant values that the loop remembered on its last run as out of date."""
        for node in walk(loop.blocks[0].nodes):
            if self._program.once.get(node) is loop and self._is_remembered(node):
                self._flags[node].set(False)

    def _hoist(self, loop: Node) -> list[Node]:
        """Reads invariant entries before the loop, so that LLVM can take their checks and conversions out of it too."""
        early = []
        for node in walk(loop.blocks[0].nodes):
            is_entry = node.op == "read" and not node.rank and isinstance(self._values.get(node.args[0]), Buffer)
            is_ready = is_entry and self._program.needs[node].keys() <= self._values.keys()
            if is_ready and self._program.once.get(node) is loop:
                # Its check comes later, and a pick is safe without one.
                self._define(node, self._primitive(dataclasses.replace(node, op="pick", attr=0.0))[0], may_fuse=False)
                early.append(node)
        return early

    def _is_light(self, body: Block) -> bool:
        """Says whether a turn passes over no long axis. Beside such a pass, work on small tensors does not count."""
        sizes = {size for shape in shapes_worked_on(body.nodes, self._program.once) for size in shape}
        return all(most(self._get(size).real().index()) < math.inf for size in sizes if size in self._values)

    def _carried(self, param: Node, start: Tensor, body: Block) -> Place:
        is_writable, varies = param in self._program.writable, self._fixed_sizes(param, body.params) is None
        place = for_argument(self.frame, start, is_writable, varies, param in self._whole)
        for home in place.overwrites if is_writable and param.rank == 1 else ():
            home.is_patched = True
        return place

    def _loop(self, node: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        frame, body = self.frame, node.blocks[0]
        places = [self._carried(param, start, body) for param, start in zip(body.params, starts, strict=True)]
        fixed = {param: place for param, place in zip(body.params, places, strict=True) if isinstance(place, Fixed)}
        watched = []
        for param, (home, *others) in ((param, place.overwrites) for param, place in fixed.items()):
            self._rereads.update(reads := rereads(param, body) if param in self._program.writable else ())
            if reads and not (others or home.latest):
                # The entry last written is kept in a register, unless an outer loop does so already.
                home.latest = frame.variable(frame.null), frame.variable(0.0, REAL)
                watched.append(home)
        early = self._hoist(node)
        self._forget(node)
        frame.enter(start := frame.fresh("turn"))
        self._loops.append(_OpenLoop(places, start, frame.cost))
        self._bound(body.params, (place.value for place in places))
        anchored = frame.anchored.union(*(place.overwrites for place in fixed.values()))
        with frame.setting(is_hot=self._is_light(body), is_repeated=True, anchored=anchored):
            results = self._block(body)
        for value in (*body.params, *early):
            del self._values[value]
        self._loops.pop()
        for home in watched:
            home.latest = None
        return results
