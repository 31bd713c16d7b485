"""Runs calls in one R process, which times them by its own clock, so that the trip there does not count."""

import functools
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

_SERVER = """
suppressMessages(library(survival))
requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
  start <- Sys.time()
  answer <- suppressWarnings(eval(str2expression(line), globalenv()))
  cat(as.numeric(Sys.time() - start, units = "secs"), "\\n")
}"""


@functools.cache
def _process() -> subprocess.Popen[str]:
    return subprocess.Popen(["Rscript", "-e", _SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _run(code: str) -> float:
    """Runs a line of R, and gives the seconds that it took."""
    print(code, file=_process().stdin, flush=True)
    return float(_process().stdout.readline())  # type: ignore[union-attr]


class InR:
    """Stands for a call in R on some arrays. `compared` is the part of its `answer` that Hilbert's must match."""

    def __init__(self, call: str, compared: str = "answer", **arrays: Any) -> None:
        self._call, self._compared, self._arrays = call, compared, arrays

    def __call__(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "numbers"
            for name, array in self._arrays.items():
                np.asarray(array, float).ravel("F").tofile(path)
                shape = f"; dim({name}) <- c{array.shape}" if np.ndim(array) > 1 else ""
                _run(f'{name} <- readBin("{path.as_posix()}", "double", {np.size(array)}){shape}')
            self.first_seconds = self.seconds()
            _run(f'writeBin(as.double(t({self._compared})), "{path.as_posix()}")')
            return np.fromfile(path)

    def seconds(self) -> float:
        """Times the call again, on the arrays that were sent last."""
        return _run(self._call)
