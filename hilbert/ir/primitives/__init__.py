"""Lists the primitives, one file to a topic. Each has a shape rule, NumPy and native forms, and a derivative."""

from hilbert.ir.primitives import (  # noqa: F401
    appending,
    arithmetic,
    calls,
    closing,
    columns,
    contraction,
    filtering,
    indexing,
    layout,
    linear,
    reports,
    sorting,
    spectral,
    sweeps,
)
from hilbert.ir.primitives.table import ENTRYWISE, PRIMITIVES, Entrywise, Structured, gives_truth

__all__ = ["ENTRYWISE", "PRIMITIVES", "Entrywise", "Structured", "gives_truth"]
