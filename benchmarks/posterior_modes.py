"""Counts how often `posterior`, with default settings, is wrong without a warning or reports a false mode.

Each run has a seed, places and data of its own. Usage: posterior_modes.py [RUNS].
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from measuring import print_header, print_row, print_title

import hilbert

SOURCE = """
open Prelude.Bayes
open Prelude.Distributions

-- The first mode is normal, or skewed as the logarithm of a gamma variable is. The second has a scale along each axis.
def parts(x, mix) ≔
  let { share, means, axes, scales, isSkewed } ≔ mix, u ≔ x − means[0]
  in [ln(1 − share) + (if isSkewed then sum(2 · u / 1.25 − exp(u / 1.25) − ln(1.25)) else u ∼ Normal(0, 1)),
      ln(share) + (axes @ (x − means[1]) ∼ Normal(0, scales))]

fn mixture(mix, seed) ↦
  let fit ≔ posterior(x ↦ logSumExp(parts(x, mix)), zeros(count(mix.scales)), seed ≔ seed)
  in sum(sigmoid([−1, 1] @ parts(fit.draws[c, d], mix)) for c, d) / size(fit.isDivergent)

-- With c = 1 the effects are centred, and their density has no bound as τ goes to 0.
fn groups(y: [J], c, seed) ↦
  let model(p) ≔
    sum([p.u ∼ Normal(c · p.μ, p.τ^c), p.μ ∼ Normal(0, 5), p.τ ∼ Cauchy(0, 5),
         y ∼ Normal((1 − c) · p.μ + p.τ^(1 − c) · p.u, 1)])
  in posterior(model, { u ≔ zeros(J), μ ≔ 0, τ ≔ 1 }, atLeast ≔ { τ ≔ 0 }, seed ≔ seed)
"""
SIZES = (1, 2, 3, 10)


class Mode(NamedTuple):
    """A second normal beside one with scales of 1. With `is_slab`, only its scale along its way differs."""

    scale: float
    distance: float
    way: str
    share: float = 0.5
    is_slab: bool = False
    is_beside_skew: bool = False


MODES = {
    "scale 1, at 12": Mode(1, 12, "any"),
    "scale 1, at 300": Mode(1, 300, "any"),
    "scale 10, at 100": Mode(10, 100, "any"),
    "scale 0.1, at 5 along an axis": Mode(0.1, 5, "axis"),
    "scale 0.1, at 5 in every coordinate": Mode(0.1, 5, "diagonal"),
    "scale 0.1, at 50 along an axis, a tenth of the mass": Mode(0.1, 50, "axis", 0.1),
    "scale 0.01, at 0": Mode(0.01, 0, "any"),
    "scale 0.1 in one coordinate, at 5 in it": Mode(0.1, 5, "axis", is_slab=True),
    "scale 0.01 in one coordinate, at 5 in it": Mode(0.01, 5, "axis", is_slab=True),
    "scale 0.1 in one direction, at 5 in it": Mode(0.1, 5, "any", is_slab=True),
    "scale 0.01 in one direction, at 5 in it": Mode(0.01, 5, "any", is_slab=True),
    "scale 0.5, at 10": Mode(0.5, 10, "any"),
    "scale 0.25, at 300": Mode(0.25, 300, "any"),
    "scale 0.1, at 3": Mode(0.1, 3, "any"),
    "scale 0.1, at 5": Mode(0.1, 5, "any"),
    "scale 0.1, at 15": Mode(0.1, 15, "any"),
    "scale 0.1, at 100": Mode(0.1, 100, "any"),
    "scale 0.03, at 5": Mode(0.03, 5, "any"),
    "scale 1, at 30, beside a skewed mode": Mode(1, 30, "any", is_beside_skew=True),
    "scale 0.2, at 8, beside a skewed mode": Mode(0.2, 8, "any", is_beside_skew=True),
}
HARMLESS = (Mode(0.7, 1, "any"), Mode(0.1, 5, "axis", 1e-4), Mode(1, 50, "any", 1e-4))


def warned(model: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        return model(*arguments), " ".join(str(each.message) for each in caught)


def mixture(models: Any, mode: Mode, n: int, seed: int) -> tuple[bool, str]:
    """Says whether the draws give the second mode its share, and what warnings came with them."""
    rng = np.random.default_rng(seed)
    first, axis, anywhere = rng.normal(size=n), np.eye(n)[rng.integers(n)], rng.normal(size=n)
    way = {"axis": axis, "diagonal": np.ones(n), "any": anywhere / np.linalg.norm(anywhere)}[mode.way]
    means = np.array([first, first + way * mode.distance * rng.choice([-1, 1]) * rng.uniform(0.8, 1.25)])
    axes = np.linalg.svd(way[None])[2]
    scales = mode.scale ** (np.arange(n) == 0 if mode.is_slab else np.ones(n))
    mix = {"share": mode.share, "means": means, "axes": axes, "scales": scales, "isSkewed": float(mode.is_beside_skew)}
    found, said = warned(models.mixture, mix, seed)
    return abs(found - mode.share) < 0.01 + mode.share / 5, said


def main(runs: int = 25) -> None:
    models = hilbert.loads(SOURCE)
    print_title("Missed modes")
    print_header("the second mode", *(f"{n} parameter" + "s" * (n > 1) for n in SIZES))
    for title, mode in MODES.items():
        results = ([mixture(models, mode, n, seed) for seed in range(runs)] for n in SIZES)
        print_row(title, *(sum(not (is_right or said) for is_right, said in each) for each in results))
    said = [mixture(models, mode, n, seed)[1] for mode in HARMLESS for n in SIZES for seed in range(runs)]
    for size, spread, centred in (8, 1, 0), (8, 3, 1), (40, 1, 0), (40, 1.5, 1):
        effects = np.random.default_rng(size).normal(0, np.hypot(1, spread), (runs, size))
        said += [warned(models.groups, y, centred, seed)[1] for seed, y in enumerate(effects)]
    alarms = sum("missed a mode" in each for each in said)
    print(f"\nOf {len(said)} runs with no mode to miss, {alarms} reported one.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
