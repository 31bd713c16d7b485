"""Decides, for each region, between NumPy and machine code."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from hilbert import limits, locks, trampoline
from hilbert.analysis.loops import independent_range
from hilbert.analysis.whole_numbers import sizes_among
from hilbert.errors import HilbertError
from hilbert.ir.nodes import is_recursive, walk
from hilbert.passes.schedule import Program
from hilbert.runtime.estimates import INNER_SHARE_IN_KERNELS, Estimates
from hilbert.runtime.python_code import PythonCode
from hilbert.runtime.regions import Kernel, Region, has_loop, is_too_long, too_deep
from hilbert.runtime.threads import thread_count, with_threads
from hilbert.runtime.variants import Variants

Engine: TypeAlias = Literal["auto", "numpy", "native"]

# `auto` compiles once NumPy has used as long as compiling would. It expects a region that has run before to run this
# many times more, but it stakes no more than 60 ms on that.
REPEATS, _LARGEST_STAKE = 6, 0.06e9
# A function that is called this often is taken to be in a loop, and each call so far justifies 0.25 s of compiling.
_CALLS_OF_A_LOOP, _STAKE_PER_CALL = 4, 0.25e9
# It then becomes one kernel. But with a longer axis than this, its regions stay apart, and expect this many runs.
_SHORT_AXIS, _RUNS_OF_A_LOOP = 2000, 30
# So they do until this many calls if some have kernels already, since a draft of the whole would be slower than those.
_MANY_CALLS = 1000


class Use(NamedTuple):
    """Says what is known of how a program will be run."""

    # This counts the calls of the function that the program is a part of.
    calls: Callable[[], int]
    # It is expected to run this often in each.
    runs: float = 1
    # A callee's kernel serves all callers, so no sizes are compiled into it.
    is_callee: bool = False
    # A steady program is one kernel from the start, so its rounding never changes.
    is_steady: bool = False


class Executable:
    def __init__(self, program: Program, engine: Engine, threads: int | None, use: Use) -> None:
        self.program, self.engine, self.use, self.code = program, engine, use, PythonCode(program, self._run_first)
        self.kernels, self.may_compile, self.runs = 0, engine != "numpy", use.runs
        self._runners: dict[str, Runner] = {}
        self.run: Callable[..., Sequence[Any]] = self.code.function("main")
        loops = [node for node in walk(program.block.nodes) if node.op == "loop"]
        # A call may go through this many regions.
        regions = len(loops) + sum(region.loop is None for region in self.code.regions.values())
        if engine != "numpy" and regions > (0 if use.is_steady else 1):
            whole, main = Region(program.block.nodes, program.block.params, program.block.results or ()), self.run
            self.run = _WholeRunner(self, whole, lambda: main).entry()
        if any(map(independent_range, loops)):
            self.run = with_threads(thread_count(threads), self.run)

    def _run_first(self, name: str, *inputs: Any) -> Sequence[Any]:
        """Makes a region's runner when a call first reaches the region, and runs it."""
        with locks.compiling():
            if name not in self._runners:
                self._runners[name] = Runner(self, self.code.regions[name], functools.partial(self.code.function, name))
        entry = self.code.namespace[f"run_{name}"] = self._runners[name].entry()
        return entry(*inputs)


class Runner:
    def __init__(self, owner: Executable, region: Region, write_python: Callable[[], Callable[..., Any]]) -> None:
        self._owner, self._region, self._write_python = owner, region, write_python
        self._written: Callable[..., Any] | None = None
        self._estimates = Estimates(region, owner.program)
        # Most regions never get a kernel, so their variants are not worked out until they do.
        self._variants: Variants | None = None
        self._may_compile = owner.may_compile and not is_too_long(region)
        loop, self._spent = region.loop, 0.0
        self._entries_have_loops = loop is not None and independent_range(loop) and has_loop(loop.blocks[0].nodes)
        self._cost = self._estimates.compiling if owner.engine == "auto" else 0.0
        self._fixes_sizes = not owner.program.is_for_all_sizes

    @property
    def _python(self) -> Callable[..., Any]:
        """Writes the region's Python on first use, so one that goes straight to machine code never needs it."""
        # A `cached_property` would wait here with a lock of its own, which a fork's child could then never take.
        if self._written is None:
            with locks.compiling():
                self._written = self._written or self._write_python()
        return self._written

    def entry(self) -> Callable[..., Sequence[Any]]:
        if self._region.loop is None:
            return self._run_stretch if self._may_compile else self._python
        return self._run_recursion if is_recursive(self._region.loop) else self._run_loop

    def _run_stretch(self, *inputs: Any) -> Sequence[Any]:
        kernel = self._variants and self._variants.find(inputs)
        if kernel is None and self._may_compile:
            work, patience = self._work(inputs), self._patience()
            self._spent += work
            kernel = self._compile(inputs) if work >= patience else None
        return kernel(inputs) if kernel else tuple(self._python(*inputs))

    def _run_loop(self, memo: dict[int, Any], *inputs: Any) -> Sequence[Any]:
        kernel = self._variants and self._variants.find(inputs)
        if kernel is None and self._may_compile:
            work = self._work(inputs)
            turns = math.ceil(self._patience() / work)
            if self._estimates.turns(inputs) >= turns:
                # It looks long. One turn shows whether it ends at once, unless that would compile the loops inside it.
                is_sure = self._owner.runs > 1 or has_loop(self._region.nodes[0].blocks[0].nodes)
                turns = 0 if is_sure else min(turns, 1)
            if turns:
                turns, ended, values = self._turns_in_numpy(turns, memo, inputs)
                self._spent += turns * min(work, self._work(inputs))
                if ended:
                    return tuple(values)
                inputs = values + inputs[len(values) :]
            kernel = self._compile(inputs)
        return kernel(inputs) if kernel else tuple(self._python(sys.maxsize, memo, *inputs)[2])

    def _turns_in_numpy(self, turns: int, memo: dict[int, Any], inputs: Sequence[Any]) -> Any:
        """Runs some turns in NumPy, but stops after the first if that needed a kernel: the rest are worth threads."""
        if turns <= 1 or not self._entries_have_loops:
            return self._python(turns, memo, *inputs)
        kernels = self._owner.kernels
        _, ended, values = first = self._python(1, memo, *inputs)
        if (has_compiled := self._owner.kernels > kernels) and self._owner.runs > 1:
            # Here the inner loops became kernels for their many runs, and not because one run is long.
            self._estimates.inner_share, has_compiled = INNER_SHARE_IN_KERNELS, False
        if ended or has_compiled:
            return first
        used, ended, values = self._python(turns - 1, memo, *values, *inputs[len(values) :])
        return used + 1, ended, values

    def _run_recursion(self, memo: dict[int, Any], *inputs: Any) -> Sequence[Any]:
        """Runs a recursion. Its stack cannot move to machine code half way, so a long one starts again there."""
        kernel = self._variants and self._variants.find(inputs)
        if kernel is None and self._may_compile:
            work, patience = self._work(inputs), self._patience()
            pairs = zip(self._region.inputs, inputs, strict=True)
            spare = [each.copy() if value in self._owner.program.writable else each for value, each in pairs]
            self._spent += work + sum(copy.size for copy, each in zip(spare, inputs, strict=True) if copy is not each)
            with contextlib.suppress(trampoline.TooLong):
                return self._on_stack(memo, spare, patience / work)
            kernel = self._compile(inputs)
        return kernel(inputs) if kernel else self._on_stack(memo, inputs, math.inf)

    def _on_stack(self, memo: dict[int, Any], inputs: Sequence[Any], steps: float) -> Sequence[Any]:
        try:
            values: Sequence[Any] = trampoline.run(self._python(memo, *inputs), limits.RECURSION_DEPTH, steps)
        except trampoline.TooDeep:
            raise too_deep(self._region.nodes[0]) from None
        return values

    def _work(self, inputs: Sequence[Any]) -> float:
        return self._estimates.work(inputs)

    def _patience(self) -> float:
        """Gives how much more work NumPy may do before compiling is the better bet."""
        share, runs = self._cost / self._owner.runs, self._owner.runs
        in_all = max(self._cost / REPEATS, self._cost - _LARGEST_STAKE) if self._spent else self._cost
        # A callback's runs end with its fit, so the past ones promise no more. Those of a loop of calls do.
        return max(share - self._spent if runs >= _RUNS_OF_A_LOOP else min(share, in_all - self._spent), 0)

    def _compile(self, inputs: Sequence[Any]) -> Kernel | None:
        # Each further kernel for one region is a sign that its sizes keep changing, and has to earn more.
        self._owner.kernels, self._spent, self._cost = self._owner.kernels + 1, 0.0, 1.5 * self._cost
        may_draft = self._owner.engine == "auto"
        self._variants = self._variants or Variants(self._region, self._owner.program, self._fixes_sizes)
        try:
            kernel = self._variants.compile(inputs, may_draft) if self._owner.may_compile else None
        except (ImportError, OSError) as obstacle:
            if self._owner.engine == "native":
                fix = 'the engines "auto" and "numpy" run without it'
                raise HilbertError(f"this system cannot run machine code ({obstacle}); {fix}") from None
            kernel, self._owner.may_compile = None, False
        self._may_compile = kernel is not None
        return kernel


class _WholeRunner(Runner):
    """Runs a whole program as one kernel once its function is called in a loop. Its work and its cost count calls."""

    def __init__(self, owner: Executable, region: Region, write_python: Callable[[], Callable[..., Any]]) -> None:
        super().__init__(owner, region, write_python)
        # A callee's kernel is made once for all models, so its cost does not count.
        stakes = 0 if owner.use.is_callee else self._cost / _STAKE_PER_CALL
        self._cost = 0 if owner.use.is_steady or owner.runs == math.inf else max(_CALLS_OF_A_LOOP, stakes)
        self._fixes_sizes, self._latest_call = not owner.use.is_callee, 0

    def entry(self) -> Callable[..., Sequence[Any]]:
        owner, use, wait = self._owner, self._owner.use, self._cost
        if use.is_steady:
            return self._run_stretch
        sizes = [] if use.is_callee else list(map(self._region.inputs.index, sizes_among(self._region.inputs)))
        runs_often = use.is_callee or use.runs > 1

        def run(*inputs: Any) -> Sequence[Any]:
            would_gain = self._variants or runs_often or not owner.kernels or use.calls() >= _MANY_CALLS
            if would_gain and max(map(inputs.__getitem__, sizes), default=0) <= _SHORT_AXIS:
                return self._run_stretch(*inputs)
            if owner.runs < _RUNS_OF_A_LOOP and use.calls() >= wait:
                owner.runs = _RUNS_OF_A_LOOP
            values: Sequence[Any] = self._python(*inputs)
            return values

        return run

    def _work(self, inputs: Sequence[Any]) -> float:
        before, self._latest_call = self._latest_call, self._owner.use.calls()
        return float(before != self._latest_call)

    def _patience(self) -> float:
        return self._cost - self._spent
