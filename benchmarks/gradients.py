"""Times users' own likelihoods with their gradients, beside their values alone and beside JAX, in CPU time on one core.

Words on the command line keep only the rows whose titles hold one of them.
"""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import measuring
import numpy as np
from measuring import duration, megabytes, peak_megabytes, print_header, print_row

import hilbert

MODELS = hilbert.load(Path(__file__).parent / "models" / "Gradients.hb", threads=1)
# By the second, XLA compiles a whole loop as one kernel, whatever its size.
XLA_FLAGS = ("", "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000")
best_times = partial(measuring.best_times, clock=time.process_time)


class Row(NamedTuple):
    title: str
    model: str
    parameters: dict[str, Any]
    data: Any


def rows() -> Iterator[Row]:
    rng, steps = np.random.default_rng(0), 100_000
    normal = partial(rng.normal, 0)
    garch = {"μ": 0.02, "ω": 0.12, "α": 0.09, "β": 0.78}
    yield Row("GARCH(1, 1), 100,000 steps", "garch", garch, normal(1, steps))
    hmm = {"transition": rng.dirichlet(np.ones(8), 8), "emission": rng.dirichlet(np.ones(6), 8).T.copy()}
    symbols = rng.integers(6, size=steps)
    yield Row("HMM, 8 states, 100,000 steps", "hmm", hmm, symbols)
    turn = 0.95 * np.linalg.qr(normal(1, (4, 4)))[0]
    kalman = {"F": turn, "H": normal(1, (2, 4)), "Q": 0.1 * np.eye(4), "R": np.eye(2)}
    yield Row("Kalman, 4 states, 2 sensors, 20,000 steps", "kalman", kalman, normal(1, (20_000, 2)))
    crf = {"weights": normal(0.3, (10, 8)), "moves": normal(0.3, (8, 8))}
    labelled = {"x": normal(1, (20_000, 10)), "y": rng.integers(8, size=20_000)}
    yield Row("CRF, 8 labels, 10 features, 20,000 steps", "crf", crf, labelled)
    net = {"W": normal(0.2, (16, 16)), "U": normal(0.3, (16, 4)), "V": normal(0.3, (4, 16))}
    yield Row("recurrent net, 16 units, 20,000 steps", "recurrent", net, normal(1, (20_000, 4)))
    mixture = {"a": normal(1, 8), "μ": normal(1, 8), "s": normal(0.3, 8)}
    yield Row("normal mixture, 8 parts, 100,000 points", "mixture", mixture, normal(1, steps))


def in_jax(row: Row, flags: str) -> tuple[float, Any]:
    """The least time of any way to write the model, and its answer. XLA reads its flags once for each process."""
    os.environ["XLA_FLAGS"] = flags
    import gradient_peers
    import jax

    arguments = jax.device_put((row.parameters, row.data))
    forms = [jax.jit(jax.value_and_grad(form)) for form in gradient_peers.FORMS[row.model]]
    calls = [lambda form=form: jax.block_until_ready(form(*arguments)) for form in forms]
    return min(best_times(calls, 0.5)), jax.tree.map(np.asarray, calls[-1]())


def compare(row: Row) -> float:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        theirs, (score, slopes) = min(pool.map(partial(in_jax, row), XLA_FLAGS), key=lambda outcome: outcome[0])
    data = {name: 1.0 * part for name, part in row.data.items()} if isinstance(row.data, dict) else 1.0 * row.data
    value, both = (partial(getattr(MODELS, name), row.parameters, data) for name in (row.model, f"{row.model}Slope"))
    best_times([value, both], 1)
    np.testing.assert_allclose(both().value, score, 1e-9, err_msg=row.title)
    for name, slope in slopes.items():
        np.testing.assert_allclose(getattr(both().slope, name), slope, 1e-7, 1e-7, err_msg=row.title)
    alone, mine = best_times([value, both], 1)
    cells = duration(alone), duration(mine), f"{mine / alone:.1f}×", megabytes(peak_megabytes(both))
    print_row(row.title, *cells, duration(theirs), f"{theirs / mine:.1f}×")
    return theirs / mine


def time_cox(subjects: int) -> None:
    """JAX would need the n×n matrix that the formula names."""
    rng = np.random.default_rng(0)
    study = {"t": rng.random(subjects), "d": 1.0 * (rng.random(subjects) < 0.7), "x": rng.normal(size=(subjects, 2))}
    value, both = (partial(function, [0.1, -0.2], study) for function in (MODELS.cox, MODELS.coxSlope))
    best_times([value, both], 0)
    alone, mine = best_times([value, both], 0)
    print_row(f"{subjects:,}", duration(alone), duration(mine), f"{mine / alone:.1f}×", megabytes(peak_megabytes(both)))


def main(words: list[str]) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if chosen := [row for row in rows() if not words or any(word in row.title for word in words)]:
        print_header("likelihood", "value", "with gradient", "cost", "memory", "JAX", "ratio")
        print(f"\nGeometric mean: {statistics.geometric_mean(list(map(compare, chosen))):.1f}×")
    if not words or "Cox" in words:
        print_header("subjects in Cox's formula", "value", "with gradient", "cost", "memory")
        for subjects in (100_000, 1_000_000):
            time_cox(subjects)


if __name__ == "__main__":
    main(sys.argv[1:])
