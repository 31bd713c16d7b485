from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import hilbert
from hilbert.ir.nodes import walk

ROOT = Path(__file__).parent.parent
DATA = ROOT / "examples" / "data"


def dataset(name):
    """A data set's columns, by name."""
    rows = np.genfromtxt(DATA / f"{name}.csv", delimiter=",", names=True)
    return {column: rows[column] for column in rows.dtype.names}


def assert_close(actual, expected, rtol=1e-9, atol=1e-12):
    np.testing.assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol, atol, strict=True)


def refusal(function, /, *args, **kwargs):
    """The message with which a call is refused."""
    with pytest.raises(hilbert.HilbertError) as caught:
        function(*args, **kwargs)
    return caught.value.message


def scheduled(function, /, *args):
    """The block that a call would run."""
    with mock.patch("hilbert.python.explaining.explain", lambda name, program, *_: program.block):
        return function.explain(*args)


def loops_of(function, /, *args):
    return [node for node in walk(scheduled(function, *args).nodes) if node.op == "loop"]


def loop_names(function, /, *args):
    return [loop.attr.name for loop in loops_of(function, *args)]


def operations(function, /, *args):
    return {node.op for node in walk(scheduled(function, *args).nodes)}


def in_loops(function, /, *args):
    """The operations that its loops repeat."""
    return {node.op for node in walk(loops_of(function, *args))}
