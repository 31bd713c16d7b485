"""Lets an array from a result say what it stands for, once it has been taken out of that result.

The facts are in the metadata of its dtype, which copies and pickles keep. So do some other operations, such as
reordering, so a fact counts only while the entries bear it out.
"""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

import numpy as np

from hilbert.python.axes import Indicator


class Origin(NamedTuple):
    # These are the names of its columns, if some are indicators, whose order the numbers would not show.
    columns: tuple[str, ...] | None
    # This is the note that holds the levels of its result.
    levels: str | None


def as_mask(array: Any) -> Any:
    return _tagged(array, is_mask=True)


def is_mask(value: Any) -> bool:
    return "is_mask" in _tags(value) and is_binary(value)


def is_binary(entries: Any) -> bool:
    return bool(np.all((entries == 0) | (entries == 1)))


def with_origin(array: Any, origin: Origin) -> Any:
    # Only built-in types go in, so that a pickled array opens without Hilbert.
    columns = [each.__getnewargs__() for each in origin.columns or ()]
    return _tagged(array, columns=columns, levels=origin.levels, shape=array.shape, checksum=_checksum(array))


def origin_of(value: Any) -> Origin | None:
    """Gives the origin of a result's own array, even if that was edited in place, or of an exact copy."""
    if "shape" not in (tags := _tags(value)) or tags["shape"] != value.shape:
        return None
    is_own = isinstance(value.base, np.ndarray) and not _tags(value.base) and value.flags.c_contiguous
    if not is_own and tags["checksum"] != _checksum(value):
        return None
    return Origin(tuple(Indicator(*each) if each[1:] else each[0] for each in tags["columns"]), tags["levels"])


def _tagged(array: Any, **tags: Any) -> Any:
    return array.view(np.dtype(array.dtype.str, metadata={**_tags(array), **tags}))


def _tags(value: Any) -> Any:
    return (isinstance(value, np.ndarray) and value.dtype.metadata) or {}


def _checksum(array: Any) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data)
