"""Times `hilbert run` on columns of a long CSV file beside pandas, each in a new process, with its peak memory."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS = 5_000_000
# In a process of its own, since a child's peak memory starts from its parent's.
WRITE = f"""
import numpy as np, polars as pl
random, n = np.random.default_rng(0), {ROWS}
x = random.normal(size=n).round(4)
pl.DataFrame(dict(
    id=np.arange(n), time=random.exponential(300, n).round(2), event=random.integers(0, 2, n),
    age=random.integers(30, 90, n), x=x, gapped=np.where(random.random(n) < 0.05, np.nan, x),
    arm=pl.Series(["Obs", "Lev", "Lev+5FU"]).gather(random.integers(0, 3, n)),
)).fill_nan(None).write_csv("long.csv")
open("Count.hb", "w").write("fn size(x: covariates) |-> rows(x)")
"""


def measured(folder: str, *arguments: str) -> tuple[float, float]:
    """Gives the processor seconds and the megabytes that a run takes."""
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE) as process:
        assert process.stdout and int(process.stdout.read()) == ROWS
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", WRITE], cwd=folder, check=True)
        print(f"{ROWS:,} rows, {Path(folder, 'long.csv').stat().st_size / 2**20:.0f} MB; the best of three")
        for columns in "time,event,x", "time,gapped,arm":
            readers = {
                "hilbert": ["-m", "hilbert", "run", "Count.hb", "size", f"x=long.csv:{columns}"],
                "pandas": [
                    "-c",
                    f"import pandas; print(len(pandas.read_csv('long.csv', usecols={columns.split(',')})))",
                ],
            }
            for name, arguments in readers.items():
                seconds, megabytes = min(measured(folder, *arguments) for _ in range(3))
                print(f"{columns:16} {name:8} {seconds:5.2f} s {megabytes:5.0f} MB")


if __name__ == "__main__":
    main()
