"""Writes one LLVM function as text. Registers overload Python's operators, and loops are Python loops."""

from __future__ import annotations

import abc
import itertools
import math
import operator
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

REAL, INDEX, TRUTH, POINTER = "double", "i64", "i1", "ptr"
UNROLLED = 32
_SHORT_LOOP = 8
# About ten milliseconds of instructions pass between pauses.
_FUEL = 50_000_000
_LONG_TURN = 1000
_LIBRARY_CALL = 100
# Few processors convert between integers and floats in lanes. Lanes hold only integers from 0 to below 2⁵², and the
# float 2⁵² + k has k in its low bits.
_WHOLE, _WHOLE_BITS = 2.0**52, 0x4330000000000000
_FOLDS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "sdiv": operator.floordiv}
_IDENTITIES = (("add", 0), ("mul", 1), ("sub", 0), ("sdiv", 1))


@dataclass(eq=False, slots=True)
class Register:
    """A scalar, or `width` lanes of one. Where the two meet, the scalar is repeated."""

    code: Code
    name: str
    kind: str
    width: int = 1
    known: Any = None
    # Whether it waits for a value that a loop carries.
    is_late: bool = False
    # For an integer that is not known, the most that it can be.
    at_most: float = math.inf
    # The operation that made it, and the operands.
    origin: tuple[str, Register, Register] | None = None

    @property
    def text(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return self.kind if self.width == 1 else f"<{self.width} x {self.kind}>"

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __add__(self, other: Operand) -> Register:
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> Register:
        return self.apply("sub", other)

    def __mul__(self, other: Operand) -> Register:
        return self.apply("mul", other)

    def __truediv__(self, other: Operand) -> Register:
        return self.apply("div", other)

    def __floordiv__(self, other: Operand) -> Register:
        return self.apply("sdiv", other)

    def __and__(self, other: Operand) -> Register:
        return self.apply("and", other)

    def __or__(self, other: Operand) -> Register:
        return self.apply("or", other)

    def __invert__(self) -> Register:
        return self.apply("xor", True)

    def __neg__(self) -> Register:
        return self.code.emit(f"fneg {self}", REAL, self.width)

    def __abs__(self) -> Register:
        return self.code.intrinsic("fabs", self)

    def __lt__(self, other: Operand) -> Register:
        return self.compare("olt" if self.kind == REAL else "slt", other)

    def __le__(self, other: Operand) -> Register:
        return self.compare("ole" if self.kind == REAL else "sle", other)

    def __gt__(self, other: Operand) -> Register:
        return self.compare("ogt" if self.kind == REAL else "sgt", other)

    def __ge__(self, other: Operand) -> Register:
        return self.compare("oge" if self.kind == REAL else "sge", other)

    def equals(self, other: Operand) -> Register:
        return self.compare("oeq" if self.kind == REAL else "eq", other)

    def is_nan(self) -> Register:
        return self.compare("uno", self)

    def compare(self, predicate: str, other: Operand) -> Register:
        a, b = self.code.alike(self, other)
        return self.code.emit(f"{'f' if a.kind == REAL else 'i'}cmp {predicate} {a}, {b.text}", TRUTH, a.width)

    def apply(self, op: str, other: Operand) -> Register:
        if stepped := _stepped(op, self, other):
            return stepped
        a, b = self.code.alike(self, other)
        if a.kind == REAL:
            return self.code.emit(f"f{op} {a}, {b.text}", REAL, a.width).made_by(op, a, b)
        if op in _FOLDS and a.known is not None and b.known is not None:
            return self.code.constant(_FOLDS[op](a.known, b.known), INDEX, a.width)
        if (op, b.known) in _IDENTITIES:
            return a
        if op in ("add", "mul") and (op, a.known) in _IDENTITIES:
            return b
        # The length of x[i : i + w] or x[i − w : i] is w.
        if op == "sub" and (terms := a.operands_of("add")) and b in terms:
            return terms[terms[0] is b]
        if op == "sub" and (terms := b.operands_of("sub")) and a is terms[0]:
            return terms[1]
        return self.code.emit(f"{op} {a}, {b.text}", a.kind, a.width).made_by(op, a, b)

    def made_by(self, op: str, a: Register, b: Register) -> Register:
        self.origin, self.is_late = (op, a, b), a.is_late or b.is_late
        return self

    def operands_of(self, op: str) -> tuple[Register, Register] | None:
        return self.origin[1:] if self.origin and self.origin[0] == op else None

    def as_run(self) -> tuple[Register, int] | None:
        """The first lane and the step, if the lanes are a progression with one number added or taken away."""
        op, a, b = self.origin or ("", self, self)
        for run, other in ((a, b), (b, a)) if op in ("add", "sub") else ():
            if isinstance(run, Progression) and run.step and (number := other.operands_of("repeat")):
                x, y = (run.lanes([0]), number[0])[:: 1 if run is a else -1]
                return x.apply(op, y), -run.step if op == "sub" and run is b else run.step
        return None

    def times_plus(self, factor: Operand, term: Operand) -> Register:
        """Rounded once, if the processor can. No other multiplication is ever fused with an addition."""
        return self.code.intrinsic("fmuladd", self, factor, term)

    def select(self, chosen: Operand, otherwise: Operand) -> Register:
        a, b = self.code.alike(chosen, otherwise, width=self.width)
        return self.code.emit(f"select {self}, {a}, {b}", a.kind, a.width)

    def cast(self, instruction: str, kind: str) -> Register:
        return self.code.emit(
            f"{instruction} {self} to {Register(self.code, '', kind, self.width).type}", kind, self.width
        )

    def real(self) -> Register:
        if self.known is not None:
            return self.code.constant(self.known, REAL, self.width)
        if self.kind == REAL:
            return self
        if self.kind == TRUTH:
            return self.select(1.0, 0.0)
        if self.width == 1:
            return Progression(self, 0, REAL, 1)
        return (self | _WHOLE_BITS).cast("bitcast", REAL) - _WHOLE

    def index(self) -> Register:
        if self.known is not None and abs(self.known) < 2**62:
            return self.code.constant(self.known, INDEX, self.width)
        if self.kind != REAL:
            return self if self.kind == INDEX else self.cast("zext", INDEX)
        if offset := self.offset_of_counter():
            # The conversion then waits for nothing, and can often be done before the loop.
            op, a, b = self.origin or ("", self, self)
            return (offset.nearest() if a is offset else a.index()).apply(
                op, offset.nearest() if b is offset else b.index()
            )
        number = self.real()
        return (
            number.cast("fptosi", INDEX) if self.width == 1 else (number + _WHOLE).cast("bitcast", INDEX) - _WHOLE_BITS
        )

    def offset_of_counter(self) -> Register | None:
        """The other operand, if it is the sum or the difference of a counter and a float."""
        op, a, b = self.origin or ("", self, self)
        others = [each for each in (a, b) if not isinstance(each, Progression)]
        is_offset = op in ("add", "sub") and self.kind == REAL and self.width == 1 and len(others) == 1
        return others[0] if is_offset and others[0].known is None else None

    def nearest(self) -> Register:
        """The nearest integer, or any at all if there is none."""
        return self.code.emit(f"freeze {self.code.call('llvm.lrint.i64.f64', INDEX, self)}", INDEX)

    def truth(self) -> Register:
        """Neither 0 nor NaN."""
        return self if self.kind == TRUTH else self.compare("one", 0.0)

    def repeated(self, width: int) -> Register:
        if self.width >= width:
            return self
        if self.known is not None:
            return self.code.constant(self.known, self.kind, width)
        one = self.code.emit(f"insertelement <2 x {self.kind}> poison, {self}, i32 0", self.kind, 2)
        return one.lanes([0] * width).made_by("repeat", self, self)

    def lanes(self, chosen: Sequence[int]) -> Register:
        if self.width == 1:
            return self
        if len(chosen) == 1:
            return self.code.emit(f"extractelement {self}, i32 {chosen[0]}", self.kind)
        mask = f"<{len(chosen)} x i32> <{', '.join(f'i32 {lane}' for lane in chosen)}>"
        return self.code.emit(f"shufflevector {self}, {self.type} poison, {mask}", self.kind, len(chosen))

    def bits(self) -> Register:
        """Truth lanes as the bits of an index."""
        packed = self if self.width == 1 else self.code.emit(f"bitcast {self} to i{self.width}", f"i{self.width}")
        return packed.cast("zext", INDEX)


Operand: TypeAlias = Register | float


class Progression(Register):
    """A whole number, or lanes of them that move by a fixed step. Each use that needs more than the first writes the
    instructions for it, so a counter that serves as a position never becomes a float."""

    __slots__ = ("first", "step")

    def __init__(self, first: Register, step: int, kind: str, width: int) -> None:
        super().__init__(first.code, "", kind, width)
        self.first, self.step = first, step

    @property
    def text(self) -> str:
        start = self.first.cast("sitofp", REAL) if self.kind == REAL else self.first
        if self.width == 1:
            return start.text
        steps = ", ".join(str(self.code.constant(self.step * lane, self.kind)) for lane in range(self.width))
        return (start + Register(self.code, f"<{steps}>", self.kind, self.width)).text

    def as_run(self) -> tuple[Register, int] | None:
        return self.lanes([0]), self.step

    def real(self) -> Register:
        return Progression(self.first, self.step, REAL, self.width)

    def index(self) -> Register:
        return self.first if self.width == 1 else Progression(self.first, self.step, INDEX, self.width)

    def lanes(self, chosen: Sequence[int]) -> Register:
        if len(chosen) > 1 or self.width == 1:
            return super().lanes(chosen)
        number = self.first + self.step * chosen[0]
        return number.real() if self.kind == REAL else number


def _stepped(op: str, a: Register, other: Operand) -> Progression | None:
    """Integer arithmetic that keeps lanes in step."""
    if a.kind != INDEX or op not in ("add", "sub", "mul"):
        return None
    b = a.code.value(other)
    if a.width == b.width == 1 or not all(isinstance(each, Progression) or each.width == 1 for each in (a, b)):
        return None
    (x, dx), (y, dy) = ((each.first, each.step) if isinstance(each, Progression) else (each, 0) for each in (a, b))
    scale = b.known if b.width == 1 else a.known
    if op == "mul" and scale is None:
        return None
    step = (dx + dy) * scale if op == "mul" else _FOLDS[op](dx, dy)
    return Progression(x.apply(op, y), step, INDEX, max(a.width, b.width))


class Cell(NamedTuple):
    """A variable. LLVM moves it to a register, unless it is pinned."""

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


class Code(abc.ABC):
    # How many lanes entrywise work takes at a time.
    lanes = 8

    def __init__(self) -> None:
        self.globals: dict[str, None] = {}
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.block = "entry"
        # Roughly how many instructions one run of everything written so far executes.
        self.cost = 0
        self.null = Register(self, "null", POINTER)
        # Whether it is taking the terms of a short sum one by one.
        self.is_summing_few = False
        self._tables: dict[str, str] = {}
        self._numbers = itertools.count()
        # Whether the code being written runs often enough to be worth making long.
        self.is_hot = False
        self._open_ended = 0
        self._fuel = self.variable(_FUEL)

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self.cost += 1
        self.lines.append(instruction)

    def emit(self, instruction: str, kind: str, width: int = 1) -> Register:
        name = self.fresh("%v")
        self.do(f"{name} = {instruction}")
        return Register(self, name, kind, width)

    def constant(self, number: float, kind: str, width: int = 1) -> Register:
        known = float(number) if kind == REAL else int(number)
        text = f"0x{struct.pack('>d', known).hex()}" if kind == REAL else str(known)
        return Register(self, text if width == 1 else f"splat ({kind} {text})", kind, width, known)

    def value(self, operand: Operand, kind: str = INDEX) -> Register:
        return operand if isinstance(operand, Register) else self.constant(operand, kind)

    def alike(self, *operands: Operand, width: int = 1) -> list[Register]:
        """The operands as values of one type."""
        values = [each for each in operands if isinstance(each, Register)]
        kind = values[0].kind if values else REAL
        width = max([width, *(each.width for each in values)])
        return [self.value(each, kind).repeated(width) for each in operands]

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
        """Of two integers."""
        return self.call("llvm.smax.i64", INDEX, self.value(a), self.value(b))

    def library(self, name: str, *operands: Register) -> Register:
        """A function of C's mathematics library, lane by lane."""
        args = self.alike(*operands)
        self.cost += _LIBRARY_CALL * args[0].width
        pure = "nounwind willreturn memory(none) nobuiltin"
        lanes = [[arg.lanes([lane]) for arg in args] for lane in range(args[0].width)]
        return self.join([self.call(name, REAL, *lane, attributes=pure) for lane in lanes])

    def load(
        self, address: Register, kind: str = REAL, width: int = 1, is_volatile: bool = False, is_constant: bool = False
    ) -> Register:
        type_ = "volatile " * is_volatile + Register(self, "", kind, width).type
        return self.emit(f"load {type_}, {address}, align 8" + ", !invariant.load !{}" * is_constant, kind, width)

    def store(self, address: Register, value: Register) -> None:
        self.do(f"store {value}, {address}, align 8")

    def load_where(self, present: Register, address: Register, absent: float = 0.0) -> Register:
        """The other lanes touch no memory."""
        width, alignment = present.width, self.constant(8, "i32")
        name, rest = f"llvm.masked.load.v{width}f64.p0", self.constant(absent, REAL, width)
        return self.call(name, REAL, address, alignment, present, rest, width=width)

    def store_where(self, present: Register, address: Register, value: Register) -> None:
        self.call(f"llvm.masked.store.v{value.width}f64.p0", "void", value, address, self.constant(8, "i32"), present)

    def offset(self, address: Register, entries: Operand) -> Register:
        steps = self.value(entries)
        return self.emit(f"getelementptr double, {address}, {steps}", POINTER, steps.width)

    def table(self, numbers: Sequence[float]) -> Register:
        """The address of these constants."""
        listed = ", ".join(str(self.constant(number, REAL)) for number in numbers)
        name = self._tables.setdefault(listed, self.fresh("@table"))
        self.globals[f"{name} = private constant [{len(numbers)} x double] [{listed}], align 64"] = None
        return Register(self, name, POINTER)

    def stack(self, type_: str) -> Register:
        address = Register(self, self.fresh("%s"), POINTER)
        self.prologue.append(f"{address.text} = alloca {type_}, align {8 if type_.isalnum() else 64}")
        return address

    def cell(self, kind: str, width: int = 1) -> Cell:
        return Cell(self.stack(Register(self, "", kind, width).type), kind, width)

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
        """What is written on the first turn runs if the condition holds, and what on the second if it does not."""
        yes, no, after = self.fresh("then"), self.fresh("else"), self.fresh("joined")
        self.fork(condition, yes, no, rarely)
        for label in (yes, no):
            self.label(label)
            yield label == yes
            self.jump(after)
        self.label(after)

    def dead_end(self) -> None:
        self.do("unreachable")
        self.label(self.fresh("unreached"))

    @contextmanager
    def seldom(self, lanes: Register) -> Iterator[None]:
        """Runs the body if any lane holds. The other path does not wait for the test."""
        with self.when(~lanes.bits().equals(0), rarely=True):
            # The empty assembly keeps LLVM from turning the branch into a selection.
            self.do('call void asm sideeffect "", ""()')
            yield

    @contextmanager
    def repeat(self) -> Iterator[str]:
        """Repeats the body until it jumps to the label that this yields."""
        start, after = self.fresh("loop"), self.fresh("end")
        self.enter(start)
        yield after
        self.jump(start)
        self.label(after)

    @contextmanager
    def heated(self, is_hot: bool) -> Iterator[None]:
        outer, self.is_hot = self.is_hot, is_hot
        yield
        self.is_hot = outer

    def count(self, start: Operand, stop: Operand, bodies: float = math.inf) -> Iterator[Register]:
        """Counts up from start to before stop. If it is known how many innermost `bodies` each turn holds, and they
        are few, the turns are written out, so that small tensors can live in registers."""
        first, end = self.value(start), self.value(stop)
        turns = (end - first).known
        if turns is not None and (turns <= 1 or turns * bodies <= UNROLLED):
            yield from (first + turn for turn in range(turns))
            return
        if turns is None and first.known == 0 and end.at_most < _SHORT_LOOP and end.at_most * bodies <= UNROLLED:
            done = self.fresh("end")
            for turn in range(int(end.at_most)):
                self.jump_if(end <= turn, done)
                yield self.value(turn)
            self.enter(done)
            return
        counter, cost, open_ended = self.variable(first), self.cost, self._open_ended
        with self.repeat() as done, self.heated(self.is_hot or turns is None):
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
        if turns is None and not is_long:
            self.spend((end - first) * per_turn)
        elif not is_long:
            self.cost += per_turn * turns

    def spend(self, instructions: Register) -> None:
        """Notes work whose amount only the running code knows."""
        self._fuel.set(self._fuel.get() - instructions)

    def poll(self) -> None:
        """Lets the code be interrupted here, if it has worked for long enough."""
        with self.when(self._fuel.get() < 0, rarely=True):
            self.pause()
            self._fuel.set(_FUEL)

    @abc.abstractmethod
    def pause(self) -> None: ...
