"""Holds everything that touches llvmlite."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import re
import sys
import weakref
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from hilbert.assembly.frame import RUNTIME
from hilbert.runtime import cache

# PYFUNCTYPE keeps the interpreter lock, and raises whatever exception the kernel leaves set.
_KERNEL = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.py_object)
# These are LLVM's levels of optimisation. The assembly fixes every rounding, so both give the same bits.
DRAFT, OPTIMIZED = 0, 2
_DRAFT_PASSES = ("simplify_cfg",)
# On a long text these take half the time of LLVM's own pipeline, and the code runs within a tenth of its speed.
_FEW_PASSES, _LONG_TEXT = ("sroa", "simplify_cfg", "instruction_combine", "simplify_cfg", "loop_rotate"), 10_000

# Once it has freed one block of this size, glibc reuses the memory of smaller arrays instead of mapping fresh pages.
# To touch those on every call takes several times as long as a kernel's pass over them.
if sys.platform == "linux":
    _libc = ctypes.CDLL(None)
    _libc.malloc.restype = ctypes.c_void_p
    _libc.free(ctypes.c_void_p(_libc.malloc(31 * 2**20)))


# Freeing an engine takes llvmlite's lock, which a fork must not find held. The garbage collector may run in any thread
# at any time, so it only lists them here. The next compile frees them, and a fork waits for that.
_unused_engines: list[Any] = []


class MachineCode:
    """Loads object code, which lives as long as this object. Raises OSError if memory cannot be made executable."""

    def __init__(self, object_code: bytes, level: int) -> None:
        self.level = level
        llvm.check_jit_execution()
        # The engine only links and holds the code. It takes over the machine that it is given.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _host()())
        engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        engine.finalize_object()
        self.call = _KERNEL(engine.get_function_address("kernel"))
        weakref.finalize(self, _unused_engines.append, engine).atexit = False
        with contextlib.suppress(IndexError):
            while True:
                _unused_engines.pop().close()


def register_entries() -> int:
    """Gives how many numbers the vector registers hold: 32 × 8 with AVX-512, 16 × 4 with AVX2, or 32 × 2 on Arm."""
    return 256 if "+avx512f" in _features() else 64


def cached(assembly: str, level: int) -> MachineCode | None:
    object_code = cache.read(_key(assembly, level))
    return None if object_code is None else MachineCode(object_code, level)


def compiled(assembly: str, level: int) -> MachineCode:
    object_code = _object_code(assembly, _drafter() if level == DRAFT else _host()(opt=level), level)
    cache.write(_key(assembly, level), object_code)
    return MachineCode(object_code, level)


def _key(assembly: str, level: int) -> str:
    return hashlib.sha256(f"{_toolchain()} {level} {_passes(assembly, level)}\n{assembly}".encode()).hexdigest()


@functools.cache
def _toolchain() -> str:
    return f"{llvm.llvm_version_info} {llvm.get_process_triple()} {llvm.get_host_cpu_name()} {_features()}"


@functools.cache
def _features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every host; the processor's name then implies them.
        return ""


@functools.cache
def _host() -> Callable[..., Any]:
    """Prepares LLVM, and gives a maker of target machines for this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name in set(re.findall(r"@(Py\w+)", RUNTIME)):
        llvm.add_symbol(name, ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value)
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return functools.partial(target.create_target_machine, llvm.get_host_cpu_name(), _features(), jit=True)


@functools.cache
def _drafter() -> Any:
    """Gives the one machine for all drafts, which are made one at a time. A new one would add a quarter to each."""
    return _host()(opt=DRAFT)


def _object_code(assembly: str, machine: Any, level: int) -> bytes:
    # A context must outlive its module. Left to the garbage collector, the two could close in either order.
    with llvm.create_context() as context, llvm.parse_assembly(assembly, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        # Unwinding tables would be registered with libgcc, and removing them can abort a later C++ exception.
        for function in module.functions:
            function.add_function_attribute("nounwind")
        options = llvm.create_pipeline_tuning_options(speed_level=OPTIMIZED)
        # The assembly is already in vectors, and unrolled where that helps. LLVM's own unrolling can take seconds.
        options.loop_unrolling = False
        options.loop_vectorization = options.slp_vectorization = options.loop_interleaving = False
        with llvm.create_pass_builder(machine, options) as passes:
            # Subroutines are inlined first, or each would be optimised twice.
            for chosen in [("always_inliner",)] * (level != DRAFT) + [_passes(assembly, level)]:
                manager = llvm.create_new_module_pass_manager() if chosen else passes.getModulePassManager()
                for name in chosen:
                    getattr(manager, f"add_{name}_pass")()
                _unlocked("RunNewModulePassManager")(manager, module, passes)
                # The manager's own close() frees nothing, which would leak 100 kB a kernel.
                llvm.NewPassManager._dispose(manager)
                manager.detach()
        return _emitted(machine, module)


def _emitted(machine: Any, module: Any) -> bytes:
    with llvm.ffi.OutputString() as problem:
        if not (buffer := _unlocked("TargetMachineEmitToMemory")(machine, module, 1, problem)):
            raise RuntimeError(str(problem))
    library = llvm.ffi.lib
    code = ctypes.string_at(library.LLVMPY_GetBufferStart(buffer), library.LLVMPY_GetBufferSize(buffer))
    library.LLVMPY_DisposeMemoryBuffer(buffer)
    return code


def _unlocked(name: str) -> Any:
    """Gives an LLVM function without llvmlite's global lock, which would make a draft wait for the optimiser.

    A module with its own context and machine needs none. No public call goes without it, so pyproject.toml bounds
    llvmlite's version.
    """
    return getattr(llvm.ffi.lib, f"LLVMPY_{name}")._cfn


def _passes(assembly: str, level: int) -> tuple[str, ...]:
    """Lists the LLVM passes to run. An empty list stands for LLVM's own pipeline."""
    return _DRAFT_PASSES if level == DRAFT else _FEW_PASSES if assembly.count("\n") > _LONG_TEXT else ()
