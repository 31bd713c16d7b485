"""Implements the native engine: a region becomes LLVM assembly, and llvmlite turns that into machine code."""

from __future__ import annotations

from hilbert import locks
from hilbert.analysis.loops import independent_range
from hilbert.passes.schedule import Program
from hilbert.runtime.native.kernel import NativeKernel
from hilbert.runtime.native.sharing import DelegatingTranslator, SharedKernel
from hilbert.runtime.native.translations import translation_of
from hilbert.runtime.regions import Kernel, Region, Variant


@locks.with_a_roomy_stack
def compile_kernel(region: Region, program: Program, variant: Variant, may_draft: bool) -> Kernel:
    if region.loop and independent_range(region.loop):
        return SharedKernel(region, program, variant, may_draft)
    translation = translation_of(DelegatingTranslator, region, program, variant, may_draft)
    return NativeKernel(translation, region, program.writable, may_draft)
