"""JAX's second setting, by which XLA compiles a whole loop as one kernel, whatever its size.

XLA reads its flags once for each process, so that setting runs in another.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

T = TypeVar("T")
WHOLE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"


@functools.cache
def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), os.putenv, ("XLA_FLAGS", WHOLE_LOOPS))


def with_whole_loops(function: Callable[..., T], *args: Any) -> T:
    return _process().submit(function, *args).result()
