"""Times `posterior` with its default settings, beside NumPyro and nutpie with the better of their mass matrices.

The figure is the least bulk effective size for each processor second, over four chains of 1,000 draws and warm-up.
Name a Python that has numpyro, nutpie, pymc and arviz-stats with --peers. The peers take about five
minutes, so --keep stores their figures in a folder, and reads them from there in later runs.
"""

import argparse
import itertools
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import duration, middle_of_three, print_header, print_row, print_title, warm_up
from posterior_data import TITLES, data_of

import hilbert

HERE = Path(__file__).parent
MODELS = HERE / "models" / "Posteriors.hb"
PEERS = ("NumPyro", "nutpie")
# Through PyMC's scan, a gradient of these takes over half a millisecond, and a run many minutes.
HOPELESS = {("nutpie", "garch"), ("nutpie", "regimes")}
# Each posterior is sampled with new seeds for this many seconds.
SECONDS, SEEDS = 0.8, itertools.count(1)
# A new process prints the processor time that it took to reach its summaries.
FIRST = """
import sys, time, hilbert
from posterior_data import data_of
getattr(hilbert.load(sys.argv[1]), sys.argv[2])(**data_of(sys.argv[2]), seed=0)
print(time.process_time())
"""


def peer_figures(python: str | None, folder: Path, peer: str, name: str) -> dict[str, Any]:
    if not (file := folder / f"{peer}-{name}.json").exists() and python and (peer, name) not in HOPELESS:
        command = [python, "posterior_peers.py", peer, name, "3" if name in ("schools", "trend", "groups") else "1"]
        file.write_bytes(subprocess.run(command, cwd=HERE, check=True, capture_output=True).stdout)
    return json.loads(file.read_text()) if file.exists() else {"rates": {}, "first": math.nan, "means": {}}


def first_answer(name: str, cache: str, sampler: str) -> float:
    """Gives the processor time of a new process, whose cache holds only the sampler. Its entries then join ours."""
    with tempfile.TemporaryDirectory() as own:
        shutil.copytree(sampler, own, dirs_exist_ok=True)
        command, environment = [sys.executable, "-c", FIRST, str(MODELS), name], os.environ | {"HILBERT_CACHE": own}
        seconds = float(subprocess.run(command, cwd=HERE, env=environment, check=True, capture_output=True).stdout)
        shutil.copytree(own, cache, dirs_exist_ok=True)
    return seconds


def rate_of(model: Any, data: dict[str, Any]) -> tuple[float, Any]:
    """Gives the rate, and the last fit's means and standard deviations. Another thread's compiling does not count."""
    start, sizes = time.thread_time(), []
    while time.thread_time() - start < SECONDS:
        fit = model(**data, seed=next(SEEDS))
        sizes.append(min(map(np.min, fit.ess)))
    return sum(sizes) / (time.thread_time() - start), (fit.mean, fit.stdDev)


def check_agreement(moments: Any, means: dict[str, float]) -> None:
    for key, mean in means.items():
        ours, spread = (np.ravel(getattr(each, key))[0] for each in moments)
        assert abs(ours - mean) < 0.3 * spread, f"the peer's mean of {key} is {mean}, and ours {ours}"


def speedup(name: str) -> float:
    data = data_of(name)
    calls = [partial(getattr(hilbert.load(MODELS, threads=count), name), **data, seed=0) for count in (1, 2)]
    for call in calls:
        warm_up(call, calls=1)
    return middle_of_three(lambda: timeit.timeit(calls[0], number=1) / timeit.timeit(calls[1], number=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", type=os.path.abspath)
    parser.add_argument("--keep", metavar="FOLDER", type=Path)
    parser.add_argument("names", nargs="*", default=list(TITLES))
    options = parser.parse_args()
    print_title("Posteriors")
    print_header("posterior", "parameters", "Hilbert", *PEERS, "ratio", "first answer", "the peers' quicker")
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as sampler:
        os.environ["HILBERT_CACHE"], ratios = cache, []
        simplest = hilbert.loads("open Prelude.Bayes fn f(s) ↦ posterior(x ↦ −x @ x, s)").f
        warm_up(partial(simplest, np.zeros(100)))
        shutil.copytree(cache, sampler, dirs_exist_ok=True)
        for name in options.names:
            first = middle_of_three(partial(first_answer, name, cache, sampler))
            model, data = getattr(hilbert.load(MODELS, threads=1), name), data_of(name)
            if name != "areas":
                warm_up(partial(model, **data, seed=0), calls=400, seconds=4 * SECONDS)
            rate, moments = middle_of_three(partial(rate_of, model, data), key=lambda run: run[0])
            peers = [peer_figures(options.peers, options.keep or Path(cache), peer, name) for peer in PEERS]
            for each in peers:
                check_agreement(moments, each["means"])
            rates = [max(each["rates"].values(), default=math.nan) for each in peers]
            ratios.append(rate / np.fmax(*rates))
            firsts = duration(first), duration(np.fmin(*(each["first"] for each in peers)))
            size = sum(map(np.size, moments[0]))
            cells = (f"{each:,.0f}".replace("nan", "") for each in (size, rate, *rates))
            print_row(TITLES[name], *cells, f"{ratios[-1]:.1f}×", *firsts)
        print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios):.1f}.")
        scaled = [name for name in ("logistic", "garch", "items") if name in options.names]
        print("Two threads beside one:", ", ".join(f"{speedup(name):.2f}× for {TITLES[name]}" for name in scaled))


if __name__ == "__main__":
    # An idle thread of OpenBLAS spins after each product, which would count as processor time. The peers inherit this.
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}))
    main()
