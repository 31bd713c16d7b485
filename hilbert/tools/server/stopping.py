"""Runs work in a thread that can be stopped, so that no text holds the server up."""

from __future__ import annotations

import asyncio
import concurrent.futures
import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from typing import TypeVar

from hilbert import limits

_Result = TypeVar("_Result")
_SECONDS_BETWEEN_TRIES = 0.05


async def apart(work: Callable[[], _Result]) -> _Result:
    """Gives the work's result. The work is stopped if the caller is cancelled, or with a TimeoutError at the limit."""
    outcome = concurrent.futures.Future[_Result]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as problem:
            outcome.set_exception(problem)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        async with asyncio.timeout(limits.SERVER_SECONDS):
            return await asyncio.wrap_future(outcome)
    finally:
        _stop(thread, outcome.done)


def _stop(thread: threading.Thread, is_done: Callable[[], bool]) -> None:
    """Interrupts the thread as Ctrl-C would, but not in an import, which could leave a module half made."""
    frame = sys._current_frames().get(thread.ident or 0)
    if frame and thread.is_alive() and not is_done():
        if not any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
        asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_TRIES, _stop, thread, is_done)
