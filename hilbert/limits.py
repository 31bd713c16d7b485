"""Defines the stated limits. Each lies far above real use, and input beyond it is refused at once."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

SOURCE_CHARACTERS = 2_000_000
EXPRESSION_NESTING = 200
# This limits how deep run-time branches and loops nest after inlining. Python refuses code indented 100 deep.
BLOCK_NESTING = 90
INLINED_EXPRESSIONS = 300_000
RECURSION_DEPTH = 2_000_000
RANK = 32
RECORD_FIELDS = 10_000
RECORD_NESTING = 50
THREADS = 1024
# One column of covariates may have this many levels.
LEVELS = 5_000
# The language server gives up on one definition, or on one request, after this long.
SERVER_SECONDS = 10


def memory_caps(root: Path = Path("/")) -> Iterator[int]:
    """Yields the limits on memory, in bytes: the machine's, the process's own, and its container's."""
    if os.name != "posix":
        yield 2**36
        return
    import resource

    yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    yield from (cap for cap in caps if cap != resource.RLIM_INFINITY)
    for words in _control_groups(root, "memory", ["memory.max"], ["memory.limit_in_bytes"]):
        yield from map(int, filter(str.isdigit, words))


def core_caps(root: Path = Path("/")) -> Iterator[int]:
    """Yields the number of cores that the process may run on, and its container's CPU quota in cores."""
    yield len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    yield from _shares_of_time(root)


@functools.cache
def _shares_of_time(root: Path) -> list[int]:
    shares = _control_groups(root, "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return [math.ceil(int(each[0]) / int(each[1])) for each in shares if len(each) == 2 and "".join(each).isdigit()]


def _control_groups(root: Path, controller: str, new: list[str], old: list[str]) -> Iterator[list[str]]:
    """Yields the words in some files of the process's cgroup and of each parent. `new` is for v2 and `old` for v1."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                for folder in (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents)):
                    with contextlib.suppress(OSError):
                        yield " ".join((folder / name).read_text() for name in (old if controllers else new)).split()


# An array may take half the memory, because whatever uses it makes a second one.
ARRAY_BYTES = min(memory_caps()) // 2
