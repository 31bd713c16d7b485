"""Turns what a call reports into Python's warnings, and into a progress bar."""

from __future__ import annotations

import math
import sys
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable

from hilbert.errors import HilbertWarning
from hilbert.ir.nodes import CheckFailed, Headings, Node
from hilbert.ir.primitives.reports import LISTENER

_WARNINGS_OF_A_CHECK = 10
SECONDS_BEFORE_A_BAR, SECONDS_BETWEEN_DRAWINGS = 1.0, 0.1
_BAR_WIDTH = 30


class Reporter:
    """Listens to the calls in its `with` block. With a clock, it shows the time that passes between reports too."""

    def __init__(self, name: str, has_clock: bool = False) -> None:
        self._name, self._lock, self._has_clock = name, threading.Lock(), has_clock
        self._failures: dict[Node, dict[str, CheckFailed]] = defaultdict(dict)
        self._done, self._line, self._start = 0.0, "", time.monotonic()
        self._next_drawing = self._start + SECONDS_BEFORE_A_BAR
        # A caller that listens too, as the command line does, draws the bar.
        self._outer = LISTENER.get()

    def __enter__(self) -> Reporter:
        LISTENER.set(self)
        if self._has_clock:
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        LISTENER.set(self._outer)
        with self._lock:
            self._next_drawing = math.inf
            if self._line:
                self._draw("")

    def _tick(self) -> None:
        while self._next_drawing < math.inf:
            self.advance(0)
            time.sleep(SECONDS_BETWEEN_DRAWINGS)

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
        if self._outer:
            return self._outer.advance(share)
        with self._lock:
            self._done = min(self._done + share, 1) if share > 0 else self._done
            if (now := time.monotonic()) < self._next_drawing:
                return
            self._next_drawing, filled = now + SECONDS_BETWEEN_DRAWINGS, round(self._done * _BAR_WIDTH)
            if sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
                bar = f" [{'#' * filled:-<{_BAR_WIDTH}}] {self._done:.0%}" if self._done else ""
                self._draw(f"{self._name}{bar}, {now - self._start:.0f} s")

    def _draw(self, line: str) -> None:
        print(f"\r{line:{len(self._line)}}", end="\r", file=sys.stderr, flush=True)
        self._line = line
