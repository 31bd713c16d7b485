"""Compiles hmm.c for this processor, and calls it."""

import ctypes
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Call

FLAGS = ("-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-fopenmp-simd", "-fPIC")


@functools.cache
def _library(states: int) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("hmm.c")
        subprocess.run(["cc", *FLAGS, f"-DS={states}", "-c", source], cwd=folder, check=True)
        # Linked with -ffast-math, it would change how this whole process treats tiny numbers.
        subprocess.run(["cc", "-shared", "hmm.o", "-lm", "-o", "hmm.so"], cwd=folder, check=True)
        return ctypes.CDLL(f"{folder}/hmm.so")


def in_c(name: str, shape: tuple[int, ...], em: Any, tr: Any, p0: Any) -> Call | None:
    """None where there is no C compiler."""

    def call() -> Any:
        result = np.empty(shape)
        getattr(_library(len(p0)), name)(ctypes.c_long(len(em)), *(each.ctypes for each in (em, tr, p0, result)))
        return result

    return call if shutil.which("cc") else None
