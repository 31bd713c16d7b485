"""The stated limits. Each lies far above real use, and input beyond it is refused at once."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

SOURCE_CHARACTERS = 2_000_000
EXPRESSION_NESTING = 200
# Run-time branches and loops inside one another, after inlining. Python refuses code indented 100 deep.
BLOCK_NESTING = 90
INLINED_EXPRESSIONS = 100_000
RECURSION_DEPTH = 2_000_000
RANK = 32
RECORD_FIELDS = 10_000
RECORD_NESTING = 50
# Of one column of covariates.
LEVELS = 5_000


def memory_caps(root: Path = Path("/")) -> Iterator[int]:
    """In bytes: the machine's memory, the process's own limits, and those of its container."""
    if os.name != "posix":
        yield 2**36
        return
    import resource

    yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    yield from (cap for cap in caps if cap != resource.RLIM_INFINITY)
    for words in control_group_settings("memory", "memory.max", "memory.limit_in_bytes", root=root):
        yield from map(int, filter(str.isdigit, words))


def control_group_settings(controller: str, *names: str, root: Path = Path("/")) -> Iterator[list[str]]:
    """The words in these files of Linux's control groups, for this process's group and each one around it."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            # Version 2 has one tree, with no name.
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                for folder in (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents)):
                    for name in names:
                        with contextlib.suppress(OSError):
                            yield (folder / name).read_text().split()


# Half, because whatever uses an array makes a second one.
ARRAY_BYTES = min(memory_caps()) // 2
