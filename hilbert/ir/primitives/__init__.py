"""Lists the primitives, one file to a topic. Each has a shape rule, NumPy and native forms, and a derivative."""

from hilbert.ir.primitives import (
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
    pairwise,
    reports,
    sorting,
    spectral,
    sweeps,
)
from hilbert.ir.primitives.table import ENTRYWISE, PRIMITIVES, Entrywise, Structured, entrywise

__all__ = [
    "ENTRYWISE",
    "PRIMITIVES",
    "Entrywise",
    "Structured",
    "appending",
    "arithmetic",
    "calls",
    "closing",
    "columns",
    "contraction",
    "entrywise",
    "filtering",
    "indexing",
    "layout",
    "linear",
    "pairwise",
    "reports",
    "sorting",
    "spectral",
    "sweeps",
]
