"""Lowers ∂."""

from __future__ import annotations

from hilbert.builder import Builder
from hilbert.errors import CompileError
from hilbert.lowering.values import Value


def varying(builder: Builder, value: Value) -> Value:
    """What to bind to a name that some ∂ differentiates by."""
    return value


def derivative(builder: Builder, u: Value, x: Value) -> Value:
    raise CompileError("∂ is not supported", builder.site)
