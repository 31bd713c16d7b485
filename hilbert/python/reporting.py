"""Turns what a call reports into Python's warnings, and into a progress bar."""

from __future__ import annotations

import sys
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from hilbert.errors import HilbertWarning
from hilbert.ir.nodes import CheckFailed, Headings, Node
from hilbert.ir.primitives.reports import LISTENER

_WARNINGS_OF_A_CHECK = 10
SECONDS_BEFORE_A_BAR, SECONDS_BETWEEN_DRAWINGS = 1.0, 0.1
_BAR_WIDTH = 30
# A host that draws on the terminal itself, as the command line does, sets this to be handed the bar.
DISPLAY: ContextVar[Callable[[str], None]] = ContextVar("display")


class Reporter:
    """Listens to one call."""

    def __init__(self, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._failures: dict[Node, dict[str, CheckFailed]] = defaultdict(dict)
        self._done, self._line, self._start = 0.0, "", time.monotonic()
        self._next_drawing = self._start + SECONDS_BEFORE_A_BAR
        self._display = DISPLAY.get(self._draw)

    def run(self, program: Callable[..., Sequence[Any]], *inputs: Any) -> Sequence[Any]:
        outer = LISTENER.set(self)
        try:
            return program(*inputs)
        finally:
            LISTENER.reset(outer)
            if self._line:
                self._draw("")

    def warn(self, failed: CheckFailed) -> None:
        """Keeps a check's earliest failures, so the threads' order does not show. The last details count entries."""
        with self._lock:
            kept = self._failures[failed.check]
            kept[" ".join(f"{number:020}" for number in (*failed.details[::-1], *failed.position))] = failed
            if len(kept) > _WARNINGS_OF_A_CHECK + 1:
                del kept[max(kept)]

    def issue_warnings(self, headings: Headings, with_labels: Callable[[str], str]) -> None:
        messages = []
        for kept in self._failures.values():
            its = [with_labels(kept[key].error(headings).message) for key in sorted(kept)]
            if len(its) > _WARNINGS_OF_A_CHECK:
                its[-1] += "; there may be more like this"
            messages += its
        for message in dict.fromkeys(messages):
            warnings.warn(message, HilbertWarning, stacklevel=3)

    def advance(self, share: float) -> None:
        with self._lock:
            self._done = min(self._done + share, 1) if share > 0 else self._done
            if (now := time.monotonic()) < self._next_drawing:
                return
            self._next_drawing, filled = now + SECONDS_BETWEEN_DRAWINGS, round(self._done * _BAR_WIDTH)
            if sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
                bar = "#" * filled + "-" * (_BAR_WIDTH - filled)
                self._display(f"{self._name} [{bar}] {self._done:.0%}, {now - self._start:.0f} s")

    def _draw(self, line: str) -> None:
        print(f"\r{line:{len(self._line)}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._line = line
