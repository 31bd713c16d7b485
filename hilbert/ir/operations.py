"""Names every kind of node, so that mypy catches a misspelt one. The primitives are those of the table."""

from typing import Literal, TypeAlias

# fmt: off
Form: TypeAlias = Literal["constant", "variable", "check", "branch", "attempt", "loop", "again", "recurse"]
# These are read by ∂ alone, and are gone before the rewrites.
Marker: TypeAlias = Literal["varying", "stated", "differential"]
EntrywiseOp: TypeAlias = Literal[
    "+", "−", "·", "/", "^", "negate", "<", "≤", "=", "≠", "∧", "∨", "¬",
    "isIndex", "isSize", "approaches", "fits", "isMissing", "select", "max", "min", "abs", "floor", "ceil",
    "sqrt", "exp", "ln", "expm1", "ln1p", "sin", "cos", "tan", "tanh", "asin", "acos", "atan", "atan2", "fmod",
    "lnGamma", "erfc", "erfcInverse", "_gammaTail", "uniform", "plus", "share", "polygamma",
    "wideShare", "pin", "sign", "tanhSlope",
]
StructuredOp: TypeAlias = Literal[
    "rank", "size", "zeros", "blank", "range", "spread", "table", "stack", "concatenate", "reshape", "indices", "copy",
    "read", "window", "pick", "put", "nonzero", "append", "columns", "column",
    "contract",
    "solve", "cholesky", "lnAbsDet", "stackedEigen", "stackedSvd",
    "sort", "argsort", "ranks", "search",
    "cumsum", "running", "scatter", "dominated", "isFew", "closer",
    "call", "callback", "progress", "trace",
]
# fmt: on
Op: TypeAlias = Form | Marker | EntrywiseOp | StructuredOp
