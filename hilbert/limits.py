"""The stated limits. Each lies far above real use, and input beyond it is refused at once."""

import os

SOURCE_CHARACTERS = 2_000_000
EXPRESSION_NESTING = 200
# Run-time branches and loops inside one another, after inlining. Python refuses code indented 100 deep.
BLOCK_NESTING = 90
INLINED_EXPRESSIONS = 100_000
RECURSION_DEPTH = 2_000_000
RANK = 32
RECORD_FIELDS = 10_000
RECORD_NESTING = 50

_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if os.name == "posix" else 2**36
# Half of the machine, because whatever uses an array makes a second one.
ARRAY_BYTES = _MEMORY // 2
