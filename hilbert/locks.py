"""The locks around compiling. A fork waits for them, since its child could never finish another thread's work."""

from __future__ import annotations

import os
import threading

# Held while a call makes a program or a kernel, and imports what that needs.
COMPILING = threading.RLock()
# Held while LLVM works, which it may go on doing when the call is over. Never taken before COMPILING.
LLVM = threading.RLock()
# A wait is broken off this often, because a signal that another thread receives does not end it.
SIGNAL_SECONDS = 0.05

if hasattr(os, "register_at_fork"):
    # The last to be registered is the first to be taken.
    for _lock in (LLVM, COMPILING):
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def is_held(lock: threading.RLock) -> bool:
    """Whether another thread has it."""
    if is_free := lock.acquire(blocking=False):
        lock.release()
    return not is_free
