"""Writes one LLVM function as text. Its loops and branches are Python's `for` and `with`."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hilbert.assembly.registers import INDEX, POINTER, REAL, TRUTH, Operand, Register, type_of

LANES, _UNROLLED = 8, 32
# About ten milliseconds of instructions pass between pauses.
_FUEL = 50_000_000
_LONG_TURN = 1000
_LIBRARY_CALL = 100


class Cell(NamedTuple):
    """Holds a variable, which LLVM moves to a register unless it is pinned."""

    address: Register
    kind: str
    width: int
    # Hundreds of variables that live throughout a loop make LLVM's time grow as their square.
    is_pinned: bool = False

    def get(self) -> Register:
        return self.address.code.load(self.address, self.kind, self.width, self.is_pinned)

    def set(self, value: Operand) -> None:
        code = self.address.code
        code.store(self.address, code.value(value, self.kind).repeated(self.width))

    def pinned(self) -> Cell:
        return self._replace(is_pinned=True)


class Code:
    def __init__(self, register_entries: int) -> None:
        # The vector registers hold so many numbers, and entrywise work takes so many lanes at a time.
        self.register_entries, self.lanes = register_entries, LANES
        self.globals: dict[str, None] = {}
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.kinds: dict[str, tuple[str, int]] = {}
        self.block = "entry"
        # Roughly how many instructions one run of everything written so far executes.
        self.cost = 0
        self.null = Register(self, "null", POINTER)
        # This says whether an entry that is read now may well be the one that was stored last.
        self.may_reread = False
        self._constants: dict[tuple[int | str, str, int], Register] = {}
        self._tables: dict[str, str] = {}
        self._numbers = itertools.count()
        # This says whether the code being written runs often enough to be worth making long.
        self.is_hot = False
        # This says whether it is inside one of the program's loops.
        self.is_repeated = False
        self._open_ended = 0
        self._fuel = self.variable(_FUEL)

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self.cost += 1
        self.lines.append(instruction)

    def emit(self, instruction: str, kind: str, width: int = 1) -> Register:
        name = f"%v{next(self._numbers)}"
        self.cost += 1
        self.lines.append(f"{name} = {instruction}")
        self.kinds[name] = kind, width
        return Register(self, name, kind, width)

    def constant(self, number: float, kind: str, width: int = 1) -> Register:
        # The bits of a real number tell −0 from 0, and make one NaN equal to another.
        text = "0x" + struct.pack(">d", number).hex() if kind == REAL else int(number)
        if (key := (text, kind, width)) not in self._constants:
            name = str(text) if width == 1 else f"splat ({kind} {text})"
            self._constants[key] = Register(self, name, kind, width, float(number) if kind == REAL else text)
        return self._constants[key]

    def value(self, operand: Operand, kind: str = INDEX) -> Register:
        return operand if isinstance(operand, Register) else self.constant(operand, kind)

    def alike(self, *operands: Operand, width: int = 1) -> list[Register]:
        """Gives the operands as values of one type, which is that of the first register among them."""
        kind = REAL
        for each in reversed(operands):
            if isinstance(each, Register):
                kind, width = each.kind, each.width if each.width > width else width
        return [
            each.repeated(width) if isinstance(each, Register) else self.constant(each, kind, width)
            for each in operands
        ]

    def join(self, lanes: Sequence[Register]) -> Register:
        if len(lanes) == 1:
            return lanes[0]
        vector = Register(self, "poison", lanes[0].kind, len(lanes))
        for position, lane in enumerate(lanes):
            vector = self.emit(f"insertelement {vector}, {lane}, i32 {position}", vector.kind, vector.width)
        return vector

    def call(self, name: str, kind: str, *args: Register, width: int = 1, attributes: str = "") -> Register:
        returned = Register(self, "", kind, width)
        self.globals[f"declare {returned.type} @{name}({', '.join(arg.type for arg in args)}) {attributes}"] = None
        instruction = f"call {returned.type} @{name}({', '.join(map(str, args))})"
        if kind == "void":
            self.do(instruction)
            return returned
        return self.emit(instruction, kind, width)

    def intrinsic(self, name: str, *operands: Operand) -> Register:
        args = self.alike(*operands)
        width = args[0].width
        return self.call(f"llvm.{name}.{f'v{width}' if width > 1 else ''}f64", REAL, *args, width=width)

    def larger(self, a: Operand, b: Operand) -> Register:
        """Gives the larger of two integers."""
        return self.call("llvm.smax.i64", INDEX, self.value(a), self.value(b))

    def library(self, name: str, *operands: Register) -> Register:
        """Calls a function of C's mathematics library, lane by lane."""
        args = self.alike(*operands)
        self.cost += _LIBRARY_CALL * args[0].width
        pure = "nounwind willreturn memory(none) nobuiltin"
        lanes = [[arg.lanes([lane]) for arg in args] for lane in range(args[0].width)]
        return self.join([self.call(name, REAL, *lane, attributes=pure) for lane in lanes])

    def load(
        self, address: Register, kind: str = REAL, width: int = 1, is_volatile: bool = False, is_constant: bool = False
    ) -> Register:
        type_ = "volatile " * is_volatile + type_of(kind, width)
        return self.emit(f"load {type_}, {address}, align 8" + ", !invariant.load !{}" * is_constant, kind, width)

    def store(self, address: Register, value: Register) -> None:
        self.do(f"store {value}, {address}, align 8")

    def move(self, target: Register, source: Register, entries: Register) -> None:
        """Copies entries between two stretches of memory, which may overlap."""
        self.call(
            "llvm.memmove.p0.p0.i64", "void", target, source, self.larger(entries, 0) * 8, self.constant(0, TRUTH)
        )
        self.spend(entries)

    def offset(self, address: Register, entries: Operand) -> Register:
        steps = self.value(entries)
        if steps.known == 0 and steps.width == 1:
            return address
        return self.emit(f"getelementptr double, {address}, {steps}", POINTER, steps.width)

    def table(self, numbers: Sequence[float]) -> Register:
        """Gives the address of a table of constants."""
        listed = ", ".join(str(self.constant(number, REAL)) for number in numbers)
        name = self._tables.setdefault(listed, self.fresh("@table"))
        self.globals[f"{name} = private constant [{len(numbers)} x double] [{listed}], align 64"] = None
        return Register(self, name, POINTER)

    def stack(self, type_: str) -> Register:
        address = Register(self, self.fresh("%s"), POINTER)
        self.prologue.append(f"{address.text} = alloca {type_}, align {8 if type_.isalnum() else 64}")
        return address

    def cell(self, kind: str, width: int = 1) -> Cell:
        return Cell(self.stack(type_of(kind, width)), kind, width)

    def variable(self, start: Operand, kind: str = INDEX) -> Cell:
        first = self.value(start, kind)
        cell = self.cell(first.kind, first.width)
        cell.set(first)
        return cell

    def gap(self) -> int:
        """Leaves room for `preset` to fill, once it is known which variables a loop needs."""
        self.lines.append("")
        return len(self.lines) - 1

    def preset(self, gap: int, start: Register) -> Cell:
        cell = self.cell(start.kind, start.width)
        self.lines[gap] += f"store {start}, {cell.address}, align 8\n"
        return cell

    def label(self, name: str) -> None:
        self.block = name
        self.lines.append(f"{name}:")

    def jump(self, label: str) -> None:
        self.do(f"br label %{label}")

    def escape(self, label: str) -> None:
        """Jumps out of the middle of a block. What is written next is never reached."""
        self.jump(label)
        self.label(self.fresh("unreached"))

    def enter(self, label: str) -> None:
        self.jump(label)
        self.label(label)

    def fork(self, condition: Register, yes: str, no: str, rarely: bool = False) -> None:
        weights = ', !prof !{!"branch_weights", i32 1, i32 100000}' if rarely else ""
        self.do(f"br {condition}, label %{yes}, label %{no}{weights}")

    def jump_if(self, condition: Register, label: str, rarely: bool = False) -> None:
        onward = self.fresh("on")
        self.fork(condition, label, onward, rarely)
        self.label(onward)

    @contextmanager
    def when(self, condition: Register, rarely: bool = False) -> Iterator[None]:
        inside, after = self.fresh("then"), self.fresh("end")
        self.fork(condition, inside, after, rarely)
        self.label(inside)
        yield
        self.enter(after)

    def arms(self, condition: Register, rarely: bool = False) -> Iterator[bool]:
        """Writes an if and its else, as the two turns of a `for`: the first runs if the condition holds."""
        yes, no, after = self.fresh("then"), self.fresh("else"), self.fresh("joined")
        self.fork(condition, yes, no, rarely)
        for label in (yes, no):
            self.label(label)
            yield label == yes
            self.jump(after)
        self.label(after)

    @contextmanager
    def repeat(self) -> Iterator[str]:
        """Repeats the body until it jumps to the label that this yields."""
        start, after = self.fresh("loop"), self.fresh("end")
        self.enter(start)
        yield after
        self.jump(start)
        self.label(after)

    @contextmanager
    def setting(self, **attributes: object) -> Iterator[None]:
        """Changes some of this object's attributes, for the code that is written inside."""
        outer = {name: getattr(self, name) for name in attributes}
        vars(self).update(attributes)
        yield
        vars(self).update(outer)

    def count(self, start: Operand, stop: Operand, bodies: float = math.inf) -> Iterator[Register]:
        """Writes a loop from start to before stop.

        `bodies` says how many copies of the innermost work each turn holds. If there are few in all, the loop is
        unrolled, so that small tensors can live in registers.
        """
        first, end = self.value(start), self.value(stop)
        turns = (end - first).known
        if turns is not None and (turns <= 1 or turns * bodies <= _UNROLLED):
            yield from (first + turn for turn in range(turns))
            return
        counter, cost, open_ended = self.variable(first), self.cost, self._open_ended
        with self.repeat() as done, self.setting(is_hot=self.is_hot or turns is None):
            position = counter.get()
            self.jump_if(position >= end, done)
            yield position
            counter.set(position + 1)
            per_turn = self.cost - cost
            is_long = self._open_ended > open_ended or (per_turn * turns > _FUEL if turns else per_turn > _LONG_TURN)
            if is_long:
                self.spend(self.value(per_turn))
                self.poll()
        if turns is None or is_long:
            self._open_ended += 1
        if turns is None and not is_long and first.known == 0:
            # A loop that starts elsewhere takes the few turns that another has left over.
            self.spend(end * per_turn)
        elif turns and not is_long:
            self.cost += per_turn * turns

    def spend(self, instructions: Register) -> None:
        """Notes work whose amount only the running code knows."""
        self._fuel.set(self._fuel.get() - instructions)

    def poll(self) -> None:
        """Lets the code be interrupted here, if it has worked for long enough."""
        with self.when(self._fuel.get() < 0, rarely=True):
            self.pause()
            self._fuel.set(_FUEL)

    def pause(self) -> None:
        """Gives Python a chance to interrupt. Only a kernel's own function can, and a subroutine is brief."""
