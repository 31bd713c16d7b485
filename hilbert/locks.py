"""Holds the locks around compiling. A fork waits for them, since its child could never finish another thread's work."""

import contextlib
import gc
import logging  # noqa: F401
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

_Work = TypeVar("_Work", bound=Callable[..., Any])
# This is held while a call makes a program or a kernel, and imports what that needs.
COMPILING = threading.RLock()
# LLVM holds the first while it works for a call, which Ctrl-C may have ended, and the second in the background.
FOREGROUND, BACKGROUND = threading.RLock(), threading.RLock()
# A wait is broken off this often, because a signal that another thread receives does not end it.
SIGNAL_SECONDS = 0.05
_RECURSION_LIMIT = threading.RLock()
# This many of Python's frames are enough for the deepest expression that is allowed.
_FRAMES = 3000

if hasattr(os, "register_at_fork"):
    # The last to be registered is the first to be taken. A fork also takes logging's lock, which a compile needs when
    # it imports a library, so logging must have registered before these.
    for _lock in (_RECURSION_LIMIT, BACKGROUND, FOREGROUND, COMPILING):
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Holds the compiling lock and pauses garbage collection, which would scan many new objects and free few."""
    with COMPILING:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


@contextlib.contextmanager
def deeper_recursion() -> Iterator[None]:
    """Makes room to recurse through one more definition. Python's own calls take none of the C stack."""
    with _RECURSION_LIMIT:
        sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES)
    try:
        yield
    finally:
        with _RECURSION_LIMIT:
            sys.setrecursionlimit(sys.getrecursionlimit() - _FRAMES)


def with_a_roomy_stack(work: _Work) -> _Work:
    """CPython maps memory whenever recursion crosses the end of a small chunk. A large frame starts a large chunk."""

    def roomy(*args: Any, **kwargs: Any) -> Any:
        return work(*args, **kwargs)

    roomy.__code__ = roomy.__code__.replace(co_stacksize=2**16)
    return cast(_Work, roomy)


def wait_for_llvm(seconds: float = -1) -> bool:
    """Waits for LLVM, and says whether it has finished. A negative time means no limit."""
    for lock in (FOREGROUND, BACKGROUND):
        if not lock.acquire(timeout=seconds):
            return False
        lock.release()
    return True
