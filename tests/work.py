"""Counts the work and the memory of a call, so that a test of growth needs no clock."""

import math
import tracemalloc
from unittest import mock

import hilbert
from hilbert.runtime import python_code
from hilbert.runtime.native.routines import Routine


def work_done(source, *args):
    """Gives the number of nodes that the NumPy engine runs for `f`, plus the entries that they pass over."""
    total, original = [0], python_code._Writer._compute

    def note(*shapes):
        total[0] += 1 + max(map(math.prod, shapes), default=0)

    def compute(code, node, outlined):
        shapes = ("".join(f"{code._real(size)}, " for size in value.shape) for value in _touched(node))
        code._write(f"note({', '.join(f'({shape})' for shape in shapes)})")
        original(code, node, outlined)

    with (
        mock.patch.object(python_code._Writer, "_compute", compute),
        mock.patch.dict(python_code._GLOBALS, note=note),
        mock.patch.object(python_code, "derived", lambda program, name, make: make()),
    ):
        hilbert.loads(source, engine="numpy").f(*args)
    return total[0]


def peak_memory(function, *args):
    """Gives the most bytes that a call holds at once, when it has been compiled already."""
    function(*args)
    tracemalloc.start()
    # A draft is not replaced in this call, since the optimiser's memory would count.
    with mock.patch.object(Routine, "spend", lambda *_: None):
        function(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _touched(node):
    """Views cost nothing, and reads and writes in place cost only their rows."""
    if node.blocks or node.op in ("again", "recurse", "window", "indices", "reshape", "search"):
        return []
    if node.op in ("put", "append"):
        return node.args[1:]
    return [node] if node.op in ("read", "pick", "column") else [node, *node.args]
