"""Models the values of LLVM assembly. They overload Python's operators, each of which writes an instruction."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from hilbert.assembly.code import Code

REAL, INDEX, TRUTH, POINTER = "double", "i64", "i1", "ptr"
# Few processors convert between integers and floats in lanes. Lanes hold only integers from 0 to below 2⁵², and the
# float 2⁵² + k has k in its low bits.
_WHOLE, _WHOLE_BITS = 2.0**52, 0x4330000000000000
_FOLDS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "sdiv": operator.floordiv}
_IDENTITIES = (("add", 0), ("mul", 1), ("sub", 0), ("sdiv", 1))


def type_of(kind: str, width: int) -> str:
    return kind if width == 1 else f"<{width} x {kind}>"


def _applying(op: str) -> Callable[[Register, Operand], Register]:
    return lambda a, b: a.apply(op, b)


def _ordering(relation: str) -> Callable[[Register, Operand], Register]:
    def compare(first: Register, second: Operand) -> Register:
        a, b = first.code.alike(first, second)
        if a.known is not None and b.known is not None:
            return a.code.constant(getattr(operator, relation)(a.known, b.known), TRUTH, a.width)
        return a.compare(("o" if a.kind == REAL else "s") + relation, b)

    return compare


@dataclass(eq=False, slots=True)
class Register:
    """Stands for a scalar, or for `width` lanes of one. Where the two meet, the scalar is repeated."""

    code: Code
    name: str
    kind: str
    width: int = 1
    known: Any = None
    # This says whether it depends on a value that a loop carries, and so lies on the path that each turn waits for.
    is_carried: bool = False
    # This is the most that an integer can be, if it is not known.
    at_most: float = math.inf
    # The operation that made it, and the operands.
    origin: tuple[str, Register, Register] | None = None

    @property
    def text(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return type_of(self.kind, self.width)

    def __str__(self) -> str:
        return f"{type_of(self.kind, self.width)} {self.text}"

    __add__, __sub__, __mul__, __truediv__ = _applying("add"), _applying("sub"), _applying("mul"), _applying("div")
    __floordiv__, __and__, __or__ = _applying("sdiv"), _applying("and"), _applying("or")
    __xor__, __lshift__, __rshift__ = _applying("xor"), _applying("shl"), _applying("lshr")
    __lt__, __le__, __gt__, __ge__ = _ordering("lt"), _ordering("le"), _ordering("gt"), _ordering("ge")

    def __rtruediv__(self, dividend: float) -> Register:
        return self.code.constant(dividend, REAL) / self

    def __invert__(self) -> Register:
        return self ^ True

    def __neg__(self) -> Register:
        return self.code.emit(f"fneg {self}", REAL, self.width)

    def __abs__(self) -> Register:
        return self.code.intrinsic("fabs", self) if self.known is None else self.code.value(abs(self.known), REAL)

    def equals(self, other: Operand) -> Register:
        return self.compare("oeq" if self.kind == REAL else "eq", other)

    def is_nan(self) -> Register:
        return self.compare("uno", self)

    def compare(self, predicate: str, other: Operand) -> Register:
        a, b = self.code.alike(self, other)
        return self.code.emit(f"{'f' if a.kind == REAL else 'i'}cmp {predicate} {a}, {b.text}", TRUTH, a.width)

    def apply(self, op: str, other: Operand) -> Register:
        if self.kind == INDEX and (stepped := _stepped(op, self, self.code.value(other))):
            return stepped
        a, b = self.code.alike(self, other)
        if a.known is not None and b.known is not None and op in _FOLDS:
            return self.code.constant(_FOLDS[op](a.known, b.known), a.kind, a.width)
        if a.kind != REAL and (op, b.known) in _IDENTITIES:
            return a
        if a.kind != REAL and op in ("add", "mul") and (op, a.known) in _IDENTITIES:
            return b
        return self.code.emit(f"{'f' * (a.kind == REAL)}{op} {a}, {b.text}", a.kind, a.width).made_by(op, a, b)

    def made_by(self, op: str, a: Register, b: Register) -> Register:
        self.origin, self.is_carried = (op, a, b), a.is_carried or b.is_carried
        return self

    def operands_of(self, op: str) -> tuple[Register, Register] | None:
        return self.origin[1:] if self.origin and self.origin[0] == op else None

    def times_plus(self, factor: Operand, term: Operand) -> Register:
        """Multiplies and adds with one rounding, if the processor can. No other multiplication is ever fused."""
        return self.code.intrinsic("fmuladd", self, factor, term)

    def select(self, chosen: Operand, otherwise: Operand) -> Register:
        a, b = self.code.alike(chosen, otherwise, width=self.width)
        return self.code.emit(f"select {self}, {a}, {b}", a.kind, a.width)

    def unless(self, is_rare: Register, rare: Callable[[], Operand]) -> Register:
        """Gives another value in the lanes where a rare condition holds. The usual path does not wait for the test."""
        result = self.code.variable(self)
        with self.code.when(is_rare.any(), rarely=True):
            # The empty assembly keeps LLVM from turning the branch into a selection.
            self.code.do('call void asm sideeffect "", ""()')
            result.set(is_rare.select(rare(), self))
        return result.get()

    def cast(self, instruction: str, kind: str) -> Register:
        return self.code.emit(f"{instruction} {self} to {type_of(kind, self.width)}", kind, self.width)

    def real(self) -> Register:
        if self.kind == REAL:
            return self
        if self.known is not None:
            return self.code.constant(self.known, REAL, self.width)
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
        return self.cast("fptosi", INDEX) if self.width == 1 else (self + _WHOLE).cast("bitcast", INDEX) - _WHOLE_BITS

    def truth(self) -> Register:
        """Tests that it is neither 0 nor NaN."""
        return self if self.kind == TRUTH else self.compare("one", 0.0) if self.known is None else abs(self) > 0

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
        """Packs lanes of truth values into the bits of an integer."""
        packed = self if self.width == 1 else self.code.emit(f"bitcast {self} to i{self.width}", f"i{self.width}")
        return packed.cast("zext", INDEX)

    def any(self) -> Register:
        return self if self.width == 1 else self.bits().compare("ne", 0)


Operand: TypeAlias = Register | float


class Progression(Register):
    """Stands for a whole number, or for lanes of them that move by a fixed step.

    Its instructions are written only where they are used, so a counter that serves as a position never becomes a float.
    """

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

    def real(self) -> Register:
        return Progression(self.first, self.step, REAL, self.width)

    def index(self) -> Register:
        return self.first if self.width == 1 else Progression(self.first, self.step, INDEX, self.width)

    def lanes(self, chosen: Sequence[int]) -> Register:
        if len(chosen) > 1 or self.width == 1:
            return super().lanes(chosen)
        number = self.first + self.step * chosen[0]
        return number.real() if self.kind == REAL else number


def _stepped(op: str, a: Register, b: Register) -> Progression | None:
    """Adds, subtracts or multiplies integers, if the lanes of the result are again a progression."""
    if a.width == b.width == 1 or op not in ("add", "sub", "mul"):
        return None
    if not all(isinstance(each, Progression) or each.width == 1 for each in (a, b)):
        return None
    (x, dx), (y, dy) = ((each.first, each.step) if isinstance(each, Progression) else (each, 0) for each in (a, b))
    scale = b.known if b.width == 1 else a.known
    if op == "mul" and scale is None:
        return None
    step = (dx + dy) * scale if op == "mul" else _FOLDS[op](dx, dy)
    return Progression(x.apply(op, y), step, INDEX, max(a.width, b.width))
