"""Links a kernel to Python, which owns its memory and can interrupt it.

A kernel is called with the interpreter lock held, on one list, the frame. Slot 0 is the mailbox, an array for the
numbers that pass either way; the inputs follow, then the arrays that the kernel asks for. It lets go of the lock, and
takes it back only to make a request of Python. If the request raises, the kernel returns, and ctypes passes that on.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hilbert.assembly.code import LANES, Cell, Code
from hilbert.assembly.registers import INDEX, POINTER, REAL, TRUTH, Register, type_of
from hilbert.assembly.splitting import split
from hilbert.assembly.tensors import Buffer, Home, Sizes, Tensor, entries, is_small, most, scalar

Request: TypeAlias = Callable[[list[Any]], None]

# A thread's stack can be as small as 512 KiB.
_STACK_ENTRIES = 16_384
STACK_TENSOR = 4096
# A kernel with more lines than this is cut into parts.
_LONGEST_FUNCTION = 40_000

# In an ndarray, the address of the data follows the object header; NumPy's own PyArray_DATA compiles to the same read.
RUNTIME = f"""
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyList_GetItem(ptr, i64)
declare double @PyFloat_AsDouble(ptr)
declare ptr @PyObject_CallFunctionObjArgs(ptr, ...)
declare void @Py_DecRef(ptr)

define internal ptr @data(ptr %frame, i64 %slot) noinline {{
  %array = call ptr @PyList_GetItem(ptr %frame, i64 %slot)
  %field = getelementptr i8, ptr %array, i64 {object.__basicsize__}
  %data = load ptr, ptr %field
  ret ptr %data
}}

define internal ptr @ask(ptr %frame, ptr %requests, ptr %thread, i64 %request, i64 %slot) noinline cold {{
call:
  call void @PyEval_RestoreThread(ptr %thread)
  %function = call ptr @PyList_GetItem(ptr %requests, i64 %request)
  %answer = call ptr (ptr, ...) @PyObject_CallFunctionObjArgs(ptr %function, ptr %frame, ptr null)
  call void @Py_DecRef(ptr %answer)
  %raised = icmp eq ptr %answer, null
  br i1 %raised, label %leave, label %answered
answered:
  %data = call ptr @data(ptr %frame, i64 %slot)
  br label %leave
leave:
  %address = phi ptr [%data, %answered], [null, %call]
  call ptr @PyEval_SaveThread()
  ret ptr %address
}}
"""


class Descriptor(NamedTuple):
    """Says where Python finds a value: the mailbox has a scalar at `start`, or the sizes of the array in `slot`."""

    start: int
    rank: int
    slot: int


class _Growable(NamedTuple):
    address: Cell
    capacity: Cell
    request: int


class Frame(Code):
    def __init__(self, inputs: int, register_entries: int) -> None:
        super().__init__(register_entries)
        self.lanes = min(LANES, register_entries // 16)
        self.slots = 1 + inputs
        self.mail_size = 1
        # The first request is the poll. Python runs its signal handlers on entering any function.
        self.requests: list[Request] = [_nothing]
        # While set, new tensors get memory that nothing else will use.
        self.keeping = False
        # A failure that the program recovers from jumps to the last of these labels.
        self.handlers: list[str] = []
        self._start = self.gap()
        self._mailbox = self.emit("call ptr @data(ptr %frame, i64 0)", POINTER)
        self._stack_entries = 0
        self._subroutines: dict[str, Code] = {}
        self._growables: dict[Home, _Growable] = {}
        self._pool: dict[Home, Any] = {}
        self._free: set[Home] = set()
        # A loop holds a fixed address in this memory, so it must not move.
        self.anchored = frozenset[Home]()

    def receive(self, slot: int, sizes: Sizes) -> Tensor:
        """Reads an input. The kernel must not have let go of the interpreter lock yet."""
        if not sizes:
            number = self.emit(f"call ptr @PyList_GetItem(ptr %frame, i64 {slot})", POINTER)
            return scalar(self.emit(f"call double @PyFloat_AsDouble({number})", REAL))
        return Buffer(self.emit(f"call ptr @data(ptr %frame, i64 {slot})", POINTER), sizes, frozenset([Home(slot)]))

    def collect(self, slot: int, sizes: Sizes) -> Tensor:
        """Reads what a request left in a slot, which is an array even for a scalar."""
        return Buffer(self.ask(_nothing, slot), sizes, frozenset([Home(slot)]))

    def unlock(self) -> None:
        self.do("%thread = call ptr @PyEval_SaveThread()")

    def text(self) -> str:
        parts, body = list[str](), [*self.prologue, *self.lines]
        if len(self.lines) > _LONGEST_FUNCTION:
            parts, body = split(self.prologue, self.lines, {name: type_of(*kind) for name, kind in self.kinds.items()})
        head = "define void @kernel(ptr %frame, ptr %requests) nounwind #0 {"
        foot = ["br label %leave", "leave:", "call void @PyEval_RestoreThread(ptr %thread)", "ret void", "}"]
        attributes = 'attributes #0 = { "min-legal-vector-width"="512" }'
        return "\n".join([RUNTIME, *self.globals, *parts, head, *body, *foot, attributes])

    def run(self, name: str, write: Callable[..., None], *buffers: Buffer) -> None:
        """Calls the subroutine that `write` writes, given it and these tensors. Equal names and shapes share one."""
        open_sizes = {size.text: size for each in buffers for size in each.sizes if size.known is None}
        places = {text: f"%n{k}" for k, text in enumerate(open_sizes)}
        name = (
            f'@"{name} {[[places.get(size.text, size.text) for size in each.sizes] for each in buffers]} {self.is_hot}"'
        )
        if name not in self._subroutines:
            code = self._subroutines[name] = Code(self.register_entries)
            code.is_hot, code.is_repeated = self.is_hot, True

            def own(size: Register) -> Register:
                return Register(code, places[size.text], INDEX) if size.known is None else code.value(size.known)

            addresses = [Register(code, f"%p{k}", POINTER) for k in range(len(buffers))]
            pairs = zip(addresses, buffers, strict=True)
            write(code, *(Buffer(address, tuple(map(own, each.sizes)), frozenset()) for address, each in pairs))
            # Small tensors live in registers once it is inlined, which only optimised code does.
            hint = "alwaysinline" if all(is_small(each.sizes, STACK_TENSOR) for each in buffers) else "noinline"
            params = ", ".join(map(str, [*addresses, *map(own, open_sizes.values())]))
            head = f"define internal void {name}({params}) nounwind {hint} #0 {{"
            self.globals |= code.globals | {"\n".join([head, *code.prologue, *code.lines, "ret void", "}"]): None}
        self.cost += self._subroutines[name].cost
        self.do(f"call void {name}({', '.join(map(str, [*(each.address for each in buffers), *open_sizes.values()]))})")

    def flag(self) -> Cell:
        """Makes a variable that is false when the kernel starts."""
        return self.preset(self._start, self.constant(0, TRUTH)).pinned()

    def pause(self) -> None:
        self._ask(0, 0)

    def new_slot(self) -> int:
        self.slots += 1
        return self.slots - 1

    def ask(self, request: Request, slot: int = 0) -> Register:
        """Runs the request in Python, and gives the address of the array that is then in the slot."""
        self.requests.append(request)
        return self._ask(len(self.requests) - 1, slot)

    def _ask(self, request: int, slot: int) -> Register:
        address = self.emit(
            f"call ptr @ask(ptr %frame, ptr %requests, ptr %thread, i64 {request}, i64 {slot})", POINTER
        )
        self.jump_if(address.equals(self.null), "leave", rarely=True)
        return address

    def post(self, numbers: Sequence[Register]) -> None:
        self.mail_size = max(self.mail_size, len(numbers))
        for position, number in enumerate(numbers):
            self.store(self.offset(self._mailbox, position), number.real())

    def send(self, tensors: Sequence[Tensor], is_last: bool = False) -> list[Descriptor]:
        """Lays values out for Python to collect, each tensor in an array of its own. The last may take spent ones."""
        if is_last:
            self.recycle(tensors)
        descriptors, numbers = list[Descriptor](), list[Register]()
        for tensor in tensors:
            slot = 0
            if tensor.sizes:
                in_place = isinstance(tensor, Buffer) and tensor.whole and len(tensor.homes) == 1
                slot = (in_place and next(iter(tensor.homes)).slot) or 0
                if not slot or any(slot == descriptor.slot for descriptor in descriptors):
                    home = self._recycled(tensor.sizes) if is_last else self.growable()
                    self.reserve(home, tensor.sizes).fill(tensor)
                    slot = home.slot or 0
            descriptors.append(Descriptor(len(numbers), len(tensor.sizes), slot))
            numbers += tensor.sizes or [tensor.at(())]
        self.post(numbers)
        return descriptors

    def growable(self, make: Callable[[int], Any] = np.empty, keeps_contents: bool = False) -> Home:
        slot = self.new_slot()
        return self._growing(Home(slot), functools.partial(_allocate, make, slot, keeps_contents), keeps_contents)

    def room(self, keeps_all: bool = False) -> Home:
        """Makes memory in which a tensor may move. On growing, it keeps the last array, or all if `keeps_all`."""
        slot = self.new_slot()
        return self._growing(Home(slot, is_roomy=True), functools.partial(_replace, slot, self.new_slot(), keeps_all))

    def room_of(self, tensor: Tensor) -> Home | None:
        """Gives the room in which a tensor is sure to lie, if it is free to move there."""
        home = next(iter(tensor.homes), Home())
        is_free = isinstance(tensor, Buffer) and len(tensor.homes) == 1 and home not in self.anchored
        return home if is_free and home.is_roomy else None

    def _growing(self, home: Home, request: Request, is_busy: bool = False) -> Home:
        self.requests.append(request)
        # Both are set at the start, so that they outlive any part into which a long kernel is cut.
        cells = self.preset(self._start, self.null), self.preset(self._start, self.constant(-1, INDEX))
        address, capacity = cells if is_busy else map(Cell.pinned, cells)
        self._growables[home] = _Growable(address, capacity, len(self.requests) - 1)
        return home

    def reserve(self, home: Home, sizes: Sizes) -> Buffer:
        """Makes sure that the home is large enough. What it held is lost if it was not."""
        address, capacity, request = self._growables[home]
        count, held = entries(self, sizes), capacity.get()
        with self.when(count > held, rarely=True):
            # Doubling keeps a tensor that is longer on every turn from asking on every turn.
            wanted = self.larger(count, held * 2) if self.is_repeated else count
            self.post([wanted])
            address.set(self._ask(request, home.slot or 0))
            capacity.set(wanted)
        return Buffer(address.get(), sizes, frozenset([home]), whole=not home.is_roomy)

    def contents(self, home: Home) -> Buffer:
        """Gives all of a home's memory, as a vector."""
        address, capacity, _ = self._growables[home]
        return Buffer(address.get(), (capacity.get(),), frozenset([home]))

    def locate(self, home: Home, address: Register) -> tuple[Register, Register]:
        """Gives how many entries into the home an address lies, and how many entries the home has."""
        held = self.contents(home)
        return (address.cast("ptrtoint", INDEX) - held.address.cast("ptrtoint", INDEX)).apply("ashr", 3), held.sizes[0]

    def aligned(self, address: Register) -> Register:
        """Gives the first address from this one on at which no vector straddles two cache lines."""
        return self.offset(address, (self.value(0) - address.cast("ptrtoint", INDEX).apply("lshr", 3)) & (LANES - 1))

    def on_stack(self, sizes: Sizes) -> Buffer:
        count = int(math.prod(map(most, sizes)))
        self._stack_entries += count
        return Buffer(self.stack(f"[{count} x double]" if sizes else REAL), sizes, frozenset([Home()]))

    def new(self, sizes: Sizes, is_kept: bool = False) -> Buffer:
        """Allocates a tensor. Unless it is kept, its memory may be recycled as soon as no live tensor reads it."""
        count = math.prod(map(most, sizes))
        if count <= STACK_TENSOR and (count <= 4 or self._stack_entries + count <= _STACK_ENTRIES):
            return self.on_stack(sizes)
        return self.reserve(self.growable() if self.keeping or is_kept else self._recycled(sizes), sizes)

    def _recycled(self, sizes: Sizes) -> Home:
        """Takes the free home that was used last, since an older one may belong to an arm that never runs."""
        kind = [size.text for size in sizes[1:] if size.known is not None]
        free = (home for home, held in reversed(self._pool.items()) if held == kind and home in self._free)
        home = next(free, None) or self.growable()
        self._pool[home] = self._pool.pop(home, kind)
        self._free.discard(home)
        return home

    def number(self, number: float) -> Tensor:
        return scalar(self.constant(number, REAL))

    def filled(self, sizes: Sizes, number: float) -> Buffer:
        (buffer := self.new(sizes)).fill(self.number(number))
        return buffer

    def zeros(self, sizes: Sizes) -> Buffer:
        """Allocates zeros. Large fresh memory comes zeroed from the system, so only reused memory is filled."""
        if math.prod(map(most, sizes)) <= STACK_TENSOR:
            return self.filled(sizes, 0)
        home = self.growable(np.zeros)
        is_used = entries(self, sizes) <= self.contents(home).sizes[0]
        buffer = self.reserve(home, sizes)
        with self.when(is_used):
            buffer.fill(self.number(0))
        return buffer

    def recycle(self, live: Iterable[Tensor]) -> None:
        """Lets new tensors take over the memory that none of these reads."""
        if self._pool:
            self._free = set(self._pool).difference(*(tensor.homes for tensor in live))

    def copy(self, tensor: Tensor) -> Buffer:
        (buffer := self.new(tensor.sizes)).fill(tensor)
        return buffer

    def stored(self, tensor: Tensor) -> Buffer:
        return tensor if isinstance(tensor, Buffer) else self.copy(tensor)

    def constants(self, numbers: Sequence[float], sizes: Sizes) -> Buffer:
        return Buffer(self.table(numbers), sizes, frozenset([Home()]))


def _nothing(frame: list[Any]) -> None:
    pass


def _allocate(make: Callable[[int], Any], slot: int, keeps_contents: bool, frame: list[Any]) -> None:
    old, frame[slot] = frame[slot] if keeps_contents else None, None
    frame[slot] = make(int(frame[0][0])) if old is None else np.resize(old, int(frame[0][0]))


def _replace(slot: int, spare: int, keeps_all: bool, frame: list[Any]) -> None:
    frame[spare] = (frame[slot], frame[spare] if keeps_all else None)
    frame[slot] = np.empty(int(frame[0][0]))
