"""Translates self-calls that are not in tail position, with an explicit stack."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from hilbert import limits
from hilbert.analysis.flow import Flow, back_edges, exits
from hilbert.assembly.frame import Frame
from hilbert.assembly.tensors import Buffer, Sizes, Tensor, is_small, scalar
from hilbert.ir.nodes import SELF_CALLS, Block, Node, is_recursive, self_calls, walk
from hilbert.runtime.native.call_stack import Address, CallStack
from hilbert.runtime.native.translator import Translator
from hilbert.runtime.regions import too_deep


class _Recursion:
    def __init__(self, frame: Frame, loop: Node, outside: set[Node], stack: CallStack) -> None:
        self.loop, self.outside, self.stack = loop, outside, stack
        self.start, self.resumptions, self.depth = frame.fresh("call"), list[str](), frame.variable(1)
        self.places: dict[Node, Buffer] = {}
        # These are the versions of the large tables that all the calls write in place. They are never saved.
        self.tables: set[Node] = set()

    def assign(self, values: Sequence[Node], tensors: Sequence[Tensor], ends_call: bool = False) -> None:
        pairs = zip(values, tensors, strict=True)
        self.stack.assign([(self.places[each], tensor) for each, tensor in pairs if each not in self.tables], ends_call)


def _refuse(loop: Node, frame: list[Any]) -> None:
    raise too_deep(loop)


class RecursiveTranslator(Translator):
    _recursion: _Recursion | None = None

    def _get(self, value: Node) -> Tensor:
        tensor = super()._get(value)
        if isinstance(tensor, Address):
            return tensor.tensor(self._sizes(value))
        return scalar(tensor.real()) if isinstance(tensor, Buffer) and not value.rank else tensor

    def _block(self, block: Block) -> list[Tensor]:
        """Translates a block, and puts large results in the arena, so an arm that passes one on copies nothing."""
        results, recursion = super()._block(block), self._recursion
        if recursion is None or self.frame.keeping or not recursion.stack.has_large:
            return results
        return [each if is_small(each.sizes) else recursion.stack.made_lasting(each) for each in results]

    def _remembered(self, node: Node) -> list[Tensor]:
        tensors = super()._remembered(node)
        if self._recursion:
            self._recursion.stack.lasting.update(*(tensor.homes for tensor in tensors))
        return tensors

    def _loop(self, node: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        outer, self._recursion = self._recursion, None
        results = self._recursive_loop(node, starts) if is_recursive(node) else super()._loop(node, starts)
        self._recursion = outer
        return results

    def _known_sizes(self, value: Node) -> Sizes | None:
        is_known = all(size in self._values or size.op == "constant" for size in value.shape)
        return self._sizes(value) if is_known else None

    def _prepared(self, loop: Node, starts: Sequence[Tensor]) -> _Recursion:
        """Sets up a recursion's stack, and the memory for its parameters and results."""
        frame, body = self.frame, loop.blocks[0]
        for param in body.params:
            self._values.pop(param, None)
        made = (value for node in walk(body.nodes, into_loops=False) for value in node.values)
        sizes = {value: self._known_sizes(value) for value in (*body.params, *loop.values, *made)}
        has_large = not all(each is not None and is_small(each) for each in sizes.values())
        stack = CallStack(frame, (*self._values.values(), *starts), has_large)
        recursion = _Recursion(frame, loop, set(self._values), stack)
        for param, start in zip(body.params, starts, strict=True):
            if param in self._program.writable and (its := sizes[param]) and not is_small(its):
                recursion.places |= dict.fromkeys(_versions(loop, param), table := frame.stored(start))
                stack.lasting |= table.homes
        recursion.tables.update(recursion.places)
        for value in (*body.params, *loop.values):
            recursion.places[value] = recursion.places.get(value) or stack.place(sizes[value])
        return recursion

    def _recursive_loop(self, loop: Node, starts: Sequence[Tensor]) -> Sequence[Tensor]:
        frame, body = self.frame, loop.blocks[0]
        self._recursion = recursion = self._prepared(loop, starts)
        recursion.assign(body.params, starts)
        self._forget(loop)
        frame.enter(recursion.start)
        frame.spend(frame.value(100 * len(body.nodes)))
        frame.poll()
        self._values |= {param: recursion.places[param] for param in body.params}
        with frame.setting(is_hot=True, is_repeated=True):
            recursion.assign(loop.values, self._block(body), ends_call=True)
        recursion.depth.set(recursion.depth.get() - 1)
        with frame.when(recursion.depth.get() > 0):
            resumption = recursion.stack.resumption()
            for number, label in enumerate(recursion.resumptions):
                frame.jump_if(resumption.equals(number), label)
        for param in body.params:
            del self._values[param]
        # The arena will serve the next run of this loop, so the results leave it.
        pairs = zip(loop.values, self._results(recursion, loop), strict=True)
        return [frame.copy(each) if isinstance(recursion.places[value], Address) else each for value, each in pairs]

    def _results(self, recursion: _Recursion, call: Node) -> list[Tensor]:
        """Gives what a call has returned. One result may be the size of the next."""
        self._values |= zip(call.values, map(recursion.places.__getitem__, recursion.loop.values), strict=True)
        return list(map(self._get, call.values))

    def _node(self, node: Node) -> Sequence[Tensor]:
        frame, recursion = self.frame, self._recursion
        if recursion is None or not (calls := self_calls(Block(nodes=[node]))):
            return super()._node(node)
        saved = self._placed(recursion) if any(call.op == "recurse" for call in calls) else []
        if node.op not in SELF_CALLS:
            return super()._node(node)
        resume, args = frame.fresh("resume"), list(map(self._get, node.args))
        if node.op == "recurse":
            recursion.depth.set(recursion.depth.get() + 1)
            with frame.when(recursion.depth.get() > limits.RECURSION_DEPTH, rarely=True):
                frame.ask(functools.partial(_refuse, recursion.loop))
            recursion.stack.save(saved, len(recursion.resumptions))
            recursion.resumptions.append(resume)
        recursion.assign(recursion.loop.blocks[0].params, args, ends_call=node.op == "again")
        frame.jump(recursion.start)
        frame.label(resume)
        if node.op == "again":
            return ()
        recursion.stack.restore(saved)
        return self._results(recursion, node)

    def _placed(self, recursion: _Recursion) -> list[Buffer]:
        """Moves each live value of the running call to a place of its own, and gives the places."""
        places, saved = recursion.places, []
        for value, tensor in self._values.items():
            is_constant = not (value.rank or isinstance(tensor, Buffer)) and tensor.at(()).known is not None
            if value in recursion.outside or is_constant:
                continue
            if value not in recursion.tables:
                if tensor is not places.get(value):
                    places[value] = recursion.stack.place(self._known_sizes(value) or tensor.sizes, like=tensor)
                    recursion.assign([value], [tensor])
                saved.append(places[value])
            self._values[value] = places[value]
        return saved


def _versions(loop: Node, table: Node) -> set[Node]:
    """Gives every version of a table that is written and passed on, or none if another value can take its place."""
    (body,) = loop.blocks
    flow = Flow(body.nodes, lambda node: node.args[: node.op == "put"])
    flow.add((*back_edges(loop), *exits(loop)))
    versions = flow.after([table])
    return versions if flow.before(versions) == versions and versions.intersection(body.params) == {table} else set()
