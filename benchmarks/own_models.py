"""Times models that users might write beside plain numba loops, and checks that the answers agree.

Words on the command line keep only the rows whose titles hold one of them.
"""

import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import formula_peers
import loop_peers
import numpy as np
from measuring import best_times, cores_used, duration, middle_of_three, print_header, print_row, print_title, warm_up

import hilbert

MODELS = Path(__file__).parent / "models"


class Row(NamedTuple):
    title: str
    ours: Callable[..., Any]
    peer: Callable[..., Any]
    arguments: tuple[Any, ...]


def load(name: str) -> Any:
    return hilbert.load(MODELS / f"{name}.hb")


def loops() -> Iterator[Row]:
    rng, ours, peers = np.random.default_rng(0), load("Loops"), loop_peers
    series, letters, design = rng.normal(size=200_000), rng.integers(0, 4, (2, 700)), rng.normal(size=(1000, 100))
    ar, ma = np.array([0.5, -0.2, 0.1]), np.array([0.4, 0.2])
    yield Row("ARMA(3, 2), 200,000 steps", ours.arma, peers.arma, (series, ar, ma))
    yield Row("local alignment, 700 × 700", ours.alignment, peers.alignment, tuple(letters))
    yield Row("CKY, 30 words, 8 symbols", ours.cky, peers.cky, (rng.random((30, 8)), rng.random((8, 8, 8)) / 32))
    cloud = series[:200], rng.normal(size=(200, 1000)), rng.random(200)
    yield Row("particle filter, 1,000 × 200 steps", ours.particles, peers.particles, cloud)
    chain = design[:200, :4].copy(), 1.0 * (series[:200] > 0), rng.normal(0, 0.1, (2000, 4)), rng.random(2000)
    yield Row("Metropolis, 2,000 draws, 200 × 4", ours.metropolis, peers.metropolis, chain)
    outcome = design[:, :5].sum(axis=1) + series[:1000]
    yield Row("lasso, 1,000 × 100, 30 sweeps", ours.lasso, peers.lasso, (design, outcome, 50.0, 30))
    shares = np.array([0.99, 0.01, 0])
    yield Row("Runge–Kutta, 3 equations", ours.epidemic, peers.epidemic, (shares, 0.001, 100_000))
    yield Row("heat equation, 1,000 points", ours.heat, peers.heat, (series[:1000], 3000))
    customers = rng.exponential(1, 200_000).cumsum(), rng.exponential(3.5, 200_000), np.zeros(4)
    yield Row("queue, 4 servers", ours.queue, peers.queue, customers)
    first = np.append(0, rng.integers(1, 12, 20_000).cumsum())
    graph = first, rng.integers(0, 20_000, first[-1])
    yield Row("random walk, 20,000 vertices", ours.walk, peers.walk, (*graph, rng.random(200_000)))
    yield Row("breadth-first search, 20,000 vertices", ours.breadthFirst, peers.breadth_first, graph)
    items = rng.integers(1, 200, 200), rng.random(200), 5000
    yield Row("knapsack, 200 × 5,000", ours.knapsack, peers.knapsack, items)
    prices = 100 * 1.005 ** np.arange(-2000, 2001, 2)
    yield Row("American put, 2,000 steps", ours.option, peers.option, (prices, 1.005, 100.0))
    games = *rng.integers(0, 500, (2, 200_000)), 1.0 * (series > 0), np.zeros(500)
    yield Row("Elo ratings, 200,000 games", ours.elo, peers.elo, games)
    yield Row("Hawkes likelihood, 200,000 events", ours.hawkes, peers.hawkes, (customers[0], 0.5, 0.4, 1.0))
    yield Row("Holt–Winters, 200,000 steps", ours.seasonal, peers.seasonal, (series, np.zeros(12)))


def formulas() -> Iterator[Row]:
    rng, ours, peers = np.random.default_rng(0), load("Formulas"), formula_peers
    series, letters = rng.normal(size=200_000), rng.integers(0, 4, (2, 1000))
    yield Row("edit distance, 1,000 × 1,000", ours.editDistance, peers.edit_distance, tuple(letters))
    yield Row("global alignment, 1,000 × 1,000", ours.align, peers.align, (*letters, rng.normal(size=(4, 4)), 1.5))
    ar, ma = np.array([0.5, -0.2, 0.1]), np.array([0.4, 0.2])
    yield Row("ARMA(3, 2) from step 0, 200,000 steps", ours.arma, peers.arma, (series, ar, ma))
    chain = np.log(rng.random((3000, 4))), *(np.log(rng.dirichlet(np.ones(n), 4)) for n in (4, 20))
    yield Row("semi-Markov, 4 states, 20 durations", ours.semiMarkov, peers.semi_markov, chain)
    points = rng.normal(size=(5000, 4))
    yield Row("k-means, 5,000 × 4, 8 centres", ours.kMeans, peers.k_means, (points, points[:8].copy(), 10))
    net = rng.normal(size=(5000, 8)), rng.normal(0, 0.1, (32, 32)), rng.normal(0, 0.3, (32, 8)), rng.normal(size=32)
    yield Row("recurrent net, 32 units, 5,000 steps", ours.recurrent, peers.recurrent, net)
    yield Row("GARCH, 1,000 series of 200", ours.garchEach, peers.garch_each, (series.reshape(1000, -1), 0.1, 0.1, 0.8))
    yield Row("kernel density, 2,000 points", ours.density, peers.density, (series[:2000], 0.3))
    yield Row("gravity, 1,000 bodies", ours.gravity, peers.gravity, (points[:1000, :3].copy(), rng.random(1000)))
    yield Row("near neighbours, 2,000 points", ours.neighbours, peers.neighbours, (points[:2000], 1.0))
    yield Row("rolling deviation, windows of 20", ours.rolling, peers.rolling, (series, 20))
    yield Row("shortest paths, 150 vertices", ours.shortest, peers.shortest, (rng.random((150, 150)),))


def compare(row: Row) -> float:
    ours, peer = (partial(function, *row.arguments) for function in (row.ours, row.peer))
    warm_up(ours, 10_000, 0.5)
    np.testing.assert_allclose(ours(), peer(), 1e-8, 1e-10, err_msg=row.title)
    mine, theirs = middle_of_three(lambda: best_times([ours, peer], 0.3), lambda times: times[1] / times[0])
    print_row(row.title, duration(mine), duration(theirs), f"{theirs / mine:.2f}×", f"{cores_used(ours, 0.1):.1f}")
    return theirs / mine


def main(words: list[str]) -> None:
    print_title("Your own models")
    every = list[float]()
    for title, rows in (("written as formulas", formulas()), ("written as loops", loops())):
        if chosen := [row for row in rows if not words or any(word in f"{title} {row.title}" for word in words)]:
            print_header(title, "Hilbert", "numba", "ratio", "cores")
            every += (ratios := list(map(compare, chosen)))
            print_row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}×", "")
    print(f"\nThe geometric mean of both tables is {statistics.geometric_mean(every):.1f}×.")


if __name__ == "__main__":
    main(sys.argv[1:])
