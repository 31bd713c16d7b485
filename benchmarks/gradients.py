"""Times users' own likelihoods with their gradients, beside their values alone and beside JAX.

Words on the command line keep only the rows whose titles hold one of them.
"""

import statistics
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import gradient_peers
import jax
import numpy as np
from measuring import (
    Call,
    Timing,
    best_times,
    cores,
    duration,
    megabytes,
    middle_of_three,
    peak_megabytes,
    print_header,
    print_row,
    print_title,
    timings,
    warm_up,
)
from xla import with_whole_loops

import hilbert

MODELS = hilbert.load(Path(__file__).parent / "models" / "Gradients.hb")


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


@cache
def jitted(model: str) -> list[Any]:
    return [jax.jit(jax.value_and_grad(form)) for form in gradient_peers.FORMS[model]]


def in_jax(row: Row, name: str, value: float, slope: dict[str, Any]) -> Timing:
    """The least time of any way to write the model, after checking its answer."""
    arguments, forms = jax.device_put((row.parameters, row.data)), jitted(row.model)
    calls = {str(k): lambda form=form: jax.block_until_ready(form(*arguments)) for k, form in enumerate(forms)}
    for score, slopes in (call() for call in calls.values()):
        np.testing.assert_allclose(value, score, 1e-9, err_msg=row.title)
        for parameter, theirs in slopes.items():
            np.testing.assert_allclose(slope[parameter], theirs, 1e-7, 1e-7, err_msg=row.title)
    return min(timings(calls, 0.3))._replace(name=name)


def in_hilbert(row: Row, suffix: str = "") -> Call:
    data = {name: 1.0 * part for name, part in row.data.items()} if isinstance(row.data, dict) else 1.0 * row.data
    return partial(getattr(MODELS, row.model + suffix), row.parameters, data)


def compare(row: Row) -> float:
    value, both = in_hilbert(row), in_hilbert(row, "Slope")
    for call in (value, both):
        warm_up(call, 10_000, 1)
    found = both()
    answer = found.value, {name: getattr(found.slope, name) for name in row.parameters}

    def run() -> list[Timing]:
        peer = min(in_jax(row, "JAX", *answer), with_whole_loops(in_jax, row, "JAX†", *answer))
        return [*timings({"value": value, "both": both}, 0.5), peer]

    alone, mine, peer = middle_of_three(run, lambda times: times[2].seconds / times[1].seconds)
    ours = duration(alone.seconds), duration(mine.seconds), f"{mine.seconds / alone.seconds:.1f}×"
    theirs = f"{peer.name} {duration(peer.seconds)}", f"{peer.seconds / mine.seconds:.1f}×"
    print_row(row.title, *ours, megabytes(peak_megabytes(both)), *theirs, cores(mine.cores, peer.cores))
    return peer.seconds / mine.seconds


def time_cox(subjects: int) -> None:
    """JAX would need the n×n matrix that the formula names."""
    rng = np.random.default_rng(0)
    study = {"t": rng.random(subjects), "d": 1.0 * (rng.random(subjects) < 0.7), "x": rng.normal(size=(subjects, 2))}
    value, both = (partial(function, [0.1, -0.2], study) for function in (MODELS.cox, MODELS.coxSlope))
    for call in (value, both):
        warm_up(call, 6)
    alone, mine = middle_of_three(lambda: best_times([value, both], 0), lambda times: times[1] / times[0])
    print_row(f"{subjects:,}", duration(alone), duration(mine), f"{mine / alone:.1f}×", megabytes(peak_megabytes(both)))


def main(words: list[str]) -> None:
    print_title("Gradients")
    if chosen := [row for row in rows() if not words or any(word in row.title for word in words)]:
        print_header("likelihood", "value", "with gradient", "cost", "memory", "peer", "ratio", "cores")
        mean = statistics.geometric_mean(list(map(compare, chosen)))
        print_row("geometric mean", *[""] * 5, f"{mean:.1f}×", "")
    if not words or "Cox" in words:
        print_header("subjects in Cox's formula", "value", "with gradient", "cost", "memory")
        for subjects in (100_000, 1_000_000):
            time_cox(subjects)


if __name__ == "__main__":
    main(sys.argv[1:])
